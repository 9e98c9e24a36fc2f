/* `explain`: where one call's wall time went, beside the usual call of that function. */
#include "base/json_reader.h"
#include "base/map.h"
#include "base/units.h"
#include "report/analysis/calls/call_parts.h"
#include "report/analysis/spans.h"
#include "report/analysis/stacks/blame.h"
#include "report/table/shorten.h"
#include "report/views/view.h"
#include "report/wording/open_scope.h"
#include "report/wording/path_words.h"
#include "report/wording/stack_words.h"
#include "report/wording/warnings.h"

/* For `explain`, what held up a call: who ended its longest waits, and what that thread or
 * the process's other threads were doing until then. */

enum { MOST_WAITS = 3, MOST_ACTIVITIES = 4, CALLERS_SHOWN = 3 };

typedef struct {
    Span span;
    const CatalogStack *stack, *waker_stack;
    const CatalogThread *waker; /* NULL if it is not known */
} Wait;

typedef struct {
    const CatalogThread *thread;
    const CatalogStack *stack;
    const char *state;
    int64_t time_ns;
} Activity;

typedef VECTOR(Activity) Activities;

static void add_activities(Activities *activities, Scope *scope, const Wait *wait, ProfileKind kind) {
    const CatalogThread *waiter = catalog_thread(scope->catalog, wait->span.thread_id);
    Profile profile = profile_load(scope, kind, NULL);
    IntMap places = {0};
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        bool matters = wait->waker ? entry->thread == wait->waker
                                   : entry->thread != waiter && entry->thread->process == waiter->process;
        if (!matters) {
            continue;
        }
        uint64_t *place = int_map_slot(
            &places, hash_mix((uint64_t)entry->thread->id, blamed_function(entry->stack)->index));
        if (!*place) {
            const char *state = kind == PROFILE_CPU           ? "running"
                                : entry->idle && !wait->waker ? "idle"
                                                              : "waiting";
            vector_push(activities, (Activity){entry->thread, entry->stack, state, 0});
            *place = activities->count;
        }
        activities->items[*place - 1].time_ns += entry->weight;
    }
    int_map_free(&places);
    profile_free(&profile);
}

/* What ran comes before what only waited, and that before what was idle. */
static int compare_activities(const void *left, const void *right) {
    const Activity *a = left, *b = right;
    int order = COMPARE(strcmp(a->state, "idle") == 0, strcmp(b->state, "idle") == 0);
    order = order ? order : strcmp(a->state, b->state);
    return order                      ? order
           : a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                      : COMPARE(a->thread->id, b->thread->id);
}

static void add_row(Table *section, const Wait *wait, const Activity *activity) {
    Text callers = {0};
    append_callers(&callers, activity->stack, NULL, CALLERS_SHOWN);
    table_text(section, blamed_function(wait->stack)->label);
    table_integer(section, wait->span.end_ns - wait->span.start_ns);
    table_text(section, activity->thread->process->name);
    table_integer(section, activity->thread->tid);
    table_text(section, activity->state);
    table_known(section, activity->time_ns > 0, activity->time_ns);
    table_text(section, blamed_function(activity->stack)->label);
    table_str(section, text_str(&callers));
    text_free(&callers);
}

static Table *open_section(Table *table) {
    Table *section = table_section(table, "meanwhile");
    if (table_row_count(section) == 0) {
        table_title(section, "While it waited, its waker or else the other threads were:");
        table_column(section, "wait_function", "Wait in", COLUMN_FUNCTION);
        table_column(section, "wait_ns", "Of", COLUMN_NS);
        table_column(section, "process", NULL, COLUMN_PLAIN);
        table_column(section, "tid", "TID", COLUMN_PLAIN);
        table_column(section, "state", "State", COLUMN_PLAIN);
        table_column(section, "time_ns", "For", COLUMN_NS);
        table_column(section, "function", NULL, COLUMN_FUNCTION);
        table_column(section, "callers", "In", COLUMN_FUNCTION);
    }
    return section;
}

static void explain_wait(Table *table, Scope *scope, const Wait *wait) {
    Span on_all_threads = {0, wait->span.start_ns, wait->span.end_ns, 0};
    scope_narrow(scope, &(Spans){.items = &on_all_threads, .count = 1}, true);
    Activities activities = {0};
    add_activities(&activities, scope, wait, PROFILE_CPU);
    add_activities(&activities, scope, wait, PROFILE_WAITS);
    vector_sort(&activities, compare_activities);
    for (size_t i = 0; i < MIN(activities.count, (size_t)MOST_ACTIVITIES); i++) {
        if (i == 0 || activities.items[i].time_ns >= (wait->span.end_ns - wait->span.start_ns) / 20) {
            add_row(open_section(table), wait, &activities.items[i]);
        }
    }
    if (wait->waker) {
        add_row(open_section(table), wait, &(Activity){wait->waker, wait->waker_stack, "woke it", 0});
    } else if (activities.count == 0) {
        table_title(table, "No other thread of the process was seen during the wait in %s.",
                    blamed_function(wait->stack)->label);
    }
    vector_free(&activities);
}

/* Adds the section `meanwhile`, if the call spent a good part of its time waiting. Narrows the scope. */
static void add_meanwhile(Table *table, Scope *scope, Span call) {
    for (Cursor row = trace_select(
             scope->trace,
             "SELECT max(start_ns, %lld) AS since, min(start_ns + duration_ns, %lld) AS until, stack_id, "
             "waker_stack_id, waker_thread_id FROM t_wait WHERE thread_id = %lld AND until - since > %lld "
             "ORDER BY until - since DESC LIMIT %d",
             (long long)call.start_ns, (long long)call.end_ns, (long long)call.thread_id,
             (long long)(call.end_ns - call.start_ns) / 20, MOST_WAITS);
         cursor_next(&row);) {
        int64_t waker_id = cursor_integer(&row, 4);
        /* A timer or a device wakes a thread from whichever thread it interrupts, even the idle one. */
        const CatalogThread *waker = catalog_thread(scope->catalog, waker_id);
        Wait wait = {.span = {call.thread_id, cursor_amount(&row, 0), cursor_amount(&row, 1), 0},
                     .stack = catalog_stack(scope->catalog, cursor_integer(&row, 2)),
                     .waker_stack = catalog_stack(scope->catalog, cursor_integer(&row, 3)),
                     .waker = waker->tid && waker_id != call.thread_id ? waker : NULL};
        explain_wait(table, scope, &wait);
    }
}

/* Adds the sections `chain` and `path`, if other threads ended waits that took a good part of the call. */
static void add_chain(Table *table, Scope *scope, Span call) {
    if (!trace_select_integer(scope->trace,
                              "SELECT EXISTS(SELECT 1 FROM t_wait WHERE thread_id = %lld AND "
                              "coalesce(waker_thread_id, holder_thread_id))",
                              (long long)call.thread_id)) {
        return;
    }
    Histories *histories = histories_load(scope);
    CriticalPath path = {0};
    critical_path_follow(&path, histories, call);
    critical_path_finish(&path);
    int64_t least_ns = path.total_ns / 20;
    if (path.links.count && path.links.items[0].time_ns >= least_ns) {
        table_path_links(table, &path, least_ns);
        Table *section = table_section(table, "path");
        table_title(section, "At the end of that chain, the call's time went to:");
        table_path_steps(section, &path, least_ns);
    }
    critical_path_free(&path);
    histories_free(histories);
}

enum { FEWEST_SAMPLES = 5, MOST_CAUSES = 3 };

static const char *const kind_names[] = {"cpu", "wait", "ready", "unseen", "file", "disk", "call"};

typedef struct {
    Span span;
    int64_t id, duration_ns, weight;
} Peer;

typedef struct {
    Report *report;
    Scope *scope; /* of its own, to be narrowed at will */
    ProbeSet probes;
    Peer call;
    CallParts parts, usual;
    size_t peers;
} Explanation;

static Peer peer_of(const KeptCall *call) {
    return (Peer){{call->thread_id, call->start_ns, call->start_ns + kept_call_measured_ns(call), 0},
                  call->id,
                  call->duration_ns,
                  call->weight};
}

static void include(CallParts *parts, const Peer *call) {
    int_map_slot(&parts->ids, (uint64_t)call->id);
    vector_push(&parts->spans, call->span);
    amount_add(&parts->wall_ns, call->duration_ns);
}

static int compare_peers(const void *left, const void *right) {
    const Peer *a = left, *b = right;
    return a->duration_ns != b->duration_ns ? COMPARE(a->duration_ns, b->duration_ns) : COMPARE(a->id, b->id);
}

/* The usual call is the mean of the middle half of the others, by weight. Those that are measured count
 * equally, so a light call is included less often than the heaviest. */
static void choose_usual(Explanation *explanation) {
    if (explanation->parts.probe->keeping == KEPT_BIASED) {
        return;
    }
    VECTOR(Peer) peers = {0};
    int64_t total = 0, heaviest = 0;
    const char *condition =
        arena_printf(&explanation->report->arena, "probe_id = %lld AND id != %lld AND outcome = 0",
                     (long long)explanation->parts.probe->id, (long long)explanation->call.id);
    for (KeptCall call = kept_calls_where(explanation->scope, &explanation->probes, condition);
         kept_call_next(&call);) {
        vector_push(&peers, peer_of(&call));
        amount_add(&total, call.weight);
        heaviest = MAX(heaviest, call.weight);
    }
    vector_sort(&peers, compare_peers);
    explanation->peers = peers.count;
    int64_t passed = 0, next = total / 4;
    for (size_t i = 0; i < peers.count && next < total - total / 4; i++) {
        amount_add(&passed, peers.items[i].weight);
        if (passed > next) {
            include(&explanation->usual, &peers.items[i]);
            next += heaviest;
        }
    }
    vector_free(&peers);
}

static int64_t per_usual_call(const Explanation *explanation, int64_t total) {
    return total / (int64_t)MAX(explanation->usual.ids.count, 1);
}

static int64_t usual_time(const Explanation *explanation, const CallPart *part) {
    const CallPart *usual = call_parts_find(&explanation->usual, part->kind, part->name);
    return usual ? per_usual_call(explanation, usual->time_ns) : 0;
}

static const char *part_name(const CallPart *part) {
    return part->kind == PART_READY    ? "(waiting for a CPU)"
           : part->kind == PART_UNSEEN ? "(no sample or wait)"
                                       : part->name;
}

static void add_part_detail(Report *report, const CallPart *part) {
    Text detail = {0};
    if (part->is_self) {
        text_add(&detail, "its own code");
    } else if (part->operations) {
        text_add(&detail, part->operations);
    } else if (part->longest_fields) {
        const char *fields = json_readable(&report->arena, str_from(part->longest_fields));
        text_printf(&detail, "longest: call %lld%s%s", (long long)part->longest_id, fields[0] ? ", " : "",
                    fields);
    }
    for (size_t i = 0; i < part->chain.count; i++) {
        text_add(&detail, i ? " > " : part->chain.is_partial ? "mostly in " : "in ");
        text_add(&detail, part->chain.functions[i]->label);
    }
    table_text(report->table, detail.data);
    text_free(&detail);
}

static int compare_parts(const void *left, const void *right) {
    const CallPart *a = left, *b = right;
    int order = COMPARE(a->kind > PART_UNSEEN, b->kind > PART_UNSEEN);
    return order                      ? order
           : a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                      : strcmp(part_name(a), part_name(b));
}

static void name_causes(const Explanation *explanation, int64_t extra_ns, Text *out) {
    static const char *const verbs[] = {"of CPU in ", "waiting in ", "", ""};
    size_t named = 0;
    for (size_t i = 0; i < explanation->parts.parts.count && named < MOST_CAUSES; i++) {
        const CallPart *part = &explanation->parts.parts.items[i];
        int64_t more_ns = part->time_ns - usual_time(explanation, part);
        if (part->kind <= PART_UNSEEN && more_ns > extra_ns / 10) {
            text_printf(out, "%s %s %s%s", named++ ? "," : ":", format_duration(more_ns).text,
                        verbs[part->kind], shorten_name(&explanation->report->arena, part_name(part)));
        }
    }
}

static void compare_with_usual(const Explanation *explanation) {
    Table *table = explanation->report->table;
    if (explanation->peers == 0) {
        table_title(table, "No %s call of it was kept, so there is no usual call to compare with.",
                    explanation->parts.probe->keeping == KEPT_BIASED ? "typical" : "other");
        return;
    }
    int64_t usual_ns = per_usual_call(explanation, explanation->usual.wall_ns);
    int64_t extra_ns = explanation->call.duration_ns - usual_ns;
    Text verdict = {0};
    if (extra_ns > usual_ns / 5) {
        text_printf(&verdict, "This one took %s more", format_duration(extra_ns).text);
        name_causes(explanation, extra_ns, &verdict);
    } else {
        text_add(&verdict, extra_ns < -usual_ns / 5 ? "This one was quicker" : "This one is much like it");
    }
    table_title(table, "The usual call, among %s, takes %s. %s.",
                format_counted(explanation->peers, "other").text, format_duration(usual_ns).text,
                verdict.data);
    text_free(&verdict);
}

/* One of many calls has no title to name it. */
static void add_columns(const Explanation *explanation) {
    Table *table = explanation->report->table;
    if (explanation->report->many) {
        table_column(table, "call_id", "Call", COLUMN_PLAIN);
        table_column(table, "function", "Function", COLUMN_FUNCTION);
    }
    table_column(table, "kind", "Kind", COLUMN_PLAIN);
    table_column(table, "time_ns", "Time", COLUMN_NS);
    table_column(table, "percent", "Share", COLUMN_PERCENT);
    table_column(table, "usual_ns", explanation->peers ? "Usual" : NULL, COLUMN_NS);
    table_column(table, "extra_ns", explanation->peers ? "Extra" : NULL, COLUMN_NS);
    table_column(table, "count", "Count", COLUMN_COUNT);
    table_column(table, "name", "Where", COLUMN_FUNCTION);
    table_column(table, "detail", "Detail", COLUMN_FUNCTION);
    table_column(table, "estimated", NULL, COLUMN_PLAIN);
    table_spare(table, "count");
    table_spare(table, "usual_ns");
}

static void add_rows(const Explanation *explanation) {
    Report *report = explanation->report;
    Table *table = report->table;
    add_columns(explanation);
    bool has_overlap = false;
    for (size_t i = 0; i < explanation->parts.parts.count; i++) {
        const CallPart *part = &explanation->parts.parts.items[i];
        has_overlap |= part->kind > PART_UNSEEN;
        if (report->many) {
            table_integer(table, explanation->call.id);
            table_text(table, explanation->parts.probe->function);
        }
        table_text(table, kind_names[part->kind]);
        table_integer(table, part->time_ns);
        table_percent(table, part->time_ns, explanation->call.duration_ns);
        table_known(table, explanation->peers, usual_time(explanation, part));
        table_known(table, explanation->peers, part->time_ns - usual_time(explanation, part));
        table_known(table, part->count > 0, part->count);
        table_text(table, part_name(part));
        add_part_detail(report, part);
        table_integer(table, part->kind == PART_CPU ||
                                 (part->kind <= PART_UNSEEN && explanation->parts.is_estimated));
    }
    table_title(table, "Its CPU time is an estimate from %s%s.",
                format_counted((uint64_t)explanation->parts.samples, "sample").text,
                explanation->parts.is_estimated ? ", and its waits are estimates too" : "");
    if (has_overlap) {
        table_title(table, "The file, disk and call rows lie within the others, which add up to the whole.");
    }
}

static void add_warnings(const Explanation *explanation) {
    Report *report = explanation->report;
    const ProbeTimes *probe = explanation->parts.probe;
    bool has_samples = warn_about_source(report->table, report->scope, "samples");
    warn_about_source(report->table, report->scope, "waits");
    Profile cpu = profile_load(explanation->scope, PROFILE_CPU, NULL);
    warn_about_stacks(report->table, &cpu);
    profile_free(&cpu);
    const CallPart *first = explanation->parts.parts.count ? explanation->parts.parts.items : NULL;
    if (has_samples && explanation->parts.samples < FEWEST_SAMPLES && first && first->kind != PART_WAIT) {
        table_warn(report->table,
                   "%s fell in this call, too few to split its CPU time. `report tree --during %s` sums all "
                   "its calls.",
                   format_counted((uint64_t)explanation->parts.samples, "sample").text,
                   report_quote(report, probe->function));
    }
    warn_about_kept_calls(report->table, explanation->scope);
}

static void explain(Explanation *explanation, const KeptCall *call) {
    Report *report = explanation->report;
    const char *outcome = kept_call_outcome(call),
               *fields = json_readable(&report->arena, kept_call_fields(call));
    table_title(report->table, "Call %lld of %s%s%s%s took %s, from %s on thread %lld%s%s.",
                (long long)call->id, shorten_name(&report->arena, call->probe->function),
                fields[0] ? " (" : "", fields, fields[0] ? ")" : "", format_duration(call->duration_ns).text,
                format_duration(call->start_ns).text,
                (long long)catalog_thread(call->scope->catalog, call->thread_id)->tid,
                strcmp(outcome, "returned") == 0 ? "" : ", and was ",
                strcmp(outcome, "returned") == 0 ? "" : outcome);
    explanation->call = peer_of(call);
    explanation->parts.probe = explanation->usual.probe = call->probe;
    include(&explanation->parts, &explanation->call);
    choose_usual(explanation);
    call_parts_measure(&explanation->usual, explanation->scope, &explanation->probes);
    call_parts_measure(&explanation->parts, explanation->scope, &explanation->probes);
    vector_sort(&explanation->parts.parts, compare_parts);
    compare_with_usual(explanation);
    add_rows(explanation);
    add_warnings(explanation);
    add_meanwhile(report->table, explanation->scope, explanation->call.span);
    add_chain(report->table, explanation->scope, explanation->call.span);
    report_next(report, "tree", "--call %lld", (long long)call->id);
    report_next(report, "timeline", "--call %lld --all-threads", (long long)call->id);
}

static int64_t slowest_in_scope(Scope *scope) {
    ProbeSet probes = probe_set_load(scope);
    Peer slowest = {.duration_ns = -1};
    for (KeptCall call = kept_calls(scope, &probes); kept_call_next(&call);) {
        slowest = call.has_duration && call.duration_ns > slowest.duration_ns ? peer_of(&call) : slowest;
    }
    probe_set_free(&probes);
    return slowest.id;
}

static bool is_in_group(const Scope *scope, int64_t call_id) {
    return call_id && scope_group_has(scope, trace_select_integer(
                                                 scope->trace, "SELECT thread_id FROM t_call WHERE id = %lld",
                                                 (long long)call_id));
}

bool view_explain(Report *report) {
    /* The other filters choose the call, whose parts must still add up to its duration. */
    const Filters folding = {.folded = report->request->filters.folded,
                             .native = report->request->filters.native};
    int64_t id = report->request->filters.call ? (int64_t)report->request->filters.call
                                               : slowest_in_scope(report->scope);
    /* A kernel's trace has no calls, but its chains of wake-ups say why a stretch of time was slow. */
    if (id == 0 &&
        trace_select_integer(report->trace, "SELECT NOT EXISTS(SELECT 1 FROM t_probe) AND EXISTS(SELECT 1 "
                                            "FROM t_wait WHERE waker_thread_id)")) {
        table_warn(report->table, "The trace has no calls, so this explains a thread's time, as `path` does. "
                                  "Choose another with --thread, --from and --to.");
        return view_path(report);
    }
    if (report->scope->group && !is_in_group(report->scope, id)) {
        add_columns(&(Explanation){.report = report});
        return true;
    }
    if (id == 0) {
        return error_set(report->error,
                         "%s has no timed call to explain%s.\nRecord with a probe: -p \"MODULE!FUNCTION\"",
                         trace_path(report->trace), scope_is_whole(report->scope) ? "" : " in this scope");
    }
    Explanation explanation = {.report = report,
                               .scope = scope_open(trace_path(report->trace), &folding, report->error)};
    if (!explanation.scope) {
        return false;
    }
    explanation.probes = probe_set_load(explanation.scope);
    KeptCall call = kept_call_finder(explanation.scope, &explanation.probes);
    bool done = kept_call_find(&call, id) && call.has_duration;
    if (done) {
        explain(&explanation, &call);
    } else {
        error_set(report->error,
                  "call %lld has no duration: it is a hit, a span that did not reach its end, or a call that "
                  "was probed at entry only.\nProbe its caller, and explain that.",
                  (long long)id);
    }
    if (report->request->filters.excluded.count) {
        table_warn(report->table, "--exclude only chooses the call to explain, all of whose time is shown.");
    }
    *scope_effects(report->scope) = (SlicingEffects){true, scope_effects(explanation.scope)->has_folded};
    done = trace_ok(explanation.scope->trace, report->error) && done;
    call_parts_free(&explanation.parts);
    call_parts_free(&explanation.usual);
    probe_set_free(&explanation.probes);
    scope_close(explanation.scope);
    return done;
}
