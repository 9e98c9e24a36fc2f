#include "trace/spool/records.h"

#include "base/memory.h"

void layouts_add(Layouts *layouts, uint32_t id, ByteSpan bytes) {
    uint64_t *slot = int_map_slot(&layouts->by_id, id);
    capture_layout_close((CaptureLayout *)*slot);
    *slot = (uint64_t)capture_layout_open(bytes);
}

void layouts_free(Layouts *layouts) {
    for (size_t i = 0; i < layouts->by_id.capacity; i++) {
        if (layouts->by_id.entries[i].used) {
            capture_layout_close((CaptureLayout *)layouts->by_id.entries[i].value);
        }
    }
    int_map_free(&layouts->by_id);
}

static bool next_part(ByteReader *parts, RingPart *part, ByteSpan *bytes) {
    if (!br_left(parts)) {
        return false;
    }
    br_copy(parts, part, sizeof *part);
    *bytes = br_bytes(parts, part->size);
    br_align(parts, 8);
    return br_ok(parts);
}

ByteSpan record_part(const Record *record, PartKind kind) {
    RingPart part;
    ByteSpan bytes;
    for (ByteReader parts = br_from(record->payload); next_part(&parts, &part, &bytes);) {
        if (part.kind == kind) {
            return bytes;
        }
    }
    return (ByteSpan){0};
}

static ByteSpan leave_bytes(ByteReader later_parts, uint32_t layout) {
    RingPart part;
    ByteSpan bytes;
    while (next_part(&later_parts, &part, &bytes)) {
        if (part.kind == PART_LEAVE && part.layout == layout) {
            return bytes;
        }
    }
    return (ByteSpan){0};
}

void record_captures(const Layouts *layouts, ByteSpan payload, Captured *captured) {
    text_truncate(&captured->fields, 0);
    captured->depth = 0;
    ByteReader parts = br_from(payload);
    RingPart part;
    ByteSpan bytes;
    while (next_part(&parts, &part, &bytes)) {
        const CaptureLayout *layout =
            part.kind == PART_ENTER ? (const CaptureLayout *)int_map_get(&layouts->by_id, part.layout) : NULL;
        if (layout) {
            text_add(&captured->fields, captured->fields.size ? "" : "{");
            capture_format(layout, bytes, leave_bytes(parts, part.layout), &captured->fields);
        } else if (part.kind == PART_STACK || part.kind == PART_CUT_STACK) {
            captured->depth = MIN(bytes.size / sizeof(uint64_t), RING_DEEPEST_STACK);
            captured->stack_is_cut = part.kind == PART_CUT_STACK;
            memcpy(captured->stack, bytes.data, captured->depth * sizeof(uint64_t));
        }
    }
    text_add(&captured->fields, captured->fields.size ? "}" : "");
}
