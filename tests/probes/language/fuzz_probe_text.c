/* Any text, as a file of probes: each is resolved in a real PDB, compiled, run and formatted. What follows
 * the first line also serves as the fields of a stored call, for the first line as a filter. */
#include "probes/compile/during.h"
#include "tests/probes/language/fake_call.h"
#include "tests/probes/language/valid_json.h"
#include "tests/support/fuzz.h"

static uint64_t memory[1024];
static ProbeModule modules[] = {{.name = "language.exe"}, {.name = "language_msvc.dll"}};
static CallState call;

static void set_up(void) {
    static SymbolSearch *search;
    search = symbol_search_new(NULL, NULL);
    modules[0].symbols = symbol_module_open(search, WINDOWS_TARGETS "/language.exe", NULL);
    modules[1].symbols = symbol_module_open(search, WINDOWS_TARGETS "/language_msvc.dll", NULL);
    if (!modules[0].symbols || !modules[1].symbols) {
        fprintf(stderr, "build the Windows test programs first\n");
        abort();
    }
    uint64_t address = fake_memory(memory, sizeof memory);
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        memory[i] = address + i * 40 % 4096;
    }
    call = (CallState){
        .registers = {address, address + 8, 3, address + 64}, .entry_sp = address, .result = address};
}

static void run_probe(Arena *arena, const ProbeSpec *spec, const ProbeModule *module) {
    Error error;
    ProbeTargetList targets = {0};
    probe_resolve(spec, module, NULL, arena, &targets, NULL, &error);
    for (size_t i = 0; i < MIN(targets.count, 4); i++) {
        CompiledProbe compiled;
        Text fields = {0};
        if (probe_compile(spec, &targets.items[i], NULL, arena, &compiled, &error) && compiled.program.size &&
            fake_call(&compiled, &call, &fields) == KEPT) {
            require_valid_json(&fields);
        }
        text_free(&fields);
    }
    vector_free(&targets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!modules[0].symbols) {
        set_up();
    }
    Str text = {(const char *)data, size};
    Arena arena = {0};
    Error error;
    ProbeSpecList specs = {0};
    probe_parse_lines(&arena, text, &specs, &error);
    for (size_t i = 0; i < specs.count; i++) {
        run_probe(&arena, specs.items[i], &modules[probe_module_matches(specs.items[i]->module, STR("ms"))]);
    }
    CallFilter *filter = call_filter_open(str_next(&text, '\n'), &error);
    if (filter) {
        call_filter_names(filter, STR("app.exe"), text);
        call_filter_keeps(filter, text, 5);
        call_filter_check(filter, &error);
    }
    call_filter_close(filter);
    vector_free(&specs);
    arena_free(&arena);
    return 0;
}
