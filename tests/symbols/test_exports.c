/* Names without a PDB, checked against the PDB that was withheld. */
#include "symbols/module.h"
#include "tests/symbols/inputs.h"

typedef struct {
    unsigned named, in_exports;
} NameCounts;

static bool is_exported(SymbolModule *module, uint32_t rva) {
    SymbolSource *exports = module->sources.items[0];
    SymbolLabel label = exports->operations->label_before(exports, rva);
    return label.decorated && label.rva == rva;
}

static NameCounts check_addresses(const char *path, uint32_t step) {
    SymbolModule *full = symbol_module_open(NULL, path, NULL);
    SymbolModule *bare = symbol_module_from_bytes(bytes_of(path), (ByteSpan){0});
    PeSection code = pe_section(symbol_module_image(full), 0);
    NameCounts tally = {0};
    for (uint32_t rva = code.rva; rva < code.rva + code.size; rva += step) {
        SymbolFunction truth = {0}, guess = {0};
        bool is_code = symbol_function_at(full, rva, &truth);
        tally.in_exports += is_code && is_exported(bare, truth.entry_rva);
        if (is_code && symbol_function_at(bare, rva, &guess) && guess.name) {
            if (guess.entry_rva != truth.entry_rva) {
                fail_msg("0x%x is in %s, not in %s", rva, truth.name, guess.name);
            }
            tally.named++;
        }
    }
    symbol_module_close(full);
    symbol_module_close(bare);
    return tally;
}

static void an_export_reaches_as_far_as_its_function_and_no_further(void **state) {
    (void)state;
    NameCounts tally = check_addresses(outside_path("cpython/python311.dll"), 29);
    /* A function with no unwind data is followed only as far as its first jump through a table. */
    assert_true(tally.named > 10000 && tally.named > tally.in_exports * 95 / 100);
    for (const char *const *name = WORDS("shapes_msvc.dll", "shapes_gnu.dll", "shapes_x86.dll"); *name;
         name++) {
        tally = check_addresses(built_target(*name), 1);
        assert_true(tally.named > 300);
        assert_int_equal(tally.named, tally.in_exports);
    }
}

static void a_chained_fragment_is_never_an_entry(void **state) {
    (void)state;
    SymbolModule *bare =
        symbol_module_from_bytes(bytes_of(outside_path("cpython/python311.dll")), (ByteSpan){0});
    const PeImage *image = symbol_module_image(bare);
    unsigned fragments = 0;
    for (size_t i = 0; i < pe_runtime_function_count(image); i++) {
        PeRuntimeFunction entry = pe_runtime_function(image, i);
        uint32_t root = pe_runtime_function_root(image, entry).begin;
        SymbolFunction function;
        assert_true(symbol_function_at(bare, entry.begin, &function));
        assert_int_equal(function.entry_rva, root);
        assert_true(root == entry.begin || function.rva != entry.begin || function.kind == SYMBOL_FRAGMENT);
        fragments += root != entry.begin;
    }
    assert_true(fragments > 5000);
    symbol_module_close(bare);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_reaches_as_far_as_its_function_and_no_further),
        cmocka_unit_test(a_chained_fragment_is_never_an_entry)};
    return RUN_TESTS(tests, count, arguments);
}
