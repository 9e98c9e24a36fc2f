/* PDBs of every shape and in every state. */
#include "symbols/pdb/msf.h"
#include "symbols/symbols.h"
#include "tests/symbols/compressed_pdb.h"
#include "tests/symbols/edited_pdb.h"
#include "tests/symbols/inputs.h"

enum { CODE_RVA = 0x1000, CODE_SIZE = 0x300, INFO_AGE_AT = 8, DBI_AGE_AT = 8, DBI_FLAGS_AT = 56 };

static Run symbolize(const char *image, uint32_t rva) {
    return SONDE_OK("symbolize", "--in", image, formatted("%x", rva), "--csv");
}

/* Of a build of shapes.cpp: every frame of every address, and a class. */
static const char *all_answers(const char *image) {
    Text addresses = {0};
    for (uint32_t rva = CODE_RVA; rva < CODE_RVA + CODE_SIZE; rva++) {
        text_printf(&addresses, "%x\n", rva);
    }
    Run frames =
        run_finish(run_start(WORDS(sonde_path(), "symbolize", "--in", image, "--csv"), addresses.data));
    text_free(&addresses);
    assert_string_equal(expect_status(frames, 0).err, "");
    assert_contains(frames.out, ",geo::innermost,");
    return formatted("%s%s%u", frames.out, SONDE_OK("type", "geo::Mesh", "--in", image).out,
                     rva_of(image, "file_static"));
}

static EditedPdb shapes_pdb(void) {
    return edited_pdb_read(built_target("shapes_msvc.pdb"));
}

/* Returns the path of the DLL that it is put beside. */
static const char *install(EditedPdb *pdb, const char *folder, uint32_t page_size, uint64_t first_offset) {
    const char *image = put_target(formatted("%s/shapes_msvc.dll", folder), "shapes_msvc.dll");
    edited_pdb_write(pdb, scratch_path(formatted("%s/shapes_msvc.pdb", folder)), page_size, first_offset);
    return image;
}

static void every_page_size_gives_the_same_answers(void **state) {
    (void)state;
    const char *expected = all_answers(built_target("shapes_msvc.dll"));
    for (const char *const *size = WORDS("8192", "16384", "32768"); *size; size++) {
        ByteReader header = br_at(bytes_of(built_target(formatted("shapes_%s.pdb", *size))), 32);
        assert_string_equal(formatted("%u", br_u32(&header)), *size);
        assert_string_equal(all_answers(built_target(formatted("shapes_%s.dll", *size))), expected);
    }
    EditedPdb pdb = shapes_pdb();
    assert_string_equal(all_answers(install(&pdb, "scattered", 512, 0)), expected);
}

static void pages_may_lie_past_4_gb(void **state) {
    (void)state;
    EditedPdb pdb = shapes_pdb();
    const char *image = install(&pdb, "large", 8192, UINT64_C(1) << 32);
    assert_true(file_info(scratch_path("large/shapes_msvc.pdb")).size > UINT32_MAX);
    assert_string_equal(all_answers(image), all_answers(built_target("shapes_msvc.dll")));
    assert_true(folder_remove(scratch_path("large")));
}

static void x86_has_lines_inlined_frames_and_its_own_sizes(void **state) {
    (void)state;
    const char *image = built_target("shapes_x86.dll");
    const char *answers = all_answers(image);
    assert_contains(answers, formatted("shapes.cpp,%d\n", shapes_line("innermost")));
    assert_contains(answers, ",2,geo::outermost,");
    assert_contains(SONDE_OK("type", "geo::Named", "--in", image).out, "struct geo::Named: 4 bytes");
    assert_contains(SONDE_OK("functions", "geo::log", "--in", image).out, "it is 32-bit code");
}

static void a_stripped_pdb_names_publics_and_no_neighbours(void **state) {
    (void)state;
    const char *const pairs[][2] = {{"shapes_public.dll", "shapes_msvc.dll"},
                                    {"shapes_public_x86.dll", "shapes_x86.dll"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *stripped = built_target(pairs[i][0]);
        const char *full = built_target(pairs[i][1]);
        Run named = symbolize(stripped, rva_of(full, "geo::sum<int,float,char>") + 5);
        assert_contains(named.out, "geo::sum<int,float,char>");
        assert_contains(named.err, "is stripped");
        assert_contains(symbolize(stripped, rva_of(full, "run_shapes") + 5).out, ",run_shapes,");
        assert_contains(symbolize(stripped, rva_of(full, "file_static") + 5).out, ",0,,,\n");
        assert_contains(expect_status(SONDE("type", "geo::Mesh", "--in", stripped), 1).err, "is stripped");
    }
}

static void a_full_pdb_on_the_path_wins_over_a_stripped_one(void **state) {
    (void)state;
    EditedPdb pdb = shapes_pdb();
    stream_set(&pdb.items[PDB_STREAM_DBI], DBI_FLAGS_AT, 2, 2);
    const char *image = install(&pdb, "shipped", 4096, 0);
    assert_contains(symbolize(image, CODE_RVA).err, "is stripped");
    assert_lacks(SONDE_OK("functions", "geo::log", "--in", image, "--symbols", built_target(".")).out,
                 "is stripped");
}

static void fastlink_gives_its_names_and_the_remedy(void **state) {
    (void)state;
    EditedPdb pdb = shapes_pdb();
    text_add(&pdb.items[PDB_STREAM_INFO], "MINI");
    Run result = symbolize(install(&pdb, "fastlink", 4096, 0), CODE_RVA);
    assert_contains(result.out, "geo::Mesh::Mesh");
    assert_contains(result.err, "is a FASTLINK PDB");
    assert_contains(result.err, "/DEBUG:FULL");
}

static void the_age_that_counts_is_the_linkers(void **state) {
    (void)state;
    EditedPdb pdb = shapes_pdb();
    stream_set(&pdb.items[PDB_STREAM_INFO], INFO_AGE_AT, 3, 4);
    assert_string_equal(symbolize(install(&pdb, "indexed", 4096, 0), CODE_RVA).err, "");
    pdb = shapes_pdb();
    stream_set(&pdb.items[PDB_STREAM_DBI], DBI_AGE_AT, 2, 4);
    const char *warning = symbolize(install(&pdb, "relinked", 4096, 0), CODE_RVA).err;
    assert_contains(warning, "age 2, and the module needs");
    assert_contains(warning, "age 1.");
}

/* The function at `moved` goes to the end of the code, and the one at `removed` goes away. */
static void omap_follows_code_that_was_rearranged(void **state) {
    (void)state;
    enum { TO_LINKER = 3, TO_IMAGE = 4, NEW_PLACE = 0x1800, SIZE = 0x30 };
    const char *original = built_target("shapes_msvc.dll");
    uint32_t moved = rva_of(original, "geo::outermost");
    uint32_t removed = rva_of(original, "geo::log");
    const uint32_t to_image[][2] = {{CODE_RVA, CODE_RVA}, {moved, NEW_PLACE}, {moved + SIZE, 0}};
    const uint32_t to_linker[][2] = {
        {CODE_RVA, CODE_RVA}, {moved, 0}, {NEW_PLACE, moved}, {NEW_PLACE + SIZE, 0}};
    EditedPdb pdb = shapes_pdb();
    edited_pdb_add_debug_stream(&pdb, TO_IMAGE, to_image, sizeof to_image);
    edited_pdb_add_debug_stream(&pdb, TO_LINKER, to_linker, sizeof to_linker);
    const char *path = scratch_path("rearranged.pdb");
    edited_pdb_write(&pdb, path, 4096, 0);

    assert_int_equal(rva_of(path, "geo::outermost"), NEW_PLACE);
    const char *frames = symbolize(path, NEW_PLACE + 4).out;
    assert_contains(frames, ",0,geo::innermost,");
    assert_contains(frames, formatted("shapes.cpp,%d\n", shapes_line("outermost")));
    assert_contains(symbolize(path, moved + 4).out, ",0,,,\n");
    assert_contains(symbolize(path, removed).out, ",0,,,\n");
    assert_contains(symbolize(path, CODE_RVA).out, "geo::Mesh::Mesh");
    expect_status(SONDE("functions", "geo::log", "--in", path), 1);
}

/* The padding after one function is declared to be a cold part of another. */
static void separated_code_has_its_functions_name_and_is_no_entry(void **state) {
    (void)state;
    const char *original = built_target("shapes_msvc.dll");
    uint32_t padding = rva_of(original, "geo::Drawable::area") + 8;
    uint32_t owner = rva_of(original, "before_static");
    const uint32_t records[] = {S_SEPCODE << 16 | 30, 0,      0, 4, 0, padding - CODE_RVA,
                                owner - CODE_RVA,     0x10001};
    EditedPdb pdb = shapes_pdb();
    edited_pdb_add_symbols(&pdb, records, sizeof records);
    const char *image = install(&pdb, "separated", 4096, 0);
    assert_contains(symbolize(original, padding + 1).out, ",0,,");
    assert_contains(symbolize(image, padding + 1).out, ",0,before_static,");
    assert_string_equal(SONDE_OK("functions", "*", "--in", image, "--brief", "--limit", "0").out,
                        SONDE_OK("functions", "*", "--in", original, "--brief", "--limit", "0").out);
}

/* Overwrites a whole string in a stream with one that is no longer. */
static void respell(Text *stream, Str from, const char *to) {
    size_t at = 0;
    while (at < stream->size && !str_starts_with(str_slice(text_str(stream), at, stream->size), from)) {
        at++;
    }
    assert_true(at < stream->size);
    memcpy(stream->data + at, to, strlen(to) + 1);
}

static void msvc_spells_inlined_functions_in_its_own_way(void **state) {
    (void)state;
    EditedPdb pdb = shapes_pdb();
    respell(&pdb.items[PDB_STREAM_IDS], STR("Secret\0"), "{ctor}");
    respell(&pdb.items[PDB_STREAM_IDS], STR("`anonymous namespace'\0"), "?A0xc3a0617d");
    const char *image = install(&pdb, "spelled", 4096, 0);
    const char *answers = all_answers(image);
    assert_contains(answers, "`anonymous namespace'::Secret::Secret,");
    assert_contains(answers, "`anonymous namespace'::announce,");
    assert_contains(SONDE_OK("functions", "*::Secret::Secret", "--in", image, "--json").out,
                    "\"inlined_sites\":1");
}

static void a_compressed_pdb_gives_the_same_answers(void **state) {
    (void)state;
    Text file = compressed_pdb(bytes_of(built_target("shapes_msvc.pdb")));
    const char *image = put_target("msfz/shapes_msvc.dll", "shapes_msvc.dll");
    put_bytes("msfz/shapes_msvc.pdb", span_of(file.data, file.size));
    assert_string_equal(all_answers(image), all_answers(built_target("shapes_msvc.dll")));
    put_bytes("msfz/shapes_msvc.pdb", span_of(file.data, file.size - 1));
    assert_contains(symbolize(image, CODE_RVA).err, "damaged or cut short");
    text_free(&file);
}

static void other_formats_are_named_and_exports_still_serve(void **state) {
    (void)state;
    ByteSpan whole = bytes_of(built_target("shapes_msvc.pdb"));
    const struct {
        Str start;
        const char *verdict;
    } cases[] = {{STR("BSJB\1\0\1\0"), "portable .NET PDB"},
                 {STR("Microsoft MSFZ Container\r\n\032ALD\0\0"), "compressed (MSFZ)"},
                 {STR("<html>Not found</html>"), "not a PDB"},
                 {STR(""), "empty"},
                 {{(const char *)whole.data, whole.size / 2}, "cut short"}};
    const char *image = put_target("other/shapes_msvc.dll", "shapes_msvc.dll");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path =
            put_bytes("other/shapes_msvc.pdb", span_of(cases[i].start.data, cases[i].start.size));
        assert_contains(expect_status(SONDE("functions", "*", "--in", path), 1).err, cases[i].verdict);
        Run result = symbolize(image, CODE_RVA);
        assert_contains(result.out, "geo::Mesh::Mesh");
        assert_contains(result.err, cases[i].verdict);
    }
}

static void a_pdb_that_an_installer_damaged_is_reported(void **state) {
    (void)state;
    Run result = SONDE("functions", "*", "--in", outside_path("damaged-python311.pdb"), "--csv");
    assert_in_range(result.exit_code, 0, 1);
    assert_contains(result.err, "Copy it again");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_page_size_gives_the_same_answers),
        cmocka_unit_test(pages_may_lie_past_4_gb),
        cmocka_unit_test(x86_has_lines_inlined_frames_and_its_own_sizes),
        cmocka_unit_test(a_stripped_pdb_names_publics_and_no_neighbours),
        cmocka_unit_test(a_full_pdb_on_the_path_wins_over_a_stripped_one),
        cmocka_unit_test(fastlink_gives_its_names_and_the_remedy),
        cmocka_unit_test(the_age_that_counts_is_the_linkers),
        cmocka_unit_test(omap_follows_code_that_was_rearranged),
        cmocka_unit_test(separated_code_has_its_functions_name_and_is_no_entry),
        cmocka_unit_test(msvc_spells_inlined_functions_in_its_own_way),
        cmocka_unit_test(a_compressed_pdb_gives_the_same_answers),
        cmocka_unit_test(other_formats_are_named_and_exports_still_serve),
        cmocka_unit_test(a_pdb_that_an_installer_damaged_is_reported),
    };
    isolate_from_machine();
    return RUN_TESTS(tests, count, arguments);
}
