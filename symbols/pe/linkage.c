/* What an image exports and imports. */
#include "symbols/pe/pe.h"

enum { IMPORT_SIZE = 20, IMPORT_NAME_AT = 12, IMPORT_SLOTS_AT = 16 };
enum { DELAY_IMPORT_SIZE = 32, DELAY_IMPORT_NAME_AT = 4 };
enum { LONGEST_NAME = 16384, MOST_EXPORTS = 1 << 20, MOST_IMPORTS = 4096 };

typedef struct {
    uint32_t first_ordinal, address_count, name_count;
    ByteSpan addresses, names, name_indexes;
} ExportTables;

static uint32_t u32_in(ByteSpan array, size_t index) {
    ByteReader reader = br_at(array, index * 4);
    return br_u32(&reader);
}

static uint16_t u16_in(ByteSpan array, size_t index) {
    ByteReader reader = br_at(array, index * 2);
    return br_u16(&reader);
}

static Str string_at(const PeImage *image, uint32_t rva) {
    ByteSpan bytes = pe_bytes_from(image, rva);
    ByteReader reader = br_from(span_of(bytes.data, MIN(bytes.size, LONGEST_NAME)));
    return rva ? br_cstring(&reader) : STR("");
}

static ExportTables export_tables(const PeImage *image) {
    uint32_t rva = image->directories[PE_DIRECTORY_EXPORT].rva;
    ByteReader header = br_at(rva ? pe_bytes_from(image, rva) : (ByteSpan){0}, 16);
    ExportTables tables = {.first_ordinal = br_u32(&header)};
    uint32_t address_count = br_u32(&header);
    uint32_t name_count = br_u32(&header);
    if (address_count > MOST_EXPORTS || name_count > MOST_EXPORTS) {
        return tables;
    }
    tables.addresses = pe_bytes(image, br_u32(&header), address_count * 4);
    tables.names = pe_bytes(image, br_u32(&header), name_count * 4);
    tables.name_indexes = pe_bytes(image, br_u32(&header), name_count * 2);
    tables.address_count = (uint32_t)(tables.addresses.size / 4);
    tables.name_count = (uint32_t)MIN(tables.names.size / 4, tables.name_indexes.size / 2);
    return tables;
}

static bool export_at(const PeImage *image, const ExportTables *tables, uint32_t index, Str name,
                      PeExport *found) {
    PeRange directory = image->directories[PE_DIRECTORY_EXPORT];
    uint32_t rva = u32_in(tables->addresses, index);
    bool forwards = rva - directory.rva < directory.size;
    *found = (PeExport){name, forwards ? string_at(image, rva) : STR(""), rva, tables->first_ordinal + index};
    return rva != 0;
}

void pe_exports(const PeImage *image, PeExportList *exports) {
    ExportTables tables = export_tables(image);
    bool *named = NEW_ARRAY(bool, tables.address_count + 1);
    PeExport entry;
    for (uint32_t i = 0; i < tables.name_count; i++) {
        uint32_t index = u16_in(tables.name_indexes, i);
        if (export_at(image, &tables, index, string_at(image, u32_in(tables.names, i)), &entry)) {
            named[index] = true;
            vector_push(exports, entry);
        }
    }
    for (uint32_t index = 0; index < tables.address_count; index++) {
        if (!named[index] && export_at(image, &tables, index, STR(""), &entry)) {
            vector_push(exports, entry);
        }
    }
    free(named);
}

bool pe_find_export(const PeImage *image, Str name, PeExport *found) {
    ExportTables tables = export_tables(image);
    size_t low = 0;
    size_t high = tables.name_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        Str candidate = string_at(image, u32_in(tables.names, middle));
        int order = str_compare(name, candidate);
        if (order == 0) {
            return export_at(image, &tables, u16_in(tables.name_indexes, middle), candidate, found);
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return false;
}

bool pe_find_ordinal(const PeImage *image, uint32_t ordinal, PeExport *found) {
    ExportTables tables = export_tables(image);
    return export_at(image, &tables, ordinal - tables.first_ordinal, STR(""), found);
}

static void list_dlls(const PeImage *image, PeDirectory directory, size_t entry_size, size_t name_at,
                      StringList *names) {
    uint32_t rva = image->directories[directory].rva;
    ByteSpan table = rva ? pe_bytes_from(image, rva) : (ByteSpan){0};
    for (size_t i = 0; i < MOST_IMPORTS; i++) {
        Str name = string_at(image, u32_in(table, (i * entry_size + name_at) / 4));
        if (name.size == 0) {
            break;
        }
        vector_push(names, name.data);
    }
}

void pe_imported_dlls(const PeImage *image, StringList *names) {
    list_dlls(image, PE_DIRECTORY_IMPORT, IMPORT_SIZE, IMPORT_NAME_AT, names);
}

void pe_delay_imported_dlls(const PeImage *image, StringList *names) {
    list_dlls(image, PE_DIRECTORY_DELAY_IMPORT, DELAY_IMPORT_SIZE, DELAY_IMPORT_NAME_AT, names);
}

/* Each DLL has a run of slots, and a list beside it of the RVAs of their names, each after a two-byte hint.
 */
bool pe_import_at(const PeImage *image, uint32_t rva, PeImport *found) {
    uint32_t table_rva = image->directories[PE_DIRECTORY_IMPORT].rva;
    ByteSpan table = table_rva && image->is_64 ? pe_bytes_from(image, table_rva) : (ByteSpan){0};
    uint32_t first_slot = 0, names = 0, dll = 0;
    for (size_t at = 0; at < (size_t)MOST_IMPORTS * IMPORT_SIZE && u32_in(table, (at + IMPORT_NAME_AT) / 4);
         at += IMPORT_SIZE) {
        uint32_t slots = u32_in(table, (at + IMPORT_SLOTS_AT) / 4);
        if (slots <= rva && slots > first_slot) {
            first_slot = slots;
            names = u32_in(table, at / 4);
            dll = u32_in(table, (at + IMPORT_NAME_AT) / 4);
        }
    }
    if (!names || (rva - first_slot) % 8) {
        return false;
    }
    ByteReader list = br_from(pe_bytes_from(image, names));
    uint64_t entry = br_u64(&list);
    for (uint32_t slot = first_slot; entry && slot < rva; slot += 8) {
        entry = br_u64(&list);
    }
    bool is_named = entry && entry <= INT32_MAX;
    *found = (PeImport){string_at(image, dll), is_named ? string_at(image, (uint32_t)entry + 2) : STR("")};
    return found->name.size > 0;
}
