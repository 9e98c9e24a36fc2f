if(WIN32)
  dependency_source(zstd GIT_REPOSITORY https://github.com/facebook/zstd.git
    GIT_TAG f8745da6ff1ad1e7bab384bd1f9d742439278e99) # 1.5.7
  dependency_licence(zstd ${zstd_SOURCE}/LICENSE)
  # Only the half that decompresses.
  file(GLOB sources ${zstd_SOURCE}/lib/common/*.c ${zstd_SOURCE}/lib/decompress/*.c)
  dependency_library(zstd SOURCES ${sources} INCLUDES ${zstd_SOURCE}/lib DEFINES ZSTD_DISABLE_ASM)
else()
  dependency_system(zstd zstd)
endif()
