/* The exports of Microsoft's C++ libraries, which come with CPython, demangled by Sonde and by llvm-undname.
 */
#include "symbols/names/demangle.h"
#include "symbols/pe/pe.h"
#include "tests/symbols/inputs.h"

/* Drops what the two spell differently without meaning anything different. */
static const char *normalized(const char *text) {
    static const char *const respellings[][2] = {{"class ", ""},
                                                 {"struct ", ""},
                                                 {"union ", ""},
                                                 {"enum ", ""},
                                                 {"__int64", "longlong"},
                                                 {" ctor ", "constructor"},
                                                 {" dtor'", "destructor'"},
                                                 {" ", ""}};
    Text out = {0};
    for (Str rest = str_from(text); rest.size;) {
        size_t i = 0;
        while (i < COUNT_OF(respellings) && !str_starts_with(rest, str_from(respellings[i][0]))) {
            i++;
        }
        bool is_respelled = i < COUNT_OF(respellings);
        text_append(&out, is_respelled ? str_from(respellings[i][1]) : str_slice(rest, 0, 1));
        rest = str_slice(rest, is_respelled ? strlen(respellings[i][0]) : 1, rest.size);
    }
    const char *result = formatted("%s", text_cstr(&out));
    text_free(&out);
    return result;
}

static bool agrees(const Demangled *ours, const char *theirs) {
    const char *whole = normalized(theirs);
    /* A function's static is "`f'::`2'::name". Sonde leaves out the function's signature there, as a PDB
     * does. */
    const char *local = strstr(ours->name, "'::`");
    if (local) {
        const char *function = formatted("%.*s(", (int)(local - ours->name) - 1, ours->name + 1);
        return strstr(whole, normalized(function)) && str_ends_with(str_from(whole), str_from(local));
    }
    if (!ours->parameters) {
        return strstr(whole, normalized(ours->name));
    }
    return strstr(whole, normalized(formatted("%s(%s)%s", ours->name, ours->parameters,
                                              ours->is_const ? "const" : "")));
}

static void exports_read_as_llvm_reads_them(void **state) {
    (void)state;
    static const char *const libraries[] = {"msvcp140.dll", "concrt140.dll", "vcamp140.dll",
                                            "vcruntime140.dll"};
    Text names = {0};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        PeImage image;
        assert_true(pe_open(&image, bytes_of(outside_path(formatted("cpython/%s", libraries[i]))),
                            PE_LAYOUT_FILE, NULL));
        PeExportList exports = {0};
        pe_exports(&image, &exports);
        for (size_t j = 0; j < exports.count; j++) {
            if (str_starts_with(exports.items[j].name, STR("?"))) {
                text_printf(&names, "%.*s\n", STR_ARG(exports.items[j].name));
            }
        }
        vector_free(&exports);
    }
    /* For each name it prints the name, its reading and an empty line. */
    Str rest =
        str_from(expect_status(run_finish(run_start(WORDS("llvm-undname-19"), text_cstr(&names))), 0).out);
    text_free(&names);
    Arena arena = {0};
    size_t compared = 0, different = 0;
    for (; rest.size; str_next(&rest, '\n'), compared++) {
        const char *decorated = arena_str(&arena, str_next(&rest, '\n'));
        const char *theirs = arena_str(&arena, str_next(&rest, '\n'));
        Demangled ours;
        bool is_read = demangle(&arena, decorated, &ours);
        if (!is_read || !agrees(&ours, theirs)) {
            print_message("%s\n  llvm:  %s\n  sonde: %s(%s)\n", decorated, theirs, is_read ? ours.name : "",
                          is_read && ours.parameters ? ours.parameters : "");
            different++;
        }
    }
    arena_free(&arena);
    print_message("compared %zu names\n", compared);
    assert_true(compared > 1500);
    assert_int_equal(different, 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(exports_read_as_llvm_reads_them)};
    return RUN_TESTS(tests, count, arguments);
}
