/* report why: the causes, each with its cost, its evidence and the command that checks it. */
#include "base/json.h"
#include "base/units.h"
#include "report/views/view.h"
#include "report/views/why/sentences.h"
#include "report/wording/scope_words.h"
#include "report/wording/warnings.h"

static void put_real(Text *json, const char *key, double value) {
    json_key(json, str_from(key));
    json_float(json, (float)value);
}

static void put_call_evidence(Text *json, const Finding *finding) {
    put_real(json, "share_of_function", finding->share);
    put_real(json, "share_probed", finding->coverage);
    if (finding->field) {
        json_put_text(json, "field", finding->field);
    }
    if (finding->kind == FINDING_REPEAT) {
        json_put_integer(json, "distinct", finding->distinct);
        json_put_raw(json, "same_result", finding->results ? "true" : "null");
        return;
    }
    json_put_integer(json, "slow_ns", finding->slow_ns);
    json_put_integer(json, "usual_ns", finding->usual_ns);
    json_put_integer(json, "call_id", finding->call_id);
    if (finding->twin_field) {
        json_put_text(json, "twin_field", finding->twin_field);
        json_put_raw(json, "twin_value", finding->twin_value);
    }
    if (finding->chance < 1) {
        put_real(json, "chance", MAX(finding->chance, 1e-30));
    }
    if (finding->comparison != VALUES_EQUAL) {
        static const char *const ranges[] = {[VALUES_AT_LEAST] = "at least",
                                             [VALUES_AT_MOST] = "at most",
                                             [VALUES_BEGIN] = "begins with",
                                             [VALUES_END] = "ends with"};
        json_put_text(json, "range", ranges[finding->comparison]);
    }
    if (finding->kind == FINDING_GROWTH) {
        put_real(json, "exponent", finding->exponent);
        json_put_integer(json, "worst", (int64_t)finding->largest);
        json_put_raw(json, "accumulates", finding->accumulates ? "true" : "false");
    }
}

/* The members of an open object. */
static void put_evidence(Text *json, const Finding *finding) {
    if (finding->critical_ns >= 0) {
        json_put_integer(json, "critical_ns", finding->critical_ns);
    }
    if (finding->of_calls && (finding->kind == FINDING_LOCK || finding->kind == FINDING_WAIT)) {
        json_put_integer(json, "waits", finding->of_calls);
    } else if (finding->of_calls) {
        json_put_integer(json, "calls", finding->calls ? finding->calls : finding->of_calls);
        json_put_integer(json, "of_calls", finding->of_calls);
    }
    if (finding->value_count) {
        json_open(json, "values", '[');
        for (size_t i = 0; i < finding->value_count; i++) {
            json_put_raw(json, NULL, finding->values[i]);
        }
        text_char(json, ']');
    }
    if (finding->kind <= FINDING_GROWTH) {
        put_call_evidence(json, finding);
    } else if (finding->kind == FINDING_SMALL_IO) {
        put_real(json, "mean_bytes", finding->largest);
    }
    if (finding->place.frame) {
        json_put_text(json, "time_in", finding->place.frame->function->label);
    }
    if (finding->place.caller) {
        json_put_text(json, "caller", finding->place.caller->label);
    }
    if (finding->inside) {
        json_put_text(json, "inside", finding->inside);
    }
    if (finding->other.frame) {
        json_put_text(json,
                      finding->kind != FINDING_LOCK   ? "then_in"
                      : finding->lock.holder_is_known ? "holder"
                                                      : "likely_holder",
                      finding->other.frame->function->label);
    }
    if (finding->lock.object) {
        json_put_text(json, "object", finding->lock.object);
    }
    if (finding->lock.meanwhile.frame) {
        json_put_text(json, "meanwhile", finding->lock.meanwhile.frame->function->label);
    }
    if (finding->line_count) {
        json_open(json, "lines", '[');
        for (size_t i = 0; i < finding->line_count; i++) {
            json_open(json, NULL, '{');
            json_put_integer(json, "line", finding->lines[i].line);
            put_real(json, "share", finding->lines[i].share);
            text_char(json, '}');
        }
        text_char(json, ']');
    }
}

static void add_evidence(Table *table, const Finding *finding) {
    Text json = {0};
    text_char(&json, '{');
    put_evidence(&json, finding);
    json_open(&json, "also", '[');
    for (size_t i = 0; i < finding->angle_count; i++) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "kind", finding_kind_name(finding->angles[i]->kind));
        json_put_text(&json, "function", finding->angles[i]->function);
        json_put_integer(&json, "cost_ns", finding->angles[i]->cost_ns);
        put_evidence(&json, finding->angles[i]);
        text_char(&json, '}');
    }
    text_add(&json, "]}");
    table_json(table, text_str(&json));
    text_free(&json);
}

/* Of one view, and its flags. */
static const char *command_for(Report *report, const char *view, const char *function, const char *group,
                               const char *flags) {
    Text command = {0};
    text_printf(&command, "sonde report %s %s", view, report_quote(report, trace_path(report->trace)));
    if (function) {
        text_printf(&command, " --function %s", report_quote(report, function));
    }
    if (group) {
        text_printf(&command, " --group-by %s", report_quote(report, group));
    }
    text_add(&command, flags);
    scope_append_flags(report->scope, &command);
    const char *kept = arena_str(&report->arena, text_str(&command));
    text_free(&command);
    return kept;
}

static const char *checking_command(Report *report, const Finding *finding) {
    const char *function = finding->function;
    switch (finding->kind) {
    case FINDING_VALUE:
    case FINDING_REPEAT:
    case FINDING_GROWTH: {
        bool groups = finding->field && !finding->is_inner_field && finding->kind != FINDING_GROWTH &&
                      finding->comparison == VALUES_EQUAL;
        return command_for(report, "calls", function, groups ? finding->field : NULL,
                           groups ? " --sort total" : "");
    }
    case FINDING_LOCK:
        return command_for(report, finding->is_waiting ? "locks" : "callees",
                           finding->is_waiting ? NULL : function, NULL, "");
    case FINDING_REOPENING:
    case FINDING_SMALL_IO:
    case FINDING_RECOMPILING:
        return finding->operation ? command_for(report, "calls", finding->operation, finding->field, "")
               : finding->kind == FINDING_RECOMPILING
                   ? command_for(report, "callees", function, NULL, "")
                   : command_for(report, "files", NULL, NULL, " --sort count");
    case FINDING_COLLECTIONS:
        return command_for(report, "gc", NULL, NULL, "");
    default:
        if (!function) {
            return command_for(report, finding->is_waiting ? "path" : "summary", NULL, NULL, "");
        }
        return command_for(report,
                           finding->kind != FINDING_HOT ? "callees"
                           : finding->line_count        ? "lines"
                                                        : "callers",
                           function, NULL, finding->is_waiting ? " --waits --idle" : "");
    }
}

static void add_row(Report *report, Table *prose, const Why *why, const Finding *finding) {
    Table *table = report->table;
    const CatalogFrame *frame = finding->place.frame;
    const char *sentence = finding_sentence(&report->arena, finding),
               *next = checking_command(report, finding);
    table_text(table, finding_kind_name(finding->kind));
    table_text(table, finding->function);
    table_integer(table, finding->cost_ns);
    table_percent(table, finding->cost_ns, why->total_ns);
    table_text(table, frame ? frame->file : NULL);
    table_known(table, frame && frame->line, frame ? frame->line : 0);
    table_text(table, sentence);
    add_evidence(table, finding);
    table_text(table, next);
    table_next(table, "%s", next);
    if (prose) {
        const char *share = why->total_ns ? arena_printf(&report->arena, " (%.0f%%)",
                                                         percent_of(finding->cost_ns, why->total_ns))
                                          : "";
        table_title(prose, "%zu. %s%s, %s: %s", table_row_count(table),
                    format_duration(finding->cost_ns).text, share, finding_kind_name(finding->kind),
                    sentence);
    }
}

static void add_title(Report *report, const Why *why) {
    const char *total = arena_cstr(&report->arena, format_duration(why->total_ns).text);
    double explained = percent_of(why->explained_ns, why->total_ns),
           hot = percent_of(why->hot_ns, why->total_ns);
    bool has_cause = false;
    for (size_t i = 0; i < why->findings.count; i++) {
        has_cause |= why->findings.items[i]->kind != FINDING_HOT;
    }
    if (!why->total_ns) {
        report_title(report, "No time was sampled or probed, so no share of it is known");
    } else if (has_cause) {
        report_title(
            report,
            "Causes explain %.0f%%, and plain hot code %.0f%%, of the %s that threads ran or were held up",
            explained, hot, total);
    } else {
        report_title(
            report,
            "No cause stands out; plain hot code is %.0f%% of the %s that threads ran or were held up", hot,
            total);
    }
}

static void add_own_cost(Report *report, const Why *why) {
    int64_t own_ns = why->sampling_ns + why->probing_ns;
    int64_t whole_ns = MAX(why->total_ns, trace_duration_ns(report->trace) - own_ns);
    if (why->budget > 0 && scope_is_whole(report->scope)) {
        table_title(report->table,
                    "Sonde added %.1f%% (sampling %.1f%%, probes %.1f%%), on a budget of %g%%.",
                    percent_of(own_ns, whole_ns), percent_of(why->sampling_ns, whole_ns),
                    percent_of(why->probing_ns, whole_ns), 100 * why->budget);
    }
}

/* What the trace lacks for a fuller answer, and how to get it. */
static void warn_of_gaps(Report *report, const Why *why) {
    static const char *const without_pdb[] = {"none", "exports", "coff"};
    const CatalogModule *unnamed = NULL;
    bool lacks_values = !why->has_values && why->explained_ns <= why->total_ns / 2;
    for (size_t i = 0; i < why->findings.count; i++) {
        const Finding *finding = why->findings.items[i];
        const CatalogFrame *frame = finding->place.frame;
        if (!unnamed && frame && frame->module && !frame->file &&
            !(frame->module->is_system && frame->function->name) &&
            wildcard_match_any(frame->module->symbols, without_pdb, COUNT_OF(without_pdb))) {
            unnamed = frame->module;
        }
        if (!(why->budget > 0) && finding->kind == FINDING_LOCK && !finding->lock.holder_is_known) {
            table_warn(report->table, "A lock's true holder needs `sonde why`, or `sonde record --locks`.");
        }
        if (!(why->budget > 0) && finding->kind == FINDING_FILES) {
            table_warn(report->table,
                       "The files' names and sizes need `sonde why`, or `sonde record -s files`.");
        }
    }
    if (unnamed) {
        table_warn(report->table, "%s has no PDB here, so its arguments and lines are unknown. %s",
                   unnamed->label, unnamed->lacks_pdb ? "Link it with one." : "Try --symbols PATH.");
    }
    for (Cursor note = trace_select(report->trace,
                                    "SELECT text FROM t_note WHERE source = 'waits' OR "
                                    "source = 'calls' AND %d",
                                    lacks_values);
         cursor_next(&note);) {
        table_warn(report->table, "%.*s", STR_ARG(cursor_str(&note, 0)));
    }
    if (lacks_values && !(why->budget > 0)) {
        table_warn(report->table, "Values, repeated work and growth need captured arguments: run "
                                  "`sonde why -- PROGRAM` on a 64-bit program with its PDB.");
    } else if (lacks_values && !unnamed) {
        table_warn(report->table,
                   "No costly function was probed with its arguments, so values, repeated work and "
                   "growth cannot show.%s",
                   trace_duration_ns(report->trace) < NS_PER_SECOND / 2 ? " Give the program a second's work."
                                                                        : "");
    }
}

bool view_why(Report *report) {
    Table *table = report->table;
    Why why = why_find(report->scope);
    add_title(report, &why);
    add_own_cost(report, &why);
    /* Sentences do not fit columns, so people get them as prose, unless they ask for a table's services. */
    const ReportRequest *request = report->request;
    bool as_table = report->many || request->sort || request->where.count || request->show.count;
    table_column(table, "kind", as_table ? "Kind" : NULL, COLUMN_PLAIN);
    table_column(table, "function", NULL, COLUMN_FUNCTION);
    table_column(table, "cost_ns", as_table ? "Cost" : NULL, COLUMN_NS);
    table_column(table, "percent", NULL, COLUMN_PERCENT);
    table_column(table, "file", NULL, COLUMN_PLAIN);
    table_column(table, "line", NULL, COLUMN_PLAIN);
    table_column(table, "finding", as_table ? "Finding" : NULL, COLUMN_PLAIN);
    table_column(table, "evidence", NULL, COLUMN_JSON);
    table_column(table, "next", NULL, COLUMN_PLAIN);
    Table *prose = as_table || !why.findings.count ? NULL : table_section(table, "");
    for (size_t i = 0; i < why.findings.count; i++) {
        if (report_has_room(report)) {
            add_row(report, prose, &why, why.findings.items[i]);
        }
    }
    if (prose && table_row_count(table) < why.findings.count) {
        table_title(prose, "(%zu more; --limit 0 shows all)", why.findings.count - table_row_count(table));
    }
    warn_about_source(table, report->scope, "samples");
    report->scope->lacks_source = !why.total_ns && report->scope->lacks_source;
    warn_of_gaps(report, &why);
    why_free(&why);
    return true;
}
