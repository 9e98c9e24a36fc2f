#include "probes/run/format.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/memory.h"
#include "probes/run/arithmetic.h"
#include "probes/run/layout_tree.h"

#define CUT_MARK "…"

static void format_null(Text *out) {
    text_append(out, STR("null"));
}

static void format_pointer(uint64_t value, Text *out) {
    size_t digits = value ? (size_t)(67 - __builtin_clzll(value)) / 4 : 1;
    text_append(out, STR("\"0x"));
    char *hex = text_extend(out, digits);
    for (; digits; value >>= 4) {
        hex[--digits] = "0123456789abcdef"[value & 15];
    }
    text_char(out, '"');
}

/* Of several names for one value, the first declared. */
static const NamedValue *find_name(const Node *node, uint64_t value) {
    size_t low = 0;
    for (size_t high = node->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (node->names[middle].value < value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < node->count && node->names[low].value == value ? &node->names[low] : NULL;
}

static void format_scalar(const Node *node, ByteSpan block, Text *out) {
    ByteReader reader = br_at(block, node->offset);
    RealBits raw = {0};
    br_copy(&reader, &raw, node->size);
    uint64_t value = extend_bits(raw.bits >> node->first_bit, node->bits, node->is_signed);
    const NamedValue *name = find_name(node, value);
    if (!br_ok(&reader) || (!name && node->kind == LAYOUT_NAME)) {
        format_null(out);
    } else if (name) {
        text_append(out, name->json);
    } else if (node->kind == LAYOUT_BOOL) {
        text_add(out, value ? "true" : "false");
    } else if (node->kind == LAYOUT_POINTER || node->kind == LAYOUT_FUNCTION) {
        format_pointer(value, out);
    } else if (node->kind == LAYOUT_REAL && node->size == 4) {
        json_float(out, raw.single);
    } else if (node->kind == LAYOUT_REAL) {
        json_double(out, raw.real);
    } else if (node->is_signed) {
        text_i64(out, (int64_t)value);
    } else {
        text_u64(out, value);
    }
}

/* Most text is plain ASCII, which needs no buffer in between. Returns false if this is not, or if it may look
 * like one of the escapes of base/escape.h. */
static bool format_plain(ByteSpan bytes, size_t width, Text *out) {
    size_t start = out->size;
    char *narrow = text_extend(out, bytes.size / width * 2 + 2);
    size_t size = 0;
    narrow[size++] = '"';
    for (size_t i = 0; i + width <= bytes.size; i += width) {
        uint8_t c = bytes.data[i];
        if ((width == 2 && bytes.data[i + 1]) || c < ' ' || c >= 0x7F || c == '{') {
            text_truncate(out, start);
            return false;
        }
        if (c == '"' || c == '\\') {
            narrow[size++] = '\\';
        }
        narrow[size++] = (char)c;
    }
    narrow[size++] = '"';
    text_truncate(out, start + size);
    return true;
}

/* The cut may have fallen inside the last character, so one that has several code units is dropped. */
static size_t size_before_cut(ByteSpan bytes, size_t width) {
    size_t size = bytes.size;
    if (width == 2) {
        return size && (bytes.data[size - 1] & 0xFC) == 0xD8 ? size - 2 : size;
    }
    while (size && bytes.size - size < 3 && (bytes.data[size - 1] & 0xC0) == 0x80) {
        size--;
    }
    return size && bytes.data[size - 1] >= 0xC0 ? size - 1 : bytes.size;
}

static void format_string(ByteSpan bytes, size_t width, bool cut, Text *out) {
    bytes.size = cut ? size_before_cut(bytes, width) : bytes.size;
    if (!format_plain(bytes, width, out)) {
        Text escaped = {0};
        if (width == 1) {
            escape_utf8(&escaped, (Str){(const char *)bytes.data, bytes.size});
        } else {
            escape_utf16(&escaped, bytes);
        }
        json_string(out, text_str(&escaped));
        text_free(&escaped);
    }
    if (cut) {
        text_truncate(out, out->size - 1);
        text_append(out, STR(CUT_MARK "\""));
    }
}

static void format_bytes(ByteSpan bytes, bool cut, Text *out) {
    text_char(out, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        text_char(out, "0123456789abcdef"[bytes.data[i] >> 4]);
        text_char(out, "0123456789abcdef"[bytes.data[i] & 15]);
    }
    text_add(out, cut ? CUT_MARK "\"" : "\"");
}

static void format_text(const Node *node, ByteReader *items, Text *out) {
    uint16_t head = br_u16(items);
    ByteSpan bytes = br_array(items, head == ITEM_NULL_TEXT ? 0 : head % ITEM_CUT_TEXT, MAX(node->size, 1));
    if (head == ITEM_NULL_TEXT || !br_ok(items)) {
        format_null(out);
    } else if (node->kind == LAYOUT_BYTES) {
        format_bytes(bytes, head & ITEM_CUT_TEXT, out);
    } else {
        format_string(bytes, node->size, head & ITEM_CUT_TEXT, out);
    }
}

static void format_characters(const Node *node, ByteSpan block, Text *out) {
    ByteReader reader = br_at(block, node->offset);
    ByteSpan bytes = br_array(&reader, node->count, node->size);
    size_t end = 0;
    while (end < bytes.size && (bytes.data[end] || bytes.data[end + node->size - 1])) {
        end += node->size;
    }
    if (br_ok(&reader)) {
        format_string(span_of(bytes.data, end), node->size, node->cut && end == bytes.size, out);
    } else {
        format_null(out);
    }
}

static void format_node(const Node *node, ByteSpan block, ByteReader *items, Text *out);

static ByteSpan take_block(ByteReader *items, size_t size) {
    return br_u8(items) ? br_bytes(items, size) : (ByteSpan){0};
}

/* A null value is still walked, since the items of the texts within it must be taken. */
static void format_block(const Node *node, ByteReader *items, Text *out) {
    size_t start = out->size;
    ByteSpan block = take_block(items, node->count);
    format_node(node->child, block, items, out);
    if (!block.data) {
        text_truncate(out, start);
        format_null(out);
    }
}

static void format_vector(const Node *node, ByteReader *items, Text *out) {
    size_t start = out->size;
    ByteReader head = br_from(take_block(items, sizeof(uint64_t)));
    uint64_t size = br_u64(&head);
    text_append(out, STR("{\"size\":"));
    text_u64(out, size);
    text_append(out, STR(",\"items\":["));
    for (size_t i = 0; i < node->count; i++) {
        size_t before = out->size;
        json_separate(out);
        format_node(node->child, (ByteSpan){0}, items, out);
        text_truncate(out, i < size ? out->size : before);
    }
    text_append(out, STR("]}"));
    if (!br_ok(&head)) {
        text_truncate(out, start);
        format_null(out);
    }
}

static void format_array(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    text_char(out, '[');
    for (size_t i = 0; i < node->count; i++) {
        ByteReader element = br_at(block, node->offset + i * node->stride);
        json_separate(out);
        format_node(node->child, br_rest(&element), items, out);
    }
    if (node->cut) {
        json_separate(out);
        text_append(out, STR("\"" CUT_MARK "\""));
    }
    text_char(out, ']');
}

static void format_member(const Node *member, ByteSpan block, ByteReader *items, Text *out) {
    json_separate(out);
    text_append(out, member->key);
    format_node(member, block, items, out);
}

static void format_object(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    text_char(out, '{');
    for (const Node *member = node->child; member; member = member->next) {
        format_member(member, block, items, out);
    }
    if (node->cut) {
        json_key(out, STR(CUT_MARK));
        format_null(out);
    }
    text_char(out, '}');
}

static void format_tuple(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    text_char(out, '[');
    for (const Node *part = node->child; part; part = part->next) {
        format_member(part, block, items, out);
    }
    text_char(out, ']');
}

static void format_choice(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    ByteSpan number = take_block(items, 1);
    const Node *chosen = number.size ? node->child : NULL;
    for (size_t i = 0; chosen && i < number.data[0]; i++) {
        chosen = chosen->next;
    }
    if (chosen) {
        format_node(chosen, block, items, out);
    } else {
        format_null(out);
    }
}

static void append_unquoted(Str json, Text *out) {
    text_append(out, str_slice(json, 1, json.size - 1));
}

static void format_display(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    Text value = {0};
    text_char(out, '"');
    for (const Node *piece = node->child; piece; piece = piece->next) {
        text_truncate(&value, 0);
        format_node(piece, block, items, &value);
        append_unquoted(piece->key, out);
        /* Its JSON, without the quotes around texts and keys. */
        for (size_t i = 0; i < value.size; i++) {
            bool is_escape = value.data[i] == '\\';
            text_bytes(out, value.data + i, is_escape ? 2 : value.data[i] != '"');
            i += is_escape;
        }
    }
    append_unquoted(node->ending, out);
    text_char(out, '"');
    text_free(&value);
}

static void format_node(const Node *node, ByteSpan block, ByteReader *items, Text *out) {
    switch (node->kind) {
    case LAYOUT_NULL:
        format_null(out);
        break;
    case LAYOUT_BLOCK:
        format_block(node, items, out);
        break;
    case LAYOUT_TEXT:
    case LAYOUT_BYTES:
        format_text(node, items, out);
        break;
    case LAYOUT_TUPLE:
        format_tuple(node, block, items, out);
        break;
    case LAYOUT_CHOICE:
        format_choice(node, block, items, out);
        break;
    case LAYOUT_DISPLAY:
        format_display(node, block, items, out);
        break;
    case LAYOUT_VECTOR:
        format_vector(node, items, out);
        break;
    case LAYOUT_CHARACTERS:
        format_characters(node, block, out);
        break;
    case LAYOUT_ARRAY:
        format_array(node, block, items, out);
        break;
    case LAYOUT_OBJECT:
        format_object(node, block, items, out);
        break;
    default:
        format_scalar(node, block, out);
        break;
    }
}

void capture_format(const CaptureLayout *layout, ByteSpan enter, ByteSpan leave, Text *out) {
    ByteReader halves[] = {br_from(enter), br_from(leave)};
    for (const Node *capture = layout->first; capture; capture = capture->next) {
        format_member(capture, (ByteSpan){0}, &halves[capture->at_leave], out);
    }
}
