#include "base/file_draft.h"

#include "base/file_platform.h"
#include "base/system.h"

#include <stdatomic.h>

struct FileDraft {
    Arena arena;
    const char *path, *temporary;
    File *file;
    bool has_failed;
    Error failure;
};

FileDraft *file_draft_open(const char *path, FileUse use, Error *error) {
    static atomic_uint serial;
    FileDraft *draft = NEW(FileDraft);
    draft->path = arena_cstr(&draft->arena, path);
    draft->temporary = arena_printf(&draft->arena, "%s.%u-%u.%x.tmp", path, system_process_id(), serial++,
                                    (unsigned)system_now_ns() & 0xFFFF);
    draft->file = file_open(draft->temporary, use, NULL);
    if (!draft->file) {
        error_system(error, "cannot write %s", path);
        file_draft_discard(draft);
        return NULL;
    }
    return draft;
}

void file_draft_write(FileDraft *draft, Str bytes) {
    if (!draft->has_failed && !file_write(draft->file, bytes.data, bytes.size, NULL)) {
        error_system(&draft->failure, "cannot write %s", draft->path);
        draft->has_failed = true;
    }
}

bool file_draft_keep(FileDraft *draft, const StringList *sources, Error *error) {
    file_close(draft->file);
    draft->file = NULL;
    bool kept = draft->has_failed ? error_set(error, "%s", draft->failure.message)
                                  : file_rename(draft->temporary, draft->path, error);
    if (kept && sources->count) {
        file_copy_rights(draft->path, sources);
    }
    draft->temporary = kept ? NULL : draft->temporary;
    file_draft_discard(draft);
    return kept;
}

void file_draft_discard(FileDraft *draft) {
    file_close(draft->file);
    if (draft->temporary) {
        file_remove(draft->temporary);
    }
    arena_free(&draft->arena);
    free(draft);
}
