/* Any bytes, as JSON: the reader stays inside them, and reads back whatever the writer makes of them. */
#include "base/json.h"
#include "base/json_reader.h"
#include "base/utf.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

static void require(bool holds) {
    if (!holds) {
        abort();
    }
}

static void walk(Arena *arena, Str json) {
    json_readable(arena, json);
    json_member(json, "path");
    Str rest = json;
    for (Str key, value; json_next_member(&rest, &key, &value);) {
        require(json_is_string(key) && json_is_valid(key) && json_is_valid(value));
        walk(arena, value);
    }
    rest = json;
    for (Str value; json_next_item(&rest, &value);) {
        require(json_is_valid(value));
        walk(arena, value);
    }
}

/* Bytes that are not UTF-8 come back as U+FFFD. */
static void write_and_read_back(Str text) {
    Text written = {0}, read = {0}, expected = {0};
    json_string(&written, text);
    json_append_plain(&read, text_str(&written));
    while (text.size) {
        utf8_append(&expected, utf8_next(&text));
    }
    require(json_is_valid(text_str(&written)) && str_equal(text_str(&read), text_str(&expected)));
    text_free(&written);
    text_free(&read);
    text_free(&expected);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str text = {(const char *)data, size};
    Arena arena = {0};
    walk(&arena, text);
    write_and_read_back(text);
    arena_free(&arena);
    return 0;
}
