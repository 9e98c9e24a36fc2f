/* An expression by its kind, and in the half of the call that can read it: what the return needs of the entry
 * is carried there. */
#include "probes/compile/formula.h"
#include "probes/run/arithmetic.h"
#include "symbols/classes.h"

/* The most slots that one step uses above its own: an aggregate of four vectors, or a string. */
enum { WORKING_SLOTS = 10 };

static bool find_scoped_type(Compiler *compiler, const Expression *cast, TypeId *id) {
    *id = formula_type(compiler->types, compiler->scope->container, cast->name);
    for (uint64_t i = 0; *id && i < cast->integer; i++) {
        *id = type_pointer_to(compiler->types, *id);
    }
    return *id || COMPILE_ERROR(compiler, cast->name, "no type `%.*s`", STR_ARG(cast->name));
}

/* As in C++, a cast between pointers to a class and to its base moves the address, unless that is null. */
static void move_to_class(Compiler *compiler, Operand pointer, TypeId wanted) {
    TypeId from = operand_type(compiler, pointer).target, to = type_get(compiler->types, wanted).target;
    int64_t up = 0, down = 0;
    if (!symbol_base_offset(compiler->types, from, to, &up)) {
        (void)symbol_base_offset(compiler->types, to, from, &down);
    }
    if (up != down) {
        EMIT(compiler, OP_TEST, pointer.slot + 1, .from = pointer.slot);
        apply_constant(compiler, pointer.slot + 1, OPERATOR_MULTIPLY, (uint64_t)(up - down));
        EMIT(compiler, OP_INTEGER, pointer.slot, pointer.slot + 1, 8, .count = OPERATOR_ADD);
    }
}

static bool compile_cast(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    TypeId id = TYPE_ID_NONE;
    if (!(compiler->scope ? find_scoped_type : find_cast_type)(compiler, node, &id) ||
        !compile_expression(compiler, node->left, slot, (Hint){.type = id}, result)) {
        return false;
    }
    Type type = type_get(compiler->types, id);
    if (result->untyped && type.kind != TYPE_VOID) {
        /* As the ABI passes it: in the register if it has a register's size, else by pointer. */
        uint64_t held = result->type == TYPE_ID_DOUBLE ? 16 : 8;
        bool in_register = type.size && type.size <= held && !(type.size & (type.size - 1));
        result->kind = in_register ? result->kind : OPERAND_MEMORY;
        result->type = id;
        result->untyped = false;
        return true;
    }
    if (!type_is_scalar(type)) {
        return result->type == id || COMPILE_ERROR(compiler, node->name,
                                                   "cannot convert to `%.*s`; to read one through a pointer, "
                                                   "write *(%.*s*)",
                                                   STR_ARG(node->name), STR_ARG(node->name));
    }
    if (!load_number(compiler, node->left, result, slot)) {
        return false;
    }
    /* A container's formula may mean reinterpret_cast. */
    if (!compiler->scope && type.kind == TYPE_POINTER &&
        operand_type(compiler, *result).kind == TYPE_POINTER) {
        move_to_class(compiler, *result, id);
    }
    *result = convert_number(compiler, *result, id);
    return true;
}

static bool compile_out(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                        Operand *result) {
    bool was_inside = compiler->inside_out;
    compiler->inside_out = true;
    bool ok = compile_expression(compiler, node->left, slot, hint, result);
    compiler->inside_out = was_inside;
    EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot);
    return ok;
}

static Operand literal_operand(const Expression *node) {
    switch (node->kind) {
    case EXPRESSION_INTEGER:
        return constant_of(node->integer, node->size == 4 ? (node->is_signed ? TYPE_ID_I32 : TYPE_ID_U32)
                                                          : (node->is_signed ? TYPE_ID_I64 : TYPE_ID_U64));
    case EXPRESSION_FLOAT: {
        RealBits value = {.real = node->size == 4 ? (double)(float)node->real : node->real};
        return constant_of(value.bits, node->size == 4 ? TYPE_ID_FLOAT : TYPE_ID_DOUBLE);
    }
    case EXPRESSION_TEXT:
        return (Operand){.kind = OPERAND_LITERAL, .text = node->name};
    default:
        return (Operand){.kind = OPERAND_NULL};
    }
}

bool compile_here(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result) {
    switch (node->kind) {
    case EXPRESSION_NAME:
        return compile_name(compiler, node, slot, hint, result);
    case EXPRESSION_FIELD:
    case EXPRESSION_INDEX:
    case EXPRESSION_COUNTED:
    case EXPRESSION_BYTES:
        return compile_part_of(compiler, node, slot, result);
    case EXPRESSION_UNDER:
        return compile_under(compiler, node, slot, result);
    case EXPRESSION_SIZEOF:
        return COMPILE_ERROR(
            compiler, node->text,
            "the size of `%.*s` is not known here; write the number, which `sonde type` gives",
            STR_ARG(node->name));
    case EXPRESSION_CAST:
        return compile_cast(compiler, node, slot, result);
    case EXPRESSION_OUT:
        return compile_out(compiler, node, slot, hint, result);
    case EXPRESSION_UNARY:
        return compile_unary(compiler, node, slot, result);
    case EXPRESSION_BINARY:
        return compile_binary(compiler, node, slot, result);
    case EXPRESSION_SELECTION:
        return compile_selection(compiler, node, slot, result);
    default:
        *result = literal_operand(node);
        return true;
    }
}

static uint16_t slots_held(Compiler *compiler, Operand operand) {
    switch (operand.kind) {
    case OPERAND_BYTES:
        return (uint16_t)MIN((operand.value + operand_type(compiler, operand).size + 7) / 8, WORKING_SLOTS);
    case OPERAND_COUNTED:
        return 2;
    default:
        return operand.kind == OPERAND_NUMBER || operand.kind == OPERAND_MEMORY;
    }
}

/* Computes the value in the enter half and stores it. Inside out(), memory is left to be read later. */
static bool carry(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint) {
    CarriedValue value = {node, .inside_out = compiler->inside_out, .hinted = hint.type,
                          .first = (uint16_t)(compiler->carried_slots + 1)};
    compiler->half = HALF_ENTER;
    bool ok = compile_here(compiler, node, slot, hint, &value.operand);
    if (ok && !compiler->inside_out && value.operand.kind == OPERAND_MEMORY && !value.operand.untyped &&
        type_is_scalar(operand_type(compiler, value.operand))) {
        value.operand = load_scalar(compiler, value.operand, slot);
    }
    if (ok && value.operand.kind == OPERAND_PIECES) { /* its registers will have changed */
        value.operand = type_is_scalar(operand_type(compiler, value.operand))
                            ? load_scalar(compiler, value.operand, slot)
                            : load_absent(compiler, value.operand.type, slot);
    }
    for (uint16_t i = 0; ok && i < slots_held(compiler, value.operand); i++) {
        EMIT(compiler, OP_CARRY, 0, (uint8_t)(slot + i), .count = (uint16_t)++compiler->carried_slots);
    }
    compiler->half = HALF_LEAVE;
    vector_push(&compiler->carried, value);
    return ok &&
           (compiler->carried_slots < PROBE_MOST_CARRIED ||
            COMPILE_ERROR(compiler, node->text,
                          "a probe can keep at most %d values from a call's entry until its return; use "
                          "fewer in out() and beside `ret` or `duration`",
                          PROBE_MOST_CARRIED - 1));
}

static bool compile_carried(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                            Operand *result) {
    size_t index = 0;
    for (; index < compiler->carried.count; index++) {
        const CarriedValue *earlier = &compiler->carried.items[index];
        if (str_equal(earlier->expression->text, node->text) && earlier->inside_out == compiler->inside_out &&
            earlier->hinted == hint.type) {
            break;
        }
    }
    if (index == compiler->carried.count && !carry(compiler, node, slot, hint)) {
        return false;
    }
    const CarriedValue *value = &compiler->carried.items[index];
    *result = value->operand;
    result->slot = slot;
    for (uint16_t i = 0; i < slots_held(compiler, *result); i++) {
        EMIT(compiler, OP_RESTORE, (uint8_t)(slot + i), .count = value->first + i);
    }
    return true;
}

bool compile_expression(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                        Operand *result) {
    if (slot + WORKING_SLOTS > MACHINE_SLOTS) {
        return COMPILE_ERROR(compiler, node->text,
                             "this expression is nested too deeply; split it into several");
    }
    if (node == compiler->key_node) {
        *result = operand_move(compiler, compiler->key, slot);
        return true;
    }
    if (compiler->scope) {
        return compile_in_scope(compiler, node, slot, hint, result);
    }
    if (compiler->find_stored && compiler->find_stored(compiler, node, slot, hint, result)) {
        return true;
    }
    bool from_entry =
        compiler->half == HALF_LEAVE && node->needs_entry && !node->needs_leave &&
        (!compiler->inside_out || name_is_argument(compiler, node) || node->kind == EXPRESSION_UNDER);
    return from_entry ? compile_carried(compiler, node, slot, hint, result)
                      : compile_here(compiler, node, slot, hint, result);
}

bool compile_condition(Compiler *compiler, const Expression *condition) {
    if (condition->kind == EXPRESSION_BINARY && condition->operation == OPERATOR_AND) {
        return compile_condition(compiler, condition->left) && compile_condition(compiler, condition->right);
    }
    compiler->half = condition->needs_leave && !compiler->find_stored ? HALF_LEAVE : HALF_ENTER;
    if (!compile_test(compiler, condition, 0)) {
        return false;
    }
    EMIT(compiler, .opcode = OP_REQUIRE);
    return true;
}
