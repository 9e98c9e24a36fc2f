#include "trace/store/stand_in.h"

#include "base/file.h"
#include "base/path.h"

typedef struct {
    const char *path, *file;
} StandIn;

static Arena arena;
static VECTOR(StandIn) stand_ins;

static void remove_stand_ins(void) {
    for (size_t i = 0; i < stand_ins.count; i++) {
        folder_remove(arena_str(&arena, path_folder(str_from(stand_ins.items[i].file))));
    }
    vector_free(&stand_ins);
    arena_free(&arena);
}

void trace_stand_in(const char *path, const char *file) {
    if (!stand_ins.count) {
        atexit(remove_stand_ins);
    }
    vector_push(&stand_ins, (StandIn){arena_cstr(&arena, path), arena_cstr(&arena, file)});
}

const char *trace_file_for(const char *path) {
    for (size_t i = 0; i < stand_ins.count; i++) {
        if (strcmp(stand_ins.items[i].path, path) == 0) {
            return stand_ins.items[i].file;
        }
    }
    return path;
}
