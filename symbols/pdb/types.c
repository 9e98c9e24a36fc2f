/* From a PDB's type records to the type table. A struct gets its name and size at once and its members
 * on demand, which keeps one lookup from pulling in the whole program. */
#include "symbols/pdb/pdb.h"
#include "symbols/types/source.h"

enum { DEEPEST = 64, MOST_MEMBERS = 1 << 20, MODIFIER_CONST = 1, POINTER_CONST = 1 << 10 };
enum { MODE_REFERENCE = 1, MODE_DATA_MEMBER = 2, MODE_METHOD = 3, MODE_RVALUE_REFERENCE = 4 };
enum { FUNCTION_RETURNS_CLASS = 1 };

typedef struct {
    Pdb *pdb;
    TypeTable *table;
    int depth;
} Importer;

typedef VECTOR(TypeMember) MemberList;

static TypeId import(Importer *importer, uint32_t index);

/* The low byte of an index below CV_FIRST_TYPE is a scalar; the next says if it is a pointer to one. */
static TypeId import_simple(TypeTable *table, uint32_t index) {
    static const uint8_t scalars[256] = {
        [0x03] = TYPE_ID_VOID,        [0x08] = TYPE_ID_HRESULT,     [0x10] = TYPE_ID_I8,
        [0x11] = TYPE_ID_I16,         [0x12] = TYPE_ID_LONG,        [0x13] = TYPE_ID_I64,
        [0x14] = TYPE_ID_I128,        [0x20] = TYPE_ID_U8,          [0x21] = TYPE_ID_U16,
        [0x22] = TYPE_ID_ULONG,       [0x23] = TYPE_ID_U64,         [0x24] = TYPE_ID_U128,
        [0x30] = TYPE_ID_BOOL,        [0x31] = TYPE_ID_U16,         [0x32] = TYPE_ID_U32,
        [0x33] = TYPE_ID_U64,         [0x40] = TYPE_ID_FLOAT,       [0x41] = TYPE_ID_DOUBLE,
        [0x42] = TYPE_ID_LONG_DOUBLE, [0x43] = TYPE_ID_LONG_DOUBLE, [0x68] = TYPE_ID_I8,
        [0x69] = TYPE_ID_U8,          [0x70] = TYPE_ID_CHAR,        [0x71] = TYPE_ID_WCHAR,
        [0x72] = TYPE_ID_I16,         [0x73] = TYPE_ID_U16,         [0x74] = TYPE_ID_I32,
        [0x75] = TYPE_ID_U32,         [0x76] = TYPE_ID_I64,         [0x77] = TYPE_ID_U64,
        [0x78] = TYPE_ID_I128,        [0x79] = TYPE_ID_U128,        [0x7A] = TYPE_ID_CHAR16,
        [0x7B] = TYPE_ID_CHAR32,      [0x7C] = TYPE_ID_CHAR8};
    TypeId scalar = scalars[index & 0xFF];
    uint32_t mode = index >> 8;
    if (mode == 0) {
        return scalar;
    }
    bool is_32_bit = mode == 4 || mode == 5;
    return type_table_intern(table,
                             (Type){.kind = TYPE_POINTER, .size = is_32_bit ? 4 : 8, .target = scalar});
}

static uint16_t const_flag(Pdb *pdb, uint32_t index) {
    CvRecord record = pdb_record(pdb, &pdb->types, index);
    br_skip(&record.body, 4);
    uint16_t bits = br_u16(&record.body);
    bool is_const = (record.kind == LF_MODIFIER && (bits & MODIFIER_CONST)) ||
                    (record.kind == LF_POINTER && (bits & POINTER_CONST));
    return is_const ? TYPE_TO_CONST : 0;
}

static TypeId import_pointer(Importer *importer, ByteReader body) {
    uint32_t target = br_u32(&body);
    uint32_t attributes = br_u32(&body);
    uint32_t mode = attributes >> 5 & 7;
    Type type = {.kind = TYPE_POINTER, .size = attributes >> 13 & 0x3F};
    if (mode == MODE_DATA_MEMBER || mode == MODE_METHOD) {
        type.kind = TYPE_UNKNOWN;
        type.flags = type.size > 8 ? TYPE_PASSED_BY_POINTER | TYPE_RETURNED_BY_POINTER : 0;
        return type_table_add(importer->table, type, STR("<pointer to member>"), NULL, 0);
    }
    if (type.size != 4 && type.size != 8) {
        type.size = importer->pdb->machine == PE_MACHINE_X86 ? 4 : 8;
    }
    type.target = import(importer, target);
    type.flags = const_flag(importer->pdb, target);
    type.flags |= mode == MODE_REFERENCE ? TYPE_REFERENCE : 0;
    type.flags |= mode == MODE_RVALUE_REFERENCE ? TYPE_REFERENCE | TYPE_RVALUE_REFERENCE : 0;
    return type_table_intern(importer->table, type);
}

static TypeId import_array(Importer *importer, ByteReader body) {
    uint32_t item = br_u32(&body);
    br_skip(&body, 4);
    Type type = {
        .kind = TYPE_ARRAY, .target = import(importer, item), .flags = const_flag(importer->pdb, item)};
    type.size = (uint64_t)cv_number(&body);
    uint64_t item_size = type_peek(importer->table, type.target).size;
    type.count = item_size ? (uint32_t)MIN(type.size / item_size, UINT32_MAX) : 0;
    return type_table_intern(importer->table, type);
}

static CallingConvention convention_of(uint8_t code) {
    switch (code) {
    case 0x00:
        return CALL_DEFAULT;
    case 0x04:
        return CALL_FASTCALL;
    case 0x07:
        return CALL_STDCALL;
    case 0x0B:
        return CALL_THISCALL;
    case 0x18:
        return CALL_VECTORCALL;
    default:
        return CALL_OTHER;
    }
}

/* In a list of parameters, "no type" stands for the ellipsis. */
static TypeId import_function(Importer *importer, CvRecord record) {
    Type type = {.kind = TYPE_FUNCTION, .target = import(importer, br_u32(&record.body))};
    MemberList parameters = {0};
    if (record.kind == LF_MFUNCTION) {
        br_skip(&record.body, 4);
        uint32_t this_type = br_u32(&record.body);
        if (this_type) {
            type.flags |= TYPE_HAS_THIS;
            vector_push(&parameters,
                        (TypeMember){.type = import(importer, this_type), .kind = MEMBER_PARAMETER});
        }
    }
    type.convention = (uint8_t)convention_of(br_u8(&record.body));
    /* Clang sets this on every method that returns a class, whether or not it is true. */
    if ((br_u8(&record.body) & FUNCTION_RETURNS_CLASS) && record.kind == LF_PROCEDURE &&
        !(type_peek(importer->table, type.target).flags & TYPE_ITANIUM)) {
        type.flags |= TYPE_RETURNED_BY_POINTER;
    }
    br_skip(&record.body, 2);
    CvRecord list = pdb_record(importer->pdb, &importer->pdb->types, br_u32(&record.body));
    uint32_t count = list.kind == LF_ARGLIST ? br_u32(&list.body) : 0;
    for (uint32_t i = 0; i < count && br_left(&list.body); i++) {
        uint32_t parameter = br_u32(&list.body);
        if (parameter == 0 && i + 1 == count) {
            type.flags |= TYPE_VARIADIC;
        } else {
            vector_push(&parameters,
                        (TypeMember){.type = import(importer, parameter), .kind = MEMBER_PARAMETER});
        }
    }
    TypeId id = type_table_add(importer->table, type, STR(""), parameters.items, parameters.count);
    vector_free(&parameters);
    return id;
}

int64_t pdb_value_as(int64_t stored, Type type) {
    if (type.size == 0 || type.size >= 8) {
        return stored;
    }
    unsigned unused_bits = 64 - (unsigned)type.size * 8;
    uint64_t shifted = (uint64_t)stored << unused_bits;
    return type.flags & TYPE_SIGNED ? (int64_t)shifted >> unused_bits : (int64_t)(shifted >> unused_bits);
}

static TypeMember import_field(Importer *importer, PdbField field) {
    TypeMember member = {.name = type_table_add_name(importer->table, field.name), .offset = field.offset};
    CvRecord bits = pdb_record(importer->pdb, &importer->pdb->types, field.type);
    if (bits.kind == LF_BITFIELD) {
        field.type = br_u32(&bits.body);
        member.bit_size = br_u8(&bits.body);
        member.bit_offset = br_u8(&bits.body);
    }
    if (member.bit_size + member.bit_offset > 64) {
        member.bit_size = member.bit_offset = 0;
        field.type = 0;
    }
    member.type = import(importer, field.type);
    return member;
}

static bool import_member(Importer *importer, Type owner, PdbField field, TypeMember *member) {
    TypeTable *table = importer->table;
    if (field.kind == LF_ENUMERATE) {
        *member = (TypeMember){.name = type_table_add_name(table, field.name),
                               .type = owner.target,
                               .offset = pdb_value_as(field.offset, owner),
                               .kind = MEMBER_ENUMERATOR};
        return true;
    }
    if (field.kind == LF_MEMBER) {
        *member = import_field(importer, field);
    } else if (field.kind == LF_VFUNCTAB) {
        Type pointer = {.kind = TYPE_POINTER, .target = TYPE_ID_VOID};
        pointer.size = importer->pdb->machine == PE_MACHINE_X86 ? 4 : 8;
        *member = (TypeMember){.name = type_table_add_name(table, STR("__vfptr")),
                               .type = type_table_intern(table, pointer),
                               .kind = MEMBER_VTABLE};
    } else if (field.kind == LF_BCLASS || field.kind == LF_BINTERFACE || field.kind == LF_VBCLASS) {
        *member = (TypeMember){.type = import(importer, field.type),
                               .offset = field.offset,
                               .kind = field.kind == LF_VBCLASS ? MEMBER_VIRTUAL_BASE : MEMBER_BASE};
        member->name = type_peek(table, member->type).name;
    } else {
        return false;
    }
    return member->offset >= 0 && member->offset <= UINT32_MAX;
}

static void read_members(void *source, TypeTable *table, TypeId id, uint32_t field_list) {
    Importer importer = {source, table, 0};
    MemberList members = {0};
    PdbFields fields = pdb_fields(source, field_list);
    for (PdbField field; members.count < MOST_MEMBERS && pdb_next_field(&fields, &field);) {
        TypeMember member;
        if (import_member(&importer, type_peek(table, id), field, &member)) {
            vector_push(&members, member);
        }
    }
    type_table_set_members(table, id, members.items, members.count);
    vector_free(&members);
}

static TypeId import_tag(Importer *importer, uint32_t index, const PdbTag *tag) {
    bool is_forward = tag->properties & CV_FORWARD;
    uint32_t definition = is_forward ? pdb_resolve_forward(importer->pdb, index, tag) : 0;
    if (definition) {
        return import(importer, definition);
    }
    Type type = {.kind = (uint8_t)tag->kind, .size = tag->size};
    type.flags |= tag->is_class ? TYPE_CLASS : 0;
    type.flags |= is_forward ? TYPE_OPAQUE : 0;
    type.flags |= pdb_is_anonymous(tag->name) ? TYPE_ANONYMOUS : 0;
    if (tag->kind == TYPE_ENUM) {
        type.target = tag->underlying ? import(importer, tag->underlying) : TYPE_ID_I32;
        type.size = type_peek(importer->table, type.target).size;
        type.flags |= type_peek(importer->table, type.target).flags & TYPE_SIGNED;
    } else if (is_forward) {
        /* Clang leaves out the definition of a class whose constructors are in another module. */
        type.flags |= TYPE_PASSED_BY_POINTER | TYPE_RETURNED_BY_POINTER;
        type.flags |= str_starts_with(tag->unique_name, STR("_ZTS")) ? TYPE_ITANIUM : 0;
        if (str_starts_with(tag->name, STR("std::basic_string<")) && str_ends_with(tag->name, STR(">"))) {
            type.size = pdb_declared_string_size(importer->pdb);
        } else if (importer->pdb->machine == PE_MACHINE_X64 && str_ends_with(tag->name, STR(">"))) {
            /* GNU's and LLVM's strings have one size, whatever their characters. */
            type.size = str_starts_with(tag->name, STR("std::__cxx11::basic_string<")) ? 32
                        : str_starts_with(tag->name, STR("std::__1::basic_string<"))   ? 24
                                                                                       : type.size;
        }
    } else {
        type.flags |= pdb_passing_flags(importer->pdb, tag);
    }
    TypeId id = type_table_add(importer->table, type, tag->name, NULL, 0);
    if (!is_forward) {
        type_table_defer(importer->table, id, read_members, importer->pdb, tag->field_list);
    }
    return id;
}

static TypeId import_record(Importer *importer, uint32_t index) {
    CvRecord record = pdb_record(importer->pdb, &importer->pdb->types, index);
    PdbTag tag;
    switch (record.kind) {
    case LF_MODIFIER:
    case LF_BITFIELD:
    case LF_ALIAS:
        return import(importer, br_u32(&record.body));
    case LF_POINTER:
        return import_pointer(importer, record.body);
    case LF_ARRAY:
        return import_array(importer, record.body);
    case LF_PROCEDURE:
    case LF_MFUNCTION:
        return import_function(importer, record);
    default:
        return pdb_read_tag(record, &tag) ? import_tag(importer, index, &tag) : TYPE_ID_NONE;
    }
}

static TypeId import(Importer *importer, uint32_t index) {
    if (index < CV_FIRST_TYPE) {
        return import_simple(importer->table, index);
    }
    TypeId id = TYPE_ID_NONE;
    if (type_table_recall(importer->table, importer->pdb, index, &id) || importer->depth >= DEEPEST) {
        return id;
    }
    type_table_remember(importer->table, importer->pdb, index, TYPE_ID_NONE); /* breaks any cycle */
    importer->depth++;
    id = import_record(importer, index);
    importer->depth--;
    type_table_remember(importer->table, importer->pdb, index, id);
    return id;
}

TypeId pdb_import_type(Pdb *pdb, TypeTable *table, uint32_t index) {
    return import(&(Importer){pdb, table, 0}, index);
}
