#include "base/file.h"
#include "tests/probes/language/fake_call.h"
#include "tests/support/support.h"

static Arena arena;
static ProbeTargetList targets;
static const ProbeSpec *spec;
static SymbolSearch *search;
static VECTOR(ProbeModule) modules;

static ProbeModule open_as(const char *path, const char *name) {
    Error error;
    search = search ? search : symbol_search_new(NULL, NULL);
    ProbeModule module = {symbol_module_open(search, path, &error), 0x140000000, name};
    assert_non_null(module.symbols);
    vector_push(&modules, module);
    return module;
}

static bool find_module(void *context, Str name, ProbeModule *found) {
    (void)context;
    for (size_t i = 0; i < modules.count; i++) {
        if (probe_module_matches(name, str_from(modules.items[i].name))) {
            *found = modules.items[i];
            return true;
        }
    }
    return false;
}

static const ModuleFinder finder = {.find = find_module};

static int compare_targets(const void *a, const void *b) {
    return strcmp(((const ProbeTarget *)a)->name, ((const ProbeTarget *)b)->name);
}

/* The names found, in order, or the error. */
static const char *resolve(ProbeModule module, const char *text) {
    Error error;
    spec = probe_parse(&arena, str_from(text), &error);
    assert_non_null(spec);
    ProbeMisses misses = probe_misses_for(spec);
    targets.count = 0;
    ProbeResolution resolution = probe_resolve(spec, &module, &finder, &arena, &targets, &misses, &error);
    if (resolution == PROBE_NO_MATCH) {
        probe_misses_error(spec, &misses, &error);
    }
    probe_misses_free(&misses);
    vector_sort(&targets, compare_targets);
    const char *names = "";
    for (size_t i = 0; i < MIN(targets.count, 8); i++) {
        names = formatted("%s%s%s", names, i ? ";" : "", targets.items[i].name);
    }
    return resolution == PROBE_RESOLVED
               ? names
               : formatted("%s: %s", resolution == PROBE_FAILED ? "failed" : "missed", error.message);
}

static ProbeModule program(void) {
    return open_as(built_target("language.exe"), "language.exe");
}

static void names_overloads_and_wildcards(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"family_*", "family_named;family_sized"},
                                           {"gnu :: Mesh::operator *", "gnu::Mesh::operator*"},
                                           {"gnu::Mesh::oper*", "gnu::Mesh::operator*;gnu::Mesh::operator*="},
                                           {"gnu::scale", "gnu::scale(double, const char *);gnu::scale(int)"},
                                           {"gnu::scale(double,char*)", "gnu::scale(double, const char *)"},
                                           {"gnu::s*(int32_t)", "gnu::scale(int)"},
                                           {"gnu::pick<int, unsignedchar>", "gnu::pick<int,unsigned char>"}};
    ProbeModule module = program();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(resolve(module, cases[i][0]), cases[i][1]);
    }
}

static void a_miss_says_what_there_is(void **state) {
    (void)state;
    ProbeModule module = program();
    assert_contains(resolve(module, "use_itme"),
                    "missed: no function `use_itme` in language.exe; did you mean `use_item`?");
    assert_contains(resolve(module, "gnu::scale(float)"), "has `gnu::scale(int)`");
    assert_contains(resolve(module, "only_inlined"),
                    "only inlined, at 1 place; probe a function that holds it instead: `family_sized`");
}

static void an_address_must_start_a_function(void **state) {
    (void)state;
    ProbeModule module = program();
    resolve(module, "integers");
    uint32_t rva = targets.items[0].rva;
    assert_string_equal(resolve(module, formatted("language+0x%x", rva)), "integers");
    assert_contains(resolve(module, formatted("language+0x%x", rva + 1)),
                    formatted("probe language+0x%x", rva));
    assert_contains(resolve(module, "language+0x10"), "not in the code");
}

static const char *copy_as(const char *from, const char *name) {
    ByteSpan bytes;
    assert_true(file_map(from, &bytes, NULL));
    assert_true(file_write_all(scratch_path(name), bytes.data, bytes.size, NULL));
    file_unmap(&bytes);
    return scratch_path(name);
}

static void exports_and_forwarders(void **state) {
    (void)state;
    const char *path = built_target("language_msvc.dll");
    ProbeModule module = open_as(path, "language_msvc.dll");
    assert_contains(resolve(module, "exported_data"), "as data, not as a function");
    assert_contains(resolve(module, "forwarded"), "to language_other.run_msvc, which is not loaded");
    ProbeModule other = open_as(path, "language_other.dll");
    ProbeModule host = open_as(path, "kernelbase.dll");
    assert_string_equal(resolve(module, "forwarded"), "run_msvc");
    assert_ptr_equal(targets.items[0].module.symbols, other.symbols);
    assert_string_equal(resolve(module, "forwarded_by_*"), "run_msvc");
    assert_ptr_equal(targets.items[0].module.symbols, host.symbols);
}

static void a_capture_that_fits_some_is_null_for_the_rest(void **state) {
    (void)state;
    Error error;
    CompiledProbe compiled;
    Text fields = {0};
    ProbeModule module = program();
    resolve(module, "family_* { size, r=(int)rcx }");
    assert_true(probe_check(spec, targets.items, targets.count, &finder, &error));
    assert_true(probe_compile(spec, &targets.items[0], &finder, &arena, &compiled, &error));
    assert_string_equal(compiled.warning, "In family_named, `size` is null (no parameter or global `size`)");
    assert_int_equal(fake_call(&compiled, &(CallState){.registers = {7}}, &fields), KEPT);
    assert_string_equal(text_cstr(&fields), "{\"size\":null,\"r\":7}");
    assert_true(probe_compile(spec, &targets.items[1], &finder, &arena, &compiled, &error));
    assert_null(compiled.warning);

    resolve(module, "family_* if size > 0");
    assert_true(probe_compile(spec, &targets.items[0], &finder, &arena, &compiled, &error));
    assert_int_equal(fake_call(&compiled, &(CallState){.registers = {7}}, &fields), DROPPED_AT_ENTER);
    resolve(module, "family_* { name, colour }");
    assert_false(probe_check(spec, targets.items, targets.count, &finder, &error));
    assert_contains(error.message, "fits none of the 2 functions");
    assert_contains(error.message, "`colour`");
    text_free(&fields);
}

static void a_pdb_of_another_build_is_an_error(void **state) {
    (void)state;
    const char *image = copy_as(outside_path("cpython/python3.dll"), "python3.dll");
    copy_as(built_target("language.pdb"), "python3.pdb");
    const char *message = resolve(open_as(image, "python3.dll"), "python3!Py_Main");
    assert_contains(message, "failed: python3.dll: ");
    assert_contains(message, symbol_module_problem(vector_last(&modules)->symbols));
}

static void every_function_of_cpython_compiles(void **state) {
    (void)state;
    Error error;
    CompiledProbe compiled;
    ProbeModule module = open_as(outside_path("cpython/python311.dll"), "python311.dll");
    resolve(module, "math_factorial { kind=arg->ob_type->tp_nme }");
    assert_false(probe_compile(spec, targets.items, &finder, &arena, &compiled, &error));
    assert_contains(error.message, "no field `tp_nme` in `_typeobject`; did you mean `tp_name`?");

    resolve(module, "* { args, ret, *arg0 }");
    assert_in_range(targets.count, 7000, 8000);
    static const uint8_t zeros[4096];
    CallState call = {.registers = {fake_memory(zeros, sizeof zeros)}};
    size_t folded = 0;
    for (size_t i = 0; i < targets.count; i++) {
        Text fields = {0};
        assert_true(probe_compile(spec, &targets.items[i], &finder, &arena, &compiled, &error));
        assert_int_equal(fake_call(&compiled, &call, &fields), KEPT);
        assert_contains(text_cstr(&fields), "\"ret\":");
        folded += targets.items[i].other_name_count > 0;
        text_free(&fields);
    }
    assert_true(folded > 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_overloads_and_wildcards),
                                       cmocka_unit_test(a_miss_says_what_there_is),
                                       cmocka_unit_test(an_address_must_start_a_function),
                                       cmocka_unit_test(exports_and_forwarders),
                                       cmocka_unit_test(a_capture_that_fits_some_is_null_for_the_rest),
                                       cmocka_unit_test(a_pdb_of_another_build_is_an_error),
                                       cmocka_unit_test(every_function_of_cpython_compiles)};
    return RUN_TESTS(tests, count, arguments);
}
