sonde_library(sonde_base FOLDERS platform)
if(NOT WIN32)
  target_link_libraries(sonde_base PUBLIC pthread m)
endif()
