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

enum { LOCAL_IS_PARAMETER = 1, MOST_IN_SCOPE = 1024 };
enum { FRAME_FLAGS_AT = 22, LOCAL_BASE_SHIFT = 14, PARAMETER_BASE_SHIFT = 16 };

typedef struct {
    SymbolVariable variable;
    PdbLocations places;
    uint32_t depth;
    bool is_fixed; /* its record names one place for the whole function */
} Candidate;

/* What holds for a whole function. It is read once, since a large one has thousands of lines. */
typedef struct {
    ByteSpan records;
    SymbolLocation local_base, parameter_base;
    bool is_llvm, is_optimised;
    uint32_t whole_from;   /* the frame is not whole before this address */
    const uint64_t *slots; /* in MSVC's optimised code: slot_key() for each variable that has one, in order */
    size_t slot_count;
} Frame;

typedef struct {
    Pdb *pdb;
    const SymbolPlace *place;
    const Frame *frame;
    bool has_frame;
    VECTOR(Candidate) candidates;
} Reader;

static SymbolLocation frame_base(uint32_t flags, unsigned shift) {
    static const uint8_t bases[] = {0, LOCATION_RSP, LOCATION_RBP, LOCATION_R13};
    uint8_t base = bases[flags >> shift & 3];
    return (SymbolLocation){base ? LOCATION_MEMORY : LOCATION_NOWHERE, base, 0, 0};
}

static void read_frame_bases(Frame *frame) {
    for (ByteReader records = br_from(frame->records); br_left(&records);) {
        CvRecord record = cv_next(&records);
        if (record.kind == S_FRAMEPROC) {
            br_skip(&record.body, FRAME_FLAGS_AT);
            uint32_t flags = br_u32(&record.body);
            frame->local_base = frame_base(flags, LOCAL_BASE_SHIFT);
            frame->parameter_base = frame_base(flags, PARAMETER_BASE_SHIFT);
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
static uint32_t end_of_first_line(Pdb *pdb, const SymbolFunction *function) {
    SymbolLineList lines = {0};
    pdb_function_lines(&pdb->source, function, &lines);
    uint32_t end = 0;
    for (size_t i = 0; i < lines.count; i++) {
        end = lines.items[i].begin == function->rva ? MAX(end, lines.items[i].end) : end;
    }
    vector_free(&lines);
    return end;
}

static bool frame_is_whole(const Reader *reader) {
    const PeImage *image = reader->pdb->source.image;
    const SymbolPlace *place = reader->place;
    return image && place->function.kind == SYMBOL_FUNCTION &&
           (place->rva < place->function.rva || place->rva >= reader->frame->whole_from) &&
           !may_be_in_epilogue(image, place);
}

static bool read_variable(const Reader *reader, CvRecord record, ByteReader *records, Candidate *found) {
    SymbolVariable *variable = &found->variable;
    ByteReader *body = &record.body;
    int32_t offset = record.kind == S_REGREL32 ? br_i32(body) : 0;
    variable->type = br_u32(body);
    if (record.kind == S_LOCAL) {
        variable->is_parameter = br_u16(body) & LOCAL_IS_PARAMETER;
        found->places = pdb_read_locations(reader->pdb, records, reader->place->rva,
                                           variable->is_parameter ? reader->frame->parameter_base
                                                                  : reader->frame->local_base);
        variable->is_in_order = variable->is_parameter && (reader->frame->is_llvm || found->places.end);
    } else if (record.kind == S_REGREL32) {
        SymbolLocation slot = pdb_memory_location(br_u16(body), offset);
        found->places.in_memory = reader->frame->is_optimised ? (SymbolLocation){0} : slot;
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
    /* MSVC lists its own temporaries too, under names that no source could have. */
    return br_ok(body) && name.size && !str_starts_with(name, STR("__$")) && name.data[0] != '<';
}

static bool block_holds(const Reader *reader, ByteReader body) {
    br_skip(&body, 8);
    uint32_t size = br_u32(&body);
    return reader->place->rva - pdb_read_rva(reader->pdb, &body) < size;
}

/* Moves past a block or an inline site, whose record says where its end is. */
static void skip_scope(const Reader *reader, ByteReader body, ByteReader *records) {
    br_skip(&body, 4);
    uint32_t end = br_u32(&body) - reader->place->function.record;
    br_skip(records, end >= records->pos ? end - records->pos : br_left(records));
    (void)cv_next(records);
}

/* Those of the function or of the inlined copy, and of its blocks that hold the place. */
static void read_candidates(Reader *reader) {
    ByteReader records = br_at(reader->frame->records, reader->place->copy);
    (void)cv_next(&records);
    for (uint32_t depth = 1; br_left(&records) && reader->candidates.count < MOST_IN_SCOPE;) {
        CvRecord record = cv_next(&records);
        Candidate found = {.depth = depth};
        if (record.kind == S_BLOCK32 && block_holds(reader, record.body)) {
            depth++;
        } else if (record.kind == S_BLOCK32 || cv_is_inline_site(record.kind)) {
            skip_scope(reader, record.body, &records);
        } else if (record.kind == S_INLINESITE_END) {
            break;
        } else if (record.kind == S_END) {
            depth -= depth > 1;
        } else if (read_variable(reader, record, &records, &found)) {
            vector_push(&reader->candidates, found);
        }
    }
}

static uint64_t slot_key(SymbolLocation slot) {
    return (uint64_t)slot.base << 32 | (uint32_t)slot.offset;
}

static int by_key(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void read_slots(Pdb *pdb, const SymbolFunction *function, Frame *frame) {
    Reader reader = {pdb, &(SymbolPlace){.function = *function}, .frame = frame};
    VECTOR(uint64_t) slots = {0};
    for (ByteReader records = br_from(frame->records); br_left(&records);) {
        CvRecord record = cv_next(&records);
        Candidate found = {0};
        if (read_variable(&reader, record, &records, &found) && found.places.slot.kind) {
            vector_push(&slots, slot_key(found.places.slot));
        }
    }
    vector_sort(&slots, by_key);
    frame->slots =
        slots.count ? arena_copy(&pdb->arena, slots.items, slots.count * sizeof *slots.items) : NULL;
    frame->slot_count = slots.count;
    vector_free(&slots);
}

static const Frame *frame_of(Pdb *pdb, const SymbolFunction *function) {
    uint64_t key = hash_mix((uint64_t)function->unit << 32 | function->record, function->rva);
    Frame *frame = (Frame *)(uintptr_t)int_map_get(&pdb->function_frames, key);
    if (frame) {
        return frame;
    }
    frame = ARENA_NEW(&pdb->arena, Frame);
    *int_map_slot(&pdb->function_frames, key) = (uintptr_t)frame;
    PdbProcedure procedure = pdb_read_procedure(pdb, function->unit, function->record);
    frame->records = pdb_procedure_records(pdb, function->unit, function->record);
    frame->is_llvm = pdb_unit_compiler(pdb, function->unit).is_llvm;
    frame->is_optimised = frame->is_llvm ? !pdb_looks_unoptimised(&procedure)
                                         : procedure.has_optimised_ranges || procedure.for_speed;
    pdb_procedure_free(&procedure);
    frame->whole_from = MAX(function->rva + pdb_prologue_size(pdb->source.image, function->rva),
                            frame->is_optimised ? 0 : end_of_first_line(pdb, function));
    read_frame_bases(frame);
    if (frame->is_optimised && !frame->is_llvm) {
        read_slots(pdb, function, frame);
    }
    return frame;
}

/* By another variable anywhere in the function. */
static bool slot_is_shared(const Frame *frame, const PdbLocations *own) {
    uint64_t key = slot_key(own->in_memory);
    size_t users = 0;
    for (size_t i = 0; i < frame->slot_count && frame->slots[i] <= key; i++) {
        users += frame->slots[i] == key;
    }
    return users != 1;
}

static SymbolLocation sure_location(const Reader *reader, const Candidate *candidate) {
    const PdbLocations *places = &candidate->places;
    if (places->in_register.kind) {
        return places->in_register;
    }
    if (!places->in_memory.kind || places->in_memory.base == LOCATION_RIP) {
        return places->in_memory;
    }
    bool is_doubtful = !reader->frame->is_llvm && reader->frame->is_optimised &&
                       (places->uses_registers || slot_is_shared(reader->frame, places));
    return reader->has_frame && !is_doubtful ? places->in_memory : (SymbolLocation){0};
}

static void add_sure_pieces(const Reader *reader, const PdbLocations *places, SymbolVariable *variable) {
    SymbolPiece *sure = ARENA_ARRAY(&reader->pdb->arena, SymbolPiece, places->piece_count);
    variable->pieces = sure;
    variable->has_pieces_of_llvm = reader->frame->is_llvm;
    for (size_t i = 0; i < places->piece_count; i++) {
        if (places->pieces[i].location.kind == LOCATION_REGISTER ||
            (reader->frame->is_llvm && reader->has_frame)) {
            sure[variable->piece_count++] = places->pieces[i];
        }
    }
}

static bool is_rival(const Candidate *own, const Candidate *other) {
    return other != own && strcmp(other->variable.name, own->variable.name) == 0;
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
    bool is_ambiguous = false;
    for (size_t i = 0; i < reader->candidates.count; i++) {
        const Candidate *other = &reader->candidates.items[i];
        if (is_rival(own, other)) {
            if (hides(other, own, reader->place->rva)) {
                return;
            }
            is_ambiguous |= may_be_meant(own, other);
        }
    }
    variable.location = is_ambiguous ? (SymbolLocation){0} : sure_location(reader, own);
    if (!is_ambiguous && !variable.location.kind && own->places.piece_count) {
        add_sure_pieces(reader, &own->places, &variable);
    }
    if (!is_ambiguous && !variable.location.kind && own->places.has_home &&
        !own->places.is_ever_in_register && reader->has_frame &&
        !slot_is_shared(reader->frame, &own->places)) {
        variable.home = own->places.in_memory;
    }
    vector_push(variables, variable);
}

bool pdb_is_optimised(SymbolSource *source, const SymbolFunction *function) {
    return frame_of(pdb_of(source), function)->is_optimised;
}

void pdb_variables_at(SymbolSource *source, const SymbolPlace *place, SymbolVariableList *variables) {
    Reader reader = {pdb_of(source), place, .frame = frame_of(pdb_of(source), &place->function)};
    reader.has_frame = frame_is_whole(&reader);
    read_candidates(&reader);
    for (size_t i = 0; i < reader.candidates.count; i++) {
        add_unless_hidden(&reader, &reader.candidates.items[i], variables);
    }
    vector_free(&reader.candidates);
}

TypeId pdb_variable_type(SymbolSource *source, TypeTable *types, uint32_t type) {
    return pdb_import_type(pdb_of(source), types, type);
}
