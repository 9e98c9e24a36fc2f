#include "report/views/aggregates/aggregate_tables.h"

#include "base/json_reader.h"
#include "base/map.h"
#include "base/units.h"
#include "report/analysis/calls/histogram.h"
#include "report/table/status_names.h"
#include "report/views/aggregates/aggregate_rows.h"

#include <math.h>

enum { BAR_WIDTH = 40, MOST_HISTOGRAMS = 4 };

static ColumnKind unit_of(const Cursor *row) {
    Str unit = cursor_str(row, UNIT);
    return str_equal(unit, STR("ns"))      ? COLUMN_NS
           : str_equal(unit, STR("bytes")) ? COLUMN_BYTES
                                           : COLUMN_COUNT;
}

/* Keys whose stacks look the same, as far as they are shown, share a line. */
typedef struct {
    const char *key, *stack, *histogram;
    double count, sum, min, max;
    double rank; /* the larger, the sooner */
    size_t order;
} Line;

typedef struct {
    int64_t group;
    const char *script, *name, *kind;
    ColumnKind unit;
    VECTOR(Line) lines;
    StrMap line_by_looks;
} Section;

typedef VECTOR(Section) Sections;

static bool is_kind(const Section *section, const char *kind) {
    return strcmp(section->kind, kind) == 0;
}

static void add_line(Report *report, Section *section, const Cursor *row) {
    const char *stack = aggregate_stack_text(report, row);
    Text looks = {0};
    Str key = cursor_str(row, KEY);
    for (size_t i = 0; i < key.size; i++) {
        text_append(&looks, key.data[i] ? str_slice(key, i, i + 1) : STR("\\x00"));
    }
    text_printf(&looks, "%c%s%c%zu", 0, stack ? stack : "", 0,
                is_kind(section, "histogram") ? section->lines.count : 0);
    StrMapEntry *entry = str_map_slot(&section->line_by_looks, text_str(&looks));
    text_free(&looks);
    if (!entry->value) {
        vector_push(&section->lines,
                    (Line){.key = entry->key.data,
                           .stack = stack,
                           .min = INFINITY,
                           .max = -INFINITY,
                           .histogram = arena_str(&report->arena, cursor_str(row, HISTOGRAM)),
                           .order = section->lines.count});
        entry->value = section->lines.count;
    }
    Line *line = &section->lines.items[entry->value - 1];
    line->count += cursor_real(row, COUNT);
    line->sum += cursor_real(row, SUM);
    line->min = MIN(line->min, cursor_real(row, SMALLEST));
    line->max = MAX(line->max, cursor_real(row, LARGEST));
    line->rank = is_kind(section, "sum")   ? line->sum
                 : is_kind(section, "min") ? -line->min
                 : is_kind(section, "max") ? line->max
                                           : line->count;
}

static int compare_lines(const void *left, const void *right) {
    const Line *a = left, *b = right;
    return a->rank > b->rank || a->rank < b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->order, b->order);
}

/* To a thousandth. */
static void add_figure(Table *table, double value) {
    if (fabs(value) < 0x1p62 && (value == floor(value) || fabs(value) >= 1e6)) {
        table_integer(table, (int64_t)value);
    } else {
        table_real(table, fabs(value) >= 1 && fabs(value) < 1e6 ? round(value * 1000) / 1000 : value);
    }
}

static void add_lines(Report *report, const Section *section, size_t shown) {
    Table *table = table_section(report->table, "");
    bool is_extreme = is_kind(section, "min") || is_kind(section, "max");
    bool is_sum = !is_extreme && !is_kind(section, "count");
    bool has_max = is_kind(section, "max") || is_kind(section, "histogram");
    table_title(table, "%s (%s):", section->name, section->script);
    table_column(table, "sum", is_sum ? "Sum" : NULL, section->unit);
    table_column(table, "mean", is_sum ? "Mean" : NULL, section->unit);
    table_column(table, "min", is_kind(section, "min") ? "Min" : NULL, section->unit);
    table_column(table, "max", has_max ? "Max" : NULL, section->unit);
    table_column(table, "count", "Count", COLUMN_COUNT);
    table_column(table, "key", NULL, COLUMN_PLAIN);
    table_column(table, "stack", NULL, COLUMN_PLAIN);
    for (const Line *line = section->lines.items; line < section->lines.items + shown; line++) {
        const double figures[] = {line->sum, line->sum / MAX(line->count, 1), line->min, line->max,
                                  line->count};
        for (size_t i = 0; i < COUNT_OF(figures); i++) {
            add_figure(table, figures[i]);
        }
        table_text(table, with_status_names(&report->arena, line->key));
        table_text(table, line->stack);
        if (line->key[0]) {
            table_heading(table, "key", "Key");
        }
        if (line->stack) {
            table_heading(table, "stack", "Stack");
        }
    }
    table_omit(table, section->lines.count - shown);
}

static void add_bar(Table *table, HistogramBucket bucket, int64_t tallest) {
    char bar[BAR_WIDTH + 1] = {0};
    double share = (double)bucket.count / (double)MAX(tallest, 1);
    memset(bar, '#', bucket.count ? (size_t)(1 + share * (BAR_WIDTH - 1)) : 0);
    table_known(table, bucket.below > 0, bucket.from);
    table_integer(table, bucket.below);
    table_integer(table, bucket.count);
    table_text(table, bar);
}

/* histogram_next() stops at a negative bound, which only the first bucket can have. */
static HistogramBucket take_negatives(Str *histogram) {
    Str rest = *histogram, bucket, number;
    uint64_t count = 0;
    if (!str_starts_with(rest, STR("[[-")) || !json_next_item(&rest, &bucket)) {
        return (HistogramBucket){0};
    }
    while (json_next_item(&bucket, &number)) {
        parse_u64(number, &count);
    }
    *histogram = rest;
    return (HistogramBucket){0, 0, (int64_t)MIN(count, (uint64_t)TRACE_LARGEST_AMOUNT)};
}

static void add_histogram(Report *report, const Section *section, const Line *line) {
    Table *table = table_section(report->table, "");
    Str rest = str_from(line->histogram);
    table_title(table, "%s%s%s%s%s:", section->name, line->key[0] ? " of " : "", line->key,
                line->stack ? " in " : "", line->stack ? line->stack : "");
    table_column(table, "from", "From", section->unit);
    table_column(table, "below", "Below", section->unit);
    table_column(table, "count", "Count", COLUMN_COUNT);
    table_column(table, "bar", "", COLUMN_PLAIN);

    HistogramBucket negatives = take_negatives(&rest), bucket;
    int64_t tallest = negatives.count;
    for (Str ahead = rest; histogram_next(&ahead, &bucket);) {
        tallest = MAX(tallest, bucket.count);
    }
    if (negatives.count) {
        add_bar(table, negatives, tallest);
    }
    for (int64_t reached = 0; histogram_next(&rest, &bucket); reached = bucket.below) {
        for (; reached > 0 && reached <= bucket.from / 2; reached *= 2) {
            add_bar(table, (HistogramBucket){reached, reached * 2, 0}, tallest);
        }
        add_bar(table, bucket, tallest);
    }
}

static void show_section(Report *report, const Section *section, size_t most_rows, size_t most_histograms) {
    size_t count = section->lines.count, shown = MIN(count, most_rows);
    size_t drawn = is_kind(section, "histogram") ? MIN(shown, most_histograms) : shown;
    add_lines(report, section, shown);
    for (size_t i = 0; i < drawn && is_kind(section, "histogram"); i++) {
        add_histogram(report, section, &section->lines.items[i]);
    }
    if (drawn < count) {
        report_next(report, "aggregates", "--limit 0");
    }
}

/* Those that have a line in the scope, each script's together. */
static Sections load_sections(Report *report) {
    Sections sections = {0};
    for (Cursor row = aggregate_rows(report); cursor_next(&row);) {
        if (!aggregate_is_in_scope(report, &row)) {
            continue;
        }
        if (!sections.count || vector_last(&sections)->group != cursor_integer(&row, GROUP)) {
            vector_push(&sections, (Section){.group = cursor_integer(&row, GROUP),
                                             .script = arena_str(&report->arena, cursor_str(&row, SCRIPT)),
                                             .name = arena_str(&report->arena, cursor_str(&row, NAME)),
                                             .kind = arena_str(&report->arena, cursor_str(&row, KIND)),
                                             .unit = unit_of(&row)});
        }
        add_line(report, vector_last(&sections), &row);
    }
    for (size_t i = 0; i < sections.count; i++) {
        vector_sort(&sections.items[i].lines, compare_lines);
    }
    return sections;
}

static void free_sections(Sections *sections) {
    for (size_t i = 0; i < sections->count; i++) {
        vector_free(&sections->items[i].lines);
        str_map_free(&sections->items[i].line_by_looks);
    }
    vector_free(sections);
}

void add_aggregate_sections(Report *report, size_t most_rows) {
    Sections sections = load_sections(report);
    for (size_t i = 0; i < sections.count; i++) {
        show_section(report, &sections.items[i], most_rows ? most_rows : SIZE_MAX,
                     most_rows ? MOST_HISTOGRAMS : SIZE_MAX);
    }
    free_sections(&sections);
}

/* How many of its script's sections say more about time: times do, then counts, then sizes. */
static size_t rank_in_script(const Sections *sections, const Section *section) {
    static const int ranks[COLUMN_JSON] = {[COLUMN_NS] = 0, [COLUMN_COUNT] = 1, [COLUMN_BYTES] = 2};
    size_t rank = 0;
    for (const Section *other = sections->items; other < sections->items + sections->count; other++) {
        int order = COMPARE(ranks[other->unit], ranks[section->unit]);
        rank += strcmp(other->script, section->script) == 0 && (order ? order < 0 : other < section);
    }
    return rank;
}

void add_aggregate_digest(Report *report) {
    enum { USUAL_SECTIONS = 2, MOST_SECTIONS = 3, MOST_NAMED = 12, ROWS_IN_ALL = 7 };
    Sections sections = load_sections(report);
    size_t count = sections.count, shown = 0, scripts = 0;
    for (size_t i = 0; i < count; i++) {
        scripts += rank_in_script(&sections, &sections.items[i]) == 0;
    }
    size_t room = MIN(count, scripts > USUAL_SECTIONS ? (size_t)MOST_SECTIONS : USUAL_SECTIONS);
    Text others = {0};
    for (size_t rank = 0; shown < MIN(count, room + MOST_NAMED); rank++) {
        for (const Section *section = sections.items; section < sections.items + count; section++) {
            if (rank_in_script(&sections, section) != rank) {
                continue;
            }
            if (shown < room) {
                show_section(report, section, ROWS_IN_ALL / room, count == 1 && section->lines.count == 1);
            } else if (shown < room + MOST_NAMED) {
                text_printf(&others, "%s%s", others.size ? ", " : "", section->name);
            }
            shown++;
        }
    }
    if (others.size) {
        table_title(table_section(report->table, ""), "Also counted: %s%s.", others.data,
                    count > room + MOST_NAMED ? " and more" : "");
        report_next(report, "aggregates", "--limit 0");
    }
    text_free(&others);
    free_sections(&sections);
}

void note_silent_scripts(Report *report) {
    if (trace_has_source(report->trace, "aggregates") &&
        !trace_select_integer(report->trace, "SELECT EXISTS (SELECT 1 FROM t_aggregate UNION ALL "
                                             "SELECT 1 FROM t_event)")) {
        table_title(table_section(report->table, ""), "The scripts counted nothing and emitted nothing.");
    }
}
