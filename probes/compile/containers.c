/* The code that reads a container (container_shape.h) for what it holds. */
#include "probes/compile/formula.h"

/* No count reaches this, the size of the address space, unless the container is torn or freed. */
#define IMPOSSIBLE_COUNT (1ull << 47)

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

/* What is in a register has no address, so only some formulas compile for it. */
static bool works_in_register(Compiler *compiler, Operand operand, const Container *container) {
    if (operand.kind == OPERAND_BYTES &&
        operand.value + operand_type(compiler, operand).size > sizeof(uint64_t)) {
        return false;
    }
    Formula formula = container->first.root ? container->first : container->item;
    FormulaScope scope = {container, operand_part(operand, container->self), operand.slot};
    CompilerMark mark = compiler_mark(compiler);
    Operand result;
    bool works = !formula.root || container->kind == CONTAINER_VARIANT ||
                 (compile_formula(compiler, scope, formula, operand.slot + 1, &result) &&
                  (!container->first.root || formula_number(compiler, formula, &result, operand.slot + 1)));
    compiler->code[compiler->half].count = mark.instructions[compiler->half];
    return works;
}

const Container *operand_container(Compiler *compiler, Operand operand) {
    const Container *container = container_of(compiler->types, operand.type);
    bool is_readable = !container->kind || container->kind == CONTAINER_POINTER ||
                       operand.kind == OPERAND_MEMORY ||
                       ((operand.kind == OPERAND_BYTES || operand.kind == OPERAND_PIECES) &&
                        works_in_register(compiler, operand, container));
    compiler->rule_problem = compiler->rule_problem ? compiler->rule_problem : container->problem;
    return is_readable ? container : container_of(compiler->types, TYPE_ID_NONE);
}

static FormulaScope scope_of(Compiler *compiler, Operand whole) {
    const Container *container = container_of(compiler->types, whole.type);
    return (FormulaScope){container, operand_part(whole, container->self), whole.slot};
}

/* The formula compiled on trial, so it can fail only for want of slots. Its value is then null. */
static Operand load_formula(Compiler *compiler, FormulaScope scope, Formula formula, TypeId type,
                            uint8_t slot) {
    Operand result;
    if (compile_formula(compiler, scope, formula, slot, &result)) {
        return result.kind == OPERAND_CONSTANT ? load_scalar(compiler, result, slot) : result;
    }
    EMIT(compiler, OP_NULL, .to = slot);
    return (Operand){OPERAND_MEMORY, type, .slot = slot};
}

void load_container_number(Compiler *compiler, Operand whole, Formula formula, uint8_t slot) {
    Operand result = load_formula(compiler, scope_of(compiler, whole), formula, TYPE_ID_U64, slot);
    if (!formula_number(compiler, formula, &result, slot)) {
        EMIT(compiler, OP_NULL, .to = slot);
    }
}

static uint8_t character_width(Type type) {
    return type.kind == TYPE_CHAR && type.size <= 2 ? (uint8_t)type.size : 0;
}

/* The string class that the operand is, or points to; else NULL. */
static const Container *string_of(Compiler *compiler, Operand operand) {
    Type type = operand_type(compiler, operand);
    const Container *string = type.kind == TYPE_POINTER ? container_of(compiler->types, type.target)
                                                        : operand_container(compiler, operand);
    return string->kind == CONTAINER_STRING ? string : NULL;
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
    const Container *string = string_of(compiler, operand);
    if (string) {
        return (uint8_t)type_get(types, string->item_type).size;
    }
    return type.kind == TYPE_POINTER ? character_width(type_get(types, type.target)) : 0;
}

void apply_constant(Compiler *compiler, uint8_t slot, Operator operation, uint64_t value) {
    EMIT(compiler, OP_CONSTANT, slot + 1, .value = value);
    EMIT(compiler, OP_INTEGER, slot, slot + 1, 8, .count = (uint16_t)operation);
}

void null_unless_below(Compiler *compiler, uint8_t slot, uint64_t limit) {
    EMIT(compiler, OP_CONSTANT, slot + 1, .value = limit);
    EMIT(compiler, OP_BOUND, slot, .from = slot + 1);
}

Instruction load_text(Compiler *compiler, Operand operand, uint8_t slot) {
    Instruction text = {.from = slot, .size = text_width(compiler, operand), .flags = FLAG_COUNTED};
    Type type = operand_type(compiler, operand);
    const Container *shape = string_of(compiler, operand);
    if (operand.kind == OPERAND_COUNTED) {
        text.from = operand.slot;
    } else if (shape) {
        /* `slot` may be the one that holds the string's own address, so it is written last. */
        Operand string = type.kind == TYPE_POINTER ? operand_target(compiler, operand, slot) : operand;
        if (shape->count.root) {
            load_container_number(compiler, string, shape->count, slot + 1);
        } else {
            text = (Instruction){.from = slot, .size = text.size, .limit = UINT32_MAX};
        }
        load_container_number(compiler, string, shape->first, slot + 2);
        EMIT(compiler, OP_OFFSET, slot, .from = slot + 2);
    } else {
        /* C code often declares a trailing array of one, and allocates more. */
        text.limit = type.kind == TYPE_ARRAY && type.count > 1 ? type.count : UINT32_MAX;
        text.flags = 0;
        load_scalar(compiler, operand, slot);
    }
    return text;
}

Operand unwrap_pointer(Compiler *compiler, Operand operand) {
    const Container *shape = container_of(compiler->types, operand.type);
    return shape->kind == CONTAINER_POINTER ? operand_part(operand, shape->first_field) : operand;
}

Operand load_part(Compiler *compiler, Operand whole, const ContainerPart *part, uint8_t slot) {
    FormulaScope scope = scope_of(compiler, whole);
    if (part->condition.root) {
        load_container_number(compiler, whole, part->condition, slot + 1);
    }
    Operand value =
        part->value.root
            ? operand_move(compiler, load_formula(compiler, scope, part->value, part->type, slot + 2), slot)
            : operand_field(compiler, operand_move(compiler, scope.self, slot), part->member);
    if (part->condition.root && value.kind == OPERAND_COUNTED) {
        load_container_number(compiler, whole, part->condition, slot + 2); /* the length took its slot */
    }
    if (part->condition.root) {
        EMIT(compiler, OP_NULL_UNLESS, slot, .from = (uint8_t)(slot + 1 + (value.kind == OPERAND_COUNTED)));
    }
    return value;
}

Operand unwrap_value(Compiler *compiler, Operand operand) {
    enum { MOST_WRAPPERS = 4 };
    for (int i = 0; i < MOST_WRAPPERS && operand_container(compiler, operand)->kind == CONTAINER_VALUE; i++) {
        const ContainerPart *part = container_of(compiler->types, operand.type)->parts;
        operand = operand_move(compiler, load_part(compiler, operand, part, operand.slot + 1), operand.slot);
    }
    return operand;
}

bool load_number(Compiler *compiler, const Expression *node, Operand *operand, uint8_t slot) {
    if (operand->kind == OPERAND_LITERAL && operand->text.size == 1) {
        *operand = constant_of((uint8_t)operand->text.data[0], TYPE_ID_I32);
    }
    *operand = unwrap_pointer(compiler, unwrap_value(compiler, *operand));
    Type type = operand_type(compiler, *operand);
    bool text = operand->kind == OPERAND_LITERAL || operand->kind == OPERAND_COUNTED;
    bool decays = type.kind == TYPE_ARRAY && operand->kind == OPERAND_MEMORY;
    if (text || !(type_is_scalar(type) || decays || operand->kind == OPERAND_NULL)) {
        bool textual = text || text_width(compiler, *operand);
        return type_error(compiler, node, *operand,
                          textual ? "where a number is needed; compare text with == 'text' or ~ 'wild*card'"
                                  : "where a number is needed; name one of its fields");
    }
    *operand = load_scalar(compiler, *operand, slot);
    return true;
}

Operand load_sequence(Compiler *compiler, Operand whole, uint8_t slot) {
    const Container *shape = container_of(compiler->types, whole.type);
    uint8_t count = slot + SEQUENCE_COUNT;
    uint8_t first = slot + SEQUENCE_FIRST;
    whole = operand_move(compiler, whole, slot);
    if (shape->count.root || shape->walk == WALK_ARRAY) {
        load_container_number(compiler, whole, shape->count.root ? shape->count : shape->end, count);
    }
    if (shape->first.root) {
        load_container_number(compiler, whole, shape->first, first);
    }
    if (shape->walk == WALK_LIST || shape->walk == WALK_TREE) {
        if (shape->end.root) {
            load_container_number(compiler, whole, shape->end, first + 1);
        } else {
            EMIT(compiler, OP_CONSTANT, .to = first + 1);
        }
    }
    uint8_t spare = slot + SEQUENCE_SLOTS;
    if (!shape->count.root && shape->walk == WALK_ARRAY) {
        EMIT(compiler, OP_INTEGER, count, first, 8, .count = OPERATOR_SUBTRACT);
        EMIT(compiler, OP_CONSTANT, spare, .value = type_get(compiler->types, shape->item_type).size);
        EMIT(compiler, OP_INTEGER, count, spare, 8, FLAG_SIGNED, .count = OPERATOR_DIVIDE);
    } else if (!shape->count.root) {
        EMIT(compiler, OP_COUNT_NODES, count, first, .flags = shape->walk == WALK_TREE ? FLAG_TREE : 0,
             .next = shape->next_offset, .left = shape->left_offset);
    }
    EMIT(compiler, OP_CONSTANT, spare, .value = IMPOSSIBLE_COUNT);
    EMIT(compiler, OP_BOUND, count, .from = spare);
    return whole;
}

Operand load_item(Compiler *compiler, Operand sequence, uint8_t slot) {
    FormulaScope scope = scope_of(compiler, sequence);
    const Container *shape = scope.container;
    uint8_t first = sequence.slot + SEQUENCE_FIRST;
    scope.index_slot = slot;
    EMIT(compiler, OP_BOUND, slot, .from = sequence.slot + SEQUENCE_COUNT);
    if (shape->walk == WALK_ARRAY) {
        apply_constant(compiler, slot, OPERATOR_MULTIPLY, type_get(compiler->types, shape->item_type).size);
        EMIT(compiler, OP_INTEGER, slot, first, 8, .count = OPERATOR_ADD);
        return (Operand){OPERAND_MEMORY, shape->item_type, .slot = slot};
    }
    if (shape->walk != WALK_INDEXED) {
        EMIT(compiler, OP_NODE, slot, first, .flags = shape->walk == WALK_TREE ? FLAG_TREE : 0,
             .next = shape->next_offset, .left = shape->left_offset);
        scope.self = (Operand){OPERAND_MEMORY, shape->node_type, .slot = slot};
    }
    return operand_move(compiler, load_formula(compiler, scope, shape->item, shape->item_type, slot + 1),
                        slot);
}

static Operand load_query(Compiler *compiler, Operand whole, size_t query) {
    enum { INDEX = 1 + SEQUENCE_SLOTS };
    const Container *shape = container_of(compiler->types, whole.type);
    if (query >= QUERY_FIRST_PART) {
        return load_part(compiler, whole, &shape->parts[query - QUERY_FIRST_PART], 1);
    }
    if (shape->kind == CONTAINER_STRING) {
        if (!(load_text(compiler, whole, 1).flags & FLAG_COUNTED)) {
            EMIT(compiler, OP_CONSTANT, 2, .value = UINT64_MAX);
        }
        return query == QUERY_COUNT ? number_in(2, TYPE_ID_U64)
                                    : (Operand){OPERAND_MEMORY, shape->item_type, .slot = 1};
    }
    if (shape->kind != CONTAINER_SEQUENCE) {
        return unwrap_pointer(compiler, whole);
    }
    Operand sequence = load_sequence(compiler, whole, 1);
    if (query == QUERY_COUNT) {
        return number_in(1 + SEQUENCE_COUNT, TYPE_ID_U64);
    }
    EMIT(compiler, OP_RESTORE, INDEX, .count = 2);
    return load_item(compiler, sequence, INDEX);
}

void container_write_program(TypeTable *types, TypeId type, size_t query, Text *out) {
    Compiler compiler = {.types = types};
    EMIT(&compiler, OP_RESTORE, 0, .count = 1);
    Operand result = load_query(&compiler, (Operand){OPERAND_MEMORY, .type = type}, query);
    if (result.kind == OPERAND_MEMORY && !result.bit_size) {
        EMIT(&compiler, OP_OFFSET, 0, result.slot, .value = result.value);
    } else {
        Type number = operand_type(&compiler, load_scalar(&compiler, result, 0));
        if (number.kind == TYPE_FLOAT && number.size == 4) {
            EMIT(&compiler, OP_CONVERT, .count = CONVERT_DOUBLE_TO_FLOAT);
        }
    }
    EMIT(&compiler, OP_CARRY, .count = 1);
    program_write(&compiler, (ProbeProgram){0}, out);
    compiler.types = NULL;
    compiler_free(&compiler);
}
