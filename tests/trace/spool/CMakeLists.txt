sonde_test(spool SOURCES made_ring.c LIBRARIES sonde_trace)
sonde_fuzzer(ring RUNS 150 SOURCES made_ring.c LIBRARIES sonde_trace)
sonde_test(script_results LIBRARIES sonde_trace)
sonde_fuzzer(script_results RUNS 600 LIBRARIES sonde_trace)
