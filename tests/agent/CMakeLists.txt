if(NOT WIN32)
  return()
endif()

sonde_test_target(harm_state targets/state.c targets/registers.S)
sonde_test_target(harm_exceptions UCRT targets/exceptions.cpp)
sonde_test_target(harm_exits UCRT targets/exits.c targets/watched.S)
target_compile_options(harm_exits PRIVATE -fms-extensions)
sonde_test_target(harm_fibers UCRT targets/fibers.c)
sonde_test_target(harm_stacks UCRT targets/stacks.c targets/stepping.S)
sonde_test_target(harm_counts targets/counts.c targets/folded.c)
# LLD folds only sections of one name, and for MinGW each function's section has its own.
set_source_files_properties(targets/folded.c PROPERTIES COMPILE_OPTIONS --target=x86_64-pc-windows-msvc)
target_link_options(harm_counts PRIVATE LINKER:--icf=all)
sonde_test_target(harm_depth targets/depth.c)
sonde_test_target(harm_early_library SHARED targets/early_library.c)
sonde_test_target(harm_early targets/early.c)
target_link_libraries(harm_early PRIVATE harm_early_library)
sonde_test_target(harm_faults UCRT targets/faults.c targets/faulting.S)
target_compile_options(harm_faults PRIVATE -fms-extensions)
sonde_test_target(harm_runtime targets/runtime.c)
sonde_test_target(harm_loader targets/loader.c)
sonde_test_target(harm_server targets/server.c)

function(harm_plugin name factor)
  sonde_test_target(${name} SHARED targets/plugin.c)
  target_compile_definitions(${name} PRIVATE FACTOR=${factor})
  target_link_options(${name} PRIVATE LINKER:--image-base=0x234560000 LINKER:--disable-dynamicbase
                      LINKER:--disable-high-entropy-va)
endfunction()
harm_plugin(harm_plugin 3)
harm_plugin(harm_other_plugin 1000)

sonde_test(harm_prologues SOURCES harm.c NEEDS prologue_shapes harm_counts)
sonde_test(harm_state SOURCES harm.c NEEDS harm_state harm_counts)
sonde_test(harm_exits SOURCES harm.c NEEDS harm_exceptions harm_exits harm_fibers harm_stacks)
sonde_test(harm_depth SOURCES harm.c NEEDS harm_depth)
sonde_test(harm_start SOURCES harm.c NEEDS harm_early)
sonde_test(harm_faults SOURCES harm.c NEEDS harm_faults)
sonde_test(protect)
sonde_test(harm_runtimes SOURCES harm.c NEEDS harm_runtime)
sonde_test(harm_attach SOURCES harm.c NEEDS harm_server harm_loader harm_plugin harm_other_plugin)
sonde_test(harm_python SOURCES harm.c)
# The C runtime takes part in these: it throws, unwinds and jumps. Their second runs have Wine's.
sonde_test_again(harm_faults on_wines_runtime)
foreach(name harm_python harm_exits harm_faults)
  sonde_test_on_microsofts_runtime(${name})
endforeach()

# stubs.S handles the usual call itself only when the clock is the TSC. With the performance counter every call
# goes through the agent's C, as test_harm_paths.c shows, so the harm tests run once with each clock. The two
# longest do so only by hand: SONDE_PROBE_CLOCK=qpc ./dev check windows harm_attach harm_python
foreach(name harm_prologues harm_state harm_exits)
  sonde_test_again(${name} in_c)
  set_tests_properties(${name}_in_c PROPERTIES ENVIRONMENT SONDE_PROBE_CLOCK=qpc)
endforeach()
sonde_test(harm_paths SOURCES harm.c LIBRARIES sonde_symbols NEEDS harm_stacks)

set(runtime ${PROJECT_SOURCE_DIR}/agent/runtime)
sonde_test(target_read SOURCES ${runtime}/target_read.S ${runtime}/target_memory.c ${runtime}/recording.c
           ${runtime}/checked_read.c ${runtime}/held_threads.c ${runtime}/shield.c)
sonde_test(failed_start SOURCES harm.c)
