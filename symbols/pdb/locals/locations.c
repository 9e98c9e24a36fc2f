#include "symbols/pdb/locals/locations.h"

/* The register holds the variable on only some of the paths that lead there. */
enum { RANGE_MAY_HAVE_NO_NAME = 1 };
enum {
    RANGE_IS_OF_A_FIELD = 1,
    FIELD_OFFSET_SHIFT = 4,
    FIELD_OFFSET_MASK = 0xFFF,
    S_DEFRANGE_FIRST = 0x113F
};

SymbolLocation pdb_register_location(uint16_t number) {
    /* Runs of CodeView's numbers, each `stride` apart, that follow the processor's order. */
    static const struct {
        uint16_t first;
        uint8_t count, stride, base, width;
    } runs[] = {{1, 4, 1, 0, 1},
                {9, 8, 1, 0, 2},
                {17, 8, 1, 0, 4},
                {324, 2, 1, 6, 1},
                {326, 1, 1, 5, 1},
                {328, 1, 1, 0, 8},
                {329, 1, 1, 3, 8},
                {330, 2, 1, 1, 8},
                {332, 2, 1, 6, 8},
                {334, 1, 1, 5, 8},
                {335, 1, 1, 4, 8},
                {336, 8, 1, 8, 8},
                {344, 8, 1, 8, 1},
                {352, 8, 1, 8, 2},
                {360, 8, 1, 8, 4},
                {154, 8, 1, LOCATION_XMM0, 16},
                {162, 8, 4, LOCATION_XMM0, 4},
                {194, 8, 1, LOCATION_XMM0, 8},
                {252, 8, 1, LOCATION_XMM0 + 8, 16},
                {260, 8, 4, LOCATION_XMM0 + 8, 4},
                {292, 8, 1, LOCATION_XMM0 + 8, 8}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        unsigned distance = (unsigned)number - runs[i].first;
        if (distance % runs[i].stride == 0 && distance / runs[i].stride < runs[i].count) {
            return (SymbolLocation){LOCATION_REGISTER, (uint8_t)(runs[i].base + distance / runs[i].stride),
                                    runs[i].width, 0};
        }
    }
    return (SymbolLocation){0};
}

SymbolLocation pdb_memory_location(uint16_t number, int32_t offset) {
    SymbolLocation base = pdb_register_location(number);
    bool is_pointer = base.width == sizeof(uint64_t) && base.base < LOCATION_RIP;
    return is_pointer ? (SymbolLocation){LOCATION_MEMORY, base.base, 0, offset} : (SymbolLocation){0};
}

/* An address and a length, then gaps. */
static bool range_holds(const Pdb *pdb, ByteReader *body, uint32_t rva, PdbLocations *found) {
    uint32_t begin = pdb_read_rva(pdb, body), size = br_u16(body);
    found->begin = found->end ? MIN(found->begin, begin) : begin;
    found->end = MAX(found->end, begin + size);
    bool holds = br_ok(body) && rva - begin < size;
    while (holds && br_left(body)) {
        uint32_t gap = begin + br_u16(body);
        holds = rva - gap >= br_u16(body);
    }
    return holds;
}

static void read_range(const Pdb *pdb, CvRecord range, uint32_t rva, SymbolLocation frame_base,
                       PdbLocations *found) {
    ByteReader *body = &range.body;
    SymbolLocation location = {0};
    bool is_piece = range.kind == S_DEFRANGE_SUBFIELD_REGISTER;
    uint32_t field_offset = 0;
    if (range.kind == S_DEFRANGE_REGISTER || range.kind == S_DEFRANGE_SUBFIELD_REGISTER) {
        location = pdb_register_location(br_u16(body));
        location = br_u16(body) & RANGE_MAY_HAVE_NO_NAME ? (SymbolLocation){0} : location;
        field_offset = is_piece ? br_u32(body) & FIELD_OFFSET_MASK : 0;
        found->uses_registers = true;
        found->is_ever_in_register |= !is_piece;
    } else if (range.kind == S_DEFRANGE_REGISTER_REL) {
        uint16_t base = br_u16(body), flags = br_u16(body);
        location = pdb_memory_location(base, br_i32(body));
        is_piece = flags & RANGE_IS_OF_A_FIELD;
        field_offset = flags >> FIELD_OFFSET_SHIFT;
    } else if (range.kind == S_DEFRANGE_FRAMEPOINTER_REL ||
               range.kind == S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE) {
        found->has_home |= range.kind == S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE;
        location = frame_base;
        location.offset = br_i32(body);
    } else {
        return;
    }
    bool holds = range.kind == S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE ? br_ok(body)
                                                                      : range_holds(pdb, body, rva, found);
    if (is_piece) {
        if (holds && location.kind && found->piece_count < PDB_MOST_PIECES) {
            found->pieces[found->piece_count++] = (SymbolPiece){field_offset, location};
        }
    } else if (location.kind == LOCATION_MEMORY) {
        found->in_memory = holds ? location : found->in_memory;
        found->slot = found->in_memory.kind ? found->in_memory : location;
    } else if (holds && location.width > found->in_register.width) {
        found->in_register = location;
    }
}

PdbLocations pdb_read_locations(const Pdb *pdb, ByteReader *records, uint32_t rva,
                                SymbolLocation frame_base) {
    PdbLocations found = {0};
    for (ByteReader ahead = *records; br_left(&ahead); *records = ahead) {
        CvRecord record = cv_next(&ahead);
        if (record.kind < S_DEFRANGE_FIRST || record.kind > S_DEFRANGE_REGISTER_REL) {
            break;
        }
        read_range(pdb, record, rva, frame_base, &found);
    }
    return found;
}
