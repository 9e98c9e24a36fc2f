#include "tests/support/outside/outside.h"

#include "base/file.h"
#include "base/vector.h"

const char *outside_program(const char *name) {
    for (Str folders = str_from(getenv("PATH")); folders.size;) {
        Str folder = str_next(&folders, ':');
        const char *path = formatted("%.*s/%s", STR_ARG(folder), name);
        if (file_exists(path)) {
            return path;
        }
    }
    skip_because(formatted("%s is not on the PATH; ./dev test installs it", name));
    return NULL;
}

const char *windows_sonde_path(void) {
    return built_example("../bin/sonde.exe");
}

Run outside_script(const char *script, const char *const *arguments) {
    StringList words = {0};
    const char *node = outside_path("node/bin/node");
    setenv("SONDE_NODE_MODULES", outside_path("npm/node_modules"), 1);
    vector_push(&words, node);
    vector_push(&words, source_path(formatted("tests/support/outside/%s", script)));
    do {
        vector_push(&words, *arguments);
    } while (*arguments++);
    Run result = run(words.items);
    vector_free(&words);
    return expect_status(result, 0);
}
