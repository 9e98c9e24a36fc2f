#include "cli/common/inputs.h"

#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/suggest.h"
#include "cli/common/import_cache.h"
#include "cli/common/options.h"
#include "trace/spool/build.h"
#include "trace/store/stand_in.h"
#ifdef _WIN32
#include "injector/control.h"
#endif

static bool is_trace_name(const char *path) {
    return str_ends_with_nocase(str_from(path), STR(".sonde"));
}

/* A wildcard can match the files that a recording keeps beside its trace: "run*" means only traces. */
static void add_matches(Arena *arena, Str pattern, bool folders, StringList *found) {
    Str name = path_name(pattern), folder = path_folder(pattern);
    StringList parents = {0}, entries = {0};
    if (wildcard_present(folder) && folder.size < pattern.size) {
        add_matches(arena, folder, true, &parents);
    } else {
        vector_push(&parents, arena_str(arena, folder));
    }
    for (size_t i = 0; i < parents.count; i++) {
        folder_list(arena, parents.items[i], &entries, NULL);
    }
    bool any_file = path_extension(name).size && !wildcard_present(path_extension(name));
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        Str entry_name = path_name(str_from(entry));
        if (wildcard_match_nocase(name, entry_name) &&
            (folders ? file_info(entry).is_folder : any_file || is_trace_name(entry))) {
            vector_push(found, name.size == pattern.size ? entry_name.data : entry);
        }
    }
    vector_free(&parents);
    vector_free(&entries);
}

void inputs_match(Arena *arena, const char *pattern, StringList *found) {
    add_matches(arena, str_from(pattern), false, found);
}

static void add_folder(Arena *arena, const char *folder, StringList *found) {
    StringList entries = {0};
    folder_list(arena, folder, &entries, NULL);
    for (size_t i = 0; i < entries.count; i++) {
        if (is_trace_name(entries.items[i])) {
            vector_push(found, entries.items[i]);
        }
    }
    vector_free(&entries);
}

static bool refuse_missing(Invocation *invocation, const char *word) {
    StringList beside = {0};
    add_folder(&invocation->arena, arena_str(&invocation->arena, path_folder(str_from(word))), &beside);
    Suggestions near = suggest_for(path_name(str_from(word)));
    for (size_t i = 0; i < beside.count; i++) {
        suggest_offer(&near, path_name(str_from(beside.items[i])));
    }
    vector_free(&beside);
    return error_set(&invocation->error,
                     "no trace `%s`%s\nCheck the path, or make one with `sonde record` or `sonde import`.",
                     word, suggest_phrase(&near));
}

static const char *without_spool_extension(Arena *arena, const char *path) {
    Str text = str_from(path);
    return str_ends_with_nocase(text, STR(SPOOL_EXTENSION))
               ? arena_str(arena, str_slice(text, 0, text.size - strlen(SPOOL_EXTENSION)))
               : path;
}

static bool add_file(Invocation *invocation, const char *word, StringList *found) {
#ifdef _WIN32
    void (*on_running)(const char *) = control_catch_up;
#else
    void (*on_running)(const char *) = NULL;
#endif
    const char *path =
        spool_recover_or_peek(&invocation->arena, without_spool_extension(&invocation->arena, word),
                              on_running, &invocation->error);
    if (!path || !file_exists(trace_file_for(path))) {
        return path && refuse_missing(invocation, word);
    }
    vector_push(found, path);
    return true;
}

/* Among many traces, one that cannot be recovered, or is still being recorded, does not stop the rest. */
static void recover_matches(Arena *arena, const char *pattern) {
    StringList spools = {0};
    inputs_match(arena, spool_path_for(arena, pattern), &spools);
    for (size_t i = 0; i < spools.count; i++) {
        Error error;
        if (!spool_recover(arena, without_spool_extension(arena, spools.items[i]), &error)) {
            console_say("%s", error.message);
        }
    }
    vector_free(&spools);
}

static bool add_word(Invocation *invocation, const char *word, StringList *found, bool *many) {
    FileInfo info = file_info(word);
    size_t before = found->count;
    if (info.is_folder) {
        recover_matches(&invocation->arena, path_join(&invocation->arena, str_from(word), STR("*.sonde")));
        add_folder(&invocation->arena, word, found);
    } else if (!info.exists && wildcard_present(str_from(word))) {
        recover_matches(&invocation->arena, word);
        inputs_match(&invocation->arena, word, found);
    } else {
        return add_file(invocation, word, found);
    }
    *many = true;
    return found->count > before ||
           error_set(&invocation->error,
                     "no trace %s `%s`.\nTraces end in .sonde; `sonde record` and `sonde import` make them.",
                     info.is_folder ? "in the folder" : "matches", word);
}

bool inputs_find(Invocation *invocation, const char *const *words, size_t count, Inputs *inputs) {
    if (count == 0) {
        return error_usage(&invocation->error,
                           "`%s` needs a trace: a file, a wildcard or a folder.\nSee: sonde help %s",
                           invocation->command, invocation->command);
    }
    *inputs = (Inputs){.many = count > 1};
    StringList found = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_word(invocation, words[i], &found, &inputs->many);
    }
    for (size_t i = 0; ok && i < found.count; i++) {
        found.items[i] = import_cache_trace(&invocation->arena, found.items[i], &invocation->error);
        ok = found.items[i];
    }
    if (ok) {
        inputs->paths.items =
            arena_copy(&invocation->arena, (void *)found.items, found.count * sizeof *found.items);
        inputs->paths.count = found.count;
    }
    vector_free(&found);
    return ok;
}
