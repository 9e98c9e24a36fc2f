sonde_library(sonde_probes sonde_symbols dep::zydis dep::expat FOLDERS compile language points run x64)
