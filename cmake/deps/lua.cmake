# Only `record` runs scripts. Lua is built without the libraries that reach outside it, and with
# scripts/guest/ in place of the parts of the C runtime that lock or allocate.
if(WIN32)
  dependency_source(lua GIT_REPOSITORY https://github.com/lua/lua.git
    GIT_TAG 6e22fedb74cf0c9b6656e9fce8b7331db847c605) # 5.4.8; scripts are written in Lua 5.4
  find_path(lua_FOLDER lapi.c PATHS ${lua_SOURCE}/src ${lua_SOURCE} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            NO_CACHE REQUIRED)
  dependency_licence(lua ${lua_FOLDER}/lua.h FROM "* Copyright (C) 1994" TO "DEALINGS IN THE SOFTWARE.")
  set(sources lapi lauxlib lbaselib lcode lctype ldebug ldo ldump lfunc lgc llex lmathlib lmem lobject lopcodes
              lparser lstate lstring lstrlib ltable ltablib ltm lundump lutf8lib lvm lzio)
  list(TRANSFORM sources REPLACE ".+" "${lua_FOLDER}/\\0.c")
  dependency_library(lua SOURCES ${sources} INCLUDES ${lua_FOLDER})
  # As one unit, so that the small functions on every handler's path are inlined.
  set_target_properties(dep_lua PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # Unless functions are aligned, a handler's cost varies by a tenth with where the linker puts them.
  target_compile_options(dep_lua PRIVATE -O3 -falign-functions=64)
  target_include_directories(dep_lua PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(dep_lua PRIVATE "LUA_USER_H=\"scripts/guest/lua_config.h\"")
endif()
