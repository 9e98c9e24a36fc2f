/* `lines`: the hottest source lines or, for --function, its source with the time of each line. */
#include "base/map.h"
#include "base/path.h"
#include "report/analysis/local_files.h"
#include "report/views/disassembly.h"
#include "report/views/view.h"

enum { CONTEXT_LINES = 2, HOTTEST_LINES = 20 };

typedef struct {
    const CatalogFunction *function;
    const char *file;
    uint32_t number;
    int64_t inclusive, exclusive;
    const ProfileEntry *last_entry;
} Line;

typedef struct {
    Report *report;
    Profile profile;
    VECTOR(Line) lines;
    int64_t without_line; /* the weight whose innermost frame of interest has none */
    IntMap source_places;
    VECTOR(StringList) sources;
} Listing;

static void count_entry(Listing *listing, IntMap *places, const ProfileEntry *entry) {
    bool is_innermost = true;
    for (uint32_t depth = 0; depth < entry->stack->depth; depth++) {
        const CatalogFrame *frame = entry->stack->frames[depth];
        if (!scope_keeps_function(listing->report->scope, frame->function)) {
            continue;
        }
        bool has_line = frame->file && frame->line;
        listing->without_line += is_innermost && !has_line ? entry->weight : 0;
        is_innermost = false;
        if (!has_line) {
            continue;
        }
        uint64_t *place = int_map_slot(
            places, hash_mix((uintptr_t)frame->file, (uint64_t)frame->function->index << 32 | frame->line));
        if (!*place) {
            vector_push(&listing->lines,
                        (Line){.function = frame->function, .file = frame->file, .number = frame->line});
            *place = listing->lines.count;
        }
        Line *line = &listing->lines.items[*place - 1];
        line->exclusive += depth == 0 ? entry->weight : 0;
        line->inclusive += line->last_entry == entry ? 0 : entry->weight;
        line->last_entry = entry;
    }
}

static int compare_places(const void *left, const void *right) {
    const Line *a = left, *b = right;
    int order = a->file == b->file ? COMPARE(a->number, b->number) : strcmp(a->file, b->file);
    return order ? order : COMPARE(a->function->index, b->function->index);
}

static int compare_heat(const void *left, const void *right) {
    const Line *a = left, *b = right;
    if (a->exclusive != b->exclusive) {
        return COMPARE(b->exclusive, a->exclusive);
    }
    return a->inclusive != b->inclusive ? COMPARE(b->inclusive, a->inclusive) : compare_places(a, b);
}

static StringList source_of(Listing *listing, const char *file) {
    uint64_t *place = int_map_slot(&listing->source_places, (uintptr_t)file);
    if (!*place) {
        Report *report = listing->report;
        vector_push(&listing->sources,
                    read_source_lines(&report->arena, file, &report->request->source_folders));
        *place = listing->sources.count;
    }
    return listing->sources.items[*place - 1];
}

static void add_columns(const Listing *listing, bool names_function) {
    Table *table = listing->report->table;
    table_column(table, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(table, &listing->profile, "inclusive", "Inc");
    table_weight_column(table, &listing->profile, "exclusive", "Exc");
    table_column(table, "function", names_function ? "Function" : NULL, COLUMN_FUNCTION);
    table_column(table, "module", NULL, COLUMN_PLAIN);
    table_column(table, "file", NULL, COLUMN_PLAIN);
    table_column(table, "line", NULL, COLUMN_PLAIN);
    table_column(table, "source", NULL, COLUMN_PLAIN);
    table_column(table, "", "Line", COLUMN_PLAIN);
    table_column(table, "", "Source", COLUMN_PLAIN);
}

static void add_row(Listing *listing, const Line *line, bool indented) {
    Report *report = listing->report;
    if (!report_has_room(report)) {
        return;
    }
    StringList source = source_of(listing, line->file);
    const char *text = line->number <= source.count ? source.items[line->number - 1] : NULL;
    table_percent(report->table, line->inclusive, line->inclusive ? listing->profile.weight : 0);
    table_known(report->table, line->inclusive > 0, line->inclusive);
    table_known(report->table, line->inclusive > 0, line->exclusive);
    table_text(report->table, line->function->label);
    table_text(report->table, catalog_module_name(line->function));
    table_text(report->table, line->file);
    table_integer(report->table, line->number);
    table_text(report->table, text);
    table_text(report->table, arena_printf(&report->arena, "%.*s:%u",
                                           STR_ARG(path_name(str_from(line->file))), line->number));
    Text shown = {0};
    for (Str rest = indented ? str_from(text) : str_trim(str_from(text)); rest.size;) {
        text_append(&shown, str_next(&rest, '\t'));
        text_add(&shown, rest.size ? "    " : "");
    }
    table_str(report->table, text_str(&shown));
    text_free(&shown);
}

static void add_context(Listing *listing, const Line *near, uint64_t from, uint64_t below) {
    for (uint64_t number = from; number < below && number <= source_of(listing, near->file).count; number++) {
        add_row(listing, &(Line){.function = near->function, .file = near->file, .number = (uint32_t)number},
                true);
    }
}

static void annotate(Listing *listing) {
    vector_sort(&listing->lines, compare_places);
    uint64_t unseen = 1; /* the first line of this file that is not listed yet */
    for (size_t i = 0; i < listing->lines.count; i++) {
        const Line *line = &listing->lines.items[i];
        bool file_goes_on = i + 1 < listing->lines.count && line[1].file == line->file;
        uint64_t number = line->number, below = number + 1 + CONTEXT_LINES;
        add_context(listing, line, MAX(unseen, number - MIN(number, (uint64_t)CONTEXT_LINES)), number);
        add_row(listing, line, true);
        below = file_goes_on ? MIN(below, line[1].number) : below;
        add_context(listing, line, number + 1, below);
        unseen = file_goes_on ? below : 1;
    }
}

static void list_hottest(Listing *listing) {
    Report *report = listing->report;
    vector_sort(&listing->lines, compare_heat);
    report->limit = report->request->has_limit ? report->limit : MIN(report->limit, (size_t)HOTTEST_LINES);
    for (size_t i = 0; i < listing->lines.count; i++) {
        add_row(listing, &listing->lines.items[i], false);
    }
    if (listing->lines.count) {
        report_next_in_scope(report, "lines", "--function %s%s",
                             report_quote(report, listing->lines.items[0].function->label),
                             report_profile_flags(report));
    }
}

static void warn_about_gaps(Listing *listing) {
    Table *table = listing->report->table;
    if (listing->without_line) {
        table_warn(table, "%.1f%% is in code without source lines, which come from a full PDB.",
                   percent_of(listing->without_line, listing->profile.weight));
    }
    for (size_t i = 0; i < listing->lines.count; i++) {
        uint64_t place = int_map_get(&listing->source_places, (uintptr_t)listing->lines.items[i].file);
        if (place && listing->sources.items[place - 1].count == 0) {
            table_warn(table,
                       "Source files such as %s were not found. Name a folder above them with --source.",
                       listing->lines.items[i].file);
            break;
        }
    }
}

bool view_lines(Report *report) {
    Listing listing = {.report = report, .profile = report_profile(report, DETAIL_STACK)};
    IntMap places = {0};
    for (size_t i = 0; i < listing.profile.entries.count; i++) {
        count_entry(&listing, &places, &listing.profile.entries.items[i]);
    }
    const StringList *functions = &report->request->filters.functions;
    report_title(report, "%s %s", functions->count ? "Source lines within" : "The hottest lines of",
                 report_weight(report, &listing.profile, listing.profile.weight));
    add_columns(&listing, functions->count != 1 || wildcard_present(str_from(functions->items[0])));
    if (functions->count) {
        annotate(&listing);
        report_next_in_scope(report, "callers", "--function %s%s", report_quote(report, functions->items[0]),
                             report_profile_flags(report));
    } else {
        list_hottest(&listing);
    }
    warn_about_gaps(&listing);
    if (report->request->disassemble || (functions->count && !report->many)) {
        add_disassembly(report, &listing.profile);
    }
    for (size_t i = 0; i < listing.sources.count; i++) {
        vector_free(&listing.sources.items[i]);
    }
    vector_free(&listing.sources);
    vector_free(&listing.lines);
    int_map_free(&listing.source_places);
    int_map_free(&places);
    profile_free(&listing.profile);
    return true;
}
