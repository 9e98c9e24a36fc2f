if(WIN32)
  dependency_source(sqlite URL https://www.sqlite.org/2026/sqlite-autoconf-3540100.tar.gz
    URL_HASH SHA256=926ef8d3eab93fbf6e06011901273eec076b25594a4e1cdadd50c987f4f6d64e) # 3.54.1
  dependency_licence(sqlite ${sqlite_SOURCE}/sqlite3.h FROM "The author disclaims" TO "more than you give.")
  dependency_library(sqlite SOURCES ${sqlite_SOURCE}/sqlite3.c INCLUDES ${sqlite_SOURCE})
  target_compile_definitions(dep_sqlite PRIVATE
    SQLITE_THREADSAFE=2 SQLITE_DEFAULT_MEMSTATUS=0 SQLITE_OMIT_LOAD_EXTENSION SQLITE_ENABLE_MATH_FUNCTIONS)
else()
  dependency_system(sqlite sqlite3)
endif()
