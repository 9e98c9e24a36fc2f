/* A .stacktags file nests <Tag Name="..." Priority="N"> elements, each with any number of
 * <Entrypoint Module="..." Method="..."/>. Both patterns take wildcards and ignore case. */
#include "report/tags/tags.h"

#include "base/arena.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"

#include <expat.h>

extern const EmbeddedFile built_in_tags[];

enum { DEEPEST_TAG = 64, LONGEST_NAME = 4096, MOST_RULES = 100000 };
/* Added to the priority of built-in tags, which puts them below any that a file can give. */
#define BUILT_IN_RANK (INT64_C(4) * INT32_MIN)

typedef struct {
    Str module, method;
    const Tag *tag;
} Rule;

struct Tags {
    Arena arena;
    VECTOR(Rule) rules;
};

typedef struct {
    Tags *tags;
    const Tag *open[DEEPEST_TAG + 1]; /* the first stands for the file itself */
    size_t depth;
    bool has_tag;
    XML_Parser xml;
    const char *problem; /* what made a handler stop the parser */
} TagParser;

/* `attributes` holds names and values by turns, and then NULL. */
static Str attribute_or(Tags *tags, const char **attributes, Str name, Str otherwise) {
    for (; *attributes; attributes += 2) {
        if (str_equal_nocase(str_from(attributes[0]), name)) {
            return str_from(arena_cstr(&tags->arena, attributes[1]));
        }
    }
    return otherwise;
}

/* These return what is wrong, or NULL. */
static const char *open_tag(TagParser *parser, const char **attributes) {
    const Tag *parent = parser->open[parser->depth];
    Str name = attribute_or(parser->tags, attributes, STR("Name"), STR(""));
    if (parser->depth == DEEPEST_TAG || strlen(parent->name) + name.size > LONGEST_NAME) {
        return "tags nest more than 64 deep, or their names pass 4,096 bytes";
    }
    Tag *tag = ARENA_NEW(&parser->tags->arena, Tag);
    tag->name = arena_printf(&parser->tags->arena, "%s%s%.*s", parent->name,
                             parent->name[0] && name.size ? "\\" : "", STR_ARG(name));
    tag->priority = parent->priority;
    Str priority = attribute_or(parser->tags, attributes, STR("Priority"), STR(""));
    if (priority.size) {
        char *end = NULL;
        long long value = strtoll(priority.data, &end, 10);
        if (*end || value < INT32_MIN || value > INT32_MAX) {
            return "Priority is not a whole number of 32 bits";
        }
        tag->priority = parser->open[0]->priority + value;
    }
    parser->open[++parser->depth] = tag;
    return NULL;
}

static const char *add_rule(TagParser *parser, const char **attributes) {
    Tags *tags = parser->tags;
    const Tag *tag = parser->open[parser->depth];
    if (!parser->depth) {
        return "an <Entrypoint> stands outside any <Tag>";
    }
    if (!tag->name[0]) {
        return NULL; /* a group without a name has none to give to a stack */
    }
    if (tags->rules.count == MOST_RULES) {
        return "there are more than 100,000 rules";
    }
    Rule rule = {attribute_or(tags, attributes, STR("Module"), STR("*")),
                 attribute_or(tags, attributes, STR("Method"), STR("*")), tag};
    vector_push(&tags->rules, rule);
    return NULL;
}

static void stop_if(TagParser *parser, const char *problem) {
    if (problem) {
        parser->problem = problem;
        XML_StopParser(parser->xml, XML_FALSE);
    }
}

static void on_element_start(void *context, const char *name, const char **attributes) {
    TagParser *parser = context;
    if (str_equal_nocase(str_from(name), STR("Entrypoint"))) {
        stop_if(parser, add_rule(parser, attributes));
    } else if (str_equal_nocase(str_from(name), STR("Tag"))) {
        parser->has_tag = true;
        stop_if(parser, open_tag(parser, attributes));
    }
}

/* Expat still reports the end of an empty element whose start stopped it. */
static void on_element_end(void *context, const char *name) {
    TagParser *parser = context;
    if (!parser->problem && str_equal_nocase(str_from(name), STR("Tag"))) {
        parser->depth--;
    }
}

/* Entities that a file defines for itself can expand to any size. */
static void on_doctype(void *context, const char *name, const char *system_id, const char *public_id,
                       int has_definitions) {
    (void)name, (void)system_id, (void)public_id;
    stop_if(context, has_definitions ? "a <!DOCTYPE> with definitions is not read; remove it" : NULL);
}

/* Expat's own words, but for the slips that are common in a file written by hand. */
static const char *explain_xml_error(const TagParser *parser) {
    enum XML_Error code = XML_GetErrorCode(parser->xml);
    switch (code) {
    case XML_ERROR_INVALID_TOKEN:
        return "this is not XML. Put values in quotes, and write < in them as &lt; and & as &amp;";
    case XML_ERROR_JUNK_AFTER_DOC_ELEMENT:
        return "there is more after the outermost element. Put all tags inside one <Tag Name=\"\">";
    case XML_ERROR_NO_ELEMENTS:
        return parser->depth ? "a <Tag> is not closed" : "the file ends before its outermost element does";
    default:
        return XML_ErrorString(code);
    }
}

static bool parse_rules(Tags *tags, const char *name, Str text, int64_t rank, Error *error) {
    const Tag file = {"", rank};
    /* The text is decoded already, whatever encoding its XML declaration names. */
    TagParser parser = {.tags = tags, .open = {&file}, .xml = XML_ParserCreate("UTF-8")};
    XML_SetUserData(parser.xml, &parser);
    XML_SetElementHandler(parser.xml, on_element_start, on_element_end);
    XML_SetStartDoctypeDeclHandler(parser.xml, on_doctype);
    bool parsed = XML_Parse(parser.xml, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    const char *problem = parser.problem   ? parser.problem
                          : !parsed        ? explain_xml_error(&parser)
                          : parser.has_tag ? NULL
                                           : "the file holds no <Tag>";
    size_t line = XML_GetCurrentLineNumber(parser.xml);
    XML_ParserFree(parser.xml);
    return !problem ||
           error_set(error, "%s, line %zu: %s.\nFor the form of a .stacktags file, see: sonde help tags",
                     name, line, problem);
}

bool tags_add(Tags *tags, const char *name, Str text, Error *error) {
    return parse_rules(tags, name, text, 0, error);
}

Tags *tags_load(const StringList *paths, Error *error) {
    Tags *tags = NEW(Tags);
    bool loaded = true;
    for (size_t i = 0; loaded && paths && i < paths->count; i++) {
        Text text = {0};
        loaded = file_read_text(paths->items[i], &text, error) &&
                 tags_add(tags, paths->items[i], text_str(&text), error);
        text_free(&text);
    }
    if (!loaded ||
        !parse_rules(tags, built_in_tags->name, str_from(built_in_tags->text), BUILT_IN_RANK, error)) {
        tags_free(tags);
        return NULL;
    }
    return tags;
}

void tags_free(Tags *tags) {
    if (tags) {
        vector_free(&tags->rules);
        arena_free(&tags->arena);
        free(tags);
    }
}

const Tag *tags_match(const Tags *tags, const char *module, const char *function) {
    Str file = str_from(module);
    Str name = str_from(function);
    const Tag *best = NULL;
    for (size_t i = 0; i < tags->rules.count; i++) {
        const Rule *rule = &tags->rules.items[i];
        if (path_name_matches(rule->module, file) && wildcard_match_nocase(rule->method, name)) {
            best = tag_prefer(best, rule->tag);
        }
    }
    return best;
}
