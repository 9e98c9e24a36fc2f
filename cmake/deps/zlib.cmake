if(WIN32)
  dependency_source(zlib GIT_REPOSITORY https://github.com/madler/zlib.git
    GIT_TAG da607da739fa6047df13e66a2af6b8bec7c2a498) # 1.3.2
  dependency_licence(zlib ${zlib_SOURCE}/LICENSE)
  file(GLOB sources ${zlib_SOURCE}/*.c)
  dependency_library(zlib SOURCES ${sources} INCLUDES ${zlib_SOURCE})
  # The reading half of minizip, which comes with zlib and under its licence.
  dependency_library(minizip
    SOURCES ${zlib_SOURCE}/contrib/minizip/unzip.c ${zlib_SOURCE}/contrib/minizip/ioapi.c
    INCLUDES ${zlib_SOURCE}/contrib ${zlib_SOURCE})
else()
  dependency_system(zlib z)
  dependency_system(minizip minizip)
endif()
