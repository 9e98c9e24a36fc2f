#include "tests/support/c_runtime.h"

#include "base/file.h"

static bool wants_microsofts(void) {
    const char *overrides = getenv("WINEDLLOVERRIDES");
    return overrides && strstr(overrides, "ucrtbase");
}

void provide_c_runtime(void) {
    const char *copy = BUILD_FOLDER "/targets/ucrtbase.dll";
    ByteSpan bytes;
    if (wants_microsofts() && !file_exists(copy)) {
        assert_true(file_map(outside_path("cpython/ucrtbase.dll"), &bytes, NULL));
        /* Another test may be making the same copy. */
        const char *own = scratch_path("ucrtbase.new");
        assert_true(file_write_all(own, bytes.data, bytes.size, NULL));
        assert_true(file_rename(own, copy, NULL) || file_exists(copy));
        file_unmap(&bytes);
    }
}

/* Microsoft's DLL names its PDB, and Wine's has none. */
void assert_c_runtime(const char *trace) {
    if (wants_microsofts() &&
        !query_integer(
            trace, "SELECT count(*) FROM modules WHERE module = 'ucrtbase.dll' AND pdb_guid IS NOT NULL")) {
        fail_msg("%s", "the program did not run on Microsoft's C runtime");
    }
}
