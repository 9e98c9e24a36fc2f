/* run_facts.h: a trace boiled down to the figures that `diff` and `trend` compare. */
#ifndef REPORT_DIFF_RUN_FACTS_H
#define REPORT_DIFF_RUN_FACTS_H

#include "base/arena.h"
#include "report/analysis/noise.h"
#include "report/analysis/scope.h"
#include "report/table/table.h"

typedef enum {
    FIGURE_CPU, /* of the whole scope */
    FIGURE_SELF,
    FIGURE_INCLUSIVE,
    FIGURE_WAIT,        /* beneath a function, without idle threads */
    FIGURE_PROBE_TOTAL, /* the probes' own cost is taken off these three */
    FIGURE_PROBE_MEAN,
    FIGURE_PROBE_MEDIAN /* only where every call was kept, and there are enough */
} FigureKind;

typedef struct {
    FigureKind kind;
    const char *module, *function; /* empty where there is none */
    Measurement ns;
    int64_t count;  /* samples, waits or calls */
    uint32_t depth; /* the least distance from the root of a stack */
} Figure;

typedef struct {
    const char *path;
    int64_t started_ns;
    const char *machine;
    const char *sampler, *label; /* empty where unknown */
    const char *program;         /* the one process that ran, or NULL */
    bool has_samples, has_waits;
    VECTOR(Figure) figures;
    StringList processes, modules;
    Table *remarks;
    Arena arena;
} RunFacts;

typedef VECTOR(RunFacts) RunList;

typedef struct {
    const Filters *filters;
    const char *label; /* the key whose value is wanted, or NULL */
    bool by_function;  /* else only FIGURE_CPU and the probes' figures */
} RunQuestion;

/* In parallel. A trace that cannot be read becomes a warning in `table`; if none can, this fails. */
bool runs_load(const StringList *paths, const RunQuestion *question, RunList *runs, Table *table,
               Error *error);
/* Passes on what the traces say about their missing data. */
void runs_warn(const RunList *runs, Table *table);
/* Warns if machines or samplers differ among the runs. `more` may be NULL. */
void runs_warn_if_unlike(const RunList *runs, const RunList *more, Table *table);
void runs_free(RunList *runs);

/* Since 1970: when the recording began or, if the trace does not say, when its file was written. */
int64_t run_started_ns(Trace *trace);

/* For run_facts.c. */
void run_add_function_figures(RunFacts *run, Scope *scope, bool by_function);
void run_add_probe_figures(RunFacts *run, Scope *scope);

#endif
