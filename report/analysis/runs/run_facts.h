/* run_facts.h: a trace reduced to the figures that `diff` and `trend` compare. */
#ifndef REPORT_ANALYSIS_RUNS_RUN_FACTS_H
#define REPORT_ANALYSIS_RUNS_RUN_FACTS_H

#include "base/arena.h"
#include "base/map.h"
#include "report/analysis/runs/noise.h"
#include "report/analysis/stacks/group_keys.h"
#include "report/tags/tags.h"

typedef enum {
    FIGURE_CPU, /* of the whole scope */
    FIGURE_SELF,
    FIGURE_INCLUSIVE,
    FIGURE_WAIT,        /* beneath a function, without idle threads */
    FIGURE_PROBE_TOTAL, /* the probes' own cost is taken off these three */
    FIGURE_PROBE_MEAN,
    FIGURE_PROBE_MEDIAN /* only where enough calls were kept */
} FigureKind;

/* What --group-by sets a figure apart by, beside its module and function. Ids differ from run to run, so
 * these are names. Each is NULL where it is no key, or is not known. */
typedef struct {
    const char *program, *thread, *tag, *file;
    uint32_t cpu; /* plus one */
} FigurePart;

typedef struct {
    FigureKind kind;
    const char *module, *function; /* empty where there is none */
    Measurement ns;
    int64_t count;  /* samples, waits or calls */
    uint32_t depth; /* the least distance from the root of a stack */
    FigurePart part;
} Figure;

typedef struct {
    const char *path;
    int64_t started_ns;
    const char *machine;
    const char *sampler, *label; /* empty where unknown */
    const char *program;         /* the one process that ran, or NULL */
    bool has_samples, has_waits, has_calls;
    bool from_kept_calls;    /* as in ProbeSet */
    WeightUnit unit;         /* of the figures */
    bool has_partial_probes; /* which have no FIGURE_PROBE_TOTAL */
    VECTOR(Figure) figures;
    StringList processes, modules;
    StringList warnings; /* about its missing data; whoever opens the trace fills in these and `machine` */
    Arena arena;
} RunFacts;

typedef VECTOR(RunFacts) RunList;

typedef struct {
    const Filters *filters;
    const char *label;  /* the key whose value is wanted, or NULL */
    const char *weight; /* an aggregate that takes the place of CPU time and of all other figures, or NULL */
    bool by_function;   /* else only FIGURE_CPU and the probes' figures */
    GroupKeys keys;     /* take the place of the function, if there are any */
    const Tags *tags;   /* for BY_TAG */
} RunQuestion;

/* Fills in a zeroed `run`. `cpu` is the scope's profile of CPU time, or of the question's weight. */
void run_facts_read(RunFacts *run, Scope *scope, const Profile *cpu, const RunQuestion *question);
void run_facts_free(RunFacts *run);

/* The same entry for the figures that are paired across runs. */
StrMapEntry *figure_slot(StrMap *places, FigureKind kind, const char *module, const char *function,
                         const FigurePart *part);

/* Since 1970: when the recording began or, if the trace does not say, when its file was written. */
int64_t run_started_ns(Trace *trace);

/* The names by which threads and source files are paired across runs. A file's has no folder, since two
 * builds may stand in different ones; it is NULL for a frame without a file. */
const char *run_thread_name(const CatalogThread *thread);
const char *run_file_name(const CatalogFrame *frame);

/* A process is paired by its program's name, and a thread within its program. */
static inline bool run_keys_name_program(const GroupKeys *keys) {
    return keys->set & (1u << BY_PROGRAM | 1u << BY_PROCESS | 1u << BY_THREAD);
}

/* For run_facts.c. */
void run_add_function_figures(RunFacts *run, Scope *scope, const Profile *cpu, const RunQuestion *question);
void run_add_probe_figures(RunFacts *run, Scope *scope);

#endif
