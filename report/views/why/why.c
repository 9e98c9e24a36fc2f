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
        json_put_raw(json, "same_result", finding->has_same_result ? "true" : "null");
        return;
    }
    json_put_integer(json, "slow_ns", finding->slow_ns);
    json_put_integer(json, "usual_ns", finding->usual_ns);
    json_put_integer(json, "call_id", finding->call_id);
    if (finding->chance < 1) {
        put_real(json, "chance", MAX(finding->chance, 1e-30));
    }
    if (finding->kind == FINDING_GROWTH) {
        put_real(json, "exponent", finding->exponent);
        json_put_integer(json, "worst", (int64_t)finding->largest);
        json_put_raw(json, "accumulates", finding->accumulates ? "true" : "false");
    }
}

/* The members of an open object. */
static void put_evidence(Text *json, const Finding *finding) {
    if (finding->of_calls) {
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
                      finding->kind != FINDING_LOCK ? "then_in"
                      : finding->holder_is_known    ? "holder"
                                                    : "likely_holder",
                      finding->other.frame->function->label);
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

static const char *checking_command(Report *report, const Finding *finding) {
    bool is_of_calls = finding->kind <= FINDING_GROWTH;
    bool has_lines = finding->place.frame && finding->place.frame->file;
    const char *view = is_of_calls                    ? "calls"
                       : !finding->function           ? "summary"
                       : finding->kind == FINDING_HOT ? (has_lines ? "lines" : "callers")
                                                      : "callees";
    Text command = {0};
    text_printf(&command, "sonde report %s %s", view, report_quote(report, trace_path(report->trace)));
    if (finding->function) {
        text_printf(&command, " --function %s", report_quote(report, finding->function));
    }
    if (finding->field && finding->kind != FINDING_GROWTH) {
        text_printf(&command, " --group-by %s", report_quote(report, finding->field));
    }
    text_add(&command, !is_of_calls && finding->function && finding->is_waiting ? " --waits --idle" : "");
    scope_append_flags(report->scope, &command);
    const char *kept = arena_str(&report->arena, text_str(&command));
    text_free(&command);
    return kept;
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
        table_title(prose, "%zu. %s (%.0f%%), %s: %s", table_row_count(table),
                    format_duration(finding->cost_ns).text, percent_of(finding->cost_ns, why->total_ns),
                    finding_kind_name(finding->kind), sentence);
    }
    if (frame && !frame->function->name && frame->module) {
        table_warn(table, "%s has no symbols, so its arguments and lines are unknown: add --symbols FOLDER.",
                   frame->module->label);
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
    if (has_cause) {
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

bool view_why(Report *report) {
    Table *table = report->table;
    Why why = why_find(report->scope);
    add_title(report, &why);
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
    if (!why.has_values && why.explained_ns < why.total_ns / 2) {
        table_warn(table,
                   "No costly function has captured arguments here, so values, repeated work and growth "
                   "cannot show. `sonde why -- PROGRAM` captures them, given a PDB and a second or so.");
    }
    why_free(&why);
    return true;
}
