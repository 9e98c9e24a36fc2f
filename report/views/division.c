#include "report/views/division.h"

#include "base/map.h"
#include "base/units.h"
#include "report/analysis/scope_groups.h"
#include "report/views/grouping.h"

/* Where groups follow each other, fewer rows than this would say nothing about one. */
enum { FEWEST_ROWS_OF_GROUP = 10 };

typedef struct {
    const char *group, *text;
} Warning;

typedef struct {
    const View *view;
    Report *report;
    GroupKeys keys;        /* TallyGroups */
    ReportRequest request; /* for each group */
    const char *keys_in_words;
    size_t groups_run;
    VECTOR(Warning) warnings;
    StrMap groups_warned; /* by text: how many */
} Division;

/* Gives the new count. */
static size_t add_choices(Arena *arena, const char **choices, size_t count, const char *names) {
    for (Str rest = str_from(names); rest.size;) {
        choices[count++] = arena_str(arena, str_next(&rest, ' '));
    }
    return count;
}

/* Takes the keys that divide the scope, and leaves the others for the view. */
static bool read_keys(Division *division) {
    Report *report = division->report;
    const View *view = division->view;
    const char *choices[MOST_GROUP_KEYS + 1] = {0};
    size_t own_count = add_choices(&report->arena, choices, 0, view->own_keys);
    add_choices(&report->arena, choices, own_count, view->divided_by);
    GroupKeys given, dividing = {0};
    if (!report_group_keys(report, choices, &given)) {
        return view->other_keys && error_append(report->error, "\n%s", view->other_keys);
    }
    const char *own = NULL;
    for (size_t i = 0; i < given.count; i++) {
        const char *name = choices[given.items[i]];
        if (given.items[i] >= own_count) {
            group_keys_add(&dividing, given.items[i]);
        } else {
            own = own ? arena_printf(&report->arena, "%s,%s", own, name) : name;
        }
    }
    division->request.group_by = own;
    division->keys = group_keys_among(&dividing, choices);
    division->keys_in_words = group_keys_in_words(&report->arena, &given, choices);
    return true;
}

static const char *name_of(Arena *arena, const ScopeGroup *group) {
    const CatalogProcess *process = group->member->process;
    const char *who =
        group->extent == GROUP_THREAD
            ? arena_printf(arena, "thread %lld of %s", (long long)group->member->tid, process->name)
        : group->extent == GROUP_PROCESS
            ? arena_printf(arena, "%s (%lld)", process->name, (long long)process->pid)
        : group->extent == GROUP_PROGRAM ? process->name
                                         : "";
    return group->has_cpu && group->cpu != CPU_UNKNOWN
               ? arena_printf(arena, "%s%sprocessor %d", who, who[0] ? " on " : "", (int)group->cpu)
           : who[0] ? who
                    : "an unknown processor";
}

static void keep_warnings(Division *division, const ScopeGroup *group, const StringList *warnings) {
    for (size_t i = 0; i < warnings->count; i++) {
        StrMapEntry *entry = str_map_slot(&division->groups_warned, str_from(warnings->items[i]));
        entry->value++;
        vector_push(&division->warnings,
                    (Warning){name_of(&division->report->arena, group), entry->key.data});
    }
}

/* What is said of every group is about the trace, and is said once. */
static void pass_on_warnings(const Division *division) {
    Table *table = division->report->table;
    for (size_t i = 0; i < division->warnings.count; i++) {
        Warning warning = division->warnings.items[i];
        if (str_map_find(&division->groups_warned, str_from(warning.text))->value == division->groups_run) {
            table_warn(table, "%s", warning.text);
        } else {
            table_merge_warnings(table, &(StringList){.items = &warning.text, .count = 1}, warning.group);
        }
    }
}

static bool run_on_group(Division *division, const ScopeGroup *group, size_t limit) {
    Report *whole = division->report;
    Report report = {.request = &division->request,
                     .scope = whole->scope,
                     .trace = whole->trace,
                     .table = table_new(),
                     .limit = limit,
                     .many = true,
                     .named_stacks = whole->named_stacks,
                     .error = whole->error};
    whole->scope->group = group;
    bool done = division->view->run(&report);
    whole->scope->group = NULL;
    whole->named_stacks = report.named_stacks;
    if (done) {
        Table *keys = table_new();
        table_owner_columns(keys, &division->keys, "thread", "Thread");
        table_owner(keys, &division->keys, group->member, group->cpu);
        table_keep(report.table, limit);
        table_merge_group(whole->table, report.table, keys);
        keep_warnings(division, group, table_warnings(report.table));
        division->groups_run++;
        table_free(keys);
    }
    table_free(report.table);
    arena_free(&report.arena);
    return done;
}

/* Ranked rows compete for the limit. Otherwise the groups share it, and those past it are not looked at. */
static bool run_on_groups(Division *division, const ScopeGroups *groups) {
    Report *report = division->report;
    const char *ranked_by = division->view->ranked_by;
    size_t limit = ranked_by ? 0 : report->limit;
    size_t share = MIN(limit, MAX(limit / groups->count, (size_t)FEWEST_ROWS_OF_GROUP));
    division->request.limit = share;
    for (size_t i = 0; i < groups->count; i++) {
        if (limit && table_row_count(report->table) > limit) {
            table_warn(report->table, "Left out, and not counted among the rows: %s. --limit 0 shows all.",
                       format_counted(groups->count - i, "quieter group").text);
            break;
        }
        if (!run_on_group(division, &groups->items[i], share)) {
            return false;
        }
    }
    table_keep_in_sections(report->table, report->request->limit);
    return !ranked_by || table_sort(report->table, str_from(ranked_by), report->error);
}

bool view_run_divided(const View *view, Report *report) {
    Division division = {.view = view, .report = report, .request = *report->request};
    if (view->divided_by && report->request->group_by && !read_keys(&division)) {
        return false;
    }
    if (!division.keys.count) {
        return view->run(report);
    }
    ScopeGroups groups = scope_groups_find(report->scope, &division.keys, &report->arena);
    report_title(report, "`%s` by %s", view->name, division.keys_in_words);
    bool done = run_on_groups(&division, &groups);
    pass_on_warnings(&division);
    for (size_t i = 0; i < groups.count; i++) {
        if (groups.items[i].has_cpu && groups.items[i].cpu == CPU_UNKNOWN) {
            warn_about_unknown_cpu(report->table, "some samples");
        }
    }
    vector_free(&groups);
    vector_free(&division.warnings);
    str_map_free(&division.groups_warned);
    return done;
}
