sonde_test(folded_import)
sonde_add_areas()
