/* From source to code: the functions that a file went into, and the runs of code of a function's lines. */
#include "base/path.h"
#include "symbols/pdb/pdb.h"

static bool unit_has_file(Pdb *pdb, const PdbUnit *unit, Str name) {
    for (PdbSubsection part = {0}; pdb_next_subsection(pdb, unit, DEBUG_S_FILECHKSMS, &part);) {
        ByteReader files = br_from(msf_read(&pdb->msf, unit->stream, part.range.offset, part.range.size));
        while (br_left(&files)) {
            if (str_equal_nocase(path_name(str_from(pdb_string(pdb, br_u32(&files)))), name)) {
                return true;
            }
            /* A size, a kind, and the checksum, padded to 4 bytes. */
            br_skip(&files, ALIGN_UP(br_u8(&files) + 2u, 4) - 1);
        }
    }
    return false;
}

void pdb_functions_from_file(SymbolSource *source, Str name, SymbolFunctionList *found) {
    Pdb *pdb = pdb_of(source);
    for (uint32_t unit = 0; unit < pdb_unit_count(pdb); unit++) {
        const PdbCodeList *list =
            unit_has_file(pdb, pdb_unit(pdb, unit), name) ? pdb_unit_code(pdb, unit) : NULL;
        for (size_t i = 0; list && i < list->count; i++) {
            if (list->items[i].kind == SYMBOL_FUNCTION) {
                vector_push(found, pdb_function_from_code(pdb, &list->items[i]));
            }
        }
    }
}

static int by_begin(const void *left, const void *right) {
    const SymbolLine *a = left, *b = right;
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->end, b->end);
}

static void add_table(Pdb *pdb, const PdbUnit *unit, const PdbLineTable *table, const PdbCode *code,
                      SymbolLineList *lines) {
    SymbolLineList starts = {0};
    for (ByteReader blocks = br_from(table->blocks); br_left(&blocks);) {
        const char *file = pdb_file_name(pdb, unit, br_u32(&blocks));
        uint32_t count = br_u32(&blocks);
        br_skip(&blocks, 4);
        for (ByteReader pairs = br_from(br_array(&blocks, count, 8)); br_left(&pairs);) {
            uint32_t begin = table->rva + br_u32(&pairs);
            /* Until the ends are known, `end` keeps the order of lines at one address. */
            vector_push(&starts, (SymbolLine){begin, (uint32_t)starts.count, 0, 0,
                                              pdb_line_number(br_u32(&pairs)), file, code->name});
        }
        br_array(&blocks, table->has_columns ? count : 0, 4);
    }
    vector_sort(&starts, by_begin);
    uint32_t end = MIN(table->rva + table->size, code->rva + code->size);
    for (size_t i = 0; i < starts.count; i++) {
        SymbolLine line = starts.items[i];
        line.end = i + 1 < starts.count ? MIN(starts.items[i + 1].begin, end) : end;
        if (line.line && line.file && line.begin >= code->rva && line.begin < line.end) {
            vector_push(lines, line);
        }
    }
    vector_free(&starts);
}

/* `folded` is how many functions of the unit come before this one at its address. Their tables come after. */
static void add_own_lines(Pdb *pdb, const PdbUnit *unit, const PdbCode *code, size_t folded,
                          SymbolLineList *lines) {
    const PdbLineTable *tables = unit->line_tables.items;
    for (size_t end = pdb_line_tables_up_to(unit, code->rva + code->size - 1);
         end && tables[end - 1].rva >= code->rva; end--) {
        if (tables[end - 1].rva > code->rva || folded-- == 0) {
            add_table(pdb, unit, &tables[end - 1], code, lines);
        }
    }
}

static void add_inlined_lines(Pdb *pdb, const PdbUnit *unit, const PdbCode *code, SymbolLineList *lines) {
    const PdbInlinedRanges *ranges = pdb_inlined_ranges(pdb, unit, code);
    for (const PdbInlinedRange *range = ranges->items; range < ranges->items + ranges->count; range++) {
        if (range->piece != code->piece || range->end > code->size) {
            continue;
        }
        uint32_t id = pdb_resolve_id(pdb, code->unit, range->inlinee);
        const char *file = pdb_file_name(pdb, unit, range->file), *name = pdb_inlinee_name(pdb, id);
        if (file && name) {
            vector_push(lines, (SymbolLine){code->rva + range->begin, code->rva + range->end, range->site, id,
                                            range->line, file, name});
        }
    }
}

void pdb_function_lines(SymbolSource *source, const SymbolFunction *function, SymbolLineList *lines) {
    Pdb *pdb = pdb_of(source);
    const PdbUnit *unit = pdb_unit_with_lines(pdb, function->unit);
    const PdbCodeList *list = pdb_unit_code(pdb, function->unit);
    for (size_t i = 0; unit && i < list->count; i++) {
        const PdbCode *code = &list->items[i];
        if (code->record == function->record && code->size) {
            add_own_lines(pdb, unit, code, i - pdb_code_before(list, code->rva), lines);
            add_inlined_lines(pdb, unit, code, lines);
        }
    }
}
