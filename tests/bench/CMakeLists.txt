# sonde_benchmark(NAME SOURCES... LIBRARIES...): a program that prints its rows beside their peers.
# `dev bench` runs every one.
function(sonde_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(bench_${name} ${arg_SOURCES})
  target_link_libraries(bench_${name} PRIVATE sonde_bench ${arg_LIBRARIES})
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/benchmarks)
  add_dependencies(bench_${name} sonde)
endfunction()

sonde_library(sonde_bench sonde_test_support)
sonde_add_areas()
