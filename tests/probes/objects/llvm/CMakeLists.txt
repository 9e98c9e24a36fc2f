# A folder of its own, since the toolchain's choice of C++ headers holds for a whole folder.
set(CMAKE_CXX_FLAGS "-nostdinc++ -isystem ${PROJECT_SOURCE_DIR}/build/outside/libcxx")
sonde_test_target(objects_llvm ../targets/library.cpp)
target_compile_options(objects_llvm PRIVATE -std=c++20 -fno-exceptions -DONLY_HEADERS)
