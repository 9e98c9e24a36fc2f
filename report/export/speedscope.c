/* speedscope's file format: for each thread, a sampled profile of its CPU time, one of its waits, and an
 * evented profile for each lane of its calls. */
#include "base/arena.h"
#include "base/json.h"
#include "report/export/call_tree.h"
#include "report/export/nesting.h"

typedef struct {
    Export *export;
    Text *out;
    const char *unit;
    CallTree tree;
    NodePath path;
    Text weights;
    int64_t total_ns;
} Speedscope;

static void open_profile(Speedscope *file, const char *type, const ThreadActivity *thread, const char *what,
                         unsigned lane) {
    Text *out = file->out;
    Text name = {0};
    text_printf(&name, lane ? "%s: %s, fiber %u" : "%s: %s", thread->label, what, lane + 1);
    json_open(out, NULL, '{');
    json_put_text(out, "type", type);
    json_put_text(out, "name", what == thread->label ? what : name.data);
    json_put_text(out, "unit", file->unit);
    text_free(&name);
}

static void open_sampled(Speedscope *file, const ThreadActivity *thread, const char *what) {
    open_profile(file, "sampled", thread, what, 0);
    json_open(file->out, "samples", '[');
    text_truncate(&file->weights, 0);
    file->total_ns = 0;
}

/* Of the frames in `path`. */
static void put_sample(Speedscope *file, int64_t weight_ns) {
    json_open(file->out, NULL, '[');
    for (size_t depth = 0; depth < file->path.count; depth++) {
        json_put_integer(file->out, NULL, file->path.items[depth]);
    }
    text_char(file->out, ']');
    json_put_integer(&file->weights, NULL, weight_ns);
    amount_add(&file->total_ns, weight_ns);
    export_flush(file->export);
}

static void close_sampled(Speedscope *file) {
    text_printf(file->out, "],\"weights\":[%s],\"startValue\":0,\"endValue\":%lld}", file->weights.data,
                (long long)file->total_ns);
}

static void put_stacks(Speedscope *file, const ThreadActivity *thread) {
    if (thread->samples.count) {
        open_sampled(file, thread, file->export->counter ? file->export->counter : "CPU");
        for (size_t i = 0; i < thread->samples.count; i++) {
            const ActivitySample *sample = &thread->samples.items[i];
            call_tree_frames(&file->tree, sample->stack, &file->path);
            put_sample(file, sample->weight_ns);
        }
        close_sampled(file);
    }
    if (thread->waits.count) {
        open_sampled(file, thread, "waits");
        for (size_t i = 0; i < thread->waits.count; i++) {
            const Mark *wait = &thread->waits.items[i];
            call_tree_frames(&file->tree, wait->stack, &file->path);
            vector_push(&file->path, call_tree_wait_frame(&file->tree, wait->name));
            put_sample(file, wait->duration_ns);
        }
        close_sampled(file);
    }
}

static void put_event(Speedscope *file, const Mark *call, bool opens) {
    json_open(file->out, NULL, '{');
    json_put_text(file->out, "type", opens ? "O" : "C");
    json_put_integer(file->out, "frame", call_tree_named_frame(&file->tree, FRAME_GROUP, call->name));
    json_put_integer(file->out, "at", opens ? call->start_ns : mark_end(call));
    text_char(file->out, '}');
    export_flush(file->export);
}

static void put_lane(Speedscope *file, const ThreadActivity *thread, const uint8_t *lanes, unsigned lane) {
    const Marks *calls = &thread->marks;
    VECTOR(const Mark *) open = {0};
    int64_t end_ns = calls->items->start_ns;
    open_profile(file, "evented", thread, "calls", lane);
    json_open(file->out, "events", '[');
    for (size_t i = 0; i <= calls->count; i++) {
        const Mark *next = i < calls->count ? &calls->items[i] : NULL;
        if (next && lanes[i] != lane) {
            continue;
        }
        while (open.count && (!next || mark_end(*vector_last(&open)) <= next->start_ns)) {
            put_event(file, open.items[--open.count], false);
        }
        if (next) {
            put_event(file, next, true);
            vector_push(&open, next);
            end_ns = MAX(end_ns, mark_end(next));
        }
    }
    text_printf(file->out, "],\"startValue\":%lld,\"endValue\":%lld}", (long long)calls->items->start_ns,
                (long long)end_ns);
    vector_free(&open);
}

static void put_calls(Speedscope *file, const ThreadActivity *thread, Table *remarks) {
    uint8_t *lanes = nesting_lanes(&thread->marks);
    for (uint8_t lane = 0; lane < NESTING_MOST_LANES && memchr(lanes, lane, thread->marks.count); lane++) {
        put_lane(file, thread, lanes, lane);
    }
    if (memchr(lanes, NESTING_MOST_LANES, thread->marks.count)) {
        table_warn(remarks,
                   "Calls on more than %d fibers of a thread at once are left out; --as chrome has them.",
                   NESTING_MOST_LANES);
    }
    free(lanes);
}

void export_as_speedscope(Export *export) {
    Activity activity = activity_load(export, true);
    static const char *const units[] = {
        [WEIGHT_NS] = "nanoseconds", [WEIGHT_BYTES] = "bytes", [WEIGHT_COUNT] = "none"};
    Speedscope file = {
        .export = export, .out = &export->out, .unit = units[activity.unit], .tree = call_tree_new()};
    Text *out = file.out;
    Arena arena = {0};
    text_add(out,
             "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"sonde\"");
    json_put_text(out, "name", export_title(export, &arena));
    json_open(out, "profiles", '[');
    for (size_t i = 0; i < activity.threads.count; i++) {
        put_stacks(&file, &activity.threads.items[i]);
        put_calls(&file, &activity.threads.items[i], export->remarks);
    }
    text_add(out, "],\"shared\":{\"frames\":[");
    for (size_t i = 0; i < file.tree.frames.count; i++) {
        const TreeFrame *frame = &file.tree.frames.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "name", frame->name);
        if (frame->file || frame->module[0]) {
            json_put_text(out, "file", frame->file ? frame->file : frame->module);
        }
        text_char(out, '}');
    }
    text_add(out, "]}}\n");
    arena_free(&arena);
    text_free(&file.weights);
    vector_free(&file.path);
    call_tree_free(&file.tree);
    activity_free(&activity);
}
