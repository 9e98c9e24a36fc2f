/* `calls`: the slowest single calls or, with --group-by, their sums. */
#include "base/json.h"
#include "base/json_reader.h"
#include "base/suggest.h"
#include "base/units.h"
#include "report/analysis/calls/call_groups.h"
#include "report/analysis/calls/kept_calls.h"
#include "report/analysis/calls/probe_times.h"
#include "report/analysis/stacks/blame.h"
#include "report/views/view.h"
#include "report/wording/stack_words.h"
#include "report/wording/warnings.h"

/* The rows of `calls --group-by`. */

enum { MOST_KEYS = 8, MOST_FIELDS_LISTED = 20 };

/* What every call has. A captured field of the same name comes first. */
typedef enum {
    KEY_STACK,
    KEY_CALLER,
    KEY_FUNCTION,
    KEY_THREAD,
    KEY_PROCESS,
    KEY_PROGRAM,
    KEY_OUTCOME,
    KEY_FIELD
} KeyKind;
static const char *const built_in_keys[] = {"stack",   "caller",  "function", "thread",
                                            "process", "program", "outcome"};

typedef struct {
    Str name;
    Str quoted; /* as JSON, without the closing quote */
    KeyKind kind;
    bool found;
} Key;

typedef struct {
    Report *report;
    Key keys[MOST_KEYS];
    size_t key_count;
    StrMap fields_seen;
    IntMap stack_texts;
    uint64_t calls;
} Grouping;

static void add_key(Grouping *grouping, Str name) {
    Key key = {.name = name, .kind = KEY_STACK};
    while (key.kind < KEY_FIELD && !str_equal(name, str_from(built_in_keys[key.kind]))) {
        key.kind++;
    }
    Text quoted = {0};
    json_string(&quoted, name);
    key.quoted = (Str){arena_str(&grouping->report->arena, text_str(&quoted)) + 1, quoted.size - 2};
    text_free(&quoted);
    grouping->keys[grouping->key_count++] = key;
}

static Str stack_as_json(Grouping *grouping, const KeptCall *call, KeyKind kind) {
    int64_t stack_id = kept_call_stack(call);
    uint64_t *known = int_map_slot(&grouping->stack_texts,
                                   hash_mix((uint64_t)stack_id, (uint64_t)call->probe->id << 1 | kind));
    if (!*known) {
        const CatalogStack *stack = catalog_stack(call->scope->catalog, stack_id);
        Text text = {0}, json = {0};
        if (kind == KEY_STACK) {
            append_stack(&text, stack);
        } else {
            append_callers(&text, stack, call->probe->function, 1);
        }
        json_string(&json, text_str(&text));
        *known = (uintptr_t)arena_str(&grouping->report->arena, text_str(&json));
        text_free(&text);
        text_free(&json);
    }
    return str_from((const char *)*known);
}

/* Appends the call's value for the key as JSON; false if it has none. */
static bool append_value(Grouping *grouping, const KeptCall *call, const Key *key, Text *out) {
    Str value;
    if (kept_call_field(call, key->quoted, &value)) {
        text_append(out, value);
    } else if (key->kind == KEY_THREAD) {
        text_i64(out, catalog_thread(call->scope->catalog, call->thread_id)->tid);
    } else if (key->kind == KEY_PROCESS) {
        text_i64(out, catalog_thread(call->scope->catalog, call->thread_id)->process->pid);
    } else if (key->kind == KEY_PROGRAM) {
        json_string(out, str_from(catalog_thread(call->scope->catalog, call->thread_id)->process->name));
    } else if (key->kind == KEY_OUTCOME || key->kind == KEY_FUNCTION) {
        json_string(out,
                    str_from(key->kind == KEY_OUTCOME ? kept_call_outcome(call) : call->probe->function));
    } else if (key->kind != KEY_FIELD && kept_call_stack(call)) {
        text_append(out, stack_as_json(grouping, call, key->kind));
    } else {
        return false;
    }
    return true;
}

static void note_fields(Grouping *grouping, const KeptCall *call) {
    Str fields = kept_call_fields(call);
    for (Str key, value;
         grouping->fields_seen.count < MOST_FIELDS_LISTED && json_next_member(&fields, &key, &value);) {
        str_map_slot(&grouping->fields_seen, str_slice(key, 1, key.size - 1));
    }
}

/* A group's key is the JSON array of its values. */
static void group_calls(Grouping *grouping, const ProbeSet *probes, CallGroups *groups) {
    Text values = {0};
    for (KeptCall call = kept_calls(grouping->report->scope, probes); kept_call_next(&call);
         grouping->calls++) {
        bool has_all = true;
        text_truncate(&values, 0);
        for (size_t i = 0; i < grouping->key_count; i++) {
            text_char(&values, i ? ',' : '[');
            bool has_value = append_value(grouping, &call, &grouping->keys[i], &values);
            grouping->keys[i].found |= has_value;
            has_all &= has_value;
        }
        if (has_all) {
            call_groups_add(groups, &call, text_str(&values));
        } else if (groups->groups.count == 0) {
            note_fields(grouping, &call);
        }
    }
    text_free(&values);
}

static bool refuse_key(const Grouping *grouping, const Key *key) {
    Error *error = grouping->report->error;
    if (key->kind != KEY_FIELD) {
        return error_set(error,
                         "none of these calls has a stack. Record with one: -p \"FUNCTION { stack }\"");
    }
    Suggestions near = suggest_for(key->name);
    Text choices = {0};
    for (size_t i = 0; i < grouping->fields_seen.capacity; i++) {
        Str field = grouping->fields_seen.entries[i].key;
        if (field.data) {
            suggest_offer(&near, field);
            text_printf(&choices, "%.*s, ", STR_ARG(field));
        }
    }
    for (size_t i = 0; i < COUNT_OF(built_in_keys); i++) {
        suggest_offer(&near, str_from(built_in_keys[i]));
        text_printf(&choices, "%s%s", i ? ", " : "", built_in_keys[i]);
    }
    error_usage(error, "none of these calls captured `%.*s`%s\n--group-by takes: %s", STR_ARG(key->name),
                suggest_phrase(&near), text_cstr(&choices));
    text_free(&choices);
    return false;
}

static void add_group_columns(const Grouping *grouping) {
    static const char *const own_names[] = {"calls",       "self_ns",    "total_ns",  "mean_ns",
                                            "max_ns",      "slowest_id", "function",  "module",
                                            "called_from", "trace",      "kept_calls"};
    Report *report = grouping->report;
    table_column(report->table, "calls", "Calls", COLUMN_COUNT);
    table_column(report->table, "total_ns", "Total", COLUMN_NS);
    table_column(report->table, "mean_ns", "Mean", COLUMN_NS);
    table_column(report->table, "max_ns", "Max", COLUMN_NS);
    table_column(report->table, "slowest_id", NULL, COLUMN_PLAIN);
    table_column(report->table, "function", "Function", COLUMN_FUNCTION);
    table_column(report->table, "module", NULL, COLUMN_PLAIN);
    for (size_t i = 0; i < grouping->key_count; i++) {
        const Key *key = &grouping->keys[i];
        const char *name = arena_str(&report->arena, key->name);
        bool is_taken = wildcard_match_any(name, own_names, COUNT_OF(own_names));
        table_column(report->table, is_taken ? arena_printf(&report->arena, "fields.%s", name) : name,
                     key->kind == KEY_FUNCTION ? NULL : name,
                     key->kind <= KEY_CALLER ? COLUMN_FUNCTION : COLUMN_JSON);
    }
    table_column(report->table, "called_from", NULL, COLUMN_FUNCTION);
    table_column(report->table, "kept_calls", NULL, COLUMN_COUNT);
    table_column(report->table, "self_ns", NULL, COLUMN_NS);
}

static void add_group_row(const Grouping *grouping, const CallGroup *group) {
    Table *table = grouping->report->table;
    bool is_known = group->probe->keeping != KEPT_BIASED;
    table_known(table, is_known, group->calls);
    table_known(table, is_known && group->timed_calls > 0, group->total_ns);
    table_known(table, is_known && group->timed_calls > 0, group->total_ns / MAX(group->timed_calls, 1));
    table_known(table, group->timed_calls > 0, group->max_ns);
    table_integer(table, group->slowest_id);
    table_text(table, group->probe->function);
    table_text(table, group->probe->module);
    Str rest = group->key, value;
    bool shows_stack = false;
    for (size_t i = 0; i < grouping->key_count; i++) {
        table_json(table, json_next_item(&rest, &value) ? value : STR("null"));
        shows_stack |= grouping->keys[i].kind <= KEY_CALLER;
    }
    table_group_caller(table, grouping->report->scope->catalog, group);
    table_integer(table, group->kept_calls);
    bool has_self = is_known && group->timed_calls > 0 && !group->lacks_self_time;
    table_known(table, has_self, group->self_ns);
    if (has_self && group->self_ns != group->total_ns) {
        table_heading(table, "self_ns", "Self");
    }
    if (!is_known || group->kept_calls != group->calls) {
        table_heading(table, "kept_calls", "Kept");
    }
    report_names_stack(grouping->report, group->stack_id, group->stack_calls);
    if (group->stack_id && !shows_stack) {
        table_heading(table, "called_from", "Called from");
    }
}

static void add_rows(const Grouping *grouping, CallGroups *groups) {
    Report *report = grouping->report;
    call_groups_sort(groups);
    add_group_columns(grouping);
    int64_t calls = 0;
    bool is_biased = false;
    for (size_t i = 0; i < groups->groups.count; i++) {
        amount_add(&calls, groups->groups.items[i].calls);
        is_biased |= groups->groups.items[i].probe->keeping == KEPT_BIASED;
        if (report_has_room(report)) {
            add_group_row(grouping, &groups->groups.items[i]);
        }
    }
    report_title(report, "%s by %s, the commonest first",
                 is_biased ? "The kept calls" : format_counted((uint64_t)calls, "call").text,
                 report->request->group_by);
    if (groups->groups.count && groups->groups.items[0].timed_calls) {
        report_next(report, "explain", "--call %lld", (long long)groups->groups.items[0].slowest_id);
    }
}

/* A capture's own text may hold commas, inside brackets. */
static bool read_keys(Grouping *grouping, Str list) {
    int depth = 0;
    for (size_t start = 0, i = 0; i <= list.size; i++) {
        depth += (list.data[i] == '(' || list.data[i] == '[') - (list.data[i] == ')' || list.data[i] == ']');
        if (i == list.size || (list.data[i] == ',' && depth == 0)) {
            if (grouping->key_count == MOST_KEYS) {
                return error_usage(grouping->report->error, "--group-by takes at most %d fields.", MOST_KEYS);
            }
            add_key(grouping, str_trim(str_slice(list, start, i)));
            start = i + 1;
        }
    }
    return true;
}

static bool list_grouped_calls(Report *report, const ProbeSet *probes) {
    Grouping grouping = {.report = report};
    CallGroups groups = {0};
    bool done = read_keys(&grouping, str_from(report->request->group_by));
    if (done) {
        group_calls(&grouping, probes, &groups);
    }
    for (size_t i = 0; done && grouping.calls && i < grouping.key_count; i++) {
        done = grouping.keys[i].found || refuse_key(&grouping, &grouping.keys[i]);
    }
    if (done) {
        add_rows(&grouping, &groups);
    }
    call_groups_free(&groups);
    str_map_free(&grouping.fields_seen);
    int_map_free(&grouping.stack_texts);
    return done;
}

enum { MOST_CALLS_LISTED = 5000000 };

typedef struct {
    int64_t id, duration_ns;
} Ranked;

typedef struct {
    VECTOR(Ranked) slowest;
    uint64_t count;
    int64_t weight;
} Ranking;

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns) : COMPARE(a->id, b->id);
}

static int compare_ids(const void *left, const void *right) {
    return COMPARE(((const Ranked *)left)->id, ((const Ranked *)right)->id);
}

static void cut_ranking(Ranking *ranking, size_t most) {
    vector_sort(&ranking->slowest, compare_ranked);
    ranking->slowest.count = MIN(ranking->slowest.count, most);
}

static Ranking rank_calls(Report *report, const ProbeSet *probes, size_t most) {
    Ranking ranking = {0};
    int64_t to_beat_ns = -1;
    for (KeptCall call = kept_calls(report->scope, probes); kept_call_next(&call); ranking.count++) {
        amount_add(&ranking.weight, call.weight);
        if (call.duration_ns > to_beat_ns) {
            vector_push(&ranking.slowest, (Ranked){call.id, call.duration_ns});
        }
        if (ranking.slowest.count == 2 * most) {
            cut_ranking(&ranking, most);
            to_beat_ns = vector_last(&ranking.slowest)->duration_ns;
        }
    }
    cut_ranking(&ranking, most);
    return ranking;
}

static void add_columns(Table *table) {
    table_column(table, "id", "ID", COLUMN_PLAIN);
    table_column(table, "duration_ns", "Duration", COLUMN_NS);
    table_column(table, "start_ns", "Start", COLUMN_NS);
    table_column(table, "pid", NULL, COLUMN_PLAIN);
    table_column(table, "tid", "TID", COLUMN_PLAIN);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", NULL, COLUMN_PLAIN);
    table_column(table, "outcome", NULL, COLUMN_PLAIN);
    table_column(table, "parent_id", NULL, COLUMN_PLAIN);
    table_column(table, "stack_id", NULL, COLUMN_PLAIN);
    table_column(table, "fields", NULL, COLUMN_JSON);
    table_column(table, "caller", NULL, COLUMN_FUNCTION);
    table_column(table, "weight", NULL, COLUMN_COUNT);
    table_column(table, "self_ns", NULL, COLUMN_NS);
    table_spare(table, "start_ns");
    table_spare(table, "tid");
}

static void add_row(Report *report, const KeptCall *call) {
    Table *table = report->table;
    const CatalogThread *thread = catalog_thread(report->scope->catalog, call->thread_id);
    const char *outcome = kept_call_outcome(call);
    Str fields = kept_call_fields(call);
    int64_t stack_id = kept_call_stack(call);
    Text caller = {0};
    if (stack_id) {
        append_callers(&caller, catalog_stack(report->scope->catalog, stack_id), call->probe->function, 2);
        table_heading(table, "caller", "Called from");
        report_names_stack(report, stack_id, 1);
    }
    if (fields.size > 2) {
        table_heading(table, "fields", "Fields");
    }
    if (strcmp(outcome, "returned") != 0) {
        table_heading(table, "outcome", "Outcome");
    }
    table_integer(table, call->id);
    table_known(table, call->has_duration, call->duration_ns);
    table_integer(table, call->start_ns);
    table_integer(table, thread->process->pid);
    table_integer(table, thread->tid);
    table_text(table, call->probe->function);
    table_text(table, call->probe->module);
    table_text(table, outcome);
    table_known(table, kept_call_parent(call) != 0, kept_call_parent(call));
    table_known(table, stack_id != 0, stack_id);
    table_str(table, fields.size ? fields : STR("{}"));
    table_text(table, caller.data);
    table_known(table, call->probe->keeping != KEPT_BIASED, call->weight);
    int64_t self_ns = kept_call_self_ns(call);
    table_known(table, self_ns >= 0, self_ns);
    if (self_ns >= 0 && self_ns != call->duration_ns) {
        table_heading(table, "self_ns", "Self");
    }
    text_free(&caller);
}

static void suggest_next(Report *report, const KeptCall *slowest) {
    if (slowest->has_duration) {
        report_next(report, "explain", "--call %lld", (long long)slowest->id);
    }
    Str fields = kept_call_fields(slowest), key, value;
    if (json_next_member(&fields, &key, &value)) {
        report_next_in_scope(report, "calls", "--group-by %s",
                             report_quote(report, json_plain(&report->arena, key)));
    }
}

static bool list_slowest(Report *report, const ProbeSet *probes) {
    size_t most = report->limit ? MIN(report->limit, (size_t)MOST_CALLS_LISTED) : MOST_CALLS_LISTED;
    Ranking ranking = rank_calls(report, probes, most);
    if (ranking.count > most && most == MOST_CALLS_LISTED) {
        vector_free(&ranking.slowest);
        return error_set(report->error,
                         "%s calls are more than the %s that can be listed, sorted or bounded at once.\n"
                         "Narrow them with --function, --from or --to, or ask with `sonde sql`.",
                         format_count(ranking.count).text, format_count(most).text);
    }
    if ((uint64_t)ranking.weight > ranking.count) {
        report_title(report, "%s kept of about %s, the slowest first",
                     format_counted(ranking.count, "call").text, format_count((uint64_t)ranking.weight).text);
    } else {
        report_title(report, "%s, the slowest first", format_counted(ranking.count, "call").text);
    }
    add_columns(report->table);
    KeptCall call = kept_call_finder(report->scope, probes);
    if (ranking.slowest.count && kept_call_find(&call, ranking.slowest.items->id)) {
        suggest_next(report, &call);
    }
    vector_sort(&ranking.slowest,
                compare_ids); /* reading many calls in any other order takes twice as long */
    for (size_t i = 0; i < ranking.slowest.count && kept_call_find(&call, ranking.slowest.items[i].id); i++) {
        add_row(report, &call);
    }
    cursor_close(&call.row);
    table_omit(report->table, ranking.count - ranking.slowest.count);
    vector_free(&ranking.slowest);
    return table_sort(report->table, STR("duration_ns"), report->error);
}

bool view_calls(Report *report) {
    ProbeSet probes = probe_set_load(report->scope);
    warn_about_kept_calls(report->table, report->scope);
    warn_about_probes(report->table, &probes);
    bool done =
        report->request->group_by ? list_grouped_calls(report, &probes) : list_slowest(report, &probes);
    probe_set_free(&probes);
    return done;
}
