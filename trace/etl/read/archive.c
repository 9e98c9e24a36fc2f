#include "trace/etl/read/archive.h"

#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "base/utf.h"

#include <minizip/unzip.h>

enum { MOST_FILES = 10000, CHUNK_SIZE = 1 << 20, LONGEST_NAME = 1024, FLAG_ENCRYPTED = 1 };
/* Deflate cannot pack tighter than about 1,032 to 1: only entries that overlap can claim more. */
enum { LARGEST_RATIO = 1100 };

typedef struct {
    unzFile zip;
    const char *name, *folder;
    Arena *arena;
    Unpacked *unpacked;
    uint64_t room;
    size_t file_count;
    StrMap pdb_names; /* to how many of that name there are */
    size_t pdb_folders;
    char *chunk;
} Unpacking;

/* minizip reads through these, so that it needs no path. */
static voidpf open_bytes(voidpf reader, const void *name, int mode) {
    (void)name;
    (void)mode;
    return reader;
}

static uLong read_bytes(voidpf context, voidpf reader, void *out, uLong size) {
    (void)context;
    size_t count = MIN(size, br_left(reader));
    br_copy(reader, out, count);
    return (uLong)count;
}

static ZPOS64_T tell_bytes(voidpf context, voidpf reader) {
    (void)context;
    return ((ByteReader *)reader)->pos;
}

static long seek_bytes(voidpf context, voidpf stream, ZPOS64_T offset, int origin) {
    (void)context;
    ByteReader *reader = stream;
    uint64_t from = origin == ZLIB_FILEFUNC_SEEK_END   ? reader->bytes.size
                    : origin == ZLIB_FILEFUNC_SEEK_CUR ? reader->pos
                                                       : 0;
    *reader = br_at(reader->bytes, from + offset);
    return br_ok(reader) ? 0 : -1;
}

static int succeed(voidpf context, voidpf reader) {
    (void)context;
    (void)reader;
    return 0;
}

bool archive_starts_like_zip(ByteSpan bytes) {
    return bytes.size >= 4 && (!memcmp(bytes.data, "PK\3\4", 4) || !memcmp(bytes.data, "PK\5\6", 4));
}

static bool refuse_damaged(const Unpacking *unpacking, Error *error) {
    return error_set(error,
                     "%s is a zip that is cut short or damaged.\nCopy it again from where it was made.",
                     unpacking->name);
}

static bool copy_entry(Unpacking *unpacking, const char *path, Error *error) {
    File *file = file_open(path, FILE_TO_WRITE_PRIVATE, error);
    bool written = file;
    int count = 0;
    while (written && (count = unzReadCurrentFile(unpacking->zip, unpacking->chunk, CHUNK_SIZE)) > 0) {
        written = file_write(file, unpacking->chunk, (size_t)count, error);
    }
    file_close(file);
    bool intact = unzCloseCurrentFile(unpacking->zip) == UNZ_OK && count == 0;
    if (!written) {
        return error_append(error, "\nFree some space in the temporary folder, or unzip %s yourself.",
                            unpacking->name);
    }
    return intact || refuse_damaged(unpacking, error);
}

/* PDBs of one name but different builds go to different folders, which are all searched. */
static const char *place_pdb(Unpacking *unpacking, Str name, Error *error) {
    Text safe = {0};
    utf8_lower(&safe, name);
    for (size_t i = 0; i < safe.size; i++) {
        if ((uint8_t)safe.data[i] < ' ' || strchr(":*?\"<>|", safe.data[i])) {
            safe.data[i] = '_';
        }
    }
    StrMapEntry *entry = str_map_slot(&unpacking->pdb_names, text_str(&safe));
    text_free(&safe);
    const char *number = arena_printf(unpacking->arena, "symbols%llu", (unsigned long long)entry->value);
    const char *folder = path_join(unpacking->arena, str_from(unpacking->folder), str_from(number));
    if (entry->value++ == unpacking->pdb_folders) {
        unpacking->pdb_folders++;
        vector_push(&unpacking->unpacked->symbol_folders, folder);
    }
    return folder_create(folder, error) ? path_join(unpacking->arena, str_from(folder), entry->key) : NULL;
}

static const char *place_etl(Unpacking *unpacking, Str name) {
    Arena *arena = unpacking->arena;
    const char *path = path_join(arena, str_from(unpacking->folder),
                                 str_from(arena_printf(arena, "%zu.etl", unpacking->file_count)));
    vector_push(&unpacking->unpacked->etl_paths, path);
    vector_push(&unpacking->unpacked->etl_names, arena_printf(arena, "%.*s in %.*s", STR_ARG(name),
                                                              STR_ARG(path_name(str_from(unpacking->name)))));
    return path;
}

static bool unpack_entry(Unpacking *unpacking, Error *error) {
    char inner_path[LONGEST_NAME + 1] = {0};
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(unpacking->zip, &info, inner_path, LONGEST_NAME, NULL, 0, NULL, 0) !=
        UNZ_OK) {
        return refuse_damaged(unpacking, error);
    }
    Str name = path_name(str_from(inner_path));
    bool is_etl = str_ends_with_nocase(name, STR(".etl"));
    /* macOS adds a "._" file of attributes for each real one. */
    if ((!is_etl && !str_ends_with_nocase(name, STR(".pdb"))) || str_starts_with(name, STR("._"))) {
        return true;
    }
    if (info.flag & FLAG_ENCRYPTED || (info.compression_method && info.compression_method != Z_DEFLATED)) {
        return error_set(error,
                         "%s is encrypted, or packed with something other than Deflate.\nUnzip it, and "
                         "import its .etl files.",
                         unpacking->name);
    }
    if (++unpacking->file_count > MOST_FILES) {
        return error_set(
            error,
            "%s holds over %s .etl and .pdb files, which is the limit.\nUnzip it, and import its .etl files.",
            unpacking->name, format_count(MOST_FILES).text);
    }
    if (info.uncompressed_size > unpacking->room || unzOpenCurrentFile(unpacking->zip) != UNZ_OK) {
        return refuse_damaged(unpacking, error);
    }
    unpacking->room -= info.uncompressed_size;
    const char *path = is_etl ? place_etl(unpacking, name) : place_pdb(unpacking, name, error);
    return path && copy_entry(unpacking, path, error);
}

bool archive_unpack(ByteSpan zip, const char *zip_name, const char *folder, Arena *arena, Unpacked *unpacked,
                    Error *error) {
    ByteReader reader = br_from(zip);
    zlib_filefunc64_def access = {open_bytes, read_bytes, NULL,    tell_bytes,
                                  seek_bytes, succeed,    succeed, &reader};
    Unpacking unpacking = {.zip = unzOpen2_64(zip_name, &access),
                           .name = zip_name,
                           .folder = folder,
                           .arena = arena,
                           .unpacked = unpacked,
                           .room = zip.size * LARGEST_RATIO};
    if (!unpacking.zip) {
        return refuse_damaged(&unpacking, error);
    }
    size_t etls_before = unpacked->etl_paths.count;
    unpacking.chunk = memory_resize(NULL, CHUNK_SIZE, 1);
    bool ok = folder_create(folder, error);
    int status = unzGoToFirstFile(unpacking.zip);
    for (; ok && status == UNZ_OK; status = unzGoToNextFile(unpacking.zip)) {
        ok = unpack_entry(&unpacking, error);
    }
    if (ok && unpacked->etl_paths.count == etls_before) {
        ok = error_set(
            error, "%s holds no .etl file.\nName an .etl file from WPR, xperf or PerfView, or a zip of one.",
            zip_name);
    } else if (ok && status != UNZ_END_OF_LIST_OF_FILE) {
        ok = refuse_damaged(&unpacking, error);
    }
    unzClose(unpacking.zip);
    str_map_free(&unpacking.pdb_names);
    free(unpacking.chunk);
    return ok;
}

void unpacked_free(Unpacked *unpacked) {
    vector_free(&unpacked->etl_paths);
    vector_free(&unpacked->etl_names);
    vector_free(&unpacked->symbol_folders);
}
