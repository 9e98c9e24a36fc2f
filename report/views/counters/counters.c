/* `counters`: what the CPU's hardware counters say. */
#include "report/views/counters/tables.h"

enum { OF_FUNCTION, OF_LINE, OF_THREAD, OF_PROCESS, OF_PROGRAM, OF_CALLEE };
static const char *const choices[] = {"function", "line", "thread", "process", "program", "callee", NULL};
enum { SECTION_ROWS = 10 };

static bool has_rows(Report *report, const char *kind) {
    return trace_select_integer(report->trace, "SELECT EXISTS(SELECT 1 FROM t_counter WHERE kind = %Q)",
                                kind);
}

static bool fill(Report *report, Table *table, int group, const GroupKeys *keys) {
    GroupKeys owners = group_keys_among(keys, choices);
    switch (group) {
    case OF_THREAD:
    case OF_PROCESS:
    case OF_PROGRAM:
        counter_cycles_table(report, table, &owners);
        return true;
    case OF_CALLEE:
        counter_calls_table(report, table, &owners);
        return true;
    default:
        return counter_events_table(report, table, group == OF_LINE, &owners);
    }
}

static const struct {
    const char *kind, *section, *title, *flag;
} groups[] = {
    [OF_FUNCTION] = {"sample", "functions", "Hardware events in each function itself", "llc-misses"},
    [OF_LINE] = {"sample", "lines", "Hardware events on each line", "llc-misses"},
    [OF_THREAD] = {"switch", "threads", "Cycles per instruction of each thread", "cycles,instructions"},
    [OF_PROCESS] = {"switch", "processes", "Cycles per instruction of each process", "cycles,instructions"},
    [OF_PROGRAM] = {"switch", "programs", "Cycles per instruction of each program", "cycles,instructions"},
    [OF_CALLEE] = {"branch", "calls", "Calls, estimated from last-branch records", "lbr"},
};

static GroupKeys only_key(int key) {
    GroupKeys keys = {0};
    group_keys_add(&keys, (unsigned)key);
    return keys;
}

/* The finest key chooses the table. */
static int finest_key(const GroupKeys *keys) {
    return group_keys_have(keys, OF_CALLEE) ? OF_CALLEE
           : group_keys_have(keys, OF_LINE) ? OF_LINE
                                            : __builtin_ctz(keys->set);
}

bool view_counters(Report *report) {
    GroupKeys keys;
    if (!report_group_keys(report, choices, &keys)) {
        return false;
    }
    if (group_keys_have(&keys, OF_CALLEE) && keys.set & (1u << OF_FUNCTION | 1u << OF_LINE)) {
        return error_usage(report->error,
                           "this view cannot group by `callee` and by `function` or `line` at once. "
                           "With `callee`, it takes: thread, process, program");
    }
    int group = finest_key(&keys);
    bool overview = !report->request->group_by;
    if (overview && !has_rows(report, "sample") && has_rows(report, "switch")) {
        group = OF_THREAD;
        keys = only_key(group);
    }
    report_title(report, "%s", groups[group].title);
    if (!fill(report, report->table, group, &keys)) {
        return false;
    }
    if (!has_rows(report, groups[group].kind) && trace_has_source(report->trace, "counters")) {
        table_warn(report->table, "This trace has no such counters. Record with `--pmc %s`.",
                   groups[group].flag);
    }
    for (int other = OF_THREAD; overview && other <= OF_CALLEE; other++) {
        if (other != group && other != OF_PROGRAM && has_rows(report, groups[other].kind)) {
            Table *section = table_section(report->table, groups[other].section);
            table_title(section, "%s.", groups[other].title);
            keys = only_key(other);
            fill(report, section, other, &keys);
            table_keep(section, report->request->limit ? SECTION_ROWS : 0);
        }
    }
    if (group == OF_FUNCTION && table_row_count(report->table) > 0) {
        report_next_in_scope(report, "counters", "--group-by line");
    }
    return true;
}
