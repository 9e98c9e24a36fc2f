/* What names stand for inside a function: its variables there, any register, and then globals. */
#include "base/units.h"
#include "probes/compile/compiler.h"

static bool find_variable(const Compiler *compiler, Str name, uint64_t *index) {
    for (*index = 0; *index < compiler->signature.parameter_count; ++*index) {
        if (str_equal(str_from(compiler->signature.parameters[*index].name), name)) {
            return true;
        }
    }
    return false;
}

static bool is_numbered(Str name, Str prefix, uint64_t *number) {
    return str_starts_with(name, prefix) && parse_u64(str_slice(name, prefix.size, name.size), number);
}

static bool find_register(Str name, uint64_t *number) {
    enum { VECTOR_REGISTERS = 16 };
    static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8",
                                        "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
    if (is_numbered(name, STR("xmm"), number) && *number < VECTOR_REGISTERS) {
        *number += LOCATION_XMM0;
        return true;
    }
    for (*number = 0; *number < COUNT_OF(names); ++*number) {
        if (str_equal(name, str_from(names[*number]))) {
            return true;
        }
    }
    return false;
}

static Operand load_variable(Compiler *compiler, const Expression *node, size_t index, uint8_t slot,
                             Hint hint) {
    Operand value = load_argument(compiler, index, slot, hint);
    if (compiler->signature.parameters[index].presence == VALUE_ABSENT && value.kind != OPERAND_PIECES) {
        compiler->absent_name = node->name;
    }
    return value;
}

static bool compile_variable(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                             Operand *result) {
    uint64_t number = 0;
    if (node->module.size) {
        return compile_global(compiler, node, slot, hint, result);
    }
    if (node->needs_leave) { /* a function's probe may ask for it, but an inlined copy does not return */
        *result = load_absent(compiler,
                              str_equal(node->name, STR("ret")) && compiler->signature.result != TYPE_ID_VOID
                                  ? compiler->signature.result
                                  : TYPE_ID_NONE,
                              slot);
    } else if (find_variable(compiler, node->name, &number) ||
               (is_numbered(node->name, STR("arg"), &number) &&
                number < MIN(compiler->declared_count, compiler->signature.parameter_count))) {
        *result = load_variable(compiler, node, (size_t)number, slot, hint);
    } else if (find_register(node->name, &number)) {
        /* In a function's probe it means an argument, and an inlined copy has those elsewhere. */
        *result = compiler->target->point->is_inlined_copy
                      ? load_absent(compiler, TYPE_ID_NONE, slot)
                      : load_place(compiler, abi_point_register((uint32_t)number), TYPE_ID_NONE, slot);
    } else if (!find_enumerator(compiler, hint.type, node->name, result)) {
        return compile_global(compiler, node, slot, hint, result);
    }
    return true;
}

bool compile_point_name(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                        Operand *result) {
    if (!compiler->inside_out || !compiler->spec->last_line) {
        return compile_variable(compiler, node, slot, hint, result);
    }
    SymbolSignature at_start = compiler->signature;
    compiler->signature = compiler->end_signature;
    compiler->point = compiler->point->end ? compiler->point->end : compiler->point;
    bool ok = compile_variable(compiler, node, slot, hint, result);
    compiler->signature = at_start;
    compiler->point = compiler->target->point;
    EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot); /* before it is taken for an address */
    return ok;
}

bool point_captures(const Compiler *compiler, CaptureKind kind, size_t index) {
    const SymbolVariableList *variables = &compiler->target->point->variables;
    const char *name = compiler->signature.parameters[index].name;
    bool is_parameter = index < compiler->declared_count;
    for (size_t i = 0; name && i < variables->count; i++) {
        is_parameter |= variables->items[i].is_parameter && strcmp(variables->items[i].name, name) == 0;
    }
    return name && is_parameter == (kind == CAPTURE_ARGS);
}
