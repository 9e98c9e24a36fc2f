/* A .stacktags file nests <Tag Name="..." Priority="N"> elements, each with any number of
 * <Entrypoint Module="..." Method="..."/>. Both patterns take wildcards and ignore case. */
#include "report/analysis/tags.h"

#include "base/arena.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "report/analysis/xml.h"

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
} TagParser;

static Str attribute_or(Tags *tags, XmlElement element, Str name, Str otherwise) {
    Text value = {0};
    Str kept = xml_attribute(element, name, &value) ? str_from(arena_str(&tags->arena, text_str(&value)))
                                                    : otherwise;
    text_free(&value);
    return kept;
}

/* These return what is wrong, or NULL. */
static const char *open_tag(TagParser *parser, XmlElement element) {
    const Tag *parent = parser->open[parser->depth];
    Str name = attribute_or(parser->tags, element, STR("Name"), STR(""));
    if (parser->depth == DEEPEST_TAG || strlen(parent->name) + name.size > LONGEST_NAME) {
        return "tags nest more than 64 deep, or their names pass 4,096 bytes";
    }
    Tag *tag = ARENA_NEW(&parser->tags->arena, Tag);
    tag->name = arena_printf(&parser->tags->arena, "%s%s%.*s", parent->name,
                             parent->name[0] && name.size ? "\\" : "", STR_ARG(name));
    tag->priority = parent->priority;
    Str priority = attribute_or(parser->tags, element, STR("Priority"), STR(""));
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

static const char *add_rule(TagParser *parser, XmlElement element) {
    Tags *tags = parser->tags;
    const Tag *tag = parser->open[parser->depth];
    if (!tag->name[0]) {
        return "an <Entrypoint> stands outside any named <Tag>";
    }
    if (tags->rules.count == MOST_RULES) {
        return "there are more than 100,000 rules";
    }
    Rule rule = {attribute_or(tags, element, STR("Module"), STR("*")),
                 attribute_or(tags, element, STR("Method"), STR("*")), tag};
    vector_push(&tags->rules, rule);
    return NULL;
}

static const char *take_element(TagParser *parser, XmlElement element) {
    if (str_equal_nocase(element.name, STR("Entrypoint"))) {
        return element.kind == XML_END ? NULL : add_rule(parser, element);
    }
    bool is_tag = str_equal_nocase(element.name, STR("Tag"));
    parser->has_tag |= is_tag;
    if (!is_tag || element.kind == XML_EMPTY) {
        return NULL;
    }
    if (element.kind == XML_START) {
        return open_tag(parser, element);
    }
    if (!parser->depth) {
        return "</Tag> closes nothing";
    }
    parser->depth--;
    return NULL;
}

static bool parse_rules(Tags *tags, const char *name, Str text, int64_t rank, Error *error) {
    const Tag file = {"", rank};
    TagParser parser = {.tags = tags, .open = {&file}};
    Str rest = text;
    const char *problem = NULL;
    for (XmlElement element; !problem && (element = xml_next(&rest)).kind != XML_FINISHED;) {
        problem = element.kind == XML_DAMAGED ? "an element is not closed" : take_element(&parser, element);
    }
    if (!problem && (parser.depth || !parser.has_tag)) {
        problem = parser.depth ? "a <Tag> is not closed" : "the file holds no <Tag>";
    }
    if (!problem) {
        return true;
    }
    size_t line = 1;
    for (size_t i = 0; i < text.size - rest.size; i++) {
        line += text.data[i] == '\n';
    }
    return error_set(error, "%s, line %zu: %s.\nFor the form of a .stacktags file, see: sonde help tags",
                     name, line, problem);
}

Tags *tags_load(const StringList *paths, Error *error) {
    Tags *tags = NEW(Tags);
    bool loaded = true;
    for (size_t i = 0; loaded && paths && i < paths->count; i++) {
        Text text = {0};
        loaded = file_read_text(paths->items[i], &text, error) &&
                 parse_rules(tags, paths->items[i], text_str(&text), 0, error);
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
    Str stem = path_stem(file);
    Str name = str_from(function);
    const Tag *best = NULL;
    for (size_t i = 0; i < tags->rules.count; i++) {
        const Rule *rule = &tags->rules.items[i];
        if ((wildcard_match_nocase(rule->module, file) || wildcard_match_nocase(rule->module, stem)) &&
            wildcard_match_nocase(rule->method, name)) {
            best = tag_prefer(best, rule->tag);
        }
    }
    return best;
}
