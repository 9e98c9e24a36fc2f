/* The types inside Microsoft's decorated names. Each read is a statement of its own, since C does not
 * fix the order in which a call's arguments are evaluated. */
#include "symbols/names/microsoft_names.h"

static MsType plain(const char *name) {
    return (MsType){name, "", false};
}

static MsType scalar(MsReader *reader) {
    static const char *const basic[26] = {
        ['C' - 'A'] = "signed char",  ['D' - 'A'] = "char",           ['E' - 'A'] = "unsigned char",
        ['F' - 'A'] = "short",        ['G' - 'A'] = "unsigned short", ['H' - 'A'] = "int",
        ['I' - 'A'] = "unsigned int", ['J' - 'A'] = "long",           ['K' - 'A'] = "unsigned long",
        ['M' - 'A'] = "float",        ['N' - 'A'] = "double",         ['O' - 'A'] = "long double",
        ['X' - 'A'] = "void"};
    static const char *const extended[26] = {
        ['J' - 'A'] = "__int64",        ['K' - 'A'] = "unsigned __int64",
        ['L' - 'A'] = "__int128",       ['M' - 'A'] = "unsigned __int128",
        ['N' - 'A'] = "bool",           ['P' - 'A'] = "auto",
        ['Q' - 'A'] = "char8_t",        ['S' - 'A'] = "char16_t",
        ['T' - 'A'] = "decltype(auto)", ['U' - 'A'] = "char32_t",
        ['W' - 'A'] = "wchar_t"};
    const char *const *table = ms_accept(reader, "_") ? extended : basic;
    char code = ms_take(reader);
    const char *name = code >= 'A' && code <= 'Z' ? table[code - 'A'] : NULL;
    return plain(name ? name : ms_fail(reader));
}

static const char *const cv_words[] = {"", " const", " volatile", " const volatile"};

static void skip_pointer_modifiers(MsReader *reader) {
    ms_accept(reader, "E"); /* __ptr64 */
    ms_accept(reader, "I"); /* __restrict */
    ms_accept(reader, "F"); /* __unaligned */
}

const char *ms_qualifiers(MsReader *reader) {
    skip_pointer_modifiers(reader);
    if (!ms_accept(reader, "G")) { /* a method's & or && */
        ms_accept(reader, "H");
    }
    char code = ms_take(reader);
    if (code >= 'Q' && code <= 'T') { /* of a pointer to member, whose class comes again */
        ms_type_name(reader);
        return cv_words[code - 'Q'];
    }
    return code >= 'A' && code <= 'D' ? cv_words[code - 'A'] : ms_fail(reader);
}

static MsType qualified(MsReader *reader, const char *qualifiers) {
    MsType type = ms_type(reader);
    if (!str_ends_with(str_from(type.before), str_from(qualifiers))) {
        type.before = MS_JOIN(reader, type.before, qualifiers);
    }
    return type;
}

static MsType function_type(MsReader *reader, bool has_this, const char *pointer) {
    MsFunction function = ms_function(reader, has_this);
    return (MsType){MS_JOIN(reader, function.result.before, *pointer ? " (__cdecl" : " __cdecl", pointer),
                    MS_JOIN(reader, *pointer ? ")(" : "(", function.parameters, ")", function.qualifiers,
                            function.result.after),
                    false};
}

/* `sign` is "*" or "&", with the pointer's own qualifiers. */
static MsType pointer_type(MsReader *reader, const char *sign) {
    if (ms_accept(reader, "6")) {
        return function_type(reader, false, sign);
    }
    if (ms_accept(reader, "8")) {
        return function_type(reader, true, MS_JOIN(reader, " ", ms_type_name(reader), "::", sign));
    }
    skip_pointer_modifiers(reader);
    const char *qualifiers = NULL;
    if (*reader->at >= 'Q' && *reader->at <= 'T' && !reader->failed) {
        qualifiers = cv_words[ms_take(reader) - 'Q'];
        sign = MS_JOIN(reader, ms_type_name(reader), "::", sign);
    } else {
        qualifiers = ms_qualifiers(reader);
    }
    MsType target = qualified(reader, qualifiers);
    bool to_array = target.after[0] == '[';
    target.before = MS_JOIN(reader, target.before, to_array ? " (" : " ", sign);
    target.after = to_array ? MS_JOIN(reader, ")", target.after) : target.after;
    return target;
}

static MsType array_type(MsReader *reader) {
    const char *dimensions = "";
    for (int64_t rank = ms_number(reader); rank > 0 && !reader->failed; rank--) {
        dimensions = MS_JOIN(reader, dimensions, "[", ms_number_text(reader), "]");
    }
    MsType item = ms_type(reader);
    item.after = MS_JOIN(reader, dimensions, item.after);
    return item;
}

static MsType extended_type(MsReader *reader) {
    switch (ms_take(reader)) {
    case 'A':
        if (ms_accept(reader, "8@@")) {
            return function_type(reader, true, "");
        }
        return ms_accept(reader, "6") ? function_type(reader, false, "") : plain(ms_fail(reader));
    case 'B':
        return ms_type(reader);
    case 'C':
        return qualified(reader, ms_qualifiers(reader));
    case 'Q':
    case 'R':
        return pointer_type(reader, "&&");
    case 'T':
        return plain("std::nullptr_t");
    case 'Y':
        return plain(ms_type_name(reader));
    default:
        return plain(ms_fail(reader));
    }
}

static MsType read_type(MsReader *reader) {
    char code = *reader->at;
    if (ms_accept(reader, "$$")) {
        return extended_type(reader);
    }
    if (ms_accept(reader, "T") || ms_accept(reader, "U") || ms_accept(reader, "V") ||
        ms_accept(reader, "?")) {
        return plain(ms_type_name(reader));
    }
    if (ms_accept(reader, "W")) {
        ms_take(reader);
        return (MsType){ms_type_name(reader), "", true};
    }
    if (code >= 'P' && code <= 'S') {
        ms_take(reader);
        return pointer_type(reader, MS_JOIN(reader, "*", cv_words[code - 'P']));
    }
    if (ms_accept(reader, "A") || ms_accept(reader, "B")) {
        return pointer_type(reader, "&");
    }
    return ms_accept(reader, "Y") ? array_type(reader) : scalar(reader);
}

MsType ms_type(MsReader *reader) {
    ms_descend(reader);
    MsType type = reader->failed ? plain("?") : read_type(reader);
    reader->depth--;
    return type;
}

static MsType parameter_type(MsReader *reader) {
    MsMemory *memory = &reader->memory;
    const char *start = reader->at;
    if (*start >= '0' && *start <= '9') {
        size_t index = (size_t)(ms_take(reader) - '0');
        return index < memory->type_count ? memory->types[index] : plain(ms_fail(reader));
    }
    MsType type = ms_type(reader);
    if (reader->at - start > 1 && memory->type_count < MS_BACK_REFERENCES) {
        memory->types[memory->type_count++] = type;
    }
    return type;
}

static const char *append_type(MsReader *reader, const char *list, MsType type) {
    return MS_JOIN(reader, list, *list ? "," : "", type.is_enum ? "enum " : "", type.before, type.after);
}

static const char *parameter_list(MsReader *reader) {
    if (ms_accept(reader, "X")) {
        return "void";
    }
    const char *list = "";
    while (!reader->failed && !ms_accept(reader, "@")) {
        if (ms_accept(reader, "Z")) {
            return append_type(reader, list, plain("..."));
        }
        list = append_type(reader, list, parameter_type(reader));
    }
    return list;
}

static CallingConvention convention_of(char code) {
    switch (code) {
    case 'A':
    case 'B':
        return CALL_DEFAULT;
    case 'E':
    case 'F':
        return CALL_THISCALL;
    case 'G':
    case 'H':
        return CALL_STDCALL;
    case 'I':
    case 'J':
        return CALL_FASTCALL;
    case 'Q':
        return CALL_VECTORCALL;
    default:
        return CALL_OTHER;
    }
}

MsFunction ms_function(MsReader *reader, bool has_this) {
    MsFunction function = {.qualifiers = has_this ? ms_qualifiers(reader) : "", .result = plain("")};
    function.convention = convention_of(ms_take(reader));
    if (!ms_accept(reader, "@")) {
        function.result = qualified(reader, ms_accept(reader, "?") ? ms_qualifiers(reader) : "");
    }
    function.parameters = parameter_list(reader);
    reader->failed |= !ms_accept(reader, "Z") && !ms_accept(reader, "_E"); /* noexcept, or not */
    return function;
}

/* After `$`: a number, or the address of a symbol or member, which may come with offsets. */
static const char *template_value(MsReader *reader) {
    if (ms_accept(reader, "M")) {
        ms_type(reader);
    }
    char code = ms_take(reader);
    if (code == '0') {
        return ms_number_text(reader);
    }
    if (!code || !strchr("1EFGHIJ", code)) {
        return ms_fail(reader);
    }
    const char *value = *reader->at == '?' && code != 'F' && code != 'G' ? ms_nested_symbol(reader) : NULL;
    int offsets = code == 'H' ? 1 : code == 'F' || code == 'I' ? 2 : code == 'G' || code == 'J' ? 3 : 0;
    while (offsets-- > 0) {
        ms_number(reader);
    }
    return value ? MS_JOIN(reader, code == 'E' ? "" : "&", value) : "0";
}

const char *ms_template_arguments(MsReader *reader) {
    const char *list = "";
    ms_descend(reader);
    while (!reader->failed && !ms_accept(reader, "@")) {
        if (ms_accept(reader, "$S") || ms_accept(reader, "$$V") || ms_accept(reader, "$$$V") ||
            ms_accept(reader, "$$Z")) {
            continue; /* an empty pack */
        }
        bool is_value = reader->at[0] == '$' && reader->at[1] != '$' && ms_accept(reader, "$");
        list = append_type(reader, list, is_value ? plain(template_value(reader)) : ms_type(reader));
    }
    reader->depth--;
    return MS_JOIN(reader, "<", list, str_ends_with(str_from(list), STR(">")) ? " >" : ">");
}
