sonde_test(base)
sonde_fuzzer(json RUNS 20000 SEEDS json_seeds)
