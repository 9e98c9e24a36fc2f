/* Every view of `sonde report`, in the order in which they are listed to the user. */
#include "report/views/view.h"

const View report_views[] = {
    {.name = "summary", .run = view_summary},
    {.name = "why", .run = view_why, .rows = 6},
    {.name = "top", .options = "group-by tags counter weight", .run = view_top},
    {.name = "tree",
     .options = "group-by tags calls label min depth waits idle counter weight",
     .run = view_tree,
     .rows = 60},
    {.name = "callers", .options = "group-by tags min depth waits idle counter weight", .run = view_callers},
    {.name = "callees", .options = "group-by tags min depth waits idle counter weight", .run = view_callees},
    {.name = "lines",
     .options = "group-by tags source disassemble waits idle counter weight",
     .run = view_lines,
     .rows = 200},
    {.name = "probes", .source = "calls", .run = view_probes},
    {.name = "calls", .source = "calls", .options = "group-by", .run = view_calls},
    {.name = "counters", .source = "counters", .options = "group-by counter", .run = view_counters},
    {.name = "explain", .source = "calls", .run = view_explain},
    {.name = "timeline", .run = view_timeline, .rows = 60},
    {.name = "waits", .source = "waits", .options = "group-by idle", .run = view_waits},
    {.name = "locks", .source = "waits", .options = "idle", .run = view_locks},
    {.name = "path", .source = "waits", .run = view_path},
    {.name = "files", .source = "file_io", .options = "group-by", .run = view_files},
    {.name = "disk", .source = "disk_io", .options = "group-by", .run = view_disk},
    {.name = "memory", .source = "memory", .options = "group-by", .run = view_memory},
    {.name = "exceptions", .source = "exceptions", .options = "group-by", .run = view_exceptions},
    {.name = "events", .source = "events", .options = "group-by", .run = view_events},
    {.name = "activities",
     .source = "events",
     .options = "group-by",
     .run = view_activities,
     .shows_no_frames = true},
    {.name = "gc", .source = "gc", .options = "group-by", .run = view_gc},
    {.name = "network",
     .source = "network",
     .options = "group-by",
     .run = view_network,
     .shows_no_frames = true},
    {.name = "processes",
     .source = "processes",
     .options = "group-by",
     .run = view_processes,
     .shows_no_frames = true},
    {.name = "threads", .source = "threads", .run = view_threads, .shows_no_frames = true},
    {.name = "modules", .source = "modules", .run = view_modules},
    {.name = "aggregates", .source = "aggregates", .options = "depth", .run = view_aggregates},
    {.name = "machine", .source = "meta", .run = view_machine, .rows = 100},
    {.name = "providers", .source = "providers", .run = view_providers},
    {.name = "trend", .options = "probe label", .run_across = view_trend, .rows = 40},
    {0},
};

const View *view_named(const char *name) {
    for (const View *view = report_views; view->name; view++) {
        if (strcmp(view->name, name) == 0) {
            return view;
        }
    }
    return NULL;
}
