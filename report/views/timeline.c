/* `timeline`: what each thread did, span by span. A long stretch of one activity is a span of its own.
 * Shorter ones are gathered into slices, each named after its main activity, and like slices are joined. */
#include "base/map.h"
#include "base/units.h"
#include "report/analysis/calls/kept_calls.h"
#include "report/analysis/events/marks.h"
#include "report/analysis/stacks/blame.h"
#include "report/views/view.h"
#include "report/wording/warnings.h"

enum { FINEST_SLICES = 400, THREADS_THAT_MUST_FIT = 4 };

typedef enum { RUNNING, WAITING, IDLE, IN_CALL } State;
static const char *const state_names[] = {"running", "waiting", "idle", "in call"};

typedef struct {
    const CatalogThread *thread;
    int64_t thread_cpu_ns; /* for ordering threads */
    int64_t start_ns, end_ns;
    State state;
    const char *function, *module; /* equal functions have the same pointer */
    int64_t main_ns;               /* how much of the span this activity had */
    int64_t call_id;
} Activity;

typedef VECTOR(Activity) Activities;

typedef struct {
    Scope *scope;
    ProfileKind kind;
    Activities activities;
    IntMap cpu_by_thread;
} Timeline;

static void add_activity(Timeline *timeline, Activity activity) {
    const Filters *filters = timeline->scope->filters;
    activity.start_ns = MAX(activity.start_ns, filters->from_ns);
    activity.end_ns = MIN(activity.end_ns, filters->to_ns ? filters->to_ns : TRACE_LARGEST_AMOUNT);
    activity.main_ns = activity.end_ns - activity.start_ns;
    if (activity.main_ns > 0) {
        vector_push(&timeline->activities, activity);
        amount_add((int64_t *)int_map_slot(&timeline->cpu_by_thread, (uint64_t)activity.thread->id),
                   activity.state == RUNNING || activity.state == IN_CALL ? activity.main_ns : 0);
    }
}

/* A sample stands for the time since the one before it. */
static void add_event(void *context, const ProfileEvent *event) {
    Timeline *timeline = context;
    const CatalogThread *thread = catalog_thread(timeline->scope->catalog, event->thread_id);
    const CatalogStack *stack = catalog_stack(timeline->scope->catalog, event->stack_id);
    const CatalogFunction *function = blamed_function(stack);
    bool is_wait = timeline->kind == PROFILE_WAITS;
    State state = !is_wait ? RUNNING : profile_wait_is_idle(timeline->scope, event) ? IDLE : WAITING;
    /* What a sample stands for in calls that were not kept did not happen just before it. */
    int64_t sampled_ns =
        event->weight / scope_weight(timeline->scope, event->thread_id, event->time_ns, 0, event->stack_id);
    sampled_ns = scope_overlap(timeline->scope, event->thread_id, event->time_ns - sampled_ns, sampled_ns,
                               event->stack_id);
    add_activity(
        timeline,
        (Activity){.thread = thread,
                   .start_ns = event->time_ns - (is_wait ? 0 : sampled_ns),
                   .end_ns = event->time_ns + event->duration_ns,
                   .state = state,
                   .function = function->name || !function->module ? function->label : function->module->name,
                   .module = catalog_module_name(function),
                   .call_id = event->call_id});
}

/* Without samples, the outermost probed calls are all that is known. */
static void add_calls(Timeline *timeline, const ProbeSet *probes) {
    for (KeptCall call = kept_calls_where(timeline->scope, probes, "parent_id IS NULL");
         kept_call_next(&call);) {
        add_activity(timeline, (Activity){.thread = catalog_thread(timeline->scope->catalog, call.thread_id),
                                          .start_ns = call.start_ns,
                                          .end_ns = call.start_ns + call.duration_ns,
                                          .state = IN_CALL,
                                          .function = call.probe->function,
                                          .module = call.probe->module,
                                          .call_id = call.id});
    }
}

static int compare_activities(const void *left, const void *right) {
    const Activity *a = left, *b = right;
    if (a->thread != b->thread) {
        int order = COMPARE(b->thread_cpu_ns, a->thread_cpu_ns);
        return order ? order : COMPARE(a->thread->id, b->thread->id);
    }
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->end_ns, b->end_ns);
}

static bool follows(const Activity *span, const Activity *next, int64_t longest_gap_ns) {
    return span->thread == next->thread && next->start_ns - span->end_ns <= longest_gap_ns;
}

static void append_span(Activities *spans, Activity next, int64_t longest_gap_ns) {
    Activity *last = spans->count ? vector_last(spans) : NULL;
    if (!last || !follows(last, &next, longest_gap_ns) || last->state != next.state ||
        last->function != next.function) {
        vector_push(spans, next);
        return;
    }
    last->end_ns = MAX(last->end_ns, next.end_ns);
    last->call_id = next.call_id == last->call_id ? last->call_id : 0;
    amount_add(&last->main_ns, next.main_ns);
}

static Activity sum_up_slice(const Activity *first, const Activity *end) {
    IntMap times = {0};
    Activity slice = *first;
    int64_t end_ns = 0;
    for (const Activity *activity = first; activity < end; activity++) {
        int64_t *time = (int64_t *)int_map_slot(&times, (uintptr_t)activity->function << 2 | activity->state);
        amount_add(time, activity->main_ns);
        end_ns = MAX(end_ns, activity->end_ns);
        if (*time > slice.main_ns) {
            slice = *activity;
            slice.main_ns = *time;
            slice.call_id = 0;
        }
    }
    int_map_free(&times);
    slice.start_ns = first->start_ns;
    slice.end_ns = end_ns;
    return slice;
}

static Activities gather(const Activities *runs, int64_t slice_ns) {
    Activities spans = {0};
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        const Activity *items = runs->items;
        for (end = first + 1; end < runs->count && follows(&items[end - 1], &items[end], slice_ns) &&
                              items[end - 1].end_ns - items[first].start_ns < slice_ns &&
                              items[end].main_ns < slice_ns;) {
            end++;
        }
        Activity slice = sum_up_slice(&items[first], &items[end]);
        if (slice.end_ns - slice.start_ns < slice_ns / 2 && spans.count &&
            follows(vector_last(&spans), &slice, slice_ns / 8) && vector_last(&spans)->state == slice.state) {
            vector_last(&spans)->end_ns = MAX(vector_last(&spans)->end_ns, slice.end_ns);
        } else {
            append_span(&spans, slice, slice_ns);
        }
    }
    return spans;
}

static bool fits(const Activities *spans, size_t limit) {
    size_t threads = 0;
    for (size_t i = 0; i < MIN(spans->count, limit); i++) {
        threads += i + 1 == spans->count || spans->items[i].thread != spans->items[i + 1].thread;
    }
    return !limit || spans->count <= limit || threads >= THREADS_THAT_MUST_FIT;
}

/* Slices grow until the busiest threads' spans fit the limit. Gives their length. */
static int64_t fit_spans(Timeline *timeline, size_t limit) {
    Activities runs = {0};
    int64_t first_ns = INT64_MAX, last_ns = 0;
    for (size_t i = 0; i < timeline->activities.count; i++) {
        Activity *activity = &timeline->activities.items[i];
        activity->thread_cpu_ns =
            (int64_t)int_map_get(&timeline->cpu_by_thread, (uint64_t)activity->thread->id);
        first_ns = MIN(first_ns, activity->start_ns);
        last_ns = MAX(last_ns, activity->end_ns);
    }
    vector_sort(&timeline->activities, compare_activities);
    for (size_t i = 0; i < timeline->activities.count; i++) {
        Activity activity = timeline->activities.items[i];
        append_span(&runs, activity, activity.state == RUNNING ? activity.main_ns / 2 : 0);
    }
    vector_free(&timeline->activities);
    timeline->activities = runs;
    int64_t slice_ns = 0;
    for (int64_t slices = FINEST_SLICES; !fits(&timeline->activities, limit) && slices >= 10;
         slices = slices * 2 / 3) {
        Activities spans = gather(&runs, slice_ns = (last_ns - first_ns) / slices);
        if (timeline->activities.items != runs.items) {
            vector_free(&timeline->activities);
        }
        timeline->activities = spans;
    }
    if (timeline->activities.items != runs.items) {
        vector_free(&runs);
    }
    return slice_ns;
}

static void add_rows(Report *report, const Activities *spans) {
    Table *table = report->table;
    table_column(table, "process", NULL, COLUMN_PLAIN);
    table_column(table, "pid", NULL, COLUMN_PLAIN);
    table_column(table, "tid", "TID", COLUMN_PLAIN);
    table_column(table, "start_ns", NULL, COLUMN_NS);
    table_column(table, "", "Start", COLUMN_PLAIN);
    table_column(table, "duration_ns", "Duration", COLUMN_NS);
    table_column(table, "state", "State", COLUMN_PLAIN);
    table_column(table, "percent", "Share", COLUMN_PERCENT);
    table_column(table, "call_id", NULL, COLUMN_PLAIN);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", NULL, COLUMN_PLAIN);
    for (size_t i = 0; i < spans->count; i++) {
        const Activity *span = &spans->items[i];
        if (!report_has_room(report)) {
            continue;
        }
        if (span->call_id) {
            table_heading(table, "call_id", "Call");
        }
        if (span->thread->process != spans->items[0].thread->process) {
            table_heading(table, "process", "Process");
        }
        int64_t duration_ns = span->end_ns - span->start_ns;
        table_text(table, span->thread->process->name);
        table_integer(table, span->thread->process->pid);
        table_integer(table, span->thread->tid);
        table_integer(table, span->start_ns);
        table_text(table, arena_printf(&report->arena, "%.4fs", (double)span->start_ns / NS_PER_SECOND));
        table_integer(table, duration_ns);
        table_text(table, state_names[span->state]);
        table_percent(table, MIN(span->main_ns, duration_ns), duration_ns);
        table_known(table, span->call_id != 0, span->call_id);
        table_text(table, span->function);
        table_text(table, span->module);
    }
}

static void suggest_next(Report *report, const Activities *spans) {
    const Activity *longest = NULL;
    for (size_t i = 0; i < spans->count && spans->items[i].thread == spans->items[0].thread; i++) {
        longest = !longest || spans->items[i].main_ns > longest->main_ns ? &spans->items[i] : longest;
    }
    if (longest) {
        report_next(report, "tree", "--thread %lld --from %.9gs --to %.9gs%s",
                    (long long)longest->thread->tid, (double)longest->start_ns / NS_PER_SECOND,
                    (double)longest->end_ns / NS_PER_SECOND,
                    longest->state == WAITING || longest->state == IDLE ? " --idle" : "");
    }
}

static void add_marks(Report *report) {
    Table *marks = NULL;
    for (Cursor row = marks_select(report->scope); cursor_next(&row);) {
        if (!marks) {
            marks = table_section(report->table, "marks");
            table_title(marks, "Marks");
            table_column(marks, "time_ns", "Time", COLUMN_NS);
            table_column(marks, "mark", "Mark", COLUMN_PLAIN);
        }
        table_cursor_cell(marks, &row, 0);
        table_cursor_cell(marks, &row, 1);
    }
    if (marks) {
        table_keep(marks, report->limit);
    }
}

bool view_timeline(Report *report) {
    Timeline timeline = {.scope = report->scope, .kind = PROFILE_CPU};
    ProbeSet probes = {0};
    if (warn_about_source(report->table, report->scope, "samples")) {
        profile_each(report->scope, PROFILE_CPU, NULL, add_event, &timeline);
        Profile cpu = profile_load(report->scope, PROFILE_CPU, NULL);
        warn_about_stacks(report->table, &cpu);
        profile_free(&cpu);
    } else {
        probes = probe_set_load(report->scope);
        warn_about_kept_calls(report->table, report->scope);
        add_calls(&timeline, &probes);
    }
    timeline.kind = PROFILE_WAITS;
    warn_about_source(report->table, report->scope, "waits");
    profile_each(report->scope, PROFILE_WAITS, NULL, add_event, &timeline);
    int64_t slice_ns = fit_spans(&timeline, report->request->limit);
    report_title(report, "What each thread did, the busiest thread first");
    if (slice_ns) {
        table_title(report->table,
                    "Stretches under %s are merged, and Share is the part that the named activity had. "
                    "--from, --to and --thread zoom in.",
                    format_duration(slice_ns).text);
    }
    add_rows(report, &timeline.activities);
    if (!report->scope->group) {
        add_marks(report);
    }
    suggest_next(report, &timeline.activities);
    probe_set_free(&probes);
    vector_free(&timeline.activities);
    int_map_free(&timeline.cpu_by_thread);
    return true;
}
