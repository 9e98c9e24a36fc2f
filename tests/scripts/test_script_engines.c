/* What scripts can see and keep, in both languages, on a real program. */
#include "base/file.h"
#include "base/utf.h"
#include "tests/scripts/recording.h"

#include <stdlib.h>

static const char *field(const char *event, const char *path) {
    return json_at(events(event), formatted("$.%s", path));
}

static void check_typed_fields(void) {
    static const char *const expected[][2] = {
        {"name", "star"}, {"label", "\u661F \U0001F31F"}, {"kind", "SHAPE_STAR"}, {"corner", "4"},
        {"layer", "-3"},  {"wide_field", "654321"},       {"tag", "tag"},         {"parent", "root"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(field("shape", expected[i][0]), expected[i][1]);
    }
    assert_string_equal(aggregate("arguments", "count"),
                        "20, 1.5, 9, -5, 6.25, 2.5, true, draw, script_subject.exe|1");
    assert_string_equal(aggregate("raw", "count"), "-5, star, null|1");
    assert_string_equal(aggregate("results", "count"), "2.5|1\n25, 5678|1\n42|1");
    assert_string_equal(aggregate("globals", "count"), "3, root|1");
}

static void lua_sees_the_targets_types(void **state) {
    (void)state;
    Run result = record_script(
        "types.lua",
        "on_enter('draw', function(call)\n"
        "  local s, a = call.args.shape, call.args\n"
        "  emit('shape', { name = s.name, label = s.label, kind = s.kind, corner = s.corners[1].y,\n"
        "    layer = s.layer, wide_field = s.wide_field, tag = s.tag, parent = s.parent.name })\n"
        "  count('arguments', a.at.y, a.zoom, a.big.third, a.fifth, a.sixth, s.scale, s.filled, call.name, "
        "call.module)\n"
        "  count('raw', i32(call.arg4), cast('Shape', call.arg0).name, text(8))\n"
        "  count('more', raw(s, 'kind'), s.parent.parent, s.handle, #s.corners, s.corners[2], #a, a[4],\n"
        "    read('double', address(s) + 48), bytes(raw(s, 'name'), 2), cast('Shape', 16).name, "
        "cast('ShapeKind', 1))\n"
        "  emit('whole', { at = a.at, shape = s[0], list = { 1, 'two' } })\n"
        "  print('sizes', 1.5, 10 // 3, ('%5.2f|%x'):format(math.pi, 255), math.log(0), tonumber('1e-3'))\n"
        "end)\n"
        "on_leave('draw', function(call) count('results', call.result, call.last_error) end)\n"
        "on_leave('spread', function(call) count('results', call.result.third) end)\n"
        "on_leave('halve', function(call) count('results', call.result) end)\n"
        "on_end(function() count('globals', globals.frames_drawn, globals.root_shape.name) end)\n",
        "types");
    assert_string_equal(result.out, plain_output("types"));
    check_typed_fields();
    assert_string_equal(aggregate("more", "count"),
                        "-7, null, 64, 2, null, 6, -5, 2.5, st, null, SHAPE_SQUARE|1");
    assert_string_equal(field("whole", "at"), "{\"x\":10,\"y\":20}");
    assert_string_equal(field("whole", "shape.corners[1].x"), "3");
    assert_string_equal(field("whole", "list"), "[1,\"two\"]");
    assert_string_equal(field("print", "text"), "sizes 1.5 3  3.14|ff -inf 0.001");
}

static void c_sees_the_targets_types(void **state) {
    (void)state;
    Run result = record_script(
        "types.c",
        "#include <stdint.h>\n"
        "static const char *const words[] = {\"zero\", \"one\"};\n"
        "static int area(struct Point *p) { return p->x * p->y; }\n"
        "ON_ENTER(\"draw\") {\n"
        "  Shape *s = call->args.shape;\n"
        "  emit(\"shape\", \"name\", s->name, \"label\", s->label, \"kind\", enum_name(ShapeKind, s->kind),\n"
        "    \"corner\", s->corners[1].y, \"layer\", s->layer, \"wide_field\", s->wide_field, \"tag\", "
        "s->tag,\n"
        "    \"parent\", s->parent->name);\n"
        "  count(\"arguments\", call->args.at.y, call->args.zoom, call->args.big.third, call->args.fifth,\n"
        "    call->args.sixth, s->scale, s->filled, call->name, call->module);\n"
        "  count(\"raw\", (int)call->arg4, ((TYPE(\"Shape\") *)call->arg0)->name, text(8));\n"
        "  char large[20000]; DWORD word = 0;\n"
        "  strcpy(large, words[s->kind == SHAPE_STAR]);\n"
        "  count(\"more\", large, area(&s->corners[1]), sizeof(Shape), s->handle, read(&word, 16, 4), "
        "text(s->name, 2),\n"
        "    (double)UINT64_MAX, UINT64_MAX);\n"
        "  print(\"%5.2f|%llx|%-3s|\", 3.14159, 1ll << 40, \"a\");\n"
        "}\n"
        "ON_LEAVE(\"draw\") { count(\"results\", call->result, call->last_error); }\n"
        "ON_LEAVE(\"spread\") { count(\"results\", call->result.third); }\n"
        "ON_LEAVE(\"halve\") { count(\"results\", call->result); }\n"
        "ON_END() { count(\"globals\", globals.frames_drawn, globals.root_shape.name); }\n",
        "types");
    assert_string_equal(result.out, plain_output("types"));
    check_typed_fields();
    assert_contains(aggregate("more", "count"), "one, 12, 80, 0x40, 0, st, 1.8446744073709552e");
    assert_contains(aggregate("more", "count"), ", 18446744073709551615|1");
    assert_string_equal(field("print", "text"), " 3.14|10000000000|a  |");
}

static void both_languages_agree_on_eight_threads(void **state) {
    (void)state;
    static const char everything[] =
        "SELECT name, key, count, sum, min, max, histogram, (SELECT group_concat(function) FROM frames f"
        " WHERE f.stack_id = a.stack_id) FROM aggregates a ORDER BY 1, 2, 8";
    record_script("question.lua",
                  "local totals = shared('totals')\n"
                  "on_leave('work', function(call)\n"
                  "  local queue, size = call.args.queue, call.args.size\n"
                  "  count('calls', queue, call.result); sum('bytes', size, queue)\n"
                  "  min('least', size - 5, queue); max('most', size)\n"
                  "  histogram('sizes', size - 1); count('stacks', stack()); count('callers', caller())\n"
                  "  add(totals, 'all', size)\n"
                  "end)\n"
                  "on_end(function() sum('total', totals.all) end)\n",
                  "threads");
    const char *from_lua = query_text(TRACE, everything);
    record_script(
        "question.c",
        "ON_LEAVE(\"work\") {\n"
        "  const char *queue = call->args.queue; int size = call->args.size;\n"
        "  count(\"calls\", queue, call->result); sum(\"bytes\", size, queue);\n"
        "  min(\"least\", size - 5, queue); max(\"most\", size);\n"
        "  histogram(\"sizes\", size - 1); count(\"stacks\", stack()); count(\"callers\", caller());\n"
        "  add(\"totals\", \"all\", size);\n"
        "}\n"
        "ON_END() { sum(\"total\", get(\"totals\", \"all\")); }\n",
        "threads");
    assert_string_equal(query_text(TRACE, everything), from_lua);
    assert_int_equal(query_integer(TRACE, "SELECT sum(count) FROM aggregates WHERE name = 'calls'"), 40000);
    assert_int_equal(query_integer(TRACE, "SELECT sum FROM aggregates WHERE name = 'total'"), 50 * 4950 * 36);
    assert_int_equal(query_integer(TRACE, "SELECT sum(sum) FROM aggregates WHERE name = 'bytes'"),
                     50 * 4950 * 36);
    assert_int_equal(query_integer(TRACE, "SELECT max FROM aggregates WHERE name = 'most'"), 99 * 8);
    assert_contains(aggregate("sizes", "histogram"), "[[-1,0,400],[0,1,50],[1,2,100],");
    assert_contains(from_lua, "|work,work_hard,");
    assert_contains(from_lua, "|40000|NULL|NULL|NULL|NULL|work_hard\n");
}

/* The garbage has Lua collect each name, and put later ones at the same addresses. */
static void lua_tells_names_and_keys_apart(void **state) {
    (void)state;
    record_script(
        "names.lua",
        "on_enter('work', function(call)\n"
        "  local size, garbage = call.args.size, ('x'):rep(2000)\n"
        "  sum(('%d in front'):format(size), size, 0); sum(('at the end %d'):format(size), size)\n"
        "  count('keys'); count('keys', 0); count('keys', 0.0); count('keys', 0.5); count('keys', 0, 0)\n"
        "  sum(7, 1)\n"
        "end)\n",
        "threads");
    assert_string_equal(query_text(TRACE, "SELECT sum(count), sum(sum != count * (name + substr(name, 12)))"
                                          " FROM aggregates WHERE name LIKE '% %'"),
                        "80000|0");
    assert_string_equal(aggregate("keys", "count"), "|40000\n0|80000\n0, 0|40000\n0.5|40000");
    assert_string_equal(aggregate("7", "sum"), "|40000");
}

static void state_passes_between_probes_and_threads(void **state) {
    (void)state;
    record_script(
        "handles.lua",
        "local files, seen = shared('files'), 0\n"
        "on_begin(function() seen = 100 end)\n"
        "on_enter('opened', function(call)\n"
        "  files[call.args.handle] = { path = call.args.path, by = stack() }; seen = seen + 1 end)\n"
        "on_enter('used', function(call) local file = files[call.args.handle]\n"
        "  sum('bytes', call.args.size, file.path, file.by); max('own copy', seen) end)\n"
        "on_end(function() files[8] = nil\n"
        "  for handle, file in pairs(files) do count('left', handle, file.path, seen) end end)\n",
        "handles");
    assert_string_equal(aggregate("bytes", "sum, stack_id > 0"), "eight.txt|7|1\nfour.txt|123|1");
    assert_string_equal(aggregate("left", "count"), "4, four.txt, 102|1");
    assert_string_equal(aggregate("own copy", "max"), "|0");

    record_script("handles.c",
                  "int seen = 100;\n"
                  "static int next(void) { static int n; return ++n; }\n"
                  "ON_ENTER(\"opened\") { static int n = 50; put(\"paths\", call->arg0, call->args.path);\n"
                  "  put(\"by\", call->arg0, stack()); seen++; next(); max(\"own\", ++n); }\n"
                  "ON_ENTER(\"used\") { seen++; next();\n"
                  "  sum(\"bytes\", call->args.size, get_text(\"paths\", call->arg0), get_stack(\"by\", "
                  "call->arg0)); }\n"
                  "ON_END() { forget(\"paths\", 8); count(\"left\", has(\"paths\", 4), has(\"paths\", 8), "
                  "seen, next()); }\n",
                  "handles");
    assert_string_equal(aggregate("bytes", "sum, stack_id > 0"), "eight.txt|7|1\nfour.txt|123|1");
    assert_string_equal(aggregate("left", "count"), "1, 0, 105, 6|1");
    assert_string_equal(aggregate("own", "max"), "|52");
}

#define SAVING_LUA(function, value)                                                                          \
    "on_enter('" function "', function(call) call.saved.value = call.args." value " end)\n"                  \
    "on_leave('" function "', function(call) count('left', call.saved.value, call.unwound) end)\n"
#define SAVING_C(function, value)                                                                            \
    "ON_ENTER(\"" function "\") { call->saved[7] = call->args." value "; }\n"                                \
    "ON_LEAVE(\"" function "\") { count(\"left\", call->saved[7], call->unwound); }\n"

static void saved_values_follow_their_call(void **state) {
    (void)state;
    static const char recursion[] = "0, false|1\n0, true|1\n1, false|1\n1, true|1\n2, false|1\n3, false|1";
    record_script("saved.lua", SAVING_LUA("descend", "depth"), "recursion");
    assert_string_equal(aggregate("left", "count"), recursion);
    record_script("saved.c", SAVING_C("descend", "depth"), "recursion");
    assert_string_equal(aggregate("left", "count"), recursion);
    record_script("saved.lua", SAVING_LUA("yield_to", "token"), "fibers");
    assert_string_equal(aggregate("left", "count"), "42, false|1");
}

static void a_dll_that_loads_late_has_its_types(void **state) {
    (void)state;
    static const char expected[] = "master, 2, Loud|128\nmaster, 2, Quiet|64";
    record_script(
        "late.lua",
        "on_enter('script_plugin!audio::Mixer::mix', '?absent_module!f', '?kernel32!Absent', function(call)\n"
        "  local mixer = call.args.this; sum('frames', call.args.frames, mixer.name, mixer.channels, "
        "call.args.mode) end)",
        "plugin");
    assert_string_equal(aggregate("frames", "sum"), expected);
    record_script(
        "late.c",
        "ON_ENTER(\"script_plugin!audio::Mixer::m*\") { TYPE(\"audio::Mixer\") *mixer = call->args.this;\n"
        "  sum(\"frames\", call->args.frames, mixer->name, mixer->channels, enum_name(\"audio::Mode\", "
        "call->args.mode)); }",
        "plugin");
    assert_string_equal(aggregate("frames", "sum"), expected);
}

static void aggregates_outlive_a_killed_target(void **state) {
    (void)state;
    Run result = record_script(
        "killed.lua",
        "on_enter('wor?', function(call) histogram('size_bytes', call.args.size, call.name) end)", "crash");
    assert_string_equal(aggregate("size_bytes", "count, sum"), "work|100|4950");
    assert_contains(result.err, "size_bytes (killed):");
    assert_contains(result.err, "########");
}

static void a_new_thread_starts_with_new_variables(void **state) {
    (void)state;
    record_script("fresh.lua", "local n = 0 on_enter('work', function() n = n + 1 count('n', n) end)",
                  "many_threads");
    assert_string_equal(aggregate("n", "count"), "1|200");
}

static void too_many_keys_keep_the_totals_and_say_so(void **state) {
    (void)state;
    expect_status(
        try_script("keys.c", "ON_ENTER(\"work\") { count(\"size\", call->args.size); }", "many_keys"), 0);
    assert_string_equal(query_text(TRACE, "SELECT count(*), sum(count), max(count) FROM aggregates"),
                        "200001|250000|50000");
    assert_contains(script_notes(), "50,000 values are filed under the key (other)");
}

static void aggregates_are_listed_as_the_scripts_name_them(void **state) {
    (void)state;
    scratch_write("one.lua", "on_end(function() count('last') end) on_begin(function() count('early') end)");
    scratch_write(
        "two.c",
        "static char name[2] = \"p\";\n"
        "ON_ENTER(\"work\") { name[0] ^= 1; count(name, 1); count(\"odd\", call->args.size % 2 == 1);\n"
        "  count(\"odd\", (bool)(call->args.size % 2)); }");
    SONDE_OK("record", "--sample", "off", "--force", "-o", TRACE, "-s", "two.c", "-s", "one.lua", "--",
             built_target("script_subject.exe"), "hundred");
    assert_string_equal(
        query_text(TRACE, "SELECT name, key, count FROM aggregates"),
        "p|1|50\nodd|0|50\nodd|false|50\nodd|1|50\nodd|true|50\nq|1|50\nlast|NULL|1\nearly|NULL|1");
}

static void the_summary_hides_nothing(void **state) {
    (void)state;
    assert_contains(record_script("idle.lua", "on_enter('halve', function() end)", "types").err,
                    "The scripts counted nothing and emitted nothing.");
    Run result = record_script(
        "zero.lua", "on_enter('halve', function() count('k', 'a\\0b') count('k', 'a\\0c') end)", "types");
    assert_contains(result.err, "1  a\\x00b");
    assert_contains(result.err, "1  a\\x00c");
    assert_lacks(result.err, "counted nothing");
}

static void settings_reach_both_languages(void **state) {
    (void)state;
    scratch_write(
        "set.lua",
        "local f, loud = setting('function'), setting('loud', false)\n"
        "on_enter(f, function() count('lua', setting('least', 1), loud, setting('other', 'default')) end)");
    scratch_write(
        "set.c",
        "ON_BEGIN() { count(\"c\", setting_number(\"least\", 1), setting_text(\"function\", \"\")); }");
    SONDE_OK("record", "--force", "-o", TRACE, "-s", "set.lua", "-s", "set.c", "--set", "function=halve",
             "--set", "least=2ms", "--set", "loud=yes", "--", built_target("script_subject.exe"), "types");
    assert_string_equal(aggregate("lua", "count"), "2000000, true, default|1");
    assert_string_equal(aggregate("c", "count"), "2000000, halve|1");
}

static void scripts_run_however_they_were_saved(void **state) {
    (void)state;
    static const char lua[] =
        "\uFEFFon_enter('halve', function()\r\n  count('saved', 'Lu\u00E4')\r\nend)\r\n";
    static const char c[] =
        "\uFEFF#define KEY \\\r\n \"\u00C7\"\r\nON_ENTER(\"halve\") {\r\n count(\"saved\", KEY);\r\n}\r\n";
    static const char *const names[] = {"\u811A\u672C 8.LUA", "\u811A\u672C 8.C", "16.lua", "16.c"};
    scratch_write(names[0], lua);
    scratch_write(names[1], c);
    for (size_t i = 0; i < 2; i++) {
        uint16_t *wide = utf16_from_utf8(str_from(formatted("%s\r\n", i ? c : lua)));
        assert_true(file_write_all(scratch_path(names[2 + i]), wide, wcslen(wide) * sizeof *wide, NULL));
        free(wide);
    }
    SONDE_OK("record", "--force", "-o", TRACE, "-s", names[0], "-s", names[1], "-s", names[2], "-s", names[3],
             "--", built_target("script_subject.exe"), "types");
    assert_string_equal(aggregate("saved", "count"), "Lu\u00E4|1\nLu\u00E4|1\n\u00C7|1\n\u00C7|1");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lua_sees_the_targets_types),
        cmocka_unit_test(c_sees_the_targets_types),
        cmocka_unit_test(both_languages_agree_on_eight_threads),
        cmocka_unit_test(lua_tells_names_and_keys_apart),
        cmocka_unit_test(state_passes_between_probes_and_threads),
        cmocka_unit_test(saved_values_follow_their_call),
        cmocka_unit_test(a_dll_that_loads_late_has_its_types),
        cmocka_unit_test(aggregates_outlive_a_killed_target),
        cmocka_unit_test(a_new_thread_starts_with_new_variables),
        cmocka_unit_test(too_many_keys_keep_the_totals_and_say_so),
        cmocka_unit_test(aggregates_are_listed_as_the_scripts_name_them),
        cmocka_unit_test(the_summary_hides_nothing),
        cmocka_unit_test(settings_reach_both_languages),
        cmocka_unit_test(scripts_run_however_they_were_saved),
    };
    return RUN_TESTS(tests, count, arguments);
}
