/* What the names in an expression stand for: parameters, registers, the call's own values, and then globals.
 */
#include "base/units.h"
#include "probes/compile/compiler.h"

enum { MOST_ARGUMENTS = 128 };

static const char *const integer_registers[] = {"rcx", "rdx", "r8", "r9"};

static bool is_name(const Expression *node, const char *name) {
    return !node->module.size && str_equal(node->name, str_from(name));
}

/* The N of a name such as argN, if it is below the limit. */
static bool is_numbered(const Expression *node, Str prefix, uint64_t limit, uint64_t *number) {
    return !node->module.size && str_starts_with(node->name, prefix) &&
           parse_u64(str_slice(node->name, prefix.size, node->name.size), number) && *number < limit;
}

static bool find_parameter(const Compiler *compiler, const Expression *node, uint64_t *index) {
    for (*index = 0; compiler->has_signature && *index < compiler->signature.parameter_count; ++*index) {
        const char *name = compiler->signature.parameters[*index].name;
        if (name && is_name(node, name)) {
            return true;
        }
    }
    *index = 0;
    bool may_have_this = !compiler->has_signature || compiler->signature.has_this;
    return (may_have_this && is_name(node, "this")) || is_numbered(node, STR("arg"), MOST_ARGUMENTS, index);
}

static bool find_register(const Expression *node, ValuePlace *place) {
    uint64_t number = 0;
    for (uint32_t i = 0; i < COUNT_OF(integer_registers); i++) {
        if (is_name(node, integer_registers[i])) {
            *place = abi_slot(i, false);
            return true;
        }
    }
    if (is_numbered(node, STR("xmm"), 6, &number)) {
        *place = abi_slot((uint32_t)number, true);
        return true;
    }
    *place = (ValuePlace){.part_count = 1, .part_size = 8, .offsets = {offsetof(CallState, entry_sp)}};
    return is_name(node, "rsp");
}

bool name_is_argument(Compiler *compiler, const Expression *node) {
    uint64_t index = 0;
    ValuePlace place;
    return node->kind == EXPRESSION_NAME && !compiler->spec->last_line &&
           (find_parameter(compiler, node, &index) || find_register(node, &place));
}

static Operand load_named_absent(Compiler *compiler, const Expression *node, TypeId id, uint8_t slot) {
    compiler->absent_name = node->name;
    return load_absent(compiler, id, slot);
}

static Operand load_state(Compiler *compiler, size_t offset, TypeId type, uint8_t slot) {
    uint8_t size = (uint8_t)type_get(compiler->types, type).size;
    EMIT(compiler, OP_GATHER, slot, 0, size, .value = offset);
    return (Operand){.kind = OPERAND_BYTES, .type = type, .slot = slot};
}

static Operand load_leave_value(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint) {
    if (is_name(node, "duration")) {
        compiler->uses_duration = true;
        EMIT(compiler, OP_REGISTER, slot, .value = offsetof(CallState, duration_ns));
        return number_in(slot, TYPE_ID_I64);
    }
    if (is_name(node, "last_error")) {
        Operand error = load_state(compiler, offsetof(CallState, last_error), TYPE_ID_ULONG, slot);
        EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot);
        return error;
    }
    if (is_name(node, "ret") && compiler->has_signature && compiler->signature.result != TYPE_ID_VOID &&
        compiler->signature.result_presence == VALUE_ABSENT) {
        return load_named_absent(compiler, node, compiler->signature.result, slot);
    }
    return load_result(compiler, is_name(node, "rax"), slot, hint);
}

static bool no_such_argument(Compiler *compiler, const Expression *node) {
    Text function = {0};
    describe_function(compiler, &function);
    size_t count = compiler->signature.parameter_count;
    COMPILE_ERROR(compiler, node->name, "no `%.*s`: there %s %zu, counted from arg0%s", STR_ARG(node->name),
                  count == 1 ? "is" : "are", count, compiler->brief_errors ? "" : text_cstr(&function));
    text_free(&function);
    return false;
}

static bool is_absent(const Compiler *compiler, const Expression *node, size_t index) {
    if (!compiler->has_signature || index >= compiler->signature.parameter_count) {
        return false;
    }
    const SymbolParameter *parameter = &compiler->signature.parameters[index];
    bool by_position = !parameter->name || !is_name(node, parameter->name);
    return parameter->presence == VALUE_ABSENT || (parameter->position_unsure && by_position);
}

bool compile_name(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result) {
    const SymbolSignature *signature = &compiler->signature;
    uint64_t index = 0;
    ValuePlace place;
    if (compiler->spec->last_line && node->needs_leave) {
        *result = load_leave_value(compiler, node, slot, hint);
        EMIT(compiler, OP_NULL_IF_UNWOUND,
             .to = slot); /* a span that did not reach its end has no duration */
        return true;
    }
    if (compiler->target && compiler->target->point && !is_name(node, "tid")) {
        return compile_point_name(compiler, node, slot, hint, result);
    }
    if (node->needs_leave) {
        *result = load_leave_value(compiler, node, slot, hint);
    } else if (find_parameter(compiler, node, &index)) {
        if (compiler->has_signature && index >= signature->parameter_count && !signature->variadic &&
            !signature->approximate) {
            return no_such_argument(compiler, node);
        }
        *result = is_absent(compiler, node, (size_t)index)
                      ? load_named_absent(compiler, node, signature->parameters[index].type, slot)
                      : load_argument(compiler, (size_t)index, slot, hint);
    } else if (find_register(node, &place)) {
        *result = load_place(compiler, place, TYPE_ID_NONE, slot);
    } else if (is_name(node, "tid")) {
        *result = load_state(compiler, offsetof(CallState, tid), TYPE_ID_ULONG, slot);
    } else if (node->module.size || !find_enumerator(compiler, hint.type, node->name, result)) {
        return compile_global(compiler, node, slot, hint, result);
    }
    return true;
}
