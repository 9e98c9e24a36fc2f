# How Sonde's own targets are declared.

if(WIN32)
  add_compile_options(-gcodeview -ffunction-sections -fdata-sections)
  add_link_options(-static LINKER:--pdb= LINKER:--gc-sections
                   LINKER:--dynamicbase LINKER:--high-entropy-va LINKER:--nxcompat)
endif()
if(SONDE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
endif()
if(SONDE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

add_library(sonde_settings INTERFACE)
target_include_directories(sonde_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(sonde_settings INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes>)
# Every preset builds the tests. Without them, a new warning of another compiler should not stop a user's build.
if(SONDE_TESTS)
  target_compile_options(sonde_settings INTERFACE $<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(WIN32)
  target_compile_definitions(sonde_settings INTERFACE
    UNICODE _UNICODE WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00 __USE_MINGW_ANSI_STDIO=1)
else()
  target_compile_definitions(sonde_settings INTERFACE _GNU_SOURCE)
endif()
# windows.h includes x86intrin.h, whose AVX functions take three quarters of the time to compile or lint a file.
# This puts the part that it needs in its place.
if(CMAKE_CROSSCOMPILING)
  target_compile_options(sonde_settings INTERFACE "$<$<COMPILE_LANGUAGE:C>:-D__X86INTRIN_H;-includeia32intrin.h>")
endif()

# sonde_sources(VARIABLE [SUBFOLDERS...]): the C and assembly files in the current folder, and all those in
# or below the subfolders. Those named *_windows.c or *_posix.c are for that platform only.
function(sonde_sources variable)
  file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE below CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.S)
    list(APPEND sources ${below})
  endforeach()
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "_posix\\.[cS]$")
  else()
    list(FILTER sources EXCLUDE REGEX "_windows\\.[cS]$")
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# sonde_library(NAME LIBRARIES... [FOLDERS subfolders...]): the current folder and those subfolders as a
# static library.
function(sonde_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS")
  sonde_sources(sources ${arg_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC sonde_settings ${arg_UNPARSED_ARGUMENTS})
endfunction()

# sonde_check_layers(TARGET): building the target fails if a file includes one from a later folder in
# layers.txt, or if a folder is crowded.
function(sonde_check_layers target)
  add_custom_target(layers VERBATIM COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                    -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)
  add_dependencies(${target} layers)
endfunction()

# sonde_embed(TARGET SYMBOL FILES...): compiles the files in as `const EmbeddedFile SYMBOL[]`
# (base/embedded.h).
function(sonde_embed target symbol)
  set(files ${ARGN})
  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^([^/][^:])")
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DFILES=${files}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  target_sources(${target} PRIVATE ${output})
endfunction()

# sonde_shipped(TARGET): a binary that users get. On Windows it is marked as safe for shadow stacks.
function(sonde_shipped target)
  if(WIN32)
    target_link_options(${target} PRIVATE LINKER:-Xlink=-cetcompat LINKER:-Xlink=-pdbaltpath:%_PDB%)
  endif()
  install(TARGETS ${target} RUNTIME DESTINATION bin LIBRARY DESTINATION bin)
  set_property(GLOBAL APPEND PROPERTY SONDE_SHIPPED ${target})
endfunction()
