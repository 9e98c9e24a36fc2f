/* A function's type from its demangled name. Classes come out opaque, unless the PDB has them. */
#include "symbols/module.h"
#include "symbols/names/qualified.h"
#include "symbols/types/source.h"

enum { MOST_INDIRECTIONS = 16 };

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    bool is_itanium;
} Parser;

static bool strip_word(Str *text, const char *word) {
    bool present = str_ends_with(*text, str_from(word));
    *text = present ? str_trim(str_slice(*text, 0, text->size - strlen(word))) : *text;
    return present;
}

static bool strip_qualifiers(Str *text) {
    bool is_const = false;
    for (size_t size = 0; size != text->size;) {
        size = text->size;
        is_const |= strip_word(text, " const");
        strip_word(text, " volatile");
        strip_word(text, " restrict");
    }
    return is_const;
}

/* Asking twice gives the same id. */
static TypeId type_with_name(const Parser *parser, Type type, Str name) {
    Text key = {0};
    text_printf(&key, "%d %.*s", type.kind, STR_ARG(name));
    TypeId *known = type_table_named_slot(parser->types, text_str(&key));
    text_free(&key);
    *known = *known ? *known : type_table_add(parser->types, type, name, NULL, 0);
    return *known;
}

static TypeId named_type(const Parser *parser, Str name, bool by_value) {
    bool is_enum = str_starts_with(name, STR("enum "));
    name = str_slice(name, is_enum ? STR("enum ").size : 0, name.size);
    TypeId id = type_built_in(parser->types, name);
    if (id) {
        return id == TYPE_ID_LONG_DOUBLE && !parser->is_itanium ? TYPE_ID_DOUBLE : id;
    }
    SymbolModule *module = parser->module;
    id = module->debug ? debug_info(module)->find_tag(module->debug, parser->types, name) : TYPE_ID_NONE;
    if (id) {
        return id;
    }
    Type type = {.kind = TYPE_STRUCT,
                 .flags = TYPE_OPAQUE | TYPE_PASSED_BY_POINTER | TYPE_RETURNED_BY_POINTER};
    type.flags |= parser->is_itanium ? TYPE_ITANIUM : 0;
    if (is_enum) {
        type = (Type){.kind = TYPE_ENUM, .flags = TYPE_SIGNED, .size = 4, .target = TYPE_ID_I32};
    } else if (parser->is_itanium && by_value) { /* an enum or a class: the name does not say */
        type = (Type){.kind = TYPE_UNKNOWN, .size = 8};
    }
    return type_with_name(parser, type, name);
}

/* Qualifiers follow what they qualify: "char const * const &". */
static TypeId parse_type(const Parser *parser, Str text, int indirections) {
    strip_qualifiers(&text);
    Type pointer = {.kind = TYPE_POINTER,
                    .size = parser->module->has_image && !parser->module->image.is_64 ? 4 : 8};
    if (str_ends_with(text, STR(")")) || str_ends_with(text, STR("]")) || str_ends_with(text, STR("::*")) ||
        indirections > MOST_INDIRECTIONS) {
        /* To a function, an array or a member: it reads as a void pointer, and keeps its spelling. */
        pointer.target = TYPE_ID_VOID;
        return type_with_name(parser, pointer, text);
    }
    if (strip_word(&text, "&")) {
        pointer.flags = TYPE_REFERENCE | (strip_word(&text, "&") ? TYPE_RVALUE_REFERENCE : 0);
    } else if (!strip_word(&text, "*")) {
        return named_type(parser, text, indirections == 0);
    }
    pointer.flags |= strip_qualifiers(&text) ? TYPE_TO_CONST : 0;
    pointer.target = parse_type(parser, text, indirections + 1);
    return type_table_intern(parser->types, pointer);
}

static Str next_parameter(Str *list) {
    size_t end = 0;
    for (int depth = 0; end < list->size && (depth > 0 || list->data[end] != ','); end++) {
        char c = list->data[end];
        depth += (c == '<' || c == '(') - (c == '>' || c == ')');
    }
    Str parameter = str_trim(str_slice(*list, 0, end));
    *list = str_slice(*list, end + 1, list->size);
    return parameter;
}

static TypeId this_type(const Parser *parser, const Demangled *function) {
    Type pointer = {.kind = TYPE_POINTER, .size = 8, .flags = function->is_const ? TYPE_TO_CONST : 0};
    pointer.target = named_type(parser, qualified_split(str_from(function->name)).scope, false);
    return type_table_intern(parser->types, pointer);
}

TypeId decorated_function_type(SymbolModule *module, TypeTable *types, const Demangled *function) {
    Parser parser = {module, types, function->is_itanium};
    Type type = {.kind = TYPE_FUNCTION, .convention = (uint8_t)function->convention};
    type.target = function->result ? parse_type(&parser, str_from(function->result), 0) : TYPE_ID_NONE;
    VECTOR(TypeMember) parameters = {0};
    if (function->has_this) {
        type.flags |= TYPE_HAS_THIS;
        vector_push(&parameters,
                    (TypeMember){.type = this_type(&parser, function), .kind = MEMBER_PARAMETER});
    }
    for (Str list = str_from(function->parameters); list.size;) {
        Str parameter = next_parameter(&list);
        if (str_equal(parameter, STR("..."))) {
            type.flags |= TYPE_VARIADIC;
        } else if (!str_equal(parameter, STR("void"))) {
            vector_push(&parameters,
                        (TypeMember){.type = parse_type(&parser, parameter, 0), .kind = MEMBER_PARAMETER});
        }
    }
    TypeId id = type_table_add(types, type, STR(""), parameters.items, parameters.count);
    vector_free(&parameters);
    return id;
}
