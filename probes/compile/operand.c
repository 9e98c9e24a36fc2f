/* Moves values between memory and slots, and between C's number types. */
#include "probes/compile/compiler.h"

Type operand_type(Compiler *compiler, Operand operand) {
    return type_get(compiler->types, operand.type);
}

bool type_is_scalar(Type type) {
    bool number = type.kind == TYPE_BOOL || type.kind == TYPE_CHAR || type.kind == TYPE_INTEGER ||
                  type.kind == TYPE_POINTER || type.kind == TYPE_ENUM;
    return type.kind == TYPE_FLOAT ? type.size == 4 || type.size == 8 : number && type.size && type.size <= 8;
}

bool type_is_record(Type type) {
    return type.kind == TYPE_STRUCT || type.kind == TYPE_UNION;
}

bool type_is_signed(TypeTable *types, Type type) {
    return (type.kind == TYPE_ENUM ? type_get(types, type.target) : type).flags & TYPE_SIGNED;
}

Operand number_in(uint8_t slot, TypeId type) {
    return (Operand){.kind = OPERAND_NUMBER, .type = type, .slot = slot};
}

Operand constant_of(uint64_t value, TypeId type) {
    return (Operand){.kind = OPERAND_CONSTANT, .type = type, .value = value};
}

Operand operand_part(Operand whole, TypeMember member) {
    /* A damaged PDB can put a field anywhere, and nothing but this guards the slots. */
    uint64_t offset = whole.value + (uint64_t)member.offset;
    if (whole.kind == OPERAND_NULL ||
        (whole.kind == OPERAND_BYTES && offset >= (MACHINE_SLOTS - whole.slot) * 8u)) {
        return (Operand){.kind = OPERAND_NULL, .type = member.type};
    }
    bool valid_bits = member.bit_offset + member.bit_size <= 64;
    return (Operand){.kind = whole.kind,
                     .type = member.type,
                     .slot = whole.slot,
                     .bit_offset = valid_bits ? member.bit_offset : 0,
                     .bit_size = valid_bits ? member.bit_size : 0,
                     .value = offset,
                     .split = whole.split};
}

Operand operand_field(Compiler *compiler, Operand whole, TypeMember field) {
    Operand part = operand_part(whole, field);
    return operand_type(compiler, part).flags & TYPE_REFERENCE ? operand_target(compiler, part, whole.slot)
                                                               : part;
}

Operand operand_move(Compiler *compiler, Operand operand, uint8_t slot) {
    if (operand.kind >= OPERAND_NUMBER && operand.slot != slot) {
        EMIT(compiler, OP_OFFSET, slot, .from = operand.slot);
        if (operand.kind == OPERAND_COUNTED) {
            EMIT(compiler, OP_OFFSET, slot + 1, .from = operand.slot + 1);
        }
    }
    operand.slot = slot;
    return operand;
}

/* Puts the bytes of a scalar that lies in pieces in `slot`. The PDB does not say how large a piece is, so one
 * is taken to hold only the field at which it begins. */
static void load_piece(Compiler *compiler, Operand operand, uint8_t slot) {
    uint8_t size = (uint8_t)operand_type(compiler, operand).size;
    SymbolLocation place = {0};
    for (size_t i = 0; i < operand.split->piece_count; i++) {
        SymbolPiece piece = operand.split->pieces[i];
        bool fits = piece.location.kind == LOCATION_MEMORY || size <= piece.location.width;
        place = piece.offset == operand.value && fits ? piece.location : place;
    }
    if (!place.kind) {
        EMIT(compiler, OP_NULL, .to = slot);
        return;
    }
    EMIT(compiler, OP_REGISTER, slot, .value = abi_point_register(place.base).offsets[0]);
    EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot);
    if (place.kind == LOCATION_MEMORY) {
        EMIT(compiler, OP_LOAD, slot, slot, size, .value = (uint64_t)place.offset);
    }
}

static void load_stored_scalar(Compiler *compiler, Operand operand, uint8_t slot) {
    Type type = operand_type(compiler, operand);
    uint8_t flags = type_is_signed(compiler->types, type) ? FLAG_SIGNED : 0;
    if (operand.kind == OPERAND_PIECES) {
        load_piece(compiler, operand, slot);
        operand.kind = OPERAND_BYTES;
        operand.slot = slot;
        operand.value = 0;
    }
    bool in_place = operand.kind == OPERAND_BYTES && operand.slot == slot && !operand.value && type.size == 8;
    if (!in_place) {
        EMIT(compiler, operand.kind == OPERAND_BYTES ? OP_EXTRACT : OP_LOAD, slot, operand.slot,
             (uint8_t)type.size, flags, .value = operand.value);
    }
    if (operand.bit_size) {
        EMIT(compiler, OP_BITS, slot, slot, operand.bit_size, flags, .count = operand.bit_offset);
    }
    if (type.kind == TYPE_FLOAT && type.size == 4) {
        EMIT(compiler, OP_CONVERT, slot, slot, .count = CONVERT_FLOAT_TO_DOUBLE);
    }
}

Operand load_scalar(Compiler *compiler, Operand operand, uint8_t slot) {
    Type type = operand_type(compiler, operand);
    bool decays = type.kind == TYPE_ARRAY && operand.kind == OPERAND_MEMORY;
    if (operand.kind == OPERAND_CONSTANT) {
        EMIT(compiler, OP_CONSTANT, slot, .value = operand.value);
    } else if (decays || operand.kind == OPERAND_NUMBER) {
        if (operand.slot != slot || operand.value) {
            EMIT(compiler, OP_OFFSET, slot, operand.slot, .value = operand.value);
        }
    } else if (operand.kind == OPERAND_NULL || !type_is_scalar(type)) {
        EMIT(compiler, OP_NULL, .to = slot);
        return number_in(slot, type_is_scalar(type) ? operand.type : TYPE_ID_I64);
    } else {
        load_stored_scalar(compiler, operand, slot);
        if (type.kind == TYPE_INTEGER && operand.bit_size && operand.bit_size < 32) { /* as C promotes it */
            operand.type = TYPE_ID_I32;
        }
    }
    return number_in(slot, decays ? type_pointer_to(compiler->types, type.target) : operand.type);
}

bool type_error(Compiler *compiler, const Expression *node, Operand operand, const char *rest) {
    Text type = {0};
    if (operand.kind == OPERAND_LITERAL || operand.kind == OPERAND_COUNTED) {
        text_add(&type, "is text");
    } else if (operand.untyped) {
        text_add(&type, "has no known type");
    } else {
        text_add(&type, "has the type `");
        type_format(compiler->types, operand.type, STR(""), &type);
        text_char(&type, '`');
    }
    COMPILE_ERROR(compiler, node->text, "`%.*s` %s, %s", STR_ARG(node->text), text_cstr(&type), rest);
    text_free(&type);
    return false;
}

Operand operand_target(Compiler *compiler, Operand pointer, uint8_t slot) {
    TypeId target = operand_type(compiler, pointer).target;
    load_scalar(compiler, pointer, slot);
    return (Operand){.kind = OPERAND_MEMORY, .type = target, .slot = slot};
}

Operand convert_number(Compiler *compiler, Operand number, TypeId to) {
    Type source = operand_type(compiler, number);
    Type wanted = type_get(compiler->types, to);
    uint8_t slot = number.slot;
    bool was_signed = type_is_signed(compiler->types, source);
    bool is_signed = type_is_signed(compiler->types, wanted);
    if (number.type == to) {
        return number;
    }
    if (wanted.kind == TYPE_FLOAT) {
        if (source.kind != TYPE_FLOAT) {
            EMIT(compiler, OP_CONVERT, slot, slot, 0, was_signed, .count = CONVERT_INTEGER_TO_DOUBLE);
        }
        if (wanted.size == 4) {
            EMIT(compiler, OP_CONVERT, slot, slot, .count = CONVERT_DOUBLE_TO_FLOAT);
            EMIT(compiler, OP_CONVERT, slot, slot, .count = CONVERT_FLOAT_TO_DOUBLE);
        }
    } else if (wanted.kind == TYPE_BOOL) {
        if (source.kind == TYPE_FLOAT) { /* without its sign, so that -0.0 is false */
            EMIT(compiler, OP_BITS, slot, slot, .size = 63);
        }
        EMIT(compiler, OP_TEST, slot, .from = slot);
    } else {
        if (source.kind == TYPE_FLOAT) {
            EMIT(compiler, OP_CONVERT, slot, slot, .count = CONVERT_DOUBLE_TO_INTEGER);
        }
        bool same_value =
            source.kind != TYPE_FLOAT &&
            (was_signed == is_signed ? source.size <= wanted.size : !was_signed && source.size < wanted.size);
        if (wanted.size < 8 && !same_value) {
            EMIT(compiler, OP_BITS, slot, slot, (uint8_t)(wanted.size * 8), .flags = is_signed);
        }
    }
    return number_in(slot, to);
}
