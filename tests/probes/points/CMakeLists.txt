if(NOT WIN32)
  return()
endif()

foreach(level O0 O2 LTO)
  sonde_test_target(logged_${level} targets/logged.c targets/logged_note.c)
endforeach()
set_source_files_properties(targets/logged_note.c PROPERTIES COMPILE_OPTIONS -fms-extensions)
target_compile_options(logged_O0 PRIVATE -O0)
target_compile_options(logged_O2 PRIVATE -O2)
target_compile_options(logged_LTO PRIVATE -O2 -flto)
target_link_options(logged_LTO PRIVATE -flto)
sonde_test(points SOURCES ${PROJECT_SOURCE_DIR}/tests/agent/harm.c
           NEEDS logged_O0 logged_O2 logged_LTO harm_exceptions)
