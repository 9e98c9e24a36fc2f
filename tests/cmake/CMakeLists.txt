if(NOT WIN32)
  return()
endif()
sonde_test(package LIBRARIES sonde_symbols NEEDS zip)
add_test(NAME package_unpack COMMAND ${CMAKE_COMMAND} -DZIP=${PROJECT_BINARY_DIR}/sonde-${PROJECT_VERSION}-win64.zip
         -DPARENT=${PROJECT_BINARY_DIR}/unpacked -P ${CMAKE_CURRENT_SOURCE_DIR}/unpack.cmake)
set_tests_properties(package_unpack PROPERTIES FIXTURES_SETUP unpacked)
set_tests_properties(package PROPERTIES FIXTURES_REQUIRED unpacked)
