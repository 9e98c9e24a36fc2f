/* The COFF symbol table, which GNU linkers and Go's leave at the end of an image's file. A record has 18
 * bytes: a name, or 0 and the name's offset in the strings that follow the records; an offset in a section;
 * that section's number; a type; a storage class; and how many of the next records belong to this one.
 * (Microsoft's "PE Format") */
#include "symbols/source/label_table.h"

enum { DOS_HEADER_POINTER = 0x3C, TABLE_POINTER_AT = 12, RECORD_SIZE = 18, SHORT_NAME = 8 };
enum { CLASS_EXTERNAL = 2, CLASS_STATIC = 3, CLASS_LABEL = 6, TYPE_MASK = 0x30, TYPE_IS_FUNCTION = 0x20 };
/* Go gives every symbol this type, and 0x20 to functions from version 1.21 on. */
enum { TYPE_OF_GO = 0x308, LONGEST_NAME = 4096 };

typedef struct {
    ByteSpan records, strings;
} CoffTable;

typedef struct {
    Str name;
    uint32_t offset;
    uint16_t section, type;
    uint8_t storage;
} CoffSymbol;

static CoffTable find_table(const PeImage *file) {
    ByteReader reader = br_at(file->bytes, DOS_HEADER_POINTER);
    reader = br_at(file->bytes, (uint64_t)br_u32(&reader) + TABLE_POINTER_AT);
    uint32_t start = br_u32(&reader), count = br_u32(&reader);
    reader = br_at(file->bytes, start);
    CoffTable table = {.records = br_array(&reader, start ? count : 0, RECORD_SIZE)};
    table.strings = br_rest(&reader);
    return table;
}

static Str up_to_nul(ByteSpan bytes, size_t most) {
    Str text = {(const char *)bytes.data, MIN(bytes.size, most)};
    return text.size ? str_next(&text, '\0') : STR("");
}

static CoffSymbol next_symbol(ByteReader *records, ByteSpan strings) {
    ByteReader name = br_record(records, SHORT_NAME);
    CoffSymbol symbol = {.name = up_to_nul(name.bytes, SHORT_NAME)};
    if (br_u32(&name) == 0) {
        ByteReader text = br_at(strings, br_u32(&name));
        symbol.name = up_to_nul(br_rest(&text), LONGEST_NAME);
    }
    symbol.offset = br_u32(records);
    symbol.section = br_u16(records);
    symbol.type = br_u16(records);
    symbol.storage = br_u8(records);
    br_array(records, br_u8(records), RECORD_SIZE);
    return symbol;
}

/* `jmp [rip + slot]`, with the slot in the import address table. */
static bool is_import_thunk(const PeImage *file, uint32_t rva) {
    enum { JUMP_THROUGH_MEMORY = 0x25FF, JUMP_SIZE = 6 };
    ByteReader code = br_from(pe_bytes(file, rva, JUMP_SIZE));
    PeRange slots = file->directories[PE_DIRECTORY_IAT];
    return br_u16(&code) == JUMP_THROUGH_MEMORY && rva + JUMP_SIZE + br_u32(&code) - slots.rva < slots.size;
}

static LabelKind kind_of_code(const PeImage *file, const CoffSymbol *symbol, uint32_t rva) {
    if (wildcard_match(STR("*_?TOR_LIST__"), symbol->name)) { /* GNU ld puts these among the code */
        return LABEL_OF_DATA;
    }
    if (str_ends_with(symbol->name, STR(".cold")) || str_contains(symbol->name, STR(".cold."))) {
        return LABEL_OF_FRAGMENT;
    }
    if ((symbol->type & TYPE_MASK) == TYPE_IS_FUNCTION || symbol->storage == CLASS_EXTERNAL) {
        return is_import_thunk(file, rva) ? LABEL_OF_THUNK : LABEL_OF_FUNCTION;
    }
    return symbol->type == TYPE_OF_GO ? LABEL_OF_FRAGMENT : LABEL_OF_ANY_CODE;
}

static void read_labels(LabelTable *table, const PeImage *image, const void *input) {
    (void)image;
    const PeImage *file = input;
    CoffTable coff = find_table(file);
    bool has_statics = false;
    size_t name_bytes = 0; /* names that share their bytes could otherwise fill the memory */
    for (ByteReader records = br_from(coff.records);
         br_left(&records) && name_bytes < 4 * file->bytes.size;) {
        CoffSymbol symbol = next_symbol(&records, coff.strings);
        PeSection section = pe_section(file, symbol.section - 1u);
        if (symbol.offset >= section.size ||
            (symbol.storage != CLASS_EXTERNAL && symbol.storage != CLASS_STATIC &&
             symbol.storage != CLASS_LABEL)) {
            continue;
        }
        uint32_t rva = section.rva + symbol.offset;
        bool is_code = section.characteristics & PE_SECTION_EXECUTE;
        LabelKind kind = is_code ? kind_of_code(file, &symbol, rva) : LABEL_OF_DATA;
        /* An object file's part of the section starts with a symbol of the section's name. */
        if (is_code && (kind == LABEL_OF_DATA || str_starts_with(symbol.name, STR(".text")))) {
            label_table_add_boundary(table, rva);
        } else if (strcmp(section.name, ".tls") != 0) { /* there lie only each thread's first values */
            has_statics |= is_code && symbol.storage == CLASS_STATIC;
            name_bytes += symbol.name.size;
            label_table_add(table, symbol.name, rva, kind);
        }
    }
    for (size_t i = 0; i < file->section_count; i++) {
        PeSection section = pe_section(file, i);
        label_table_add_boundary(table, section.rva + section.size);
    }
    if (!has_statics) {
        label_table_set_incomplete(table);
    }
}

SymbolSource *coff_source_open(const PeImage *file) {
    if (!find_table(file).records.size) {
        return NULL;
    }
    SymbolSource *source = label_table_open(read_labels, file);
    source->labels_have_prefix = file->machine == PE_MACHINE_X86;
    return source;
}
