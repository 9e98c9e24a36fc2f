/* Types as C++ declarations. A declaration wraps its name: part of the type goes before, part after. */
#include "symbols/types/source.h"

/* Bounds the work on types from a damaged file, whose parameters can multiply without end. */
enum { MOST_STEPS = 512 };

typedef struct {
    TypeTable *table;
    Text *out;
    int steps;
} Formatter;

static void format_declaration(Formatter *formatter, TypeId id, Str name);

static bool needs_parentheses(const Formatter *formatter, TypeId target) {
    uint8_t kind = type_peek(formatter->table, target).kind;
    return kind == TYPE_ARRAY || kind == TYPE_FUNCTION;
}

/* One that came from a decorated name may have its whole declaration as a name. */
static bool is_plain_pointer(const Formatter *formatter, Type type) {
    return type.kind == TYPE_POINTER && !*type_table_name(formatter->table, type.name);
}

static void separate(Text *out) {
    if (out->size && !strchr("*&( ", out->data[out->size - 1])) {
        text_char(out, ' ');
    }
}

static void format_before(Formatter *formatter, TypeId id, bool is_const) {
    Type type = type_peek(formatter->table, ++formatter->steps < MOST_STEPS ? id : TYPE_ID_NONE);
    bool to_const = type.flags & TYPE_TO_CONST;
    if (is_plain_pointer(formatter, type)) {
        format_before(formatter, type.target, to_const);
        separate(formatter->out);
        text_add(formatter->out, needs_parentheses(formatter, type.target) ? "(" : "");
        text_add(formatter->out, type.flags & TYPE_RVALUE_REFERENCE ? "&&"
                                 : type.flags & TYPE_REFERENCE      ? "&"
                                                                    : "*");
        text_add(formatter->out, is_const ? "const" : "");
    } else if (type.kind == TYPE_ARRAY || type.kind == TYPE_FUNCTION) {
        format_before(formatter, type.target, to_const || is_const);
    } else {
        text_add(formatter->out, is_const ? "const " : "");
        text_add(formatter->out, type_table_name(formatter->table, type.name));
    }
}

static void format_parameters(Formatter *formatter, TypeId id, Type type) {
    uint32_t first = type.flags & TYPE_HAS_THIS ? 1 : 0;
    text_char(formatter->out, '(');
    for (uint32_t i = first; i < type.member_count && formatter->steps < MOST_STEPS; i++) {
        text_add(formatter->out, i > first ? ", " : "");
        format_declaration(formatter, type_member(formatter->table, id, i).type, STR(""));
    }
    if (type.flags & TYPE_VARIADIC) {
        text_add(formatter->out, type.member_count > first ? ", ..." : "...");
    }
    bool is_const_method =
        first &&
        (type_peek(formatter->table, type_member(formatter->table, id, 0).type).flags & TYPE_TO_CONST);
    text_add(formatter->out, is_const_method ? ") const" : ")");
}

static void format_after(Formatter *formatter, TypeId id) {
    while (++formatter->steps < MOST_STEPS) {
        Type type = type_peek(formatter->table, id);
        if (is_plain_pointer(formatter, type)) {
            text_add(formatter->out, needs_parentheses(formatter, type.target) ? ")" : "");
        } else if (type.kind == TYPE_ARRAY) {
            text_printf(formatter->out, "[%.0u]", type.count);
        } else if (type.kind == TYPE_FUNCTION) {
            format_parameters(formatter, id, type);
        } else {
            return;
        }
        id = type.target;
    }
}

static void format_declaration(Formatter *formatter, TypeId id, Str name) {
    format_before(formatter, id, false);
    if (name.size) {
        separate(formatter->out);
        text_append(formatter->out, name);
    }
    format_after(formatter, id);
}

void type_format(TypeTable *table, TypeId id, Str name, Text *out) {
    format_declaration(&(Formatter){table, out, 0}, id, name);
}
