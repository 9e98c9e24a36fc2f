#include "base/json.h"

#include "base/utf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_plain(char c) {
    return c >= ' ' && c < 0x7F && c != '"' && c != '\\';
}

void json_string(Text *out, Str text) {
    text_char(out, '"');
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && is_plain(text.data[plain])) {
            plain++;
        }
        text_bytes(out, text.data, plain);
        text = str_slice(text, plain, text.size);
        if (!text.size) {
            break;
        }
        uint32_t character = utf8_next(&text);
        if (character == '"' || character == '\\') {
            text_bytes(out, (char[]){'\\', (char)character}, 2);
        } else if (character == '\n') {
            text_add(out, "\\n");
        } else if (character < 0xA0) { /* the C1 controls too, which a terminal would obey */
            text_printf(out, "\\u%04x", character);
        } else {
            utf8_append(out, character);
        }
    }
    text_char(out, '"');
}

/* Most captured numbers are short decimals, which need neither printf nor strtod. */
static bool append_short_decimal(Text *out, double value, bool single) {
    double size = fabs(value);
    double most = single ? 1e6 : 1e15;
    for (uint64_t scale = 1; size >= 1e-4 && size * (double)scale + 1 < most && scale <= 1000000;
         scale *= 10) {
        uint64_t digits = ((uint64_t)(size * (double)scale * 2) + 1) / 2;
        double read_back = (double)digits / (double)scale;
        if ((single ? (double)(float)read_back : read_back) != size) {
            continue;
        }
        text_add(out, value < 0 ? "-" : "");
        text_u64(out, digits / scale);
        if (scale > 1) {
            size_t point = out->size;
            text_u64(out, scale + digits % scale);
            out->data[point] = '.';
        }
        return true;
    }
    return false;
}

static void append_number(Text *out, double value, bool single) {
    if (!isfinite(value)) {
        text_add(out, isnan(value) ? "\"nan\"" : value < 0 ? "\"-inf\"" : "\"inf\"");
        return;
    }
    if (append_short_decimal(out, value, single)) {
        return;
    }
    char digits[32];
    for (int precision = single ? 6 : 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        double read_back = strtod(digits, NULL);
        if ((single ? (double)(float)read_back : read_back) == value) {
            break;
        }
    }
    text_add(out, digits);
}

void json_double(Text *out, double value) {
    append_number(out, value, false);
}

void json_float(Text *out, float value) {
    append_number(out, value, true);
}

void json_separate(Text *out) {
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[') {
        text_char(out, ',');
    }
}

void json_key(Text *out, Str key) {
    json_separate(out);
    json_string(out, key);
    text_char(out, ':');
}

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
