# libtcc is under the LGPL, so it is a DLL of its own that users can replace. Nothing links to it:
# scripts/c/compile_windows.c loads it for the first C script.
if(WIN32)
  dependency_source(tcc GIT_REPOSITORY https://github.com/TinyCC/tinycc.git
    GIT_TAG 62c30a4a13166dcd5f6b95f4de47a187a59c3043) # 0.9.27 as of 14 August 2020
  dependency_licence(tcc ${tcc_SOURCE}/COPYING)
  add_library(dep_tcc MODULE EXCLUDE_FROM_ALL ${tcc_SOURCE}/libtcc.c)
  set_target_properties(dep_tcc PROPERTIES PREFIX "" OUTPUT_NAME libtcc
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_include_directories(dep_tcc PRIVATE ${CMAKE_CURRENT_LIST_DIR}/tcc)
  target_compile_definitions(dep_tcc PRIVATE TCC_TARGET_PE TCC_TARGET_X86_64 LIBTCC_AS_DLL)
  target_compile_options(dep_tcc PRIVATE -w -fno-strict-aliasing)
  sonde_shipped(dep_tcc)

  add_library(dep::tcc INTERFACE IMPORTED GLOBAL)
  target_include_directories(dep::tcc INTERFACE ${tcc_SOURCE})
  add_dependencies(dep::tcc dep_tcc)
endif()
