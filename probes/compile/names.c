/* What the names in an expression stand for: parameters, registers, globals, enumerators and types. */
#include "base/units.h"
#include "probes/compile/compiler.h"
#include "probes/language/function_name.h"
#include "probes/run/arithmetic.h"
#include "symbols/names/qualified.h"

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

static Operand load_named_absent(Compiler *compiler, const Expression *node, TypeId id, uint8_t slot) {
    compiler->absent_name = node->name;
    return load_absent(compiler, id, slot);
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

static Operand load_result(Compiler *compiler, bool as_register, uint8_t slot, Hint hint) {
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

static Operand typed_constant(Compiler *compiler, int64_t value, TypeId id) {
    Type type = type_get(compiler->types, id);
    if (!type_is_scalar(type) || type.kind == TYPE_FLOAT) {
        return constant_of((uint64_t)value, TYPE_ID_I64);
    }
    bool is_signed = type_is_signed(compiler->types, type);
    return constant_of(extend_bits((uint64_t)value, (unsigned)type.size * 8, is_signed), id);
}

bool find_enumerator(Compiler *compiler, TypeId id, Str name, Operand *found) {
    Type type = type_get(compiler->types, id);
    for (uint32_t i = 0; type.kind == TYPE_ENUM && i < type.member_count; i++) {
        TypeMember member = type_member(compiler->types, id, i);
        Str own = str_from(type_table_name(compiler->types, member.name));
        if (str_equal(qualified_split(name).own, own)) {
            *found = typed_constant(compiler, member.offset, id);
            return true;
        }
    }
    return false;
}

static bool find_module(Compiler *compiler, Str name, ProbeModule *module) {
    if (!compiler->target) {
        return COMPILE_ERROR(compiler, name, "a stored call has only its captured fields, and no modules");
    }
    *module = compiler->target->module;
    if (!name.size || probe_module_matches(name, str_from(module->name)) ||
        (compiler->finder && compiler->finder->find(compiler->finder->context, name, module))) {
        return true;
    }
    return COMPILE_ERROR(compiler, name,
                         "the module `%.*s` is not loaded when this function's is; check its name",
                         STR_ARG(name));
}

static void offer_all(Suggestions *near, StringList *names) {
    for (size_t i = 0; i < names->count; i++) {
        suggest_offer(near, str_from(names->items[i]));
    }
    vector_free(names);
}

static bool has_unnamed_absent(const SymbolSignature *signature) {
    bool has = false;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        has |= !signature->parameters[i].name && signature->parameters[i].presence == VALUE_ABSENT;
    }
    return has;
}

static void describe_function(Compiler *compiler, Text *out) {
    if (compiler->target->point) {
        describe_point(compiler, out);
    } else if (compiler->has_signature) {
        text_add(out, "\n  the function is ");
        symbol_format_signature(compiler->types, compiler->target->function.name, &compiler->signature, out);
        text_add(out, has_unnamed_absent(&compiler->signature)
                          ? "\n  a parameter that optimised code does not use has neither a name nor a value"
                          : "");
    } else {
        text_add(out,
                 "\n  no types are known for this function: use arg0, arg1 and so on, with casts such as "
                 "(wchar_t*)arg0");
    }
}

static bool unknown_name(Compiler *compiler, const Expression *node, SymbolModule *module, Hint hint) {
    Suggestions near = suggest_for(node->name);
    StringList names = {0};
    for (size_t i = 0; compiler->has_signature && i < compiler->signature.parameter_count; i++) {
        vector_push(&names, compiler->signature.parameters[i].name);
    }
    Type hinted = type_get(compiler->types, hint.type);
    for (uint32_t i = 0; hinted.kind == TYPE_ENUM && i < hinted.member_count; i++) {
        vector_push(&names,
                    type_table_name(compiler->types, type_member(compiler->types, hint.type, i).name));
    }
    static const char *const words[] = {"args", "ret", "stack", "duration", "last_error", "tid"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        vector_push(&names, str_equal(node->name, str_from(words[i])) ? "" : words[i]);
    }
    offer_all(&near, &names);
    if (!near.count && !compiler->brief_errors) {
        symbol_global_names(module, &names);
        offer_all(&near, &names);
    }
    if (near.count && str_equal(str_from(near.names[0]), node->name)) {
        return COMPILE_ERROR(compiler, node->name,
                             "`%.*s` is in the PDB, but the linker left it out of the program as unused",
                             STR_ARG(node->name));
    }
    Text more = {0};
    if (!node->module.size && !compiler->brief_errors) {
        describe_function(compiler, &more);
    }
    COMPILE_ERROR(compiler, node->name, "no %s `%.*s`%s%s",
                  node->module.size         ? "global"
                  : compiler->target->point ? "variable"
                                            : "parameter or global",
                  STR_ARG(node->name), suggest_phrase(&near), text_cstr(&more));
    text_free(&more);
    return false;
}

/* A function's name gives its address, to compare with a pointer. */
static bool find_function_address(const ProbeModule *module, Str name, Operand *found) {
    SymbolFunctionList functions = {0};
    symbol_find_functions(module->symbols, name, &functions);
    bool unique = functions.count == 1;
    if (unique) {
        *found = constant_of(module->base + functions.items[0].rva, TYPE_ID_VOID_POINTER);
    }
    vector_free(&functions);
    return unique;
}

/* A name with a module stands for itself alone. */
static ScopedName names_for(const Compiler *compiler, const Expression *node) {
    return scoped_name(node->module.size ? NULL : compiler->target->function.name, node->name);
}

static bool load_global(Compiler *compiler, const Expression *node, uint64_t base, SymbolGlobal global,
                        Operand *result) {
    if (global.thread_local) {
        return COMPILE_ERROR(
            compiler, node->name,
            "`%.*s` is thread-local, which a probe cannot read; capture an argument that points to it",
            STR_ARG(node->name));
    }
    EMIT(compiler, OP_CONSTANT, result->slot, .value = base + global.rva);
    *result = (Operand){OPERAND_MEMORY, global.type ? global.type : TYPE_ID_I64, result->slot,
                        .untyped = !global.type};
    return true;
}

static bool is_field_of_this(Compiler *compiler, const Expression *node) {
    const SymbolSignature *signature = &compiler->signature;
    TypeMember field;
    return !node->module.size && compiler->has_signature && signature->has_this &&
           signature->parameter_count &&
           type_find_field(compiler->types, type_get(compiler->types, signature->parameters[0].type).target,
                           node->name, &field);
}

bool compile_global(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result) {
    ProbeModule module;
    if (!find_module(compiler, node->module, &module)) {
        return false;
    }
    Str name;
    for (ScopedName names = names_for(compiler, node); scoped_name_next(&names, &name);) {
        SymbolGlobal global;
        int64_t value = 0;
        TypeId type = TYPE_ID_NONE;
        if (symbol_find_global(module.symbols, compiler->types, name, &global)) {
            result->slot = slot;
            return load_global(compiler, node, module.base, global, result);
        }
        if (symbol_find_constant(module.symbols, compiler->types, name, &value, &type)) {
            *result = typed_constant(compiler, value, type);
            return true;
        }
    }
    if (is_field_of_this(compiler, node)) {
        return COMPILE_ERROR(compiler, node->name, "`%.*s` is a field; write `this->%.*s`",
                             STR_ARG(node->name), STR_ARG(node->name));
    }
    return find_function_address(&module, node->name, result) ||
           unknown_name(compiler, node, module.symbols, hint);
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

static bool unknown_type(Compiler *compiler, const Expression *cast, SymbolModule *module) {
    static const char *const common[] = {
        "char",    "wchar_t",  "int",      "unsigned", "float",  "double", "size_t",  "int32_t",
        "int64_t", "uint32_t", "uint64_t", "DWORD",    "HANDLE", "LPCSTR", "LPCWSTR", "UNICODE_STRING"};
    Suggestions near = suggest_for(cast->name);
    StringList names = {0};
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        vector_push(&names, common[i]);
    }
    if (module && !compiler->brief_errors) {
        symbol_type_names(module, &names);
    }
    offer_all(&near, &names);
    const char *advice = cast->module.size ? "; `sonde type` lists a module's types"
                                           : "; for a type from another module's PDB, write (MODULE!TYPE*)";
    return COMPILE_ERROR(compiler, cast->name, "no type `%.*s`%s%s%s", STR_ARG(cast->name),
                         module ? " in " : "", module ? symbol_module_name(module) : "",
                         near.count ? suggest_phrase(&near) : advice);
}

bool find_cast_type(Compiler *compiler, const Expression *cast, TypeId *type) {
    TypeTable *types = compiler->types;
    ProbeModule module = {0};
    if ((compiler->target || cast->module.size) && !find_module(compiler, cast->module, &module)) {
        return false;
    }
    /* A program may have its own POINT, but not its own wchar_t, which C's PDBs call an unsigned short. */
    TypeId built_in = type_built_in(types, cast->name);
    bool fixed = built_in != TYPE_ID_NONE && !type_is_record(type_get(types, built_in));
    *type = TYPE_ID_NONE;
    if (!fixed && module.symbols) {
        Str name;
        for (ScopedName names = names_for(compiler, cast); !*type && scoped_name_next(&names, &name);) {
            *type = symbol_find_type(module.symbols, types, name);
        }
    }
    if (*type == TYPE_ID_NONE || (built_in && type_get(types, *type).flags & TYPE_OPAQUE)) {
        *type = built_in;
    }
    if (*type == TYPE_ID_NONE) {
        return unknown_type(compiler, cast, module.symbols);
    }
    for (uint64_t i = 0; i < cast->integer; i++) {
        *type = type_pointer_to(types, *type);
    }
    return true;
}
