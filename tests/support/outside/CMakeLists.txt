if(NOT WIN32)
  sonde_library(sonde_test_outside sonde_test_support)
endif()
