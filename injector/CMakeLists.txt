sonde_library(sonde_injector sonde_sampling sonde_report sonde_scripts FOLDERS drain plan process why)
add_dependencies(sonde_injector sonde_agent)
