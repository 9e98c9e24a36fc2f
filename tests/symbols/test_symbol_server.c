/* Downloads from a server on loopback: through WinHTTP in the Windows build, and libcurl on Linux. */
#include "tests/symbols/inputs.h"
#include "tests/symbols/loopback_server.h"
#include "tests/symbols/made_trace.h"

#define PDB "shapes_msvc.pdb"

static const char *entry(const char *store, const char *name) {
    return formatted("%s/%s/%s", store, store_entry("shapes_msvc.dll"), name);
}

static const char *download(const char *manner) {
    return search_for_pdb(formatted("srv*cache*%s", server_url(manner)));
}

static int start_afresh(void **state) {
    (void)state;
    isolate_from_machine();
    folder_remove(scratch_path("served"));
    folder_remove(scratch_path("cache"));
    server_requests();
    return 0;
}

static void assert_cache_is_empty(void) {
    Arena arena = {0};
    StringList entries = {0};
    assert_true(folder_list(&arena, scratch_path("cache"), &entries, NULL));
    assert_int_equal(entries.count, 0);
    arena_free(&arena);
}

static void a_download_is_kept_in_a_store_and_not_repeated(void **state) {
    (void)state;
    put_target(entry("served", PDB), PDB);
    assert_string_equal(download("plain"), FOUND);
    const char *requests = server_requests();
    assert_contains(requests, formatted("GET %s HTTP", entry("/plain", PDB)));
    assert_contains(requests, "User-Agent: Microsoft-Symbol-Server/");
    assert_int_equal(file_info(scratch_path(entry("cache", PDB))).size, file_info(built_target(PDB)).size);
    assert_string_equal(download("plain"), FOUND);
    assert_string_equal(server_requests(), "");
}

static void a_lone_url_uses_the_default_cache(void **state) {
    (void)state;
    put_target(entry("served", PDB), PDB);
    assert_string_equal(search_for_pdb(server_url("plain/")), FOUND);
    assert_true(file_exists(scratch_path(entry("temp/SymbolCache", PDB))));
}

static void nothing_is_asked_for_a_pdb_that_is_at_hand(void **state) {
    (void)state;
    put_target("local/" PDB, PDB);
    assert_string_equal(search_for_pdb(formatted("local;srv*cache*%s", server_url("plain"))), FOUND);
    SONDE_OK("type", "geo::Mesh", "--in", built_target("shapes_msvc.dll"), "--symbols", server_url("plain"));
    assert_string_equal(server_requests(), "");
}

static void redirects_encodings_cabinets_and_pointers_are_followed(void **state) {
    put_target(entry("served", PDB), PDB);
    assert_string_equal(download("moved"), FOUND);
    assert_true(folder_remove(scratch_path("cache")));
    assert_string_equal(download("gzip"), FOUND);
    start_afresh(state);
    put_packed(entry("served", "shapes_msvc.pd_"), PDB, PACKED_MSZIP);
    assert_string_equal(download("plain"), FOUND);
    assert_true(folder_remove(scratch_path("cache")));
    assert_string_equal(download("bucket"), FOUND);
    start_afresh(state);
    put_text(entry("served", "file.ptr"), formatted("PATH:%s", built_target(PDB)));
    assert_string_equal(download("plain"), FOUND);
    assert_true(file_exists(scratch_path(entry("cache", PDB))));
}

static void a_miss_is_remembered_until_its_note_is_deleted(void **state) {
    (void)state;
    assert_contains(download("plain"), "does not have it");
    assert_contains(server_requests(), "file.ptr");
    put_target(entry("served", PDB), PDB);
    const char *note = strstr(download("plain"), "delete ");
    assert_string_equal(server_requests(), "");
    assert_non_null(note);
    note += strlen("delete ");
    assert_true(file_remove(scratch_path(formatted("%.*s.txt", (int)(strstr(note, ".txt") - note), note))));
    assert_string_equal(download("plain"), FOUND);
}

static void a_failure_leaves_nothing_and_is_not_remembered(void **state) {
    (void)state;
    assert_contains(download("bucket"), "HTTP status 403");
    put_target(entry("served", PDB), PDB);
    assert_contains(download("failing"), "HTTP status 500");
    assert_contains(download("cut"), "failed");
    assert_contains(download("circular"), "redirect");
    put_target(entry("served", PDB), "shapes_rebuilt.pdb");
    assert_contains(download("plain"), "not the file that was asked for");
    assert_cache_is_empty();
    put_target(entry("served", PDB), PDB);
    assert_string_equal(download("plain"), FOUND);
}

static void a_silent_server_times_out_and_the_search_goes_on(void **state) {
    (void)state;
    set_variable("SONDE_SYMBOL_TIMEOUT", "300ms");
    assert_contains(download("silent"), "timed out");
    assert_cache_is_empty();
    put_target("later/" PDB, PDB);
    assert_string_equal(search_for_pdb(formatted("srv*cache*%s;later", server_url("silent"))), FOUND);
}

static void a_traces_modules_are_downloaded_in_parallel(void **state) {
    (void)state;
    const char *trace = trace_without_names("two.sonde", WORDS("shapes_msvc.dll", "shapes_x86.dll"));
    put_target(entry("served", PDB), PDB);
    put_target(formatted("served/%s/shapes_x86.pdb", store_entry("shapes_x86.dll")), "shapes_x86.pdb");
    SONDE_OK("symbolize", trace, "--symbols", formatted("srv*cache*%s", server_url("together")));
    assert_int_equal(query_integer(trace, "SELECT count(*) FROM samples WHERE function = 'file_static'"), 2);
}

static const char *server_with_login(const char *login, const char *host, const char *manner) {
    return formatted("srv*cache*http://%s@%s:%u/%s", login, host, server_port(), manner);
}

static const char *download_as(const char *login, const char *manner) {
    return search_for_pdb(server_with_login(login, "127.0.0.1", manner));
}

static void a_server_gets_the_login_in_its_address(void **state) {
    (void)state;
    put_target(entry("served", PDB), PDB);
    assert_contains(download("private"), "https://USER:PASSWORD@HOST");
    assert_contains(download_as("me:wrong", "private"), "refused the user name and password");
    assert_string_equal(download_as(SERVER_LOGIN, "private"), FOUND);
    assert_true(folder_remove(scratch_path("cache")));
    assert_string_equal(download_as(SERVER_LOGIN, "relative"), FOUND);
}

static void a_login_does_not_follow_a_redirect_to_another_host(void **state) {
    (void)state;
    put_target(entry("served", PDB), PDB);
    assert_contains(download_as(SERVER_LOGIN, "away"), "another host");
    const char *requests = server_requests();
    assert_contains(requests, SERVER_LOGIN_SENT);
    const char *redirected = strstr(requests, "GET /private");
    assert_non_null(redirected);
    assert_lacks(redirected, "Authorization");
}

static void a_proxy_gets_its_own_login(void **state) {
    (void)state;
    const char *server = server_with_login(SERVER_LOGIN, "localhost", "private");
    put_target(entry("served", PDB), PDB);
    set_variable("no_proxy", "none");
    set_variable("_NT_SYMBOL_PROXY", formatted("you:wrong@127.0.0.1:%u", server_port()));
    const char *refusal = search_for_pdb(server);
    assert_contains(refusal, "the proxy refused");
    assert_lacks(refusal, "wrong");
    set_variable("_NT_SYMBOL_PROXY", formatted(PROXY_LOGIN "@127.0.0.1:%u", server_port()));
    assert_string_equal(search_for_pdb(server), FOUND);
    assert_contains(server_requests(), PROXY_LOGIN_SENT);
}

static void a_password_is_in_no_message_trace_or_name(void **state) {
    (void)state;
    const char *const manners[] = {"plain", "private", "bucket", "failing", "circular"};
    for (size_t i = 0; i < COUNT_OF(manners); i++) {
        const char *trace = trace_without_names("secret.sonde", WORDS("shapes_msvc.dll"));
        Run result =
            SONDE_OK("symbolize", trace, "--symbols", server_with_login("me:hush", "127.0.0.1", manners[i]));
        const char *note = query_text(trace, "SELECT symbols_note FROM modules");
        assert_contains(note, server_url(manners[i]));
        assert_lacks(formatted("%s%s%s", result.out, result.err, note), "hush");
    }
    /* The note of the miss has one name, whatever the password. */
    assert_contains(download_as("me:other", "plain"), "within the last day");

    const char *const mistakes[] = {"http://me:hush;hush@127.0.0.1",   "srv*http://me:hush*hush@127.0.0.1",
                                    "http://me:hush/hush@127.0.0.1",   "htp://me:hush@127.0.0.1",
                                    "server*http://me:hush@127.0.0.1", "cache*http://me:hush@127.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *said = search_for_pdb(mistakes[i]);
        assert_string_not_equal(said, FOUND);
        assert_lacks(said, "hush");
    }
}

#define FRESH_TEST(test) cmocka_unit_test_setup(test, start_afresh)

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        FRESH_TEST(a_download_is_kept_in_a_store_and_not_repeated),
        FRESH_TEST(a_lone_url_uses_the_default_cache),
        FRESH_TEST(nothing_is_asked_for_a_pdb_that_is_at_hand),
        FRESH_TEST(redirects_encodings_cabinets_and_pointers_are_followed),
        FRESH_TEST(a_miss_is_remembered_until_its_note_is_deleted),
        FRESH_TEST(a_failure_leaves_nothing_and_is_not_remembered),
        FRESH_TEST(a_silent_server_times_out_and_the_search_goes_on),
        FRESH_TEST(a_traces_modules_are_downloaded_in_parallel),
        FRESH_TEST(a_server_gets_the_login_in_its_address),
        FRESH_TEST(a_login_does_not_follow_a_redirect_to_another_host),
        FRESH_TEST(a_proxy_gets_its_own_login),
        FRESH_TEST(a_password_is_in_no_message_trace_or_name),
    };
    server_start();
    int status = RUN_TESTS(tests, count, arguments);
    server_stop();
    return status;
}
