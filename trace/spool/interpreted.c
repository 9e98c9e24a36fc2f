#include "trace/spool/interpreted.h"

#include "base/file.h"
#include "base/utf.h"
#include "symbols/interpreter/python_source.h"
#include "symbols/search/search.h"
#include "trace/spool/writer.h"
#include "trace/store/interpreted.h"

void spool_interpreted(Spool *spool, const InterpretedName *frame, const void *text) {
    SPOOL_BLOCK(spool, SPOOL_INTERPRETED, SPOOL_PART(*frame), span_of(text, interpreted_text_size(frame)));
}

void spool_interpreted_of_ring(Spool *spool, const RingHeader *ring, size_t size, uint64_t *spooled) {
    uint64_t newest = ((const RingInterpreter *)ring->interpreter)->newest_name;
    /* Names that lead round in a circle add up to more than the section. */
    for (uint64_t at = newest, total = 0; at && at != *spooled && total < size;) {
        InterpretedName name;
        ByteReader reader = br_at(span_of(ring, size), at);
        br_copy(&reader, &name, sizeof name);
        ByteSpan text = br_bytes(&reader, interpreted_text_size(&name));
        if (!br_ok(&reader)) {
            break;
        }
        spool_interpreted(spool, &name, text.data);
        total += sizeof name + text.size;
        at = name.older;
    }
    *spooled = newest;
}

static void read_characters(ByteReader *reader, size_t count, size_t width, Text *out) {
    for (size_t i = 0; i < count && br_ok(reader); i++) {
        uint32_t character = width == 1 ? br_u8(reader) : width == 2 ? br_u16(reader) : br_u32(reader);
        utf8_append(out, character ? character : UTF_REPLACEMENT);
    }
}

/* The target chose the path, so it may lead only to Python's source on this machine. */
static const char *qualified_name(StrMap *known, const char *name, const char *file, uint32_t first_line) {
    Arena arena = {0};
    StrMapEntry *entry =
        str_map_slot(known, str_from(arena_printf(&arena, "%s:%u %s", file, first_line, name)));
    if (!entry->value) {
        Text source = {0}, qualified = {0};
        bool is_source = wildcard_match_any(file, (const char *const[]){"*.py", "*.pyw"}, 2);
        const char *path = is_source ? local_path_from_windows(&arena, file) : NULL;
        if (path && file_read_text_lossy(path, &source, NULL)) {
            python_source_qualifier(text_str(&source), first_line, str_from(name), &qualified);
        }
        text_add(&qualified, name);
        entry->value = (uintptr_t)arena_str(&known->keys, text_str(&qualified));
        text_free(&source);
        text_free(&qualified);
    }
    arena_free(&arena);
    return (const char *)entry->value;
}

void write_interpreted(TraceWriter *writer, Block *block, StrMap *qualified) {
    InterpretedName frame;
    Text name = {0}, file = {0};
    br_copy(&block->body, &frame, sizeof frame);
    read_characters(&block->body, frame.name_count, frame.name_width, &name);
    read_characters(&block->body, frame.file_count, frame.file_width, &file);
    if (br_ok(&block->body)) {
        const char *function = frame.plain_name_line && name.size && file.size
                                   ? qualified_name(qualified, name.data, file.data, frame.plain_name_line)
                                   : name.data;
        trace_name_interpreted(writer, frame.address, function, file.data, frame.line);
    }
    text_free(&name);
    text_free(&file);
}
