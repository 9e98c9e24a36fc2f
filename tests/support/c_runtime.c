#include "tests/support/c_runtime.h"

#include "base/file.h"
#include "base/path.h"

static const char *copy_to_folder(const char *path) {
    const char *copy = scratch_path(formatted("microsoft/%.*s", STR_ARG(path_name(str_from(path)))));
    ByteSpan bytes;
    if (!file_exists(copy)) {
        assert_true(file_map(path, &bytes, NULL) && file_write_all(copy, bytes.data, bytes.size, NULL));
        file_unmap(&bytes);
    }
    return copy;
}

const char *beside_microsofts_runtime(const char *target) {
    assert_true(folder_create(scratch_path("microsoft"), NULL));
    copy_to_folder(outside_path("cpython/ucrtbase.dll"));
    copy_to_folder(built_target(formatted("%.*s.pdb", STR_ARG(path_stem(str_from(target))))));
    return copy_to_folder(built_target(target));
}

/* Microsoft's DLL names its PDB, and Wine's has none. */
void assert_microsofts_runtime(const char *trace) {
    if (!query_integer(
            trace, "SELECT count(*) FROM modules WHERE module = 'ucrtbase.dll' AND pdb_guid IS NOT NULL")) {
        fail_msg("%s", "the program ran on Wine's C runtime. Run this test with ./dev check or ctest");
    }
}
