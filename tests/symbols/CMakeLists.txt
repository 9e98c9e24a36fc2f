# shapes_dll(NAME TRIPLE [FLAGS...]): targets/shapes.cpp, which needs no library, as NAME.dll with its PDB.
function(shapes_dll name triple)
  set(stem ${CMAKE_BINARY_DIR}/targets/${name})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/targets/shapes.cpp)
  set(compile ${ARGN})
  set(link ${ARGN})
  list(FILTER compile INCLUDE REGEX "^-")
  list(FILTER link INCLUDE REGEX "^/")
  add_custom_command(OUTPUT ${stem}.dll ${stem}.pdb VERBATIM
    COMMAND ${CMAKE_CXX_COMPILER} --target=${triple} -std=c++17 -O2 -g -gcodeview -fstandalone-debug -fno-rtti
            -fno-exceptions -Wall -Wextra -Werror ${compile} -c ${source} -o ${name}.obj
    COMMAND ${LLD_LINK} /dll /noentry /nodefaultlib /debug /pdbaltpath:%_PDB% ${link} ${name}.obj
            /implib:${name}.lib /out:${stem}.dll
    DEPENDS ${source})
  add_custom_target(${name} ALL DEPENDS ${stem}.dll)
  add_dependencies(symbols_targets ${name})
endfunction()

if(WIN32)
  find_program(LLD_LINK NAMES lld-link-19 lld-link REQUIRED)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/targets)
  add_custom_target(symbols_targets)
  set(targets symbols_targets)
  shapes_dll(shapes_msvc x86_64-pc-windows-msvc)
  shapes_dll(shapes_gnu x86_64-w64-mingw32 /lldmingw)
  shapes_dll(shapes_x86 i686-pc-windows-msvc)
  shapes_dll(shapes_public x86_64-pc-windows-msvc -g0)
  shapes_dll(shapes_public_x86 i686-pc-windows-msvc -g0)
  shapes_dll(shapes_rebuilt x86_64-pc-windows-msvc -O0)
  foreach(size 8192 16384 32768)
    shapes_dll(shapes_${size} x86_64-pc-windows-msvc /pdbpagesize:${size})
  endforeach()
  foreach(age old new)
    sonde_test_target(story_${age} targets/story.c)
    target_compile_definitions(story_${age} PRIVATE CALLER=${age}_caller)
    target_link_options(story_${age} PRIVATE LINKER:-Xlink=-pdbaltpath:story.pdb)
    add_dependencies(symbols_targets story_${age})
  endforeach()
  find_program(MINGW_GCC NAMES x86_64-w64-mingw32-gcc cc REQUIRED)
  add_custom_command(OUTPUT ${CMAKE_BINARY_DIR}/targets/gnu_build.exe DEPENDS targets/gnu_build.c VERBATIM
    COMMAND ${MINGW_GCC} -O2 -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/targets/gnu_build.c
            -o ${CMAKE_BINARY_DIR}/targets/gnu_build.exe)
  add_custom_target(gnu_build ALL DEPENDS ${CMAKE_BINARY_DIR}/targets/gnu_build.exe)
  add_dependencies(symbols_targets gnu_build example_level_loader)
endif()

add_library(symbols_test_inputs STATIC inputs.c compressed_pdb.c edited_pdb.c made_trace.c packed.c)
target_link_libraries(symbols_test_inputs PUBLIC sonde_test_support sonde_trace)
target_compile_definitions(symbols_test_inputs PRIVATE _FILE_OFFSET_BITS=64)

# LLVM's tools and cabextract are Linux programs.
if(NOT WIN32)
  set(against_peers llvm_addresses llvm_types llvm_undname lzx)
endif()
foreach(name ${against_peers} decorated_names exports labels pdb_kinds symbol_commands symbol_search
             symbolize_trace)
  sonde_test(${name} LIBRARIES symbols_test_inputs NEEDS ${targets})
endforeach()
sonde_test(symbol_server SOURCES loopback_server.c LIBRARIES symbols_test_inputs $<$<BOOL:${WIN32}>:ws2_32>
           NEEDS ${targets})

set(shapes ${WINDOWS_TARGETS}/shapes)
sonde_fuzzer(pdb RUNS 1500 SEEDS ${shapes}_msvc.pdb ${shapes}_gnu.pdb ${shapes}_public_x86.pdb ${shapes}_x86.pdb
             SOURCES ask_everything.c LIBRARIES sonde_symbols)
sonde_fuzzer(pe RUNS 2000 SEEDS ${shapes}_msvc.dll ${shapes}_gnu.dll ${shapes}_x86.dll
             ${WINDOWS_TARGETS}/gnu_build.exe
             SOURCES ask_everything.c LIBRARIES sonde_symbols)
sonde_fuzzer(msfz RUNS 300 SEEDS ${shapes}_msvc.pdb SOURCES ask_everything.c compressed_pdb.c
             LIBRARIES sonde_symbols)
sonde_fuzzer(rust_names RUNS 5000 SEEDS rust_name.seed LIBRARIES sonde_symbols)
sonde_fuzzer(unpack RUNS 3000 SOURCES packed.c LIBRARIES sonde_symbols)

sonde_add_areas()
