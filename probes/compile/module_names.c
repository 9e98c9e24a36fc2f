/* The names that a module's symbols give: globals, enumerators and types. A name comes here last, so this is
 * also where an unknown one gets its error. */
#include "probes/compile/compiler.h"
#include "probes/language/function_name.h"
#include "probes/run/arithmetic.h"
#include "symbols/names/qualified.h"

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

static void describe_point(const Compiler *compiler, Text *out) {
    size_t count = 0;
    for (size_t i = 0; i < compiler->signature.parameter_count; i++) {
        const char *name = compiler->signature.parameters[i].name;
        if (name) {
            text_printf(out, "%s%s", count++ ? ", " : "\n  the variables there are ", name);
        }
    }
    text_add(out, count ? "" : "\n  no variable is known there; a register, such as rbx, can be captured");
}

void describe_function(Compiler *compiler, Text *out) {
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
