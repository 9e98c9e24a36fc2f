#include "scripts/c/compile.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"

#include <libtcc.h>
#include <windows.h>

#define TCC_FUNCTIONS(X)                                                                                     \
    X(tcc_new)                                                                                               \
    X(tcc_delete)                                                                                            \
    X(tcc_set_error_func) X(tcc_set_options) X(tcc_set_output_type) X(tcc_compile_string) X(tcc_output_file)

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
static struct {
    HMODULE module;
    TCC_FUNCTIONS(DECLARE)
} library;

static bool load_library(Arena *arena, Error *error) {
    if (library.module) {
        return true;
    }
    const char *path = path_join(arena, path_folder(str_from(system_program_path(arena))), STR("libtcc.dll"));
    wchar_t *wide = file_wide_path(path);
    HMODULE module = LoadLibraryExW(wide, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    free(wide);
    bool found = module != NULL;
#define LOOK_UP(name)                                                                                        \
    library.name = found ? (__typeof__(library.name))(void (*)(void))GetProcAddress(module, #name) : NULL;   \
    found = library.name != NULL;
    TCC_FUNCTIONS(LOOK_UP)
    if (!found) {
        error_system(error, "C scripts need %s, which cannot be loaded", path);
        return error_append(error, "\nKeep all the files of Sonde's package in one folder.");
    }
    library.module = module;
    return true;
}

static void keep_first_error(void *error, const char *message) {
    if (!((Error *)error)->message[0] && !strstr(message, "warning: ")) {
        error_set(error, "%s", message);
    }
}

/* libtcc hands an object file over only as a file. */
static bool take_object(TCCState *state, Arena *arena, Text *object, Error *error) {
    const char *name =
        arena_printf(arena, "sonde-%u-%llx.o", system_process_id(), (long long)system_now_ns());
    const char *path = path_join(arena, str_from(system_temporary_folder(arena)), str_from(name));
    ByteSpan bytes = {0};
    bool taken =
        library.tcc_output_file(state, path) == 0
            ? file_map(path, &bytes, error)
            : error_set(error,
                        "cannot write %s to compile a C script. Check that TEMP names a folder with room.",
                        path);
    if (taken) {
        text_bytes(object, bytes.data, bytes.size);
        file_unmap(&bytes);
    }
    file_remove(path);
    return taken;
}

CompileOutcome c_compile(const char *source, Text *object, Error *error) {
    Arena arena = {0};
    CompileOutcome outcome = C_NO_COMPILER;
    if (load_library(&arena, error)) {
        TCCState *state = library.tcc_new();
        *error = (Error){0};
        library.tcc_set_error_func(state, error, keep_first_error);
        library.tcc_set_options(state, "-g -nostdinc -nostdlib -fno-common");
        library.tcc_set_output_type(state, TCC_OUTPUT_OBJ);
        if (library.tcc_compile_string(state, source) != 0) {
            outcome = C_REJECTED;
        } else if (take_object(state, &arena, object, error)) {
            outcome = C_COMPILED;
        }
        library.tcc_delete(state);
    }
    arena_free(&arena);
    return outcome;
}
