/* Three steps: read the addresses, look them up with one thread for each module, write the answers. */
#include "trace/store/symbolize.h"

#include "base/console.h"
#include "base/map.h"
#include "base/thread.h"
#include "trace/store/module_job.h"
#include "trace/store/packed_sql.h"

typedef enum {
    ADD_FUNCTION,
    SET_PARAMETERS,
    SET_ENTRY,
    ADD_FILE,
    ADD_FRAME,
    SET_FRAME,
    SET_STACK,
    ADD_ADVICE,
    SET_MODULE,
    STATEMENT_COUNT
} Statement;

static const char *const statement_texts[STATEMENT_COUNT] = {
    [ADD_FUNCTION] = "INSERT INTO t_function(module_id, name) VALUES(?, ?)",
    [SET_PARAMETERS] = "INSERT OR REPLACE INTO t_parameters VALUES(?, ?, ?)",
    [SET_ENTRY] = "INSERT OR REPLACE INTO t_unnamed_frame VALUES(?, ?)",
    [ADD_FILE] = "INSERT INTO t_file(path) VALUES(?)",
    [ADD_FRAME] =
        ("INSERT INTO t_frame(module_id, rva, is_return, inlined, function_id, file_id, line, guessed) "
         "SELECT module_id, rva, is_return, 1, ?2, ?3, ?4, guessed FROM t_frame WHERE id = ?1"),
    [SET_FRAME] =
        "UPDATE t_frame SET function_id = coalesce(?2, function_id), file_id = ?3, line = ?4 WHERE id = ?1",
    [SET_STACK] = "UPDATE t_stack SET leaf_id = ?2, frames = ?3, base_id = NULL, shared = NULL WHERE id = ?1",
    [ADD_ADVICE] = "INSERT INTO t_advice(text) VALUES(?)",
    [SET_MODULE] = "UPDATE t_module SET symbols = ?2, symbols_note = ?3, advice_id = ?4 WHERE id = ?1",
};

typedef struct {
    sqlite3 *database;
    SymbolSearch *search;
    Error *error;
    bool failed;
    Arena arena;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    VECTOR(ModuleJob) jobs;
    IntMap job_numbers; /* by module id, plus one */
    StrMap file_ids, advice_ids;
    IntMap inlined; /* by frame id: the first inlined frame's id << 8 | how many */
} Symbolizer;

static bool check(Symbolizer *pass, int status) {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !pass->failed) {
        pass->failed = true;
        error_set(pass->error, "cannot store the names in the trace: %s", sqlite3_errmsg(pass->database));
    }
    return !pass->failed;
}

static sqlite3_stmt *prepare(Symbolizer *pass, const char *sql) {
    sqlite3_stmt *statement = NULL;
    check(pass, sqlite3_prepare_v2(pass->database, sql, -1, &statement, NULL));
    return statement;
}

/* Finalizes the query after its last row. */
static bool next_row(Symbolizer *pass, sqlite3_stmt *query) {
    int status = pass->failed ? SQLITE_DONE : sqlite3_step(query);
    check(pass, status);
    if (status != SQLITE_ROW) {
        sqlite3_finalize(query);
    }
    return status == SQLITE_ROW;
}

/* Returns the id of the row that it inserted, if it did. */
static int64_t execute(Symbolizer *pass, sqlite3_stmt *statement) {
    if (!pass->failed) {
        check(pass, sqlite3_step(statement));
    }
    sqlite3_reset(statement);
    return sqlite3_last_insert_rowid(pass->database);
}

static Str column_str(sqlite3_stmt *row, int column) {
    return str_from((const char *)sqlite3_column_text(row, column));
}

static void bind_unless_zero(sqlite3_stmt *statement, int index, int64_t value) {
    if (value) {
        sqlite3_bind_int64(statement, index, value);
    } else {
        sqlite3_bind_null(statement, index);
    }
}

static ModuleJob *job_of(Symbolizer *pass, sqlite3_stmt *row) {
    uint64_t number = int_map_get(&pass->job_numbers, (uint64_t)sqlite3_column_int64(row, 0));
    return number ? &pass->jobs.items[number - 1] : NULL;
}

static void read_modules(Symbolizer *pass) {
    sqlite3_stmt *row = prepare(
        pass, "SELECT id, coalesce(path, name), size, timestamp, checksum, pdb_path, pdb_guid, pdb_age, "
              "symbols = 'pdb', EXISTS(SELECT 1 FROM t_object) FROM t_module m "
              "WHERE coalesce(symbols, 'none') IN ('none', 'exports', 'coff') "
              "OR (symbols = 'pdb' AND symbols_note IS NOT NULL "
              "AND NOT EXISTS(SELECT 1 FROM t_frame WHERE module_id = m.id AND inlined))");
    while (next_row(pass, row)) {
        ModuleJob job = {.id = sqlite3_column_int64(row, 0),
                         .had_partial_pdb = sqlite3_column_int(row, 8),
                         .identity = {.path = arena_str(&pass->arena, column_str(row, 1)),
                                      .size = (uint32_t)sqlite3_column_int64(row, 2),
                                      .timestamp = (uint32_t)sqlite3_column_int64(row, 3),
                                      .checksum = (uint32_t)sqlite3_column_int64(row, 4),
                                      .pdb_age = (uint32_t)sqlite3_column_int64(row, 7)}};
        if (column_str(row, 5).size && guid_parse(column_str(row, 6), job.identity.pdb_guid)) {
            job.identity.pdb_path = arena_str(&pass->arena, column_str(row, 5));
        }
        if (sqlite3_column_int(row, 9)) {
            check(pass, object_names_read(&job.objects, pass->database, job.id));
        }
        vector_push(&pass->jobs, job);
        *int_map_slot(&pass->job_numbers, (uint64_t)job.id) = pass->jobs.count;
    }
}

static void read_addresses(Symbolizer *pass) {
    sqlite3_stmt *row =
        prepare(pass, "SELECT module_id, id, rva, is_return, function_id IS NOT NULL FROM t_frame "
                      "WHERE module_id IS NOT NULL AND NOT inlined");
    while (next_row(pass, row)) {
        ModuleJob *job = job_of(pass, row);
        uint64_t rva = (uint64_t)sqlite3_column_int64(row, 2) - (sqlite3_column_int(row, 3) != 0);
        if (job && rva <= UINT32_MAX) {
            vector_push(&job->addresses, (JobAddress){.id = sqlite3_column_int64(row, 1),
                                                      .rva = (uint32_t)rva,
                                                      .has_name = sqlite3_column_int(row, 4)});
        }
    }
}

static void look_up_module(void *context, size_t index) {
    Symbolizer *pass = context;
    ModuleJob *job = &pass->jobs.items[index];
    if (job->addresses.count || job->objects.count) {
        module_job_look_up(job, pass->search);
    }
}

static void read_text_ids(Symbolizer *pass, const char *query, StrMap *ids) {
    for (sqlite3_stmt *row = prepare(pass, query); next_row(pass, row);) {
        str_map_slot(ids, column_str(row, 1))->value = (uint64_t)sqlite3_column_int64(row, 0);
    }
}

static void read_known_names(Symbolizer *pass) {
    Text key = {0};
    sqlite3_stmt *row = prepare(pass, "SELECT module_id, id, name, parameters FROM t_function "
                                      "LEFT JOIN t_parameters ON function_id = id");
    while (next_row(pass, row)) {
        ModuleJob *job = job_of(pass, row);
        module_job_function_key(&key, column_str(row, 2), column_str(row, 3));
        const StrMapEntry *place = job ? str_map_find(&job->function_places, text_str(&key)) : NULL;
        if (place) {
            job->functions.items[place->value - 1].id = sqlite3_column_int64(row, 1);
        }
    }
    text_free(&key);
    read_text_ids(pass, "SELECT id, path FROM t_file", &pass->file_ids);
    read_text_ids(pass, "SELECT id, text FROM t_advice", &pass->advice_ids);
}

/* 0 for no text. `add` gives a new one its row. */
static int64_t text_id(Symbolizer *pass, StrMap *ids, Statement add, const char *text) {
    StrMapEntry *entry = text && *text ? str_map_slot(ids, str_from(text)) : NULL;
    if (entry && !entry->value) {
        sqlite3_bind_text(pass->statements[add], 1, text, -1, SQLITE_STATIC);
        entry->value = (uint64_t)execute(pass, pass->statements[add]);
    }
    return entry ? (int64_t)entry->value : 0;
}

static void write_function(Symbolizer *pass, const ModuleJob *job, JobFunction *function) {
    sqlite3_stmt *add = pass->statements[ADD_FUNCTION], *describe = pass->statements[SET_PARAMETERS];
    if (!function->id) {
        sqlite3_bind_int64(add, 1, job->id);
        sqlite3_bind_text(add, 2, function->name, -1, SQLITE_STATIC);
        function->id = execute(pass, add);
    }
    if (*function->parameters) {
        sqlite3_bind_int64(describe, 1, function->id);
        sqlite3_bind_text(describe, 2, function->parameters, -1, SQLITE_STATIC);
        sqlite3_bind_int(describe, 3, function->is_overloaded);
        execute(pass, describe);
    }
}

static void write_address(Symbolizer *pass, ModuleJob *job, const JobAddress *address) {
    if (address->entry_rva) {
        sqlite3_bind_int64(pass->statements[SET_ENTRY], 1, address->id);
        sqlite3_bind_int64(pass->statements[SET_ENTRY], 2, address->entry_rva);
        execute(pass, pass->statements[SET_ENTRY]);
    }
    for (uint32_t depth = 0; depth < address->frame_count; depth++) {
        JobFrame frame = job->frames.items[address->first_frame + depth];
        bool is_inlined = depth + 1 < address->frame_count;
        sqlite3_stmt *statement = pass->statements[is_inlined ? ADD_FRAME : SET_FRAME];
        sqlite3_bind_int64(statement, 1, address->id);
        bind_unless_zero(statement, 2, frame.function ? job->functions.items[frame.function - 1].id : 0);
        bind_unless_zero(statement, 3, text_id(pass, &pass->file_ids, ADD_FILE, frame.file));
        bind_unless_zero(statement, 4, frame.line);
        uint64_t id = (uint64_t)execute(pass, statement);
        if (is_inlined && depth == 0) {
            *int_map_slot(&pass->inlined, (uint64_t)address->id) = id << 8 | (address->frame_count - 1);
        }
    }
}

static const char *last_sentence(const char *text) {
    for (const char *stop; (stop = strstr(text, ". "));) {
        text = stop + 2;
    }
    return text;
}

static void write_module(Symbolizer *pass, ModuleJob *job) {
    if (job->had_partial_pdb && !job->has_pdb) {
        return;
    }
    for (size_t i = 0; i < job->functions.count; i++) {
        write_function(pass, job, &job->functions.items[i]);
    }
    for (size_t i = 0; i < job->addresses.count; i++) {
        write_address(pass, job, &job->addresses.items[i]);
    }
    check(pass, object_names_write(&job->objects, pass->database));
    const char *note =
        job->addresses.count ? text_cstr(&job->problem) : "Not looked for: no stack passes through it.";
    const char *advice = last_sentence(note);
    sqlite3_stmt *update = pass->statements[SET_MODULE];
    sqlite3_bind_int64(update, 1, job->id);
    sqlite3_bind_text(update, 2,
                      job->has_pdb            ? "pdb"
                      : job->has_symbol_table ? "coff"
                      : job->has_names        ? "exports"
                                              : "none",
                      -1, SQLITE_STATIC);
    sqlite3_bind_text(update, 3, *note ? note : NULL, (int)(advice - note), SQLITE_STATIC);
    bind_unless_zero(update, 4, text_id(pass, &pass->advice_ids, ADD_ADVICE, advice));
    execute(pass, update);
}

/* Writes the array with each frame's inlined ones before it. Returns the new leaf; 0 if nothing changed. */
static uint64_t expand_stack(const Symbolizer *pass, const char *frames, Text *out) {
    uint64_t leaf = 0;
    bool changed = false;
    text_truncate(out, 0);
    for (const char *at = frames; *(at += strcspn(at, "0123456789"));) {
        uint64_t id = 0;
        for (; *at >= '0' && *at <= '9'; at++) {
            id = id * 10 + (uint64_t)(*at - '0');
        }
        uint64_t inlined = int_map_get(&pass->inlined, id);
        changed |= inlined != 0;
        leaf = leaf ? leaf : inlined ? inlined >> 8 : id;
        for (uint64_t i = 0; i <= (inlined & 0xFF); i++) {
            text_char(out, out->size ? ',' : '[');
            text_u64(out, i < (inlined & 0xFF) ? (inlined >> 8) + i : id);
        }
    }
    text_char(out, ']');
    return changed ? leaf : 0;
}

static void insert_inlined_frames(Symbolizer *pass) {
    Text frames = {0};
    sqlite3_stmt *update = pass->statements[SET_STACK];
    /* Backwards, so that a stack is read before its base changes. If the part that they share does, so does
     * it. */
    sqlite3_stmt *row = prepare(pass, "SELECT id, " SQL_STACK_FRAMES " FROM t_stack s ORDER BY id DESC");
    while (next_row(pass, row)) {
        uint64_t leaf = expand_stack(pass, column_str(row, 1).data, &frames);
        if (leaf) {
            sqlite3_bind_int64(update, 1, sqlite3_column_int64(row, 0));
            sqlite3_bind_int64(update, 2, (int64_t)leaf);
            sqlite3_bind_text64(update, 3, frames.data, frames.size, SQLITE_STATIC, SQLITE_UTF8);
            execute(pass, update);
        }
    }
    text_free(&frames);
}

/* A thread of Go's runtime has no caller beyond these, and only their names show it. */
static void mend_roots_of_go(Symbolizer *pass) {
    check(pass,
          sqlite3_exec(
              pass->database,
              "WITH roots AS (SELECT f.id FROM t_frame f JOIN t_function n ON n.id = f.function_id "
              "WHERE replace(n.name, '.abi0', '') IN ('runtime.rt0_go', 'runtime.mstart', 'runtime.mcall')) "
              "UPDATE t_stack AS s SET truncated = 0 WHERE truncated AND " SQL_STACK_FRAMES
              " ->> '$[#-1]' IN roots",
              NULL, NULL, NULL));
}

static void write_names(Symbolizer *pass) {
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        pass->statements[i] = prepare(pass, statement_texts[i]);
    }
    read_known_names(pass);
    bool has_go = false;
    for (size_t i = 0; i < pass->jobs.count && !pass->failed; i++) {
        write_module(pass, &pass->jobs.items[i]);
        has_go |= pass->jobs.items[i].has_go;
    }
    if (has_go) {
        mend_roots_of_go(pass);
    }
    if (pass->inlined.count) {
        insert_inlined_frames(pass);
    }
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        sqlite3_finalize(pass->statements[i]);
    }
}

static void free_symbolizer(Symbolizer *pass) {
    for (size_t i = 0; i < pass->jobs.count; i++) {
        module_job_free(&pass->jobs.items[i]);
    }
    vector_free(&pass->jobs);
    int_map_free(&pass->job_numbers);
    str_map_free(&pass->file_ids);
    str_map_free(&pass->advice_ids);
    int_map_free(&pass->inlined);
    arena_free(&pass->arena);
}

bool trace_symbolize(sqlite3 *database, SymbolSearch *search, Error *error) {
    Symbolizer pass = {.database = database, .search = search, .error = error};
    if (!check(&pass, sqlite3_exec(database, "SAVEPOINT symbolize", NULL, NULL, NULL))) {
        return false;
    }
    read_modules(&pass);
    read_addresses(&pass);
    if (!pass.failed) {
        parallel_for(pass.jobs.count, symbol_search_workers(search), look_up_module, &pass);
        console_progress_clear();
        write_names(&pass);
    }
    if (pass.failed || !check(&pass, sqlite3_exec(database, "RELEASE symbolize", NULL, NULL, NULL))) {
        sqlite3_exec(database, "ROLLBACK TO symbolize; RELEASE symbolize", NULL, NULL, NULL);
    }
    free_symbolizer(&pass);
    return !pass.failed;
}
