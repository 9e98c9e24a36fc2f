#include "scripts/c/link.h"

#include "base/units.h"
#include "scripts/c/elf_object.h"
#include "scripts/c/source.h"
#include "scripts/guest/c_api.h"

enum { MOST_SECTIONS = 64, DATA_ALIGNMENT = 16 };

#define NAME_OF(name) #name,
static const char *const api_names[] = {C_API_OWN(NAME_OF) C_API_RUNTIME(NAME_OF)};

typedef struct {
    uint32_t offset; /* in the region; 0 if it is not loaded */
    uint32_t size;
    Text bytes;
    VECTOR(uint32_t) pointers;
} Section;

typedef struct {
    ElfSymbol elf;
    Str name;
    Str user; /* the function that first uses a variable */
    uint32_t offset;
    bool is_placed, is_variable;
} Symbol;

typedef struct {
    Script *script;
    ByteSpan object;
    Section sections[MOST_SECTIONS];
    uint32_t section_count, code;
    VECTOR(Symbol) symbols;
    VECTOR(UnitLine) lines;
    Error *error;
} Linker;

static bool take_data(Linker *linker, uint64_t size, uint32_t *offset) {
    CRegion *region = linker->script->region;
    /* With room in front for a variable's flag. */
    *offset = REGION_DATA_START + (uint32_t)ALIGN_UP(region->data_size + 1, DATA_ALIGNMENT);
    if (*offset > REGION_SIZE || size > REGION_SIZE - *offset) {
        return error_set(linker->error, "%s: the variables of C scripts can take 256 MB at most.",
                         linker->script->file);
    }
    region->data_size = *offset + (uint32_t)size - REGION_DATA_START;
    return true;
}

static bool take_code(Linker *linker, uint64_t size, uint32_t *offset) {
    CRegion *region = linker->script->region;
    *offset = REGION_PAGE + region->code_size;
    if (size >= REGION_DATA_START - *offset) {
        return error_set(linker->error,
                         "%s: C scripts can have 64 MB of code, counting a copy for each signature. Probe "
                         "fewer functions.",
                         linker->script->file);
    }
    region->code_size += (uint32_t)ALIGN_UP(size + 1, REGION_PAGE);
    return true;
}

/* Zero-filled sections hold only variables, which are placed one by one. */
static bool place_sections(Linker *linker) {
    linker->section_count = MIN(elf_section_count(linker->object), MOST_SECTIONS);
    for (uint32_t i = 1; i < linker->section_count; i++) {
        ElfSection elf = elf_section(linker->object, i);
        Section *section = &linker->sections[i];
        Str name = elf_section_name(linker->object, elf);
        bool is_code = str_equal(name, STR(".text"));
        if (!is_code && (!(elf.flags & ELF_LOADED) || elf.type == ELF_NO_BYTES || !elf.size ||
                         str_equal(name, STR(".pdata")))) {
            continue;
        }
        if (!(is_code ? take_code : take_data)(linker, elf.size, &section->offset)) {
            return false;
        }
        linker->code = is_code ? i : linker->code;
        ByteSpan bytes = elf_bytes(linker->object, elf);
        section->size = (uint32_t)bytes.size;
        text_append(&section->bytes, (Str){(const char *)bytes.data, bytes.size});
    }
    return true;
}

static void read_symbols(Linker *linker, ElfSection table) {
    for (ByteReader reader = br_from(elf_bytes(linker->object, table)); br_left(&reader);) {
        Symbol symbol = {0};
        br_copy(&reader, &symbol.elf, sizeof symbol.elf);
        symbol.name = elf_string(linker->object, table.link, symbol.elf.name);
        vector_push(&linker->symbols, symbol);
    }
}

static bool is_function(const Linker *linker, const Symbol *symbol) {
    return (symbol->elf.info & 0xF) == ELF_FUNCTION && symbol->elf.section == linker->code;
}

static uint32_t function_start(const Linker *linker, Str name) {
    for (size_t i = 0; i < linker->symbols.count; i++) {
        const Symbol *symbol = &linker->symbols.items[i];
        if (is_function(linker, symbol) && str_equal(symbol->name, name)) {
            return (uint32_t)symbol->elf.value;
        }
    }
    return 0;
}

static Str function_at(const Linker *linker, uint64_t offset) {
    for (size_t i = 0; i < linker->symbols.count; i++) {
        const Symbol *symbol = &linker->symbols.items[i];
        if (is_function(linker, symbol) && offset - symbol->elf.value < symbol->elf.size) {
            return symbol->name;
        }
    }
    return STR("");
}

static void read_lines(Linker *linker, ElfSection stabs) {
    uint32_t start = 0;
    for (ByteReader reader = br_from(elf_bytes(linker->object, stabs)); br_left(&reader);) {
        Stab stab;
        br_copy(&reader, &stab, sizeof stab);
        if (stab.type == STAB_FUNCTION && stab.name) {
            Str description = elf_string(linker->object, stabs.link, stab.name);
            start = function_start(linker, str_next(&description, ':'));
        } else if (stab.type == STAB_LINE) {
            vector_push(&linker->lines, (UnitLine){start + stab.value, stab.line});
        }
    }
}

static uint32_t line_at(const Linker *linker, uint64_t code_offset) {
    uint32_t line = 1;
    for (size_t i = 0; i < linker->lines.count && linker->lines.items[i].offset <= code_offset; i++) {
        line = linker->lines.items[i].line;
    }
    return line;
}

/* A call of __chkstk follows `mov eax, SIZE`, and the frame is built before the function can poll. */
static bool check_frame(const Linker *linker, uint64_t call_offset) {
    const Text *code = &linker->sections[linker->code].bytes;
    ByteReader size = br_at(span_of(code->data, code->size), call_offset - 5);
    return br_u32(&size) <= LARGEST_C_FRAME ||
           script_error(linker->script, line_at(linker, call_offset + 5), linker->error,
                        "a function's local variables can take 32 KB at most. Make the large ones static.");
}

static bool refuse_undefined(const Linker *linker, Str name, uint64_t code_offset) {
    uint32_t line = line_at(linker, code_offset);
    if (str_equal(name, STR("alloca"))) {
        return script_error(linker->script, line, linker->error,
                            "an array in a C script needs a constant size");
    }
    return script_error(linker->script, line, linker->error,
                        "`%.*s` is not defined. A C script can call its own functions and those that `sonde "
                        "help scripts` lists.",
                        STR_ARG(name));
}

/* A function's static variables may share a name with others, so they go by the function too. */
static bool place_variable(Linker *linker, Symbol *symbol, Str user) {
    Text key = {0};
    bool is_top_level = str_map_find(&linker->script->outline->declared, symbol->name) != NULL;
    size_t namesakes = 0;
    for (const Symbol *other = linker->symbols.items; other < linker->symbols.items + linker->symbols.count;
         other++) {
        namesakes += other->is_variable && str_equal(other->name, symbol->name) &&
                     (is_top_level || str_equal(other->user, user));
    }
    text_printf(&key, "%u %.*s %.*s %zu %llu", linker->script->index, STR_ARG(is_top_level ? STR("") : user),
                STR_ARG(symbol->name), namesakes, (unsigned long long)symbol->elf.size);
    StrMapEntry *entry = str_map_slot(&linker->script->region->variables, text_str(&key));
    text_free(&key);
    symbol->offset = (uint32_t)entry->value;
    symbol->is_variable = true;
    symbol->user = user;
    if (!symbol->offset && !take_data(linker, symbol->elf.size, &symbol->offset)) {
        return false;
    }
    entry->value = symbol->offset;
    return true;
}

/* `use` is where in the code the symbol is first needed; past its end, if it is needed by data. */
static bool place_symbol(Linker *linker, Symbol *symbol, uint64_t use) {
    symbol->is_placed = true;
    if (!symbol->elf.section) {
        for (size_t i = 0; i < COUNT_OF(api_names); i++) {
            if (str_equal(symbol->name, str_from(api_names[i]))) {
                symbol->offset = (uint32_t)i * REGION_STUB_SIZE;
                return true;
            }
        }
        return refuse_undefined(linker, symbol->name, use);
    }
    const Section *section = &linker->sections[symbol->elf.section % MOST_SECTIONS];
    /* libtcc calls a literal L.N. */
    bool is_literal = str_starts_with(symbol->name, STR("L.")) && section->offset;
    if (symbol->elf.section != linker->code && (symbol->elf.info & 0xF) == ELF_VARIABLE && !is_literal) {
        return place_variable(linker, symbol, function_at(linker, use));
    }
    symbol->offset = section->offset + (uint32_t)symbol->elf.value;
    return true;
}

static bool relocate(Linker *linker, uint32_t index, const ElfRelocation *relocation) {
    Section *section = &linker->sections[index];
    size_t width = relocation->type == ELF_ABSOLUTE_64 ? 8 : 4;
    bool is_known = width == 8 || relocation->type == ELF_RELATIVE_32 || relocation->type == ELF_CALL_32;
    if (!is_known || relocation->symbol >= linker->symbols.count ||
        relocation->offset + width > section->size) {
        return error_set(linker->error,
                         "%s: libtcc produced code that Sonde cannot link (relocation type %u). Leave out "
                         "any inline assembly.",
                         linker->script->file, relocation->type);
    }
    Symbol *symbol = &linker->symbols.items[relocation->symbol];
    if (!symbol->is_placed &&
        !place_symbol(linker, symbol, index == linker->code ? relocation->offset : UINT64_MAX)) {
        return false;
    }
    if (str_equal(symbol->name, STR("__chkstk")) && !check_frame(linker, relocation->offset)) {
        return false;
    }
    uint64_t value = 0;
    memcpy(&value, section->bytes.data + relocation->offset, width);
    value += symbol->offset + (uint64_t)relocation->addend;
    if (relocation->type == ELF_ABSOLUTE_64) {
        vector_push(&section->pointers, (uint32_t)relocation->offset);
    } else {
        value -= section->offset + relocation->offset;
    }
    memcpy(section->bytes.data + relocation->offset, &value, width);
    return true;
}

static bool relocate_sections(Linker *linker, bool code) {
    for (uint32_t i = 1; i < linker->section_count; i++) {
        ElfSection elf = elf_section(linker->object, i);
        if (elf.type != ELF_RELOCATIONS || elf.info >= MOST_SECTIONS || !linker->sections[elf.info].offset ||
            (elf.info == linker->code) != code) {
            continue;
        }
        for (ByteReader reader = br_from(elf_bytes(linker->object, elf)); br_left(&reader);) {
            ElfRelocation relocation;
            br_copy(&reader, &relocation, sizeof relocation);
            if (!relocate(linker, elf.info, &relocation)) {
                return false;
            }
        }
    }
    return true;
}

static UnitPiece write_piece(Text *unit, const Section *section, uint64_t start, uint64_t size,
                             uint32_t offset) {
    VECTOR(uint32_t) pointers = {0};
    for (size_t i = 0; i < section->pointers.count; i++) {
        if (section->pointers.items[i] - start < size) {
            vector_push(&pointers, section->pointers.items[i] - (uint32_t)start);
        }
    }
    UnitPiece piece = {.offset = offset, .size = (uint32_t)MAX(size, 1)};
    piece.bytes = blob_add_text(unit, str_slice(text_str(&section->bytes), start, start + size));
    piece.pointers = BLOB_ADD_VECTOR(unit, &pointers);
    vector_free(&pointers);
    return piece;
}

static void write_unit(const Linker *linker, Text *unit) {
    const Section *code = &linker->sections[linker->code];
    VECTOR(UnitPiece) pieces = {0};
    VECTOR(UnitEntry) entries = {0};
    text_extend(unit, sizeof(ScriptUnit));
    vector_push(&pieces, write_piece(unit, code, 0, code->size, code->offset));
    for (const Section *section = linker->sections; section < linker->sections + MOST_SECTIONS; section++) {
        if (section->offset && section != code) {
            vector_push(&pieces, write_piece(unit, section, 0, section->size, section->offset));
        }
    }
    for (size_t i = 0; i < linker->symbols.count; i++) {
        const Symbol *symbol = &linker->symbols.items[i];
        uint64_t handler = 0;
        if (symbol->is_variable) {
            vector_push(&pieces, write_piece(unit, &linker->sections[symbol->elf.section % MOST_SECTIONS],
                                             symbol->elf.value, symbol->elf.size, symbol->offset));
            vector_last(&pieces)->is_variable = true;
        } else if (is_function(linker, symbol) && str_starts_with(symbol->name, STR(C_HANDLER_PREFIX)) &&
                   parse_u64(str_slice(symbol->name, strlen(C_HANDLER_PREFIX), symbol->name.size),
                             &handler)) {
            vector_push(&entries, (UnitEntry){(int32_t)handler, code->offset + (uint32_t)symbol->elf.value});
        }
    }
    ScriptUnit head = {.code_offset = code->offset, .pieces = BLOB_ADD_VECTOR(unit, &pieces)};
    head.lines = BLOB_ADD_VECTOR(unit, &linker->lines);
    head.entries = BLOB_ADD_VECTOR(unit, &entries);
    memcpy(unit->data, &head, sizeof head);
    vector_free(&pieces);
    vector_free(&entries);
}

static void read_tables(Linker *linker) {
    ElfSection stabs = {0};
    for (uint32_t i = 1; i < linker->section_count; i++) {
        ElfSection elf = elf_section(linker->object, i);
        if (elf.type == ELF_SYMBOL_TABLE) {
            read_symbols(linker, elf);
        } else if (str_equal(elf_section_name(linker->object, elf), STR(".stab"))) {
            stabs = elf;
        }
    }
    read_lines(linker, stabs);
}

bool c_link(Script *script, ByteSpan object, Text *unit, Error *error) {
    Linker linker = {.script = script, .object = object, .error = error};
    bool linked = place_sections(&linker);
    if (linked) {
        read_tables(&linker);
        linked = relocate_sections(&linker, true) && relocate_sections(&linker, false);
    }
    if (linked) {
        write_unit(&linker, unit);
    }
    for (size_t i = 0; i < MOST_SECTIONS; i++) {
        text_free(&linker.sections[i].bytes);
        vector_free(&linker.sections[i].pointers);
    }
    vector_free(&linker.symbols);
    vector_free(&linker.lines);
    return linked;
}

void c_region_free(CRegion *region) {
    str_map_free(&region->variables);
}
