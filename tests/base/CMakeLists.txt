sonde_test(base)
sonde_fuzzer(json RUNS 20000 SEEDS json_seeds)
sonde_test(url)
sonde_fuzzer(url RUNS 20000 SEEDS url_seeds)
