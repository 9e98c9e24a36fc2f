#include "report/views/disassembly.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "report/analysis/local_files.h"
#include "symbols/pe/pe.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>

enum { HOTTEST_SHOWN = 5, NEIGHBOURS = 2, MOST_BYTES_DECODED = 1 << 20 };

/* A sampled address. For a return address, `rva` is the last byte of the call. */
typedef struct {
    const CatalogModule *module;
    uint32_t rva, line;
    int64_t inclusive, exclusive;
    const ProfileEntry *last_entry;
} Spot;

typedef struct {
    const CatalogModule *module;
    uint32_t rva, line;
    int64_t inclusive, exclusive;
    const char *text;
} Instruction;

typedef VECTOR(Spot) Spots;
typedef VECTOR(Instruction) Instructions;

static int compare_spots(const void *left, const void *right) {
    const Spot *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module->index, b->module->index) : COMPARE(a->rva, b->rva);
}

static Spots find_spots(Scope *scope, const Profile *profile) {
    Spots spots = {0};
    IntMap places = {0};
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        for (uint32_t depth = 0; depth < entry->stack->depth; depth++) {
            const CatalogFrame *frame = entry->stack->frames[depth];
            if (!frame->module || !frame->rva || !scope_keeps_function(scope, frame->function)) {
                continue;
            }
            uint32_t rva = (uint32_t)frame->rva - frame->is_return;
            uint64_t *place = int_map_slot(&places, (uint64_t)frame->module->index << 32 | rva);
            if (!*place) {
                vector_push(&spots, (Spot){.module = frame->module, .rva = rva, .line = frame->line});
                *place = spots.count;
            }
            Spot *spot = &spots.items[*place - 1];
            if (spot->last_entry != entry) {
                spot->last_entry = entry;
                spot->inclusive += entry->weight;
                spot->exclusive += frame->is_return ? 0 : entry->weight;
            }
        }
    }
    int_map_free(&places);
    vector_sort(&spots, compare_spots);
    return spots;
}

/* Only the very build that was recorded will do. The caller unmaps `image->bytes`. */
static bool open_image(Report *report, const CatalogModule *module, PeImage *image) {
    const char *query = "SELECT count(*) FROM t_module WHERE id = %lld AND size = %u AND "
                        "coalesce(nullif(timestamp, 0), %u) = %u";
    const char *beside_trace = arena_str(&report->arena, path_folder(str_from(trace_path(report->trace))));
    StringList candidates = {0};
    find_local_files(&report->arena, module->path, &report->request->source_folders, &candidates);
    find_local_files(&report->arena, module->name, &(StringList){.items = &beside_trace, .count = 1},
                     &candidates);
    bool found = false;
    for (size_t i = 0; i < candidates.count && !found; i++) {
        ByteSpan bytes = {0};
        found = file_map(candidates.items[i], &bytes, NULL) && pe_open(image, bytes, PE_LAYOUT_FILE, NULL) &&
                image->machine == PE_MACHINE_X64 &&
                trace_select_integer(report->trace, query, (long long)module->id, image->size,
                                     image->timestamp, image->timestamp);
        if (!found) {
            file_unmap(&bytes);
        }
    }
    vector_free(&candidates);
    return found;
}

/* Decodes the function around the first spot, and gives the first spot past it. A function without
 * unwind data has no known bounds: it is read from that spot to the next return. */
static const Spot *decode_function(Report *report, const PeImage *image, const Spot *spot, const Spot *end,
                                   Instructions *instructions) {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    const Spot *first = spot;
    PeRuntimeFunction bounds;
    bool is_bounded = pe_runtime_function_at(image, spot->rva, &bounds);
    uint32_t start = is_bounded ? bounds.begin : spot->rva;
    for (uint32_t rva = start; rva - start < MOST_BYTES_DECODED && (!is_bounded || rva < bounds.end);) {
        ByteSpan code = pe_bytes_from(image, rva);
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        char text[160];
        if (!code.size ||
            ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands)) ||
            ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                        decoded.operand_count_visible, text, sizeof text, rva,
                                                        NULL))) {
            break;
        }
        Instruction instruction = {
            .module = first->module, .rva = rva, .text = arena_cstr(&report->arena, text)};
        for (rva += decoded.length; spot < end && spot->rva < rva; spot++) {
            amount_add(&instruction.inclusive, spot->inclusive);
            amount_add(&instruction.exclusive, spot->exclusive);
            instruction.line = spot->line;
        }
        vector_push(instructions, instruction);
        if (!is_bounded &&
            (decoded.meta.category == ZYDIS_CATEGORY_RET || decoded.mnemonic == ZYDIS_MNEMONIC_INT3)) {
            break;
        }
    }
    while (spot < end && (spot == first || (is_bounded && spot->rva < bounds.end))) {
        spot++;
    }
    return spot;
}

static void decode_module(Report *report, const Spot *spot, const Spot *end, Instructions *instructions) {
    PeImage image;
    if (!open_image(report, spot->module, &image)) {
        table_warn(report->table,
                   "No instructions are shown for %s, since the build that was recorded is not at hand. "
                   "Name its folder with --source.",
                   spot->module->name);
        return;
    }
    while (spot < end) {
        spot = decode_function(report, &image, spot, end, instructions);
    }
    file_unmap(&image.bytes);
}

static bool *choose_instructions(Report *report, const Instructions *instructions) {
    bool *chosen = ARENA_ARRAY(&report->arena, bool, instructions->count);
    bool *is_hot = ARENA_ARRAY(&report->arena, bool, instructions->count);
    memset(chosen, report->request->disassemble, instructions->count);
    for (int round = 0; round < HOTTEST_SHOWN; round++) {
        size_t hottest = 0;
        int64_t most = 0;
        for (size_t i = 0; i < instructions->count; i++) {
            if (!is_hot[i] && instructions->items[i].inclusive > most) {
                most = instructions->items[hottest = i].inclusive;
            }
        }
        is_hot[hottest] = true;
        size_t from = hottest - MIN(hottest, (size_t)NEIGHBOURS),
               to = MIN(hottest + NEIGHBOURS + 1, instructions->count);
        memset(chosen + from, true, most ? to - from : 0);
    }
    return chosen;
}

static void add_rows(Report *report, const Profile *profile, const Instructions *instructions) {
    Table *section = table_section(report->table, "instructions");
    table_title(section, "%s. A sample tends to fall just after a slow instruction.",
                report->request->disassemble ? "Instructions"
                                             : "The hottest instructions (--disassemble shows all)");
    table_column(section, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(section, profile, "inclusive", NULL);
    table_weight_column(section, profile, "exclusive", "Exc");
    table_column(section, "line", "Line", COLUMN_PLAIN);
    table_column(section, "module", NULL, COLUMN_PLAIN);
    table_column(section, "rva", "RVA", COLUMN_HEX);
    table_column(section, "instruction", NULL, COLUMN_PLAIN);
    table_column(section, "", "Instruction", COLUMN_PLAIN);
    const bool *chosen = choose_instructions(report, instructions);
    for (size_t i = 0; i < instructions->count; i++) {
        const Instruction *instruction = &instructions->items[i];
        if (!chosen[i]) {
            continue;
        }
        table_percent(section, instruction->inclusive, instruction->inclusive ? profile->weight : 0);
        table_integer(section, instruction->inclusive);
        table_known(section, instruction->inclusive > 0, instruction->exclusive);
        table_known(section, instruction->line > 0, instruction->line);
        table_text(section, instruction->module->name);
        table_integer(section, instruction->rva);
        table_text(section, instruction->text);
        bool follows_gap = i > 0 && !chosen[i - 1];
        table_text(section,
                   arena_printf(&report->arena, "%s%s", follows_gap ? "... " : "    ", instruction->text));
    }
}

void add_disassembly(Report *report, const Profile *profile) {
    Spots spots = find_spots(report->scope, profile);
    Instructions instructions = {0};
    for (size_t first = 0, end = 0; first < spots.count; first = end) {
        while (end < spots.count && spots.items[end].module == spots.items[first].module) {
            end++;
        }
        decode_module(report, &spots.items[first], spots.items + end, &instructions);
    }
    if (instructions.count) {
        add_rows(report, profile, &instructions);
    }
    vector_free(&instructions);
    vector_free(&spots);
}
