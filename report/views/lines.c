/* `lines`: the hottest source lines or, for --function, its source with the time of each line. */
#include "base/map.h"
#include "base/path.h"
#include "report/analysis/local_files.h"
#include "report/analysis/stacks/tally.h"
#include "report/views/disassembly.h"
#include "report/views/grouping.h"

enum { CONTEXT_LINES = 2, HOTTEST_LINES = 20 };

/* What the keys of --group-by put together. Without keys there is one. */
typedef struct {
    const CatalogThread *thread; /* the first seen */
    int32_t cpu;
    const char *tag;
    int64_t weight;
} Part;

typedef struct {
    size_t part;
    int64_t part_weight;
    const CatalogFunction *function;
    const char *file;
    uint32_t number;
    int64_t inclusive, exclusive;
    const ProfileEntry *last_entry;
} Line;

typedef struct {
    Report *report;
    Profile profile;
    GroupKeys keys;
    Tally tagger;
    VECTOR(Part) parts;
    IntMap part_places;
    VECTOR(Line) lines;
    int64_t without_line; /* the weight whose innermost frame of interest has none */
    IntMap source_places;
    VECTOR(StringList) sources;
} Listing;

static size_t add_to_part(Listing *listing, const ProfileEntry *entry) {
    const Tag *best = listing->tagger.tags ? tally_best_tag(&listing->tagger, entry->stack) : NULL;
    const char *tag = best ? best->name : NULL;
    uint64_t *place = int_map_slot(&listing->part_places,
                                   hash_mix(group_keys_owner(&listing->keys, entry->thread, entry->cpu),
                                            tag ? hash_bytes(tag, strlen(tag)) : 0));
    if (!*place) {
        vector_push(&listing->parts, (Part){entry->thread, entry->cpu, tag, 0});
        *place = listing->parts.count;
    }
    listing->parts.items[*place - 1].weight += entry->weight;
    return *place - 1;
}

static void count_entry(Listing *listing, IntMap *places, const ProfileEntry *entry) {
    size_t part = add_to_part(listing, entry);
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
        uint64_t *place =
            int_map_slot(places, hash_mix(hash_mix((uintptr_t)frame->file, part),
                                          (uint64_t)frame->function->index << 32 | frame->line));
        if (!*place) {
            vector_push(&listing->lines, (Line){.part = part,
                                                .function = frame->function,
                                                .file = frame->file,
                                                .number = frame->line});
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
    if (a->part != b->part) {
        return a->part_weight != b->part_weight ? COMPARE(b->part_weight, a->part_weight)
                                                : COMPARE(a->part, b->part);
    }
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
    const GroupKeys *keys = &listing->keys;
    Table *table = listing->report->table;
    table_column(table, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(table, &listing->profile, "inclusive", "Inc");
    table_weight_column(table, &listing->profile, "exclusive", "Exc");
    table_owner_columns(table, keys, "thread", "Thread");
    if (group_keys_have(keys, BY_TAG)) {
        table_column(table, "tag", "Tag", COLUMN_PLAIN);
    }
    names_function |= group_keys_have(keys, BY_FUNCTION);
    table_column(table, "function", names_function ? "Function" : NULL, COLUMN_FUNCTION);
    table_column(table, "module", group_keys_have(keys, BY_MODULE) ? "Module" : NULL, COLUMN_PLAIN);
    table_column(table, "file", group_keys_have(keys, BY_FILE) ? "File" : NULL, COLUMN_PLAIN);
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
    const Part *part = &listing->parts.items[line->part];
    table_owner(report->table, &listing->keys, part->thread, part->cpu);
    if (group_keys_have(&listing->keys, BY_TAG)) {
        table_text_or(report->table, part->tag, "(no tag)");
    }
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
        add_row(listing,
                &(Line){.part = near->part,
                        .function = near->function,
                        .file = near->file,
                        .number = (uint32_t)number},
                true);
    }
}

static void annotate(Listing *listing) {
    vector_sort(&listing->lines, compare_places);
    uint64_t unseen = 1; /* the first line of this file that is not listed yet */
    for (size_t i = 0; i < listing->lines.count; i++) {
        const Line *line = &listing->lines.items[i];
        bool file_goes_on =
            i + 1 < listing->lines.count && line[1].file == line->file && line[1].part == line->part;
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
    GroupKeys keys = {0};
    if (report->request->group_by && (!report_group_keys(report, tally_groups, &keys) ||
                                      !group_keys_check(&keys, report_measure(report), report->error))) {
        return false;
    }
    Tags *tags =
        group_keys_have(&keys, BY_TAG) ? tags_load(&report->request->tag_files, report->error) : NULL;
    if (group_keys_have(&keys, BY_TAG) && !tags) {
        return false;
    }
    Listing listing = {.report = report,
                       .profile = report_profile(report, group_keys_detail(&keys)),
                       .keys = keys,
                       .tagger.tags = tags};
    warn_about_cpus(report->table, &keys, &listing.profile);
    group_keys_gather(&keys, &listing.profile);
    IntMap places = {0};
    for (size_t i = 0; i < listing.profile.entries.count; i++) {
        count_entry(&listing, &places, &listing.profile.entries.items[i]);
    }
    for (size_t i = 0; i < listing.lines.count; i++) {
        listing.lines.items[i].part_weight = listing.parts.items[listing.lines.items[i].part].weight;
    }
    const StringList *functions = &report->request->filters.functions;
    report_title(report, "%s %s%s%s", functions->count ? "Source lines within" : "The hottest lines of",
                 report_weight(report, &listing.profile, listing.profile.weight), keys.count ? ", by " : "",
                 keys.count ? group_keys_in_words(&report->arena, &keys, tally_groups) : "");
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
    vector_free(&listing.parts);
    int_map_free(&listing.part_places);
    tally_free(&listing.tagger);
    tags_free(tags);
    int_map_free(&listing.source_places);
    int_map_free(&places);
    profile_free(&listing.profile);
    return true;
}
