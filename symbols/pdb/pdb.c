/* The headers of a PDB: the info stream, which has its identity, and the DBI stream, which lists its
 * units and says where all else is. (LLVM's "The PDB Info Stream" and "The PDB DBI Stream") */
#include "symbols/pdb/pdb.h"

enum { DBI_HEADER_SIZE = 64, DBI_STRIPPED = 2, FEATURE_FASTLINK = 0x494E494D };
enum { CONTRIBUTION_SIZE = 28, NAMES_HEADER_SIZE = 12, LONGEST_FILE_NAME = 32768 };
#define CONTRIBUTIONS_VERSION_2 (0xEFFE0000u + 20140516u)

enum { INFO_HEADER_SIZE = 28 };

/* The named streams are a hash table written out whole; the feature codes follow it. */
typedef struct {
    ByteReader info;
    ByteSpan names;
    uint32_t left;
} NamedStreams;

static NamedStreams named_streams(Pdb *pdb) {
    NamedStreams streams = {.info = br_at(msf_read_all(&pdb->msf, PDB_STREAM_INFO), INFO_HEADER_SIZE)};
    streams.names = br_bytes(&streams.info, br_u32(&streams.info));
    streams.left = br_u32(&streams.info);
    br_skip(&streams.info, 4);
    br_array(&streams.info, br_u32(&streams.info), 4);
    br_array(&streams.info, br_u32(&streams.info), 4);
    return streams;
}

static bool next_named_stream(NamedStreams *streams, Str *name, uint32_t *stream) {
    if (!streams->left--) {
        return false;
    }
    ByteReader text = br_at(streams->names, br_u32(&streams->info));
    *name = br_cstring(&text);
    *stream = br_u32(&streams->info);
    return br_ok(&streams->info);
}

static bool read_info(Pdb *pdb) {
    ByteReader info = br_from(msf_read_all(&pdb->msf, PDB_STREAM_INFO));
    br_skip(&info, 8);
    pdb->age = br_u32(&info);
    br_copy(&info, pdb->guid, sizeof pdb->guid);
    pdb->names_stream = MSF_NO_STREAM;
    NamedStreams streams = named_streams(pdb);
    Str name;
    for (uint32_t stream = 0; next_named_stream(&streams, &name, &stream);) {
        pdb->names_stream = str_equal(name, STR("/names")) ? stream : pdb->names_stream;
    }
    while (br_left(&streams.info) >= 4) {
        pdb->is_fastlink |= br_u32(&streams.info) == FEATURE_FASTLINK;
    }
    return br_ok(&info);
}

/* The linker's /NATVIS stores a file as it is, in a stream named after its path. */
void pdb_natvis_files(SymbolSource *source, EmbeddedFileList *files) {
    Pdb *pdb = pdb_of(source);
    NamedStreams streams = named_streams(pdb);
    Str name;
    for (uint32_t stream = 0; next_named_stream(&streams, &name, &stream);) {
        if (str_starts_with(name, STR("/src/files/")) && str_ends_with_nocase(name, STR(".natvis"))) {
            vector_push(files, (EmbeddedFile){name.data, msf_read_all(&pdb->msf, stream)});
        }
    }
}

ByteSpan pdb_debug_stream(Pdb *pdb, PdbDebugStream which) {
    ByteReader reader = br_at(pdb->debug_streams, which * sizeof(uint16_t));
    uint16_t stream = br_u16(&reader);
    return br_ok(&reader) ? msf_read_all(&pdb->msf, stream) : (ByteSpan){0};
}

static void read_debug_streams(Pdb *pdb, ByteSpan numbers) {
    pdb->debug_streams = numbers;
    pdb->sections = pdb_debug_stream(pdb, PDB_DEBUG_SECTIONS);
    pdb->omap_to_linker = pdb_debug_stream(pdb, PDB_DEBUG_OMAP_TO_LINKER);
    pdb->omap_to_image = pdb_debug_stream(pdb, PDB_DEBUG_OMAP_TO_IMAGE);
    ByteSpan linker_sections = pdb_debug_stream(pdb, PDB_DEBUG_LINKER_SECTIONS);
    if (pdb->omap_to_image.size && linker_sections.size) {
        pdb->sections = linker_sections;
    }
}

/* The PDB of a .NET native image has no section headers, only each section's size in the section map.
 * Its sections follow the image's first page, each on a page of its own. */
static void lay_out_native_image(Pdb *pdb, ByteSpan section_map) {
    enum { PAGE = 4096, ENTRY_SIZE = 20, MOST_SECTIONS = 16 };
    ByteReader map = br_at(section_map, 4);
    size_t count = MIN(br_left(&map) / ENTRY_SIZE, MOST_SECTIONS);
    uint32_t(*headers)[PE_SECTION_HEADER_SIZE / 4] = arena_alloc(&pdb->arena, count, sizeof *headers);
    uint32_t rva = PAGE;
    for (size_t i = 0; i < count; i++) {
        br_skip(&map, ENTRY_SIZE - 4);
        uint32_t size = br_u32(&map);
        const uint32_t header[] = {[2] = size, [3] = rva, [9] = PE_SECTION_EXECUTE};
        memcpy(headers[i], header, sizeof header);
        rva += ALIGN_UP(size, PAGE);
    }
    pdb->sections = span_of(headers, count * sizeof *headers);
    pdb->native_image_size = rva;
}

static bool read_dbi(Pdb *pdb) {
    ByteReader header = br_from(msf_read(&pdb->msf, PDB_STREAM_DBI, 0, DBI_HEADER_SIZE));
    bool current = br_u32(&header) == UINT32_MAX;
    br_skip(&header, 4);
    /* Tools that add to a PDB raise the info stream's age; this one stays as the image has it. */
    uint32_t age = br_u32(&header);
    pdb->age = age ? age : pdb->age;
    pdb->globals.stream = br_u32(&header) & 0xFFFF;
    pdb->publics.stream = br_u32(&header) & 0xFFFF;
    pdb->records_stream = br_u32(&header) & 0xFFFF;
    pdb->unit_table = (PdbRange){DBI_HEADER_SIZE, br_u32(&header)};
    uint32_t contributions_size = br_u32(&header);
    uint64_t debug_offset = (uint64_t)DBI_HEADER_SIZE + pdb->unit_table.size + contributions_size;
    uint64_t map_offset = debug_offset;
    uint32_t map_size = br_u32(&header);
    debug_offset += map_size;
    for (int skipped = 0; skipped < 2; skipped++) { /* the file lists and type servers */
        debug_offset += br_u32(&header);
    }
    br_skip(&header, 4);
    uint32_t debug_size = br_u32(&header);
    debug_offset += br_u32(&header);
    pdb->is_stripped = br_u16(&header) & DBI_STRIPPED;
    pdb->machine = br_u16(&header);
    if (!current || debug_offset + debug_size > msf_stream_size(&pdb->msf, PDB_STREAM_DBI)) {
        return false;
    }
    pdb->contribution_size = CONTRIBUTION_SIZE;
    if (contributions_size >= 4) {
        uint32_t offset = DBI_HEADER_SIZE + pdb->unit_table.size;
        pdb->contribution_size +=
            msf_u32(&pdb->msf, PDB_STREAM_DBI, offset) == CONTRIBUTIONS_VERSION_2 ? 4 : 0;
        pdb->contributions = (PdbRange){offset + 4, contributions_size - 4};
    }
    read_debug_streams(pdb, msf_read(&pdb->msf, PDB_STREAM_DBI, debug_offset, debug_size));
    if (!debug_size) {
        lay_out_native_image(pdb, msf_read(&pdb->msf, PDB_STREAM_DBI, map_offset, map_size));
    }
    return true;
}

bool pdb_open(Pdb *pdb, ByteSpan file, Error *error) {
    pdb->types.stream = PDB_STREAM_TYPES;
    pdb->ids.stream = PDB_STREAM_IDS;
    if (!msf_open(&pdb->msf, file, error)) {
        return false;
    }
    bool identified = read_info(pdb);
    if (identified && msf_stream_size(&pdb->msf, PDB_STREAM_DBI) == 0) {
        return error_set(error,
                         "it is a compiler's PDB, with types only. Use the one that the linker wrote.");
    }
    if (!identified || !read_dbi(pdb) || pdb->msf.damaged) {
        return error_set(error,
                         "its headers are damaged. Copy it again from the build, or link the program again.");
    }
    return true;
}

static void free_records(PdbRecords *records) {
    free(records->offsets);
    free(records->bucket_heads);
    free(records->bucket_links);
}

void pdb_close(Pdb *pdb) {
    for (size_t i = 0; i < pdb->units.count; i++) {
        vector_free(&pdb->units.items[i].code);
        vector_free(&pdb->units.items[i].line_tables);
        int_map_free(&pdb->units.items[i].inlinee_starts);
    }
    vector_free(&pdb->units);
    free_records(&pdb->types);
    free_records(&pdb->ids);
    int_map_free(&pdb->file_names);
    int_map_free(&pdb->inlinee_names);
    int_map_free(&pdb->inlined_ranges);
    int_map_free(&pdb->function_frames);
    arena_free(&pdb->arena);
    msf_close(&pdb->msf);
    *pdb = (Pdb){0};
}

/* A unit's stream holds its symbols, then line tables of an obsolete kind, then those of today's. */
static void read_units(Pdb *pdb) {
    ByteReader table =
        br_from(msf_read(&pdb->msf, PDB_STREAM_DBI, pdb->unit_table.offset, pdb->unit_table.size));
    IntMap taken_streams = {0};
    while (br_left(&table)) {
        PdbUnit unit = {0};
        br_skip(&table, 4 + CONTRIBUTION_SIZE + 2);
        unit.stream = br_u16(&table);
        unit.symbols_size = br_u32(&table);
        uint64_t lines_offset = (uint64_t)unit.symbols_size + br_u32(&table);
        unit.lines = (PdbRange){(uint32_t)lines_offset, br_u32(&table)};
        br_skip(&table, 16);
        unit.name = br_cstring(&table).data;
        br_cstring(&table);
        br_align(&table, 4);
        if (!br_ok(&table)) {
            pdb->msf.damaged = true;
            break;
        }
        if (unit.stream == MSF_NO_STREAM || (*int_map_slot(&taken_streams, unit.stream))++ ||
            lines_offset + unit.lines.size > msf_stream_size(&pdb->msf, unit.stream)) {
            pdb->msf.damaged |= unit.stream != MSF_NO_STREAM && !pdb->is_stripped;
            unit.symbols_size = unit.lines.size = 0;
        }
        vector_push(&pdb->units, unit);
    }
    int_map_free(&taken_streams);
}

size_t pdb_unit_count(Pdb *pdb) {
    if (!pdb->units_read) {
        pdb->units_read = true;
        read_units(pdb);
    }
    return pdb->units.count;
}

PdbUnit *pdb_unit(Pdb *pdb, uint32_t index) {
    return index < pdb_unit_count(pdb) ? &pdb->units.items[index] : NULL;
}

const char *pdb_string(Pdb *pdb, uint32_t offset) {
    uint64_t *known = int_map_slot(&pdb->file_names, offset);
    uint64_t start = (uint64_t)NAMES_HEADER_SIZE + offset;
    uint32_t size = msf_stream_size(&pdb->msf, pdb->names_stream);
    for (uint64_t length = 256; !*known && start < size && length <= LONGEST_FILE_NAME; length *= 2) {
        ByteReader reader = br_from(msf_read(&pdb->msf, pdb->names_stream, start, MIN(length, size - start)));
        Str text = br_cstring(&reader);
        *known = br_ok(&reader) ? (uintptr_t)text.data : 0;
    }
    pdb->msf.damaged |= !*known;
    return (const char *)(uintptr_t)*known;
}

/* The format's own hash, which ignores the case of ASCII letters. */
uint32_t pdb_hash_name(Str name) {
    ByteReader reader = br_from(span_of(name.data, name.size));
    uint32_t hash = 0;
    while (br_left(&reader) >= 4) {
        hash ^= br_u32(&reader);
    }
    if (br_left(&reader) >= 2) {
        hash ^= br_u16(&reader);
    }
    hash ^= br_u8(&reader);
    hash |= 0x20202020;
    hash ^= hash >> 11;
    return hash ^ (hash >> 16);
}
