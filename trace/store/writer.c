/* The trace file's life, from a private temporary file to its final name, and its facts about itself. */
#include "base/embedded.h"
#include "base/file.h"
#include "base/system.h"
#include "base/utf.h"
#include "trace/store/format.h"
#include "trace/store/symbolize.h"
#include "trace/store/writer_state.h"

#include <sqlite3.h>
#include <stdatomic.h>

extern const EmbeddedFile trace_schema[];

static const struct {
    const char *name;
    size_t columns;
} tables[TABLE_COUNT] = {
    [TABLE_META] = {"t_meta", 2},
    [TABLE_SOURCE] = {"t_source", 1},
    [TABLE_NOTE] = {"t_note", 2},
    [TABLE_PROCESS] = {"t_process", 9},
    [TABLE_THREAD] = {"t_thread", 6},
    [TABLE_MODULE] = {"t_module", 13},
    [TABLE_LOAD] = {"t_load", 5},
    [TABLE_FUNCTION] = {"t_function", 3},
    [TABLE_FILE] = {"t_file", 2},
    [TABLE_FRAME] = {"t_frame", 9},
    [TABLE_STACK] = {"t_stack", 6},
    [TABLE_PROBE] = {"t_probe", 30},
    [TABLE_CALL] = {"t_call", 14},
    [TABLE_SAMPLE] = {"t_sample", 7},
    [TABLE_SAMPLE_TOTAL] = {"t_sample_total", 8},
    [TABLE_WAIT] = {"t_wait", 14},
    [TABLE_FILE_IO] = {"t_file_io", 10},
    [TABLE_DISK_IO] = {"t_disk_io", 11},
    [TABLE_COUNTER] = {"t_counter", 7},
    [TABLE_MEMORY] = {"t_memory", 10},
    [TABLE_EXCEPTION] = {"t_exception", 6},
    [TABLE_EVENT] = {"t_event", 11},
    [TABLE_EVENT_FORM] = {"t_event_form", 6},
    [TABLE_EVENT_TEXT] = {"t_event_text", 2},
    [TABLE_AGGREGATE] = {"t_aggregate", 11},
    [TABLE_PROVIDER] = {"t_provider", 4},
    [TABLE_OBJECT] = {"t_object", 6},
};

/* schema.sql says what this asks of other code. */
static const bool may_be_lean[TABLE_COUNT] = {
    [TABLE_FRAME] = true,  [TABLE_FILE_IO] = true, [TABLE_DISK_IO] = true, [TABLE_CALL] = true,
    [TABLE_SAMPLE] = true, [TABLE_WAIT] = true,    [TABLE_EVENT] = true};

static void open_database(TraceWriter *writer) {
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
#ifdef _WIN32
    wchar_t *wide = file_wide_path(writer->temporary_path);
    utf8_from_wide(&writer->scratch, wide);
    free(wide);
    int status = sqlite3_open_v2(writer->scratch.data, &writer->sink.database, flags, "win32-longpath");
#else
    int status = sqlite3_open_v2(writer->temporary_path, &writer->sink.database, flags, NULL);
#endif
    row_sink_check(&writer->sink, status);
}

/* Every table takes at least a page, and every page takes a system call. A size of 0 is not known. */
static int page_size_for(uint64_t input_size) {
    static const struct {
        uint64_t below;
        int page_size;
    } steps[] = {{1, 4096}, {512 << 10, 512}, {2 << 20, 1024}, {8 << 20, 2048}, {32 << 20, 4096}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (input_size < steps[i].below) {
            return steps[i].page_size;
        }
    }
    return 16384;
}

static void create_tables(TraceWriter *writer, uint64_t input_size) {
    /* A half-built file is thrown away, so it needs no journal. */
    row_sink_execute(&writer->sink,
                     arena_printf(&writer->arena,
                                  "PRAGMA page_size = %d; PRAGMA locking_mode = EXCLUSIVE;"
                                  "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                                  "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                                  page_size_for(input_size), TRACE_APPLICATION_ID, TRACE_FORMAT_VERSION));
    /* The views come later, since SQLite parses the whole schema again for each column that a table gains. */
    const char *schema = trace_schema[0].text;
    writer->pending_views = strstr(schema, "CREATE VIEW");
    row_sink_execute(&writer->sink,
                     arena_str(&writer->arena, (Str){schema, (size_t)(writer->pending_views - schema)}));
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        row_stream_open(&writer->tables[i], &writer->sink, tables[i].name, tables[i].columns);
        writer->tables[i].table.may_be_lean = may_be_lean[i];
    }
    writer->stacks.table = &writer->tables[TABLE_STACK];
    writer->events.table = &writer->tables[TABLE_EVENT];
    writer->events.forms.form_table = &writer->tables[TABLE_EVENT_FORM];
    writer->events.forms.text_table = &writer->tables[TABLE_EVENT_TEXT];
}

bool trace_writer_ok(TraceWriter *writer, Error *error) {
    return row_sink_wait(&writer->sink) ||
           error_set(error,
                     "cannot write %s: %s. Check the free space there, or choose another place with -o.",
                     writer->path, text_cstr(&writer->sink.failure));
}

TraceWriter *trace_writer_open(const char *path, Error *error) {
    return trace_writer_open_for(path, 0, error);
}

TraceWriter *trace_writer_open_for(const char *path, uint64_t input_size, Error *error) {
    static atomic_uint serial;
    TraceWriter *writer = NEW(TraceWriter);
    Arena *arena = &writer->arena;
    writer->path = arena_cstr(arena, path);
    const char *temporary = arena_printf(arena, "%s.%u-%u-%x.tmp", file_absolute_path(arena, path),
                                         system_process_id(), serial++, (unsigned)system_now_ns() & 0xFFFF);
    File *file = file_open(temporary, FILE_TO_WRITE_PRIVATE, NULL);
    if (!file) {
        error_system(error, "cannot create %s", path);
        error_append(error, "\nChoose a folder that exists and that you can write to, with -o.");
        trace_writer_abandon(writer);
        return NULL;
    }
    file_close(file);
    writer->temporary_path = temporary;
    open_database(writer);
    create_tables(writer, input_size);
    if (!trace_writer_ok(writer, error)) {
        trace_writer_abandon(writer);
        return NULL;
    }
    writer_start_lifetimes(writer);
    vector_push(&writer->modules, (ModuleState){0});
    trace_set_meta_number(writer, "format_version", TRACE_FORMAT_VERSION);
    return writer;
}

static void close_database(TraceWriter *writer) {
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        row_stream_close(&writer->tables[i]);
    }
    row_sink_close(&writer->sink);
}

void trace_writer_abandon(TraceWriter *writer) {
    if (!writer) {
        return;
    }
    close_database(writer);
    if (writer->temporary_path) {
        file_remove(writer->temporary_path);
    }
    for (size_t i = 0; i < writer->process_states.count; i++) {
        vector_free(&writer->process_states.items[i].modules.ranges);
        vector_free(&writer->process_states.items[i].methods.ranges);
    }
    vector_free(&writer->process_states);
    vector_free(&writer->processes.all);
    vector_free(&writer->threads.all);
    vector_free(&writer->modules);
    vector_free(&writer->methods);
    vector_free(&writer->addresses);
    vector_free(&writer->frame_ids);
    int_map_free(&writer->processes.latest);
    int_map_free(&writer->threads.latest);
    int_map_free(&writer->frames);
    int_map_free(&writer->interpreted);
    stack_rows_free(&writer->stacks);
    str_map_free(&writer->module_by_path);
    str_map_free(&writer->functions);
    str_map_free(&writer->files);
    free(writer->frame_cache);
    free(writer->stack_cache);
    text_free(&writer->scratch);
    event_rows_free(&writer->events);
    sample_totals_free(&writer->sample_totals);
    text_free(&writer->sink.failure);
    arena_free(&writer->arena);
    free(writer);
}

sqlite3 *trace_writer_database(TraceWriter *writer) {
    event_rows_end(&writer->events);
    trace_set_meta_number(writer, "lost_events", (int64_t)MIN(writer->lost_events, INT64_MAX));
    writer_store_lifetimes(writer);
    writer_store_modules(writer);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        row_stream_flush(&writer->tables[i]);
    }
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        row_sink_complete_table(&writer->sink, &writer->tables[i].table);
    }
    row_sink_execute(&writer->sink, writer->pending_views);
    writer->pending_views = "";
    row_sink_commit(&writer->sink);
    return writer->sink.database;
}

bool trace_writer_finish(TraceWriter *writer, SymbolSearch *search, Error *error) {
    sample_totals_finish(&writer->sample_totals, &writer->tables[TABLE_SAMPLE_TOTAL]);
    trace_writer_database(writer);
    Error naming;
    if (search && !writer->sink.failure.size && !trace_symbolize(writer->sink.database, search, &naming)) {
        text_add(&writer->sink.failure, naming.message);
    }
    row_sink_execute(&writer->sink, "UPDATE t_module SET symbols = 'none' WHERE symbols IS NULL");
    row_sink_commit(&writer->sink);
    close_database(writer);
    bool finished =
        trace_writer_ok(writer, error) && file_rename(writer->temporary_path, writer->path, error);
    if (!finished && !writer->sink.failure.size) {
        error_append(error, "\nThe trace is complete, and was left as %s.", writer->temporary_path);
    }
    if (!writer->sink.failure.size) {
        writer->temporary_path = NULL;
    }
    trace_writer_abandon(writer);
    return finished;
}

void trace_set_meta(TraceWriter *writer, const char *key, const char *value) {
    RowStream *row = &writer->tables[TABLE_META];
    row_text(row, key);
    row_text(row, value);
    row_end(row);
}

void trace_set_meta_number(TraceWriter *writer, const char *key, int64_t value) {
    RowStream *row = &writer->tables[TABLE_META];
    row_text(row, key);
    row_number(row, value);
    row_end(row);
}

void trace_add_lost_events(TraceWriter *writer, uint64_t count) {
    writer->lost_events += count;
}

void trace_add_source(TraceWriter *writer, const char *source) {
    RowStream *row = &writer->tables[TABLE_SOURCE];
    row_text(row, source);
    row_end(row);
}

void trace_add_note(TraceWriter *writer, const char *source, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_truncate(&writer->scratch, 0);
    text_vprintf(&writer->scratch, format, arguments);
    va_end(arguments);
    RowStream *row = &writer->tables[TABLE_NOTE];
    row_text(row, source);
    row_text(row, text_cstr(&writer->scratch));
    row_end(row);
}
