#include "report/export/answers.h"

#include "base/json.h"
#include "base/json_reader.h"
#include "report/export/markup.h"
#include "report/views/summary/costly_values.h"

typedef struct {
    const char *key;
    bool (*run)(Report *report);
    const char *section; /* NULL for the view's own rows */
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
        table_warn(export->remarks, "The page lacks its %s: %s", answer->key, error.message);
    }
    Str rows = json_member(answer->section ? json_member(text_str(&json), answer->section) : text_str(&json),
                           "rows");
    json_open(out, answer->key, '[');
    for (Str row; json_next_item(&rows, &row);) {
        put_answer_row(out, &arena, row, str_from(answer->columns));
    }
    text_char(out, ']');
    text_free(&json);
    arena_free(&arena);
    table_free(table);
}

static bool find_costly_values(Report *report) {
    ProbeSet probes = probe_set_load(report->scope);
    add_costly_values(report, &probes);
    probe_set_free(&probes);
    return true;
}

void answers_put(Export *export, Text *out) {
    static const Answer answers[] = {
        {"findings", view_why, NULL, "cost_ns finding function"},
        {"values", find_costly_values, "values", "calls total_ns function field value"},
        {"locks", view_locks, NULL, "waits total_ns object waiter holder"},
    };
    json_open(out, "answers", '{');
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (export_is_of_sums(export)) {
            json_put_raw(out, answers[i].key, "[]");
        } else {
            put_answer(export, out, &answers[i]);
        }
    }
    text_char(out, '}');
}
