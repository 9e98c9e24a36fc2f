# What `cmake --install` puts beside the binaries, and the zip that is made of it all.
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/sonde/licences RENAME sonde.txt)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/sonde)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/sonde/docs)
if(NOT WIN32)
  return()
endif()
install(FILES guide.md DESTINATION share/sonde RENAME README.md)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/scripts/library/ DESTINATION share/sonde/scripts)

get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples BUILDSYSTEM_TARGETS)
foreach(example IN LISTS examples)
  set(pdb $<TARGET_FILE_DIR:${example}>/$<TARGET_FILE_BASE_NAME:${example}>.pdb)
  install(FILES $<TARGET_FILE:${example}> ${pdb} DESTINATION share/sonde/examples)
endforeach()

# The C runtime's start-up code and printf are linked in. Debian, MSYS2 and llvm-mingw each keep its
# licence in a place of their own.
get_filename_component(toolchain ${CMAKE_C_COMPILER} DIRECTORY)
find_file(SONDE_RUNTIME_LICENCE NAMES COPYING.MinGW-w64-runtime.txt copyright
  PATHS ${toolchain}/.. PATH_SUFFIXES share/doc/mingw-w64-common share/licenses/crt x86_64-w64-mingw32/share/mingw32
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(SONDE_RUNTIME_LICENCE)
  dependency_licence(mingw-w64 ${SONDE_RUNTIME_LICENCE})
else()
  message(WARNING "Before you pass this build on, set SONDE_RUNTIME_LICENCE to the mingw-w64 runtime's licence")
endif()

add_custom_target(zip VERBATIM
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
          -DZIP=${PROJECT_BINARY_DIR}/sonde-${PROJECT_VERSION}-win64.zip -P ${CMAKE_CURRENT_SOURCE_DIR}/zip.cmake)
get_property(shipped GLOBAL PROPERTY SONDE_SHIPPED)
add_dependencies(zip ${shipped} ${examples})
