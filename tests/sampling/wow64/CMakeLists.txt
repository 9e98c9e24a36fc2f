# The 32-bit programs need Debian's compiler for them, which may be installed only after this is configured.
if(NOT CMAKE_CROSSCOMPILING)
  return()
endif()

string(REPLACE x86_64 i686 runtime ${gcc_runtime})
set(clang ${CMAKE_C_COMPILER} --target=i686-w64-mingw32 -fuse-ld=lld -L${runtime})
add_custom_target(narrow_targets ALL)

# narrow_build(NAME COMMAND...): narrow.c as NAME.exe.
function(narrow_build name)
  set(program ${CMAKE_BINARY_DIR}/targets/${name}.exe)
  add_custom_command(OUTPUT ${program} DEPENDS narrow.c VERBATIM
    COMMAND ${ARGN} -O2 -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/narrow.c -o ${program})
  add_custom_target(${name} DEPENDS ${program})
  add_dependencies(narrow_targets ${name})
endfunction()

narrow_build(narrow ${clang} -fomit-frame-pointer -g -gcodeview -Wl,--pdb= -s)
narrow_build(narrow_ebp ${clang} -fno-omit-frame-pointer -g -gcodeview -Wl,--pdb= -s)
narrow_build(narrow_gcc i686-w64-mingw32-gcc -fomit-frame-pointer)
sonde_test_target(wide narrow.c)

sonde_test(wow64 NEEDS narrow_targets wide)
# Debian's own loader has no 32-bit twin beside it, and then runs such programs inside a 64-bit layer, as Windows does.
add_test(NAME wow64_in_layer COMMAND /usr/lib/wine/wine64 $<TARGET_FILE:test_wow64> "a_program_without_*")
set_tests_properties(wow64 wow64_in_layer PROPERTIES RESOURCE_LOCK narrow)
add_dependencies(test_etw_recording narrow_targets)
