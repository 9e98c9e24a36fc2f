#include "tests/bench/symbols/generated_dll.h"

#include "base/file.h"
#include "tests/support/support.h"

#include <stdio.h>

#define TAG "unit_0000"
enum { FUNCTIONS_EACH = 200, TRIAL_UNITS = 8 };

/* Each function has a struct of its own and three inlined calls, one inside another. */
static const char *compile_unit(void) {
    Text source = {0};
    text_add(&source, "extern volatile int sink;\n");
    for (int i = 0; i < FUNCTIONS_EACH; i++) {
        text_printf(&source,
                    "struct " TAG "_record_%d { int count, limit; const char *name; long long total; };\n",
                    i);
        text_printf(
            &source,
            "static inline int " TAG "_inner_%d(int value) {\n sink = value + %d;\n return sink;\n}\n", i, i);
        text_printf(&source,
                    "static inline int " TAG "_outer_%d(int value) {\n int first = " TAG
                    "_inner_%d(value);\n return first * " TAG "_inner_%d(first);\n}\n",
                    i, i, i);
        text_printf(&source, "long long " TAG "_function_%d(struct " TAG "_record_%d *record, int step) {\n",
                    i, i);
        text_printf(&source,
                    " for (int at = 0; at < record->count; at += step) {\n  record->total += " TAG
                    "_outer_%d(record->name[at]);\n }\n return record->total;\n}\n",
                    i);
    }
    const char *object = scratch_path("unit.obj");
    expect_status(run(WORDS("clang-19", "--target=x86_64-pc-windows-msvc", "-O2", "-g", "-ffunction-sections",
                            "-c", scratch_write("unit.c", source.data), "-o", object)),
                  0);
    expect_status(run(WORDS("clang-19", "--target=x86_64-pc-windows-msvc", "-c",
                            scratch_write("sink.c", "volatile int sink;\n"), "-o", scratch_path("sink.obj"))),
                  0);
    text_free(&source);
    return object;
}

static void write_renamed_copy(ByteSpan object, unsigned number, const char *path) {
    char tag[32];
    snprintf(tag, sizeof tag, "unit_%04x", number);
    char *copy = memory_copy(object.data, object.size);
    for (char *at = copy; (at = memmem(at, object.size - (size_t)(at - copy), TAG, sizeof TAG - 1)); at++) {
        memcpy(at, tag, sizeof TAG - 1);
    }
    assert_true(file_write_all(path, copy, object.size, NULL));
    free(copy);
}

/* Returns the size of the PDB. */
static uint64_t link_units(ByteSpan object, unsigned count, const char *name) {
    Text list = {0};
    for (unsigned i = 1; i <= count; i++) {
        const char *copy = formatted("copy_%u.obj", i);
        write_renamed_copy(object, i, scratch_path(copy));
        text_printf(&list, "%s\n", copy);
    }
    scratch_write("objects.txt", text_cstr(&list));
    text_free(&list);
    expect_status(run(WORDS("lld-link-19", "/dll", "/noentry", "/debug", formatted("/out:%s.dll", name),
                            "sink.obj", "@objects.txt")),
                  0);
    for (unsigned i = 1; i <= count; i++) {
        file_remove(scratch_path(formatted("copy_%u.obj", i)));
    }
    return file_info(scratch_path(formatted("%s.pdb", name))).size;
}

const char *generate_dll(const char *name, uint64_t pdb_size) {
    ByteSpan object = {0};
    assert_true(file_map(compile_unit(), &object, NULL));
    uint64_t size_each = link_units(object, TRIAL_UNITS, name) / TRIAL_UNITS;
    uint64_t size = link_units(object, (unsigned)(pdb_size / size_each), name);
    if (size < pdb_size) { /* the trial counted the PDB's fixed parts too */
        link_units(object, (unsigned)(pdb_size / size_each * pdb_size / size + 1), name);
    }
    file_unmap(&object);
    return scratch_path(formatted("%s.dll", name));
}
