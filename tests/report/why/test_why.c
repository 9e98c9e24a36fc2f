/* `sonde why` on real programs. */
#include "base/file.h"
#include "tests/report/next_commands.h"
#include "tests/report/why/score.h"

static void check_next_commands(const char *trace) {
    follow_next_commands(SONDE_OK("report", "why", trace, "--json").out);
}

static void it_follows_pointers_to_the_slow_value(void **state) {
    (void)state;
    Score score = score_program("tenants");
    assert_contains(score.answer, "where request->session->tenant->name is 'initech'");
    assert_int_equal(score.found, 1);
    assert_true(score.has_same_output);
    assert_true(score.stated_slowdown > 1);
    check_next_commands("tenants.sonde");
}

static void a_lock_is_one_finding_with_what_its_holder_does(void **state) {
    (void)state;
    Score score = score_program("connections");
    assert_contains(score.answer, "for the semaphore connection, held by give_back_connection");
    assert_contains(score.answer, "which meanwhile waits in round_trip");
    assert_lacks(score.answer, " wait: ");
    assert_true(score.has_same_output);
    check_next_commands("connections.sonde");
}

static void it_sees_a_recursion_from_its_first_call(void **state) {
    (void)state;
    assert_contains(score_program("lattice").answer, "count_paths repeats itself");
}

static void it_captures_real_classes_maps_and_later_items(void **state) {
    (void)state;
    const char *answer = score_program("queries").answer;
    assert_contains(answer, "where plan.$type is 'Join'");
    assert_contains(answer, "where columns[1] is 'photo'");
    assert_contains(answer, "where reply.headers['encoding'] is 'br'");
    assert_contains(answer, "where level is 9");
}

static void a_function_keeps_the_time_of_its_tail_call(void **state) {
    (void)state;
    const char *answer = score_program("uploader").answer;
    assert_contains(answer, "derive_key repeats itself");
    assert_contains(answer, "wait: \"await_server (uploader.c:");
    assert_contains(answer, "looks up the same file again and again");
    check_next_commands("uploader.sonde");
}

static void causes_that_allocate_stay_apart(void **state) {
    (void)state;
    const char *answer = score_program("validator").answer;
    assert_contains(answer, "spends its time compiling a std::regex");
    assert_contains(answer, "parse_settings repeats itself");
    assert_contains(answer, "Memory is allocated and freed, mostly in label_size");
    check_next_commands("validator.sonde");
}

static void hot_code_is_told_by_the_functions_that_inline_a_helper(void **state) {
    (void)state;
    Score score = score_program("healthy_frames");
    assert_int_equal(score.invented, 0);
    assert_contains(score.answer, "hot: \"simulate (");
    assert_contains(score.answer, "hot: \"draw_layer (");
    assert_lacks(score.answer, "hot: \"0x"); /* where Wine begins a system call */
}

static void it_names_the_file_that_is_reopened(void **state) {
    (void)state;
    const char *said = SONDE_OK("why", "-o", "level.sonde", "--", built_example("level_loader.exe")).err;
    assert_contains(said, "settings.ini");
    check_next_commands("level.sonde");
}

static void in_python_it_names_the_file_and_the_pattern(void **state) {
    (void)state;
    Run asked = SONDE_OK("why", "-o", "job.sonde", "--", outside_path("cpython/python.exe"),
                         source_path("tests/report/why/job.py"));
    assert_string_equal(asked.out, "40 27\n");
    const char *json = SONDE_OK("report", "why", "job.sonde", "--json", "--where", "kind=io").out;
    assert_string_equal(json_at(json, "$.rows[0].function"), "read_limit");
    assert_contains(json_at(json, "$.rows[0].finding"), "job_settings.ini");
    json = SONDE_OK("report", "why", "job.sonde", "--json", "--where", "kind=repeated").out;
    assert_contains(json_at(json, "$.rows[0].finding"),
                    "find_address (job.py:15, from <module>) compiles the same regular expression again and "
                    "again: '(?P<user>");
    follow_next_commands(json);
}

static void a_cheap_pattern_is_named_beside_a_dear_file(void **state) {
    (void)state;
    const char *script = scratch_write("flat.py", "import re\n"
                                                  "open('flat.txt', 'w').write('x')\n"
                                                  "for i in range(600):\n"
                                                  "    text = open('flat.txt').read()\n"
                                                  "    re.purge()\n"
                                                  "    re.compile('x+').match(text)\n");
    const char *said = SONDE_OK("why", "--", outside_path("cpython/python.exe"), script).err;
    assert_contains(said, "(flat.py:4) opens the same file");
    assert_contains(said, "(flat.py:6) compiles the same regular expression");
}

static void it_attaches_to_a_running_program(void **state) {
    (void)state;
    Process *running = run_start(WORDS(built_target("planted_tenants.exe"), "await"), NULL);
    const char *said = SONDE_OK("why", "--name", "planted_tenants.exe", "--wait").err;
    assert_contains(said, "where request->session->tenant->name is 'initech'");
    expect_status(run_finish(running), 0);
}

static const char *copy_without_pdb(const char *target) {
    ByteSpan image;
    assert_true(file_map(built_target(target), &image, NULL));
    uint8_t *copy = memcpy(malloc(image.size), image.data, image.size);
    for (size_t i = 0; i + 5 <= image.size; i++) {
        copy[i] = memcmp(copy + i, ".pdb", 5) == 0 ? '_' : copy[i];
    }
    assert_true(file_write_all(scratch_path("bare.exe"), copy, image.size, NULL));
    free(copy);
    file_unmap(&image);
    return scratch_path("bare.exe");
}

static void without_a_pdb_it_finds_what_stacks_show(void **state) {
    (void)state;
    const char *said =
        SONDE_OK("why", "-o", "bare.sonde", "--", copy_without_pdb("planted_connections.exe")).err;
    assert_contains(said, "times for the semaphore");
    assert_contains(said, "bare.exe has no PDB here");
    check_next_commands("bare.sonde");
}

static void a_run_with_no_work_gets_no_value(void **state) {
    (void)state;
    const char *said = SONDE_OK("why", "--", built_target("planted_tenants.exe"), "quit").err;
    assert_contains(said, "No costly function was probed");
    assert_lacks(said, "value:");
}

static void mistakes_are_refused_before_the_program_starts(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("why"), 2).err, "`why` needs one program");
    assert_contains(expect_status(SONDE("why", "--budget", "lots", "--", "absent.exe"), 2).err, "such as 5%");
    assert_contains(expect_status(SONDE("why", "--dry-run", "--", "absent.exe"), 2).err, "no --dry-run");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_follows_pointers_to_the_slow_value),
        cmocka_unit_test(a_lock_is_one_finding_with_what_its_holder_does),
        cmocka_unit_test(it_sees_a_recursion_from_its_first_call),
        cmocka_unit_test(it_captures_real_classes_maps_and_later_items),
        cmocka_unit_test(a_function_keeps_the_time_of_its_tail_call),
        cmocka_unit_test(causes_that_allocate_stay_apart),
        cmocka_unit_test(hot_code_is_told_by_the_functions_that_inline_a_helper),
        cmocka_unit_test(it_names_the_file_that_is_reopened),
        cmocka_unit_test(in_python_it_names_the_file_and_the_pattern),
        cmocka_unit_test(a_cheap_pattern_is_named_beside_a_dear_file),
        cmocka_unit_test(it_attaches_to_a_running_program),
        cmocka_unit_test(without_a_pdb_it_finds_what_stacks_show),
        cmocka_unit_test(a_run_with_no_work_gets_no_value),
        cmocka_unit_test(mistakes_are_refused_before_the_program_starts),
    };
    return RUN_TESTS(tests, count, arguments);
}
