# The peers are Linux programs.
if(NOT WIN32)
  sonde_benchmark(symbols SOURCES bench_symbols.c generated_dll.c LIBRARIES sonde_symbols)
endif()
