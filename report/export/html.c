/* One page that needs no network: the files of web/, and the data that web/html_page.js describes. */
#include "base/json.h"
#include "base/units.h"
#include "report/analysis/events/marks.h"
#include "report/export/activity.h"
#include "report/export/answers.h"
#include "report/export/flame.h"
#include "report/export/markup.h"
#include "report/export/string_table.h"

enum { MOST_NODES = 150000, LONGEST_FIELDS = 1000 };
enum { SERIES_CPU, SERIES_WAITS };

typedef struct {
    Export *export;
    Activity activity;
    CallTree tree;
    bool by_process;
    IntMap roots;           /* by process */
    VECTOR(uint32_t) nodes; /* of each thread's samples and then its waits, thread by thread */
    IntMap wakers;          /* from wake_key() to the thread that ended that wait */
    StringTable strings;
    Text data;
} HtmlPage;

static uint32_t root_for(HtmlPage *page, const CatalogThread *thread) {
    if (!page->by_process) {
        return 0;
    }
    uint64_t *root = int_map_slot(&page->roots, (uint64_t)thread->process->id);
    *root = *root ? *root : call_tree_named(&page->tree, 0, FRAME_GROUP, thread->process->name);
    return (uint32_t)*root;
}

static void weigh_sample(void *context, const ProfileEvent *sample) {
    HtmlPage *page = context;
    const CatalogStack *stack = export_stack(page->export, sample);
    if (!stack_is_probe_overhead(stack)) {
        uint32_t root = root_for(page, catalog_thread(page->export->scope->catalog, sample->thread_id));
        call_tree_weigh(&page->tree, call_tree_stack(&page->tree, root, stack), SERIES_CPU, sample->weight,
                        1);
    }
}

static void weigh_wait(void *context, const ProfileEvent *wait) {
    HtmlPage *page = context;
    uint32_t root = root_for(page, catalog_thread(page->export->scope->catalog, wait->thread_id));
    uint32_t node = call_tree_wait(&page->tree, root, export_stack(page->export, wait), wait->reason);
    call_tree_weigh(&page->tree, node, SERIES_WAITS, wait->weight, 1);
}

/* The weights come from every row, so the whole trace's graph is exact whatever the timeline left out. */
static void grow_tree(HtmlPage *page) {
    Export *export = page->export;
    const ThreadActivity *threads = page->activity.threads.items;
    for (size_t i = 1; !export->keys.count && i < page->activity.threads.count; i++) {
        page->by_process |= strcmp(threads[i].thread->process->name, threads->thread->process->name) != 0;
    }
    profile_each(export->scope, export->measure, export->counter, weigh_sample, page);
    if (!export_is_of_sums(export)) {
        profile_each(export->scope, PROFILE_WAITS, NULL, weigh_wait, page);
    }
    for (size_t t = 0; t < page->activity.threads.count; t++) {
        uint32_t root = root_for(page, threads[t].thread);
        for (size_t i = 0; i < threads[t].samples.count; i++) {
            vector_push(&page->nodes, call_tree_stack(&page->tree, root, threads[t].samples.items[i].stack));
        }
        for (size_t i = 0; i < threads[t].waits.count; i++) {
            const Mark *wait = &threads[t].waits.items[i];
            vector_push(&page->nodes, call_tree_wait(&page->tree, root, wait->stack, wait->name));
        }
    }
    uint32_t *renumbered = flame_arrange(&page->tree, MOST_NODES, page->export->remarks);
    for (size_t i = 0; i < page->nodes.count; i++) {
        page->nodes.items[i] = renumbered[page->nodes.items[i]];
    }
    free(renumbered);
}

static void put_fact(Text *out, const char *name, const char *value) {
    if (value && value[0]) {
        json_open(out, NULL, '[');
        json_put_text(out, NULL, name);
        json_put_printable(out, NULL, value);
        text_char(out, ']');
    }
}

static void put_summary(HtmlPage *page) {
    Text *out = &page->data;
    Trace *trace = page->export->scope->trace;
    Arena arena = {0};
    json_put_printable(out, "title", export_title(page->export, &arena));
    arena_free(&arena);
    json_put_integer(out, "waitsAreEstimated",
                     trace_select_integer(trace, "SELECT EXISTS(SELECT 1 FROM t_wait WHERE estimated)"));
    json_put_integer(out, "hasWaits", trace_has_source(trace, "waits"));
    flame_put_unit(out, page->activity.unit, page->export->counter);
    json_open(out, "facts", '[');
    put_fact(out, "Command", trace_meta(trace, "command_line"));
    put_fact(out, "Started", trace_meta(trace, "start_time"));
    put_fact(out, "Length",
             export_is_of_sums(page->export)
                 ? NULL
                 : format_duration(page->activity.to_ns - page->activity.from_ns).text);
    put_fact(out, "Holds", page->export->holds.data);
    put_fact(out, "Sampler", trace_meta(trace, "sampler"));
    put_fact(out, "Exit code", trace_meta(trace, "exit_code"));
    text_add(out, "],\"warnings\":[");
    const StringList *warnings = table_warnings(page->export->remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        json_put_printable(out, NULL, warnings->items[i]);
    }
    text_add(out, "],\"probes\":[");
    for (Cursor row =
             trace_select(trace, "SELECT function, calls, total_ns, max_ns, kept, module FROM t_probe "
                                 "WHERE calls > 0 ORDER BY total_ns DESC");
         cursor_next(&row);) {
        if (!scope_keeps_name(page->export->scope, cursor_text(&row, 5), cursor_text(&row, 0))) {
            continue;
        }
        json_open(out, NULL, '[');
        json_put_printable(out, NULL, cursor_text(&row, 0));
        for (int column = 1; column <= 4; column++) {
            if (cursor_is_null(&row, column)) {
                json_put_raw(out, NULL, "null");
            } else {
                json_put_integer(out, NULL, cursor_amount(&row, column));
            }
        }
        text_char(out, ']');
    }
    text_char(out, ']');
}

/* Unless calls are chosen, the timeline is widened to hold them. */
static void put_recording_marks(HtmlPage *page) {
    enum { MOST_MARKS = 10000 };
    const Filters *filters = page->export->scope->filters;
    Text *out = &page->data;
    int64_t count = 0;
    json_open(out, "marks", '[');
    for (Cursor row = marks_select(page->export->scope); cursor_next(&row);) {
        int64_t time_ns = cursor_amount(&row, 0);
        if (++count <= MOST_MARKS) {
            json_open(out, NULL, '[');
            json_put_integer(out, NULL, time_ns);
            json_put_printable(out, NULL, cursor_text(&row, 1));
            text_char(out, ']');
        }
        if (!filters->during && !filters->call) {
            page->activity.from_ns = MIN(page->activity.from_ns, time_ns);
            page->activity.to_ns = MAX(page->activity.to_ns, time_ns);
        }
    }
    text_char(out, ']');
    if (count > MOST_MARKS) {
        table_warn(page->export->remarks, "Only the first %s of %s marks are shown. Use --from and --to.",
                   format_count(MOST_MARKS).text, format_count((uint64_t)count).text);
    }
}

static uint64_t wake_key(int64_t thread_id, int64_t end_ns) {
    return hash_mix((uint64_t)thread_id, (uint64_t)end_ns);
}

static void load_wakers(HtmlPage *page) {
    for (Cursor row = trace_select(page->export->scope->trace,
                                   "SELECT thread_id, start_ns, duration_ns, waker_thread_id FROM t_wait "
                                   "WHERE waker_thread_id");
         cursor_next(&row);) {
        uint64_t key = wake_key(cursor_integer(&row, 0), cursor_amount(&row, 1) + cursor_amount(&row, 2));
        *int_map_slot(&page->wakers, key) = (uint64_t)cursor_integer(&row, 3);
    }
}

static void put_wakers(HtmlPage *page, const Marks *waits) {
    json_open(&page->data, "waker", '[');
    for (size_t i = 0; i < waits->count; i++) {
        uint64_t key = wake_key(waits->items[i].thread_id, mark_end(&waits->items[i]));
        json_put_integer(&page->data, NULL, (int64_t)int_map_get(&page->wakers, key));
    }
    text_char(&page->data, ']');
}

/* Returns where the next list's nodes begin. */
static size_t put_nodes(HtmlPage *page, size_t first, size_t count) {
    json_open(&page->data, "node", '[');
    for (size_t i = 0; i < count; i++) {
        json_put_integer(&page->data, NULL, page->nodes.items[first + i]);
    }
    text_add(&page->data, "]}");
    return first + count;
}

static void open_marks(Text *out, const char *key, const Marks *marks) {
    json_open(out, key, '{');
    json_open(out, "start", '[');
    for (size_t i = 0; i < marks->count; i++) {
        json_put_integer(out, NULL, marks->items[i].start_ns - (i ? marks->items[i - 1].start_ns : 0));
    }
    text_char(out, ']');
    JSON_PUT_COLUMN(out, "duration", marks, duration_ns);
}

static void put_calls(HtmlPage *page, const Marks *calls) {
    Text *out = &page->data;
    open_marks(out, "calls", calls);
    JSON_PUT_COLUMN(out, "id", calls, id);
    json_open(out, "name", '[');
    for (size_t i = 0; i < calls->count; i++) {
        json_put_integer(out, NULL, string_table_add_escaped(&page->strings, str_from(calls->items[i].name)));
    }
    text_add(out, "],\"fields\":[");
    Text fields = {0};
    for (size_t i = 0; i < calls->count; i++) {
        text_truncate(&fields, 0);
        activity_describe_fields(&fields, str_from(calls->items[i].fields));
        if (fields.size > LONGEST_FIELDS) {
            text_truncate(&fields, LONGEST_FIELDS);
            text_add(&fields, "…");
        }
        json_put_integer(out, NULL, string_table_add(&page->strings, text_str(&fields)));
    }
    text_free(&fields);
    text_add(out, "]}");
}

static void put_threads(HtmlPage *page) {
    Text *out = &page->data;
    size_t next_node = 0;
    Text process = {0};
    json_open(out, "threads", '[');
    for (size_t t = 0; t < page->activity.threads.count; t++) {
        const ThreadActivity *thread = &page->activity.threads.items[t];
        const ActivitySample *samples = thread->samples.items;
        json_open(out, NULL, '{');
        json_put_integer(out, "id", thread->thread->id);
        json_put_printable(out, "name", thread->label);
        text_truncate(&process, 0);
        text_printf(&process, "%s (%lld)", thread->thread->process->name,
                    (long long)thread->thread->process->pid);
        json_put_printable(out, "process", process.data);
        text_add(out, ",\"samples\":{\"time\":[");
        for (size_t i = 0; i < thread->samples.count; i++) {
            json_put_integer(out, NULL, samples[i].time_ns - (i ? samples[i - 1].time_ns : 0));
        }
        text_char(out, ']');
        JSON_PUT_COLUMN(out, "weight", &thread->samples, weight_ns);
        JSON_PUT_COLUMN(out, "count", &thread->samples, count);
        next_node = put_nodes(page, next_node, thread->samples.count);
        open_marks(out, "waits", &thread->waits);
        put_wakers(page, &thread->waits);
        next_node = put_nodes(page, next_node, thread->waits.count);
        put_calls(page, &thread->marks);
        text_char(out, '}');
    }
    text_char(out, ']');
    text_free(&process);
}

static void write_document(Text *out, Str data) {
    text_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Sonde</title>\n<style>\n");
    markup_files(out, "html_page.css flame_graph.css");
    text_add(out, "</style>\n</head>\n<body>\n");
    markup_files(out, "html_page.html");
    markup_data(out, data);
    text_add(out, "<script>\n");
    markup_files(out,
                 "common.js flame_graph.js timeline.js timeline_input.js lists.js answers.js html_page.js");
    text_add(out, "</script>\n</body>\n</html>\n");
}

void export_as_html(Export *export) {
    HtmlPage page = {.export = export, .tree = call_tree_new()};
    text_char(&page.data, '{');
    answers_put(export, &page.data); /* first, so that their memory is free again for the rest */
    page.activity = activity_load(export, true);
    grow_tree(&page);
    load_wakers(&page);
    put_recording_marks(&page);
    put_summary(&page);
    json_put_integer(&page.data, "from", page.activity.from_ns);
    json_put_integer(&page.data, "to", MAX(page.activity.to_ns, page.activity.from_ns + NS_PER_US));
    flame_put_json(&page.data, &page.tree, flame_colour_by_module, "cpu", "waiting");
    put_threads(&page);
    json_put_strings(&page.data, "strings", &page.strings);
    text_char(&page.data, '}');
    write_document(&export->out, text_str(&page.data));
    text_free(&page.data);
    string_table_free(&page.strings);
    vector_free(&page.nodes);
    int_map_free(&page.wakers);
    int_map_free(&page.roots);
    call_tree_free(&page.tree);
    activity_free(&page.activity);
}
