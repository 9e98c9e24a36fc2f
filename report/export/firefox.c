/* The Firefox Profiler's processed format, version 49, which later profilers upgrade as they load it.
 * Each thread has its own tables of columns, and times are milliseconds. Stack N is the call tree's node
 * N + 1, and frame N is function N. */
#include "base/json.h"
#include "base/units.h"
#include "report/analysis/runs/run_facts.h"
#include "report/export/activity.h"
#include "report/export/call_tree.h"
#include "report/export/string_table.h"

enum { MS_DECIMALS = 6 };

/* The categories are those of FrameKind, in its order; markers that are no waits take the last. */
static const char constant_meta[] =
    "\"preprocessedProfileVersion\":49,\"version\":24,\"processType\":0,\"stackwalk\":1,\"symbolicated\":"
    "true,"
    "\"importedFrom\":\"Sonde\",\"usesOnlyOneStackType\":true,\"doesNotUseFrameImplementation\":true,"
    "\"sourceCodeIsNotOnSearchfox\":true,"
    "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},\"categories\":["
    "{\"name\":\"Program\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Windows\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Waiting\",\"color\":\"blue\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]}]";

typedef struct {
    Export *export;
    WeightUnit unit;
    Text *out;
    CallTree tree;
    StringTable strings;
} ThreadTables;

static void open_table(Text *out, const char *name, size_t length) {
    json_open(out, name, '{');
    json_put_integer(out, "length", (int64_t)length);
}

static void put_string_number(ThreadTables *tables, const char *text) {
    json_put_integer(tables->out, NULL, string_table_add_escaped(&tables->strings, str_from(text)));
}

static void put_sums(Text *out, const ThreadActivity *thread, WeightUnit unit) {
    json_open(out, "weight", '[');
    for (size_t i = 0; i < thread->samples.count; i++) {
        json_put_fixed(out, NULL, thread->samples.items[i].weight_ns, unit == WEIGHT_NS ? MS_DECIMALS : 0);
    }
    text_char(out, ']');
}

static void put_samples(ThreadTables *tables, const ThreadActivity *thread) {
    Text *out = tables->out;
    open_table(out, "samples", thread->samples.count);
    bool is_of_sums = export_is_of_sums(tables->export);
    json_put_text(out, "weightType",
                  !is_of_sums || tables->unit == WEIGHT_COUNT ? "samples"
                  : tables->unit == WEIGHT_BYTES              ? "bytes"
                                                              : "tracing-ms");
    json_open(out, "stack", '[');
    for (size_t i = 0; i < thread->samples.count; i++) {
        json_put_integer(out, NULL, call_tree_stack(&tables->tree, 0, thread->samples.items[i].stack) - 1);
    }
    text_add(out, "],\"time\":[");
    for (size_t i = 0; i < thread->samples.count; i++) {
        json_put_fixed(out, NULL, thread->samples.items[i].time_ns, MS_DECIMALS);
    }
    text_char(out, ']');
    if (is_of_sums) {
        put_sums(out, thread, tables->unit);
    } else {
        JSON_PUT_COLUMN(out, "weight", &thread->samples, count);
        JSON_PUT_COLUMN(out, "threadCPUDelta", &thread->samples, weight_ns);
    }
    text_char(out, '}');
}

static const Mark *marker_at(const ThreadActivity *thread, size_t index) {
    return index < thread->marks.count ? &thread->marks.items[index]
                                       : &thread->waits.items[index - thread->marks.count];
}

static void put_marker_data(ThreadTables *tables, const Mark *mark) {
    Text *out = tables->out;
    Text values = {0};
    json_open(out, NULL, '{');
    json_put_text(out, "type", mark_kind_name(mark->kind));
    activity_describe_fields(&values, str_from(mark->fields));
    json_put_text(out, "values", mark->kind == MARK_WAIT ? mark->name : values.data);
    text_free(&values);
    if (mark->id) {
        json_put_integer(out, "id", mark->id);
    }
    if (mark->stack) {
        json_open(out, "cause", '{');
        json_put_fixed(out, "time", mark->start_ns, MS_DECIMALS);
        json_put_integer(out, "stack", call_tree_stack(&tables->tree, 0, mark->stack) - 1);
        text_char(out, '}');
    }
    text_char(out, '}');
}

static void put_markers(ThreadTables *tables, const ThreadActivity *thread) {
    enum { NAME, START, END, PHASE, CATEGORY, DATA };
    static const char *const columns[] = {"name", "startTime", "endTime", "phase", "category", "data"};
    Text *out = tables->out;
    size_t count = thread->marks.count + thread->waits.count;
    open_table(out, "markers", count);
    for (int column = NAME; column <= DATA; column++) {
        json_open(out, columns[column], '[');
        for (size_t i = 0; i < count; i++) {
            const Mark *mark = marker_at(thread, i);
            if (column == NAME) {
                put_string_number(tables, mark->kind == MARK_WAIT ? "wait" : mark->name);
            } else if (column == START || column == END) {
                json_put_fixed(out, NULL, column == START ? mark->start_ns : mark_end(mark), MS_DECIMALS);
            } else if (column == PHASE) {
                json_put_integer(out, NULL, mark->duration_ns > 0); /* 0 is an instant, 1 an interval */
            } else if (column == CATEGORY) {
                json_put_integer(out, NULL, mark->kind == MARK_WAIT ? FRAME_WAIT : FRAME_GROUP);
            } else {
                put_marker_data(tables, mark);
            }
            export_flush(tables->export);
        }
        text_char(out, ']');
    }
    text_char(out, '}');
}

static void put_stacks(Text *out, const CallTree *tree) {
    const TreeNode *nodes = tree->nodes.items + 1;
    size_t count = tree->nodes.count - 1;
    open_table(out, "stackTable", count);
    json_open(out, "prefix", '[');
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].parent) {
            json_put_integer(out, NULL, nodes[i].parent - 1);
        } else {
            json_put_raw(out, NULL, "null");
        }
    }
    text_add(out, "],\"frame\":[");
    for (size_t i = 0; i < count; i++) {
        json_put_integer(out, NULL, nodes[i].frame);
    }
    text_add(out, "],\"category\":[");
    for (size_t i = 0; i < count; i++) {
        json_put_integer(out, NULL, tree->frames.items[nodes[i].frame].kind);
    }
    text_char(out, ']');
    json_put_repeated(out, "subcategory", "0", count);
    text_char(out, '}');
}

/* `columns` is "NAME=JSON ...", each repeated down the table. */
static void close_with_constants(Text *out, size_t count, const char *columns) {
    Arena arena = {0};
    for (Str rest = str_from(columns); rest.size;) {
        const char *name = arena_str(&arena, str_next(&rest, '='));
        json_put_repeated(out, name, arena_str(&arena, str_next(&rest, ' ')), count);
    }
    text_char(out, '}');
    arena_free(&arena);
}

static void put_frames(Text *out, const CallTree *tree) {
    open_table(out, "frameTable", tree->frames.count);
    JSON_PUT_COLUMN(out, "category", &tree->frames, kind);
    json_open(out, "func", '[');
    for (size_t i = 0; i < tree->frames.count; i++) {
        json_put_integer(out, NULL, (int64_t)i);
    }
    text_char(out, ']');
    close_with_constants(out, tree->frames.count,
                         "address=-1 inlineDepth=0 subcategory=0 nativeSymbol=null innerWindowID=0 "
                         "implementation=null line=null column=null");
}

static void put_functions(ThreadTables *tables) {
    Text *out = tables->out;
    const TreeFrame *frames = tables->tree.frames.items;
    size_t count = tables->tree.frames.count;
    StringTable modules = {0};
    open_table(out, "funcTable", count);
    json_open(out, "name", '[');
    for (size_t i = 0; i < count; i++) {
        put_string_number(tables, frames[i].name);
    }
    text_add(out, "],\"fileName\":[");
    for (size_t i = 0; i < count; i++) {
        if (frames[i].file) {
            put_string_number(tables, frames[i].file);
        } else {
            json_put_raw(out, NULL, "null");
        }
    }
    text_add(out, "],\"resource\":[");
    for (size_t i = 0; i < count; i++) {
        json_put_integer(out, NULL,
                         frames[i].module[0] ? (int64_t)string_table_add(&modules, str_from(frames[i].module))
                                             : -1);
    }
    text_char(out, ']');
    close_with_constants(out, count, "isJS=false relevantForJS=false lineNumber=null columnNumber=null");
    open_table(out, "resourceTable", modules.strings.count);
    json_open(out, "name", '[');
    for (size_t i = 0; i < modules.strings.count; i++) {
        put_string_number(tables, modules.strings.items[i].data);
    }
    text_char(out, ']');
    close_with_constants(out, modules.strings.count, "lib=null host=null type=1");
    string_table_free(&modules);
}

static void put_thread(Export *export, const ThreadActivity *thread, WeightUnit unit) {
    Text *out = &export->out;
    ThreadTables tables = {export, unit, out, .tree = call_tree_new()};
    json_open(out, NULL, '{');
    json_put_text(out, "name", thread->label);
    json_put_text(out, "processName", activity_process_name(thread));
    text_printf(out,
                ",\"pid\":\"%lld\",\"tid\":%lld,\"isMainThread\":%s,\"processType\":\"default\","
                "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
                "\"unregisterTime\":null,\"pausedRanges\":[],\"showMarkersInTimeline\":true",
                (long long)thread->thread->process->pid, (long long)thread->thread->tid,
                thread->thread->is_first ? "true" : "false");
    put_samples(&tables, thread);
    export_flush(export);
    put_markers(&tables, thread);
    put_stacks(out, &tables.tree);
    put_frames(out, &tables.tree);
    put_functions(&tables);
    open_table(out, "nativeSymbols", 0);
    close_with_constants(out, 0, "libIndex=0 address=0 name=0 functionSize=0");
    json_put_strings(out, "stringArray", &tables.strings);
    text_char(out, '}');
    export_flush(export);
    string_table_free(&tables.strings);
    call_tree_free(&tables.tree);
}

static void put_marker_schemas(Text *out) {
    json_open(out, "markerSchema", '[');
    for (MarkKind kind = MARK_WAIT; kind <= MARK_EXCEPTION; kind++) {
        json_open(out, NULL, '{');
        json_put_text(out, "name", mark_kind_name(kind));
        text_printf(
            out,
            ",\"display\":[\"marker-chart\",\"marker-table\"%s],\"chartLabel\":\"{marker.data.values}\","
            "\"tableLabel\":\"{marker.data.values}\",\"data\":[{\"key\":\"values\",\"label\":\"%s\","
            "\"format\":\"string\",\"searchable\":true},{\"key\":\"id\",\"label\":\"Call\",\"format\":"
            "\"integer\"}]}",
            kind == MARK_CALL ? ",\"timeline-overview\"" : "", kind == MARK_WAIT ? "Reason" : "Values");
    }
    text_char(out, ']');
}

/* The mean, since a sampler may have changed its rate. */
static int64_t sampling_interval(const Activity *activity) {
    int64_t weight_ns = 0;
    int64_t count = 0;
    for (size_t t = 0; t < activity->threads.count; t++) {
        const ThreadActivity *thread = &activity->threads.items[t];
        amount_add(&weight_ns, thread->cpu_ns);
        for (size_t i = 0; i < thread->samples.count; i++) {
            count += thread->samples.items[i].count;
        }
    }
    return count && weight_ns >= count ? weight_ns / count : NS_PER_MS;
}

void export_as_firefox(Export *export) {
    Activity activity = activity_load(export, false);
    Text *out = &export->out;
    Arena arena = {0};
    text_printf(out, "{\"meta\":{%s", constant_meta);
    json_put_text(out, "product", export_title(export, &arena));
    json_put_fixed(out, "interval", sampling_interval(&activity), MS_DECIMALS);
    json_put_fixed(out, "startTime", run_started_ns(export->scope->trace), MS_DECIMALS);
    json_put_fixed(out, "profilingStartTime", activity.from_ns, MS_DECIMALS);
    json_put_fixed(out, "profilingEndTime", activity.to_ns + 1, MS_DECIMALS);
    put_marker_schemas(out);
    text_add(out, ",\"extra\":[{\"label\":\"Sonde\",\"entries\":[");
    const StringList *warnings = table_warnings(export->remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        json_put_raw(out, NULL, "{\"label\":\"Warning\",\"format\":\"string\"");
        json_put_text(out, "value", warnings->items[i]);
        text_char(out, '}');
    }
    text_add(out, "]}]},\"libs\":[],\"pages\":[],\"counters\":[],\"threads\":[");
    for (size_t i = 0; i < activity.threads.count; i++) {
        put_thread(export, &activity.threads.items[i], activity.unit);
    }
    text_add(out, "]}\n");
    arena_free(&arena);
    activity_free(&activity);
}
