/* A symbol is `?`, its name and then its scopes from the inside out, each ended by `@`, a last `@`, and
 * a code for what it is. Microsoft documents none of this; Agner Fog's "Calling conventions" does. */
#include "symbols/names/microsoft_names.h"

#include "base/memory.h"

enum { DEEPEST = 96, LONGEST_RESULT = 1 << 15, MOST_ALLOCATED = 1 << 22 };

/* Stand-ins for names that depend on what follows. */
static const char constructor[] = "", destructor[] = "~", conversion[] = "operator ";

char ms_take(MsReader *reader) {
    reader->failed |= !*reader->at;
    return (char)(reader->failed ? 0 : *reader->at++);
}

bool ms_accept(MsReader *reader, const char *prefix) {
    size_t length = strlen(prefix);
    bool present = !reader->failed && strncmp(reader->at, prefix, length) == 0;
    reader->at += present ? length : 0;
    return present;
}

const char *ms_fail(MsReader *reader) {
    reader->failed = true;
    return "?";
}

void ms_descend(MsReader *reader) {
    reader->failed |= ++reader->depth > DEEPEST;
}

const char *ms_join(MsReader *reader, const char *const *parts) {
    size_t size = 0;
    for (size_t i = 0; parts[i]; i++) {
        size += strlen(parts[i]);
    }
    reader->allocated += size;
    if (reader->failed || size > LONGEST_RESULT || reader->allocated > MOST_ALLOCATED) {
        return ms_fail(reader);
    }
    char *result = arena_alloc(&reader->arena, size + 1, 1);
    for (char *out = result; *parts; out += strlen(*parts++)) {
        memcpy(out, *parts, strlen(*parts) + 1);
    }
    return result;
}

/* A digit is 1 to 10; anything else is hexadecimal in the letters A to P. */
int64_t ms_number(MsReader *reader) {
    bool negative = ms_accept(reader, "?");
    uint64_t value = 0;
    char c = ms_take(reader);
    if (c >= '0' && c <= '9') {
        value = (uint64_t)(c - '0') + 1;
    } else {
        for (; c >= 'A' && c <= 'P'; c = ms_take(reader)) {
            value = value << 4 | (uint64_t)(c - 'A');
        }
        reader->failed |= c != '@';
    }
    return (int64_t)(negative ? 0 - value : value);
}

const char *ms_number_text(MsReader *reader) {
    return arena_printf(&reader->arena, "%lld", (long long)ms_number(reader));
}

static const char *remember(MsReader *reader, const char *name) {
    MsMemory *memory = &reader->memory;
    for (size_t i = 0; i < memory->name_count; i++) {
        if (strcmp(memory->names[i], name) == 0) {
            return name;
        }
    }
    if (memory->name_count < MS_BACK_REFERENCES) {
        memory->names[memory->name_count++] = name;
    }
    return name;
}

static const char *identifier(MsReader *reader) {
    const char *end = reader->failed ? NULL : strchr(reader->at, '@');
    if (!end || end == reader->at) {
        return ms_fail(reader);
    }
    const char *name = arena_str(&reader->arena, (Str){reader->at, (size_t)(end - reader->at)});
    reader->at = end + 1;
    return name;
}

/* The tables are in the order 0 to 9, then A to Z. */
static const char *special_name(MsReader *reader) {
    static const char *const plain[36] = {
        constructor, destructor, " new", " delete", "=", ">>", "<<", "!",   "==", "!=", "[]", conversion,
        "->",        "*",        "++",   "--",      "-", "+",  "&",  "->*", "/",  "%",  "<",  "<=",
        ">",         ">=",       ",",    "()",      "~", "^",  "|",  "&&",  "||", "*=", "+=", "-="};
    static const char *const underscored[36] = {"/=",
                                                "%=",
                                                ">>=",
                                                "<<=",
                                                "&=",
                                                "|=",
                                                "^=",
                                                "`vftable'",
                                                "`vbtable'",
                                                "`vcall'",
                                                "`typeof'",
                                                "`local static guard'",
                                                "`string'",
                                                "`vbase destructor'",
                                                "`vector deleting destructor'",
                                                "`default constructor closure'",
                                                "`scalar deleting destructor'",
                                                "`vector constructor iterator'",
                                                "`vector destructor iterator'",
                                                "`vector vbase constructor iterator'",
                                                "`virtual displacement map'",
                                                "`eh vector constructor iterator'",
                                                "`eh vector destructor iterator'",
                                                "`eh vector vbase constructor iterator'",
                                                "`copy constructor closure'",
                                                NULL,
                                                NULL,
                                                NULL,
                                                "`local vftable'",
                                                "`local vftable constructor closure'",
                                                " new[]",
                                                " delete[]",
                                                NULL,
                                                "`placement delete closure'",
                                                "`placement delete[] closure'"};
    static const char *const twice_underscored[36] = {[12] = "`eh vector copy constructor iterator'",
                                                      [16] = "`vector copy constructor iterator'",
                                                      [19] = "`local static thread guard'",
                                                      [21] = " co_await",
                                                      [22] = "<=>"};
    if (ms_accept(reader, "__K")) {
        return MS_JOIN(reader, "operator \"\" ", identifier(reader));
    }
    const char *const *table = ms_accept(reader, "__")  ? twice_underscored
                               : ms_accept(reader, "_") ? underscored
                                                        : plain;
    char code = ms_take(reader);
    int index = code >= '0' && code <= '9' ? code - '0' : code >= 'A' && code <= 'Z' ? code - 'A' + 10 : -1;
    const char *name = index >= 0 ? table[index] : NULL;
    if (!name) {
        return ms_fail(reader);
    }
    bool is_whole = name[0] == '`' || (table == plain && (index < 2 || index == 11));
    return is_whole ? name : MS_JOIN(reader, "operator", name);
}

/* A name that may be a template's; `*arguments` is empty if it is not. */
static const char *own_name(MsReader *reader, const char **arguments) {
    *arguments = "";
    if (*reader->at >= '0' && *reader->at <= '9') {
        size_t index = (size_t)(ms_take(reader) - '0');
        return index < reader->memory.name_count ? reader->memory.names[index] : ms_fail(reader);
    }
    if (!ms_accept(reader, "?$")) {
        return ms_accept(reader, "?") ? special_name(reader) : remember(reader, identifier(reader));
    }
    MsMemory outer = reader->memory;
    reader->memory = (MsMemory){0};
    const char *name = ms_accept(reader, "?") ? special_name(reader) : remember(reader, identifier(reader));
    *arguments = ms_template_arguments(reader);
    reader->memory = outer;
    return name;
}

static const char *scope_name(MsReader *reader) {
    if (ms_accept(reader, "?A")) {
        identifier(reader);
        return remember(reader, "`anonymous namespace'");
    }
    if (!reader->failed && reader->at[0] == '?' && reader->at[1] != '$') {
        ms_take(reader);
        const char *block = ms_number_text(reader);
        reader->failed |= !ms_accept(reader, "?");
        return MS_JOIN(reader, "`", ms_nested_symbol(reader), "'::`", block, "'");
    }
    const char *arguments = NULL;
    const char *name = own_name(reader, &arguments);
    return *arguments ? remember(reader, MS_JOIN(reader, name, arguments)) : name;
}

/* Gives "outer::inner::", and the innermost by itself. */
static const char *scopes(MsReader *reader, const char **innermost) {
    const char *prefix = "";
    *innermost = "";
    while (!reader->failed && !ms_accept(reader, "@")) {
        const char *name = scope_name(reader);
        *innermost = *prefix ? *innermost : name;
        prefix = MS_JOIN(reader, name, "::", prefix);
    }
    return prefix;
}

const char *ms_type_name(MsReader *reader) {
    const char *name = scope_name(reader);
    const char *innermost = NULL;
    return MS_JOIN(reader, scopes(reader, &innermost), name);
}

/* The letters A to X are three levels of access, each with two codes apiece for an ordinary method, a
 * static one, a virtual one, and a thunk that adjusts `this`. Y and Z are free functions. */
static bool read_function_kind(MsReader *reader) {
    enum { STATIC = 1, THUNK = 3 };
    if (ms_accept(reader, "$")) {
        int offsets = ms_accept(reader, "R") ? 4 : 2;
        for (ms_take(reader); offsets > 0; offsets--) {
            ms_number(reader);
        }
        return true;
    }
    char code = ms_take(reader);
    reader->failed |= code < 'A' || code > 'Z';
    int kind = (code - 'A') % 8 / 2;
    if (kind == THUNK) {
        ms_number(reader);
    }
    return code < 'Y' && kind != STATIC;
}

static void read_what_it_is(MsReader *reader, Demangled *result) {
    ms_accept(reader, "$$J0");
    char code = *reader->at;
    if (code >= '0' && code <= '4') {
        ms_take(reader);
        ms_type(reader);
        ms_qualifiers(reader);
    } else if (ms_accept(reader, "$B")) { /* calls a slot of the vtable */
        ms_number(reader);
        ms_take(reader);
        ms_take(reader);
    } else if (code >= '5' && code <= '9') { /* tables, guards and C names: nothing more is shown */
        ms_take(reader);
    } else {
        result->has_this = read_function_kind(reader);
        MsFunction function = ms_function(reader, result->has_this);
        result->parameters = function.parameters;
        result->result = MS_JOIN(reader, function.result.is_enum ? "enum " : "", function.result.before,
                                 function.result.after);
        result->is_const = strstr(function.qualifiers, "const") != NULL;
        result->convention = function.convention;
    }
}

static Demangled read_initializer(MsReader *reader, const char *what) {
    bool is_whole_symbol = *reader->at == '?' && reader->at[1] != '$';
    const char *variable = is_whole_symbol ? ms_nested_symbol(reader) : ms_type_name(reader);
    reader->failed |= is_whole_symbol && !ms_accept(reader, "@@");
    Demangled result = {.name = MS_JOIN(reader, "`dynamic ", what, " for '", variable, "''")};
    read_what_it_is(reader, &result);
    return result;
}

static Demangled read_symbol(MsReader *reader) {
    if (ms_accept(reader, "??__E")) {
        return read_initializer(reader, "initializer");
    }
    if (ms_accept(reader, "??__F")) {
        return read_initializer(reader, "atexit destructor");
    }
    reader->failed |= !ms_accept(reader, "?");
    const char *arguments = NULL;
    const char *name = own_name(reader, &arguments);
    const char *owner = NULL;
    const char *prefix = scopes(reader, &owner);
    Demangled result = {0};
    read_what_it_is(reader, &result);
    const char *completion = "";
    if (name == constructor || name == destructor) {
        completion = owner;
    } else if (name == conversion && result.result) {
        completion = result.result;
    }
    result.name = MS_JOIN(reader, prefix, name, completion, arguments);
    return result;
}

const char *ms_nested_symbol(MsReader *reader) {
    ms_descend(reader);
    const char *name = reader->failed ? "?" : read_symbol(reader).name;
    reader->depth--;
    return name;
}

bool microsoft_demangle(Arena *arena, const char *decorated, Demangled *result) {
    MsReader reader = {.at = decorated};
    Demangled read = read_symbol(&reader);
    if (!reader.failed) {
        *result = read;
        result->name = arena_cstr(arena, read.name);
        result->parameters = read.parameters ? arena_cstr(arena, read.parameters) : NULL;
        result->result = read.result && *read.result ? arena_cstr(arena, read.result) : NULL;
    }
    arena_free(&reader.arena);
    return !reader.failed;
}
