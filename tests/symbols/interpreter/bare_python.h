/* bare_python.h: the tests' CPython 3.11 without its PDB. */
#ifndef TESTS_SYMBOLS_INTERPRETER_BARE_PYTHON_H
#define TESTS_SYMBOLS_INTERPRETER_BARE_PYTHON_H

#include "base/file.h"
#include "tests/support/support.h"

/* The path of a copy of python.exe. */
static inline const char *python_without_pdb(void) {
    static const char *const names[] = {"python.exe", "python311.dll", "zlib.dll"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ByteSpan bytes;
        assert_true(file_map(outside_path(formatted("cpython/%s", names[i])), &bytes, NULL));
        assert_true(file_write_all(scratch_path(names[i]), bytes.data, bytes.size, NULL));
        file_unmap(&bytes);
    }
    scratch_write("python311._pth", outside_path("cpython/Lib"));
    return scratch_path("python.exe");
}

#endif
