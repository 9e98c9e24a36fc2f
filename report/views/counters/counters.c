/* `counters`: what the CPU's hardware counters say. */
#include "report/views/counters/tables.h"

enum { BY_FUNCTION, BY_LINE, BY_THREAD, BY_PROCESS, BY_CALLEE };
enum { SECTION_ROWS = 10 };

static bool has_rows(Report *report, const char *kind) {
    return trace_select_integer(report->trace, "SELECT EXISTS(SELECT 1 FROM t_counter WHERE kind = %Q)",
                                kind);
}

static bool fill(Report *report, Table *table, int group) {
    switch (group) {
    case BY_THREAD:
    case BY_PROCESS:
        counter_cycles_table(report, table, group == BY_THREAD);
        return true;
    case BY_CALLEE:
        counter_calls_table(report, table);
        return true;
    default:
        return counter_events_table(report, table, group == BY_LINE);
    }
}

static const struct {
    const char *kind, *section, *title, *flag;
} groups[] = {
    [BY_FUNCTION] = {"sample", "functions", "Hardware events in each function itself", "llc-misses"},
    [BY_LINE] = {"sample", "lines", "Hardware events on each line", "llc-misses"},
    [BY_THREAD] = {"switch", "threads", "Cycles per instruction of each thread", "cycles,instructions"},
    [BY_PROCESS] = {"switch", "processes", "Cycles per instruction of each process", "cycles,instructions"},
    [BY_CALLEE] = {"branch", "calls", "Calls, estimated from last-branch records", "lbr"},
};

bool view_counters(Report *report) {
    int group =
        report_group(report, (const char *const[]){"function", "line", "thread", "process", "callee", NULL});
    if (group < 0) {
        return false;
    }
    bool overview = !report->request->group_by;
    if (overview && !has_rows(report, "sample") && has_rows(report, "switch")) {
        group = BY_THREAD;
    }
    report_title(report, "%s", groups[group].title);
    if (!fill(report, report->table, group)) {
        return false;
    }
    if (!has_rows(report, groups[group].kind) && trace_has_source(report->trace, "counters")) {
        table_warn(report->table, "This trace has no such counters. Record with `--pmc %s`.",
                   groups[group].flag);
    }
    for (int other = BY_THREAD; overview && other <= BY_CALLEE; other++) {
        if (other != group && has_rows(report, groups[other].kind)) {
            Table *section = table_section(report->table, groups[other].section);
            table_title(section, "%s.", groups[other].title);
            fill(report, section, other);
            table_keep(section, report->request->limit ? SECTION_ROWS : 0);
        }
    }
    if (group == BY_FUNCTION && table_row_count(report->table) > 0) {
        report_next_in_scope(report, "counters", "--group-by line");
    }
    return true;
}
