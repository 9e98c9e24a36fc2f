/* Every form of capture and every case of the ABI, through the real sonde.exe. */
#include "base/file.h"
#include "base/text.h"
#include "base/vector.h"
#include "tests/support/support.h"

typedef struct {
    const char *function; /* as the trace names it */
    const char *probe;    /* what follows the function in the probe */
    const char *fields;   /* of each kept call */
} Case;

static const char *fields_of(const char *trace, const char *function) {
    return query_text(
        trace, formatted("SELECT fields FROM calls WHERE function = '%s' ORDER BY start_ns", function));
}

/* The probes come from a file, as @FILE. */
static void check(const char *name, const char *module, const Case *cases, size_t count) {
    const char *lines = "";
    for (size_t i = 0; i < count; i++) {
        lines = formatted("%s%s!%s %s\r\n", lines, module, cases[i].function, cases[i].probe);
    }
    const char *trace = formatted("%s.sonde", name);
    const char *file = formatted("@%s", scratch_write(name, lines));
    Run result =
        SONDE_OK("record", "--sample", "off", "-o", trace, "-p", file, "--", built_target("language.exe"));
    assert_string_equal(result.out, "done\n");
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(fields_of(trace, cases[i].function), cases[i].fields);
    }
}

static void c_arguments_and_results(void **state) {
    (void)state;
    static const Case cases[] = {
        {"integers", "{ args }",
         "{\"a\":-1,\"b\":65535,\"c\":-3,\"d\":18000000000000000000,\"e\":-5,\"f\":true}"},
        {"reals", "{ args, ret }",
         "{\"a\":1.5,\"b\":2,\"c\":3.25,\"d\":4.5,\"e\":5.125,\"f\":0.25,\"ret\":16.625}"},
        {"small_struct", "{ args, ret, p.y, ret.x }",
         "{\"p\":{\"x\":1,\"y\":-2},\"k\":3,\"ret\":{\"x\":3,\"y\":-6},\"p.y\":-2,\"ret.x\":3}"},
        {"large_struct", "{ args, ret }",
         "{\"k\":2,\"t\":{\"a\":1,\"b\":2,\"c\":3},\"d\":0.5,\"p\":{\"x\":6,\"y\":7},\"u\":{\"a\":7,\"b\":8,"
         "\"c\":9},"
         "\"ret\":{\"a\":2,\"b\":7.5,\"c\":9}}"},
        {"texts", "{ args, ret }",
         "{\"narrow\":\"café \\\"x\\\"\",\"wide\":\"C:\\\\Ω😀\",\"none\":null,\"wild\":null,\"ret\":\"afé "
         "\\\"x\\\"\"}"},
        {"use_item", "{ item->next->name, arg0->#2, y=item->corners[index].y, ret, frame_number, origin }",
         "{\"item->next->name\":\"second\",\"arg0->#2\":\"GREEN\",\"y\":4,\"ret\":\"GREEN\",\"frame_number\":"
         "41,"
         "\"origin\":{\"x\":3,\"y\":4}}"},
        {"variadic", "{ count, a=(int)arg1, b=(double)arg2, c=(char*)arg3, d=(int)arg4 }",
         "{\"count\":2,\"a\":7,\"b\":2.5,\"c\":\"three\",\"d\":40}"},
        {"by_address", "{ p=*(language!Point*)rcx, (float)xmm1, g=language_msvc!exported_data }",
         "{\"p\":{\"x\":3,\"y\":4},\"(float)xmm1\":2.5,\"g\":12}"}};
    check("c", "language", cases, COUNT_OF(cases));
}

static void conditions_and_values_at_return(void **state) {
    (void)state;
    static const Case cases[] = {
        {"send_bytes",
         "{ before=*written, n=out(*written), last_error } if size > 4096 && (ret < 0 || data == 'y')",
         "{\"before\":5,\"n\":2500,\"last_error\":5000}"},
        {"nap", "{ ms, ret } if duration > 500ms && (ms || duration > 100s)", "{\"ms\":600,\"ret\":null}"},
        {"jumps_out", "{ *progress, out(*progress), ret }",
         "{\"*progress\":0,\"out(*progress)\":null,\"ret\":null}"}};
    check("conditions", "language", cases, COUNT_OF(cases));
    assert_string_equal(query_text("conditions.sonde",
                                   "SELECT calls, kept, skipped FROM probes WHERE function = 'send_bytes'"),
                        "3|1|2");
}

static void itanium_cpp(void **state) {
    (void)state;
    static const Case cases[] = {
        {"gnu::Mesh::bounds", "{ *this, scale, ret }",
         "{\"*this\":{\"id\":7,\"count\":3},\"scale\":2,\"ret\":{\"a\":7,\"b\":3,\"c\":2}}"},
        {"gnu::Mesh::corner", "{ arg0->id, arg1, ret }",
         "{\"arg0->id\":7,\"arg1\":5,\"ret\":{\"x\":3,\"y\":5}}"},
        {"gnu::renew", "{ args, ret }", "{\"guard\":{\"id\":3},\"step\":4,\"ret\":{\"id\":7}}"},
        {"gnu::greet", "{ args, ret }",
         "{\"names\":{\"size\":2,\"items\":[\"you\",\"all\"]},\"ret\":\"hello you\"}"},
        {"gnu::scale(int)", "{ args }", "{\"value\":4}"},
        {"gnu::increment", "{ counter, out(counter) }", "{\"counter\":1,\"out(counter)\":1002}"},
        {"gnu::Owner::own",
         "{ *this->only, id=this->shared->id, this->none, owners_seen, n=((Owner*)rcx)->name } "
         "if this->only && this->none == null && level + 0 == Level::High",
         "{\"*this->only\":{\"x\":5,\"y\":6},\"id\":7,\"this->none\":\"0x0\",\"owners_seen\":12,\"n\":"
         "\"owner\"}"},
        {"gnu::containers", "{ args } if name ~ 'a name*' && numbers[2] == 3",
         "{\"name\":\"a name that is too long to be inline\",\"wide\":\"wide\",\"view\":\"view\","
         "\"numbers\":{\"size\":3,\"items\":[1,2,3]},\"points\":{\"size\":1,\"items\":[{\"x\":1,\"y\":2}]}"
         "}"}};
    check("itanium", "language", cases, COUNT_OF(cases));
}

static void microsoft_cpp(void **state) {
    (void)state;
    static const Case cases[] = {
        {"ms::Shape::measure", "{ this->sides, scale, stretch, ret }",
         "{\"this->sides\":4,\"scale\":3,\"stretch\":9.5,\"ret\":{\"left\":12,\"right\":9}}"},
        {"ms::strings", "{ args, view.size } if brief == 'one' && brief != *lengthy",
         "{\"brief\":\"one\",\"lengthy\":\"this one is on the "
         "hea\",\"wide\":\"wide\",\"view\":\"view\",\"unicode\":\"abc\","
         "\"view.size\":4}"},
        {"ms::vectors", "{ args, ret } if asset.mode == Write",
         "{\"numbers\":{\"size\":20,\"items\":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]},"
         "\"names\":{\"size\":2,\"items\":[\"one\",\"t\\u0000o\"]},"
         "\"asset\":{\"name\":\"rock\",\"mode\":\"Write\",\"sizes\":{\"size\":2,\"items\":[1,2]}},\"ret\":"
         "\"Write\"}"},
        {"ms::owners", "{ only->left, *shared }", "{\"only->left\":8,\"*shared\":{\"left\":8,\"right\":9}}"},
        {"ms::Handle::split", "{ args, ret }", "{\"whole\":42,\"ret\":{\"left\":4,\"right\":2}}"},
        {"ms::twice", "{ args, ret }", "{\"lanes\":[1,2,3,4],\"ret\":[2,4,6,8]}"},
        {"ms::reopen", "{ args, ret }",
         "{\"handle\":{\"id\":5},\"rgb\":{\"r\":1,\"g\":2,\"b\":3},\"halves\":{\"low\":0.5,\"high\":10},"
         "\"lanes\":[2,4,6,8],\"ret\":{\"id\":22}}"},
        {"ms::spread", "{ args, ret }",
         "{\"count\":2,\"floats\":{\"x\":1,\"y\":2,\"z\":3},\"factor\":0.5,\"lanes\":[4,5,6,7],\"extra\":8,"
         "\"last\":0.25,"
         "\"ret\":{\"x\":2,\"y\":1.5,\"z\":15.25}}"}};
    check("microsoft", "LANGUAGE_MSVC.DLL", cases, COUNT_OF(cases));
}

static void windows_functions_need_no_pdb(void **state) {
    (void)state;
    const char *open = "kernelbase:CreateFileW { path=(LPCWSTR)arg0, how=(DWORD)arg4, ret, last_error } if "
                       "(wchar_t*)arg0 ~ '*.TXT'";
    const char *native = "ntdll!NtCreateFile if ((OBJECT_ATTRIBUTES*)arg2)->ObjectName ~ '*absent.txt'";
    SONDE_OK("record", "--sample", "off", "-o", "windows.sonde", "-p", open, "-p", native, "-p",
             "family_* { size, name }", "--", built_target("language.exe"));
    assert_string_equal(fields_of("windows.sonde", "CreateFileW"),
                        "{\"path\":\"absent.txt\",\"how\":3,\"ret\":-1,\"last_error\":2}");
    assert_int_equal(
        query_integer("windows.sonde", "SELECT kept FROM probes WHERE function = 'NtCreateFile'"), 1);
    assert_int_equal(query_integer("windows.sonde", "SELECT count(folded_with) FROM probes WHERE function = "
                                                    "'NtCreateFile'"),
                     0);
    assert_string_equal(fields_of("windows.sonde", "family_sized"), "{\"size\":7,\"name\":null}");
    assert_string_equal(fields_of("windows.sonde", "family_named"), "{\"size\":null,\"name\":\"n\"}");
}

/* The copy no longer names `lost_pdb`, if one is given. */
static const char *copy_target(const char *name, const char *copy, const char *lost_pdb) {
    ByteSpan image;
    assert_true(file_map(built_target(name), &image, NULL));
    char *bytes = memory_copy(image.data, image.size);
    for (size_t i = 0; lost_pdb && i < image.size; i++) {
        if (str_starts_with((Str){bytes + i, image.size - i}, str_from(lost_pdb))) {
            bytes[i] = '_';
        }
    }
    assert_true(file_write_all(scratch_path(copy), bytes, image.size, NULL));
    free(bytes);
    file_unmap(&image);
    return scratch_path(copy);
}

static void an_address_needs_no_symbols(void **state) {
    (void)state;
    const char *listed =
        SONDE_OK("functions", "by_address", "--in", built_target("language.exe"), "--json").out;
    unsigned long rva = strtoul(json_at(listed, "$.rows[0].rva"), NULL, 0);
    const char *program = copy_target("language.exe", "vendor.exe", "language.pdb");
    copy_target("language_msvc.dll", "language_msvc.dll", NULL);
    const char *probe = formatted(
        "vendor+0x%lX { p=*(language_msvc!ms::Pair*)arg0, (float)xmm1, (float)arg1, (double)ret }", rva);
    SONDE_OK("record", "--sample", "off", "-o", "address.sonde", "-p", probe, "--", program);
    assert_string_equal(
        query_text("address.sonde", "SELECT fields FROM calls"),
        "{\"p\":{\"left\":3,\"right\":4},\"(float)xmm1\":2.5,\"(float)arg1\":2.5,\"(double)ret\":7.5}");
}

static void a_mistake_stops_the_program_from_running(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"use_item { item->nmae }", "did you mean `name`?"},
                                           {"family_* { colour }", "`colour`"},
                                           {"use_item { item-> }", "^"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run result =
            SONDE("record", "-o", "mistake.sonde", "-p", cases[i][0], "--", built_target("language.exe"));
        assert_int_not_equal(result.exit_code, 0);
        assert_contains(result.err, cases[i][1]);
        assert_string_equal(result.out, "");
        assert_false(file_exists(scratch_path("mistake.sonde")));
    }
}

static void one_liners_on_cpython(void **state) {
    (void)state;
    const char *script = scratch_write("work.py", "import math\n"
                                                  "for n in range(137): math.factorial(n)\n"
                                                  "for n in range(41): format(2.71875, '.3e')\n"
                                                  "for n in range(600): open('work.py', 'rb').close()\n");
    SONDE_OK("record", "--sample", "off", "-o", "python.sonde", "-p",
             "python311!math_factorial { kind=arg->ob_type->tp_name }", "-p",
             "python311!PyOS_double_to_string { val, precision, ret }", "-p",
             "kernelbase!CreateFileW { path=(wchar_t*)arg0, stack } if (wchar_t*)arg0 == 'work.py'", "--",
             outside_path("cpython/python.exe"), "-I", "-S", script);
    assert_string_equal(
        query_text("python.sonde", "SELECT count(*), fields FROM calls GROUP BY fields ORDER BY 1"),
        "41|{\"val\":2.71875,\"precision\":3,\"ret\":\"2.719e+00\"}\n"
        "137|{\"kind\":\"int\"}\n"
        "600|{\"path\":\"work.py\"}");
    assert_int_equal(query_integer("python.sonde",
                                   "SELECT count(DISTINCT c.id) FROM calls c JOIN frames f USING (stack_id) "
                                   "WHERE f.function = 'Py_RunMain'"),
                     600);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(c_arguments_and_results),
                                       cmocka_unit_test(conditions_and_values_at_return),
                                       cmocka_unit_test(itanium_cpp),
                                       cmocka_unit_test(microsoft_cpp),
                                       cmocka_unit_test(windows_functions_need_no_pdb),
                                       cmocka_unit_test(an_address_needs_no_symbols),
                                       cmocka_unit_test(a_mistake_stops_the_program_from_running),
                                       cmocka_unit_test(one_liners_on_cpython)};
    return RUN_TESTS(tests, count, arguments);
}
