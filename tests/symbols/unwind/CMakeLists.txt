sonde_fuzzer(unwind RUNS 20000 LIBRARIES sonde_symbols)
if(WIN32)
  sonde_test(unwind SOURCES frame_shapes.S LIBRARIES sonde_symbols dep_zydis)
endif()
