if(WIN32)
  sonde_benchmark(scripts SOURCES bench_scripts.c ${PROJECT_SOURCE_DIR}/agent/runtime/shield.c
                  ${PROJECT_SOURCE_DIR}/scripts/guest/jump.S)
endif()
