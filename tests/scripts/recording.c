#include "tests/scripts/recording.h"

#include "scripts/bundled.h"
#include "tests/support/c_runtime.h"

Run try_script(const char *file, const char *source, const char *scene) {
    return SONDE("record", "--sample", "off", "--force", "-o", TRACE, "-s", scratch_write(file, source), "--",
                 built_target("script_subject.exe"), scene);
}

Run record_script(const char *file, const char *source, const char *scene) {
    Run result = expect_status(try_script(file, source, scene), 0);
    assert_string_equal(script_notes(), "");
    return result;
}

const char *plain_output(const char *scene) {
    return expect_status(run(WORDS(built_target("script_subject.exe"), scene)), 0).out;
}

Run record_cleanly(const char *script, const char *setting, const char *program, const char *scene) {
    provide_c_runtime();
    Run result = setting ? SONDE_OK("record", "--sample", "off", "--force", "-o", TRACE, "-s", script,
                                    "--set", setting, "--", program, scene)
                         : SONDE_OK("record", "--sample", "off", "--force", "-o", TRACE, "-s", script, "--",
                                    program, scene);
    assert_string_equal(script_notes(), "");
    assert_string_equal(query_text(TRACE, "SELECT function, reason FROM probes WHERE status <> 'active'"),
                        "");
    assert_string_equal(query_text(TRACE, "SELECT value FROM meta WHERE key = 'exit_code'"), "0");
    assert_c_runtime(TRACE);
    if (!strchr(script, '.')) {
        assert_lacks(result.err, "can miss calls");
    }
    return result;
}

const char *script_with_stand_in(const char *name, const char *function) {
    BundledScript script;
    assert_true(bundled_script_find(str_from(name), &script));
    const char *source = script.source.data, *probe = strstr(source, formatted("ntdll!%s", function));
    assert_non_null(probe);
    return scratch_write(script.file,
                         formatted("%.*s%s", (int)(probe - source), source, probe + strlen("ntdll!")));
}

const char *by_key(const char *name, const char *pattern, const char *columns) {
    return query_text(TRACE, formatted("SELECT %s FROM aggregates WHERE name = '%s' AND key LIKE '%s'",
                                       columns, name, pattern));
}

const char *by_function(const char *name, const char *function, const char *columns) {
    return query_text(TRACE, formatted("SELECT %s FROM aggregates WHERE name = '%s' AND stack_id IN"
                                       " (SELECT stack_id FROM frames WHERE function = '%s')",
                                       columns, name, function));
}

const char *aggregate(const char *name, const char *columns) {
    return query_text(TRACE,
                      formatted("SELECT coalesce(key, ''), %s FROM aggregates WHERE name = '%s' ORDER BY key",
                                columns, name));
}

const char *events(const char *name) {
    return query_text(TRACE, formatted("SELECT fields FROM events WHERE name = '%s' ORDER BY time_ns", name));
}

const char *script_notes(void) {
    return query_text(TRACE, "SELECT text FROM notes WHERE source = 'aggregates'");
}
