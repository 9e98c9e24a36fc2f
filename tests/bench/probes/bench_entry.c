/* Planning and moving entries, beside disassembling the same code once from end to end. */
#include "base/system.h"
#include "probes/x64/prologue.h"
#include "symbols/symbols.h"
#include "tests/bench/bench.h"

#include <Zydis/Zydis.h>

enum { ROUNDS = 5, LARGE_IMAGE = 200 << 20, SECTION_SIZE_FIELD = 8, SECTION_FLAGS_FIELD = 36 };

static double ms_since(int64_t start) {
    return (double)(system_now_ns() - start) / 1e6;
}

static double disassemble_ms(ByteSpan code) {
    int64_t start = system_now_ns();
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    (void)ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at < code.size;) {
        ZyanStatus status =
            ZydisDecoderDecodeFull(&decoder, code.data + at, code.size - at, &instruction, operands);
        at += ZYAN_SUCCESS(status) ? instruction.length : 1;
    }
    return ms_since(start);
}

/* Of one function, or of all if `name` is NULL. Finding them in the PDB is not timed. */
static double plan_ms(SymbolSearch *search, const char *path, ByteSpan memory, const char *name) {
    SymbolModule *module = symbol_module_open(search, path, NULL);
    SymbolFunctionList found = {0};
    if (name) {
        symbol_find_functions(module, str_from(name), &found);
    }
    const SymbolFunctionList *functions = name ? &found : symbol_all_functions(module);
    uint64_t base = symbol_module_image(module)->base;
    RelocatedPrologue relocated = {0};
    int64_t start = system_now_ns();
    PrologueSurvey *survey = prologue_survey_open(module, memory, base);
    for (size_t i = 0; i < functions->count; i++) {
        ProloguePlan plan = prologue_plan(survey, functions->items[i].rva);
        (void)prologue_relocate(survey, &plan, base - (1 << 20), NULL, &relocated);
    }
    prologue_survey_close(survey);
    double elapsed = ms_since(start);
    text_free(&relocated.code);
    text_free(&relocated.unwind);
    vector_free(&relocated.origins);
    vector_free(&found);
    symbol_module_close(module);
    return elapsed;
}

/* The image with its last section grown, made executable, and filled with copies of the code. */
static ByteSpan enlarged(ByteSpan memory, ByteSpan code) {
    uint8_t *bytes = NEW_ARRAY(uint8_t, LARGE_IMAGE);
    memcpy(bytes, memory.data, memory.size);
    for (size_t at = memory.size; at < LARGE_IMAGE; at += code.size) {
        memcpy(bytes + at, code.data, MIN(code.size, LARGE_IMAGE - at));
    }
    PeImage image;
    assert_true(pe_open(&image, span_of(bytes, LARGE_IMAGE), PE_LAYOUT_MEMORY, NULL));
    uint8_t *header =
        (uint8_t *)image.section_headers.data + (image.section_count - 1) * PE_SECTION_HEADER_SIZE;
    uint32_t size = LARGE_IMAGE - pe_section(&image, image.section_count - 1).rva, flags = PE_SECTION_EXECUTE;
    memcpy(header + SECTION_SIZE_FIELD, &size, sizeof size);
    memcpy(header + SECTION_FLAGS_FIELD, &flags, sizeof flags);
    return span_of(bytes, LARGE_IMAGE);
}

int main(void) {
    const char *path = outside_path("cpython/python311.dll");
    SymbolSearch *search = symbol_search_new(NULL, NULL);
    SymbolModule *module = symbol_module_open(search, path, NULL);
    ByteSpan memory = pe_lay_out(symbol_module_image(module));
    PeSection text = pe_section(symbol_module_image(module), 0);
    ByteSpan code = span_of(memory.data + text.rva, text.size), large = enlarged(memory, code);
    Rounds all = {0}, one = {0}, one_of_large = {0}, disassembly = {0}, copy = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&all, plan_ms(search, path, memory, NULL));
        rounds_add(&one, plan_ms(search, path, memory, "math_factorial"));
        rounds_add(&one_of_large, plan_ms(search, path, large, "math_factorial"));
        rounds_add(&disassembly, disassemble_ms(code));
        int64_t start = system_now_ns();
        free(memory_copy(large.data, large.size));
        rounds_add(&copy, ms_since(start));
    }
    bench_section("Planning entries");
    bench_row("every function of python311.dll", &all, "Zydis over its code", &disassembly, "ms",
              "under 300 ms");
    bench_row("one function of it", &one, "Zydis over its code", &disassembly, "ms", "a few ms");
    bench_row("one function of a 200 MB image", &one_of_large, "copying the image", &copy, "ms", "under 1 s");
    return 0;
}
