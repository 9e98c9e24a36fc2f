/* `record` on a program that it starts: what reaches the trace, and what a mistake leaves behind. */
#include "symbols/pe/pe.h"
#include "tests/injector/recordings.h"

#include <windows.h>

#include <tlhelp32.h>

static void the_demo_names_the_file_and_who_opens_it(void **state) {
    (void)state;
    Run result = RECORD("-p", "kernelbase!CreateFileW { path=(wchar_t*)arg0, stack }", "--",
                        built_example("level_loader.exe"));
    assert_contains(result.out, "loaded 600 assets");
    assert_contains(result.err, "settings.ini");
    assert_contains(result.err, "read_setting");
    assert_rows("SELECT count(*) FROM calls c JOIN frames f USING (stack_id) WHERE f.function = "
                "'read_setting' AND fields ->> 'path' LIKE '%settings.ini'",
                "600");
}

static void the_program_keeps_its_arguments_streams_and_folder(void **state) {
    (void)state;
    const char *const program[] = {SUBJECT, "echo", "two words", "", "a\"b\\", "--force", "--", NULL};
    Run alone = run_finish(run_start(program, "a line\n"));
    Run recorded = run_finish(run_start(
        RECORD_WORDS("--pass-exit-code", "--label", "commit=a=b", "-p", "main { count }", "--", program[0],
                     program[1], program[2], program[3], program[4], program[5], program[6]),
        "a line\n"));
    assert_contains(alone.out, "[two words][][a\"b\\][--force][--]\nread a line");
    assert_string_equal(expect_status(recorded, 42).out, alone.out);
    assert_contains(recorded.err, "to standard error");
    assert_rows("SELECT value FROM meta WHERE key IN ('exit_code', 'label.commit') ORDER BY key", "42\na=b");
    assert_rows("SELECT typeof(value) FROM meta WHERE key = 'exit_code'", "integer");
    assert_rows("SELECT function, outcome, fields FROM calls", "main|returned|{\"count\":7}");
}

static void samples_carry_their_call(void **state) {
    (void)state;
    RECORD("--sample", "user", "-p", "dispatch { kind }", "--", SUBJECT, "spin");
    int64_t samples =
        query_integer(TRACE, "SELECT count(unclipped_ns) FROM samples WHERE function LIKE 'spin__'");
    assert_true(samples >= 30);
    assert_true(query_integer(
                    TRACE, "SELECT count(unclipped_ns) FROM samples s JOIN calls c ON c.id = s.call_id WHERE "
                           "s.function = 'spin_' || (fields ->> 'kind')") *
                    100 >=
                samples * 99);
    assert_true(query_integer(TRACE,
                              "SELECT count(unclipped_ns) FROM samples s WHERE function LIKE 'spin__' AND "
                              "(SELECT group_concat(function) FROM frames f "
                              "WHERE f.stack_id = s.stack_id AND NOT inlined AND depth BETWEEN 1 AND "
                              "3) LIKE 'dispatch,main%'") *
                    100 >=
                samples * 99);
    /* Now and then a thread is caught in Wine's own system call code, a Linux library at a high address. */
    assert_rows(
        "SELECT count(*) FROM frames WHERE (module IS NULL OR module LIKE 'sonde%') AND stack_id NOT IN "
        "(SELECT stack_id FROM frames WHERE depth = 0 AND module IS NULL AND rva >> 44) "
        "AND function IS NOT '[probe overhead]'",
        "0");
}

static void a_program_that_dies_leaves_every_call(void **state) {
    (void)state;
    const char *const ways[][2] = {{"crash", "3221225477"}, {"terminate", "77"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        RECORD_PROBES("-p", "step", "-p", "doomed { args }", "-p", "main", "--", SUBJECT, "die", ways[i][0]);
        assert_rows("SELECT value FROM meta WHERE key = 'exit_code'", ways[i][1]);
        assert_rows("SELECT function, calls, kept, lost FROM probes ORDER BY 1",
                    "doomed|1|1|0\nmain|1|1|0\nstep|1000|1000|0");
        assert_rows("SELECT outcome, fields, parent_id FROM calls WHERE function = 'doomed'",
                    formatted("unfinished|{\"how\":\"%s\",\"index\":1234}|1", ways[i][0]));
    }
}

static void past_the_limit_the_slowest_calls_are_kept(void **state) {
    (void)state;
    RECORD_PROBES("--max-calls", "20", "-p", "frame { index }", "-p", "step", "-p", "rare", "--", SUBJECT,
                  "calls", "200000");
    assert_rows("SELECT function, calls, kept BETWEEN 25 AND 45, kept + skipped, lost FROM probes ORDER BY 1",
                "frame|200000|1|200000|0\nrare|1|0|1|0\nstep|200000|1|200000|0");
    assert_rows("SELECT weight FROM calls WHERE fields ->> 'index' = 199993", "1");
    assert_rows("SELECT abs(sum(weight) - 200000) < 20000 FROM calls WHERE function = 'frame'", "1");
    assert_rows("SELECT sum(value ->> 2) FROM probes, json_each(histogram) WHERE function = 'frame'",
                "200000");
    assert_rows("SELECT abs(f.total_ns - f.self_ns - s.total_ns) < 3 FROM probes f, probes s WHERE "
                "f.function = 'frame' AND s.function = 'step'",
                "1");
}

static void probes_on_one_function_add_up(void **state) {
    (void)state;
    RECORD_PROBES("-p", "frame { index } if index < 3", "-p",
                  "frame { sleep_ms } if duration > 250ms && sleep_ms > 0", "-p", "step", "--", SUBJECT,
                  "calls", "20");
    assert_rows("SELECT calls, kept, skipped FROM probes WHERE function = 'frame'", "20|4|16");
    assert_rows("SELECT fields FROM calls WHERE function = 'frame' ORDER BY id",
                "{\"index\":0}\n{\"index\":1}\n{\"index\":2}\n{\"sleep_ms\":300}");
    assert_rows("SELECT count(parent_id), count(*) FROM calls WHERE function = 'step'", "4|20");
}

static void calls_are_numbered_in_order_of_start_under_their_parents(void **state) {
    (void)state;
    RECORD_PROBES("-p", "branch { number, parent }", "--", SUBJECT, "tree", "20");
    assert_rows("SELECT count(*), sum(id = fields ->> 'number'), "
                "sum(coalesce(parent_id, 0) = fields ->> 'parent') FROM calls",
                "28656|28656|28656");
}

static void a_late_dll_is_probed_before_its_code_runs(void **state) {
    (void)state;
    Run result = RECORD_PROBES("-p", "subject_plugin!plugin_work { amount }", "-p", "absent!anything", "--",
                               SUBJECT, "plugin");
    assert_rows("SELECT module, status, calls FROM probes ORDER BY 1",
                "absent|refused|0\nsubject_plugin.dll|active|12");
    assert_rows("SELECT count(*) FROM calls WHERE fields ->> 'amount' = 100", "2");
    assert_contains(result.err, "never loaded");
}

static void the_agent_does_not_keep_a_program_alive(void **state) {
    (void)state;
    uint32_t usual = run(WORDS(SUBJECT, "exit-thread")).exit_code;
    expect_status(
        run(RECORD_WORDS("--sample", "off", "--pass-exit-code", "-p", "step", "--", SUBJECT, "exit-thread")),
        usual);
    assert_rows("SELECT calls FROM probes", "1");
}

static size_t processes_named(const wchar_t *name) {
    size_t count = 0;
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(snapshot, &entry); more; more = Process32NextW(snapshot, &entry)) {
        count += wcscmp(entry.szExeFile, name) == 0;
    }
    CloseHandle(snapshot);
    return count;
}

static void copy_file(const char *from, const char *name, uint16_t machine) {
    ByteSpan bytes;
    assert_true(file_map(from, &bytes, NULL));
    uint8_t *copy = memory_copy(bytes.data, bytes.size);
    if (machine) {
        ((IMAGE_NT_HEADERS *)(copy + ((IMAGE_DOS_HEADER *)copy)->e_lfanew))->FileHeader.Machine = machine;
    }
    assert_true(file_write_all(scratch_path(name), copy, bytes.size, NULL));
    free(copy);
    file_unmap(&bytes);
}

static void expect_refusal(const char *program, const char *probe, uint32_t status, const char *message) {
    Run result =
        expect_status(SONDE("record", "-o", "refused.sonde", "-p", probe, "--", program, "echo"), status);
    assert_contains(result.err, message);
    assert_string_equal(result.out, "");
    assert_false(file_exists(scratch_path("refused.sonde")) ||
                 file_exists(scratch_path("refused.sonde.spool")));
    assert_int_equal(processes_named(L"mistaken.exe"), 0);
}

static void mistakes_leave_nothing_behind(void **state) {
    (void)state;
    expect_refusal("mistaken.exe", "step", 1, "cannot find the program `mistaken.exe`");
    copy_file(SUBJECT, "mistaken.exe", PE_MACHINE_ARM64);
    expect_refusal("mistaken.exe", "step", 1, "ARM64");
    copy_file(SUBJECT, "mistaken.exe", 0);
    copy_file(built_target("subject.pdb"), "subject.pdb", 0);
    expect_refusal("mistaken", "stpe", 1, "did you mean `step`?");
    expect_refusal("mistaken", "step { indx }", 2, "did you mean `index`?");
    expect_refusal("mistaken", "kernelbase!CreateFileQ", 1, "CreateFileW");

    Run result = expect_status(
        SONDE("record", "-o", scratch_write("taken.sonde", "mine"), "--", "mistaken.exe", "echo"), 1);
    assert_contains(result.err, "--force");
    assert_int_equal(file_info(scratch_path("taken.sonde")).size, 4);
    assert_contains(expect_status(SONDE("record", "-o", "nowhere/a.sonde", "--", "mistaken.exe"), 1).err,
                    "-o FILE");
    assert_contains(expect_status(SONDE("record", "-p", "step"), 2).err, "needs one program");
    assert_contains(expect_status(SONDE("record", "--duraton", "1s"), 2).err, "`--duration`");
}

static void a_pdb_of_another_build_is_refused(void **state) {
    (void)state;
    ByteSpan bytes;
    assert_true(file_map(SUBJECT, &bytes, NULL));
    char *copy = memory_copy(bytes.data, bytes.size);
    /* Another name for its PDB, so that the right one cannot be found where the linker left it. */
    for (char *at = copy; at < copy + bytes.size - sizeof "subject.pdb"; at++) {
        if (memcmp(at, "subject.pdb", sizeof "subject.pdb") == 0) {
            *at = 'z';
        }
    }
    assert_true(file_write_all(scratch_path("mistaken.exe"), copy, bytes.size, NULL));
    free(copy);
    file_unmap(&bytes);
    copy_file(built_target("subject_rebuilt.pdb"), "zubject.pdb", 0);
    Run result = SONDE("record", "-o", "refused.sonde", "-p", "step", "--", "mistaken.exe", "echo");
    assert_int_not_equal(result.exit_code, 0);
    assert_contains(result.err, "another build");
    assert_false(file_exists(scratch_path("refused.sonde")) || processes_named(L"mistaken.exe"));
}

static void the_agent_imports_only_what_windows_has(void **state) {
    (void)state;
    ByteSpan bytes;
    PeImage image;
    StringList imports = {0};
    assert_true(file_map(formatted("%s/../sonde-agent.dll", sonde_path()), &bytes, NULL) &&
                pe_open(&image, bytes, PE_LAYOUT_FILE, NULL));
    pe_imported_dlls(&image, &imports);
    assert_true(imports.count > 0);
    for (size_t i = 0; i < imports.count; i++) {
        assert_contains("KERNEL32.dll msvcrt.dll ntdll.dll", imports.items[i]);
    }
    const unsigned wanted = IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE | IMAGE_DLLCHARACTERISTICS_NX_COMPAT;
    assert_int_equal(image.dll_characteristics & wanted, wanted);
    /* The mark for shadow stacks is bit 0 of the debug entry of type 20. */
    PeRange debug = image.directories[PE_DIRECTORY_DEBUG];
    const IMAGE_DEBUG_DIRECTORY *entries =
        (const IMAGE_DEBUG_DIRECTORY *)pe_bytes(&image, debug.rva, debug.size).data;
    bool is_marked = false;
    for (size_t i = 0; i < debug.size / sizeof *entries; i++) {
        is_marked |= entries[i].Type == 20 && (bytes.data[entries[i].PointerToRawData] & 1);
    }
    assert_true(is_marked);
    vector_free(&imports);
    file_unmap(&bytes);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_demo_names_the_file_and_who_opens_it),
        cmocka_unit_test(the_program_keeps_its_arguments_streams_and_folder),
        cmocka_unit_test(samples_carry_their_call),
        cmocka_unit_test(a_program_that_dies_leaves_every_call),
        cmocka_unit_test(past_the_limit_the_slowest_calls_are_kept),
        cmocka_unit_test(probes_on_one_function_add_up),
        cmocka_unit_test(calls_are_numbered_in_order_of_start_under_their_parents),
        cmocka_unit_test(a_late_dll_is_probed_before_its_code_runs),
        cmocka_unit_test(the_agent_does_not_keep_a_program_alive),
        cmocka_unit_test(mistakes_leave_nothing_behind),
        cmocka_unit_test(a_pdb_of_another_build_is_refused),
        cmocka_unit_test(the_agent_imports_only_what_windows_has),
    };
    return RUN_TESTS(tests, count, arguments);
}
