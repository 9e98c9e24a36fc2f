sonde_add_areas()
