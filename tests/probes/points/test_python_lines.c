/* Line probes in python311.dll, which Microsoft's compiler optimised with a profile. The lines are those of
 * CPython 3.11.9. */
#include "tests/agent/harm.h"
#include "tests/support/source_lines.h"

static const char script[] = "import datetime, math\n"
                             "numbers, text = list(range(0, 1000, 7)), 'sonde' * 3\n"
                             "ascii(0)\n"
                             "text.center(41, '*'), text * 1234, numbers * 321, numbers[17:93]\n"
                             "datetime.date(1987, 11, 23).toordinal(), datetime.date.fromordinal(700123)\n"
                             "float.__pow__(1.5, 2.5), divmod(1234.5, 100.0), round(1234.5678, 2)\n"
                             "math.comb(30, 11), math.isqrt(1234567890123), (123456789).to_bytes(9, 'big')\n"
                             "text.replace('on', 'OFF', 2), numbers.insert(55, 0)\n"
                             "print(ascii(1))\n";

/* What the script makes a variable, and the first line at which it has been assigned; 0 for a parameter. */
static const struct {
    const char *function, *name;
    int from;
    const char *value;
} truths[] = {{"pad", "left", 0, "13"},
              {"pad", "fill", 0, "42"},
              {"unicode_repeat", "len", 0, "1234"},
              {"unicode_repeat", "nchars", 12769, "15 * 1234"},
              {"list_repeat", "n", 0, "321"},
              {"list_repeat", "size", 567, "143 * 321"},
              {"list_slice", "ilow", 0, "17"},
              {"list_slice", "ihigh", 0, "93"},
              {"list_slice", "len", 475, "93 - 17"},
              {"ymd_to_ord", "year", 0, "1987"},
              {"ymd_to_ord", "day", 0, "23"},
              {"ord_to_ymd", "preceding", 355, "304"},
              {"float_pow", "iv", 761, "1.5"},
              {"float_pow", "iw", 764, "2.5"},
              {"float_divmod", "vx", 720, "1234.5"},
              {"float_divmod", "mod", 726, "34.5"},
              {"double_round", "ndigits", 0, "2"},
              {"double_round", "decpt", 980, "4"},
              {"double_round", "rounded", 1005, "1234.57"},
              {"math_comb_impl", "ni", 3701, "30"},
              {"math_comb_impl", "ki", 3709, "11"},
              {"math_isqrt", "m", 1816, "1234567890123"},
              {"int_to_bytes_impl", "length", 0, "9"},
              {"replace", "maxcount", 0, "2"},
              {"replace", "slen", 10625, "15"},
              {"replace", "len1", 10626, "2"},
              {"replace", "len2", 10630, "3"},
              {"replace", "new_size", 10780, "17"},
              {"ins1", "where", 0, "55"},
              {"ins1", "n", 283, "143"}};

static void microsofts_locals_are_right_or_null(void **state) {
    (void)state;
    Text probes = {0};
    const char *lines = NULL;
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        if (!i || strcmp(truths[i].function, truths[i - 1].function) != 0) {
            lines = lines_of(truths[i].function, outside_path("cpython/python311.dll"));
        }
        Str rest = str_from(lines);
        for (ListedLine line; next_listed_line(&rest, &line);) {
            if (line.number >= truths[i].from && str_contains(line.variables, str_from(truths[i].name))) {
                text_printf(&probes, "python311!%.*s:%d { v%zu=%s }\n", STR_ARG(line.file), line.number, i,
                            truths[i].name);
            }
        }
    }
    text_add(&probes, "python311!builtin_ascii\n");
    record_unharmed(WORDS("--sample", "off", "--max-calls", "0", "-p", probe_file(&probes)),
                    WORDS(outside_path("cpython/python.exe"), "-I", "-S", scratch_write("known.py", script)));
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        const char *values = formatted(
            "(SELECT fields ->> 'v%zu' AS value FROM calls, (SELECT min(id) AS first, max(id) AS last "
            "FROM calls WHERE function = 'builtin_ascii') WHERE id BETWEEN first AND last)",
            i);
        assert_query(formatted("SELECT '%s in %s', count(value) > 0, sum(value != %s) FROM %s",
                               truths[i].name, truths[i].function, truths[i].value, values),
                     formatted("%s in %s|1|0", truths[i].name, truths[i].function));
        total += query_integer(TRACE, formatted("SELECT count(value) FROM %s", values));
    }
    print_message("%lld values were right\n", (long long)total);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(microsofts_locals_are_right_or_null),
    };
    return RUN_TESTS(tests, count, arguments);
}
