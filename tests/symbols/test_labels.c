/* Names from COFF symbol tables and from the labels of assembly code. */
#include "symbols/names/demangle.h"
#include "symbols/symbols.h"
#include "tests/symbols/inputs.h"
#include "trace/store/writer.h"

static SymbolFunction only_function(SymbolModule *module, const char *name) {
    SymbolFunctionList found = {0};
    symbol_find_functions(module, str_from(name), &found);
    assert_int_equal(found.count, 1);
    SymbolFunction function = found.items[0];
    vector_free(&found);
    return function;
}

static void assert_names_its_bytes(SymbolModule *module, const char *name, uint32_t least_size) {
    SymbolFunction function = only_function(module, name), found;
    assert_true(function.size >= least_size);
    for (uint32_t offset = 0; offset < function.size; offset++) {
        assert_true(symbol_function_at(module, function.rva + offset, &found));
        assert_string_equal(found.name ? found.name : "", name);
    }
    assert_false(symbol_function_at(module, function.rva + function.size, &found) && found.name &&
                 !strcmp(found.name, name));
}

static void a_symbol_table_names_functions_and_globals(void **state) {
    (void)state;
    SymbolModule *module = symbol_module_open(NULL, built_target("gnu_build.exe"), NULL);
    assert_names_its_bytes(module, "add_up", 16);
    assert_names_its_bytes(module, "<Mesh as fmt::Debug>::fmt", 8);
    SymbolGlobal global;
    assert_true(symbol_find_global(module, NULL, STR("total"), &global));
    assert_contains(symbol_module_problem(module), "its symbol table has names but no types");
    symbol_module_close(module);
    const char *all = SONDE_OK("functions", "*", "--in", built_target("gnu_build.exe"), "--brief", "--csv",
                               "--limit", "1000")
                          .out;
    assert_contains(all, "\nmain,");
    assert_lacks(all, "CTOR_LIST");
    assert_lacks(all, "\nGetLastError,");
    assert_lacks(all, "\n.text");
}

static void a_copy_that_gcc_specialised_has_no_signature(void **state) {
    (void)state;
    Arena arena = {0};
    Demangled name;
    assert_true(demangle(&arena, "_ZN4Mesh4drawEPKci.isra.0", &name));
    assert_string_equal(name.name, "Mesh::draw.isra.0");
    assert_null(name.parameters);
    arena_free(&arena);
}

static void assembly_is_named_by_its_labels(void **state) {
    (void)state;
    SymbolModule *module =
        symbol_module_open(NULL, outside_path("cpython/Library/bin/libcrypto-3-x64.dll"), NULL);
    assert_names_its_bytes(module, "mul4x_internal", 1000);      /* no public, and no unwind data */
    assert_names_its_bytes(module, "bn_mul_mont_gather5", 1000); /* its unwind data starts late */
    assert_int_equal(only_function(module, "mul4x_internal").kind, SYMBOL_FUNCTION);
    assert_int_equal(only_function(module, "bn_mul4x_mont_gather5").kind,
                     SYMBOL_FRAGMENT); /* only jumped into */
    SymbolFunctionList local = {0};
    symbol_find_functions(module, STR("L$mul_enter"), &local);
    assert_int_equal(local.count, 0);
    symbol_module_close(module);
}

static void a_probe_finds_a_function_in_the_symbol_table(void **state) {
    (void)state;
#ifdef _WIN32
    const char *program = built_target("gnu_build.exe");
    Run probed = SONDE_OK("record", "--sample", "off", "-p", "gnu_build!add_up { arg0, stack }", "-o",
                          "gnu.sonde", "--", program);
    assert_string_equal(probed.out, run(WORDS(program)).out);
    assert_string_equal(query_text("gnu.sonde",
                                   "SELECT count(*), sum(fields ->> 'arg0'), f.function FROM calls "
                                   "JOIN frames f USING (stack_id) WHERE depth = 1 GROUP BY 3"),
                        "10|55|main");
    assert_int_equal(query_integer("gnu.sonde", "SELECT inlined_sites FROM probes"), 1);
    assert_string_equal(query_text("gnu.sonde", "SELECT symbols FROM modules WHERE module = 'gnu_build.exe'"),
                        "coff");
#endif
    assert_contains(SONDE_OK("functions", "add_up", "--in", built_target("gnu_build.exe"), "--csv").out,
                    "active");
}

/* The report on one sample at this address, in a process that has this module at BASE. */
enum { BASE = 1 << 20, IN_HEADERS = BASE + 16 };
static const char *report_of_unnamed(const char *target, uint64_t address) {
    file_remove(scratch_path("bare.sonde"));
    TraceWriter *writer = trace_writer_open(scratch_path("bare.sonde"), NULL);
    trace_add_source(writer, "samples");
    TraceId process = trace_start_process(writer, &(TraceProcess){.pid = 4, .path = "C:\\app.exe"});
    ModuleIdentity module = identity_of(target);
    trace_load_module(writer, process, &module, BASE, 0);
    trace_add_sample(writer, &(TraceSample){.weight_ns = 1,
                                            .thread = trace_start_thread(writer, process, 8, 0),
                                            .stack = trace_stack(writer, process, 0, &address, 1, 0)});
    assert_true(trace_writer_finish(writer, NULL, NULL));
    put_target(formatted("found/%s", target), target);
    SONDE_OK("symbolize", "bare.sonde", "--symbols", "found");
    return SONDE_OK("report", "top", "bare.sonde").out;
}

static void a_report_gives_the_true_reason_for_a_missing_name(void **state) {
    (void)state;
    const char *report = report_of_unnamed("gnu_build.exe", IN_HEADERS);
    assert_contains(report, "Missing symbols: gnu_build.exe (100.0%)");
    assert_contains(SONDE_OK("report", "modules", "bare.sonde").out, "linked without a PDB");
    assert_lacks(report, "--symbols");
    report = report_of_unnamed("gnu_build.exe", 0xFFFFF80000001000);
    assert_contains(report, "kernel code whose driver the trace does not list");
    assert_lacks(report, "--jit-map");
    assert_contains(report_of_unnamed("gnu_build.exe", BASE - 1), "--jit-map");
    assert_contains(report_of_unnamed("shapes_msvc.dll", IN_HEADERS), "Try --symbols");
    assert_contains(SONDE_OK("report", "modules", "bare.sonde").out, "was not found");
    put_target("found/shapes_msvc.pdb", "shapes_msvc.pdb");
    assert_contains(report_of_unnamed("shapes_msvc.dll", IN_HEADERS), "The PDB leaves out a library");
    put_target("found/shapes_public.pdb", "shapes_public.pdb");
    assert_contains(report_of_unnamed("shapes_public.dll", IN_HEADERS), "`report modules` says why");
    assert_contains(SONDE_OK("report", "modules", "bare.sonde").out, "is stripped");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_symbol_table_names_functions_and_globals),
                                       cmocka_unit_test(a_copy_that_gcc_specialised_has_no_signature),
                                       cmocka_unit_test(assembly_is_named_by_its_labels),
                                       cmocka_unit_test(a_report_gives_the_true_reason_for_a_missing_name),
                                       cmocka_unit_test(a_probe_finds_a_function_in_the_symbol_table)};
    return RUN_TESTS(tests, count, arguments);
}
