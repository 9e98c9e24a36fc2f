/* scope.h: a trace seen through the filters that every view and export shares.
 *
 * Queries on the scope's trace may call in_scope(thread_id, time_ns, stack_id), which is scope_keeps().
 * For rows that may have no thread, it takes their process_id as well. They may also call
 * weight_in_scope(thread_id, start_ns, duration_ns, stack_id), which is scope_weight(). */
#ifndef REPORT_ANALYSIS_SCOPE_H
#define REPORT_ANALYSIS_SCOPE_H

#include "base/text.h"
#include "base/vector.h"
#include "report/analysis/calls/call_weights.h"
#include "report/analysis/catalog.h"
#include "report/analysis/spans.h"
#include "report/analysis/waits/holdups.h"

/* Zeroed filters keep everything. A row must pass each kind of filter, and one entry of each list. */
typedef struct {
    StringList processes, threads; /* ids, or names with wildcards */
    StringList modules, functions; /* a stack passes if one of its frames matches both */
    StringList excluded;           /* a stack fails if one of its functions matches */
    StringList folded;      /* functions whose frames are taken out, so that their callers get their time */
    int64_t from_ns, to_ns; /* a `to_ns` of 0 is the end */
    const char *during;     /* a probe */
    uint64_t call;          /* during the one call with this id */
    bool all_threads;       /* `during` and `call` cover every thread, not only the call's own */
    bool native;            /* an interpreter's own frames stay in the stacks */
} Filters;

/* What --group-by puts together: all that shares a thread, a process or a program with `member`. */
typedef enum { GROUP_EVERYONE, GROUP_PROGRAM, GROUP_PROCESS, GROUP_THREAD } GroupExtent;
typedef struct {
    const CatalogThread *member;
    GroupExtent extent;
    bool has_cpu; /* only the samples on `cpu`, since nothing else tells its processor */
    int32_t cpu;
} ScopeGroup;

typedef struct Histories Histories;
typedef struct ScopeState ScopeState;
typedef struct {
    Trace *trace;
    Catalog *catalog;
    const Filters *filters;
    /* For `during`: the calls that match, and how many calls its probes kept and counted. */
    int64_t matching_calls, kept_calls, counted_calls;
    Keeping during_keeping;
    bool during_activities;   /* it names no probe, and those figures count activities */
    bool during_reads_stacks; /* see chosen_calls.h */
    bool lacks_source;        /* a report asked for a kind of data that was not recorded */
    Holdups holdups;
    Histories *histories;    /* histories.h's own */
    const ScopeGroup *group; /* narrows the scope further while it is set */
    ScopeState *state;
} Scope;

/* What came of `during` or `call`. */
typedef enum {
    CHOICE_MADE,
    CHOICE_BAD_CONDITION, /* the probe language has said why, in the error */
    CHOICE_NO_SUCH_CALL,
    CHOICE_NOT_PROBED,
    CHOICE_UNTIMED, /* its probes were refused, or see only entries */
    CHOICE_BIASED   /* its kept calls are no fair sample (call_weights.h) */
} CallChoice;

/* The two steps of scope_open() in report/wording/open_scope.h. The scope takes over the trace. */
Scope *scope_new(Trace *trace, const Filters *filters, const Placeholders *placeholders);
CallChoice scope_choose_calls(Scope *scope, Error *error);
/* Accepts NULL. */
void scope_close(Scope *scope);

/* From now on keeps only these spans, in place of any that `during` or `call` chose. With `all_threads`,
 * they are given for thread 0. */
void scope_narrow(Scope *scope, const Spans *spans, bool all_threads);

/* Whether `excluded` and `folded` have changed anything that was read so far. */
typedef struct {
    bool has_excluded, has_folded;
} SlicingEffects;

SlicingEffects *scope_effects(const Scope *scope);

/* No filter is set. */
bool scope_is_whole(const Scope *scope);
/* Any filter but `modules` and `functions` is set. */
bool scope_limits_threads_or_times(const Scope *scope);

/* True outside a group. */
bool scope_group_has(const Scope *scope, int64_t thread_id);

static inline bool scope_is_one_cpu(const Scope *scope) {
    return scope->group && scope->group->has_cpu;
}

bool scope_keeps(Scope *scope, int64_t thread_id, int64_t time_ns, int64_t stack_id);
/* The parts of scope_keeps(). */
bool scope_keeps_process(const Scope *scope, const CatalogProcess *process);
bool scope_keeps_thread(Scope *scope, int64_t thread_id);
bool scope_keeps_time(const Scope *scope, int64_t thread_id, int64_t time_ns);
bool scope_keeps_stack(Scope *scope, int64_t stack_id);
/* Whether `modules` and `functions` match these names, of which either may be NULL. */
bool scope_keeps_name(const Scope *scope, const char *module, const char *function);
bool scope_excludes_stack(Scope *scope, int64_t stack_id);
/* The same questions about a probed function. */
bool scope_excludes_name(const Scope *scope, const char *module, const char *function);
bool scope_folds_name(const Scope *scope, const char *module, const char *function);
bool scope_keeps_module(const Scope *scope, const char *module);
bool scope_keeps_function(Scope *scope, const CatalogFunction *function);
/* How much of a span on that thread lies in the time range and the chosen calls. */
int64_t scope_overlap(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns,
                      int64_t stack_id);
/* How many times something in the scope counts: more than once in a chosen call that stands for others. */
int64_t scope_weight(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns,
                     int64_t stack_id);
/* How many calls in the scope a row of t_call stands for; 0 if its thread or its start is outside. */
int64_t scope_call_weight(Scope *scope, int64_t id, int64_t thread_id, int64_t start_ns, int64_t weight);

#endif
