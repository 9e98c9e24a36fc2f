/* The zip as a user has it: unpack.cmake has put it in a read-only folder with an awkward name. */
#include "base/file.h"
#include "base/path.h"
#include "symbols/pe/pe.h"
#include "tests/support/support.h"

static Arena arena;

static const char *in_package(const char *name) {
    StringList folders = {0};
    const char *parent = formatted("%.*s/../unpacked", STR_ARG(path_folder(str_from(sonde_path()))));
    assert_true(folder_list(&arena, parent, &folders, NULL));
    assert_int_equal(folders.count, 1);
    assert_contains(folders.items[0], "(é) 日本");
    return formatted("%s/%s", folders.items[0], name);
}

static const char *listing(const char *folder) {
    StringList paths = {0};
    const char *names = "";
    assert_true(folder_list(&arena, folder, &paths, NULL));
    for (size_t i = 0; i < paths.count; i++) {
        names = formatted("%s%.*s ", names, STR_ARG(path_name(str_from(paths.items[i]))));
    }
    return names;
}

static const char *text_of(const char *path) {
    Text text = {0};
    assert_true(file_read_text(path, &text, NULL));
    return text_cstr(&text);
}

static void it_holds_the_manual_scripts_and_licences(void **state) {
    (void)state;
    static const char *const licences[][2] = {{"sonde", "Permission is hereby granted"},
                                              {"lua", "PUC-Rio"},
                                              {"mingw-w64", "mingw-w64"},
                                              {"sqlite", "disclaims copyright"},
                                              {"tcc", "LESSER GENERAL PUBLIC LICENSE"},
                                              {"zlib", "Jean-loup Gailly"},
                                              {"expat", "Expat maintainers"},
                                              {"zycore", "Permission is hereby granted"},
                                              {"zydis", "Permission is hereby granted"}};
    for (size_t i = 0; i < COUNT_OF(licences); i++) {
        assert_contains(text_of(in_package(formatted("licences/%s.txt", licences[i][0]))), licences[i][1]);
    }
    assert_contains(text_of(in_package("README.md")), "sonde record");
    assert_string_equal(listing(in_package("docs")), listing(source_path("docs")));
    assert_string_equal(listing(in_package("scripts")), listing(source_path("scripts/library")));
}

static void it_needs_no_runtime(void **state) {
    (void)state;
    static const char *const binaries[] = {"sonde.exe", "sonde-agent.dll", "libtcc.dll",
                                           "examples/level_loader.exe"};
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        ByteSpan bytes;
        PeImage image;
        StringList imports = {0};
        assert_true(file_map(in_package(binaries[i]), &bytes, NULL) &&
                    pe_open(&image, bytes, PE_LAYOUT_FILE, NULL));
        pe_imported_dlls(&image, &imports);
        assert_true(imports.count > 0);
        for (size_t j = 0; j < imports.count; j++) {
            const char *name = imports.items[j];
            if (!str_starts_with(str_from(name), STR("api-ms-win-")) &&
                !file_exists(formatted("%s/System32/%s", getenv("SystemRoot"), name))) {
                fail_msg("%s imports %s", binaries[i], name);
            }
        }
        file_unmap(&bytes);
    }
}

static void it_probes_and_runs_scripts_without_writing_to_its_folder(void **state) {
    (void)state;
    const char *sonde = in_package("sonde.exe");
    const char *before = listing(in_package(""));
    expect_status(run(WORDS(sonde, "record", "-o", "demo.sonde", "-p",
                            "ntdll!NtCreateFile { path=((OBJECT_ATTRIBUTES*)arg2)->ObjectName, stack }", "--",
                            in_package("examples/level_loader.exe"))),
                  0);
    assert_int_equal(
        query_integer("demo.sonde", "SELECT count(*) FROM calls GROUP BY fields ORDER BY 1 DESC LIMIT 1"),
        600);
    assert_true(query_integer("demo.sonde", "SELECT count(*) FROM frames WHERE function = 'main'") > 0);
    assert_contains(expect_status(run(WORDS(sonde, "help", "probes")), 0).out, "CAPTURE");
    assert_string_equal(listing(in_package("")), before);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_the_manual_scripts_and_licences), cmocka_unit_test(it_needs_no_runtime),
        cmocka_unit_test(it_probes_and_runs_scripts_without_writing_to_its_folder)};
    return RUN_TESTS(tests, count, arguments);
}
