/* The variables at one instruction. A PDB claims more than is true, so a place is given only if:
 *
 * - The frame is whole, for a place in it. Its offsets are wrong in a prologue and in an epilogue.
 * - In MSVC's optimised code, a stack slot is the variable's only home and no other's. The range of a slot
 *   that it is spilled to runs on over paths that never wrote it, and over other uses of the slot.
 * - No other variable of that name may be meant. Clang merges blocks that are not in one piece.
 *
 * Clang lists a variable as a constant if it ever has a constant value, so those have no place either. */
#include "symbols/pdb/locals/locations.h"
#include "symbols/pdb/procedure.h"

enum { LOCAL_IS_PARAMETER = 1, MOST_RECORDS = 1 << 16, MOST_IN_SCOPE = 1024 };
enum { FRAME_FLAGS_AT = 22, LOCAL_BASE_SHIFT = 14, PARAMETER_BASE_SHIFT = 16 };

typedef struct {
    SymbolVariable variable;
    PdbLocations places;
    uint32_t depth;
    bool is_fixed;    /* its record names one place for the whole function */
    bool is_in_scope; /* of the others, only the slots matter */
} Candidate;

typedef struct {
    Pdb *pdb;
    const SymbolPlace *place;
    SymbolLocation local_base, parameter_base;
    bool is_llvm, is_optimised, has_frame;
    VECTOR(Candidate) candidates;
} Reader;

static SymbolLocation frame_base(uint32_t flags, unsigned shift) {
    static const uint8_t bases[] = {0, LOCATION_RSP, LOCATION_RBP, LOCATION_R13};
    uint8_t base = bases[flags >> shift & 3];
    return (SymbolLocation){base ? LOCATION_MEMORY : LOCATION_NOWHERE, base, 0, 0};
}

static void read_frame_bases(Reader *reader, ByteReader records) {
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        if (record.kind == S_FRAMEPROC) {
            br_skip(&record.body, FRAME_FLAGS_AT);
            uint32_t flags = br_u32(&record.body);
            reader->local_base = frame_base(flags, LOCAL_BASE_SHIFT);
            reader->parameter_base = frame_base(flags, PARAMETER_BASE_SHIFT);
            return;
        }
    }
}

/* A pop, a return, or a jump that may leave the function. */
static bool may_be_in_epilogue(const PeImage *image, const SymbolPlace *place) {
    ByteReader code = br_from(pe_bytes_from(image, place->rva));
    uint8_t first = br_u8(&code);
    uint8_t opcode = (first & 0xF0) == 0x40 || first == 0xF2 || first == 0xF3 ? br_u8(&code) : first;
    if (opcode == 0xE9 || opcode == 0xEB) {
        uint32_t distance = opcode == 0xE9 ? br_u32(&code) : (uint32_t)(int8_t)br_u8(&code);
        return place->rva + (uint32_t)code.pos + distance - place->function.rva - 1 >=
               place->function.size - 1;
    }
    return (opcode & 0xF8) == 0x58 || (opcode & 0xFE) == 0xC2 ||
           (opcode == 0xFF && (br_u8(&code) & 0x38) == 0x20);
}

/* Unoptimised code stores its parameters after the prologue, but before its second line. */
static bool is_in_first_line(Pdb *pdb, const SymbolPlace *place) {
    SymbolLineList lines = {0};
    pdb_function_lines(&pdb->source, &place->function, &lines);
    bool is_in = false;
    for (size_t i = 0; i < lines.count; i++) {
        const SymbolLine *line = &lines.items[i];
        is_in |= line->begin == place->function.rva && place->rva >= line->begin && place->rva < line->end;
    }
    vector_free(&lines);
    return is_in;
}

static bool frame_is_whole(const Reader *reader) {
    const PeImage *image = reader->pdb->source.image;
    const SymbolPlace *place = reader->place;
    return image && place->function.kind == SYMBOL_FUNCTION &&
           place->rva - place->function.rva >= pdb_prologue_size(image, place->function.rva) &&
           !may_be_in_epilogue(image, place) &&
           (reader->is_optimised || !is_in_first_line(reader->pdb, place));
}

static bool read_variable(const Reader *reader, CvRecord record, ByteReader *records, Candidate *found) {
    SymbolVariable *variable = &found->variable;
    ByteReader *body = &record.body;
    int32_t offset = record.kind == S_REGREL32 ? br_i32(body) : 0;
    variable->type = br_u32(body);
    if (record.kind == S_LOCAL) {
        variable->is_parameter = br_u16(body) & LOCAL_IS_PARAMETER;
        found->places =
            pdb_read_locations(reader->pdb, records, reader->place->rva,
                               variable->is_parameter ? reader->parameter_base : reader->local_base);
        variable->is_in_order = variable->is_parameter && (reader->is_llvm || found->places.end);
    } else if (record.kind == S_REGREL32) {
        SymbolLocation slot = pdb_memory_location(br_u16(body), offset);
        found->places.in_memory = reader->is_optimised ? (SymbolLocation){0} : slot;
        found->is_fixed = true;
    } else if (record.kind == S_LDATA32) {
        uint32_t rva = pdb_read_rva(reader->pdb, body);
        found->places.in_memory = (SymbolLocation){rva ? LOCATION_MEMORY : LOCATION_NOWHERE, LOCATION_RIP, 0,
                                                   (int32_t)(rva - reader->place->rva)};
    } else if (record.kind == S_CONSTANT) {
        (void)cv_number(body);
    } else {
        return false;
    }
    Str name = br_cstring(body);
    variable->name = name.data;
    return br_ok(body) && name.size && !str_starts_with(name, STR("__$"));
}

static bool block_holds(const Reader *reader, ByteReader body) {
    br_skip(&body, 8);
    uint32_t size = br_u32(&body);
    return reader->place->rva - pdb_read_rva(reader->pdb, &body) < size;
}

static void read_candidates(Reader *reader, ByteReader records) {
    /* Variables are in scope at `open_depth`, if that is the present depth. */
    uint32_t depth = 1, open_depth = reader->place->copy ? 0 : 1, root_depth = 1;
    while (br_left(&records) && reader->candidates.count < MOST_RECORDS) {
        size_t at = records.pos;
        CvRecord record = cv_next(&records);
        Candidate found = {.depth = depth, .is_in_scope = depth == open_depth};
        if (record.kind == S_BLOCK32) {
            open_depth += depth++ == open_depth && block_holds(reader, record.body);
        } else if (cv_is_inline_site(record.kind)) {
            depth++;
            if (at == reader->place->copy) {
                root_depth = open_depth = depth;
            }
        } else if ((record.kind == S_END || record.kind == S_INLINESITE_END) && depth > 1) {
            if (depth-- == open_depth) {
                open_depth = open_depth == root_depth ? 0 : depth;
            }
        } else if (read_variable(reader, record, &records, &found)) {
            vector_push(&reader->candidates, found);
        }
    }
}

static bool slot_is_shared(const Reader *reader, const Candidate *own) {
    SymbolLocation slot = own->places.in_memory;
    for (size_t i = 0; i < reader->candidates.count; i++) {
        const Candidate *other = &reader->candidates.items[i];
        if (other != own && other->places.slot.kind && other->places.slot.base == slot.base &&
            other->places.slot.offset == slot.offset) {
            return true;
        }
    }
    return false;
}

static SymbolLocation sure_location(const Reader *reader, const Candidate *candidate) {
    const PdbLocations *places = &candidate->places;
    if (places->in_register.kind) {
        return places->in_register;
    }
    if (!places->in_memory.kind || places->in_memory.base == LOCATION_RIP) {
        return places->in_memory;
    }
    bool is_doubtful = !reader->is_llvm && reader->is_optimised &&
                       (places->uses_registers || slot_is_shared(reader, candidate));
    return reader->has_frame && !is_doubtful ? places->in_memory : (SymbolLocation){0};
}

static bool is_rival(const Candidate *own, const Candidate *other) {
    return other->is_in_scope && other != own && strcmp(other->variable.name, own->variable.name) == 0;
}

static bool lives_at(const Candidate *candidate, uint32_t rva) {
    return rva >= candidate->places.begin && rva < candidate->places.end;
}

/* Of two with one name: the inner one, the one with ranges, the one that lives here, the first. */
static bool hides(const Candidate *a, const Candidate *b, uint32_t rva) {
    if (a->depth != b->depth) {
        return a->depth > b->depth;
    }
    if (a->is_fixed != b->is_fixed) {
        return b->is_fixed;
    }
    return lives_at(a, rva) != lives_at(b, rva) ? lives_at(a, rva) : a < b;
}

/* Two of one name in one scope are from blocks that were merged. If they never live at the same time, those
 * stood side by side. */
static bool may_be_meant(const Candidate *own, const Candidate *other) {
    const PdbLocations *a = &own->places, *b = &other->places;
    return own->depth == other->depth && own->is_fixed == other->is_fixed &&
           !(a->end && b->end && (a->end <= b->begin || b->end <= a->begin));
}

static void add_unless_hidden(const Reader *reader, const Candidate *own, SymbolVariableList *variables) {
    SymbolVariable variable = own->variable;
    variable.location = sure_location(reader, own);
    for (size_t i = 0; i < reader->candidates.count; i++) {
        const Candidate *other = &reader->candidates.items[i];
        if (is_rival(own, other) && hides(other, own, reader->place->rva)) {
            return;
        }
        if (is_rival(own, other) && may_be_meant(own, other)) {
            variable.location = (SymbolLocation){0};
        }
    }
    vector_push(variables, variable);
}

bool pdb_is_optimised(SymbolSource *source, const SymbolFunction *function) {
    Pdb *pdb = pdb_of(source);
    PdbProcedure procedure = pdb_read_procedure(pdb, function->unit, function->record);
    bool is_optimised = pdb_unit_compiler(pdb, function->unit).is_llvm
                            ? !pdb_looks_unoptimised(&procedure)
                            : procedure.has_optimised_ranges || procedure.for_speed;
    pdb_procedure_free(&procedure);
    return is_optimised;
}

void pdb_variables_at(SymbolSource *source, const SymbolPlace *place, SymbolVariableList *variables) {
    Pdb *pdb = pdb_of(source);
    Reader reader = {.pdb = pdb,
                     .place = place,
                     .is_llvm = pdb_unit_compiler(pdb, place->function.unit).is_llvm,
                     .is_optimised = pdb_is_optimised(source, &place->function)};
    reader.has_frame = frame_is_whole(&reader);
    ByteReader records = br_from(pdb_procedure_records(pdb, place->function.unit, place->function.record));
    read_frame_bases(&reader, records);
    read_candidates(&reader, records);
    for (size_t i = 0, in_scope = 0; i < reader.candidates.count && in_scope < MOST_IN_SCOPE; i++) {
        if (reader.candidates.items[i].is_in_scope) {
            add_unless_hidden(&reader, &reader.candidates.items[i], variables);
            in_scope++;
        }
    }
    vector_free(&reader.candidates);
}

TypeId pdb_variable_type(SymbolSource *source, TypeTable *types, uint32_t type) {
    return pdb_import_type(pdb_of(source), types, type);
}
