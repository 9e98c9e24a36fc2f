/* The fields of real manifest events, against what PerfView and Windows decoded. */
#include "base/file.h"
#include "base/json_reader.h"
#include "tests/support/support.h"

static const char trace[] = "real.sonde";

static const char *const events_left_out[] = {
    /* They fill other views, or describe other events. */
    "Windows Kernel/Disk*", "Windows Kernel/Event*", "Windows Kernel/Image*", "Windows Kernel/Memory*",
    "Windows Kernel/P*", "Windows Kernel/S*", "Windows Kernel/Thread*", "Windows Kernel/File*",
    "KernelTraceControl/*", "MSNT_*", "*-Kernel-File/*", "*/ManifestData",
    /* It has no published layout. */
    "*Private/GC/PerHeapHistory"};

static const char *const fields_that_differ[] = {
    /* PerfView works these out, or takes them from other events. */
    "*/HeapStats.TotalHeapSize", "*/HeapStats.TotalPromoted", "*/HeapStats.Depth", "*.ModuleILFileName",
    "*.OptimizationTier", "*/FinalizeObject.TypeName", "*/UdpIp/*.context",
    /* Sonde has the manifest's names: Bytes, and Values[0]. */
    "*/MarkWithType.Promoted", "*/BulkType.Type*_*",
    /* Sonde has the number, the same flags in another order, or ISO's date. */
    "*.StartupFlags", "*.AppDomainFlags", "*/PerHeapHistory.*Mechanisms", "*/SettingsDCStart.Flags",
    "*.BitSettings", "*/NgenBind.ReasonCode", "*/KernelEnableParameters.*", "*-Process/*Time"};

static const char *read_outside(const char *path) {
    Text text = {0};
    assert_true(file_read_text_lossy(outside_path(path), &text, NULL));
    const char *kept = formatted("%s", text.data);
    text_free(&text);
    return kept;
}

/* Decimal with commas, or hexadecimal. PerfView gives some 32-bit fields a sign. */
static bool read_number(Str text, uint64_t *number) {
    char digits[40] = {0}, *end = NULL;
    for (size_t i = 0, size = 0; i < text.size && size + 1 < sizeof digits; i++) {
        digits[size] = text.data[i];
        size += text.data[i] != ',';
    }
    *number = strtoull(digits, &end, str_starts_with(text, STR("0x")) ? 16 : 10);
    *number = digits[0] == '-' ? (uint32_t)*number : *number;
    return end != digits && !*end;
}

static bool agrees(Str expected, Str json) {
    uint64_t wanted = 0, found = 0;
    bool is_number = read_number(str_equal(expected, STR("None")) ? STR("0") : expected, &wanted);
    /* PerfView shows the fields of later versions as empty or zero. */
    if (!json.size) {
        return !expected.size || (is_number && !wanted);
    }
    Text ours = {0}, spelled = {0};
    json_append_plain(&ours, json);
    for (size_t i = 0; i < ours.size; i++) {
        text_append(&spelled, ours.data[i] == '|' ? STR(", ") : (Str){ours.data + i, 1});
    }
    /* It cuts long texts, and the baselines have "user" for the name of an account. */
    Str start = str_slice(expected, 0, str_contains(expected, STR("\\Users\\")) ? 8 : expected.size - 3);
    bool same = (is_number && read_number(text_str(&ours), &found) && found == wanted) ||
                str_equal_nocase(text_str(&spelled), expected) || str_equal(text_str(&ours), expected) ||
                (str_ends_with(expected, STR("...")) &&
                 (str_starts_with(text_str(&spelled), start) || str_starts_with(text_str(&ours), start)));
    text_free(&ours);
    text_free(&spelled);
    return same;
}

/* `expected` is "KEY=VALUE; " for each field. */
static bool has_fields(const char *name, const char *expected, Str json) {
    for (const char *end; (end = strstr(expected, "; ")); expected = end + 2) {
        Str value = {expected, (size_t)(end - expected)}, key = str_next(&value, '=');
        if (!agrees(value, json_member(json, formatted("%.*s", STR_ARG(key)))) &&
            !wildcard_match_any(formatted("%s.%.*s", name, STR_ARG(key)), fields_that_differ,
                                COUNT_OF(fields_that_differ))) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const char *name, *fields;
    int64_t time_us;
} BaselineEvent;

/* "EVENT 1,234.567: NAME PID=...; DataLen=8; FIELDS". False for any other line. */
static bool read_event(Str text, BaselineEvent *event) {
    const char *line = formatted("%.*s", STR_ARG(text));
    const char *name = strstr(line, ": "), *name_end = strstr(line, " PID="),
               *size = strstr(line, "DataLen=");
    if (!str_starts_with(text, STR("EVENT ")) || !name || !name_end || !size) {
        return false;
    }
    *event =
        (BaselineEvent){formatted("%.*s", (int)(name_end - name - 2), name + 2), strchr(size, ';') + 2, 0};
    for (; line < name; line++) {
        event->time_us = *line >= '0' && *line <= '9' ? event->time_us * 10 + *line - '0' : event->time_us;
    }
    return !wildcard_match_any(event->name, events_left_out, COUNT_OF(events_left_out));
}

static void assert_baseline(const char *recording) {
    SONDE_OK("import", outside_path(formatted("etl/%s.etl", recording)), "-o", trace, "--force");
    VECTOR(BaselineEvent) events = {0};
    Text times = {0};
    for (Str rest = str_from(read_outside(formatted("etl/baselines/%s.baseline.txt", recording)));
         rest.size;) {
        BaselineEvent event;
        if (read_event(str_next(&rest, '\n'), &event)) {
            vector_push(&events, event);
            text_printf(&times, "%lld, %lld, ", (long long)event.time_us - 1, (long long)event.time_us);
        }
    }
    assert_true(events.count >= 15);
    const char *rows = query_text(
        trace,
        formatted("SELECT time_ns / 1000, fields FROM events WHERE time_ns / 1000 IN (%s -1)", times.data));
    for (const BaselineEvent *event = events.items; event < events.items + events.count; event++) {
        bool found = false;
        for (Str rest = str_from(rows); rest.size && !found;) {
            Str json = str_next(&rest, '\n');
            int64_t time_us = strtoll(str_next(&json, '|').data, NULL, 10);
            found = llabs(time_us - event->time_us) <= 1 && has_fields(event->name, event->fields, json);
        }
        if (!found) {
            fail_msg("%s lacks %s at %lld us: %s", recording, event->name, (long long)event->time_us,
                     event->fields);
        }
    }
    vector_free(&events);
    text_free(&times);
}

static void events_have_the_fields_that_perfview_shows(void **state) {
    (void)state;
    assert_baseline("gcevents");
    assert_contains(SONDE_OK("report", "gc", trace).out, "2 collections");
    assert_baseline("gcrundownevents");
    assert_baseline("net.4.5.2.x64");
    assert_baseline("net.4.5.x86");
}

/* The event log has a SOCKADDR_IN6 as its bytes. All of these have one prefix. */
static const char *spell_address(const char *hex) {
    assert_true(str_starts_with(str_from(hex + 8), STR("000000002001489800000FFF00005EFE")));
    unsigned long port = strtoul(formatted("%.4s", hex + 4), NULL, 16);
    unsigned long host = strtoul(formatted("%.8s", hex + 40), NULL, 16);
    return formatted("[2001:4898:0:fff:0:5efe:%lx:%lx]:%lu", host >> 16, host & 0xFFFF, port);
}

/* The event log has numbers where the manifest has maps. Only these values occur. */
static const char *spell(const char *field, const char *logged) {
    static const char *const zeros[][2] = {{"Type", "ResponseLogging"}, {"Group", "Site"}, {"Format", "W3C"}};
    for (size_t i = 0; i < COUNT_OF(zeros); i++) {
        if (!strcmp(field, zeros[i][0]) && !strcmp(logged, "0")) {
            return zeros[i][1];
        }
    }
    return str_ends_with(str_from(field), STR("Addr")) ? spell_address(logged) : logged;
}

static void http_events_have_the_values_that_windows_logged(void **state) {
    (void)state;
    SONDE_OK("import", outside_path("etl/tx-HTTP_Server.etl"), "--manifest",
             outside_path("etl/manifests/HTTP_Server.man"), "-o", trace, "--force");
    Str rows = str_from(query_text(trace, "SELECT event_id, fields FROM events ORDER BY time_ns"));
    Arena arena = {0};
    size_t count = 0;
    for (Str lines = str_from(read_outside("etl/manifests/tx-HTTP_Server.events.jsonl")); lines.size;
         count++) {
        Str line = str_next(&lines, '\n'), json = str_next(&rows, '\n');
        assert_true(str_equal(str_next(&json, '|'), json_member(line, "id")));
        for (Str fields = json_member(line, "fields"), key, value; json_next_member(&fields, &key, &value);) {
            const char *name = json_plain(&arena, key), *expected = json_plain(&arena, value);
            expected = spell(name, expected);
            if (!json_member(json, name).size || !agrees(str_from(expected), json_member(json, name))) {
                fail_msg("%.*s is not %.*s", STR_ARG(json), STR_ARG(line));
            }
        }
    }
    assert_int_equal(count, 2041);
    assert_int_equal(rows.size, 0);
    arena_free(&arena);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_have_the_fields_that_perfview_shows),
        cmocka_unit_test(http_events_have_the_values_that_windows_logged),
    };
    return RUN_TESTS(tests, count, arguments);
}
