#include "report/export/answers.h"

#include "base/json.h"
#include "base/json_reader.h"
#include "report/analysis/calls/value_totals.h"
#include "report/export/markup.h"
#include "report/views/view.h"

enum { MOST_VALUES = 2000, LONGEST_VALUE = 500 };

typedef struct {
    const char *key;
    bool (*run)(Report *report);
    const char *columns; /* with spaces between */
} Answer;

static void put_answer_row(Text *out, Arena *arena, Str row, Str columns) {
    json_open(out, NULL, '{');
    while (columns.size) {
        const char *column = arena_str(arena, str_next(&columns, ' '));
        Str cell = json_member(row, column);
        if (!cell.size || str_equal(cell, STR("null"))) {
            json_put_raw(out, column, "null");
        } else {
            json_put_printable(out, column, json_plain(arena, cell));
        }
    }
    text_char(out, '}');
}

static void put_answer(Export *export, Text *out, const Answer *answer) {
    const Scope *scope = export->scope;
    const char *path = trace_path(scope->trace);
    Table *table = table_new();
    Arena arena = {0};
    Text json = {0};
    Error error;
    if (view_run(&(View){.name = answer->key, .run = answer->run},
                 &(ReportRequest){.filters = *scope->filters}, &(StringList){.items = &path, .count = 1},
                 false, table, &error)) {
        table_render(table, &(TableStyle){.format = TABLE_JSON}, &json, &json);
    } else {
        Str message = str_from(error.message), cause = str_next(&message, '\n');
        table_warn(export->remarks, "The page lacks its %s: %.*s", answer->key, STR_ARG(cause));
    }
    Str rows = json_member(text_str(&json), "rows");
    json_open(out, answer->key, '[');
    for (Str row; json_next_item(&rows, &row);) {
        put_answer_row(out, &arena, row, str_from(answer->columns));
    }
    text_char(out, ']');
    text_free(&json);
    arena_free(&arena);
    table_free(table);
}

static void put_value(Text *out, const ValueTotal *total) {
    Text capture = {0};
    json_append_plain(&capture, total->field);
    text_char(&capture, '=');
    json_append_plain(&capture, total->value);
    text_truncate(&capture, MIN(capture.size, (size_t)LONGEST_VALUE));
    json_open(out, NULL, '{');
    json_put_printable(out, "function", total->probe->function);
    json_put_printable(out, "capture", text_cstr(&capture));
    if (total->probe->keeping != KEPT_BIASED) {
        json_put_integer(out, "calls", total->calls);
        json_put_integer(out, "total", total->measured_ns);
    }
    text_char(out, '}');
    text_free(&capture);
}

static void put_values(Export *export, Text *out) {
    ProbeSet probes = export_is_of_sums(export) ? (ProbeSet){0} : probe_set_load(export->scope);
    ValueTotals values = probes.probes.count ? value_totals_load(export->scope, &probes) : (ValueTotals){0};
    json_put_integer(out, "valueCount", (int64_t)values.totals.count);
    json_open(out, "values", '[');
    for (size_t i = 0; i < MIN(values.totals.count, (size_t)MOST_VALUES); i++) {
        put_value(out, &values.totals.items[i]);
    }
    text_char(out, ']');
    value_totals_free(&values);
    probe_set_free(&probes);
}

void answers_put(Export *export, Text *out) {
    static const Answer answers[] = {
        {"findings", view_why, "cost_ns finding function"},
        {"locks", view_locks, "waits total_ns kind object waiter holder finding"},
    };
    json_open(out, "answers", '{');
    put_values(export, out);
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (export_is_of_sums(export)) {
            json_put_raw(out, answers[i].key, "[]");
        } else {
            put_answer(export, out, &answers[i]);
        }
    }
    text_char(out, '}');
}
