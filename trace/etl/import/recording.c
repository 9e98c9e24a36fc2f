#include "trace/etl/import/recording.h"

#include "base/path.h"
#include "symbols/symbols.h"
#include "trace/etl/import/later_values.h"
#include "trace/etl/read/archive.h"

#include <zlib.h>

enum { START_SIZE = 4096 };
/* In FILETIME units. The boot time that Windows reports moves whenever its clock is set. */
#define BOOT_TOLERANCE UINT64_C(600000000)

typedef struct {
    uint8_t bytes[START_SIZE];
} FileStart;

static ByteSpan read_start(const char *path, FileStart *start) {
    size_t size = (size_t)MIN(file_info(path).size, START_SIZE);
    File *file = file_open(path, FILE_TO_READ, NULL);
    bool read = file && file_read_at(file, 0, start->bytes, size);
    file_close(file);
    return span_of(start->bytes, read ? size : 0);
}

bool etl_is_importable(const char *path) {
    FileStart start;
    ByteSpan bytes = read_start(path, &start);
    return etl_starts_like_file(bytes) || archive_starts_like_zip(bytes);
}

static bool is_same_boot(const EtlHeader *a, const EtlHeader *b) {
    return MAX(a->boot_time, b->boot_time) - MIN(a->boot_time, b->boot_time) <= BOOT_TOLERANCE;
}

static bool read_header(const char *path, EtlHeader *header) {
    FileStart start;
    EtlFile file;
    bool read = etl_file_read(read_start(path, &start), path, &file, NULL);
    *header = file.header;
    etl_file_close(&file);
    return read;
}

bool etl_share_boot(const char *path, const char *other_path) {
    EtlHeader a;
    EtlHeader b;
    return read_header(path, &a) && read_header(other_path, &b) && is_same_boot(&a, &b);
}

Str etl_recording_name(const char *path) {
    Str stem = path_stem(str_from(path));
    return str_ends_with_nocase(stem, STR(".etl")) ? path_stem(stem) : stem;
}

const char *etl_recording_stamp(const EtlRecording *recording, Arena *arena) {
    const EtlImportOptions *options = &recording->options;
    Text facts = {0};
    uint64_t size = 0;
    for (size_t i = 0; i < recording->inputs.count; i++) {
        FileStart start;
        ByteSpan bytes = read_start(recording->inputs.items[i], &start);
        text_bytes(&facts, bytes.data, bytes.size);
        size += file_info(recording->inputs.items[i]).size;
    }
    text_printf(&facts, "%lld %lld", (long long)options->from_ns, (long long)options->to_ns);
    for (size_t i = 0; i < options->processes.count; i++) {
        text_printf(&facts, " %s", options->processes.items[i]);
    }
    for (size_t i = 0; i < options->manifests.count; i++) {
        FileInfo manifest = file_info(options->manifests.items[i]);
        text_printf(&facts, " %llu %lld", (unsigned long long)manifest.size, (long long)manifest.modified_ns);
    }
    uLong sum = crc32(0, (const Bytef *)facts.data, (uInt)facts.size);
    text_free(&facts);
    return arena_printf(arena, "%llx-%08lx", (unsigned long long)size, sum);
}

/* Where WPR and PerfView leave the PDBs of .NET's native images, and the file's own folder if it has any:
 * a search through a folder without them would be made in vain for every module. */
static void add_folders_beside(const char *path, Arena *arena, StringList *folders) {
    const char *folder = arena_str(arena, path_folder(str_from(path)));
    Str own_prefix = str_from(arena_printf(arena, "%.*s.", STR_ARG(path_name(str_from(path)))));
    StringList entries = {0};
    folder_list(arena, folder, &entries, NULL);
    bool has_pdbs = false;
    for (size_t i = 0; i < entries.count; i++) {
        Str name = path_name(str_from(entries.items[i]));
        has_pdbs |= str_ends_with_nocase(name, STR(".pdb"));
        if ((str_starts_with_nocase(name, own_prefix) || str_equal_nocase(name, STR("symbols"))) &&
            file_info(entries.items[i]).is_folder) {
            vector_push(folders, entries.items[i]);
        }
    }
    if (has_pdbs) {
        vector_push(folders, folder);
    }
    vector_free(&entries);
}

static bool add_input(const char *path, const char *scratch, Arena *arena, Unpacked *found, Error *error) {
    ByteSpan bytes;
    if (!file_map(path, &bytes, error)) {
        return false;
    }
    bool ok = true;
    if (archive_starts_like_zip(bytes)) {
        const char *folder =
            path_join(arena, str_from(scratch), str_from(arena_printf(arena, "%zu", found->etl_paths.count)));
        ok = archive_unpack(bytes, path, folder, arena, found, error);
    } else {
        vector_push(&found->etl_paths, path);
        vector_push(&found->etl_names, path);
    }
    file_unmap(&bytes);
    add_folders_beside(path, arena, &found->symbol_folders);
    return ok;
}

static bool open_files(const Unpacked *found, EtlFile *files, Error *error) {
    for (size_t i = 0; i < found->etl_paths.count; i++) {
        if (!etl_file_open_as(found->etl_paths.items[i], found->etl_names.items[i], &files[i], error)) {
            return false;
        }
        if (!is_same_boot(&files[0].header, &files[i].header)) {
            return error_set(
                error,
                "%s and %s are not parts of one recording: they come from different machines or boots.\n"
                "Import them one by one, or from a folder.",
                files[0].name, files[i].name);
        }
    }
    return true;
}

static SymbolSearch *start_search(const EtlRecording *recording, const StringList *folders, Error *error) {
    StringList paths = {0};
    for (size_t i = 0; i < folders->count; i++) {
        /* A symbol path has no way to spell these. */
        if (!strpbrk(folders->items[i], ";*")) {
            vector_push(&paths, folders->items[i]);
        }
    }
    for (size_t i = 0; i < recording->symbols.count; i++) {
        vector_push(&paths, recording->symbols.items[i]);
    }
    SymbolSearch *search = symbol_search_new(&paths, error);
    vector_free(&paths);
    return search;
}

SymbolSearch *etl_recording_search(const EtlRecording *recording, Error *error) {
    Arena arena = {0};
    StringList folders = {0};
    for (size_t i = 0; i < recording->inputs.count; i++) {
        add_folders_beside(recording->inputs.items[i], &arena, &folders);
    }
    SymbolSearch *search = start_search(recording, &folders, error);
    vector_free(&folders);
    arena_free(&arena);
    return search;
}

static void describe_inputs(const EtlRecording *recording, TraceWriter *writer, Arena *arena) {
    Text names = {0};
    for (size_t i = 0; i < recording->inputs.count; i++) {
        text_printf(&names, "%s%.*s", i ? ", " : "",
                    STR_ARG(path_name(str_from(recording->inputs.items[i]))));
    }
    trace_set_meta(writer, "import.files", names.data);
    trace_set_meta(writer, ETL_STAMP_KEY, etl_recording_stamp(recording, arena));
    text_free(&names);
}

bool etl_recording_import(const EtlRecording *recording, const char *output, EtlImportTotals *totals,
                          Error *error) {
    Arena arena = {0};
    Unpacked found = {0};
    const char *scratch = etl_temporary_path(&arena);
    bool ok = true;
    for (size_t i = 0; ok && i < recording->inputs.count; i++) {
        ok = add_input(recording->inputs.items[i], scratch, &arena, &found, error);
    }
    size_t count = found.etl_paths.count;
    EtlFile *files = ARENA_ARRAY(&arena, EtlFile, count);
    SymbolSearch *search =
        ok && open_files(&found, files, error) ? start_search(recording, &found.symbol_folders, error) : NULL;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += files[i].bytes.size;
    }
    TraceWriter *writer = search ? trace_writer_open_for(output, size, error) : NULL;
    ok = writer && etl_import_files(writer, files, count, &recording->options, totals, error);
    for (size_t i = 0; i < count; i++) {
        etl_file_close(&files[i]);
    }
    if (ok) {
        describe_inputs(recording, writer, &arena);
        ok = trace_writer_finish(writer, search, error);
    } else {
        trace_writer_abandon(writer);
    }
    symbol_search_free(search);
    folder_remove(scratch);
    unpacked_free(&found);
    arena_free(&arena);
    return ok;
}
