sonde_library(sonde_sampling sonde_trace FOLDERS hangs kernel process user)
