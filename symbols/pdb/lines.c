/* A unit's line information: a run of subsections, each a kind, a size and a body. A line table covers
 * one piece of code, with a block of (offset, line) pairs for each file that it came from. A file is
 * known by the offset of its entry in the unit's list of checksums. */
#include "symbols/pdb/pdb.h"

enum { LINES_HAVE_COLUMNS = 1, LINE_MASK = 0xFFFFFF, INLINEES_HAVE_EXTRA_FILES = 1 };
/* Marks for a debugger to step over or into, in code that has no line. */
enum { LINE_HIDDEN = 0xFEEFEE, LINE_STEP_INTO = 0xF00F00 };

/* A unit has a subsection for each function, so this loop runs for every function of a module when its
 * inlined sites are counted. It asks for a page once, and not for each header in it. */
bool pdb_next_subsection(Pdb *pdb, const PdbUnit *unit, uint32_t kind, PdbSubsection *subsection) {
    uint64_t end = (uint64_t)unit->lines.offset + unit->lines.size;
    uint64_t offset = subsection->range.offset
                          ? subsection->range.offset + ALIGN_UP((uint64_t)subsection->range.size, 4)
                          : unit->lines.offset;
    ByteSpan page = {0};
    struct {
        uint32_t kind, size;
    } header, split;
    for (uint64_t page_offset = offset; offset + sizeof header <= end;
         offset += sizeof header + ALIGN_UP((uint64_t)header.size, 4)) {
        if (offset - page_offset + sizeof header > page.size) {
            page_offset = offset;
            page = msf_rest_of_page(&pdb->msf, unit->stream, offset);
        }
        if (page.size < sizeof header) {
            msf_copy(&pdb->msf, unit->stream, offset, &split, sizeof split);
            page = span_of(&split, sizeof split);
        }
        memcpy(&header, page.data + (offset - page_offset), sizeof header);
        if (header.kind == 0 || offset + sizeof header + header.size > end) {
            pdb->msf.damaged = true;
            break;
        }
        if (kind == ANY_SUBSECTION || header.kind == kind) {
            *subsection = (PdbSubsection){header.kind, {(uint32_t)(offset + sizeof header), header.size}};
            return true;
        }
    }
    return false;
}

bool pdb_next_inlinee(ByteReader *reader, PdbInlinee *inlinee) {
    ByteReader signature = br_from(reader->bytes);
    if (reader->pos == 0) {
        br_skip(reader, 4);
    }
    br_copy(reader, inlinee, sizeof *inlinee);
    if (br_u32(&signature) == INLINEES_HAVE_EXTRA_FILES) {
        br_array(reader, br_u32(reader), 4);
    }
    return br_ok(reader);
}

static void add_line_table(const Pdb *pdb, PdbUnit *unit, ByteReader body) {
    PdbLineTable table = {.rva = pdb_read_rva(pdb, &body), .order = (uint32_t)unit->line_tables.count};
    table.has_columns = br_u16(&body) & LINES_HAVE_COLUMNS;
    table.size = br_u32(&body);
    table.blocks = br_rest(&body);
    if (table.rva) {
        vector_push(&unit->line_tables, table);
    }
}

static void add_inlinees(PdbUnit *unit, ByteReader body) {
    for (PdbInlinee inlinee; pdb_next_inlinee(&body, &inlinee);) {
        *int_map_slot(&unit->inlinee_starts, inlinee.id) = (uint64_t)inlinee.file << 32 | inlinee.line;
    }
}

/* Of tables that the linker folded to one address the first comes last, where a search ends. */
static int compare_tables(const void *left, const void *right) {
    const PdbLineTable *a = left;
    const PdbLineTable *b = right;
    return a->rva != b->rva ? COMPARE(a->rva, b->rva) : COMPARE(b->order, a->order);
}

PdbUnit *pdb_unit_with_lines(Pdb *pdb, uint32_t index) {
    PdbUnit *unit = pdb_unit(pdb, index);
    if (!unit || unit->lines_read) {
        return unit;
    }
    unit->lines_read = true;
    for (PdbSubsection part = {0}; pdb_next_subsection(pdb, unit, ANY_SUBSECTION, &part);) {
        ByteSpan body = msf_read(&pdb->msf, unit->stream, part.range.offset, part.range.size);
        if (part.kind == DEBUG_S_LINES) {
            add_line_table(pdb, unit, br_from(body));
        } else if (part.kind == DEBUG_S_INLINEELINES) {
            add_inlinees(unit, br_from(body));
        } else if (part.kind == DEBUG_S_FILECHKSMS) {
            unit->files = body;
        } else if (part.kind == DEBUG_S_CROSSSCOPEIMPORTS) {
            unit->imported_ids = body;
        } else if (part.kind == DEBUG_S_CROSSSCOPEEXPORTS) {
            unit->exported_ids = body;
        }
    }
    vector_sort(&unit->line_tables, compare_tables);
    return unit;
}

const char *pdb_file_name(Pdb *pdb, const PdbUnit *unit, uint32_t file) {
    ByteReader entry = br_at(unit->files, file);
    uint32_t name = br_u32(&entry);
    return br_ok(&entry) ? pdb_string(pdb, name) : NULL;
}

size_t pdb_line_tables_up_to(const PdbUnit *unit, uint32_t rva) {
    size_t low = 0;
    for (size_t high = unit->line_tables.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (unit->line_tables.items[middle].rva <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

uint32_t pdb_line_number(uint32_t stored) {
    uint32_t line = stored & LINE_MASK;
    return line == LINE_HIDDEN || line == LINE_STEP_INTO ? 0 : line;
}

static const PdbLineTable *table_at(const PdbUnit *unit, uint32_t rva) {
    size_t count = pdb_line_tables_up_to(unit, rva);
    const PdbLineTable *table = count ? &unit->line_tables.items[count - 1] : NULL;
    return table && rva - table->rva < table->size ? table : NULL;
}

typedef struct {
    uint32_t offset, line;
} LinePair;

/* The last pair at or before `offset`. */
static bool pair_at(ByteSpan pairs, uint32_t offset, LinePair *found) {
    size_t low = 0;
    for (size_t high = pairs.size / sizeof *found; low < high;) {
        size_t middle = (low + high) / 2;
        LinePair pair;
        memcpy(&pair, pairs.data + middle * sizeof pair, sizeof pair);
        if (pair.offset <= offset) {
            *found = pair;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

void pdb_line_at(Pdb *pdb, uint32_t unit, uint32_t rva, SymbolFrame *frame) {
    const PdbUnit *source = pdb_unit_with_lines(pdb, unit);
    const PdbLineTable *table = source ? table_at(source, rva) : NULL;
    if (!table) {
        return;
    }
    LinePair best = {0};
    uint32_t best_file = UINT32_MAX;
    for (ByteReader blocks = br_from(table->blocks); br_left(&blocks);) {
        uint32_t file = br_u32(&blocks);
        uint32_t count = br_u32(&blocks);
        br_skip(&blocks, 4);
        LinePair pair;
        if (pair_at(br_array(&blocks, count, sizeof pair), rva - table->rva, &pair) &&
            pair.offset >= best.offset) {
            best = pair;
            best_file = file;
        }
        br_array(&blocks, table->has_columns ? count : 0, 4);
    }
    frame->file = pdb_file_name(pdb, source, best_file);
    frame->line = pdb_line_number(best.line);
}
