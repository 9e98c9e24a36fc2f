sonde_test(export SOURCES game_trace.c LIBRARIES sonde_trace)
if(NOT WIN32)
  sonde_test(export_readers SOURCES game_trace.c LIBRARIES sonde_trace sonde_test_outside)
endif()
