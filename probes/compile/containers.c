/* The code that reads strings and vectors (container_shape.h) for what they hold. */
#include "probes/compile/compiler.h"
#include "probes/compile/container_shape.h"

enum { MOST_FIELDS = 4096, MOST_VISITS = 256 };

static void append_fields(TypeTable *types, TypeId record, uint64_t origin, unsigned *visits,
                          FieldList *fields) {
    uint32_t count = ++*visits > MOST_VISITS ? 0 : type_get(types, record).member_count;
    for (uint32_t i = 0; i < count && fields->count < MOST_FIELDS; i++) {
        TypeMember member = type_member(types, record, i);
        member.offset = (int64_t)(origin + (uint64_t)member.offset);
        if (member.kind == MEMBER_BASE) {
            append_fields(types, member.type, (uint64_t)member.offset, visits, fields);
        } else if (member.kind == MEMBER_FIELD) {
            vector_push(fields, member);
        }
    }
}

void list_fields(TypeTable *types, TypeId record, FieldList *fields) {
    unsigned visits = 0;
    append_fields(types, record, 0, &visits, fields);
}

static uint8_t character_width(Type type) {
    return type.kind == TYPE_CHAR && type.size <= 2 ? (uint8_t)type.size : 0;
}

uint8_t text_width(Compiler *compiler, Operand operand) {
    TypeTable *types = compiler->types;
    Type type = type_get(types, operand.type);
    if (operand.kind == OPERAND_COUNTED) {
        return (uint8_t)type.size;
    }
    if (type.kind == TYPE_ARRAY) {
        return operand.kind == OPERAND_MEMORY ? character_width(type_get(types, type.target)) : 0;
    }
    bool pointer = type.kind == TYPE_POINTER;
    Container string = container_of(types, pointer ? type.target : operand.type);
    if ((pointer || operand.kind == OPERAND_MEMORY) && string.kind == CONTAINER_STRING) {
        return (uint8_t)type_get(types, string.item).size;
    }
    return pointer ? character_width(type_get(types, type.target)) : 0;
}

static void apply_constant(Compiler *compiler, uint8_t slot, Operator operation, uint64_t value) {
    EMIT(compiler, OP_CONSTANT, slot + 1, .value = value);
    EMIT(compiler, OP_INTEGER, slot, slot + 1, 8, .count = (uint16_t)operation);
}

/* Works in the slots above `slot`, which may be the one that holds the string's own address. */
static void load_string(Compiler *compiler, Operand string, const Container *shape, uint8_t width,
                        uint8_t slot) {
    uint8_t length = slot + 1;
    uint8_t address = slot + 2;
    load_scalar(compiler, operand_part(string, shape->extent), length);
    if (shape->extent_in_bytes && width > 1) {
        apply_constant(compiler, length, OPERATOR_SHIFT_RIGHT, 1);
    }
    Operand begin = operand_part(string, shape->begin);
    if (!shape->has_inline_buffer) {
        load_scalar(compiler, begin, slot);
        return;
    }
    load_scalar(compiler, operand_part(string, shape->capacity), address);
    apply_constant(compiler, address, OPERATOR_GREATER_EQUAL, INLINE_STRING_BYTES / width);
    load_scalar(compiler, begin, address + 1);
    EMIT(compiler, OP_OFFSET, address + 2, begin.slot, .value = begin.value);
    EMIT(compiler, OP_SELECT, address, .from = address + 1);
    EMIT(compiler, OP_OFFSET, slot, .from = address);
}

Instruction load_text(Compiler *compiler, Operand operand, uint8_t slot) {
    Instruction text = {.from = slot, .size = text_width(compiler, operand), .flags = FLAG_COUNTED};
    Type type = operand_type(compiler, operand);
    Container shape = container_of(compiler->types, type.kind == TYPE_POINTER ? type.target : operand.type);
    if (operand.kind == OPERAND_COUNTED) {
        text.from = operand.slot;
    } else if (shape.kind == CONTAINER_STRING) {
        Operand string = type.kind == TYPE_POINTER ? operand_target(compiler, operand, slot) : operand;
        load_string(compiler, string, &shape, text.size, slot);
    } else {
        /* C code often declares a trailing array of one, and allocates more. */
        text.limit = type.kind == TYPE_ARRAY && type.count > 1 ? type.count : UINT32_MAX;
        text.flags = 0;
        load_scalar(compiler, operand, slot);
    }
    return text;
}

TypeId vector_item_type(Compiler *compiler, Operand operand) {
    Container shape = container_of(compiler->types, operand.type);
    return operand.kind == OPERAND_MEMORY && shape.kind == CONTAINER_VECTOR ? shape.item : TYPE_ID_NONE;
}

Operand unwrap_pointer(Compiler *compiler, Operand operand) {
    Container shape = container_of(compiler->types, operand.type);
    return shape.kind == CONTAINER_POINTER ? operand_part(operand, shape.begin) : operand;
}

void load_vector(Compiler *compiler, Operand vector, uint8_t slot) {
    Container shape = container_of(compiler->types, vector.type);
    load_scalar(compiler, operand_part(vector, shape.extent), slot + 1);
    load_scalar(compiler, operand_part(vector, shape.begin), slot);
    EMIT(compiler, OP_INTEGER, slot + 1, slot, 8, .count = OPERATOR_SUBTRACT);
    apply_constant(compiler, slot + 1, OPERATOR_DIVIDE, type_get(compiler->types, shape.item).size);
}
