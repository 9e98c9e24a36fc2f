# The C++ runtime supplies one C function: its demangler for Itanium names. GCC's has it in a static
# library, which spares every start of the Linux program the loading of libstdc++.
include(CheckLibraryExists)
check_library_exists(supc++ __cxa_demangle "" HAVE_SUPCXX)
sonde_library(sonde_symbols sonde_base dep::zydis dep::zlib $<IF:$<BOOL:${HAVE_SUPCXX}>,supc++,c++abi>
              ${CMAKE_DL_LIBS} FOLDERS flow interpreter names pdb pe search source types unwind)
target_link_libraries(sonde_symbols PRIVATE dep::zstd)
