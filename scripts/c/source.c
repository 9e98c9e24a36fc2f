#include "scripts/c/source.h"

#include "base/embedded.h"
#include "scripts/c/absent.h"
#include "scripts/c/types.h"
#include "scripts/guest/call_fields.h"

#include <inttypes.h>

extern const EmbeddedFile script_prelude[];

typedef struct {
    BindRequest *request;
    CSource *source;
    StrMap names;   /* in the chosen items */
    StrMap settled; /* names that need no declaration, or have one */
    CTypes types;
    Text items;
    uint32_t call_size;
    Error *error;
} Writer;

static bool mentions(const Writer *writer, const char *name) {
    return str_map_find(&writer->names, str_from(name)) != NULL;
}

static bool is_declared(const Writer *writer, Str name) {
    return str_map_find(&writer->request->script->outline->declared, name) != NULL;
}

static void settle_prelude(Writer *writer) {
    static const char *const keywords[] = {"short", "long", "signed", "unsigned", "float", "double", "call"};
    WordList words = {0};
    script_tokenize((Str){script_prelude->text, script_prelude->size}, LANGUAGE_C, &words);
    for (size_t i = 0; i < words.count; i++) {
        str_map_slot(&writer->settled, words.items[i].text);
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        str_map_slot(&writer->settled, str_from(keywords[i]));
    }
    vector_free(&words);
}

/* Any name that the script does not declare may be a type or an enumerator of the target's. */
static void declare_if_known(Writer *writer, Str name) {
    if (is_declared(writer, name) || str_map_find(&writer->settled, name)) {
        return;
    }
    str_map_slot(&writer->settled, name);
    TypeId id = lookup_type(writer->request, name);
    int64_t value = 0;
    if (id) {
        c_types_write(&writer->types, id);
        text_printf(&writer->source->text, "typedef " C_TYPE_NAME " %.*s;\n", id, STR_ARG(name));
    } else if (lookup_constant(writer->request, name, &value)) {
        text_printf(&writer->source->text, "enum { %.*s = %" PRId64 " };\n", STR_ARG(name), value);
    }
}

/* The write_ functions below give the word after those they have replaced, `word` itself if they replaced
 * none, or NULL after an error. */

static const Word *write_global(Writer *writer, const Word *word) {
    Str name;
    size_t size = word_selects(word + 1, &name);
    TypeId id = TYPE_ID_NONE;
    uint64_t address = 0;
    if (!size) {
        return word;
    }
    if (!lookup_global(writer->request, name, &id, &address)) {
        lookup_global_error(writer->request, name, word->line, writer->error);
        return NULL;
    }
    c_types_write(&writer->types, id);
    text_printf(&writer->items, "(*(" C_TYPE_NAME " *)0x%" PRIx64 "ull)", id, address);
    return word + 1 + size;
}

static const Word *write_type(Writer *writer, const Word *word, Str name, size_t size) {
    TypeId id = lookup_type(writer->request, name);
    if (!id) {
        lookup_type_error(writer->request, name, word->line, writer->error);
        return NULL;
    }
    c_types_write(&writer->types, id);
    text_printf(&writer->items, C_TYPE_NAME, id);
    return word + size;
}

static const Word *write_enum_name(Writer *writer, const Word *word) {
    const Word *type = word + 2;
    Str name = type->kind == WORD_STRING ? word_string(type) : type->text;
    TypeId id =
        word_is(word + 1, "(") && word_is(type + 1, ",") ? lookup_type(writer->request, name) : TYPE_ID_NONE;
    if (type_get(writer->request->types, id).kind != TYPE_ENUM) {
        script_error(writer->request->script, word->line, writer->error,
                     "write enum_name(TYPE, value), with an enum of the target's");
        return NULL;
    }
    c_types_write_enum_names(&writer->types, id);
    text_printf(&writer->items, "sonde_name_of_%u(", id);
    return type + 2;
}

static const Word *write_name(Writer *writer, const Item *item, const Word *word) {
    Str name;
    bool is_tagged = (word_is(word, "struct") || word_is(word, "union") || word_is(word, "enum")) &&
                     word[1].kind == WORD_NAME && !is_declared(writer, word[1].text);
    if (is_tagged && lookup_type(writer->request, word[1].text)) {
        return write_type(writer, word, word[1].text, 2);
    }
    if (word_is(word, "globals")) {
        return write_global(writer, word);
    }
    if (word_calls_with_string(word, "TYPE", &name) && word_is(word + 3, ")")) {
        return write_type(writer, word, name, 4);
    }
    if (word_is(word, "enum_name")) {
        return write_enum_name(writer, word);
    }
    bool asks_known = mentions(writer, "known") && !is_declared(writer, STR("known"));
    if (asks_known && word_is(word, "known") && word_is(word + 1, "(")) {
        return c_absent_write_known(writer->request, word, &writer->items, writer->error);
    }
    declare_if_known(writer, word->text);
    return c_absent_write_use(writer->request, item->first, word, asks_known, &writer->items, writer->error);
}

static const Word *write_handler_head(Writer *writer, const Item *item) {
    const Script *script = writer->request->script;
    ScriptMoment moment = script->handlers.items[item->handler].moment;
    text_printf(&writer->items, "void " C_HANDLER_PREFIX "%zu(%s)", script->first_handler + item->handler,
                moment == MOMENT_BEGIN || moment == MOMENT_END ? "void" : "Call *call");
    return item->body;
}

static bool write_item(Writer *writer, const Item *item) {
    text_printf(&writer->items, "\n#line %u \"" C_SCRIPT_FILE "\"\n", item->first->line);
    for (const Word *word = item->first, *next = NULL; word < item->end; word = next) {
        bool is_field = word > item->first && (word_is(word - 1, ".") || word_is(word - 1, "->"));
        next = word == item->first && item->kind == ITEM_HANDLER ? write_handler_head(writer, item)
               : word->kind == WORD_NAME && !is_field            ? write_name(writer, item, word)
                                                                 : word;
        if (!next) {
            return false;
        }
        if (next == word) {
            text_append(&writer->items, word->text);
            next++;
        }
        text_repeat(&writer->items, '\n', next[-1].line - word->line);
        if (word == item->body && item->kind == ITEM_FUNCTION) {
            text_add(&writer->items, " sonde_poll();");
        }
        const char *gap = next[-1].text.data + next[-1].text.size;
        text_append(&writer->items, (Str){gap, next < item->end ? (size_t)(next->text.data - gap) : 0});
    }
    return true;
}

/* `fields` gets the declaration. Every member starts at a multiple of 8. */
static bool add_member(Writer *writer, Text *fields, CallValue value, const char *plain_type, uint64_t size) {
    if (writer->call_size + size > LARGEST_C_CALL) {
        return error_set(writer->error,
                         "%s: `%s` of %s is too large for a C script to get by value. Take its address from "
                         "call->arg0 and so on.",
                         writer->request->script->file, value.name, writer->request->target->name);
    }
    if (plain_type) {
        text_printf(fields, " %s %s;", plain_type, value.name);
    } else {
        c_types_write(&writer->types, value.type);
        text_printf(fields, " " C_TYPE_NAME " %s;", value.type, value.name);
    }
    text_printf(fields, " char sonde_gap_%u[%" PRIu64 "];\n", writer->call_size, -size % 8);
    vector_push(&writer->source->members, (CallMember){value.place, writer->call_size, (uint32_t)size});
    writer->call_size += (uint32_t)ALIGN_UP(size, 8);
    return true;
}

static bool add_typed_member(Writer *writer, Text *fields, CallValue value) {
    uint64_t size = type_get(writer->request->types, value.type).size;
    if (!size || type_get(writer->request->types, value.type).kind == TYPE_UNKNOWN) {
        return add_member(writer, fields, value, "long long", sizeof(int64_t));
    }
    return add_member(writer, fields, value, NULL, size);
}

static bool add_args(Writer *writer, Text *fields) {
    Arena arena = {0};
    bool added = true;
    text_add(fields, " struct {\n");
    for (size_t i = 0; added && i < lookup_parameter_count(writer->request); i++) {
        CallValue parameter = lookup_parameter(writer->request, i, &arena);
        str_map_slot(&writer->types.all_fields, str_from(parameter.name));
        added = !mentions(writer, parameter.name) || add_typed_member(writer, fields, parameter);
    }
    text_add(fields, " } args;\n");
    arena_free(&arena);
    return added;
}

static bool add_call_field(Writer *writer, Text *fields, const CallField *field) {
    static const struct {
        const char *type;
        uint64_t size;
    } forms[] = {[FIELD_I64] = {"long long", 8},     [FIELD_U32] = {"unsigned", 4},
                 [FIELD_BOOL] = {"_Bool", 1},        [FIELD_REAL] = {"double", 8},
                 [FIELD_TEXT] = {"const char *", 8}, [FIELD_SAVED] = {"long long *", 8},
                 [FIELD_RESULT] = {"long long", 8}};
    if (writer->request->target && writer->request->target->point && call_field_needs_entry(field)) {
        return true; /* left out, so that the compiler names the line of any use */
    }
    if (field->form == FIELD_ARGS) {
        return add_args(writer, fields);
    }
    if (field->form == FIELD_RESULT && writer->request->has_signature) {
        CallValue result = lookup_result(writer->request);
        result.name = field->name;
        return add_typed_member(writer, fields, result);
    }
    return add_member(writer, fields, (CallValue){field->name, TYPE_ID_NONE, field->place},
                      forms[field->form].type, forms[field->form].size);
}

/* `Call` has only the members that the unit names, since each costs time to fill in. */
static bool write_call(Writer *writer) {
    Text fields = {0};
    bool written = true;
    for (const CallField *field = call_fields; written && field < call_fields + COUNT_OF(call_fields);
         field++) {
        str_map_slot(&writer->types.all_fields, str_from(field->name));
        written = !mentions(writer, field->name) || add_call_field(writer, &fields, field);
    }
    text_printf(&writer->source->text, "#pragma pack(push, 1)\nstruct Call {\n%s};\n#pragma pack(pop)\n",
                text_cstr(&fields));
    text_free(&fields);
    return written;
}

bool c_source_write(BindRequest *request, bool *chosen, CSource *source, Error *error) {
    const COutline *outline = request->script->outline;
    Writer writer = {.request = request, .source = source, .error = error};
    writer.types =
        (CTypes){.request = request, .table = request->types, .names = &writer.names, .out = &source->text};
    c_outline_close_over(outline, chosen, &writer.names);
    settle_prelude(&writer);
    text_add(&source->text, script_prelude->text);

    bool written = write_call(&writer);
    for (size_t i = 0; written && i < outline->items.count; i++) {
        const Item *item = &outline->items.items[i];
        /* The prelude has what a script can use of the standard headers. */
        bool is_include = item->kind == ITEM_DIRECTIVE && word_is(item->first + 1, "include");
        written = !chosen[i] || is_include || write_item(&writer, item);
    }
    c_types_finish(&writer.types);
    text_printf(&source->text, "%s\n", text_cstr(&writer.items));

    source->fields = writer.types.all_fields;
    writer.types.all_fields = (StrMap){0};
    c_types_free(&writer.types);
    str_map_free(&writer.names);
    str_map_free(&writer.settled);
    text_free(&writer.items);
    return written;
}

void c_source_free(CSource *source) {
    text_free(&source->text);
    vector_free(&source->members);
    str_map_free(&source->fields);
}
