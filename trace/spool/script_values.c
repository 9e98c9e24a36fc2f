#include "trace/spool/script_values.h"

#include "base/escape.h"
#include "base/json.h"

#include <inttypes.h>
#include <math.h>

Value value_read(ByteReader *reader) {
    uint64_t head = br_u64(reader);
    ByteSpan bytes = br_bytes(reader, head >> 8);
    br_skip(reader, -bytes.size % 8);
    if (!br_ok(reader) || (head & 0xFF) > VALUE_END) {
        reader->failed = true;
        return (Value){.tag = VALUE_END};
    }
    ByteReader first_word = br_from(bytes);
    return (Value){(ValueTag)(head & 0xFF), bytes, br_u64(&first_word)};
}

static double real_of(Value value) {
    double real = 0;
    memcpy(&real, &value.bits, sizeof real);
    return real;
}

static void format_real(double real, Text *out) {
    if (!isfinite(real)) {
        text_add(out, isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
    } else if (fabs(real) < 0x1p53 && real == (double)(int64_t)real) {
        text_i64(out, (int64_t)real);
    } else {
        json_double(out, real);
    }
}

void value_format_text(Value value, Text *out) {
    switch (value.tag) {
    case VALUE_FALSE:
    case VALUE_TRUE:
        text_add(out, value.tag == VALUE_TRUE ? "true" : "false");
        break;
    case VALUE_INTEGER:
        text_i64(out, (int64_t)value.bits);
        break;
    case VALUE_UNSIGNED:
        text_u64(out, value.bits);
        break;
    case VALUE_ADDRESS:
        text_printf(out, "0x%" PRIx64, value.bits);
        break;
    case VALUE_REAL:
        format_real(real_of(value), out);
        break;
    case VALUE_TEXT:
        escape_utf8(out, (Str){(const char *)value.bytes.data, value.bytes.size});
        break;
    default:
        text_add(out, "null");
    }
}

typedef struct {
    ByteReader *reader;
    Value *frames;
    Text *out;
    int depth;
} JsonOutput;

static void format_json(JsonOutput *json, Value value);

static void format_as_string(Value value, Text *out) {
    Text text = {0};
    value_format_text(value, &text);
    json_string(out, text_str(&text));
    text_free(&text);
}

static void format_members(JsonOutput *json, bool is_object) {
    if (++json->depth > VALUE_DEEPEST) {
        json->reader->failed = true;
    }
    text_char(json->out, is_object ? '{' : '[');
    for (Value first = value_read(json->reader); first.tag != VALUE_END; first = value_read(json->reader)) {
        Value member = is_object ? value_read(json->reader) : first;
        if (member.tag == VALUE_FRAMES && json->frames && json->frames->tag != VALUE_FRAMES) {
            *json->frames = member;
            continue;
        }
        json_separate(json->out);
        if (is_object) {
            format_as_string(first, json->out);
            text_char(json->out, ':');
        }
        format_json(json, member);
    }
    text_char(json->out, is_object ? '}' : ']');
    json->depth--;
}

static void format_json(JsonOutput *json, Value value) {
    if (value.tag == VALUE_OBJECT || value.tag == VALUE_ARRAY) {
        format_members(json, value.tag == VALUE_OBJECT);
    } else if (value.tag == VALUE_TEXT || value.tag == VALUE_ADDRESS) {
        format_as_string(value, json->out);
    } else if (value.tag == VALUE_REAL) {
        json_double(json->out, real_of(value));
    } else {
        value_format_text(value, json->out);
    }
}

void value_format_json(Value value, ByteReader *reader, Value *frames, Text *out) {
    format_json(&(JsonOutput){reader, frames, out, 0}, value);
}
