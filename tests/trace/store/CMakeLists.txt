add_library(trace_dumps STATIC dump.c)
target_link_libraries(trace_dumps PUBLIC sonde_trace)
target_compile_definitions(trace_dumps PRIVATE DUMP_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/format_1")

sonde_test(writer LIBRARIES sonde_trace)
sonde_test(upgrade LIBRARIES trace_dumps)
sonde_test(released_format SOURCES fixed_input.c LIBRARIES trace_dumps sonde_report)
