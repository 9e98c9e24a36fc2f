#include "report/export/export.h"

#include "base/path.h"
#include "base/units.h"
#include "report/views/warnings.h"

const ExportFormat export_formats[] = {
    {"html", ".html", "Open it in a browser.", export_as_html, false, 300000},
    {"svg", ".svg", "Open it in a browser.", export_as_svg, true, 0},
    {"folded", ".folded", "Give it to any flame graph tool.", export_as_folded, true, 0},
    {"speedscope", ".speedscope.json", "Open it in speedscope.", export_as_speedscope, false, 2000000},
    {"chrome", ".chrome.json", "Open it in Perfetto.", export_as_chrome, false, 500000},
    {"firefox", ".firefox.json", "Open it in the Firefox Profiler.", export_as_firefox, false, 2000000},
    {"pprof", ".pb.gz", "Open it with `go tool pprof`.", export_as_pprof, false, 0},
    {0},
};

void export_count(Export *export, int64_t count, const char *what, int64_t ns) {
    if (!count) {
        return;
    }
    text_printf(&export->holds, "%s%s %s%s", export->holds.size ? ", " : "",
                format_count((uint64_t)count).text, what, count == 1 ? "" : "s");
    if (ns) {
        text_printf(&export->holds, " (%s)", format_duration(ns).text);
    }
}

const char *export_title(const Export *export, Arena *arena) {
    Text title = {0};
    text_append(&title, path_name(str_from(trace_path(export->scope->trace))));
    scope_describe(export->scope, &title);
    const char *kept = arena_str(arena, text_str(&title));
    text_free(&title);
    return kept;
}

Profile export_measure(Export *export) {
    Profile profile = profile_load(export->scope, export->measure, export->counter);
    if (profile.idle_weight && !export->idle) {
        table_warn(export->remarks, "%s of waits by idle threads are left out; --idle includes them.",
                   format_duration(profile.idle_weight).text);
        profile_drop_idle(&profile);
    }
    warn_about_source(export->remarks, export->scope, profile_source(export->measure));
    warn_about_stacks(export->remarks, &profile);
    export_count(export, profile.count, export->measure == PROFILE_WAITS ? "wait" : "sample",
                 export->measure == PROFILE_COUNTER ? 0 : profile.weight);
    return profile;
}

void export_warn_about_sources(Export *export) {
    static const char *const optional[] = {"waits", "calls", "events", "file_io", "disk_io", "exceptions"};
    warn_about_source(export->remarks, export->scope, "samples");
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (trace_has_source(export->scope->trace, optional[i])) {
            warn_about_source(export->remarks, export->scope, optional[i]);
        }
    }
    Profile cpu = profile_load(export->scope, PROFILE_CPU, NULL);
    warn_about_stacks(export->remarks, &cpu);
    profile_free(&cpu);
}

bool export_run(const ExportFormat *format, Export *export, Error *error) {
    Trace *trace = export->scope->trace;
    const char *source = profile_source(export->measure);
    if (format->one_measure && !trace_has_source(trace, source)) {
        warn_about_source(export->remarks, export->scope, source);
        return error_set(error,
                         "%s has no %s, so there is nothing to write as %s.\nFor what it has: --as html",
                         trace_path(trace), source, format->name);
    }
    format->write(export);
    if (!export->holds.size) {
        text_add(&export->holds, "nothing");
        table_warn(export->remarks, "%s",
                   scope_is_whole(export->scope) ? "The trace holds nothing that this format shows."
                                                 : "Nothing passed the filters. Widen them.");
    }
    return trace_ok(trace, error);
}
