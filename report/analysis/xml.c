#include "report/analysis/xml.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/utf.h"

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static bool skip_past(Str *rest, Str ending) {
    for (size_t i = 0; i < rest->size; i++) {
        if (str_starts_with(str_slice(*rest, i, rest->size), ending)) {
            *rest = str_slice(*rest, i + ending.size, rest->size);
            return true;
        }
    }
    return false;
}

/* Leaves `rest` at the next element's "<", or empty. False if a comment or the like never ends. */
static bool skip_to_element(Str *rest) {
    static const struct {
        const char *start, *end;
    } passed_over[] = {{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}, {"<!", ">"}};
    for (;;) {
        const char *open = rest->size ? memchr(rest->data, '<', rest->size) : NULL;
        *rest = str_slice(*rest, open ? (size_t)(open - rest->data) : rest->size, rest->size);
        size_t i = 0;
        while (i < COUNT_OF(passed_over) && !str_starts_with(*rest, str_from(passed_over[i].start))) {
            i++;
        }
        if (i == COUNT_OF(passed_over)) {
            return true;
        }
        if (!skip_past(rest, str_from(passed_over[i].end))) {
            return false;
        }
    }
}

/* The index of the ">" that is outside quotes, or the text's size. */
static size_t element_end(Str text) {
    char quote = 0;
    for (size_t i = 1; i < text.size; i++) {
        char c = text.data[i];
        if (quote) {
            quote = (char)(c == quote ? 0 : quote);
        } else if (c == '"' || c == '\'') {
            quote = c;
        } else if (c == '>' || c == '<') {
            return c == '>' ? i : text.size;
        }
    }
    return text.size;
}

XmlElement xml_next(Str *rest) {
    if (!skip_to_element(rest)) {
        return (XmlElement){.kind = XML_DAMAGED};
    }
    size_t end = element_end(*rest);
    if (end == rest->size) {
        return (XmlElement){.kind = rest->size ? XML_DAMAGED : XML_FINISHED};
    }
    Str inside = str_slice(*rest, 1, end);
    *rest = str_slice(*rest, end + 1, rest->size);
    XmlKind kind = str_starts_with(inside, STR("/")) ? XML_END
                   : str_ends_with(inside, STR("/")) ? XML_EMPTY
                                                     : XML_START;
    inside = str_slice(inside, kind == XML_END, inside.size - (kind == XML_EMPTY));
    size_t name_size = 0;
    while (name_size < inside.size && !is_space(inside.data[name_size])) {
        name_size++;
    }
    return (XmlElement){kind, str_slice(inside, 0, name_size), str_slice(inside, name_size, inside.size)};
}

/* 0 if `name` is no entity. */
static uint32_t entity_character(Str name) {
    static const struct {
        const char *name;
        char character;
    } entities[] = {{"lt", '<'}, {"gt", '>'}, {"amp", '&'}, {"quot", '"'}, {"apos", '\''}};
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (str_equal(name, str_from(entities[i].name))) {
            return (uint32_t)entities[i].character;
        }
    }
    uint64_t code = 0;
    bool numeric = str_starts_with(name, STR("#x"))
                       ? parse_hex(str_slice(name, 2, name.size), &code)
                       : str_starts_with(name, STR("#")) && parse_u64(str_slice(name, 1, name.size), &code);
    return numeric && code <= 0x10FFFF ? (uint32_t)code : 0;
}

static void append_decoded(Text *out, Str value) {
    enum { LONGEST_ENTITY = 10 };
    for (size_t i = 0; i < value.size; i++) {
        Str after = str_slice(value, i + 1, i + 1 + LONGEST_ENTITY);
        Str name = value.data[i] == '&' ? str_next(&after, ';') : STR("");
        uint32_t character = entity_character(name);
        if (character) {
            utf8_append(out, character);
            i += name.size + 1;
        } else {
            text_char(out, value.data[i]);
        }
    }
}

bool xml_attribute(XmlElement element, Str name, Text *value) {
    Str rest = element.attributes;
    while (rest.size) {
        Str key = str_trim(str_next(&rest, '='));
        rest = str_trim(rest);
        if (!rest.size || (rest.data[0] != '"' && rest.data[0] != '\'')) {
            return false;
        }
        char quote = rest.data[0];
        rest = str_slice(rest, 1, rest.size);
        Str quoted = str_next(&rest, quote);
        if (str_equal_nocase(key, name)) {
            append_decoded(value, quoted);
            return true;
        }
    }
    return false;
}
