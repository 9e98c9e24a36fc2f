if(WIN32)
  sonde_benchmark(sampler SOURCES bench_sampler.c LIBRARIES sonde_turns sonde_sampling)
  sonde_benchmark(python SOURCES bench_python.c)
endif()
