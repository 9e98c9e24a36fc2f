/* An instrumentation manifest. Its parts refer to each other by name and in any order, so all elements are
 * collected and indexed before an event is read. */
#include "trace/etl/read/schema/formats.h"

#include <expat.h>

typedef struct {
    const char *tag;           /* without its namespace */
    const char **attributes;   /* names and values, then NULL */
    size_t parent, provider;   /* indices; item 0 of the list is a blank */
    size_t end;                /* the index after its last descendant */
    const EventFields *fields; /* of a template, once it was read */
} Element;

typedef struct {
    SchemaSet *set;
    XML_Parser parser;
    VECTOR(Element) elements;
    size_t open;
    StrMap named; /* see key_of() */
    Text key;
    Arena arena;
} Manifest;

static const char *without_prefix(const char *name) {
    const char *colon = name ? strrchr(name, ':') : NULL;
    return colon ? colon + 1 : name;
}

static const char *attribute(const Element *element, const char *name) {
    for (const char **pair = element->attributes; pair && *pair; pair += 2) {
        if (str_equal_nocase(str_from(*pair), str_from(name))) {
            return pair[1];
        }
    }
    return NULL;
}

static bool is(const Element *element, const char *tag) {
    return str_equal_nocase(str_from(element->tag), str_from(tag));
}

static uint32_t number(const Element *element, const char *name) {
    const char *text = attribute(element, name);
    return text ? (uint32_t)strtoll(text, NULL, strpbrk(text, "xX") ? 16 : 10) : 0;
}

/* `owner` is the element within which the name means something. */
static Str key_of(Manifest *manifest, size_t owner, const char *tag, Str name) {
    text_truncate(&manifest->key, 0);
    text_printf(&manifest->key, "%zu %s %.*s", owner, tag, STR_ARG(name));
    return text_str(&manifest->key);
}

/* 0 if there is none. */
static size_t find(Manifest *manifest, size_t owner, const char *tag, Str name) {
    const StrMapEntry *entry = str_map_find(&manifest->named, key_of(manifest, owner, tag, name));
    return entry ? entry->value : 0;
}

static void index_element(Manifest *manifest, size_t index) {
    static const struct {
        const char *tag, *key;
    } kinds[] = {{"string", "id"}, {"template", "tid"}, {"task", "name"}, {"opcode", "name"}};
    const Element *element = &manifest->elements.items[index];
    const Element *parent = &manifest->elements.items[element->parent];
    /* A task may have opcodes of its own. */
    size_t owner = is(&manifest->elements.items[parent->parent], "task") ? parent->parent : element->provider;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = is(element, kinds[i].tag) ? attribute(element, kinds[i].key) : NULL;
        if (name) {
            uint64_t *slot =
                &str_map_slot(&manifest->named, key_of(manifest, owner, kinds[i].tag, str_from(name)))->value;
            *slot = *slot ? *slot : index;
        }
    }
}

static void open_element(void *context, const char *tag, const char **attributes) {
    Manifest *manifest = context;
    size_t count = 0;
    while (attributes[count]) {
        count++;
    }
    Element element = {.tag = arena_cstr(&manifest->arena, without_prefix(tag)),
                       .attributes = ARENA_ARRAY(&manifest->arena, const char *, count + 1),
                       .parent = manifest->open};
    for (size_t i = 0; i < count; i++) {
        element.attributes[i] = arena_cstr(&manifest->arena, attributes[i]);
    }
    manifest->open = manifest->elements.count;
    element.provider =
        is(&element, "provider") ? manifest->open : manifest->elements.items[element.parent].provider;
    vector_push(&manifest->elements, element);
    index_element(manifest, manifest->open);
}

static void close_element(void *context, const char *tag) {
    (void)tag;
    Manifest *manifest = context;
    manifest->elements.items[manifest->open].end = manifest->elements.count;
    manifest->open = manifest->elements.items[manifest->open].parent;
}

/* An element's message, "$(string.ID)", or else its name. */
static const char *label(Manifest *manifest, const Element *element) {
    Str message = str_from(attribute(element, "message"));
    size_t string = find(manifest, 0, "string", str_slice(message, strlen("$(string."), message.size - 1));
    const char *text = attribute(&manifest->elements.items[string], "value");
    return schema_text(manifest->set, str_from(text ? text : attribute(element, "name")));
}

static unsigned place_among(const char *name, const char *const *names, unsigned count, unsigned absent) {
    for (unsigned i = 0; name && i < count; i++) {
        if (names[i] && str_equal_nocase(str_from(names[i]), str_from(without_prefix(name)))) {
            return i;
        }
    }
    return absent;
}

static void set_types(EventField *field, const Element *data) {
    /* Both lists go by TDH's numbers. */
    static const char *const in_types[] = {NULL,
                                           "UnicodeString",
                                           "AnsiString",
                                           "Int8",
                                           "UInt8",
                                           "Int16",
                                           "UInt16",
                                           "Int32",
                                           "UInt32",
                                           "Int64",
                                           "UInt64",
                                           "Float",
                                           "Double",
                                           "Boolean",
                                           "Binary",
                                           "GUID",
                                           "Pointer",
                                           "FILETIME",
                                           "SYSTEMTIME",
                                           "SID",
                                           "HexInt32",
                                           "HexInt64",
                                           "CountedUnicodeString",
                                           "CountedAnsiString",
                                           NULL,
                                           "CountedBinary"};
    static const char *const out_types[] = {[1] = "string", [13] = "boolean", [16] = "HexInt8", "HexInt16",
                                            "HexInt32",     "HexInt64",       [22] = "Port",    "IPv4",
                                            "IPv6",         "SocketAddress"};
    schema_set_tdh_types(field,
                         place_among(attribute(data, "inType"), in_types, COUNT_OF(in_types), IN_UNKNOWN),
                         place_among(attribute(data, "outType"), out_types, COUNT_OF(out_types), 0));
}

static bool is_field(const Element *element) {
    return is(element, "data") || is(element, "struct");
}

static void add_field(Manifest *manifest, size_t index, const EtlGuid *provider) {
    SchemaSet *set = manifest->set;
    const Element *elements = manifest->elements.items, *data = &elements[index];
    EventField field = {.name = str_from(schema_text(set, str_from(attribute(data, "name")))),
                        .type = IN_STRUCT,
                        .map = schema_map(set, provider, attribute(data, "map"))};
    if (is(data, "data")) {
        set_types(&field, data);
    }
    for (size_t i = index + 1; field.type == IN_STRUCT && i < data->end; i = elements[i].end) {
        field.members += is_field(&elements[i]);
    }
    const char *count = attribute(data, "count"), *length = attribute(data, "length");
    if ((count && !schema_extent(set, str_from(count), &field.count)) ||
        (length && !schema_extent(set, str_from(length), &field.length))) {
        field.type = IN_UNKNOWN;
    }
    schema_add_field(set, field);
}

static EventFields read_template(Manifest *manifest, size_t index, const EtlGuid *provider) {
    Element *elements = manifest->elements.items;
    if (!elements[index].fields) {
        for (size_t i = index + 1; i < elements[index].end;) {
            if (is_field(&elements[i])) {
                add_field(manifest, i, provider);
            }
            i = is(&elements[i], "struct") ? i + 1 : elements[i].end;
        }
        EventFields fields = schema_take_fields(manifest->set);
        elements[index].fields = arena_copy(&manifest->arena, &fields, sizeof fields);
    }
    return *elements[index].fields;
}

static const char *event_name(Manifest *manifest, const Element *event) {
    static const char *const common[] = {"Info",      "Start", "Stop",   "DC_Start", "DC_Stop",
                                         "Extension", "Reply", "Resume", "Suspend",  "Send"};
    enum { OTHER = 255 };
    const Element *elements = manifest->elements.items;
    const char *wanted = attribute(event, "opcode");
    size_t task = find(manifest, event->provider, "task", str_from(attribute(event, "task")));
    size_t opcode = find(manifest, task, "opcode", str_from(wanted));
    opcode = opcode ? opcode : find(manifest, event->provider, "opcode", str_from(wanted));
    unsigned value = opcode ? number(&elements[opcode], "value")
                            : place_among(wanted, common, COUNT_OF(common), wanted ? OTHER : 0);
    const char *symbol = schema_text(manifest->set, str_from(attribute(event, "symbol")));
    if (!task && symbol) {
        return symbol;
    }
    return schema_event_name(manifest->set, label(manifest, &elements[task]), value,
                             opcode ? label(manifest, &elements[opcode])
                                    : schema_text(manifest->set, str_from(without_prefix(wanted))));
}

/* Returns whether it is an event. */
static bool read_element(Manifest *manifest, const Element *element) {
    SchemaSet *set = manifest->set;
    const Element *parent = &manifest->elements.items[element->parent];
    EtlGuid provider;
    if (!etl_guid_parse(str_from(attribute(&manifest->elements.items[element->provider], "guid")),
                        &provider)) {
        return false;
    }
    if (is(element, "provider")) {
        schema_name_provider(set, &provider, schema_text(set, str_from(attribute(element, "name"))));
    } else if (is(element, "map") && attribute(parent, "name") && !is(parent, "patternMap")) {
        ValueMap *map = schema_map(set, &provider, attribute(parent, "name"));
        map->is_bits = is(parent, "bitMap");
        schema_name_value(set, map, number(element, "value"), label(manifest, element));
    } else if (is(element, "event")) {
        size_t template =
            find(manifest, element->provider, "template", str_from(attribute(element, "template")));
        schema_add_event(set, &provider, number(element, "value"), number(element, "version"),
                         (EventSchema){.name = event_name(manifest, element),
                                       .fields = read_template(manifest, template, &provider)});
        return true;
    }
    return false;
}

bool schema_read_xml(SchemaSet *set, Str xml, const char *name, Error *error) {
    /* The text is UTF-8 by now, whatever its declaration says. */
    Manifest manifest = {.set = set, .parser = XML_ParserCreate("UTF-8")};
    vector_push(&manifest.elements, (Element){0});
    XML_SetUserData(manifest.parser, &manifest);
    XML_SetElementHandler(manifest.parser, open_element, close_element);
    bool is_xml = XML_Parse(manifest.parser, xml.data, (int)xml.size, XML_TRUE) == XML_STATUS_OK;
    bool has_events = false;
    for (size_t i = 1; is_xml && i < manifest.elements.count; i++) {
        has_events |= read_element(&manifest, &manifest.elements.items[i]);
    }
    if (!is_xml) {
        error_set(
            error,
            "%s:%llu: this is not well-formed XML: %s.\nGive a provider's .man file, or its DLL or EXE.",
            name, (unsigned long long)XML_GetCurrentLineNumber(manifest.parser),
            XML_ErrorString(XML_GetErrorCode(manifest.parser)));
    } else if (!has_events) {
        error_set(
            error,
            "%s has no <provider> with a guid and events.\nGive a provider's .man file, or its DLL or EXE.",
            name);
    }
    XML_ParserFree(manifest.parser);
    vector_free(&manifest.elements);
    str_map_free(&manifest.named);
    text_free(&manifest.key);
    arena_free(&manifest.arena);
    return has_events;
}
