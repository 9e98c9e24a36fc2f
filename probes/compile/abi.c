#include "probes/compile/abi.h"

#include "probes/shared/call_state.h"
#include "probes/shared/hit_state.h"

enum { INTEGER_REGISTERS = 4, VECTOR_REGISTERS = 6, VECTOR_SIZE = 16, DEEPEST = 8 };

static ValuePlace place_in_state(size_t offset, uint32_t size) {
    return (ValuePlace){.part_count = 1, .part_size = size, .offsets = {(uint32_t)offset}};
}

static uint32_t vector_offset(uint32_t number) {
    return (uint32_t)offsetof(CallState, vectors) + number * VECTOR_SIZE;
}

ValuePlace abi_slot(uint32_t slot, bool in_xmm) {
    if (in_xmm && slot < VECTOR_REGISTERS) {
        return place_in_state(vector_offset(slot), VECTOR_SIZE);
    }
    if (slot < INTEGER_REGISTERS) {
        return place_in_state(offsetof(CallState, registers) + slot * sizeof(uint64_t), 8);
    }
    return (ValuePlace){.on_stack = true, .part_count = 1, .part_size = 8, .offsets = {8 + 8 * slot}};
}

ValuePlace abi_result_register(bool in_xmm) {
    return in_xmm ? place_in_state(offsetof(CallState, result_vectors), VECTOR_SIZE)
                  : place_in_state(offsetof(CallState, result), 8);
}

ValuePlace abi_point_register(uint32_t number) {
    return number >= LOCATION_XMM0
               ? place_in_state(HIT_VECTORS + (number - LOCATION_XMM0) * VECTOR_SIZE, VECTOR_SIZE)
               : place_in_state(HIT_INTEGERS + number * sizeof(uint64_t), 8);
}

bool abi_signature(const ProbeTarget *target, TypeTable *types, SymbolSignature *signature) {
    if (target->point) {
        (void)symbol_signature_at(target->module.symbols, types, &target->point->place,
                                  &target->point->variables, signature);
        return true;
    }
    return target->function.name &&
           symbol_signature_as_called(target->module.symbols, types, &target->function, signature);
}

/* MSVC describes __m128 as a union of that name, and Clang as an array, which C cannot pass otherwise. */
static bool is_vector(TypeTable *types, Type type) {
    return type.size == VECTOR_SIZE &&
           (type.kind == TYPE_ARRAY ||
            str_starts_with(str_from(type_table_name(types, type.name)), STR("__m128")));
}

/* The size of the floats, doubles or vectors of which alone the type is made; 0 if it is not. */
static uint64_t homogeneous_part_size(TypeTable *types, TypeId id, unsigned depth) {
    Type type = type_get(types, id);
    if (depth > DEEPEST || type.size > ABI_MOST_PARTS * VECTOR_SIZE || type.member_count > 2 * DEEPEST) {
        return 0;
    }
    if (type.kind == TYPE_FLOAT || (is_vector(types, type) && type.kind != TYPE_ARRAY)) {
        return type.size;
    }
    if (type.kind == TYPE_ARRAY) {
        return homogeneous_part_size(types, type.target, depth + 1);
    }
    uint64_t part_size = 0;
    for (uint32_t i = 0; type.kind == TYPE_STRUCT && i < type.member_count; i++) {
        TypeId member = type_member(types, id, i).type;
        /* Four floats in a struct too large to be four floats are one of Clang's vectors. */
        bool vector = type.size > VECTOR_SIZE && is_vector(types, type_get(types, member)) &&
                      type_get(types, type_get(types, member).target).size * ABI_MOST_PARTS < type.size;
        uint64_t size = vector ? VECTOR_SIZE : homogeneous_part_size(types, member, depth + 1);
        if (!size || (part_size && size != part_size)) {
            return 0;
        }
        part_size = size;
    }
    return part_size;
}

/* A struct that __vectorcall spreads over vector registers. It has no parts if the type is not one. */
static ValuePlace aggregate_shape(TypeTable *types, const SymbolSignature *signature, TypeId id) {
    if (signature->convention != CALL_VECTORCALL) {
        return (ValuePlace){0};
    }
    Type type = type_get(types, id);
    bool candidate = type.kind == TYPE_STRUCT && !is_vector(types, type);
    uint64_t part_size = candidate ? homogeneous_part_size(types, id, 0) : 0;
    if (!part_size || part_size > VECTOR_SIZE || type.size / part_size > ABI_MOST_PARTS) {
        return (ValuePlace){0};
    }
    return (ValuePlace){.part_count = (uint32_t)(type.size / part_size), .part_size = (uint32_t)part_size};
}

static ValuePlace aggregate_result(TypeTable *types, const SymbolSignature *signature) {
    bool member = signature->has_this && signature->result_by_pointer;
    ValuePlace place = member ? (ValuePlace){0} : aggregate_shape(types, signature, signature->result);
    for (uint32_t i = 0; i < place.part_count; i++) {
        place.offsets[i] = (uint32_t)offsetof(CallState, result_vectors) + i * VECTOR_SIZE;
    }
    return place;
}

/* An aggregate that comes back in vector registers has no hidden pointer to make room for. */
static uint32_t true_slot(TypeTable *types, const SymbolSignature *signature, uint32_t slot) {
    return slot - (signature->result_by_pointer && slot > signature->result_slot &&
                   aggregate_result(types, signature).part_count);
}

static bool is_lone_vector(TypeTable *types, const SymbolSignature *signature, size_t index) {
    const SymbolParameter *parameter = &signature->parameters[index];
    Type type = type_get(types, parameter->type);
    return (type.kind == TYPE_FLOAT || is_vector(types, type)) &&
           true_slot(types, signature, parameter->slot) < VECTOR_REGISTERS;
}

/* Aggregates take, from left to right, the vector registers that other arguments left free. */
static ValuePlace aggregate_parameter(TypeTable *types, const SymbolSignature *signature, size_t index) {
    unsigned free_registers = (1u << VECTOR_REGISTERS) - 1;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        if (is_lone_vector(types, signature, i)) {
            free_registers &= ~(1u << true_slot(types, signature, signature->parameters[i].slot));
        }
    }
    ValuePlace place = {0};
    for (size_t i = 0; i <= index; i++) {
        place = aggregate_shape(types, signature, signature->parameters[i].type);
        if (place.part_count > (uint32_t)__builtin_popcount(free_registers)) {
            place = abi_slot(true_slot(types, signature, signature->parameters[i].slot), false);
            place.by_pointer = true;
            continue;
        }
        for (uint32_t part = 0; part < place.part_count; part++) {
            place.offsets[part] = vector_offset((uint32_t)__builtin_ctz(free_registers));
            free_registers &= free_registers - 1;
        }
    }
    return place;
}

ValuePlace abi_parameter(TypeTable *types, const SymbolSignature *signature, size_t index) {
    if (index >= signature->parameter_count) {
        return abi_slot(signature->slot_count + (uint32_t)(index - signature->parameter_count), false);
    }
    const SymbolParameter *parameter = &signature->parameters[index];
    SymbolLocation location = symbol_slot_location(parameter);
    if (location.kind != LOCATION_NOWHERE) {
        ValuePlace place = abi_point_register(location.base);
        place.by_pointer = location.kind == LOCATION_MEMORY;
        place.displacement = location.offset;
        return place;
    }
    uint32_t slot = true_slot(types, signature, parameter->slot);
    if (aggregate_shape(types, signature, parameter->type).part_count) {
        return aggregate_parameter(types, signature, index);
    }
    if (signature->convention == CALL_VECTORCALL && is_lone_vector(types, signature, index)) {
        return abi_slot(slot, true);
    }
    ValuePlace place = abi_slot(slot, parameter->in_xmm);
    place.by_pointer = parameter->by_pointer;
    return place;
}

ValuePlace abi_result(TypeTable *types, const SymbolSignature *signature) {
    ValuePlace place = aggregate_result(types, signature);
    if (!place.part_count) {
        place = abi_result_register(signature->result_in_xmm);
        place.by_pointer = signature->result_by_pointer;
    }
    return place;
}
