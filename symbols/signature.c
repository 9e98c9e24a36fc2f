/* A function's parameters, and where the x64 convention puts each. */
#include "symbols/module.h"
#include "symbols/names/demangle.h"
#include "symbols/types/source.h"

enum { REGISTER_SLOTS = 4, VECTOR_SLOTS = 6 };

static bool is_vector(TypeTable *types, Type type) {
    const char *name = type_table_name(types, type.name);
    return type.kind == TYPE_ARRAY || str_starts_with(str_from(name), STR("__m128")) ||
           str_starts_with(str_from(name), STR("__m256"));
}

static void place_result(TypeTable *types, Type function, SymbolSignature *signature) {
    Type result = type_peek(types, function.target);
    bool is_class = result.kind == TYPE_STRUCT || result.kind == TYPE_UNION;
    /* The two C++ ABIs return classes differently. A struct that is shared with C code may not show which one
     * it follows, so the method's own class is asked too. */
    bool is_method = signature->has_this && function.member_count;
    TypeId owner =
        is_method ? type_peek(types, type_member(types, signature->type, 0).type).target : TYPE_ID_NONE;
    bool is_itanium = (result.flags | type_peek(types, owner).flags) & TYPE_ITANIUM;
    signature->result_in_xmm = (result.kind == TYPE_FLOAT && result.size <= 8) || is_vector(types, result) ||
                               (result.kind == TYPE_INTEGER && result.size == 16);
    signature->result_by_pointer =
        !signature->result_in_xmm && (((result.flags | function.flags) & TYPE_RETURNED_BY_POINTER) ||
                                      (is_class && signature->has_this && !is_itanium));
    signature->result_slot = signature->result_by_pointer && signature->has_this && !is_itanium;
}

static SymbolParameter *place_parameters(SymbolModule *module, TypeTable *types, TypeId id,
                                         SymbolSignature *signature) {
    Type function = type_peek(types, id);
    SymbolParameter *parameters = ARENA_ARRAY(&module->arena, SymbolParameter, function.member_count);
    *signature = (SymbolSignature){.type = id,
                                   .result = function.target,
                                   .parameters = parameters,
                                   .parameter_count = function.member_count,
                                   .has_this = function.flags & TYPE_HAS_THIS,
                                   .variadic = function.flags & TYPE_VARIADIC,
                                   .convention = function.convention};
    place_result(types, function, signature);
    bool is_vectorcall = function.convention == CALL_VECTORCALL;
    for (uint32_t i = 0; i < function.member_count; i++) {
        SymbolParameter *parameter = &parameters[i];
        parameter->type = type_member(types, id, i).type;
        parameter->slot = i + (signature->result_by_pointer && i >= signature->result_slot);
        Type type = type_peek(types, parameter->type);
        bool is_float =
            (type.kind == TYPE_FLOAT && type.size <= 8) || (is_vectorcall && is_vector(types, type));
        parameter->in_xmm = is_float && parameter->slot < (is_vectorcall ? VECTOR_SLOTS : REGISTER_SLOTS);
        parameter->by_pointer =
            !parameter->in_xmm && ((type.flags & TYPE_PASSED_BY_POINTER) || type.size > 8);
    }
    if (signature->has_this && function.member_count) {
        parameters[0].name = "this";
    }
    signature->slot_count = function.member_count + signature->result_by_pointer;
    return parameters;
}

bool signature_of_type(SymbolModule *module, TypeTable *types, TypeId type, SymbolSignature *signature) {
    if (type_peek(types, type).kind != TYPE_FUNCTION) {
        return false;
    }
    place_parameters(module, types, type, signature);
    return true;
}

static bool described_signature(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                                SymbolSignature *signature) {
    TypeId id = debug_info(module)->function_type(module->debug, types, function);
    if (type_peek(types, id).kind != TYPE_FUNCTION) {
        return false;
    }
    SymbolParameter *parameters = place_parameters(module, types, id, signature);
    debug_info(module)->describe_parameters(module->debug, types, function, signature, parameters);
    return true;
}

bool symbol_signature(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                      SymbolSignature *signature) {
    if (function->origin == SYMBOL_FROM_PDB && described_signature(module, types, function, signature)) {
        return true;
    }
    Demangled name;
    if (!function->decorated || !demangle(&module->arena, function->decorated, &name) || !name.parameters) {
        return false;
    }
    SymbolParameter *parameters =
        place_parameters(module, types, decorated_function_type(module, types, &name), signature);
    for (size_t i = 0; i < signature->parameter_count; i++) {
        parameters[i].presence = VALUE_IF_HANDED_ON;
    }
    signature->approximate = true;
    return true;
}

static void format_parameters(TypeTable *types, const SymbolSignature *signature, bool with_names,
                              Text *out) {
    text_char(out, '(');
    for (size_t i = signature->has_this; i < signature->parameter_count; i++) {
        text_add(out, i > signature->has_this ? ", " : "");
        type_format(types, signature->parameters[i].type,
                    str_from(with_names ? signature->parameters[i].name : NULL), out);
    }
    if (signature->variadic) {
        text_add(out, signature->parameter_count > signature->has_this ? ", ..." : "...");
    }
    text_char(out, ')');
}

void symbol_format_parameter_types(TypeTable *types, const SymbolSignature *signature, Text *out) {
    format_parameters(types, signature, false, out);
}

void symbol_format_signature(TypeTable *types, const char *name, const SymbolSignature *signature,
                             Text *out) {
    Text declarator = {0};
    text_add(&declarator, signature->convention == CALL_VECTORCALL ? "__vectorcall " : "");
    text_add(&declarator, name ? name : "");
    format_parameters(types, signature, true, &declarator);
    if (signature->has_this && signature->parameter_count &&
        (type_peek(types, signature->parameters[0].type).flags & TYPE_TO_CONST)) {
        text_add(&declarator, " const");
    }
    if (signature->result == TYPE_ID_NONE ||
        (signature->has_this && demangle_has_no_result(str_from(name)))) {
        text_append(out, text_str(&declarator));
    } else {
        type_format(types, signature->result, text_str(&declarator), out);
    }
    text_free(&declarator);
}
