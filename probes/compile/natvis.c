/* A file is read into a tree of elements, and each <Type> then becomes one rule, or a few to try in turn. */
#include "probes/compile/natvis.h"

#include "base/decode.h"
#include "base/file.h"
#include "base/path.h"
#include "symbols/classes.h"
#include "symbols/types/notes.h"

#include <expat.h>

enum { LARGEST_FILE = 4 << 20, LONGEST_ELEMENT_TEXT = 4096, MOST_CHILDREN = 256 };

typedef struct Element {
    const char *tag, *text;
    const char *name, *condition, *priority; /* attributes, or NULL */
    bool is_for_other_view;
    size_t child_count;
    struct Element *parent, *first, *last, *next;
} Element;

typedef struct {
    Arena *arena;
    XML_Parser xml;
    Element *open;
    Text text;
    const char *problem;
} Reader;

static void refuse(Reader *reader, const char *problem) {
    reader->problem = problem;
    XML_StopParser(reader->xml, XML_FALSE);
}

static const char *attribute(Arena *arena, const char **attributes, const char *name) {
    for (; *attributes; attributes += 2) {
        if (str_equal_nocase(str_from(attributes[0]), str_from(name))) {
            return arena_cstr(arena, attributes[1]);
        }
    }
    return NULL;
}

static void on_start(void *context, const char *tag, const char **attributes) {
    Reader *reader = context;
    Arena *arena = reader->arena;
    Element *parent = reader->open;
    const char *condition = attribute(arena, attributes, "Condition");
    Element *element = reader->open = ARENA_NEW(arena, Element);
    *element = (Element){arena_cstr(arena, tag),
                         "",
                         attribute(arena, attributes, "Name"),
                         condition ? natvis_expression(arena, str_from(condition)).value : NULL,
                         attribute(arena, attributes, "Priority"),
                         attribute(arena, attributes, "IncludeView"),
                         .parent = parent};
    if (!element->is_for_other_view) {
        *(parent->last ? &parent->last->next : &parent->first) = element;
        parent->last = element;
    }
    text_truncate(&reader->text, 0);
    bool is_within_type = parent->parent && parent->parent->parent;
    if ((is_within_type && ++parent->child_count > MOST_CHILDREN) ||
        str_from(condition).size > LONGEST_ELEMENT_TEXT) {
        refuse(reader, "an element has more than 256 others in it, or a condition of more than 4,096 bytes");
    }
}

static void on_text(void *context, const char *text, int size) {
    text_bytes(&((Reader *)context)->text, text, (size_t)size);
}

static void on_end(void *context, const char *tag) {
    (void)tag;
    Reader *reader = context;
    Str text = str_trim(text_str(&reader->text));
    if (text.size > LONGEST_ELEMENT_TEXT) {
        refuse(reader, "an element has more than 4,096 bytes of text");
    }
    reader->open->text = arena_str(reader->arena, text);
    reader->open = reader->open->parent;
    text_truncate(&reader->text, 0);
}

static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    refuse(context, "a DOCTYPE is not allowed");
}

static bool is(const Element *element, const char *tag) {
    return str_equal_nocase(str_from(element->tag), str_from(tag));
}

/* The first of these siblings with the tag, or NULL. */
static const Element *next_of(const Element *element, const char *tag) {
    while (element && !is(element, tag)) {
        element = element->next;
    }
    return element;
}

typedef struct {
    Arena *arena;
    ContainerRule rule;
    VECTOR(RulePart) parts, displays;
} Draft;

static void leave_out(Draft *draft, const Element *element) {
    const char *earlier = draft->rule.problem;
    draft->rule.problem =
        arena_printf(draft->arena, "%s%s<%s>", earlier ? earlier : "", earlier ? ", " : "", element->tag);
}

static const char *plain_value(Draft *draft, const Element *element) {
    return natvis_expression(draft->arena, str_from(element->text)).value;
}

/* What `value_of` gives for the first of the elements with this tag whose condition holds; NULL if none has
 * it. */
static const char *choose(Draft *draft, const Element *siblings, const char *tag,
                          const char *(*value_of)(Draft *draft, const Element *element)) {
    enum { MOST_CHOICES = 16 };
    const Element *choices[MOST_CHOICES];
    size_t count = 0;
    for (const Element *at = next_of(siblings, tag); at && count < MOST_CHOICES;
         at = next_of(at->next, tag)) {
        choices[count++] = at;
    }
    const char *chosen = NULL;
    while (count--) {
        chosen =
            natvis_choose(draft->arena, choices[count]->condition, value_of(draft, choices[count]), chosen);
    }
    return chosen;
}

static const char *child_value(Draft *draft, const Element *element, const char *tag) {
    return choose(draft, element->first, tag, plain_value);
}

static const char *size_of(Draft *draft, const Element *items) {
    return child_value(draft, items, "Size");
}

static const char *pointer_of(Draft *draft, const Element *items) {
    return child_value(draft, items, "ValuePointer");
}

static const char *text_start(Draft *draft, const Element *element) {
    NatvisExpression text = natvis_expression(draft->arena, str_from(element->text));
    return text.character ? arena_printf(draft->arena, "(%s *)(%s)", text.character, text.value) : text.value;
}

static const char *text_length(Draft *draft, const Element *element) {
    return natvis_expression(draft->arena, str_from(element->text)).length;
}

static bool read_nodes(Draft *draft, const Element *items, ContainerRule *rule) {
    const Element *value = next_of(items->first, "ValueNode");
    bool is_tree = is(items, "TreeItems");
    rule->first =
        natvis_choose(draft->arena, items->condition, child_value(draft, items, "HeadPointer"), NULL);
    rule->next = child_value(draft, items, is_tree ? "RightPointer" : "NextPointer");
    rule->left = child_value(draft, items, "LeftPointer");
    rule->item = value && !strcmp(value->text, "this") ? "*this" : child_value(draft, items, "ValueNode");
    return rule->first && rule->next && value && !value->condition && is_tree == (rule->left != NULL);
}

/* Several <ArrayItems> with conditions make one sequence. */
static bool read_sequence(Draft *draft, const Element *items) {
    ContainerRule rule = draft->rule;
    bool is_array = is(items, "ArrayItems");
    if (rule.kind == CONTAINER_SEQUENCE) {
        return is_array && !rule.item && next_of(items->parent->first, "ArrayItems")->condition;
    }
    rule.kind = CONTAINER_SEQUENCE;
    rule.count = choose(draft, items, items->tag, size_of);
    bool is_whole = rule.count;
    if (is_array) {
        rule.first = choose(draft, items, items->tag, pointer_of);
        is_whole =
            is_whole && rule.first && !next_of(items->first, "Rank") && !next_of(items->first, "LowerBound");
    } else if (is(items, "IndexListItems")) {
        rule.item = child_value(draft, items, "ValueNode");
        rule.count = natvis_choose(draft->arena, items->condition, size_of(draft, items), NULL);
        is_whole = rule.count && rule.item;
    } else {
        rule.count = size_of(draft, items);
        is_whole = read_nodes(draft, items, &rule);
    }
    draft->rule = is_whole ? rule : draft->rule;
    return is_whole;
}

/* [size] is called size. A name that an earlier item has gets its position, as a JSON object has each key
 * once. */
static bool read_item(Draft *draft, const Element *item) {
    Str name = str_from(item->name ? item->name : item->text);
    name = str_starts_with(name, STR("[")) && str_ends_with(name, STR("]"))
               ? str_slice(name, 1, name.size - 1)
               : name;
    RulePart part = {arena_str(draft->arena, name), natvis_value(draft->arena, str_from(item->text)),
                     item->condition};
    for (size_t i = 0; i < draft->parts.count; i++) {
        if (!strcmp(draft->parts.items[i].name, part.name)) {
            part.name = arena_printf(draft->arena, "%s#%zu", part.name, draft->parts.count);
        }
    }
    if (part.value) {
        vector_push(&draft->parts, part);
    }
    return part.value;
}

static void read_expand(Draft *draft, const Element *expand) {
    for (const Element *child = expand->first; child; child = child->next) {
        bool is_sequence = is(child, "ArrayItems") || is(child, "IndexListItems") ||
                           is(child, "LinkedListItems") || is(child, "TreeItems");
        if (is_sequence ? !read_sequence(draft, child)
                        : !(is(child, "Item") || is(child, "ExpandedItem")) || !read_item(draft, child)) {
            leave_out(draft, child);
        }
    }
    bool only_forwards = expand->first && !expand->first->next && is(expand->first, "ExpandedItem");
    draft->rule.kind = only_forwards && draft->parts.count ? CONTAINER_VALUE : draft->rule.kind;
}

/* A <StringView>; or a type's only <DisplayString>, if that is just one text. */
static const Element *string_element(Draft *draft, const Element *type, Element *made) {
    const Element *view = next_of(type->first, "StringView");
    if (view || draft->displays.count != 1 || draft->displays.items->condition ||
        next_of(type->first, "Expand")) {
        return view;
    }
    Str text = str_from(draft->displays.items->value);
    Str inner = str_slice(text, 1, text.size - 1);
    *made = (Element){"StringView", .text = arena_str(draft->arena, inner)};
    bool is_one_value =
        str_starts_with(text, STR("{")) && str_ends_with(text, STR("}")) && !str_contains(inner, STR("{"));
    return is_one_value && natvis_expression(draft->arena, inner).character ? made : NULL;
}

static void read_type(Draft *draft, const Element *type) {
    for (const Element *child = type->first; child; child = child->next) {
        if (is(child, "DisplayString")) {
            vector_push(&draft->displays, (RulePart){.value = child->text, .condition = child->condition});
        } else if (is(child, "Expand")) {
            read_expand(draft, child);
        } else if (!is(child, "StringView") && !is(child, "SmartPointer") && !is(child, "AlternativeType")) {
            leave_out(draft, child);
        }
    }
    draft->rule.part_count = draft->parts.count;
    draft->rule.display_count = draft->displays.count;
    if (draft->parts.count) {
        draft->rule.parts =
            arena_copy(draft->arena, draft->parts.items, draft->parts.count * sizeof(RulePart));
    }
    if (draft->displays.count) {
        draft->rule.displays =
            arena_copy(draft->arena, draft->displays.items, draft->displays.count * sizeof(RulePart));
    }
}

/* A pointer that is computed, or a view of a string class, is a rule for a value, which is tried second. */
static void add_rules(Draft *draft, const Element *type, const char *name, ContainerRuleList *rules) {
    Element made;
    const Element *smart = next_of(type->first, "SmartPointer");
    const Element *special = smart ? smart : string_element(draft, type, &made);
    draft->rule.type = name;
    if (!special) {
        vector_push(rules, draft->rule);
        return;
    }
    ContainerRule rule = {name, smart ? CONTAINER_POINTER : CONTAINER_STRING, .origin = draft->rule.origin,
                          .problem = draft->rule.problem};
    rule.first = choose(draft, special, special->tag, text_start);
    rule.count = smart ? NULL : choose(draft, special, special->tag, text_length);
    vector_push(rules, rule);
    if (!rule.count) {
        RulePart value = {"value", .value = choose(draft, special, special->tag, plain_value)};
        vector_push(rules, (ContainerRule){name, CONTAINER_VALUE,
                                           .parts = arena_copy(draft->arena, &value, sizeof value),
                                           .part_count = 1, .origin = rule.origin, .problem = rule.problem});
    }
}

/* Lower is tried first: by priority, and then a name without a wildcard. */
static unsigned rank_of(const Element *type) {
    static const char *const priorities[] = {"High", "MediumHigh", "Medium", "MediumLow", "Low"};
    unsigned rank = 2;
    for (unsigned i = 0; i < COUNT_OF(priorities); i++) {
        rank = str_equal_nocase(str_from(type->priority), str_from(priorities[i])) ? i : rank;
    }
    return rank * 2 + (strchr(type->name, '*') != NULL);
}

static void read_types(Arena *arena, const char *origin, const Element *root, ContainerRuleList *rules) {
    enum { RANKS = 10 };
    for (unsigned rank = 0; rank < RANKS; rank++) {
        for (const Element *type = next_of(root->first, "Type"); type; type = next_of(type->next, "Type")) {
            if (!type->name || rank_of(type) != rank) {
                continue;
            }
            Draft draft = {arena, .rule = {.kind = CONTAINER_RECORD, .origin = origin}};
            read_type(&draft, type);
            add_rules(&draft, type, type->name, rules);
            for (const Element *other = type->first; other; other = other->next) {
                if (is(other, "AlternativeType") && other->name) {
                    add_rules(&draft, type, other->name, rules);
                }
            }
            vector_free(&draft.parts);
            vector_free(&draft.displays);
        }
    }
}

bool natvis_parse(Arena *arena, const char *name, Str text, ContainerRuleList *rules, Error *error) {
    if (text.size > LARGEST_FILE) {
        return error_set(error, "%s is larger than 4 MB. Split it into several .natvis files.", name);
    }
    Element document = {0};
    /* The text is decoded already, whatever encoding its XML declaration names. */
    Reader reader = {arena, XML_ParserCreate("UTF-8"), .open = &document};
    XML_SetUserData(reader.xml, &reader);
    XML_SetElementHandler(reader.xml, on_start, on_end);
    XML_SetCharacterDataHandler(reader.xml, on_text);
    XML_SetStartDoctypeDeclHandler(reader.xml, on_doctype);
    bool parsed = XML_Parse(reader.xml, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    const char *problem = reader.problem ? reader.problem
                          : !parsed      ? XML_ErrorString(XML_GetErrorCode(reader.xml))
                          : !next_of(document.first, "AutoVisualizer")
                              ? "the outermost element is not <AutoVisualizer>"
                              : NULL;
    size_t line = XML_GetCurrentLineNumber(reader.xml);
    XML_ParserFree(reader.xml);
    text_free(&reader.text);
    if (problem) {
        return error_set(error,
                         "%s, line %zu: %s.\nFor what Sonde reads of a .natvis file, see: sonde help objects",
                         name, line, problem);
    }
    read_types(arena, arena_cstr(arena, name), document.first, rules);
    return true;
}

static struct {
    Arena arena;
    ContainerRuleList rules;
} given;

bool natvis_give(const char *path, Error *error) {
    Text text = {0};
    bool read = file_read_text(path, &text, error) &&
                natvis_parse(&given.arena, path, text_str(&text), &given.rules, error);
    text_free(&text);
    return read;
}

const ContainerRuleList *natvis_given(void) {
    return &given.rules;
}

/* A file that cannot be read becomes a rule for no type, so that the probe can still say so. */
static void read_embedded(Arena *arena, EmbeddedFile file, ContainerRuleList *rules) {
    const char *name = arena_printf(arena, "%.*s in the PDB", STR_ARG(path_name(str_from(file.name))));
    Error error;
    Text text = {0};
    file.bytes.size = MIN(file.bytes.size, LARGEST_FILE * 2 + 2);
    if (!decode_text(name, file.bytes, &text, &error) ||
        !natvis_parse(arena, name, text_str(&text), rules, &error)) {
        vector_push(rules, (ContainerRule){.origin = name, .problem = arena_cstr(arena, error.message)});
    }
    text_free(&text);
}

ContainerRuleList natvis_embedded(TypeTable *types, TypeId type) {
    Arena *arena = type_table_arena(types);
    const void **known = type_table_note(types, &given, (uintptr_t)type_source(types, type));
    if (!*known) {
        EmbeddedFileList files = {0};
        ContainerRuleList rules = {0};
        symbol_natvis_beside(types, type, &files);
        for (size_t i = 0; i < files.count; i++) {
            read_embedded(arena, files.items[i], &rules);
        }
        ContainerRuleList kept = {
            rules.count ? arena_copy(arena, rules.items, rules.count * sizeof *rules.items) : NULL,
            rules.count, rules.count};
        *known = arena_copy(arena, &kept, sizeof kept);
        vector_free(&rules);
        vector_free(&files);
    }
    return *(const ContainerRuleList *)*known;
}
