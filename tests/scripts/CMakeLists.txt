sonde_test(script_numbers SOURCES ${PROJECT_SOURCE_DIR}/scripts/guest/decimal.c
                                  ${PROJECT_SOURCE_DIR}/scripts/guest/format.c)

if(WIN32)
  sonde_test_target(script_subject targets/subject.c)
  sonde_test_target(script_plugin SHARED targets/plugin.cpp)
  sonde_test_target(script_everyday targets/everyday.cpp targets/microsoft_throw.cpp)
  set_source_files_properties(targets/microsoft_throw.cpp PROPERTIES COMPILE_OPTIONS --target=x86_64-pc-windows-msvc)
  target_link_libraries(script_everyday PRIVATE ws2_32)
  # msvcrt.dll has that handler under its older name.
  target_link_options(script_everyday PRIVATE LINKER:-Xlink=-alternatename:__CxxFrameHandler3=__CxxFrameHandler)

  foreach(name engines faults mistakes library)
    sonde_test(script_${name} SOURCES recording.c LIBRARIES sonde_scripts
               NEEDS script_subject script_plugin script_everyday)
  endforeach()
  sonde_test(script_containers SOURCES recording.c NEEDS language)
endif()
