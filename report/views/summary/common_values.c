#include "report/views/summary/common_values.h"

#include "base/json_reader.h"
#include "base/units.h"
#include "report/analysis/calls/call_groups.h"
#include "report/wording/stack_words.h"

/* These bound the work, so that the summary is quick whatever the size of the trace. */
enum {
    MOST_PROBES = 6,
    MOST_FIELDS = 6,
    MOST_CALLS_OF_A_PROBE = 200000,
    CALLS_SEARCHED_FOR_CAPTURES = 500000,
    LONGEST_PROBES_TRIED = 32,
    ROWS_AIMED_AT = 12,
    MOST_ROWS_OF_A_FIELD = 3,
    RAREST_SHOWN = 20 /* times rarer than the commonest value */
};

typedef struct {
    const char *name; /* NULL for a probe that captures only its stack */
    CallGroups values;
} Field;

typedef struct {
    const ProbeTimes *probe;
    int64_t step; /* one kept call in so many is read */
    int64_t calls_read, weight;
    bool finished;
    Field fields[MOST_FIELDS];
    size_t field_count;
} Captures;

typedef VECTOR(Captures) CapturesList;

static Field *field_named(Captures *captures, Arena *arena, Str key) {
    for (size_t i = 0; i < captures->field_count; i++) {
        if (str_equal(str_from(captures->fields[i].name), key)) {
            return &captures->fields[i];
        }
    }
    if (captures->field_count == MOST_FIELDS) {
        return NULL;
    }
    captures->fields[captures->field_count].name = key.size ? arena_str(arena, key) : NULL;
    return &captures->fields[captures->field_count++];
}

static void read_call(Captures *captures, Arena *arena, KeptCall *call) {
    call->weight = weighted(call->weight, captures->step);
    amount_add(&captures->weight, call->weight);
    Str fields = kept_call_fields(call);
    bool has_fields = false;
    for (Str key, value; json_next_member(&fields, &key, &value); has_fields = true) {
        Field *field = field_named(captures, arena, key);
        if (field) {
            call_groups_add(&field->values, call, value);
        }
    }
    Field *stack = !has_fields && kept_call_stack(call) ? field_named(captures, arena, STR("")) : NULL;
    if (stack) {
        call_groups_add(&stack->values, call, STR("null"));
    }
    captures->calls_read++;
    captures->finished = captures->field_count == 0 || captures->calls_read >= captures->probe->kept;
}

/* The probes that took longest, and others that are seen to capture something early on. */
static CapturesList choose_probes(Report *report, const ProbeSet *probes) {
    IntMap capturing = {0};
    for (Cursor row = trace_select(
             report->trace,
             "SELECT DISTINCT probe_id FROM t_call WHERE id <= %d AND (fields NOT NULL OR stack_id NOT NULL)",
             probes->probes.count > LONGEST_PROBES_TRIED ? CALLS_SEARCHED_FOR_CAPTURES : 0);
         cursor_next(&row);) {
        int_map_slot(&capturing, (uint64_t)cursor_integer(&row, 0));
    }
    CapturesList list = {0};
    for (size_t i = 0; i < probes->probes.count && list.count < LONGEST_PROBES_TRIED + MOST_PROBES; i++) {
        const ProbeTimes *probe = &probes->probes.items[i];
        if (probe->kept && (i < LONGEST_PROBES_TRIED || int_map_find(&capturing, (uint64_t)probe->id))) {
            vector_push(&list,
                        (Captures){.probe = probe, .step = (probe->kept - 1) / MOST_CALLS_OF_A_PROBE + 1});
        }
    }
    int_map_free(&capturing);
    return list;
}

/* Reads on from a call until one more probe is finished, so that SQLite can skip that probe's other calls.
 * Gives the id of the last call read, or 0 at the end. */
static int64_t read_until_one_finishes(Report *report, const ProbeSet *probes, CapturesList *list,
                                       int64_t after_id) {
    Text ids = {0}, steps = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (!list->items[i].finished) {
            text_printf(&ids, "%s%lld", ids.size ? "," : "", (long long)list->items[i].probe->id);
            text_printf(&steps, " WHEN %lld THEN %lld", (long long)list->items[i].probe->id,
                        (long long)list->items[i].step);
        }
    }
    /* Squaring the id modulo a prime scatters the choice, so that it follows no period of the program. */
    const char *condition = ids.size
                                ? arena_printf(&report->arena,
                                               "id > %lld AND probe_id IN (%s) AND id * 48271 %% 2147483647 "
                                               "* id %% 2147483647 %% CASE probe_id%s END = 0",
                                               (long long)after_id, ids.data, steps.data)
                                : "0";
    text_free(&ids);
    text_free(&steps);
    for (KeptCall call = kept_calls_where(report->scope, probes, condition); kept_call_next(&call);) {
        Captures *captures = list->items;
        while (captures < vector_last(list) && captures->probe != call.probe) {
            captures++;
        }
        read_call(captures, &report->arena, &call);
        if (captures->finished) {
            cursor_close(&call.row);
            return call.id;
        }
    }
    return 0;
}

static Table *open_section(Report *report) {
    Table *section = table_section(report->table, "values");
    table_title(section, "Commonest captured values (the slowest, where all differ):");
    table_column(section, "calls", NULL, COLUMN_COUNT);
    table_column(section, "of_calls", NULL, COLUMN_COUNT);
    table_column(section, "distinct_values", NULL, COLUMN_COUNT);
    table_column(section, "", "Calls", COLUMN_PLAIN);
    table_column(section, "total_ns", "Total", COLUMN_NS);
    table_column(section, "function", "Function", COLUMN_FUNCTION);
    table_column(section, "module", NULL, COLUMN_PLAIN);
    table_column(section, "field", "Field", COLUMN_PLAIN);
    table_column(section, "value", "Value", COLUMN_JSON);
    table_column(section, "called_from", NULL, COLUMN_FUNCTION);
    table_spare(section, "total_ns");
    return section;
}

static void add_field(Report *report, Table *section, const Captures *captures, const Field *field,
                      size_t rows) {
    const CallGroup *groups = field->values.groups.items;
    const char *name = field->name ? json_plain(&report->arena, str_from(field->name)) : NULL;
    bool all_differ = groups[0].kept_calls == 1 && field->values.groups.count > rows;
    for (size_t i = 0; all_differ && i < field->values.groups.count; i++) {
        groups =
            field->values.groups.items[i].max_ns > groups->max_ns ? &field->values.groups.items[i] : groups;
    }
    size_t count = all_differ ? 1 : MIN(rows, field->values.groups.count);
    for (const CallGroup *group = groups;
         group < groups + count && weighted(group->calls, RAREST_SHOWN) >= groups[0].calls; group++) {
        table_integer(section, group->calls);
        table_integer(section, captures->weight);
        table_integer(section, (int64_t)field->values.groups.count);
        table_text(section, arena_printf(&report->arena, "%s of %s",
                                         all_differ ? "slowest" : format_count((uint64_t)group->calls).text,
                                         format_count((uint64_t)captures->weight).text));
        table_known(section, group->timed_calls > 0, group->total_ns);
        table_text(section, captures->probe->function);
        table_text(section, captures->probe->module);
        table_text(section, name);
        table_json(section, group->key);
        table_group_caller(section, report->scope->catalog, group);
        if (group->stack_id) {
            table_heading(section, "called_from", "Called from");
        }
    }
}

static void add_probe(Report *report, Table *section, Captures *captures, size_t rows) {
    const ProbeTimes *probe = captures->probe;
    if (probe->keeping == KEPT_BIASED) {
        table_warn(report->table,
                   "The commonest values of %s are not known: this trace has format 1, which past a limit "
                   "kept only the first and the slowest calls.",
                   probe->function);
        return;
    }
    for (size_t i = 0; i < captures->field_count; i++) {
        add_field(report, section, captures, &captures->fields[i], rows);
    }
    if (captures->calls_read < probe->calls) {
        table_warn(report->table, "The values of %s are %sfrom %s of its %s calls%s.", probe->function,
                   captures->weight > captures->calls_read ? "estimated " : "",
                   format_count((uint64_t)captures->calls_read).text,
                   format_count((uint64_t)probe->calls).text,
                   captures->calls_read < probe->kept ? "; `calls --group-by` reads all that were kept"
                                                      : ": no others were kept");
    }
}

/* Suggests the field in which one value came most often, since a repeat is the likeliest waste. */
static void suggest_next(Report *report, const CapturesList *list) {
    const Field *best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        for (const Field *field = list->items[i].fields;
             field < list->items[i].fields + list->items[i].field_count; field++) {
            bool varies = field->values.groups.count > 1 || !field->name;
            int64_t to_beat = best ? best->values.groups.items[0].calls : 1;
            best = varies && field->values.groups.items[0].kept_calls > 1 &&
                           field->values.groups.items[0].calls > to_beat
                       ? field
                       : best;
        }
    }
    if (best) {
        report_next_in_scope(
            report, "calls", "--function %s --group-by %s",
            report_quote(report, best->values.groups.items[0].probe->function),
            report_quote(report, best->name ? json_plain(&report->arena, str_from(best->name)) : "stack"));
    }
}

void add_common_values(Report *report, const ProbeSet *probes) {
    CapturesList list = choose_probes(report, probes);
    for (int64_t id = 0, round = 0; round <= (int64_t)list.count && (round == 0 || id); round++) {
        id = read_until_one_finishes(report, probes, &list, id);
    }
    size_t field_count = 0, shown = 0;
    for (size_t i = 0; i < list.count; i++) {
        field_count += list.items[i].field_count;
        for (size_t k = 0; k < list.items[i].field_count; k++) {
            call_groups_sort(&list.items[i].fields[k].values);
        }
    }
    suggest_next(report, &list);
    Table *section = field_count ? open_section(report) : NULL;
    for (size_t i = 0; i < list.count; i++) {
        Captures *captures = &list.items[i];
        if (captures->field_count && shown++ < MOST_PROBES) {
            add_probe(report, section, captures,
                      MAX(1, MIN(ROWS_AIMED_AT / field_count, (size_t)MOST_ROWS_OF_A_FIELD)));
        } else if (captures->field_count) {
            table_omit(section, captures->field_count);
        }
        for (size_t k = 0; k < captures->field_count; k++) {
            call_groups_free(&captures->fields[k].values);
        }
    }
    vector_free(&list);
}
