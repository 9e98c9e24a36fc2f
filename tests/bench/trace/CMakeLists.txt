# The peer is a Linux program, and under Wine mapping a file measures Wine.
if(NOT WIN32)
  add_executable(count_records count_records.c)
  target_link_libraries(count_records PRIVATE sonde_trace)
  set_target_properties(count_records PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/targets)
  sonde_benchmark(import SOURCES bench_import.c LIBRARIES sonde_etl_builder)
  target_compile_definitions(bench_import PRIVATE COUNT_RECORDS="$<TARGET_FILE:count_records>")
  add_dependencies(bench_import count_records)
endif()
