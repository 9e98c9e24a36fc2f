#include "base/memory.h"
#include "base/text.h"
#include "tests/support/outside/outside.h"

static void the_official_client_records_and_reports(void **state) {
    (void)state;
    const char *const *arguments = WORDS(outside_program("wine"), windows_sonde_path(),
                                         built_target("noisy_program.exe"), built_target("steered.exe"));
    assert_contains(outside_script("use_mcp.js", arguments).out, "pass 6");
}

static const char *answers_to(const char *input) {
    return expect_status(run_finish(run_start(WORDS(sonde_path(), "mcp"), input)), 0).out;
}

static void a_bad_message_gets_an_error_and_the_server_goes_on(void **state) {
    (void)state;
    Text input = {0};
    text_add(
        &input,
        "\xEF\xBB\xBF{\"id\":\"a\\\"\",\"method\":\"ping\"}\r\n\n{\"id\":\n[]\n{\"method\":\"unheard/of\"}\n"
        "{\"id\":2,\"method\":\"unheard/of\"}\n");
    text_repeat(&input, '[', 3 << 20);
    text_add(&input, "\n{\"id\":3,\"method\":\"tools/call\",\"params\":{\"name\":\"help\"}}");
    Str answers = str_from(answers_to(input.data));
    text_free(&input);
    static const char *const expected[][2] = {{"$.id", "a\""},
                                              {"$.error.code", "-32700"},
                                              {"$.error.code", "-32600"},
                                              {"$.error.code", "-32601"},
                                              {"$.error.code", "-32600"},
                                              {"$.result.isError", "0"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        Str line = str_next(&answers, '\n');
        assert_string_equal(json_at(formatted("%.*s", STR_ARG(line)), expected[i][0]), expected[i][1]);
    }
    assert_int_equal(answers.size, 0);
}

static void the_version_is_the_newest_that_the_client_knows(void **state) {
    (void)state;
    static const char *const versions[][2] = {
        {"2025-06-18", "2025-06-18"}, {"2025-03-26", "2024-11-05"}, {"2099-01-01", "2025-11-25"}};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        const char *request = formatted(
            "{\"id\":1,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"%s\"}}", versions[i][0]);
        assert_string_equal(json_at(answers_to(request), "$.result.protocolVersion"), versions[i][1]);
    }
}

static const char *stateless_answer(const char *method, const char *version, const char *parameters) {
    return answers_to(formatted("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":{%s\"_meta\":{"
                                "\"io.modelcontextprotocol/protocolVersion\":\"%s\","
                                "\"io.modelcontextprotocol/clientCapabilities\":{}}}}",
                                method, parameters, version));
}

static void a_stateless_client_needs_no_handshake(void **state) {
    (void)state;
    const char *answers[] = {
        stateless_answer("server/discover", "2026-07-28", ""),
        stateless_answer("tools/list", "2026-07-28", ""),
        stateless_answer("tools/call", "2026-07-28", "\"name\":\"help\","),
        stateless_answer("tools/call", "2026-07-28", "\"name\":\"help\",\"arguments\":1,")};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        assert_string_equal(json_at(answers[i], "$.result.resultType"), "complete");
        assert_string_equal(json_at(answers[i], "$.result._meta.\"io.modelcontextprotocol/serverInfo\".name"),
                            "sonde");
        assert_string_equal(json_at(answers[i], "$.result.cacheScope"), i < 2 ? "public" : "NULL");
        assert_string_equal(json_at(answers[i], "$.result.ttlMs"), i < 2 ? "3600000" : "NULL");
    }
    assert_string_equal(json_at(answers[0], "$.result.supportedVersions[0]"), "2026-07-28");
    assert_string_equal(json_at(answers[0], "$.result.capabilities.tools"), "{}");
    assert_string_equal(json_at(answers[1], "$.result.tools[0].name"), "why");
    assert_contains(json_at(answers[2], "$.result.content[0].text"), "1. Sample");
    assert_string_equal(json_at(answers[3], "$.result.isError"), "1");
    assert_lacks(answers_to("{\"id\":1,\"method\":\"tools/list\"}"), "resultType");
}

static void a_stateless_request_must_name_a_known_version_and_its_capabilities(void **state) {
    (void)state;
    const char *refusal = stateless_answer("tools/list", "2099-01-01", "");
    assert_string_equal(json_at(refusal, "$.error.code"), "-32022");
    assert_string_equal(json_at(refusal, "$.error.data.requested"), "2099-01-01");
    assert_string_equal(json_at(refusal, "$.error.data.supported"),
                        "[\"2026-07-28\",\"2025-11-25\",\"2025-06-18\",\"2024-11-05\"]");
    refusal = answers_to("{\"id\":1,\"method\":\"tools/list\",\"params\":{\"_meta\":{"
                         "\"io.modelcontextprotocol/protocolVersion\":\"2026-07-28\"}}}");
    assert_string_equal(json_at(refusal, "$.error.code"), "-32602");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_official_client_records_and_reports),
        cmocka_unit_test(a_bad_message_gets_an_error_and_the_server_goes_on),
        cmocka_unit_test(the_version_is_the_newest_that_the_client_knows),
        cmocka_unit_test(a_stateless_client_needs_no_handshake),
        cmocka_unit_test(a_stateless_request_must_name_a_known_version_and_its_capabilities),
    };
    return RUN_TESTS(tests, count, arguments);
}
