/* Loads arguments and results from the registers and stack slots in which the ABI puts them. */
#include "probes/compile/compiler.h"

Operand load_place(Compiler *compiler, ValuePlace place, TypeId id, uint8_t slot) {
    Type type = type_get(compiler->types, id);
    bool untyped =
        id == TYPE_ID_NONE || (!place.by_pointer && type_is_record(type) && type.flags & TYPE_OPAQUE);
    if (place.on_stack) {
        EMIT(compiler, OP_REGISTER, slot, .value = offsetof(CallState, entry_sp));
        EMIT(compiler, OP_LOAD, slot, slot, 8, .value = place.offsets[0]);
    } else if (place.part_count == 1 && (place.part_size == 8 || (!untyped && type.size <= 8))) {
        EMIT(compiler, OP_REGISTER, slot, .value = place.offsets[0]);
    } else {
        for (uint32_t i = 0; i < place.part_count; i++) {
            EMIT(compiler, OP_GATHER, slot, 0, (uint8_t)place.part_size, 0, (uint16_t)(i * place.part_size),
                 .value = place.offsets[i]);
        }
    }
    Operand operand = {.kind = place.by_pointer ? OPERAND_MEMORY : OPERAND_BYTES,
                       .type = id,
                       .slot = slot,
                       .value = (uint64_t)place.displacement};
    if (untyped || (!place.by_pointer && type.size > MAX(place.part_count * place.part_size, 8))) {
        operand.type = place.part_size == 16 ? TYPE_ID_DOUBLE : TYPE_ID_I64;
        operand.untyped = true;
    }
    return type.flags & TYPE_REFERENCE ? operand_target(compiler, operand, slot) : operand;
}

static bool wants_real(Compiler *compiler, Hint hint) {
    return type_get(compiler->types, hint.type).kind == TYPE_FLOAT;
}

/* What the optimiser dropped keeps its type, and behaves as if it lay in memory that cannot be read. */
Operand load_absent(Compiler *compiler, TypeId id, uint8_t slot) {
    Operand operand = {.kind = OPERAND_MEMORY, .type = id ? id : TYPE_ID_I64, .slot = slot};
    EMIT(compiler, OP_NULL, .to = slot);
    return operand_type(compiler, operand).flags & TYPE_REFERENCE ? operand_target(compiler, operand, slot)
                                                                  : operand;
}

Operand load_argument(Compiler *compiler, size_t index, uint8_t slot, Hint hint) {
    const SymbolSignature *signature = &compiler->signature;
    if (!compiler->has_signature) {
        ValuePlace place = abi_slot((uint32_t)index, index < 4 && wants_real(compiler, hint));
        return load_place(compiler, place, TYPE_ID_NONE, slot);
    }
    if (index < signature->parameter_count && signature->parameters[index].presence == VALUE_ABSENT) {
        const SymbolParameter *parameter = &signature->parameters[index];
        const SymbolVariable *split =
            compiler->point ? symbol_split_variable(&compiler->point->variables, parameter->name) : NULL;
        return split && type_is_record(type_get(compiler->types, parameter->type))
                   ? (Operand){OPERAND_PIECES, parameter->type, slot, .split = split}
                   : load_absent(compiler, parameter->type, slot);
    }
    TypeId type = index < signature->parameter_count ? signature->parameters[index].type : TYPE_ID_NONE;
    return load_place(compiler, abi_parameter(compiler->types, signature, index), type, slot);
}

Operand load_result(Compiler *compiler, bool as_register, uint8_t slot, Hint hint) {
    TypeId type = compiler->has_signature && !as_register ? compiler->signature.result : TYPE_ID_NONE;
    if (type == TYPE_ID_VOID) {
        return (Operand){.kind = OPERAND_NULL};
    }
    ValuePlace place = type == TYPE_ID_NONE ? abi_result_register(!as_register && wants_real(compiler, hint))
                                            : abi_result(compiler->types, &compiler->signature);
    Operand result = load_place(compiler, place, type, slot);
    EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot);
    return result;
}
