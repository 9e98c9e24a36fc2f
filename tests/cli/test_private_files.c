/* The files that commands make besides traces: cached imports and exports. They hold the same secrets. */
#include "base/path.h"
#include "base/units.h"
#include "tests/symbols/inputs.h"
#include "tests/trace/etl/etl_builder.h"

#ifdef _WIN32
#include <windows.h>

#include <sddl.h>
#else
#include <sys/stat.h>
#include <utime.h>
#endif

enum { SECONDS_PER_DAY = 24 * 3600 };

static Arena arena;

#ifdef _WIN32
static const char *rights_of(const char *name) {
    enum { ROOM = 4096 };
    void *descriptor = arena_alloc(&arena, ROOM, sizeof(void *));
    DWORD size = 0;
    char *text = NULL;
    assert_true(GetFileSecurityA(scratch_path(name), DACL_SECURITY_INFORMATION, descriptor, ROOM, &size));
    assert_true(ConvertSecurityDescriptorToStringSecurityDescriptorA(descriptor, SDDL_REVISION_1,
                                                                     DACL_SECURITY_INFORMATION, &text, NULL));
    const char *entries = formatted("%s", text + strcspn(text, "("));
    LocalFree(text);
    return entries;
}

static void let_everyone_read(const char *name) {
    PSECURITY_DESCRIPTOR descriptor = NULL;
    assert_true(ConvertStringSecurityDescriptorToSecurityDescriptorA(
        formatted("D:P%s(A;;FR;;;WD)", rights_of(name)), SDDL_REVISION_1, &descriptor, NULL));
    assert_true(SetFileSecurityA(scratch_path(name), DACL_SECURITY_INFORMATION, descriptor));
    LocalFree(descriptor);
}

static void make_older(const char *folder, int days) {
    HANDLE handle = CreateFileA(folder, FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES, 0, NULL, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS, NULL);
    union {
        FILETIME parts;
        int64_t hundreds_of_ns;
    } time;
    assert_true(GetFileTime(handle, NULL, NULL, &time.parts));
    time.hundreds_of_ns -= NS_PER_SECOND / 100 * SECONDS_PER_DAY * days;
    assert_true(SetFileTime(handle, NULL, NULL, &time.parts));
    CloseHandle(handle);
}
#else
static const char *rights_of(const char *name) {
    struct stat status;
    assert_int_equal(stat(scratch_path(name), &status), 0);
    return formatted("%o", status.st_mode & 0777);
}

static void let_everyone_read(const char *name) {
    assert_int_equal(chmod(scratch_path(name), 0644), 0);
}

static void make_older(const char *folder, int days) {
    time_t time = file_info(folder).modified_ns / NS_PER_SECOND - (time_t)SECONDS_PER_DAY * days;
    assert_int_equal(utime(folder, &(struct utimbuf){time, time}), 0);
}
#endif

static void exports_get_the_rights_of_their_traces(void **state) {
    (void)state;
    SONDE_OK("import", scratch_write("open.folded", "main;load 30\n"));
    SONDE_OK("import", scratch_write("closed.folded", "main;load 50\n"));
    let_everyone_read("open.sonde");
    assert_string_not_equal(rights_of("open.sonde"), rights_of("closed.sonde"));

    SONDE_OK("export", "open.sonde", "-o", "page.html");
    assert_string_equal(rights_of("page.html"), rights_of("open.sonde"));
    SONDE_OK("export", "closed.sonde", "-o", "page.html", "--force");
    assert_string_equal(rights_of("page.html"), rights_of("closed.sonde"));
    SONDE_OK("diff", "open.sonde", "closed.sonde", "-o", "mixed.svg");
    assert_string_equal(rights_of("mixed.svg"), rights_of("closed.sonde"));
    SONDE_OK("diff", "open.sonde", "open.sonde", "-o", "open.svg");
    assert_string_equal(rights_of("open.svg"), rights_of("open.sonde"));
}

/* One sample in a module that is not on this machine. */
static const char *write_etl(const char *name, const char *command_line) {
    enum { PID = 100, TID = 104, BASE = 0x400000 };
    ModuleIdentity module = identity_of("shapes_msvc.dll");
    module.path = "C:\\elsewhere\\shapes_msvc.dll";
    uint64_t address = BASE + rva_of(built_target("shapes_msvc.dll"), "file_static");
    EtlBuilder *etl = build_etl(put_text(name, ""), NULL);
    assert_non_null(etl);
    build_process(etl, BUILD_RUNDOWN_AT_START, PID, 4, "app.exe", command_line, 0);
    build_thread(etl, BUILD_RUNDOWN_AT_START, PID, TID, NULL);
    build_image(etl, BUILD_RUNDOWN_AT_START, PID, BASE, &module);
    build_at(etl, 1000, 0, PID, TID);
    build_sample(etl, TID, address, 0);
    build_stack(etl, 1000, PID, TID, &address, 1);
    build_finish(etl);
    return name;
}

static const char *ask(const char *etl, const char *value) {
    return json_at(SONDE_OK("sql", "--json", formatted("SELECT (%s) AS answer", value), etl).out,
                   "$.rows[0].answer");
}

/* The folder of the one import in the cache. */
static const char *only_cache_entry(void) {
    StringList entries = {0};
    assert_true(folder_list(&arena, scratch_path("temp/sonde-imports"), &entries, NULL));
    assert_int_equal(entries.count, 1);
    const char *entry = entries.items[0];
    vector_free(&entries);
    return entry;
}

static int empty_the_cache(void **state) {
    (void)state;
    isolate_from_machine();
    folder_remove(scratch_path("temp/sonde-imports"));
    return 0;
}

static void any_command_deletes_an_import_after_its_week(void **state) {
    (void)state;
    ask(write_etl("old.etl", "app"), "1");
    const char *entry = only_cache_entry();
    make_older(entry, 6);
    SONDE_OK("help");
    assert_true(file_exists(entry));
    make_older(entry, 2);
    SONDE_OK("help");
    assert_false(file_exists(entry));
}

static void a_pdb_that_comes_later_is_used(void **state) {
    const char *const places[] = {"beside", "on_the_path"};
    const char *named = "SELECT count(*) FROM samples WHERE function = 'file_static'";
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        empty_the_cache(state);
        put_text("on_the_path/other.txt", "");
        set_variable("_NT_SYMBOL_PATH", scratch_path("on_the_path"));
        const char *etl = write_etl(i ? "alone/run.etl" : "beside/run.etl", "app");
        assert_string_equal(ask(etl, named), "0");
        const char *cached = path_join(&arena, str_from(only_cache_entry()), STR("run.sonde"));
        int64_t imported_ns = file_info(cached).modified_ns;
        assert_string_equal(ask(etl, named), "0");
        assert_int_equal(file_info(cached).modified_ns, imported_ns);

        put_target(formatted("%s/shapes_msvc.pdb", places[i]), "shapes_msvc.pdb");
        assert_string_equal(ask(etl, named), "1");
    }
}

static void a_command_line_loses_the_login_of_a_symbol_server(void **state) {
    (void)state;
    const char *etl =
        write_etl("machine.etl", "sonde record --system --symbols https://me:hush@host/symbols");
    assert_string_equal(ask(etl, "SELECT command_line FROM processes"),
                        "sonde record --system --symbols https://host/symbols");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exports_get_the_rights_of_their_traces),
        cmocka_unit_test_setup(any_command_deletes_an_import_after_its_week, empty_the_cache),
        cmocka_unit_test(a_pdb_that_comes_later_is_used),
        cmocka_unit_test_setup(a_command_line_loses_the_login_of_a_symbol_server, empty_the_cache),
    };
    return RUN_TESTS(tests, count, arguments);
}
