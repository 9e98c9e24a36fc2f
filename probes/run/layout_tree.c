#include "probes/run/layout_tree.h"

#include "base/json.h"
#include "base/memory.h"

static Str read_json_name(ByteReader *reader, Arena *arena, const char *suffix) {
    ByteSpan name = br_bytes(reader, br_u16(reader));
    Text json = {0};
    json_string(&json, (Str){(const char *)name.data, name.size});
    text_add(&json, suffix);
    Str copy = {arena_str(arena, text_str(&json)), json.size};
    text_free(&json);
    return copy;
}

static int compare_named_values(const void *left, const void *right) {
    const NamedValue *a = left;
    const NamedValue *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->position, b->position);
}

static bool read_scalar(ByteReader *reader, Arena *arena, Node *node) {
    node->offset = br_u16(reader);
    node->size = br_u8(reader);
    node->first_bit = br_u8(reader);
    node->bits = br_u8(reader);
    node->is_signed = node->kind == LAYOUT_SIGNED;
    if (node->kind == LAYOUT_ENUM || node->kind == LAYOUT_NAME || node->kind == LAYOUT_FUNCTION) {
        node->is_signed = br_u8(reader);
        node->count = br_u16(reader);
        if (node->count > br_left(reader) / sizeof(uint64_t)) {
            return false;
        }
        node->names = ARENA_ARRAY(arena, NamedValue, node->count);
        for (size_t i = 0; i < node->count; i++) {
            node->names[i].position = i;
            node->names[i].value = br_u64(reader);
            node->names[i].json = read_json_name(reader, arena, "");
        }
        qsort(node->names, node->count, sizeof *node->names, compare_named_values);
    }
    return node->size <= 8 && node->bits && node->first_bit + node->bits <= node->size * 8;
}

static Node *read_node(ByteReader *reader, Arena *arena, unsigned depth);

static bool read_child(ByteReader *reader, Arena *arena, Node *node, size_t repeats, unsigned depth) {
    node->child = read_node(reader, arena, depth + 1);
    node->values += node->child ? node->child->values * repeats : 0;
    return node->child;
}

static bool read_members(ByteReader *reader, Arena *arena, Node *node, unsigned depth) {
    bool is_object = node->kind == LAYOUT_OBJECT;
    bool is_display = node->kind == LAYOUT_DISPLAY;
    node->count = br_u16(reader);
    node->cut = is_object && br_u8(reader);
    Node **link = &node->child;
    for (size_t i = 0; i < node->count; i++, link = &(*link)->next) {
        Str key = is_object || is_display ? read_json_name(reader, arena, is_object ? ":" : "") : STR("");
        *link = read_node(reader, arena, depth + 1);
        if (!*link) {
            return false;
        }
        (*link)->key = key;
        node->values = node->kind == LAYOUT_CHOICE ? MAX(node->values, (*link)->values + 1)
                                                   : node->values + (*link)->values;
    }
    node->ending = is_display ? read_json_name(reader, arena, "") : STR("");
    return true;
}

static bool read_details(ByteReader *reader, Arena *arena, Node *node, unsigned depth) {
    switch (node->kind) {
    case LAYOUT_NULL:
    case LAYOUT_BYTES:
        return true;
    case LAYOUT_BLOCK:
    case LAYOUT_VECTOR:
        node->count = br_u16(reader);
        return read_child(reader, arena, node, node->kind == LAYOUT_VECTOR ? node->count : 1, depth);
    case LAYOUT_TEXT:
        node->size = br_u8(reader);
        return node->size == 1 || node->size == 2;
    case LAYOUT_CHARACTERS:
        node->offset = br_u16(reader);
        node->count = br_u16(reader);
        node->size = br_u8(reader);
        node->cut = br_u8(reader);
        return node->size == 1 || node->size == 2;
    case LAYOUT_ARRAY:
        node->offset = br_u16(reader);
        node->count = br_u16(reader);
        node->stride = br_u16(reader);
        node->cut = br_u8(reader);
        return read_child(reader, arena, node, node->count, depth);
    case LAYOUT_OBJECT:
    case LAYOUT_TUPLE:
    case LAYOUT_CHOICE:
    case LAYOUT_DISPLAY:
        return read_members(reader, arena, node, depth);
    default:
        return read_scalar(reader, arena, node);
    }
}

static Node *read_node(ByteReader *reader, Arena *arena, unsigned depth) {
    uint8_t kind = br_u8(reader);
    if (kind > LAYOUT_FUNCTION || depth > LAYOUT_DEEPEST || !br_ok(reader)) {
        return NULL;
    }
    Node *node = ARENA_NEW(arena, Node);
    node->kind = (LayoutKind)kind;
    node->values = 1;
    bool valid = read_details(reader, arena, node, depth);
    return valid && br_ok(reader) && node->values <= LAYOUT_MOST_VALUES ? node : NULL;
}

CaptureLayout *capture_layout_open(ByteSpan layout) {
    CaptureLayout *opened = NEW(CaptureLayout);
    ByteReader reader = br_from(layout);
    size_t values = 0;
    for (Node **link = &opened->first; br_left(&reader); link = &(*link)->next) {
        bool at_leave = br_u8(&reader);
        Str key = read_json_name(&reader, &opened->arena, ":");
        *link = read_node(&reader, &opened->arena, 0);
        values += *link ? (*link)->values : 0;
        if (!*link || values > LAYOUT_MOST_VALUES) {
            capture_layout_close(opened);
            return NULL;
        }
        (*link)->key = key;
        (*link)->at_leave = at_leave;
    }
    return opened;
}

void capture_layout_close(CaptureLayout *layout) {
    if (layout) {
        arena_free(&layout->arena);
        free(layout);
    }
}
