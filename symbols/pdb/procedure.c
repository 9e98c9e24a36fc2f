#include "symbols/pdb/procedure.h"

enum { LOCAL_IS_PARAMETER = 1, RANGE_IS_OF_A_FIELD = 1, REGISTER_RBP = 334, REGISTER_RSP = 335 };
enum { PROCEDURE_OPTIMISED_RANGES = 0x80, FRAME_FOR_SPEED = 1 << 20, COMPILED_AT_LINK_TIME = 1 << 10 };
enum { FRAME_PARAMETER_BASE_SHIFT = 16, FRAME_BASE_IS_RSP = 1 };
/* In a procedure's record, after three links to other records, the size and the ends of the body. */
enum { TYPE_AT = 24 };
/* Matching variables with parameters takes time by the square of their number. */
enum { MOST_VARIABLES = 256 };

typedef struct {
    uint32_t entry;         /* the function's offset in its section, as ranges give theirs */
    int64_t frame_size;     /* between RSP after the prologue and the return address */
    uint32_t prologue_size; /* a range that starts within this is as good as one from the entry */
    bool parameters_by_rsp;
    bool is_llvm; /* its offsets are from RSP after the prologue; MSVC's follow RSP as it moves */
} Frame;

/* CodeView numbers each width of RCX, RDX, R8 and R9 apart, then XMM0 to XMM3, their first float and their
 * first double. */
static int slot_of_register(uint16_t number) {
    static const uint16_t numbers[][7] = {{2, 10, 18, 330, 154, 162, 194},
                                          {3, 11, 19, 331, 155, 166, 195},
                                          {344, 352, 360, 336, 156, 170, 196},
                                          {345, 353, 361, 337, 157, 174, 197}};
    for (int slot = 0; slot < 4; slot++) {
        for (size_t width = 0; width < COUNT_OF(numbers[slot]); width++) {
            if (number == numbers[slot][width]) {
                return slot;
            }
        }
    }
    return NO_SLOT;
}

static int slot_on_stack(const Frame *frame, int32_t offset_from_rsp, bool at_entry) {
    int64_t offset = offset_from_rsp - (frame->is_llvm ? frame->frame_size : 0) - 8;
    return (frame->is_llvm || at_entry) && offset >= 32 && offset % 8 == 0 ? (int)(offset / 8) : NO_SLOT;
}

static bool starts_at_entry(const Frame *frame, ByteReader *range) {
    return br_u32(range) - frame->entry <= frame->prologue_size;
}

static int read_relative_range(ByteReader range, const Frame *frame, PdbVariable *variable) {
    uint16_t base = br_u16(&range);
    bool is_whole = !(br_u16(&range) & RANGE_IS_OF_A_FIELD);
    int32_t offset = br_i32(&range);
    bool at_entry = starts_at_entry(frame, &range);
    if (base == REGISTER_RSP || base == REGISTER_RBP) {
        variable->in_frame = true;
        return base == REGISTER_RSP && is_whole ? slot_on_stack(frame, offset, at_entry) : NO_SLOT;
    }
    /* A class that is passed by hidden pointer lies where that register points. */
    return is_whole && offset == 0 && at_entry ? slot_of_register(base) : NO_SLOT;
}

static void read_range(CvRecord range, const Frame *frame, PdbVariable *variable) {
    int slot = NO_SLOT;
    if (range.kind == S_DEFRANGE_REGISTER) {
        uint16_t number = br_u16(&range.body);
        br_skip(&range.body, 2);
        variable->in_register = true;
        slot = starts_at_entry(frame, &range.body) ? slot_of_register(number) : NO_SLOT;
    } else if (range.kind == S_DEFRANGE_SUBFIELD_REGISTER) {
        br_skip(&range.body, 8);
        variable->in_register = true;
        variable->enters_split |= starts_at_entry(frame, &range.body);
    } else if (range.kind == S_DEFRANGE_REGISTER_REL) {
        slot = read_relative_range(range.body, frame, variable);
    } else {
        variable->in_frame = true;
        slot = frame->parameters_by_rsp ? slot_on_stack(frame, br_i32(&range.body), false) : NO_SLOT;
    }
    variable->entry_slot = variable->entry_slot == NO_SLOT ? slot : variable->entry_slot;
}

/* The list that the record's variable belongs in; NULL if it is none, or cannot be a parameter. */
static PdbVariables *read_variable(CvRecord record, PdbProcedure *procedure, PdbVariable *variable) {
    PdbVariables *list = &procedure->unmarked;
    br_skip(&record.body, record.kind == S_REGREL32 || record.kind == S_BPREL32 ? 4 : 0);
    *variable = (PdbVariable){.type = br_u32(&record.body), .entry_slot = NO_SLOT};
    if (record.kind == S_LOCAL) {
        list = br_u16(&record.body) & LOCAL_IS_PARAMETER ? &procedure->marked : NULL;
    } else if (record.kind == S_REGREL32 || record.kind == S_REGISTER) {
        br_skip(&record.body, 2);
    } else if (record.kind != S_BPREL32) {
        return NULL;
    }
    variable->name = br_cstring(&record.body).data;
    return strcmp(variable->name, "__$ReturnUdt") != 0 ? list : NULL;
}

static void read_variables(ByteReader records, const Frame *frame, PdbProcedure *procedure) {
    bool after_marked = false;
    for (int depth = 0; br_left(&records);) {
        CvRecord record = cv_next(&records);
        depth += record.kind == S_BLOCK32 || cv_is_inline_site(record.kind);
        depth -= record.kind == S_END || record.kind == S_INLINESITE_END;
        if (depth) {
            continue;
        }
        if (after_marked && record.kind >= S_DEFRANGE_REGISTER && record.kind <= S_DEFRANGE_REGISTER_REL) {
            read_range(record, frame, vector_last(&procedure->marked));
            continue;
        }
        PdbVariable variable;
        PdbVariables *list = read_variable(record, procedure, &variable);
        after_marked = false;
        if (list && list->count < MOST_VARIABLES) {
            vector_push(list, variable);
            after_marked = list == &procedure->marked;
        }
    }
}

/* MSVC may write this record after the variables. */
static void read_frame(ByteReader records, Frame *frame, PdbProcedure *procedure) {
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        if (record.kind == S_FRAMEPROC) {
            frame->frame_size = br_u32(&record.body);
            br_skip(&record.body, 8);
            frame->frame_size += br_u32(&record.body); /* the saved registers */
            br_skip(&record.body, 6);
            uint32_t flags = br_u32(&record.body);
            frame->parameters_by_rsp = (flags >> FRAME_PARAMETER_BASE_SHIFT & 3) == FRAME_BASE_IS_RSP;
            procedure->for_speed = flags & FRAME_FOR_SPEED;
            return;
        }
    }
}

uint32_t pdb_prologue_size(const PeImage *image, uint32_t rva) {
    PeRuntimeFunction entry;
    if (!image || !pe_runtime_function_at(image, rva, &entry) || entry.begin != rva) {
        return 0;
    }
    ByteReader size = br_at(pe_bytes_from(image, entry.unwind), 1);
    return br_u8(&size);
}

ByteSpan pdb_procedure_records(Pdb *pdb, uint32_t unit, uint32_t record) {
    const PdbUnit *entry = pdb_unit(pdb, unit);
    CvRecord procedure = entry ? msf_record(&pdb->msf, entry->stream, record) : (CvRecord){0};
    uint32_t end = cv_scope_end(procedure);
    if (!cv_is_procedure(procedure.kind) || end <= record) {
        return (ByteSpan){0};
    }
    return msf_read(&pdb->msf, entry->stream, record, end - record);
}

PdbProcedure pdb_read_procedure(Pdb *pdb, uint32_t unit, uint32_t record) {
    ByteReader records = br_from(pdb_procedure_records(pdb, unit, record));
    CvRecord head = cv_next(&records);
    br_skip(&head.body, TYPE_AT + 4);
    Frame frame = {.entry = br_u32(&head.body), .is_llvm = pdb_unit_compiler(pdb, unit).is_llvm};
    uint32_t rva = pdb_rva_to_image(pdb, pdb_rva(pdb, br_u16(&head.body), frame.entry));
    /* In a function that handles exceptions, Clang's ranges start after the prologue, which changes no
     * argument. */
    frame.prologue_size = frame.is_llvm ? pdb_prologue_size(pdb->source.image, rva) : 0;
    PdbProcedure procedure = {.is_static = head.kind == S_LPROC32 || head.kind == S_LPROC32_ID,
                              .has_optimised_ranges = br_u8(&head.body) & PROCEDURE_OPTIMISED_RANGES};
    read_frame(records, &frame, &procedure);
    read_variables(records, &frame, &procedure);
    return procedure;
}

void pdb_procedure_free(PdbProcedure *procedure) {
    vector_free(&procedure->marked);
    vector_free(&procedure->unmarked);
}

bool pdb_looks_unoptimised(const PdbProcedure *procedure) {
    bool all_stored = !procedure->for_speed;
    for (size_t i = 0; i < procedure->marked.count; i++) {
        all_stored &= procedure->marked.items[i].in_frame && !procedure->marked.items[i].in_register;
    }
    return all_stored;
}

uint32_t pdb_type_of_id(Pdb *pdb, uint32_t id) {
    CvRecord record = pdb_record(pdb, &pdb->ids, id);
    br_skip(&record.body, 4);
    return br_u32(&record.body);
}

uint32_t pdb_type_of_procedure(Pdb *pdb, uint32_t unit, uint32_t record) {
    const PdbUnit *entry = pdb_unit(pdb, unit);
    CvRecord head = entry ? msf_record(&pdb->msf, entry->stream, record) : (CvRecord){0};
    br_skip(&head.body, TYPE_AT);
    uint32_t type = cv_is_procedure(head.kind) ? br_u32(&head.body) : 0;
    return head.kind == S_GPROC32_ID || head.kind == S_LPROC32_ID ? pdb_type_of_id(pdb, type) : type;
}

PdbCompiler pdb_unit_compiler(Pdb *pdb, uint32_t unit) {
    enum { LANGUAGE_MASM = 3, LANGUAGE_LINKER = 7 };
    const PdbUnit *entry = pdb_unit(pdb, unit);
    uint32_t offset = sizeof(uint32_t);
    for (int i = 0; entry && i < 2 && offset < entry->symbols_size; i++) {
        CvRecord record = msf_record(&pdb->msf, entry->stream, offset);
        offset += (uint32_t)(br_left(&record.body) + sizeof(uint32_t));
        if (record.kind == S_COMPILE3) {
            uint32_t flags = br_u32(&record.body);
            br_skip(&record.body, 18);
            return (PdbCompiler){.is_compiler =
                                     (uint8_t)flags != LANGUAGE_MASM && (uint8_t)flags != LANGUAGE_LINKER,
                                 .is_llvm = str_contains(br_cstring(&record.body), STR("clang")),
                                 .at_link_time = flags & COMPILED_AT_LINK_TIME};
        }
    }
    return (PdbCompiler){0};
}
