#include "report/export/markup.h"

#include "base/console.h"
#include "base/embedded.h"
#include "base/json.h"
#include "base/utf.h"

extern const EmbeddedFile web_files[];

/* XML forbids U+FFFE and U+FFFF even as references. */
static void append_encoded(Text *out, Str text, bool in_json) {
    while (text.size) {
        uint32_t character = utf8_next(&text);
        if (character == '<' || character == '>' || character == '&') {
            text_printf(out, in_json ? "\\u%04x" : "&#%u;", character);
        } else {
            utf8_append(out, character == 0xFFFE || character == 0xFFFF ? UTF_REPLACEMENT : character);
        }
    }
}

void markup_text(Text *out, Str text) {
    Text printable = {0};
    console_escape(&printable, text);
    append_encoded(out, text_str(&printable), false);
    text_free(&printable);
}

void markup_data(Text *out, Str json) {
    text_add(out, "<script id=\"data\" type=\"application/json\">");
    append_encoded(out, json, true);
    text_add(out, "</script>\n");
}

void markup_files(Text *out, const char *names) {
    for (Str rest = str_from(names); rest.size;) {
        Str name = str_next(&rest, ' ');
        for (const EmbeddedFile *file = web_files; file->name; file++) {
            if (str_equal(name, str_from(file->name))) {
                text_bytes(out, file->text, file->size);
            }
        }
    }
}

void json_put_printable(Text *out, const char *key, const char *text) {
    Text printable = {0};
    console_escape(&printable, str_from(text));
    json_put_text(out, key, text_cstr(&printable));
    text_free(&printable);
}
