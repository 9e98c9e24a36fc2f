sonde_test(writer LIBRARIES sonde_trace)
sonde_test(released_format SOURCES fixed_input.c LIBRARIES report_fixture)
