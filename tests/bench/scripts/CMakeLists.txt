if(WIN32)
  sonde_benchmark(scripts SOURCES bench_scripts.c)
endif()
