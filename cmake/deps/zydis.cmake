if(WIN32)
  dependency_source(zydis GIT_REPOSITORY https://github.com/zyantific/zydis.git
    GIT_TAG a2278f1d254e492f6a6b39f6cb5d1f5d515659dc) # 4.1.1
  dependency_source(zycore GIT_REPOSITORY https://github.com/zyantific/zycore-c.git
    GIT_TAG 0b2432ced0884fd152b471d97ecf0258ff4d859f) # 1.5.2, which that Zydis names
  dependency_licence(zydis ${zydis_SOURCE}/LICENSE)
  dependency_licence(zycore ${zycore_SOURCE}/include/Zycore/Defines.h FROM "Zyan Core Library" TO " * SOFTWARE.")
  file(GLOB sources ${zydis_SOURCE}/src/*.c)
  dependency_library(zydis SOURCES ${sources}
    INCLUDES ${zydis_SOURCE}/include ${zycore_SOURCE}/include
    DEFINES ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
  target_include_directories(dep_zydis PRIVATE ${zydis_SOURCE}/src)
else()
  dependency_system(zydis Zydis)
endif()
