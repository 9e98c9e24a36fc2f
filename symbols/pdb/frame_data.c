/* The two tables that describe the frames of x86 code, each sorted by address. A frame data record has 32
 * bytes: a range of code; the sizes of its locals, its parameters and its largest stack; a program in the
 * table of strings; the 16-bit sizes of its prolog and its saved registers; and flags. An FPO record is
 * winnt.h's FPO_DATA. */
#include "symbols/pdb/pdb.h"
#include "symbols/pdb/pdb_source.h"

enum { FRAME_DATA_SIZE = 32, FPO_SIZE = 16, MOST_NESTED_RECORDS = 64 };
enum { FPO_USES_EBP = 1 << 12, FPO_KIND_OMITS_EBP = 0, FPO_KIND_KEEPS_EBP = 3 };

/* The innermost record that holds `rva`, past its range. A function has one more after each push of a
 * register. */
static bool find_record(ByteSpan table, size_t record_size, uint32_t rva, ByteReader *record,
                        uint32_t *offset) {
    size_t first =
        table.size % record_size; /* some linkers keep the four bytes that start an object file's table */
    size_t low = 0;
    for (size_t high = table.size / record_size; low < high;) {
        size_t middle = (low + high) / 2;
        *record = br_at(table, first + middle * record_size);
        if (br_u32(record) <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (size_t back = 1; back <= MIN(low, MOST_NESTED_RECORDS); back++) {
        *record = br_at(table, first + (low - back) * record_size);
        *offset = rva - br_u32(record);
        if (*offset < br_u32(record)) {
            return true;
        }
    }
    return false;
}

static bool read_frame_data(Pdb *pdb, ByteReader record, uint32_t offset, FrameData *data) {
    *data = (FrameData){.locals_size = br_u32(&record), .has_registers = true};
    data->parameters_size = br_u32(&record);
    br_skip(&record, 4);
    data->program = pdb_string(pdb, br_u32(&record));
    data->is_in_prolog = offset < br_u16(&record);
    data->saved_registers_size = br_u16(&record);
    return data->program != NULL;
}

static bool read_fpo(ByteReader record, uint32_t offset, FrameData *data) {
    *data = (FrameData){.locals_size = 4 * br_u32(&record)};
    data->parameters_size = 4u * br_u16(&record);
    unsigned bits = br_u16(&record), kind = bits >> 14;
    data->is_in_prolog = offset < (bits & 0xFF);
    data->saved_registers_size = 4 * (bits >> 8 & 7);
    /* The record does not say where ebp was saved. */
    data->program = kind == FPO_KIND_KEEPS_EBP ? "$eip $ebp 4 + ^ = $esp $ebp 8 + = $ebp $ebp ^ ="
                    : bits & FPO_USES_EBP      ? "$eip .raSearch ^ = $esp .raSearch 4 + = $ebp 0 ="
                                               : "$eip .raSearch ^ = $esp .raSearch 4 + =";
    return kind == FPO_KIND_OMITS_EBP || (kind == FPO_KIND_KEEPS_EBP && !data->is_in_prolog);
}

bool pdb_source_frame_data(SymbolSource *source, uint32_t image_rva, FrameData *data) {
    Pdb *pdb = pdb_of(source);
    if (!pdb->frames_read) {
        pdb->frames_read = true;
        pdb->frame_data = pdb_debug_stream(pdb, PDB_DEBUG_FRAME_DATA);
        pdb->fpo = pdb_debug_stream(pdb, PDB_DEBUG_FPO);
    }
    uint32_t rva = pdb_rva_from_image(pdb, image_rva), offset = 0;
    ByteReader record;
    if (find_record(pdb->frame_data, FRAME_DATA_SIZE, rva, &record, &offset)) {
        return read_frame_data(pdb, record, offset, data);
    }
    return find_record(pdb->fpo, FPO_SIZE, rva, &record, &offset) && read_fpo(record, offset, data);
}
