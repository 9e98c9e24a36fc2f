#include "report/views/summary/costly_values.h"

#include "base/json_reader.h"
#include "base/units.h"
#include "report/analysis/calls/call_groups.h"
#include "report/wording/stack_words.h"

/* These bound the work, so that the summary is quick whatever the size of the trace. */
enum {
    OTHER_PROBES_TRIED = 6,
    MOST_FIELDS = 12,
    MOST_CALLS_OF_A_PROBE = 200000,
    CALLS_SEARCHED_FOR_CAPTURES = 500000,
    LONGEST_PROBES_TRIED = 32,
    MOST_ROWS = 9,
    MOST_ROWS_BESIDE_SCRIPTS = 3,
    MOST_ROWS_OF_A_FIELD = 3,
    LEAST_SHOWN = 20 /* times less than the field's costliest value */
};

typedef struct Captures Captures;

typedef struct {
    const Captures *captures;
    const char *name; /* NULL for a probe that captures only its stack */
    CallGroups values;
    double explained_ns; /* by its costliest value */
} Field;

typedef VECTOR(const Field *) FieldList;

struct Captures {
    const ProbeTimes *probe;
    int64_t step; /* one kept call in so many is read */
    int64_t calls_read, weight;
    bool finished;
    Field fields[MOST_FIELDS];
    size_t field_count;
};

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
    captures->fields[captures->field_count] =
        (Field){captures, .name = key.size ? arena_str(arena, key) : NULL};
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
    for (size_t i = 0; i < probes->probes.count && list.count < LONGEST_PROBES_TRIED + OTHER_PROBES_TRIED;
         i++) {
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
    table_title(section, "Captured values that took most time:");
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

static int by_time(const void *left, const void *right) {
    const CallGroup *a = left, *b = right;
    int order = COMPARE(b->total_ns, a->total_ns);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(a->slowest_id, b->slowest_id);
}

/* A value explains the time that its calls took beyond their share of the calls. One that every call has
 * explains none. */
static void rank_values(Field *field) {
    vector_sort(&field->values.groups, by_time);
    const CallGroup *groups = field->values.groups.items;
    double all_ns = 0, calls = 0;
    for (size_t i = 0; i < field->values.groups.count; i++) {
        all_ns += (double)groups[i].total_ns;
        calls += (double)groups[i].calls;
    }
    for (size_t i = 0; i < MIN(field->values.groups.count, (size_t)MOST_ROWS_OF_A_FIELD); i++) {
        field->explained_ns = MAX(field->explained_ns, (double)groups[i].total_ns -
                                                           all_ns * (double)groups[i].calls / MAX(calls, 1));
    }
    /* Among thousands of values, some call was interrupted. */
    field->explained_ns = field->explained_ns * (double)LEAST_SHOWN < all_ns ? 0 : field->explained_ns;
}

static int by_explained_time(const void *left, const void *right) {
    const Field *a = *(const Field *const *)left, *b = *(const Field *const *)right;
    int order = COMPARE(b->explained_ns, a->explained_ns);
    order = order ? order : COMPARE(b->values.groups.items[0].total_ns, a->values.groups.items[0].total_ns);
    return order ? order : COMPARE(a, b);
}

static bool is_minor(const CallGroup *group, const CallGroup *costliest) {
    return costliest->total_ns ? weighted(group->total_ns, LEAST_SHOWN) < costliest->total_ns
                               : weighted(group->calls, LEAST_SHOWN) < costliest->calls;
}

static void add_field(Report *report, Table *section, const Field *field, size_t rows) {
    const Captures *captures = field->captures;
    const CallGroup *groups = field->values.groups.items;
    const char *name = field->name ? json_plain(&report->arena, str_from(field->name)) : NULL;
    bool all_differ =
        (int64_t)field->values.groups.count == captures->calls_read && field->values.groups.count > rows;
    size_t count = all_differ ? 1 : MIN(rows, field->values.groups.count);
    for (const CallGroup *group = groups; group < groups + count && !is_minor(group, groups); group++) {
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

static void warn_of_missing_calls(Report *report, const Captures *captures) {
    const ProbeTimes *probe = captures->probe;
    if (probe->keeping == KEPT_BIASED) {
        table_warn(report->table,
                   "The values of %s are not known: this trace has format 1, which past a limit "
                   "kept only the first and the slowest calls.",
                   probe->function);
    } else if (captures->calls_read < probe->calls) {
        table_warn(report->table, "The values of %s are %sfrom %s of its %s calls%s.", probe->function,
                   captures->weight > captures->calls_read ? "estimated " : "",
                   format_count((uint64_t)captures->calls_read).text,
                   format_count((uint64_t)probe->calls).text,
                   captures->calls_read < probe->kept ? "; `calls --group-by` reads all that were kept"
                                                      : ": no others were kept");
    }
}

/* Suggests the first field in which values both differ and repeat. */
static void suggest_next(Report *report, const FieldList *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        const Field *field = fields->items[i];
        if ((field->values.groups.count > 1 || !field->name) &&
            field->values.groups.items[0].kept_calls > 1) {
            report_next_in_scope(report, "calls", "--function %s --group-by %s",
                                 report_quote(report, field->captures->probe->function),
                                 report_quote(report, field->name
                                                          ? json_plain(&report->arena, str_from(field->name))
                                                          : "stack"));
            return;
        }
    }
}

void add_costly_values(Report *report, const ProbeSet *probes) {
    CapturesList list = choose_probes(report, probes);
    for (int64_t id = 0, round = 0; round <= (int64_t)list.count && (round == 0 || id); round++) {
        id = read_until_one_finishes(report, probes, &list, id);
    }
    FieldList fields = {0};
    for (Captures *captures = list.items; captures && captures < list.items + list.count; captures++) {
        bool is_biased = captures->probe->keeping == KEPT_BIASED;
        if (is_biased && captures->field_count) {
            warn_of_missing_calls(report, captures);
        }
        for (size_t i = 0; i < captures->field_count && !is_biased; i++) {
            rank_values(&captures->fields[i]);
            vector_push(&fields, &captures->fields[i]);
        }
    }
    vector_sort(&fields, by_explained_time);
    suggest_next(report, &fields);
    size_t most_rows = trace_has_source(report->trace, "aggregates") ? MOST_ROWS_BESIDE_SCRIPTS : MOST_ROWS;
    Table *section = fields.count ? open_section(report) : NULL;
    for (size_t i = 0; i < fields.count; i++) {
        size_t room = most_rows - table_row_count(section), later = fields.count - i - 1;
        if (room) {
            /* Each later field is owed a row, but the first has all of its own if it explains something. */
            size_t rows = i == 0 && (fields.items[0]->explained_ns > 0 || !later) ? room
                          : room > later                                          ? room - later
                                                                                  : 1;
            add_field(report, section, fields.items[i], MIN(rows, (size_t)MOST_ROWS_OF_A_FIELD));
            warn_of_missing_calls(report, fields.items[i]->captures);
        } else {
            table_omit(section, 1);
        }
    }
    for (size_t i = 0; i < list.count; i++) {
        for (size_t k = 0; k < list.items[i].field_count; k++) {
            call_groups_free(&list.items[i].fields[k].values);
        }
    }
    vector_free(&fields);
    vector_free(&list);
}
