#include "report/export/activity.h"

#include "base/console.h"
#include "base/json.h"
#include "base/json_reader.h"
#include "base/units.h"
#include "report/analysis/calls/kept_calls.h"
#include "report/wording/warnings.h"
#include "trace/folded.h"
#include "trace/store/packed_sql.h"

/* Keeps the longest `limit` of the marks offered to it. */
typedef struct {
    Marks marks;
    size_t limit;
    int64_t offered, offered_ns;
    int64_t shortest_ns; /* what is shorter can no longer be among them */
} Longest;

typedef struct {
    Export *export;
    Activity activity;
    IntMap thread_places;
    Longest waits, marks;
    int64_t samples, cpu_ns, calls;
    int64_t folded_count_ns;
} Loader;

/* Each query gives: thread, start, duration, stack, name, fields. */
static const struct {
    const char *name, *query;
} mark_sources[] = {
    [MARK_WAIT] = {"wait", NULL},
    [MARK_CALL] = {"call", NULL},
    [MARK_EVENT] = {"event", "SELECT thread_id, time_ns, 0, stack_id, name, fields FROM " SQL_EVENTS
                             " WHERE process_id IS NULL"},
    [MARK_FILE] = {"file",
                   "SELECT thread_id, time_ns, duration_ns, stack_id, 'file ' || op, json_object('path', "
                   "path, 'bytes', bytes) FROM t_file_io LEFT JOIN t_file f ON f.id = file_id"},
    [MARK_DISK] = {"disk",
                   "SELECT thread_id, time_ns, duration_ns, stack_id, 'disk ' || op, json_object('path', "
                   "path, 'bytes', bytes) FROM t_disk_io LEFT JOIN t_file f ON f.id = file_id"},
    [MARK_EXCEPTION] = {"exception", "SELECT thread_id, time_ns, 0, stack_id, type, "
                                     "json_object('message', message) FROM t_exception"},
};

const char *mark_kind_name(MarkKind kind) {
    return mark_sources[kind].name;
}

static int compare_by_length(const void *first, const void *second) {
    const Mark *a = first;
    const Mark *b = second;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : COMPARE(a->start_ns, b->start_ns);
}

static int compare_by_start(const void *first, const void *second) {
    const Mark *a = first;
    const Mark *b = second;
    int order = a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : compare_by_length(a, b);
    return order ? order : COMPARE(a->id, b->id);
}

static void trim(Longest *longest) {
    if (longest->marks.count > longest->limit) {
        vector_sort(&longest->marks, compare_by_length);
        longest->marks.count = longest->limit;
        longest->shortest_ns = vector_last(&longest->marks)->duration_ns + 1;
    }
}

/* Whether the caller should go on to add the mark. */
static bool offer(Longest *longest, int64_t duration_ns) {
    longest->offered++;
    if (longest->marks.count / 2 > longest->limit) {
        trim(longest);
    }
    return duration_ns >= longest->shortest_ns;
}

static const char *kept_text(Loader *loader, Str text) {
    StringTable *strings = &loader->activity.strings;
    uint32_t number = string_table_add(strings, text);
    return strings->strings.items[number].data;
}

/* The thread's record, with the activity's range of time widened to hold the span. */
static ThreadActivity *thread_for(Loader *loader, int64_t thread_id, int64_t start_ns, int64_t duration_ns) {
    Activity *activity = &loader->activity;
    activity->from_ns = activity->threads.count ? MIN(activity->from_ns, start_ns) : start_ns;
    activity->to_ns = MAX(activity->to_ns, start_ns + duration_ns);
    const CatalogThread *thread = catalog_thread(loader->export->scope->catalog, thread_id);
    uint64_t *place = int_map_slot(&loader->thread_places, (uint64_t)thread->id);
    if (!*place) {
        Text label = {0};
        text_printf(&label, "%s (%lld)", thread->name ? thread->name : thread->process->name,
                    (long long)thread->tid);
        vector_push(&activity->threads,
                    (ThreadActivity){.thread = thread, .label = kept_text(loader, text_str(&label))});
        *place = activity->threads.count;
        text_free(&label);
    }
    return &activity->threads.items[*place - 1];
}

static void take_sample(void *context, const ProfileEvent *event) {
    Loader *loader = context;
    const CatalogStack *stack = export_stack(loader->export, event);
    if (stack_is_probe_overhead(stack)) {
        return;
    }
    int64_t before_ns = MIN(event->weight, event->time_ns);
    ThreadActivity *thread = thread_for(loader, event->thread_id, event->time_ns - before_ns, before_ns);
    int64_t count = folded_samples_in(event->weight, loader->folded_count_ns);
    vector_push(&thread->samples, (ActivitySample){event->time_ns, event->weight, count, stack, 0});
    amount_add(&thread->cpu_ns, event->weight);
    amount_add(&loader->cpu_ns, event->weight);
    amount_add(&loader->samples, count);
}

static void take_wait(void *context, const ProfileEvent *event) {
    Loader *loader = context;
    const Scope *scope = loader->export->scope;
    int64_t start_ns = MAX(event->time_ns, scope->filters->from_ns);
    int64_t end_ns = event->time_ns + event->duration_ns;
    end_ns = MAX(start_ns, scope->filters->to_ns ? MIN(end_ns, scope->filters->to_ns) : end_ns);
    amount_add(&loader->waits.offered_ns, event->weight);
    if (offer(&loader->waits, end_ns - start_ns)) {
        vector_push(&loader->waits.marks,
                    (Mark){MARK_WAIT, start_ns, end_ns - start_ns, 0, event->thread_id,
                           event->reason ? kept_text(loader, str_from(event->reason)) : NULL, "{}",
                           export_stack(loader->export, event)});
    }
}

static void keep_mark(Loader *loader, Mark mark, Str name, Str fields) {
    mark.name = kept_text(loader, name);
    mark.fields =
        str_starts_with(fields, STR("{")) && json_is_valid(fields) ? kept_text(loader, fields) : "{}";
    vector_push(&loader->marks.marks, mark);
}

/* Every viewer shows a call's fields, and none has a place for a weight. */
static Str fields_with_weight(const KeptCall *call, Text *buffer) {
    Str fields = kept_call_fields(call);
    if (call->weight == 1) {
        return fields;
    }
    text_truncate(buffer, 0);
    text_append(buffer, fields.size ? str_slice(fields, 0, fields.size - 1) : STR("{"));
    json_put_integer(buffer, "$weight", call->weight);
    text_char(buffer, '}');
    return text_str(buffer);
}

/* Durations are as measured, since calls would not nest without the probes' own time. */
static void take_calls(Loader *loader) {
    Scope *scope = loader->export->scope;
    ProbeSet probes = probe_set_load(scope);
    Text fields = {0};
    for (KeptCall call = kept_calls(scope, &probes); kept_call_next(&call); loader->calls++) {
        Mark mark = {.kind = MARK_CALL, call.start_ns, kept_call_measured_ns(&call), call.id, call.thread_id};
        if (offer(&loader->marks, mark.duration_ns)) {
            keep_mark(loader, mark, str_from(call.probe->function), fields_with_weight(&call, &fields));
        }
    }
    text_free(&fields);
    warn_about_kept_calls(loader->export->remarks, scope);
    probe_set_free(&probes);
}

static void take_marks(Loader *loader, MarkKind kind) {
    enum { THREAD, START, DURATION, STACK, NAME, FIELDS };
    Scope *scope = loader->export->scope;
    for (Cursor row = trace_select(scope->trace, "%s", mark_sources[kind].query); cursor_next(&row);) {
        Mark mark = {.kind = kind,
                     cursor_amount(&row, START),
                     cursor_amount(&row, DURATION),
                     0,
                     cursor_integer(&row, THREAD)};
        if (scope_keeps(scope, mark.thread_id, mark.start_ns, cursor_integer(&row, STACK)) &&
            offer(&loader->marks, mark.duration_ns)) {
            keep_mark(loader, mark, cursor_str(&row, NAME), cursor_str(&row, FIELDS));
        }
    }
}

static void give_to_threads(Loader *loader, Longest *longest, const char *what) {
    trim(longest);
    if ((size_t)longest->offered > longest->marks.count) {
        table_warn(
            loader->export->remarks, "Only the %s longest of %s %s are listed. Use filters, or --limit 0.",
            format_count(longest->marks.count).text, format_count((uint64_t)longest->offered).text, what);
    }
    vector_sort(&longest->marks, compare_by_start);
    for (size_t i = 0; i < longest->marks.count; i++) {
        const Mark *mark = &longest->marks.items[i];
        ThreadActivity *thread = thread_for(loader, mark->thread_id, mark->start_ns, mark->duration_ns);
        Marks *marks = mark->kind == MARK_WAIT ? &thread->waits : &thread->marks;
        vector_push(marks, *mark);
    }
    vector_free(&longest->marks);
}

static int compare_samples(const void *a, const void *b) {
    return COMPARE(((const ActivitySample *)a)->time_ns, ((const ActivitySample *)b)->time_ns);
}

static bool is_in_order(const ThreadActivity *thread) {
    for (size_t i = 1; i < thread->samples.count; i++) {
        if (thread->samples.items[i].time_ns < thread->samples.items[i - 1].time_ns) {
            return false;
        }
    }
    return true;
}

/* Each `step` samples become one. Its stack is any one of theirs, so that a loop's rhythm cannot bias it. */
static void thin_samples(ThreadActivity *thread, size_t step) {
    ActivitySample *samples = thread->samples.items;
    size_t kept = 0;
    for (size_t first = 0; first < thread->samples.count; first += step) {
        size_t count = MIN(step, thread->samples.count - first);
        ActivitySample merged = {samples[first + count - 1].time_ns, 0, (int64_t)count,
                                 samples[first + hash_mix(first, step) % count].stack, 0};
        for (size_t i = 0; i < count; i++) {
            amount_add(&merged.weight_ns, samples[first + i].weight_ns);
        }
        samples[kept++] = merged;
    }
    thread->samples.count = kept;
}

static void order_samples(Loader *loader, size_t limit) {
    size_t step = loader->samples ? ((size_t)loader->samples - 1) / limit + 1 : 1;
    for (size_t i = 0; i < loader->activity.threads.count; i++) {
        ThreadActivity *thread = &loader->activity.threads.items[i];
        if (!is_in_order(thread)) {
            vector_sort(&thread->samples, compare_samples);
        }
        thin_samples(thread, step);
    }
    if (step > 1) {
        table_warn(loader->export->remarks,
                   "On the time axis, one sample stands for each %zu. Use filters, or --limit 0.", step);
    }
}

/* Both lists are in order of time. */
static void keep_samples_in_calls(ThreadActivity *thread) {
    ActivitySample *sample = thread->samples.items;
    for (size_t i = 0, next = 0; i < thread->marks.count; i++) {
        const Mark *mark = &thread->marks.items[i];
        while (next < thread->samples.count && sample[next].time_ns <= mark->start_ns) {
            next++;
        }
        if (mark->kind == MARK_CALL && next < thread->samples.count &&
            sample[next].time_ns <= mark_end(mark)) {
            sample[next].floor_ns = mark->start_ns;
        }
    }
}

static bool has_calls(const ThreadActivity *thread) {
    for (size_t i = 0; i < thread->marks.count; i++) {
        if (thread->marks.items[i].kind == MARK_CALL) {
            return true;
        }
    }
    return false;
}

static int compare_threads(const void *first, const void *second) {
    const ThreadActivity *a = first;
    const ThreadActivity *b = second;
    int order = has_calls(b) - has_calls(a);
    order = order ? order : COMPARE(b->cpu_ns, a->cpu_ns);
    return order ? order : COMPARE(a->thread->id, b->thread->id);
}

static int compare_from_root(const void *first, const void *second) {
    const CatalogStack *a = ((const ProfileEntry *)first)->stack, *b = ((const ProfileEntry *)second)->stack;
    for (uint32_t i = a->depth, j = b->depth; i-- > 0 && j-- > 0;) {
        if (a->frames[i]->function != b->frames[j]->function) {
            return COMPARE(a->frames[i]->function->index, b->frames[j]->function->index);
        }
    }
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->index, b->index);
}

static Activity load_sums(Export *export) {
    Profile profile = export_measure(export);
    Loader loader = {.export = export, .activity.unit = profile.unit};
    vector_sort(&profile.entries, compare_from_root);
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        ThreadActivity *thread = thread_for(&loader, entry->thread->id, 0, 0);
        thread->label = entry->thread->id ? thread->label : export->counter;
        thread->cpu_ns += entry->weight;
        vector_push(&thread->samples,
                    (ActivitySample){thread->cpu_ns, entry->weight, entry->count, entry->stack, 0});
        loader.activity.to_ns = MAX(loader.activity.to_ns, thread->cpu_ns);
    }
    vector_sort(&loader.activity.threads, compare_threads);
    int_map_free(&loader.thread_places);
    profile_free(&profile);
    return loader.activity;
}

Activity activity_load(Export *export, bool calls_only) {
    if (export_is_of_sums(export)) {
        return load_sums(export);
    }
    size_t limit = export->limit ? export->limit : SIZE_MAX;
    Loader loader = {.export = export,
                     .waits.limit = limit,
                     .marks.limit = limit,
                     .folded_count_ns = folded_count_ns(export->scope->trace)};
    export_warn_about_sources(export);
    profile_each(export->scope, PROFILE_CPU, NULL, take_sample, &loader);
    profile_each(export->scope, PROFILE_WAITS, NULL, take_wait, &loader);
    take_calls(&loader);
    for (MarkKind kind = MARK_EVENT; !calls_only && kind <= MARK_EXCEPTION; kind++) {
        take_marks(&loader, kind);
    }
    order_samples(&loader, limit);
    give_to_threads(&loader, &loader.waits, "waits");
    give_to_threads(&loader, &loader.marks,
                    loader.marks.offered > loader.calls ? "calls and events" : "calls");
    for (size_t i = 0; i < loader.activity.threads.count; i++) {
        keep_samples_in_calls(&loader.activity.threads.items[i]);
    }
    vector_sort(&loader.activity.threads, compare_threads);
    export_count(export, loader.samples, "sample", loader.cpu_ns);
    export_count(export, loader.waits.offered, "wait", loader.waits.offered_ns);
    export_count(export, loader.calls, "call", 0);
    export_count(export, loader.marks.offered - loader.calls, "event", 0);
    int_map_free(&loader.thread_places);
    return loader.activity;
}

void activity_free(Activity *activity) {
    for (size_t i = 0; i < activity->threads.count; i++) {
        vector_free(&activity->threads.items[i].samples);
        vector_free(&activity->threads.items[i].waits);
        vector_free(&activity->threads.items[i].marks);
    }
    vector_free(&activity->threads);
    string_table_free(&activity->strings);
}

void activity_describe_fields(Text *out, Str fields) {
    Text plain = {0};
    json_append_members(&plain, fields, ", ");
    console_escape(out, text_str(&plain));
    text_free(&plain);
}
