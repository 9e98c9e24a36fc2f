/* A field's type is known only from its JSON, and may differ from call to call. So the condition is
 * compiled for each call, with the fields as its constants, and run by the agent's own interpreter. */
#include "probes/compile/during.h"

#include "base/json_reader.h"
#include "base/map.h"
#include "base/units.h"
#include "probes/compile/compiler.h"
#include "probes/language/function_name.h"
#include "probes/run/interpreter.h"
#include "symbols/names/qualified.h"

#include <stdio.h>

typedef struct {
    const Expression *node;
    bool seen;
} FieldUse;

struct CallFilter {
    Arena arena;
    const ProbeSpec *spec;
    Compiler compiler;
    Text program;
    Text texts; /* the memory that the program reads: an address is an offset in here */
    Str fields;
    int64_t duration_ns;

    VECTOR(FieldUse) uses;
    StrMap keys; /* of the first calls, for suggestions */
    size_t tested;
    bool ever_compiled;
    Error problem;
};

enum { CALLS_SAMPLED_FOR_KEYS = 64, KEYS_LISTED = 12 };

static _Thread_local const Text *readable;

static bool memory_read(void *out, uint64_t address, size_t size) {
    ByteReader reader = br_at(span_of(readable->data, readable->size), address);
    br_copy(&reader, out, size);
    return br_ok(&reader);
}

/* A field's text is counted, so this is only ever asked for a pointer, whose target was not recorded. */
static ptrdiff_t memory_read_text(void *out, uint64_t address, size_t most, size_t width) {
    (void)out, (void)address, (void)most, (void)width;
    return -1;
}

/* under() does not compile for a stored call. */
static size_t stack_read(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    (void)call, (void)addresses, (void)most;
    *truncated = true;
    return 0;
}

static bool key_equals(Str quoted, Str key) {
    if (!memchr(quoted.data, '\\', quoted.size)) {
        return names_equal(str_slice(quoted, 1, quoted.size - 1), key);
    }
    Text plain = {0};
    json_append_plain(&plain, quoted);
    bool equal = names_equal(text_str(&plain), key);
    text_free(&plain);
    return equal;
}

/* A key is the text of a capture, so spaces in it do not count. */
static bool stored_member(Str object, Str key, Str *value) {
    for (Str own; json_next_member(&object, &own, value);) {
        if (key_equals(own, key)) {
            return true;
        }
    }
    return false;
}

/* The item of an array, or the member of an object, in this position. */
static bool stored_item(Str container, uint64_t position, Str *value) {
    bool is_object = str_starts_with(container, STR("{"));
    for (Str key; is_object ? json_next_member(&container, &key, value) : json_next_item(&container, value);
         position--) {
        if (!position) {
            return true;
        }
    }
    return false;
}

/* By the key that a capture of this very text would have, else as a part of another field. */
static bool find_json(const CallFilter *filter, const Expression *node, Str *value) {
    if (!node->needs_entry && !node->needs_leave) {
        return false;
    }
    Str text = node->text;
    while (!stored_member(filter->fields, text, value)) {
        if (!str_starts_with(text, STR("(")) || !str_ends_with(text, STR(")"))) {
            text.size = 0;
            break;
        }
        text = str_slice(text, 1, text.size - 1);
    }
    Str whole;
    if (text.size || (node->kind != EXPRESSION_FIELD && node->kind != EXPRESSION_INDEX)) {
        return text.size;
    }
    if (!find_json(filter, node->left, &whole)) {
        return false;
    }
    if (node->kind == EXPRESSION_FIELD) {
        return node->name.data[0] == '#' ? stored_item(whole, node->integer, value)
                                         : stored_member(whole, node->name, value);
    }
    Str items;
    return node->right->kind == EXPRESSION_INTEGER &&
           stored_item(stored_member(whole, STR("items"), &items) ? items : whole, node->right->integer,
                       value);
}

static Operand number_from_json(Str json) {
    bool negative = json.data[0] == '-';
    uint64_t whole = 0;
    if (parse_u64(str_slice(json, negative, json.size), &whole)) {
        return constant_of(negative ? 0 - whole : whole,
                           negative || whole <= INT64_MAX ? TYPE_ID_I64 : TYPE_ID_U64);
    }
    char digits[64];
    snprintf(digits, sizeof digits, "%.*s", STR_ARG(json));
    return constant_of((RealBits){.real = strtod(digits, NULL)}.bits, TYPE_ID_DOUBLE);
}

static Operand operand_from_json(CallFilter *filter, Str json, uint8_t slot, Hint hint) {
    if (json.data[0] == '-' || is_digit(json.data[0])) {
        return number_from_json(json);
    }
    if (json.data[0] == 't' || json.data[0] == 'f') {
        return constant_of(json.data[0] == 't', TYPE_ID_BOOL);
    }
    if (json.data[0] == 'n') {
        return (Operand){.kind = OPERAND_NULL};
    }
    size_t start = filter->texts.size;
    uint64_t address = 0;
    if (json.data[0] != '"') { /* an object or array is its JSON */
        text_append(&filter->texts, json);
    } else if (!hint.with_literal && str_starts_with(json, STR("\"0x")) &&
               parse_u64(str_slice(json, 1, json.size - 1), &address)) {
        return constant_of(address, TYPE_ID_U64);
    } else {
        json_append_plain(&filter->texts, json);
    }
    EMIT(&filter->compiler, OP_CONSTANT, slot, .value = start);
    EMIT(&filter->compiler, OP_CONSTANT, slot + 1, .value = filter->texts.size - start);
    return (Operand){.kind = OPERAND_COUNTED, .type = TYPE_ID_CHAR, .slot = slot};
}

static void note_use(CallFilter *filter, const Expression *node, bool seen) {
    for (size_t i = 0; i < filter->uses.count; i++) {
        if (filter->uses.items[i].node == node) {
            filter->uses.items[i].seen |= seen;
            return;
        }
    }
    vector_push(&filter->uses, (FieldUse){node, seen});
}

static bool reads_target(const Expression *node) {
    return node->kind == EXPRESSION_NAME || node->kind == EXPRESSION_FIELD ||
           node->kind == EXPRESSION_INDEX || node->kind == EXPRESSION_OUT ||
           node->kind == EXPRESSION_COUNTED || (node->kind == EXPRESSION_CAST && node->integer) ||
           (node->kind == EXPRESSION_UNARY && node->operation >= OPERATOR_DEREFERENCE);
}

static bool find_stored(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *found) {
    CallFilter *filter = compiler->stored;
    Str json;
    *found = (Operand){.kind = OPERAND_NULL};
    if (node->kind == EXPRESSION_NAME && str_equal(node->name, STR("duration"))) {
        *found = filter->duration_ns < 0 ? *found : constant_of((uint64_t)filter->duration_ns, TYPE_ID_I64);
        return true;
    }
    bool present = find_json(filter, node, &json);
    if (!present && !reads_target(node)) {
        return false;
    }
    /* An enum is stored by its name, so in `kind == RED` the second name is text. */
    bool enumerator = !present && node->kind == EXPRESSION_NAME && hint.type == TYPE_ID_CHAR;
    if (present) {
        *found = operand_from_json(filter, json, slot, hint);
    } else if (enumerator) {
        *found = (Operand){.kind = OPERAND_LITERAL, .text = qualified_split(node->name).own};
    }
    note_use(filter, node, present || enumerator);
    return true;
}

CallFilter *call_filter_open(Str text, Error *error) {
    CallFilter *filter = NEW(CallFilter);
    const ProbeSpec *spec = filter->spec = probe_parse(&filter->arena, text, error);
    filter->compiler = (Compiler){.spec = spec,
                                  .types = type_table_new(),
                                  .error = &filter->problem,
                                  .find_stored = find_stored,
                                  .stored = filter};
    if (!spec) {
        call_filter_close(filter);
        return NULL;
    }
    return filter;
}

void call_filter_close(CallFilter *filter) {
    if (filter) {
        compiler_free(&filter->compiler);
        text_free(&filter->program);
        text_free(&filter->texts);
        vector_free(&filter->uses);
        str_map_free(&filter->keys);
        arena_free(&filter->arena);
        free(filter);
    }
}

bool call_filter_names(const CallFilter *filter, Str module, Str function) {
    const ProbeSpec *spec = filter->spec;
    uint64_t rva = 0;
    if (spec->module.size && !probe_module_matches(spec->module, module)) {
        return false;
    }
    if (spec->is_address) {
        return str_starts_with(function, STR("0x")) && parse_hex(function, &rva) && rva == spec->rva;
    }
    OverloadName wanted = overload_name_split(spec->pattern);
    OverloadName stored = overload_name_split(function);
    bool exact = str_ends_with(wanted.name, STR("operator*"));
    if (exact ? !names_equal(wanted.name, stored.name) : !name_matches(wanted.name, stored.name)) {
        return false;
    }
    return !wanted.types.size || !stored.types.size ||
           overload_types_match(overload_name_split(spec->function).types, stored.types, false);
}

bool call_filter_has_condition(const CallFilter *filter) {
    return filter->spec->condition;
}

static void sample_keys(CallFilter *filter, Str fields) {
    for (Str key, value; json_next_member(&fields, &key, &value);) {
        str_map_slot(&filter->keys, str_slice(key, 1, key.size - 1));
    }
}

bool call_filter_keeps(CallFilter *filter, Str fields, int64_t duration_ns) {
    if (!filter->spec->condition) {
        return true;
    }
    filter->fields = str_trim(fields);
    filter->duration_ns = duration_ns;
    if (filter->tested++ < CALLS_SAMPLED_FOR_KEYS) {
        sample_keys(filter, filter->fields);
    }
    text_truncate(&filter->texts, 0);
    text_char(&filter->texts, 0); /* no text may have the null address */
    text_truncate(&filter->program, 0);
    compiler_rewind(&filter->compiler, (CompilerMark){0});
    if (!compile_condition(&filter->compiler, filter->spec->condition)) {
        return false;
    }
    filter->ever_compiled = true;
    program_write(&filter->compiler, (ProbeProgram){0}, &filter->program);
    readable = &filter->texts;
    uint8_t no_output = 0;
    return interpret((const void *)filter->program.data, 0, NULL, NULL, &no_output).keep;
}

static bool no_such_field(const CallFilter *filter, const Expression *node, Error *error) {
    Suggestions near = suggest_for(node->text);
    Text listed = {0};
    for (size_t i = 0, count = 0; i < filter->keys.capacity; i++) {
        Str key = filter->keys.entries[i].key;
        if (key.data) {
            suggest_offer(&near, key);
        }
        if (key.data && count++ < KEYS_LISTED) {
            text_printf(&listed, "%s`%.*s`", listed.size ? ", " : "; they have `duration`, ", STR_ARG(key));
        }
    }
    const char *advice =
        listed.size ? text_cstr(&listed) : "; record again with it among the probe's captures";
    probe_error(filter->spec, node->text, error, "the calls have no field `%.*s`%s", STR_ARG(node->text),
                near.count ? suggest_phrase(&near) : advice);
    text_free(&listed);
    return false;
}

bool call_filter_check(CallFilter *filter, Error *error) {
    for (size_t i = 0; i < filter->uses.count; i++) {
        if (!filter->uses.items[i].seen) {
            return no_such_field(filter, filter->uses.items[i].node, error);
        }
    }
    return !filter->tested || filter->ever_compiled || error_usage(error, "%s", filter->problem.message);
}
