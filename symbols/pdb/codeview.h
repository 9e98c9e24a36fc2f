/* codeview.h: the records that a PDB's streams are made of: a 16-bit length, a 16-bit kind, a body.
 * Names and values are those of Microsoft's cvinfo.h. */
#ifndef SYMBOLS_PDB_CODEVIEW_H
#define SYMBOLS_PDB_CODEVIEW_H

#include "base/byte_reader.h"

enum {
    S_END = 0x0006,
    S_FRAMEPROC = 0x1012,
    S_THUNK32 = 0x1102,
    S_BLOCK32 = 0x1103,
    S_REGISTER = 0x1106,
    S_CONSTANT = 0x1107,
    S_UDT = 0x1108,
    S_BPREL32 = 0x110B,
    S_LDATA32 = 0x110C,
    S_GDATA32 = 0x110D,
    S_PUB32 = 0x110E,
    S_LPROC32 = 0x110F,
    S_GPROC32 = 0x1110,
    S_REGREL32 = 0x1111,
    S_LTHREAD32 = 0x1112,
    S_GTHREAD32 = 0x1113,
    S_PROCREF = 0x1125,
    S_LPROCREF = 0x1127,
    S_TRAMPOLINE = 0x112C,
    S_SEPCODE = 0x1132,
    S_COMPILE3 = 0x113C,
    S_LOCAL = 0x113E,
    S_DEFRANGE_REGISTER = 0x1141,
    S_DEFRANGE_FRAMEPOINTER_REL = 0x1142,
    S_DEFRANGE_SUBFIELD_REGISTER = 0x1143,
    S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE = 0x1144,
    S_DEFRANGE_REGISTER_REL = 0x1145,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
    S_INLINESITE = 0x114D,
    S_INLINESITE_END = 0x114E,
    S_INLINESITE2 = 0x115D,
    S_REGREL32_INDIR = 0x1171
};

enum {
    LF_MODIFIER = 0x1001,
    LF_POINTER = 0x1002,
    LF_PROCEDURE = 0x1008,
    LF_MFUNCTION = 0x1009,
    LF_ARGLIST = 0x1201,
    LF_FIELDLIST = 0x1203,
    LF_BITFIELD = 0x1205,
    LF_METHODLIST = 0x1206,
    LF_BCLASS = 0x1400,
    LF_VBCLASS = 0x1401,
    LF_IVBCLASS = 0x1402,
    LF_INDEX = 0x1404,
    LF_VFUNCTAB = 0x1409,
    LF_FRIENDCLS = 0x140A,
    LF_ENUMERATE = 0x1502,
    LF_ARRAY = 0x1503,
    LF_CLASS = 0x1504,
    LF_STRUCTURE = 0x1505,
    LF_UNION = 0x1506,
    LF_ENUM = 0x1507,
    LF_ALIAS = 0x150A,
    LF_FRIENDFCN = 0x150C,
    LF_MEMBER = 0x150D,
    LF_STMEMBER = 0x150E,
    LF_METHOD = 0x150F,
    LF_NESTTYPE = 0x1510,
    LF_ONEMETHOD = 0x1511,
    LF_NESTTYPEEX = 0x1512,
    LF_INTERFACE = 0x1519,
    LF_BINTERFACE = 0x151A,
    LF_FUNC_ID = 0x1601,
    LF_MFUNC_ID = 0x1602,
    LF_SUBSTR_LIST = 0x1604,
    LF_STRING_ID = 0x1605,
    LF_CLASS2 = 0x1608,
    LF_STRUCTURE2 = 0x1609,
    LF_UNION2 = 0x160A,
    LF_INTERFACE2 = 0x160B
};

enum {
    DEBUG_S_LINES = 0xF2,
    DEBUG_S_FILECHKSMS = 0xF4,
    DEBUG_S_INLINEELINES = 0xF6,
    DEBUG_S_CROSSSCOPEIMPORTS = 0xF7,
    DEBUG_S_CROSSSCOPEEXPORTS = 0xF8
};

/* Type indexes below this are built-in types, and have no record. */
enum { CV_FIRST_TYPE = 0x1000 };

typedef struct {
    uint16_t kind; /* 0 if there was no whole record */
    ByteReader body;
} CvRecord;

static inline CvRecord cv_next(ByteReader *reader) {
    CvRecord record = {.body = br_record(reader, br_u16(reader))};
    record.kind = br_u16(&record.body);
    return record;
}

static inline bool cv_is_procedure(uint16_t kind) {
    return kind == S_GPROC32 || kind == S_LPROC32 || kind == S_GPROC32_ID || kind == S_LPROC32_ID;
}

/* The offset of the record that ends the scope which this one opens. */
static inline uint32_t cv_scope_end(CvRecord record) {
    br_skip(&record.body, 4);
    return br_u32(&record.body);
}

static inline bool cv_is_inline_site(uint16_t kind) {
    return kind == S_INLINESITE || kind == S_INLINESITE2;
}

/* A number that is either 15 bits itself, or names the size of what follows. */
static inline int64_t cv_number(ByteReader *reader) {
    uint16_t leaf = br_u16(reader);
    switch (leaf) {
    case 0x8000:
        return (int8_t)br_u8(reader);
    case 0x8001:
        return (int16_t)br_u16(reader);
    case 0x8002:
        return br_u16(reader);
    case 0x8003:
        return br_i32(reader);
    case 0x8004:
        return br_u32(reader);
    case 0x8009:
    case 0x800A:
        return br_i64(reader);
    case 0x8017:
    case 0x8018: {
        int64_t low_half = br_i64(reader);
        br_skip(reader, 8);
        return low_half;
    }
    default:
        reader->failed |= leaf > 0x8000;
        return leaf;
    }
}

#endif
