sonde_library(sonde_test_support sonde_base dep::cmocka dep::sqlite)
target_compile_definitions(sonde_test_support PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                           BUILD_FOLDER="${CMAKE_BINARY_DIR}")

add_library(sonde_seeded_main STATIC EXCLUDE_FROM_ALL fuzz/seeded_main.c)
target_link_libraries(sonde_seeded_main PUBLIC sonde_base)

sonde_add_areas()
