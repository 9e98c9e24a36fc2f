#include "trace/store/jit_map.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "trace/store/packed_sql.h"

#include <ctype.h>
#include <sqlite3.h>

#define JIT_MODULE "[jit]"

typedef struct {
    int64_t id;
    uint64_t address; /* inside the instruction */
    Str name;
    bool is_ambiguous;
} UnnamedFrame;

typedef VECTOR(UnnamedFrame) UnnamedFrames;

/* A frame does not say whose it is, so those that the stacks of other processes use are left out. */
static void read_frames(Trace *trace, int64_t pid, UnnamedFrames *frames) {
    Cursor row = trace_select(
        trace,
        "SELECT id, rva - is_return FROM t_frame WHERE module_id IS NULL AND function_id IS NULL AND rva > 0 "
        "AND ((SELECT count(*) FROM t_process) < 2 OR id NOT IN (SELECT value FROM t_stack s, "
        "json_each(" SQL_STACK_FRAMES ") WHERE s.id IN (SELECT stack_id FROM samples WHERE pid <> %lld "
        "UNION SELECT stack_id FROM waits WHERE pid <> %lld "
        "UNION SELECT stack_id FROM calls WHERE pid <> %lld))) ORDER BY 2",
        (long long)pid, (long long)pid, (long long)pid);
    while (cursor_next(&row)) {
        vector_push(frames, (UnnamedFrame){.id = cursor_integer(&row, 0),
                                           .address = (uint64_t)cursor_integer(&row, 1)});
    }
}

static int64_t described_pid(Trace *trace, const char *path) {
    Str name = path_name(str_from(path));
    int64_t pid =
        wildcard_match_nocase(STR("perf-*.map"), name) ? strtoll(name.data + strlen("perf-"), NULL, 10) : 0;
    return trace_select_integer(trace, "SELECT pid FROM t_process ORDER BY pid = %lld DESC, id LIMIT 1",
                                (long long)pid);
}

/* `line` is trimmed, and what follows it is not a digit. */
static bool take_number(Str *line, uint64_t *number) {
    char *end = NULL;
    if (line->size && isxdigit((uint8_t)line->data[0])) {
        *number = strtoull(line->data, &end, 16);
    }
    if (!end || (*end != ' ' && *end != '\t')) {
        return false;
    }
    *line = str_trim(str_slice(*line, (size_t)(end - line->data), line->size));
    return true;
}

static void name_range(UnnamedFrames *frames, JitEntry entry) {
    size_t low = 0;
    for (size_t high = frames->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (frames->items[middle].address < entry.start) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < frames->count && frames->items[low].address - entry.start < entry.size; low++) {
        UnnamedFrame *frame = &frames->items[low];
        frame->is_ambiguous |= frame->name.size && !str_equal(frame->name, entry.name);
        frame->name = entry.name;
    }
}

bool jit_map_parse(const char *path, const Text *text, JitEntryList *entries, Error *error) {
    Str rest = text_str(text);
    for (size_t number = 1; rest.size; number++) {
        Str whole = str_next(&rest, '\n'), line = str_trim(whole);
        uint64_t start, size;
        if (!line.size || line.data[0] == '#') {
            continue;
        }
        if (take_number(&line, &start) && take_number(&line, &size) && line.size) {
            vector_push(entries, (JitEntry){start, size, line});
        } else if (number == 1 || whole.data[whole.size] == '\n') { /* the last may be only half written */
            return error_set(error,
                             "%s:%zu: a line of a perf map is START SIZE NAME, such as `7f3a10 4c draw`, "
                             "with both numbers in hexadecimal.",
                             path, number);
        }
    }
    return true;
}

static bool execute(Trace *trace, char *sql) {
    int status = sqlite3_exec(trace_database(trace), sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK;
}

static bool write_names(Trace *trace, const UnnamedFrames *frames) {
    bool done =
        execute(trace, sqlite3_mprintf("INSERT INTO t_module(name, path, symbols) SELECT %Q, %Q, 'jit' WHERE "
                                       "%Q NOT IN (SELECT name FROM t_module)",
                                       JIT_MODULE, JIT_MODULE, JIT_MODULE));
    long long module = trace_select_integer(trace, "SELECT id FROM t_module WHERE name = %Q", JIT_MODULE);
    StrMap functions = {0};
    for (size_t i = 0; done && i < frames->count; i++) {
        const UnnamedFrame *frame = &frames->items[i];
        if (!frame->name.size || frame->is_ambiguous) {
            continue;
        }
        StrMapEntry *function = str_map_slot(&functions, frame->name);
        if (!function->value) {
            done = execute(trace, sqlite3_mprintf("INSERT INTO t_function(module_id, name) VALUES(%lld, %Q)",
                                                  module, function->key.data));
            function->value = (uint64_t)sqlite3_last_insert_rowid(trace_database(trace));
        }
        done =
            done &&
            execute(trace,
                    sqlite3_mprintf("UPDATE t_frame SET module_id = %lld, function_id = %lld WHERE id = %lld",
                                    module, (long long)function->value, (long long)frame->id));
    }
    str_map_free(&functions);
    return done;
}

/* A map has no times, so it cannot tell which of two functions had an address when a stack was taken. */
static bool note_ambiguous(Trace *trace, const UnnamedFrames *frames) {
    uint64_t count = 0;
    for (size_t i = 0; i < frames->count; i++) {
        count += frames->items[i].is_ambiguous;
    }
    return !count ||
           execute(trace, sqlite3_mprintf("INSERT INTO t_note VALUES('all', 'The JIT map has several names "
                                          "for %s of the addresses in stacks, which stay unnamed. Have the "
                                          "program keep the code that it generates in place.')",
                                          format_count(count).text));
}

static bool name_frames(Trace *trace, int64_t pid, const JitEntryList *entries, Error *error) {
    UnnamedFrames frames = {0};
    read_frames(trace, pid, &frames);
    for (size_t i = 0; i < entries->count; i++) {
        name_range(&frames, entries->items[i]);
    }
    bool is_written = write_names(trace, &frames) && note_ambiguous(trace, &frames);
    vector_free(&frames);
    return is_written ? trace_ok(trace, error)
                      : error_set(error, "cannot store the names in the trace: %s",
                                  sqlite3_errmsg(trace_database(trace)));
}

bool jit_map_apply(Trace *trace, const char *path, Error *error) {
    Text text = {0};
    JitEntryList entries = {0};
    bool done = file_read_text(path, &text, error) && jit_map_parse(path, &text, &entries, error) &&
                name_frames(trace, described_pid(trace, path), &entries, error);
    vector_free(&entries);
    text_free(&text);
    return done;
}
