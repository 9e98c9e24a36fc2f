sonde_library(sonde_scripts sonde_probes FOLDERS common c lua)
file(GLOB library CONFIGURE_DEPENDS library/*.c library/*.lua)
sonde_embed(sonde_scripts script_library ${library})
sonde_embed(sonde_scripts script_prelude c/prelude.h)

if(WIN32)
  add_subdirectory(guest)
  target_link_libraries(sonde_scripts PRIVATE sonde_script_guest dep::tcc)
endif()
