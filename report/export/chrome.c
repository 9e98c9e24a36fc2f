/* The Trace Event Format, as Perfetto reads it; times are microseconds. Each thread has a track of its
 * calls, and a second on which its samples and waits are drawn as a flame chart. */
#include "base/json.h"
#include "base/json_reader.h"
#include "report/export/call_tree.h"
#include "report/export/nesting.h"

/* Added to a thread's id to make that of its second track. Windows' own ids are multiples of 4. */
#define CHART_TRACK INT64_C(1000000001)

typedef struct {
    uint32_t frame;
    int64_t start_ns, samples, cpu_ns;
} OpenSlice;

typedef struct {
    Export *export;
    Text *out;
    CallTree tree;
    const CatalogThread *thread;
    int64_t async_count;
    NodePath path;
    VECTOR(OpenSlice) open;
    int64_t drawn_until_ns;
} Chrome;

static void open_event(Chrome *file, const char *phase, const char *category, const char *name,
                       bool on_chart) {
    export_flush(file->export);
    json_put_raw(file->out, NULL, "\n{");
    json_put_text(file->out, "ph", phase);
    json_put_text(file->out, "cat", category);
    json_put_text(file->out, "name", name);
    json_put_integer(file->out, "pid", file->thread->process->pid);
    json_put_integer(file->out, "tid", (uint32_t)file->thread->tid + (on_chart ? CHART_TRACK : 0));
}

static void put_name(Chrome *file, const char *what, const char *name, bool on_chart) {
    open_event(file, "M", "__metadata", what, on_chart);
    text_add(file->out, ",\"ts\":0,\"args\":{");
    json_put_text(file->out, "name", name);
    text_add(file->out, "}}");
}

/* JavaScript would round a longer integer. */
static bool is_long_integer(Str value) {
    enum { EXACT_DIGITS = 15 };
    return value.size > EXACT_DIGITS && strspn(value.data, "-0123456789") == value.size;
}

static void put_arguments(Text *out, const Mark *mark) {
    json_open(out, "args", '{');
    Str fields = str_from(mark->fields);
    for (Str key, value; json_next_member(&fields, &key, &value);) {
        const char *quote = is_long_integer(value) ? "\"" : "";
        json_separate(out);
        text_printf(out, "%.*s:%s%.*s%s", STR_ARG(key), quote, STR_ARG(value), quote);
    }
    if (mark->id) {
        json_put_integer(out, "call id", mark->id);
    }
    text_add(out, "}}");
}

/* What does not nest with the thread's calls becomes an asynchronous slice. */
static void put_mark(Chrome *file, const Mark *mark, bool nests) {
    const char *category = mark_kind_name(mark->kind);
    bool is_async = !nests && mark->duration_ns;
    open_event(file, nests ? "X" : is_async ? "b" : "i", category, mark->name, false);
    json_put_fixed(file->out, "ts", mark->start_ns, 3);
    if (nests) {
        json_put_fixed(file->out, "dur", mark->duration_ns, 3);
    } else if (is_async) {
        json_put_integer(file->out, "id", ++file->async_count);
    }
    put_arguments(file->out, mark);
    if (is_async) {
        open_event(file, "e", category, mark->name, false);
        json_put_fixed(file->out, "ts", mark_end(mark), 3);
        json_put_integer(file->out, "id", file->async_count);
        text_char(file->out, '}');
    }
}

static void close_slices(Chrome *file, size_t kept) {
    while (file->open.count > kept) {
        OpenSlice slice = file->open.items[--file->open.count];
        const TreeFrame *frame = &file->tree.frames.items[slice.frame];
        open_event(file, "X", frame->kind == FRAME_WAIT ? "wait" : "sample", frame->name, true);
        json_put_fixed(file->out, "ts", slice.start_ns, 3);
        json_put_fixed(file->out, "dur", file->drawn_until_ns - slice.start_ns, 3);
        json_open(file->out, "args", '{');
        json_put_text(file->out, "module", frame->module);
        json_put_integer(file->out, "samples", slice.samples);
        json_put_integer(file->out, file->export->counter ? file->export->counter : "cpu_ns", slice.cpu_ns);
        text_add(file->out, "}}");
    }
}

/* Draws the frames in `path`. Frames that the stack shares with the one before go on, unless the thread was
 * unseen for a while. */
static void draw(Chrome *file, int64_t start_ns, int64_t duration_ns, const ActivitySample *sample) {
    bool goes_on = file->open.count && start_ns - file->drawn_until_ns <= (sample ? duration_ns / 2 : 0);
    size_t shared = 0;
    while (goes_on && shared < MIN(file->open.count, file->path.count) &&
           file->open.items[shared].frame == file->path.items[shared]) {
        shared++;
    }
    file->drawn_until_ns = goes_on ? start_ns : file->drawn_until_ns;
    close_slices(file, shared);
    for (size_t depth = shared; depth < file->path.count; depth++) {
        vector_push(&file->open, (OpenSlice){.frame = file->path.items[depth], .start_ns = start_ns});
    }
    for (size_t depth = 0; sample && depth < file->open.count; depth++) {
        file->open.items[depth].samples += sample->count;
        amount_add(&file->open.items[depth].cpu_ns, sample->weight_ns);
    }
    file->drawn_until_ns = start_ns + duration_ns;
}

static void put_chart(Chrome *file, const ThreadActivity *thread) {
    size_t next_wait = 0;
    file->drawn_until_ns = 0;
    for (size_t i = 0; i <= thread->samples.count; i++) {
        const ActivitySample *sample = i < thread->samples.count ? &thread->samples.items[i] : NULL;
        for (; next_wait < thread->waits.count; next_wait++) {
            const Mark *wait = &thread->waits.items[next_wait];
            if (sample && wait->start_ns >= sample->time_ns) {
                break;
            }
            call_tree_frames(&file->tree, wait->stack, &file->path);
            vector_push(&file->path, call_tree_wait_frame(&file->tree, wait->name));
            draw(file, wait->start_ns, wait->duration_ns, NULL);
        }
        if (sample) {
            int64_t start_ns = MAX(MAX(sample->time_ns - sample->weight_ns, sample->floor_ns),
                                   MIN(file->drawn_until_ns, sample->time_ns));
            call_tree_frames(&file->tree, sample->stack, &file->path);
            draw(file, start_ns, sample->time_ns - start_ns, sample);
        }
    }
    close_slices(file, 0);
}

static void put_thread(Chrome *file, const ThreadActivity *thread, Arena *arena) {
    file->thread = thread->thread;
    put_name(file, "process_name", activity_process_name(thread), false);
    if (thread->marks.count) {
        put_name(file, "thread_name", thread->label, false);
    }
    uint8_t *lanes = nesting_lanes(&thread->marks);
    for (size_t i = 0; i < thread->marks.count; i++) {
        put_mark(file, &thread->marks.items[i], lanes[i] == 0);
    }
    free(lanes);
    if (thread->samples.count || thread->waits.count) {
        put_name(file, "thread_name", arena_printf(arena, "%s stacks", thread->label), true);
        put_chart(file, thread);
    }
}

void export_as_chrome(Export *export) {
    Activity activity = activity_load(export, false);
    Chrome file = {.export = export, .out = &export->out, .tree = call_tree_new()};
    Arena arena = {0};
    if (export_is_of_sums(export) && activity.unit != WEIGHT_NS) {
        table_warn(export->remarks, "This format has only time, so each 1 of `%s` is drawn as a nanosecond.",
                   export->counter);
    }
    text_add(file.out, "{\"traceEvents\":[");
    for (size_t i = 0; i < activity.threads.count; i++) {
        put_thread(&file, &activity.threads.items[i], &arena);
    }
    text_add(file.out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{");
    json_put_text(file.out, "trace", export_title(export, &arena));
    json_open(file.out, "warnings", '[');
    const StringList *warnings = table_warnings(export->remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        json_put_text(file.out, NULL, warnings->items[i]);
    }
    text_add(file.out, "]}}\n");
    arena_free(&arena);
    vector_free(&file.open);
    vector_free(&file.path);
    call_tree_free(&file.tree);
    activity_free(&activity);
}
