if(NOT WIN32)
  sonde_benchmark(entry SOURCES bench_entry.c LIBRARIES sonde_probes)
endif()

if(WIN32)
  sonde_benchmark(language SOURCES language.c LIBRARIES sonde_probes)
  add_dependencies(bench_language language)
endif()
