/* A handler's data follows its address in the unwind record. For the C++ handlers it is the RVA of a
 * description of the function. In version 3 that holds no address to resume at, since each `catch` block
 * returns its own. Version 4 is packed. Each of its parts starts with a byte of flags that says which members
 * follow:
 *
 *     function:    flags, [number], [RVA of the unwind map], [RVA of the try blocks], ...
 *     try blocks:  a count, and for each three numbers and the RVA of its catch clauses
 *     clauses:     a count, and for each: flags, [number], [RVA of a type], [number], RVA of the block, and
 * up to two addresses to resume at, as RVAs or as numbers that count from the function's start */
#include "probes/x64/handlers.h"

enum { MOST_ENTRIES = 4096, RVA_SIZE = 4 };
enum {
    FUNCTION_WAS_REARRANGED = 4,
    FUNCTION_HAS_UNWIND_MAP = 8,
    FUNCTION_HAS_TRY_BLOCKS = 16,
    FUNCTION_IGNORES_FAULTS = 32
};
enum {
    CLAUSE_HAS_QUALIFIERS = 1,
    CLAUSE_HAS_TYPE = 2,
    CLAUSE_HAS_OBJECT = 4,
    CLAUSE_RESUMES_AT_RVAS = 8,
    CLAUSE_ADDRESSES_SHIFT = 4
};

HandlerKind handler_kind(const CodeImage *image, const FrameState *frame) {
    /* Those that check the cookie first have the same data, with theirs after it. */
    static const struct {
        const char *name;
        HandlerKind kind;
    } known[] = {{"__GSHandlerCheck", HANDLER_NONE},       {"__gxx_personality_seh0", HANDLER_ITANIUM},
                 {"__C_specific_handler", HANDLER_SCOPES}, {"__C_specific_handler_noexcept", HANDLER_SCOPES},
                 {"__GSHandlerCheck_SEH", HANDLER_SCOPES}, {"__CxxFrameHandler3", HANDLER_CXX_3},
                 {"__GSHandlerCheck_EH", HANDLER_CXX_3},   {"__CxxFrameHandler4", HANDLER_CXX_4},
                 {"__GSHandlerCheck_EH4", HANDLER_CXX_4}};
    if (!frame->has_handler) {
        return HANDLER_NONE;
    }
    ByteReader data = br_at(image->bytes, frame->handler_at);
    uint32_t rva = br_u32(&data);
    SymbolFunction handler;
    bool is_named = symbol_function_at(image->module, rva, &handler) && handler.rva == rva;
    for (size_t i = 0; is_named && i < COUNT_OF(known); i++) {
        if (str_equal(str_from(handler.name), str_from(known[i].name))) {
            return known[i].kind;
        }
    }
    return HANDLER_UNKNOWN;
}

static ByteReader description_of(const CodeImage *image, const FrameState *frame) {
    ByteReader data = br_at(image->bytes, (uint64_t)frame->handler_at + RVA_SIZE);
    return br_at(image->bytes, br_u32(&data));
}

bool handler_may_catch_faults(const CodeImage *image, const FrameState *frame, HandlerKind kind) {
    enum {
        MAGIC_MASK = 0x1FFFFFFF,
        MAGIC_WITH_FLAGS = 0x19930522,
        BYTES_BEFORE_FLAGS = 32,
        IGNORES_FAULTS = 1
    };
    ByteReader description = description_of(image, frame);
    if (kind == HANDLER_CXX_3 && (br_u32(&description) & MAGIC_MASK) == MAGIC_WITH_FLAGS) {
        br_skip(&description, BYTES_BEFORE_FLAGS);
        return !(br_u32(&description) & IGNORES_FAULTS);
    }
    return kind == HANDLER_CXX_4 ? !(br_u8(&description) & FUNCTION_IGNORES_FAULTS) : kind > HANDLER_ITANIUM;
}

static bool scopes_resume_at(ByteReader table, uint32_t rva) {
    enum { TARGET_AT = 12 };
    uint32_t count = br_u32(&table);
    for (uint32_t i = 0; count <= MOST_ENTRIES && i < count; i++) {
        br_skip(&table, TARGET_AT);
        if (br_u32(&table) == rva) {
            return true;
        }
    }
    return false;
}

/* The first byte ends in as many set bits as there are more bytes. With four, those hold the whole number. */
static uint32_t read_number(ByteReader *reader) {
    uint32_t number = br_u8(reader);
    unsigned more = (unsigned)__builtin_ctz(~number | 16);
    if (more == 4) {
        return br_u32(reader);
    }
    for (unsigned i = 1; i <= more; i++) {
        number |= (uint32_t)br_u8(reader) << 8 * i;
    }
    return number >> (more + 1);
}

static bool clauses_resume_at(ByteReader clauses, uint32_t function, uint32_t rva) {
    uint32_t count = read_number(&clauses);
    bool resumes = count > MOST_ENTRIES;
    for (uint32_t i = 0; i < count && !resumes; i++) {
        uint8_t flags = br_u8(&clauses);
        if (flags & CLAUSE_HAS_QUALIFIERS) {
            (void)read_number(&clauses);
        }
        br_skip(&clauses, flags & CLAUSE_HAS_TYPE ? RVA_SIZE : 0);
        if (flags & CLAUSE_HAS_OBJECT) {
            (void)read_number(&clauses);
        }
        br_skip(&clauses, RVA_SIZE);
        for (unsigned left = flags >> CLAUSE_ADDRESSES_SHIFT & 3; left; left--) {
            resumes |=
                rva == (flags & CLAUSE_RESUMES_AT_RVAS ? br_u32(&clauses) : function + read_number(&clauses));
        }
    }
    return resumes || !br_ok(&clauses);
}

static bool try_blocks_resume_at(ByteSpan image, ByteReader description, uint32_t function, uint32_t rva) {
    enum { STATES_OF_A_BLOCK = 3 };
    uint8_t flags = br_u8(&description);
    if (!(flags & FUNCTION_HAS_TRY_BLOCKS)) {
        return !br_ok(&description);
    }
    if (flags & FUNCTION_WAS_REARRANGED) {
        (void)read_number(&description);
    }
    br_skip(&description, flags & FUNCTION_HAS_UNWIND_MAP ? RVA_SIZE : 0);
    ByteReader blocks = br_at(image, br_u32(&description));
    uint32_t count = read_number(&blocks);
    bool resumes = count > MOST_ENTRIES;
    for (uint32_t i = 0; i < count && !resumes; i++) {
        for (int state = 0; state < STATES_OF_A_BLOCK; state++) {
            (void)read_number(&blocks);
        }
        resumes = clauses_resume_at(br_at(image, br_u32(&blocks)), function, rva);
    }
    return resumes || !br_ok(&blocks) || !br_ok(&description);
}

bool handler_resumes_at(const CodeImage *image, const FrameState *frame, HandlerKind kind, uint32_t rva) {
    if (kind == HANDLER_CXX_4) {
        return try_blocks_resume_at(image->bytes, description_of(image, frame), frame->primary, rva);
    }
    return (kind == HANDLER_SCOPES || kind == HANDLER_UNKNOWN) &&
           scopes_resume_at(br_at(image->bytes, (uint64_t)frame->handler_at + RVA_SIZE), rva);
}
