sonde_library(sonde_probes sonde_symbols dep::zydis FOLDERS compile language run x64)
