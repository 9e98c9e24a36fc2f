sonde_test(folded_import)
sonde_fuzzer(folded RUNS 200 SEEDS folded_seeds LIBRARIES sonde_trace)
sonde_add_areas()
