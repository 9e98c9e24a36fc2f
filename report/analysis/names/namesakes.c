#include "report/analysis/names/namesakes.h"

#include "base/path.h"

static Str plain_path(Arena *arena, Str path) {
    Text plain = {0};
    path_append_comparable(&plain, path);
    Str kept = {arena_str(arena, text_str(&plain)), plain.size};
    text_free(&plain);
    return kept;
}

/* The shortest end of `path`, in whole folders, that `other` does not have. */
static Str distinct_end(Str path, Str other) {
    size_t start = path.size;
    for (size_t at = other.size; start && at && path.data[start - 1] == other.data[at - 1]; at--) {
        start--;
    }
    start -= start > 0;
    while (start && path.data[start - 1] != '/') {
        start--;
    }
    return str_slice(path, start, path.size);
}

static void read_labels(Namesakes *namesakes, Trace *trace) {
    static const char pairs[] =
        "WITH used AS (SELECT DISTINCT l.process_id AS place, m.name, m.path FROM t_load l "
        "JOIN t_module m ON m.id = l.module_id UNION SELECT 'probed', module, module_path FROM t_probe) "
        "SELECT DISTINCT a.path, b.path FROM used a JOIN used b USING (place, name) WHERE a.path <> b.path "
        "LIMIT 100000";
    for (Cursor row = trace_select(trace, "%s", pairs); cursor_next(&row);) {
        Str path = plain_path(&namesakes->arena, cursor_str(&row, 0));
        Str other = plain_path(&namesakes->arena, cursor_str(&row, 1));
        if (!str_equal(path, other)) {
            Str end = distinct_end(path, other);
            uint64_t *label = &str_map_slot(&namesakes->labels, path)->value;
            *label = str_from((const char *)*label).size < end.size ? (uintptr_t)end.data : *label;
        }
    }
    namesakes->is_read = true;
}

const char *namesakes_label(Namesakes *namesakes, Trace *trace, const char *path) {
    if (!namesakes->is_read) {
        read_labels(namesakes, trace);
    }
    const StrMapEntry *entry =
        path && namesakes->labels.count
            ? str_map_find(&namesakes->labels, plain_path(&namesakes->arena, str_from(path)))
            : NULL;
    return entry ? (const char *)entry->value : NULL;
}

void namesakes_free(Namesakes *namesakes) {
    str_map_free(&namesakes->labels);
    arena_free(&namesakes->arena);
}
