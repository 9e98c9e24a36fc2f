/* view.h: a view of `sonde report`. Each is one function that fills a table from one trace, with a
 * declaration below and a line in view_list.c. view_run.c does the rest for it: the filters, warnings about
 * its source, --sort, --where, --show and --limit, and many traces. */
#ifndef REPORT_VIEWS_VIEW_H
#define REPORT_VIEWS_VIEW_H

#include "base/arena.h"
#include "base/console.h"
#include "report/analysis/stacks/profile.h"
#include "report/table/table.h"

/* The command line. Of the second group of flags, a view takes those that view_list.c names for it. */
typedef struct {
    Filters filters;
    const char *sort;
    StringList where, show;
    size_t limit;   /* rows for each trace; 0 for all */
    bool has_limit; /* it was given, rather than the view's default */

    const char *group_by;
    StringList tag_files;      /* --tags */
    StringList source_folders; /* --source */
    const char *counter;
    const char *weight;    /* an aggregate */
    const char *min_share; /* --min */
    const char *probe, *label;
    uint64_t depth;
    bool calls, waits, idle, disassemble;
} ReportRequest;

typedef struct {
    const ReportRequest *request;
    Scope *scope;
    Trace *trace;
    Table *table;
    size_t limit; /* rows past this many will be cut, so table_omit() may stand for them; 0 for none */
    bool many;    /* one of many traces or groups: sections and next commands would not be shown */
    Arena arena;  /* freed after the view has run */
    Profile named_stacks; /* see report_names_stack() */
    Error *error;
} Report;

typedef struct View View;
struct View {
    const char *name;
    const char *source;  /* what it reads, for warn_about_source(); NULL if it sees to that itself */
    const char *options; /* its own flags, with spaces between */
    bool (*run)(Report *report);
    /* In place of `run`, for a view whose rows compare the traces. */
    bool (*run_across)(const ReportRequest *request, const StringList *paths, Table *table, Error *error);
    size_t rows;          /* shown by default; 0 for the usual few */
    bool shows_no_frames; /* though it reads stacks, so --fold means nothing to it */

    /* For division.h. Each list of --group-by's keys has spaces between them. */
    const char *divided_by; /* it is run for each of these; NULL if it sees to all its keys itself */
    const char *own_keys;   /* it sees to these, or has a row for each anyway */
    const char *other_keys; /* a sentence on where to take other keys; or NULL */
    const char *ranked_by;  /* the column that orders all groups' rows; NULL to keep each group's together */
    const View *of_calls;   /* takes its place under --calls */
};

/* Ends with an entry whose name is NULL. */
extern const View report_views[];
/* NULL if there is none. */
const View *view_named(const char *name);

/* Fills `table`. With `many`, the traces are read in parallel and rows get a `trace` column. */
bool view_run(const View *view, const ReportRequest *request, const StringList *paths, bool many,
              Table *table, Error *error);
/* Prints up to `limit` rows (0 for all) of one trace, fitted to that stream. */
bool view_print(const View *view, const char *path, size_t limit, TableFormat format, ConsoleStream stream,
                Error *error);

/* The title, followed by the scope in words. */
void report_title(Report *report, const char *format, ...) PRINTF_LIKE(2, 3);
#define NO_FLAGS " "
/* Suggests "sonde report VIEW TRACE", then the formatted flags. */
void report_next(Report *report, const char *view, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same, with the flags of this report's threads and times. */
void report_next_in_scope(Report *report, const char *view, const char *format, ...) PRINTF_LIKE(3, 4);
/* Suggests a closer look at a frame's function: its lines or, if it has none, its callers. */
void report_next_function(Report *report, const CatalogFrame *frame);
/* One word for cmd, PowerShell and sh: in double quotes where it needs them. A long C++ name becomes a
 * pattern. */
const char *report_quote(Report *report, const char *word);
/* Ask before adding a row: past the limit, this counts it as omitted and gives false. */
bool report_has_room(Report *report);
/* Says that the rows name frames of a stack, for `events` events, so that its gaps are warned of. */
void report_names_stack(Report *report, int64_t stack_id, int64_t events);
/* Adds one value of the cursor's row as a cell. */
void table_cursor_cell(Table *table, const Cursor *row, int column);
/* Adds the cursor's rows, up to the limit, to a table with as many columns; counts the rest. */
void report_rows(Report *report, Cursor rows);
/* What --waits, --counter and --weight choose to measure. */
ProfileKind report_measure(const Report *report);
/* Its profile, with its warnings. Idle waits need --idle. */
Profile report_profile(Report *report, ProfileDetail detail);
/* Those flags again, each after a space, for a next command. */
const char *report_profile_flags(Report *report);
/* "1.25 s of CPU", "30.0 ms of waits" or "1,200 CacheMisses". */
const char *report_weight(Report *report, const Profile *profile, int64_t weight);
/* A column for a profile's weights, whose name gets their unit. */
void table_weight_column(Table *table, const Profile *profile, const char *name, const char *heading);

bool view_why(Report *report);
bool view_summary(Report *report);
bool view_top(Report *report);
bool view_probes(Report *report);
bool view_calls(Report *report);
bool view_trend(const ReportRequest *request, const StringList *paths, Table *table, Error *error);
bool view_counters(Report *report);
bool view_tree(Report *report);
bool view_call_tree(Report *report);
bool view_callers(Report *report);
bool view_callees(Report *report);
bool view_lines(Report *report);
bool view_waits(Report *report);
bool view_locks(Report *report);
bool view_path(Report *report);
bool view_files(Report *report);
bool view_disk(Report *report);
bool view_memory(Report *report);
bool view_exceptions(Report *report);
bool view_events(Report *report);
bool view_activities(Report *report);
bool view_gc(Report *report);
bool view_network(Report *report);
bool view_explain(Report *report);
bool view_timeline(Report *report);
bool view_processes(Report *report);
bool view_threads(Report *report);
bool view_modules(Report *report);
bool view_aggregates(Report *report);
bool view_machine(Report *report);
bool view_providers(Report *report);

#endif
