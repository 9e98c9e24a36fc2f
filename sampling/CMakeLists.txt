sonde_library(sonde_sampling sonde_trace FOLDERS kernel process user)
