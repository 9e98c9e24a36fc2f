#include "report/views/calls/call_tree.h"

#include "base/json.h"
#include "base/units.h"
#include "report/views/calls/nested_calls.h"
#include "report/wording/warnings.h"

enum { MOST_PERCENT_PRUNED = 20, DEEPEST_INDENT = 80 };

typedef struct {
    uint32_t node, depth;
    size_t parent; /* the row, counted from 1; 0 for none */
    bool has_later_sibling;
} Row;

typedef struct {
    VECTOR(Row) rows;
    bool was_pruned;
} Rows;

static int64_t rounded(double amount) {
    return (int64_t)MIN(amount + 0.5, (double)TRACE_LARGEST_AMOUNT);
}

/* A walk with no recursion, since calls nest to any depth. */
static Rows rows_of(const NestedCalls *tree, double least_percent, uint64_t most_levels) {
    const NestedNode *nodes = tree->nodes.items;
    double least_ns = nodes->sums.total_ns * least_percent / 100;
    Rows shown = {0};
    VECTOR(Row) pending = {0};
    vector_push(&pending, (Row){.node = nodes->first_child});
    while (pending.count) {
        Row row = pending.items[--pending.count];
        const NestedNode *node = &nodes[row.node];
        if (!row.node || node->sums.total_ns < least_ns) {
            shown.was_pruned |= row.node != 0;
            continue;
        }
        row.has_later_sibling = node->next_sibling && nodes[node->next_sibling].sums.total_ns >= least_ns;
        vector_push(&shown.rows, row);
        vector_push(&pending, (Row){node->next_sibling, row.depth, row.parent, false});
        if (!most_levels || row.depth + 1 < most_levels) {
            vector_push(&pending, (Row){node->first_child, row.depth + 1, shown.rows.count, false});
        }
    }
    vector_free(&pending);
    return shown;
}

static void add_columns(Table *table, const char *label) {
    table_column(table, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_column(table, "inclusive_ns", "Inc", COLUMN_NS);
    table_column(table, "exclusive_ns", "Exc", COLUMN_NS);
    table_column(table, "calls", "Calls", COLUMN_COUNT);
    table_column(table, "id", NULL, COLUMN_PLAIN);
    table_column(table, "parent_id", NULL, COLUMN_PLAIN);
    table_column(table, "depth", NULL, COLUMN_COUNT);
    table_column(table, "function", NULL, COLUMN_FUNCTION);
    table_column(table, "", "Function", COLUMN_FUNCTION);
    table_column(table, "label", label, COLUMN_JSON);
    table_column(table, "module", label ? NULL : "Module", COLUMN_PLAIN);
    table_column(table, "slowest_id", NULL, COLUMN_PLAIN);
    table_column(table, "skips_callers", NULL, COLUMN_PLAIN);
}

static void add_row(Report *report, const NestedCalls *tree, const Row *row, size_t id, Str indent) {
    Table *table = report->table;
    const NestedNode *node = &tree->nodes.items[row->node];
    bool is_counted = node->probe->keeping != KEPT_BIASED, is_timed = is_counted && node->is_timed;
    table_percent(table, rounded(node->sums.total_ns),
                  is_timed ? rounded(tree->nodes.items->sums.total_ns) : 0);
    table_known(table, is_timed, rounded(node->sums.total_ns));
    table_known(table, is_timed && !node->lacks_self_time, rounded(node->sums.self_ns));
    table_known(table, is_counted, rounded(node->sums.calls));
    table_integer(table, (int64_t)id);
    table_known(table, row->parent != 0, (int64_t)row->parent);
    table_integer(table, row->depth);
    table_text(table, node->probe->function);
    table_text(table, arena_printf(&report->arena, "%.*s%s%s%s", STR_ARG(indent), row->depth ? "+-" : "",
                                   node->skips_callers ? "... " : "", node->probe->function));
    table_json(table, node->label.size ? node->label : STR("null"));
    table_text(table, node->probe->module);
    table_integer(table, node->slowest_id);
    table_integer(table, node->skips_callers);
}

static void add_rows(Report *report, const NestedCalls *tree, const Rows *shown) {
    Text indent = {0};
    const NestedNode *costliest = NULL;
    bool skips_callers = false;
    for (size_t i = 0; i < shown->rows.count; i++) {
        const Row *row = &shown->rows.items[i];
        const NestedNode *node = &tree->nodes.items[row->node];
        text_truncate(&indent, MIN(indent.size, row->depth ? 2 * ((size_t)row->depth - 1) : 0));
        if (report_has_room(report)) {
            add_row(report, tree, row, i + 1, text_str(&indent));
        }
        text_add(&indent, !row->depth || indent.size >= DEEPEST_INDENT ? ""
                          : row->has_later_sibling                     ? "| "
                                                                       : "  ");
        costliest = !costliest || node->sums.self_ns > costliest->sums.self_ns ? node : costliest;
        skips_callers |= node->skips_callers;
    }
    if (skips_callers) {
        table_title(report->table, "`...` stands for probed callers that were not kept.");
    }
    if (costliest && costliest->is_timed) {
        report_next(report, "explain", "--call %lld", (long long)costliest->slowest_id);
    }
    text_free(&indent);
}

static void describe(Report *report, const NestedCalls *tree, double least_percent) {
    const ReportRequest *request = report->request;
    Rows shown = rows_of(tree, least_percent, request->depth);
    while (!request->min_share && report->limit && shown.rows.count > report->limit &&
           least_percent < (double)MOST_PERCENT_PRUNED) {
        vector_free(&shown.rows);
        shown = rows_of(tree, ++least_percent, request->depth);
    }
    report_title(report, "Tree of %s in probed calls",
                 format_duration(rounded(tree->nodes.items->sums.total_ns)).text);
    if (shown.was_pruned) {
        table_title(report->table, "Branches under %g%% are left out; --min 0 shows all.", least_percent);
    }
    add_columns(report->table, request->label);
    add_rows(report, tree, &shown);
    vector_free(&shown.rows);
}

static bool show_in_scope(Report *report, Scope *scope, double least_percent) {
    const char *label = report->request->label;
    Text quoted = {0};
    json_string(&quoted, str_from(label));
    ProbeSet probes = probe_set_load(scope);
    NestedCalls tree =
        nested_calls_load(scope, &probes, report->scope, str_slice(text_str(&quoted), 1, quoted.size - 1));
    bool done =
        trace_ok(scope->trace, report->error) &&
        (!label || tree.has_labels || scope->group || tree.nodes.count == 1 ||
         error_usage(report->error,
                     "none of these calls captured `%s`.\n`sonde report calls` shows their fields.", label));
    if (done && label && !tree.has_labels && tree.nodes.count > 1) {
        table_warn(report->table, "None of its calls captured `%s`.", label);
    }
    if (done) {
        warn_about_source(report->table, report->scope, "calls");
        warn_about_kept_calls(report->table, scope);
        warn_about_probes(report->table, &probes);
        describe(report, &tree, least_percent);
    }
    nested_calls_free(&tree);
    probe_set_free(&probes);
    text_free(&quoted);
    return done;
}

bool show_call_tree(Report *report, double least_percent) {
    const ReportRequest *request = report->request;
    if (request->waits || request->idle || request->counter || request->weight) {
        return error_usage(
            report->error,
            "--calls measures the calls' own times, so leave out --waits, --idle, --counter and --weight.");
    }
    /* Names choose where the tree starts, and not what may be inside it. The copy of the scope shares its
     * choice of threads and times, and is never closed. */
    Filters unnamed = request->filters;
    unnamed.functions = unnamed.modules = unnamed.excluded = unnamed.folded = (StringList){0};
    Scope scope = *report->scope;
    scope.filters = &unnamed;
    return show_in_scope(report, &scope, least_percent);
}
