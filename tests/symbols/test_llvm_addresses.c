/* Functions, lines and inlined frames against llvm-symbolizer 19. On Clang's output the two agree. On MSVC's,
 * LLVM misreads one operation that Clang never writes, so each difference must be traced to a known cause;
 * docs/symbols.md describes them. */
#include "base/map.h"
#include "symbols/module.h"
#include "symbols/pdb/pdb.h"
#include "tests/symbols/inputs.h"

enum { MSVC_ADDRESSES = 10000, CLANG_ADDRESSES = 2000 };
enum { ADD_OFFSET = 3, LENGTH = 4, ADD_OFFSET_AND_LINE = 11, LENGTH_AND_ADD_OFFSET = 12 };

typedef enum { SAME, FRAMES_DROPPED, LINE_BEHIND, TWO_LINES, PADDING, UNEXPLAINED, VERDICT_COUNT } Verdict;

typedef struct {
    SymbolFrame frames[SYMBOL_MOST_FRAMES]; /* outermost first */
    size_t count;
} Chain;

static Arena arena;

static void reverse(Chain *chain) {
    for (size_t i = 0; i < chain->count / 2; i++) {
        SymbolFrame inner = chain->frames[i];
        chain->frames[i] = chain->frames[chain->count - 1 - i];
        chain->frames[chain->count - 1 - i] = inner;
    }
}

/* A frame is a name and then FILE:LINE, on two lines; an empty line ends the chain. The name may be empty
 * too, and LLVM adds the parameters to a C++ one. */
static void read_chain(Str *output, Chain *chain) {
    chain->count = 0;
    for (Str name; (name = str_next(output, '\n')).size || chain->count == 0;) {
        name = str_next(&name, '(');
        char *place = arena_str(&arena, str_next(output, '\n'));
        *strrchr(place, ':') = '\0'; /* the column */
        char *line = strrchr(place, ':');
        *line = '\0';
        chain->frames[chain->count++] =
            (SymbolFrame){arena_str(&arena, name), place, (uint32_t)strtoul(line + 1, NULL, 10), 0};
    }
    reverse(chain);
}

static uint32_t operand(ByteReader *program) {
    uint32_t first = br_u8(program);
    uint32_t value = first < 0x80 ? first : first < 0xC0 ? first & 0x3F : first & 0x1F;
    for (int more = first < 0x80 ? 0 : first < 0xC0 ? 1 : 3; more > 0; more--) {
        value = value << 8 | br_u8(program);
    }
    return value;
}

/* How an inline site's annotations bring in an offset. LLVM sees the first kind alone. */
typedef enum { OUTSIDE, ENDED_BY_LENGTH, ENDED_BY_COMBINED_STEP, AFTER_COMBINED_STEP } Coverage;

static Coverage site_coverage(ByteReader program, uint32_t offset) {
    uint32_t at = 0;
    uint32_t open_since = UINT32_MAX;
    bool combined_seen = false;
    for (uint32_t operation; (operation = operand(&program));) {
        uint32_t value = operand(&program);
        if (operation == ADD_OFFSET || operation == ADD_OFFSET_AND_LINE) {
            at += operation == ADD_OFFSET ? value : value & 0xF;
            open_since = MIN(open_since, at);
        } else if (operation == LENGTH || operation == LENGTH_AND_ADD_OFFSET) {
            bool combined = operation == LENGTH_AND_ADD_OFFSET;
            at += combined ? operand(&program) : value;
            combined_seen |= combined;
            if (offset >= open_since && offset < at) {
                return combined        ? ENDED_BY_COMBINED_STEP
                       : combined_seen ? AFTER_COMBINED_STEP
                                       : ENDED_BY_LENGTH;
            }
            if (combined && offset - at < value) {
                return AFTER_COMBINED_STEP;
            }
            open_since = UINT32_MAX;
        }
    }
    return OUTSIDE;
}

/* Of the frame that is `depth` levels inside the function at `rva`. */
static Coverage coverage(Pdb *pdb, uint32_t rva, size_t depth) {
    const PdbCode *code = pdb_code_at(pdb, rva);
    ByteReader records = br_from(pdb_procedure_records(pdb, code->unit, code->record));
    Coverage found = OUTSIDE;
    for (size_t level = 0; br_left(&records) && found == OUTSIDE;) {
        CvRecord record = cv_next(&records);
        level -= record.kind == S_INLINESITE_END;
        if (cv_is_inline_site(record.kind) && ++level == depth) {
            br_skip(&record.body, record.kind == S_INLINESITE2 ? 16 : 12);
            found = site_coverage(record.body, rva - code->rva);
        }
    }
    return found;
}

static bool same_text(const char *a, const char *b) {
    return str_equal(str_from(a), str_from(b));
}

static Verdict judge(SymbolModule *module, uint32_t rva, const Chain *ours, const Chain *theirs) {
    const PdbCode *code = pdb_code_at(pdb_of(module->debug), rva);
    if (!code) {
        return ours->frames[0].function ? UNEXPLAINED : PADDING;
    }
    Verdict verdict = SAME;
    for (size_t i = 0; i < theirs->count; i++) {
        SymbolFrame a = ours->frames[i], b = theirs->frames[i];
        if (i >= ours->count || !same_text(a.function, b.function) || !same_text(a.file, b.file)) {
            return UNEXPLAINED;
        }
        if (a.line != b.line) {
            bool explained =
                i ? coverage(pdb_of(module->debug), rva, i) == AFTER_COMBINED_STEP : rva == code->rva;
            verdict = MAX(verdict, !explained ? UNEXPLAINED : i ? LINE_BEHIND : TWO_LINES);
        }
    }
    if (ours->count > theirs->count && verdict != UNEXPLAINED) {
        return coverage(pdb_of(module->debug), rva, theirs->count) == ENDED_BY_COMBINED_STEP ? FRAMES_DROPPED
                                                                                             : UNEXPLAINED;
    }
    return verdict;
}

static uint32_t address(PeSection code, uint64_t index) {
    return code.rva + (uint32_t)(hash_mix(index, 5) % code.size);
}

/* Returns at how many of the addresses LLVM knows a line. */
static unsigned compare(const char *image, unsigned addresses, unsigned counts[VERDICT_COUNT]) {
    SymbolModule *module = symbol_module_open(NULL, image, NULL);
    assert_int_equal(symbol_module_status(module), PDB_LOADED);
    PeSection code = pe_section(symbol_module_image(module), 0);
    Text input = {0};
    for (uint64_t i = 0; i < addresses; i++) {
        text_printf(&input, "0x%x\n", address(code, i));
    }
    const char *const *llvm = WORDS("llvm-symbolizer-19", "--relative-address", "--obj", image);
    Str output = str_from(expect_status(run_finish(run_start(llvm, input.data)), 0).out);
    unsigned known = 0;
    for (uint64_t i = 0; i < addresses; i++) {
        Chain ours, theirs;
        read_chain(&output, &theirs);
        ours.count = symbol_frames_at(module, address(code, i), ours.frames);
        reverse(&ours);
        Verdict verdict = theirs.frames[0].line ? judge(module, address(code, i), &ours, &theirs) : SAME;
        known += theirs.frames[0].line != 0;
        counts[verdict] += theirs.frames[0].line != 0;
        if (verdict == UNEXPLAINED) {
            print_message("unexplained: 0x%x\n", address(code, i));
        }
    }
    print_message(
        "of %u: %u the same; LLVM drops inlined frames at %u, is a line behind at %u, takes the first of "
        "two lines at %u and names padding at %u\n",
        known, counts[SAME], counts[FRAMES_DROPPED], counts[LINE_BEHIND], counts[TWO_LINES], counts[PADDING]);
    text_free(&input);
    symbol_module_close(module);
    return known;
}

static void on_msvc_code_each_difference_has_a_known_cause(void **state) {
    (void)state;
    unsigned counts[VERDICT_COUNT] = {0};
    unsigned known = compare(outside_path("cpython/python311.dll"), MSVC_ADDRESSES, counts);
    assert_true(known > MSVC_ADDRESSES * 9 / 10);
    assert_int_equal(counts[UNEXPLAINED], 0);
    assert_true(counts[TWO_LINES] + counts[PADDING] < known / 100);
}

/* LLVM would prefer the DWARF that MinGW's runtime brings. */
static void on_clang_code_they_agree(void **state) {
    (void)state;
    put_target("sonde.pdb", "../bin/sonde.pdb");
    expect_status(
        run(WORDS("llvm-objcopy-19", "--strip-debug", built_target("../bin/sonde.exe"), "sonde.exe")), 0);
    unsigned counts[VERDICT_COUNT] = {0};
    unsigned known = compare(scratch_path("sonde.exe"), CLANG_ADDRESSES, counts);
    assert_true(known > CLANG_ADDRESSES / 2);
    assert_true(counts[SAME] >= known * 99 / 100);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_msvc_code_each_difference_has_a_known_cause),
                                       cmocka_unit_test(on_clang_code_they_agree)};
    return RUN_TESTS(tests, count, arguments);
}
