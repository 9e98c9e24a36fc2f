/* The members of a class or enum. A field list is a run of entries with no lengths, padded with bytes
 * from 0xF0 up; a long one ends in the index of its continuation. */
#include "symbols/pdb/pdb.h"

enum { PADDING = 0xF0, METHOD_INTRODUCES_VIRTUAL = 4, METHOD_INTRODUCES_PURE = 6 };

PdbFields pdb_fields(Pdb *pdb, uint32_t field_list) {
    CvRecord record = pdb_record(pdb, &pdb->types, field_list);
    return (PdbFields){pdb, field_list, record.kind == LF_FIELDLIST ? record.body : (ByteReader){0}};
}

static void skip_vtable_offset(ByteReader *reader, uint16_t attributes) {
    int method_kind = attributes >> 2 & 7;
    br_skip(reader,
            method_kind == METHOD_INTRODUCES_VIRTUAL || method_kind == METHOD_INTRODUCES_PURE ? 4 : 0);
}

static void read_field(ByteReader *reader, PdbField *field) {
    *field = (PdbField){.kind = br_u16(reader), .name = STR("")};
    field->attributes = br_u16(reader);
    field->type = field->kind == LF_ENUMERATE ? 0 : br_u32(reader);
    switch (field->kind) {
    case LF_MEMBER:
    case LF_ENUMERATE:
        field->offset = cv_number(reader);
        field->name = br_cstring(reader);
        break;
    case LF_BCLASS:
    case LF_BINTERFACE:
        field->offset = cv_number(reader);
        break;
    case LF_VBCLASS:
    case LF_IVBCLASS:
        br_skip(reader, 4);
        cv_number(reader);
        cv_number(reader);
        break;
    case LF_ONEMETHOD:
        skip_vtable_offset(reader, field->attributes);
        field->name = br_cstring(reader);
        break;
    case LF_STMEMBER:
    case LF_METHOD:
    case LF_NESTTYPE:
    case LF_NESTTYPEEX:
    case LF_FRIENDFCN:
        field->name = br_cstring(reader);
        break;
    case LF_INDEX:
    case LF_VFUNCTAB:
    case LF_FRIENDCLS:
        break;
    default:
        reader->failed = true;
    }
    while (br_left(reader) && reader->bytes.data[reader->pos] >= PADDING) {
        br_skip(reader, 1);
    }
}

bool pdb_next_field(PdbFields *fields, PdbField *field) {
    while (br_left(&fields->reader)) {
        read_field(&fields->reader, field);
        /* Records refer only to earlier ones, which rules out a loop. */
        if (!br_ok(&fields->reader) || (field->kind == LF_INDEX && field->type >= fields->list)) {
            fields->pdb->msf.damaged = true;
            fields->reader.failed = true;
            return false;
        }
        if (field->kind != LF_INDEX) {
            return true;
        }
        *fields = pdb_fields(fields->pdb, field->type);
    }
    return false;
}

bool pdb_next_overload(ByteReader *list, PdbField *method) {
    method->attributes = br_u16(list);
    br_skip(list, 2);
    method->type = br_u32(list);
    skip_vtable_offset(list, method->attributes);
    return br_ok(list);
}
