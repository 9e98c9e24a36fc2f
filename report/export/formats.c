/* Every format of `sonde export`, and how one is run. */
#include "report/export/export.h"
#include "report/wording/warnings.h"
#include "report/wording/weight_refusals.h"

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

bool export_run(const ExportFormat *format, Export *export, Error *error) {
    Trace *trace = export->scope->trace;
    const char *source = profile_source(export->measure);
    if (export->measure == PROFILE_VALUES &&
        !aggregate_require_as_weight(export->scope, export->counter, error)) {
        return false;
    }
    if ((format->one_measure || export_is_of_sums(export)) && !trace_has_source(trace, source)) {
        warn_about_source(export->remarks, export->scope, source);
        return error_set(error,
                         "%s has no %s, so there is nothing to write as %s.\nFor what it has: --as html",
                         trace_path(trace), source, format->name);
    }
    export->regrouping = regrouping_new(export->scope->catalog, &export->keys, &export->tag_files, error);
    if (!export->regrouping) {
        return false;
    }
    format->write(export);
    bool is_whole = trace_ok(trace, error);
    if (is_whole) {
        export_flush_all(export);
    }
    regrouping_free(export->regrouping);
    warn_about_slicing(export->remarks, export->scope);
    if (!export->holds.size) {
        text_add(&export->holds, "nothing");
        table_warn(export->remarks, "%s",
                   scope_is_whole(export->scope) ? "The trace holds nothing that this format shows."
                                                 : "Nothing passed the filters. Widen them.");
    }
    return is_whole;
}
