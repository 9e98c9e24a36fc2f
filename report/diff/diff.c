#include "report/diff/diff.h"

#include "base/map.h"
#include "base/units.h"
#include "report/table/quote.h"
#include "report/views/grouping.h"
#include "report/views/runs.h"
#include "report/wording/weight_words.h"

#include <math.h>
#include <stdio.h>

static const char *const side_names[SIDES] = {"before", "after"};
static const char *const measure_names[] = {
    [FIGURE_CPU] = "all cpu",
    [FIGURE_SELF] = "self cpu",
    [FIGURE_INCLUSIVE] = "inclusive cpu",
    [FIGURE_WAIT] = "waiting",
    [FIGURE_PROBE_TOTAL] = "all calls",
    [FIGURE_PROBE_MEAN] = "mean call",
    [FIGURE_PROBE_MEDIAN] = "median call",
};

static const char *const weight_measure_names[] = {
    [FIGURE_CPU] = "all", [FIGURE_SELF] = "self", [FIGURE_INCLUSIVE] = "inclusive"};

/* A run in which an aggregate has no values cannot tell their unit. */
static WeightUnit unit_of(const RunList sides[SIDES]) {
    WeightUnit unit = WEIGHT_COUNT;
    for (int side = BEFORE; side < SIDES; side++) {
        for (size_t i = 0; i < sides[side].count && unit == WEIGHT_COUNT; i++) {
            unit = sides[side].items[i].unit;
        }
    }
    return unit;
}

static const char *verdict_of(const Change *change, WeightUnit unit) {
    if (!change->judgement.changed) {
        return "noise";
    }
    if (change->count[BEFORE] == 0 || change->count[AFTER] == 0) {
        return change->count[BEFORE] == 0 ? "new" : "gone";
    }
    if (unit != WEIGHT_NS) {
        return change_delta(change) > 0 ? "more" : "less";
    }
    return change_delta(change) > 0 ? "slower" : "faster";
}

/* What was not there before has no figure of its own to grow from, so it is set against the whole. */
static bool is_regression(const Change *change, double limit) {
    double base = change->count[BEFORE] > 0 ? change->judgement.before : change->whole;
    return limit >= 0 && change->judgement.changed && change_delta(change) > limit * base;
}

static void add_columns(Table *table, const GroupKeys *keys, WeightUnit unit) {
    table_column(table, "verdict", "Verdict", COLUMN_PLAIN);
    table_column(table, "change_percent", "Change", COLUMN_CHANGE);
    table_column(table, "noise_percent", "Noise", COLUMN_PERCENT);
    table_unit_column(table, unit, "before", "Before");
    table_unit_column(table, unit, "after", "After");
    table_unit_column(table, unit, "delta", NULL);
    table_unit_column(table, unit, "noise", NULL);
    table_column(table, "measure", "Measure", COLUMN_PLAIN);
    table_column(table, "count_before", "Count", COLUMN_COUNT);
    table_column(table, "count_after", "Then", COLUMN_COUNT);
    table_part_columns(table, keys);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_spare(table, "count_before");
    table_spare(table, "count_after");
    if (!group_keys_have(keys, BY_MODULE)) {
        table_spare(table, "module");
    }
}

static void add_whole_number(Table *table, double value) {
    table_integer(table,
                  llround(MAX(MIN(value, (double)TRACE_LARGEST_AMOUNT), (double)-TRACE_LARGEST_AMOUNT)));
}

static void add_percentage(Table *table, double part, double whole) {
    if (whole > 0) {
        table_real(table, round(1000 * part / whole) / 10 + 0.0); /* the sum turns -0 into 0 */
    } else {
        table_null(table);
    }
}

static void add_row(Table *table, const DiffRequest *request, const Change *change, WeightUnit unit) {
    const Judgement *judgement = &change->judgement;
    table_text(table, verdict_of(change, unit));
    add_percentage(table, change_delta(change), judgement->before);
    add_percentage(table, judgement->noise, judgement->before);
    add_whole_number(table, judgement->before);
    add_whole_number(table, judgement->after);
    add_whole_number(table, change_delta(change));
    add_whole_number(table, judgement->noise);
    table_text(table, (request->weight ? weight_measure_names : measure_names)[change->kind]);
    add_whole_number(table, change->count[BEFORE]);
    add_whole_number(table, change->count[AFTER]);
    table_part(table, &request->keys, &change->part);
    table_text(table, change->module[0] ? change->module : NULL);
    table_text(table, change->function[0] ? change->function : NULL);
}

static void note_name(StrMap *names, StringList *order, const char *name, int side) {
    StrMapEntry *entry = str_map_slot(names, str_from(name));
    if (!entry->value) {
        vector_push(order, entry->key.data);
    }
    entry->value |= 1u << side;
}

typedef enum { NAMES_OF_PROCESSES, NAMES_OF_MODULES, NAMES_OF_PROBES } NameKind;

static void note_names(StrMap *names, StringList *order, const RunFacts *run, NameKind kind, int side,
                       const Changes *changes) {
    const StringList *list = kind == NAMES_OF_PROCESSES ? &run->processes : &run->modules;
    for (size_t i = 0; kind != NAMES_OF_PROBES && i < list->count; i++) {
        if (!str_equal(str_from(list->items[i]), str_from(changes->renamed[side]))) {
            note_name(names, order, list->items[i], side);
        }
    }
    for (size_t i = 0; kind == NAMES_OF_PROBES && i < run->figures.count; i++) {
        if (run->figures.items[i].kind == FIGURE_PROBE_TOTAL) {
            note_name(names, order, run->figures.items[i].function, side);
        }
    }
}

static void list_one_sided(Table *table, const RunList sides[SIDES], const Changes *changes, size_t limit) {
    static const char *const kinds[] = {"process", "module", "probe"};
    Table *section = NULL;
    for (NameKind kind = NAMES_OF_PROCESSES; kind <= NAMES_OF_PROBES; kind++) {
        StrMap names = {0};
        StringList order = {0};
        for (int side = BEFORE; side < SIDES; side++) {
            for (size_t i = 0; i < sides[side].count; i++) {
                note_names(&names, &order, &sides[side].items[i], kind, side, changes);
            }
        }
        for (size_t i = 0; i < order.count; i++) {
            uint64_t seen = str_map_find(&names, str_from(order.items[i]))->value;
            if (seen == (1u << BEFORE | 1u << AFTER)) {
                continue;
            }
            if (!section) {
                section = table_section(table, "one_side_only");
                table_title(section, "On one side only.");
                table_column(section, "side", "Side", COLUMN_PLAIN);
                table_column(section, "kind", "Kind", COLUMN_PLAIN);
                table_column(section, "name", "Name", COLUMN_PLAIN);
            }
            table_text(section, side_names[seen == 1u << AFTER]);
            table_text(section, kinds[kind]);
            table_text(section, order.items[i]);
        }
        vector_free(&order);
        str_map_free(&names);
    }
    if (section) {
        table_keep(section, limit);
    }
}

static void warn_about_sides(Table *table, const RunList sides[SIDES], const Changes *changes) {
    size_t runs = 0;
    size_t sampled = 0;
    size_t with_waits = 0;
    runs_warn_if_unlike(&sides[BEFORE], &sides[AFTER], table);
    for (int side = BEFORE; side < SIDES; side++) {
        runs_warn(&sides[side], table);
        for (size_t i = 0; i < sides[side].count; i++, runs++) {
            sampled += sides[side].items[i].has_samples;
            with_waits += sides[side].items[i].has_waits;
        }
    }
    if (sampled < runs) {
        table_warn(table,
                   "%zu of the %zu traces have no samples, so only probes are compared. Record without "
                   "`--sample off`.",
                   runs - sampled, runs);
    } else if (with_waits && with_waits < runs) {
        table_warn(table, "Only %zu of the %zu traces have waits, so those are not compared.", with_waits,
                   runs);
    }
    if (changes->renamed[BEFORE]) {
        table_warn(table, "%s and %s are taken for two builds of one program.", changes->renamed[BEFORE],
                   changes->renamed[AFTER]);
    }
    if (changes->moved_alike && runs == SIDES) {
        table_warn(
            table,
            "Every hot function moved the same way, as a busy machine can make them. Record a few runs "
            "a side, in turns, to be sure.");
    }
}

static void describe(Table *table, const DiffRequest *request, const RunList sides[SIDES],
                     const Changes *changes, size_t changed) {
    bool single = sides[BEFORE].count + sides[AFTER].count == SIDES;
    if (single) {
        table_title(table, "From %s to %s, one run a side.", request->words[BEFORE], request->words[AFTER]);
    } else {
        table_title(table, "From %s to %s: the means of %zu and %zu runs.", request->words[BEFORE],
                    request->words[AFTER], sides[BEFORE].count, sides[AFTER].count);
    }
    for (size_t i = 0; i < changes->items.count; i++) {
        const Judgement *cpu = &changes->items.items[i].judgement;
        if (changes->items.items[i].kind == FIGURE_CPU) {
            table_title(table, "%s went from %s to %s; noise is up to %s.",
                        request->weight ? request->weight : "CPU time",
                        format_weight(unit_of(sides), (int64_t)cpu->before).text,
                        format_weight(unit_of(sides), (int64_t)cpu->after).text,
                        format_weight(unit_of(sides), (int64_t)cpu->noise).text);
        }
    }
    if (request->keys.count) {
        Arena arena = {0};
        table_title(table, "By %s%s.", group_keys_in_words(&arena, &request->keys, tally_groups),
                    sides[AFTER].items->has_calls ? "; probes are compared whole" : "");
        arena_free(&arena);
    }
    table_title(table, "%s of %s figures changed by more than noise.%s",
                changed ? format_count(changed).text : "None", format_count(changes->items.count).text,
                request->all ? "" : " --all shows the rest.");
}

static void suggest_next(Table *table, const DiffRequest *request, const Change *first) {
    Text command = {0};
    if (first && first->judgement.changed && first->function[0] && first->function[0] != '(') {
        bool is_probe = figure_is_probe(first->kind);
        text_printf(&command, "sonde report %s ",
                    is_probe                     ? "calls"
                    : first->kind == FIGURE_SELF ? "lines"
                                                 : "callees");
        quote_for_shell(&command,
                        str_from(request->paths[first->count[AFTER] > 0 ? AFTER : BEFORE].items[0]));
        text_add(&command, first->kind == FIGURE_WAIT ? " --waits --function " : " --function ");
        quote_for_shell(&command, str_from(first->function));
    } else {
        text_add(&command, "sonde report top ");
        quote_for_shell(&command, str_from(request->paths[AFTER].items[0]));
    }
    if (request->weight) {
        text_add(&command, " --weight ");
        quote_for_shell(&command, str_from(request->weight));
    }
    table_next(table, "%s", text_cstr(&command));
    text_free(&command);
}

static bool compare(const DiffRequest *request, const RunList sides[SIDES], Table *table,
                    DiffOutcome *outcome, Error *error) {
    Changes changes = changes_between(sides);
    size_t changed = 0;
    outcome->unit = unit_of(sides);
    add_columns(table, &request->keys, outcome->unit);
    for (size_t i = 0; i < changes.items.count; i++) {
        const Change *change = &changes.items.items[i];
        changed += change->judgement.changed;
        outcome->regressions += is_regression(change, request->fail_above);
        if (change->judgement.changed || request->all) {
            add_row(table, request, change, outcome->unit);
        }
    }
    for (int side = BEFORE; side < SIDES; side++) {
        snprintf(outcome->renamed[side], sizeof outcome->renamed[side], "%.*s",
                 STR_ARG(str_from(changes.renamed[side])));
    }
    describe(table, request, sides, &changes, changed);
    list_one_sided(table, sides, &changes, request->limit);
    warn_about_sides(table, sides, &changes);
    suggest_next(table, request, changes.items.items);
    bool measured = false;
    for (size_t i = 0; i < changes.items.count; i++) {
        measured |= changes.items.items[i].count[BEFORE] + changes.items.items[i].count[AFTER] > 0;
    }
    changes_free(&changes);
    if (!measured && request->weight) {
        return error_set(
            error, "Neither side has values of `%s` by stack. See their names with: sonde report aggregates",
            request->weight);
    }
    return measured || error_set(error,
                                 "%s and %s have no samples and no probed calls in common to compare.\n"
                                 "Record both with the same options, or widen the filters.",
                                 request->words[BEFORE], request->words[AFTER]);
}

bool diff_run(const DiffRequest *request, Table *table, DiffOutcome *outcome, Error *error) {
    RunList sides[SIDES] = {0};
    Tags *tags = group_keys_have(&request->keys, BY_TAG) ? tags_load(&request->tag_files, error) : NULL;
    if (group_keys_have(&request->keys, BY_TAG) && !tags) {
        return false;
    }
    RunQuestion question = {.filters = &request->filters,
                            .weight = request->weight,
                            .by_function = true,
                            .keys = request->keys,
                            .tags = tags};
    *outcome = (DiffOutcome){0};
    bool done = runs_load(&request->paths[BEFORE], &question, &sides[BEFORE], table, error) &&
                runs_load(&request->paths[AFTER], &question, &sides[AFTER], table, error) &&
                compare(request, sides, table, outcome, error);
    runs_free(&sides[BEFORE]);
    runs_free(&sides[AFTER]);
    tags_free(tags);
    return done;
}
