# sonde_test(NAME [SOURCES...] [LIBRARIES...] [NEEDS targets...] [SERIAL]): the cmocka program
# test_NAME.c. SERIAL keeps other tests off the machine while it runs.
function(sonde_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SERIAL" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(test_${name} test_${name}.c ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE sonde_test_support ${arg_LIBRARIES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_dependencies(test_${name} sonde ${arg_NEEDS})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ${arg_SERIAL})
endfunction()

# sonde_test_on_microsofts_runtime(NAME): in this test, Wine prefers a C runtime that lies beside a program to
# its own (support/c_runtime.h).
function(sonde_test_on_microsofts_runtime name)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT_MODIFICATION "WINEDLLOVERRIDES=string_append:\\;ucrtbase,vcruntime140=n,b")
endfunction()

# sonde_test_again(NAME SUFFIX): runs the program test_NAME a second time, as the test NAME_SUFFIX.
function(sonde_test_again name suffix)
  add_test(NAME ${name}_${suffix} COMMAND test_${name})
  set_tests_properties(${name}_${suffix} PROPERTIES SKIP_RETURN_CODE 77)
  # The runs of one program would share its scratch folder.
  set_tests_properties(${name} ${name}_${suffix} PROPERTIES RESOURCE_LOCK ${name})
endfunction()

# sonde_fuzzer(NAME [RUNS count] [SEEDS files or folders...] [SOURCES...] [LIBRARIES...]): the fuzz target
# fuzz_NAME.c (support/fuzz.h). The sanitize build runs RUNS fixed mutations of the seeds as the test
# fuzz_NAME; `dev fuzz NAME` starts libFuzzer from the same seeds. ${WINDOWS_TARGETS} may supply some.
set(WINDOWS_TARGETS ${PROJECT_SOURCE_DIR}/build/windows/targets)
function(sonde_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS" "SEEDS;SOURCES;LIBRARIES")
  if(NOT SONDE_SANITIZE)
    return()
  endif()
  if(NOT arg_RUNS)
    set(arg_RUNS 2000)
  endif()
  set(seeds "")
  foreach(seed IN LISTS arg_SEEDS)
    cmake_path(ABSOLUTE_PATH seed)
    list(APPEND seeds ${seed})
  endforeach()
  add_executable(test_fuzz_${name} fuzz_${name}.c ${arg_SOURCES})
  target_link_libraries(test_fuzz_${name} PRIVATE sonde_base ${arg_LIBRARIES})
  set_target_properties(test_fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  if(SONDE_FUZZ)
    target_link_options(test_fuzz_${name} PRIVATE -fsanitize=fuzzer)
    list(JOIN seeds "\n" lines)
    file(WRITE ${CMAKE_BINARY_DIR}/tests/fuzz_${name}.seeds "${lines}")
  else()
    target_link_libraries(test_fuzz_${name} PRIVATE sonde_seeded_main)
    add_test(NAME fuzz_${name} COMMAND test_fuzz_${name} ${arg_RUNS} ${seeds})
  endif()
endfunction()

# sonde_test_target(NAME [SHARED] [UCRT] SOURCES...): an optimised Windows program or DLL with a PDB, for
# tests to profile. They find it with built_target("NAME.exe"). With UCRT it uses ucrtbase.dll, as programs
# from Microsoft's compiler do.
function(sonde_test_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;UCRT" "" "")
  if(arg_SHARED)
    add_library(${name} SHARED ${arg_UNPARSED_ARGUMENTS})
  else()
    add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  endif()
  if(arg_UCRT)
    target_compile_definitions(${name} PRIVATE __MSVCRT_VERSION__=0xE00)
    target_link_libraries(${name} PRIVATE ucrtbase)
  endif()
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  target_compile_definitions(${name} PRIVATE WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)
  set_target_properties(${name} PROPERTIES PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/targets)
endfunction()

# Adds every subfolder that has a CMakeLists.txt. They are named as the product's folders are.
function(sonde_add_areas)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

if(WIN32)
  enable_language(CXX)
endif()
sonde_add_areas()
