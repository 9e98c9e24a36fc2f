#include "report/export/json_out.h"

#include "base/console.h"
#include "report/analysis/json_scan.h"

static void start_value(Text *out, const char *key) {
    if (key) {
        json_key(out, str_from(key));
    } else {
        json_separate(out);
    }
}

void json_open(Text *out, const char *key, char bracket) {
    start_value(out, key);
    text_char(out, bracket);
}

void json_put_text(Text *out, const char *key, const char *value) {
    start_value(out, key);
    json_string(out, str_from(value));
}

void json_put_integer(Text *out, const char *key, int64_t value) {
    start_value(out, key);
    text_i64(out, value);
}

void json_put_fixed(Text *out, const char *key, int64_t value, int decimals) {
    uint64_t unit = 1;
    for (int i = 0; i < decimals; i++) {
        unit *= 10;
    }
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    json_put_raw(out, key, value < 0 ? "-" : "");
    text_u64(out, size / unit);
    size %= unit;
    text_add(out, size ? "." : "");
    while (size) {
        unit /= 10;
        text_char(out, (char)('0' + size / unit));
        size %= unit;
    }
}

void json_put_raw(Text *out, const char *key, const char *json) {
    start_value(out, key);
    text_add(out, json);
}

void json_put_repeated(Text *out, const char *key, const char *json, size_t count) {
    json_open(out, key, '[');
    for (size_t i = 0; i < count; i++) {
        json_put_raw(out, NULL, json);
    }
    text_char(out, ']');
}

void json_put_strings(Text *out, const char *key, const StringTable *table) {
    json_open(out, key, '[');
    for (size_t i = 0; i < table->strings.count; i++) {
        json_put_text(out, NULL, table->strings.items[i].data);
    }
    text_char(out, ']');
}

void json_describe_fields(Text *out, Str fields) {
    Text plain = {0};
    for (Str key, value; json_next_member(&fields, &key, &value);) {
        text_add(&plain, plain.size ? ", " : "");
        json_append_plain(&plain, key);
        text_char(&plain, '=');
        json_append_plain(&plain, value);
    }
    console_escape(out, text_str(&plain));
    text_free(&plain);
}
