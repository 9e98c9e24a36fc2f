/* The frames inlined at an address. Inline sites nest inside a function's records, and each ends in
 * "binary annotations": a little program that steps through its code ranges and their lines. All of a
 * function's are run once, into a list sorted by depth and address. */
#include "symbols/pdb/pdb.h"

typedef enum {
    ANNOTATION_END,
    ANNOTATION_OFFSET,
    ANNOTATION_PIECE,
    ANNOTATION_ADD_OFFSET,
    ANNOTATION_LENGTH,
    ANNOTATION_FILE,
    ANNOTATION_ADD_LINE,
    ANNOTATION_ADD_OFFSET_AND_LINE = 11,
    ANNOTATION_LENGTH_AND_ADD_OFFSET = 12
} Annotation;

typedef struct {
    VECTOR(PdbInlinedRange) ranges;
    PdbInlinedRange next; /* the state of the program */
    bool last_is_open;    /* the last range lasts until the next begins */
} Decoder;

/* One, two or four bytes, most significant first. */
static uint32_t read_operand(ByteReader *reader) {
    uint32_t value = br_u8(reader);
    int more = value < 0x80 ? 0 : value < 0xC0 ? 1 : 3;
    value &= more == 0 ? 0x7F : more == 1 ? 0x3F : 0x1F;
    while (more--) {
        value = value << 8 | br_u8(reader);
    }
    return value;
}

static uint32_t signed_operand(uint32_t operand) {
    return operand & 1 ? 0 - (operand >> 1) : operand >> 1;
}

static void begin_range(Decoder *decoder, uint32_t advance) {
    decoder->next.begin += advance;
    decoder->next.end = decoder->next.begin;
    decoder->next.order++;
    if (decoder->last_is_open) {
        vector_last(&decoder->ranges)->end = decoder->next.begin;
    }
    vector_push(&decoder->ranges, decoder->next);
    decoder->last_is_open = true;
}

static void end_range(Decoder *decoder, uint32_t length) {
    if (decoder->last_is_open) {
        vector_last(&decoder->ranges)->end += length;
    }
    decoder->last_is_open = false;
}

static void run_annotations(Decoder *decoder, ByteReader program) {
    for (uint32_t operation; (operation = read_operand(&program)) != ANNOTATION_END;) {
        uint32_t operand = read_operand(&program);
        switch (operation) {
        case ANNOTATION_OFFSET:
            decoder->next.begin = operand;
            break;
        case ANNOTATION_PIECE:
            end_range(decoder, 0);
            decoder->next.piece = operand;
            decoder->next.begin = 0;
            break;
        case ANNOTATION_ADD_OFFSET:
            begin_range(decoder, operand);
            break;
        case ANNOTATION_LENGTH:
            end_range(decoder, operand);
            decoder->next.begin += operand;
            break;
        case ANNOTATION_FILE:
            decoder->next.file = operand;
            break;
        case ANNOTATION_ADD_LINE:
            decoder->next.line += signed_operand(operand);
            break;
        case ANNOTATION_ADD_OFFSET_AND_LINE:
            decoder->next.line += signed_operand(operand >> 4);
            begin_range(decoder, operand & 0xF);
            break;
        case ANNOTATION_LENGTH_AND_ADD_OFFSET:
            begin_range(decoder, read_operand(&program));
            end_range(decoder, operand);
            break;
        default: /* columns and the like */
            break;
        }
    }
    decoder->last_is_open = false;
}

static void decode_site(Decoder *decoder, const PdbUnit *unit, CvRecord site, uint32_t at, uint32_t depth) {
    br_skip(&site.body, 8);
    uint32_t inlinee = br_u32(&site.body);
    br_skip(&site.body, site.kind == S_INLINESITE2 ? 4 : 0);
    const uint64_t *start = int_map_find(&unit->inlinee_starts, inlinee);
    decoder->next = (PdbInlinedRange){.depth = depth,
                                      .site = at,
                                      .inlinee = inlinee,
                                      .file = start ? (uint32_t)(*start >> 32) : UINT32_MAX,
                                      .line = start ? (uint32_t)*start : 0,
                                      .order = decoder->next.order};
    run_annotations(decoder, site.body);
}

static int compare_places(const PdbInlinedRange *a, const PdbInlinedRange *b) {
    if (a->piece != b->piece) {
        return COMPARE(a->piece, b->piece);
    }
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->begin, b->begin);
}

static int compare_ranges(const void *left, const void *right) {
    const PdbInlinedRange *a = left;
    const PdbInlinedRange *b = right;
    int order = compare_places(a, b);
    return order ? order : COMPARE(b->order, a->order);
}

static PdbInlinedRanges *decode_function(Pdb *pdb, const PdbUnit *unit, const PdbCode *code) {
    Decoder decoder = {0};
    uint32_t depth = 0;
    ByteReader records = br_from(pdb_procedure_records(pdb, code->unit, code->record));
    while (br_left(&records)) {
        uint32_t at = (uint32_t)records.pos;
        CvRecord record = cv_next(&records);
        if (cv_is_inline_site(record.kind)) {
            decode_site(&decoder, unit, record, at, depth++);
        } else if (record.kind == S_INLINESITE_END && depth > 0) {
            depth--;
        }
    }
    pdb->msf.damaged |= !br_ok(&records);
    PdbInlinedRanges *result = ARENA_NEW(&pdb->arena, PdbInlinedRanges);
    result->items = ARENA_ARRAY(&pdb->arena, PdbInlinedRange, decoder.ranges.count);
    for (size_t i = 0; i < decoder.ranges.count; i++) {
        if (decoder.ranges.items[i].begin < decoder.ranges.items[i].end) {
            result->items[result->count++] = decoder.ranges.items[i];
        }
    }
    vector_sort(result, compare_ranges);
    vector_free(&decoder.ranges);
    return result;
}

const PdbInlinedRanges *pdb_inlined_ranges(Pdb *pdb, const PdbUnit *unit, const PdbCode *code) {
    uint64_t *known = int_map_slot(&pdb->inlined_ranges, (uint64_t)code->unit << 32 | code->record);
    if (!*known) {
        *known = (uintptr_t)decode_function(pdb, unit, code);
    }
    return (const PdbInlinedRanges *)(uintptr_t)*known;
}

static const PdbInlinedRange *range_at(const PdbInlinedRanges *ranges, PdbInlinedRange place) {
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_places(&ranges->items[middle], &place) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const PdbInlinedRange *range = low ? &ranges->items[low - 1] : NULL;
    bool holds =
        range && range->piece == place.piece && range->depth == place.depth && place.begin < range->end;
    return holds ? range : NULL;
}

size_t pdb_inlined_frames(Pdb *pdb, const PdbCode *code, uint32_t rva, SymbolFrame *frames, size_t most) {
    const PdbUnit *unit = pdb_unit_with_lines(pdb, code->unit);
    if (!unit || code->kind == SYMBOL_THUNK) {
        return 0;
    }
    const PdbInlinedRanges *ranges = pdb_inlined_ranges(pdb, unit, code);
    PdbInlinedRange place = {.piece = code->piece, .begin = rva - code->rva};
    for (const PdbInlinedRange *range; place.depth < most && (range = range_at(ranges, place));
         place.depth++) {
        const char *file = pdb_file_name(pdb, unit, range->file);
        uint32_t id = pdb_resolve_id(pdb, code->unit, range->inlinee);
        frames[place.depth] = (SymbolFrame){pdb_inlinee_name(pdb, id), file, file ? range->line : 0, id};
    }
    return place.depth;
}
