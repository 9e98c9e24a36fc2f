if(WIN32)
  # 2.8.3 has the fixes that Debian's 2.5.0 carries as patches.
  dependency_source(expat GIT_REPOSITORY https://github.com/libexpat/libexpat.git
    GIT_TAG 92810461043fce37e70079b37ab1f04490a8f039)
  dependency_licence(expat ${expat_SOURCE}/expat/COPYING)
  set(folder ${expat_SOURCE}/expat/lib)
  # Only later versions have the last of these files.
  file(GLOB sources ${folder}/xmlparse.c ${folder}/xmlrole.c ${folder}/xmltok.c ${folder}/random_rand_s.c)
  dependency_library(expat SOURCES ${sources} INCLUDES ${folder} DEFINES XML_STATIC)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/expat/expat_config.h
       CONTENT "#define BYTEORDER 1234\n#define XML_CONTEXT_BYTES 1024\n#define XML_GE 1\n")
  target_include_directories(dep_expat PRIVATE ${PROJECT_BINARY_DIR}/expat)
else()
  dependency_system(expat expat)
endif()
