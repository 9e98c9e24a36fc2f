#include "base/map.h"
#include "report/views/counters/tables.h"
#include "report/wording/warnings.h"
#include "trace/store/counter_aliases.h"

#include <stdlib.h>

typedef struct {
    const CatalogFrame *frame;
    const CatalogThread *thread;
    int64_t events[COUNTER_MOST_COLUMNS], cpu_ns;
} Place;

typedef struct {
    bool by_line;
    const GroupKeys *owners;
    StrMap indexes;
    VECTOR(Place) places;
    Text key;
} PlaceTotals;

/* NULL if it is new and `add` is false. */
static Place *place_of(PlaceTotals *totals, const ProfileEntry *entry, bool add) {
    const CatalogFrame *frame = entry->stack->frames[0];
    text_truncate(&totals->key, 0);
    text_printf(&totals->key, "%u %llx", frame->function->index,
                (unsigned long long)group_keys_owner(totals->owners, entry->thread, entry->cpu));
    if (totals->by_line) {
        text_printf(&totals->key, " %u %s", frame->line, frame->file ? frame->file : "");
    }
    StrMapEntry *index = add ? str_map_slot(&totals->indexes, text_str(&totals->key))
                             : str_map_find(&totals->indexes, text_str(&totals->key));
    if (index && index->value == 0) {
        vector_push(&totals->places, (Place){.frame = frame, .thread = entry->thread});
        index->value = totals->places.count;
    }
    return index ? &totals->places.items[index->value - 1] : NULL;
}

/* Returns the total of the first counter. */
static int64_t count_events(Report *report, const CounterNames *names, PlaceTotals *totals) {
    int64_t total = 0;
    for (size_t column = 0; column < names->count; column++) {
        Profile profile = profile_load(report->scope, PROFILE_COUNTER, names->names[column]);
        for (size_t i = 0; i < profile.entries.count; i++) {
            const ProfileEntry *entry = &profile.entries.items[i];
            amount_add(&place_of(totals, entry, true)->events[column], entry->weight);
        }
        if (column == 0) {
            total = profile.weight;
            warn_about_stacks(report->table, &profile);
        }
        profile_free(&profile);
    }
    return total;
}

static void count_cpu_time(Report *report, PlaceTotals *totals) {
    Profile profile = profile_load(report->scope, PROFILE_CPU, NULL);
    for (size_t i = 0; i < profile.entries.count; i++) {
        Place *place = place_of(totals, &profile.entries.items[i], false);
        if (place) {
            amount_add(&place->cpu_ns, profile.entries.items[i].weight);
        }
    }
    profile_free(&profile);
}

static int most_events_first(const void *a, const void *b) {
    const Place *x = a, *y = b;
    for (size_t i = 0; i < COUNTER_MOST_COLUMNS; i++) {
        if (x->events[i] != y->events[i]) {
            return COMPARE(y->events[i], x->events[i]);
        }
    }
    int order = strcmp(x->frame->function->label, y->frame->function->label);
    return order ? order : COMPARE(x->frame->line, y->frame->line);
}

/* The count of names if none matches. */
static size_t find_counter(const CounterNames *names, const char *wanted) {
    CounterKind kind = counter_kind(str_from(wanted));
    size_t index = 0;
    while (index < names->count && !str_equal_nocase(str_from(names->names[index]), str_from(wanted)) &&
           (kind == COUNTER_OTHER || counter_kind(str_from(names->names[index])) != kind)) {
        index++;
    }
    return index;
}

/* Rows are in order of the first: --counter, else cache misses. */
static bool put_chosen_first(Report *report, CounterNames *names) {
    const char *chosen = report->request->counter;
    size_t index = find_counter(names, chosen ? chosen : counter_alias(COUNTER_LLC_MISSES));
    if (index < names->count) {
        const char *first = names->names[0];
        names->names[0] = names->names[index];
        names->names[index] = first;
    } else if (chosen && names->count > 0) {
        error_usage(report->error, "this trace has no samples of `%s`. It has:", chosen);
        for (size_t i = 0; i < names->count; i++) {
            error_append(report->error, " %s", names->names[i]);
        }
        return false;
    }
    return true;
}

/* 0 if there can be no estimate. */
static double memory_latency(Report *report) {
    const char *measured = trace_meta(report->trace, "memory_latency_ns");
    double latency_ns = measured ? strtod(measured, NULL) : 0;
    if (!(latency_ns > 0 && latency_ns < 1e9) || !trace_has_source(report->trace, "samples")) {
        table_warn(report->table,
                   "There is no estimate of the wait for memory: it needs CPU samples, and the "
                   "latency that `sonde record --pmc llc-misses` measures as it ends.");
        return 0;
    }
    table_warn(
        report->table,
        "Memory wait is an estimate: misses times %.0f ns, at most the CPU time. It is too high where "
        "misses overlap or are prefetched, and blind to TLB misses, nearer caches and a busy memory bus.",
        latency_ns);
    return latency_ns;
}

static void add_columns(Report *report, Table *table, const CounterNames *names, bool by_line,
                        bool estimates) {
    counter_columns(report, table, names);
    table_column(table, "percent", "Share", COLUMN_PERCENT);
    table_column(table, "cpu_ns", "CPU", COLUMN_NS);
    table_column(table, "memory_wait_ns", estimates ? "Memory wait" : NULL, COLUMN_NS);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    if (by_line) {
        table_column(table, "file", "File", COLUMN_PLAIN);
        table_column(table, "line", "Line", COLUMN_PLAIN);
    }
}

static void add_place_cells(Table *table, const CatalogFrame *frame, bool by_line) {
    table_text(table, frame->function->label);
    table_text(table, catalog_module_name(frame->function));
    if (by_line) {
        table_text(table, frame->file);
        frame->line ? table_integer(table, frame->line) : table_null(table);
    }
}

bool counter_events_table(Report *report, Table *table, bool by_line, const GroupKeys *owners) {
    CounterNames names = counter_names(report, "sample");
    if (!put_chosen_first(report, &names)) {
        return false;
    }
    size_t misses = find_counter(&names, counter_alias(COUNTER_LLC_MISSES));
    double latency_ns = misses < names.count ? memory_latency(report) : 0;
    PlaceTotals totals = {.by_line = by_line, .owners = owners};
    int64_t total = count_events(report, &names, &totals);
    count_cpu_time(report, &totals);
    vector_sort(&totals.places, most_events_first);
    add_columns(report, table, &names, by_line, latency_ns > 0);
    table_owner_columns(table, owners, "thread", "Thread");
    for (size_t i = 0; i < totals.places.count; i++) {
        const Place *place = &totals.places.items[i];
        for (size_t column = 0; column < names.count; column++) {
            table_integer(table, place->events[column]);
        }
        table_percent(table, place->events[0], total);
        table_integer(table, place->cpu_ns);
        if (latency_ns > 0) {
            table_integer(table,
                          (int64_t)MIN((double)place->events[misses] * latency_ns, (double)place->cpu_ns));
        } else {
            table_null(table);
        }
        add_place_cells(table, place->frame, by_line);
        table_owner(table, owners, place->thread, CPU_UNKNOWN);
    }
    str_map_free(&totals.indexes);
    vector_free(&totals.places);
    text_free(&totals.key);
    return true;
}
