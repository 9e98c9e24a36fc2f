#include "report/analysis/events/marks.h"

#include "trace/store/packed_sql.h"

Cursor marks_select(const Scope *scope) {
    const Filters *filters = scope->filters;
    return trace_select(
        scope->trace,
        "SELECT time_ns, fields ->> 'Message' FROM " SQL_EVENTS " WHERE name = 'Kernel/PerfInfo/Mark' "
        "AND time_ns BETWEEN %lld AND %lld ORDER BY 1",
        (long long)filters->from_ns, (long long)(filters->to_ns ? filters->to_ns : INT64_MAX));
}
