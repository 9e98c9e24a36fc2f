#include "scripts/c/types.h"

#include "probes/compile/container_shape.h"

#include <inttypes.h>

enum { NAMED = 1, STARTED = 2, COMPLETE = 4, ENUM_NAMED = 8, DEEPEST_TYPE = 200, LARGEST_STRUCT = 1 << 30 };

static bool is_record(const Type *type) {
    return (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) && type->size < LARGEST_STRUCT;
}

/* Sets a flag of the type's, and tells whether it was clear. */
static bool is_first(CTypes *types, TypeId id, uint64_t flag) {
    uint64_t *flags = int_map_slot(&types->progress, id);
    bool first = !(*flags & flag);
    *flags |= flag;
    return first;
}

/* NULL for what is written as bytes. */
static const char *scalar_name(TypeTable *table, Type type) {
    static const char *const integers[2][9] = {
        {[1] = "unsigned char", [2] = "unsigned short", [4] = "unsigned", [8] = "unsigned long long"},
        {[1] = "signed char", [2] = "short", [4] = "int", [8] = "long long"}};
    type = type.kind == TYPE_ENUM ? type_get(table, type.target) : type;
    if (type.kind == TYPE_VOID || type.kind == TYPE_FUNCTION || !type.size) {
        return "void";
    }
    if (type.kind == TYPE_FLOAT) {
        return type.size == 4 ? "float" : type.size == 8 ? "double" : NULL;
    }
    if (type.size == 1 && (type.kind == TYPE_BOOL || type.kind == TYPE_CHAR)) {
        return type.kind == TYPE_BOOL ? "_Bool" : "char";
    }
    return type.size < COUNT_OF(integers[0]) ? integers[(type.flags & TYPE_SIGNED) != 0][type.size] : NULL;
}

static bool complete(CTypes *types, TypeId id, int depth);

static void name(CTypes *types, TypeId id, int depth) {
    if (int_map_get(&types->progress, id) & NAMED) {
        return;
    }
    Type type = type_get(types->table, id);
    const char *scalar = scalar_name(types->table, type);
    bool has_target = type.kind == TYPE_POINTER && depth < DEEPEST_TYPE;
    if (has_target) {
        name(types, type.target, depth + 1);
    } else if (type.kind == TYPE_ARRAY && type.size < LARGEST_STRUCT) {
        has_target = complete(types, type.target, depth + 1);
    }
    if (!is_first(types, id, NAMED)) {
        return;
    }
    if (is_record(&type)) {
        text_printf(types->out, "typedef struct sonde_struct_%u " C_TYPE_NAME ";\n", id, id);
        vector_push(&types->pending, id);
    } else if (has_target && type.kind == TYPE_POINTER) {
        text_printf(types->out, "typedef " C_TYPE_NAME " *" C_TYPE_NAME ";\n", type.target, id);
    } else if (has_target) {
        text_printf(types->out, "typedef " C_TYPE_NAME " " C_TYPE_NAME "[%u];\n", type.target, id,
                    type.count);
    } else if (scalar) {
        text_printf(types->out, "typedef %s " C_TYPE_NAME ";\n", scalar, id);
    } else {
        text_printf(types->out, "typedef unsigned char " C_TYPE_NAME "[%" PRIu64 "];\n", id,
                    MIN(type.size, (uint64_t)LARGEST_STRUCT));
    }
}

static void write_field(CTypes *types, const TypeMember *field, const char *field_name, size_t index) {
    text_printf(types->out, " struct { char sonde_gap_%zu[%" PRId64 "]; ", index, field->offset);
    if (field->bit_size && field->bit_offset) {
        text_printf(types->out, C_TYPE_NAME " sonde_bits_%zu : %u; ", field->type, index, field->bit_offset);
    }
    text_printf(types->out, C_TYPE_NAME " %s", field->type, field_name);
    if (field->bit_size) {
        text_printf(types->out, " : %u", field->bit_size);
    }
    text_add(types->out, "; };\n");
}

/* Each library hides these pointers under other names. */
static void write_container_fields(CTypes *types, const Container *container, size_t index) {
    if (container->kind == CONTAINER_VECTOR) {
        write_field(types, &container->begin, "begin", index);
        write_field(types, &container->extent, "end", index + 1);
    } else if (container->kind == CONTAINER_POINTER) {
        write_field(types, &container->begin, "get", index);
    }
}

uint64_t c_types_size(TypeTable *table, TypeId id) {
    uint64_t size = type_get(table, id).size;
    return !size && container_of(table, id).kind == CONTAINER_STRING ? DECLARED_STRING_SIZE : size;
}

static void write_struct(CTypes *types, TypeId id, uint64_t size, int depth) {
    Container container = container_of(types->table, id);
    if (container.kind == CONTAINER_STRING) {
        vector_push(&types->strings, id);
    } else if (container.kind != CONTAINER_NONE) {
        container.extent.type = container.begin.type;
        name(types, container.begin.type, depth + 1);
    }
    FieldList fields = {0};
    lookup_fields(types->table, id, &fields);
    size_t kept = 0;
    for (size_t i = 0; i < fields.count; i++) {
        TypeMember field = fields.items[i];
        Str field_name = str_from(type_table_name(types->table, field.name));
        str_map_slot(&types->all_fields, field_name);
        if (str_map_find(types->names, field_name) && (uint64_t)field.offset <= size &&
            complete(types, field.type, depth + 1)) {
            fields.items[kept++] = field;
        }
    }
    text_printf(types->out,
                "#pragma pack(push, 1)\nstruct sonde_struct_%u { union {\n char sonde_size[%" PRIu64 "];\n",
                id, size);
    for (size_t i = 0; i < kept; i++) {
        write_field(types, &fields.items[i], type_table_name(types->table, fields.items[i].name), i);
    }
    write_container_fields(types, &container, kept);
    text_add(types->out, "}; };\n#pragma pack(pop)\n");
    vector_free(&fields);
}

/* False for what can have no value: void, or in a damaged PDB a struct that contains itself. */
static bool complete(CTypes *types, TypeId id, int depth) {
    if (depth > DEEPEST_TYPE) {
        return false;
    }
    name(types, id, depth);
    Type type = type_get(types->table, id);
    if (!is_record(&type)) {
        const char *scalar = scalar_name(types->table, type);
        return type.kind == TYPE_ARRAY || !scalar || strcmp(scalar, "void") != 0;
    }
    if (is_first(types, id, STARTED)) {
        write_struct(types, id, c_types_size(types->table, id), depth);
        is_first(types, id, COMPLETE);
    }
    return int_map_get(&types->progress, id) & COMPLETE;
}

void c_types_write(CTypes *types, TypeId id) {
    complete(types, id, 0);
}

static void write_text_reader(CTypes *types, TypeId id) {
    Container string = container_of(types->table, id);
    uint64_t width = type_get(types->table, string.item).size;
    text_printf(types->out,
                "static const char *sonde_text_of_%u(const void *string) {\n"
                " uint64_t at = (uint64_t)string, begin = at + %" PRId64 ", size = 0, capacity = -1;\n"
                " if (!read(&size, at + %" PRId64 ", %" PRIu64 ")) return NULL;\n",
                id, string.begin.offset, string.extent.offset,
                MIN(type_get(types->table, string.extent.type).size, sizeof(uint64_t)));
    if (string.has_inline_buffer) {
        text_printf(types->out, " read(&capacity, at + %" PRId64 ", 8);\n", string.capacity.offset);
    }
    text_printf(types->out,
                " uint64_t text = begin;\n"
                " if (capacity >= %" PRIu64 ") read(&text, begin, 8);\n"
                " return sonde_text(%" PRIu64 ", text, size / %" PRIu64 ");\n}\n",
                INLINE_STRING_BYTES / width, width, string.extent_in_bytes ? width : 1);
}

static void write_text_of(CTypes *types) {
    for (size_t i = 0; i < types->strings.count; i++) {
        write_text_reader(types, types->strings.items[i]);
    }
    text_add(types->out, "#define text_of(string) _Generic((string), SondeEnd: 0");
    for (size_t i = 0; i < types->strings.count * 2; i++) {
        TypeId id = types->strings.items[i / 2];
        text_printf(types->out, ", %s" C_TYPE_NAME " *: sonde_text_of_%u", i % 2 ? "const " : "", id, id);
    }
    text_add(types->out, ")(string)\n");
}

void c_types_finish(CTypes *types) {
    for (size_t i = 0; i < types->pending.count; i++) {
        complete(types, types->pending.items[i], 0);
    }
    if (str_map_find(types->names, STR("text_of"))) {
        write_text_of(types);
    }
}

static bool is_plain_name(const char *text) {
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")];
}

void c_types_write_enum_names(CTypes *types, TypeId id) {
    c_types_write(types, id);
    if (!is_first(types, id, ENUM_NAMED)) {
        return;
    }
    text_printf(types->out, "static const char *sonde_name_of_%u(" C_TYPE_NAME " value) {\n", id, id);
    for (uint32_t i = 0; i < type_get(types->table, id).member_count; i++) {
        TypeMember enumerator = type_member(types->table, id, i);
        const char *text = type_table_name(types->table, enumerator.name);
        /* A PDB must not be able to put code into a script. */
        if (is_plain_name(text)) {
            text_printf(types->out, " if (value == (" C_TYPE_NAME ")%" PRIu64 "ull) return \"%s\";\n", id,
                        (uint64_t)enumerator.offset, text);
        }
    }
    text_add(types->out, " return format(\"%lld\", (long long)value);\n}\n");
}

void c_types_free(CTypes *types) {
    int_map_free(&types->progress);
    vector_free(&types->pending);
    vector_free(&types->strings);
    str_map_free(&types->all_fields);
}
