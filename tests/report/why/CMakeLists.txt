sonde_test(why_findings SOURCES ../../docs/shell_line.c LIBRARIES report_fixture)
if(NOT WIN32)
  return()
endif()

file(GLOB programs CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  sonde_test_target(planted_${name} ${source})
endforeach()
sonde_test(why SOURCES score.c ../../docs/shell_line.c
  NEEDS planted_tenants planted_connections planted_lattice planted_queries planted_uploader
  planted_validator planted_healthy_frames example_level_loader SERIAL)
