#include "cli/common/import_cache.h"

#include "base/cache.h"
#include "base/console.h"
#include "base/path.h"
#include "base/system.h"
#include "symbols/symbols.h"
#include "trace/etl/import/recording.h"
#include "trace/store/reader.h"

/* Another file or another build of Sonde would give another trace. */
static const char *entry_for(const EtlRecording *recording, Arena *arena) {
    const char *path = recording->inputs.items[0];
    const char *key = arena_printf(arena, "%s %s %lld %lld", etl_recording_stamp(recording, arena),
                                   file_absolute_path(arena, path), (long long)file_info(path).modified_ns,
                                   (long long)file_info(system_program_path(arena)).modified_ns);
    return cache_trace_folder(arena, str_from(key));
}

/* `row` has the columns that has_new_pdb() selects. */
static bool finds_better_pdb(SymbolSearch *search, const Cursor *row) {
    ModuleIdentity identity = {.path = cursor_text(row, 0),
                               .size = (uint32_t)cursor_integer(row, 1),
                               .timestamp = (uint32_t)cursor_integer(row, 2),
                               .checksum = (uint32_t)cursor_integer(row, 3),
                               .pdb_age = (uint32_t)cursor_integer(row, 4)};
    identity.pdb_path = guid_parse(cursor_str(row, 5), identity.pdb_guid) ? cursor_text(row, 6) : NULL;
    SymbolModule *module = symbol_module_find(search, &identity);
    bool had_partial_pdb = cursor_integer(row, 7);
    bool is_better =
        had_partial_pdb ? symbol_module_status(module) == PDB_LOADED : symbol_module_has_pdb(module);
    symbol_module_close(module);
    return is_better;
}

/* Whether a PDB that the import lacked can be found now, wherever it has been put. */
static bool has_new_pdb(const EtlRecording *recording, Trace *trace) {
    SymbolSearch *search = etl_recording_search(recording, NULL);
    Cursor row = trace_select(
        trace,
        "SELECT coalesce(path, name, ''), size, timestamp, checksum, pdb_age, pdb_guid, "
        "pdb_path, symbols = 'pdb' FROM t_module "
        "WHERE (symbols IN ('none', 'exports', 'coff') OR (symbols = 'pdb' AND symbols_note NOT NULL)) "
        "AND id IN (SELECT module_id FROM t_frame)");
    bool is_found = false;
    while (search && !is_found && cursor_next(&row)) {
        is_found = finds_better_pdb(search, &row);
    }
    cursor_close(&row);
    symbol_search_free(search);
    return is_found;
}

static bool is_up_to_date(const EtlRecording *recording, const char *trace_path) {
    Trace *trace = trace_open(trace_path, NULL);
    bool is_good = trace && !has_new_pdb(recording, trace);
    trace_close(trace);
    return is_good;
}

static void show_progress(void *path, double done) {
    console_progress("importing %s: %.0f%%", (const char *)path, done * 100);
}

const char *import_cache_trace(Arena *arena, const char *path, Error *error) {
    if (!etl_is_importable(path) && !str_ends_with_nocase(str_from(path), STR(".etl"))) {
        return path;
    }
    EtlRecording recording = {.inputs = {.items = &path, .count = 1},
                              .options = {.progress = show_progress, .context = (void *)path}};
    const char *entry = entry_for(&recording, arena);
    const char *name = arena_printf(arena, "%.*s.sonde", STR_ARG(etl_recording_name(path)));
    const char *trace = path_join(arena, str_from(entry), str_from(name));
    if (is_up_to_date(&recording, trace) ||
        (folder_create(entry, error) && etl_recording_import(&recording, trace, NULL, error))) {
        return trace;
    }
    folder_remove(entry);
    return NULL;
}
