/* probe_table.h: the probes of a recording, numbered. A function keeps its number through every process
 * and every load of its module. Any thread may use it. */
#ifndef INJECTOR_PLAN_PROBE_TABLE_H
#define INJECTOR_PLAN_PROBE_TABLE_H

#include "base/thread.h"
#include "injector/plan/planner.h"
#include "trace/spool/records.h"
#include "trace/spool/writer.h"

typedef struct {
    const char *module, *function;
    uint64_t max_calls; /* 0 for as long as it has only been counted */
    bool was_installed;

    /* Only the main thread uses these. */
    bool is_shown, is_active;
    PrologueStatus status;
    const char *reason;
    uint64_t place;        /* as requested_place() gives it */
    Requesters requesters; /* all that have had it patched, whether or not they still want it */
    int64_t changed_ns;    /* when `is_active` last did */
    int64_t active_ns;     /* until then */
} KnownProbe;

typedef struct {
    Spool *spool;
    uint64_t max_calls; /* or MAX_CALLS_NOT_GIVEN */
    Lock lock;
    Arena arena;
    VECTOR(KnownProbe) probes;
    size_t keeping_count; /* of the probes that share the budget of calls */
    StrMap ids, layout_ids;
    Layouts layouts;
} ProbeTable;

void probe_table_init(ProbeTable *table, Spool *spool, const RecordOptions *options);
void probe_table_free(ProbeTable *table);
uint32_t probe_table_count(ProbeTable *table);

/* Gives each site its number, its limit and its layouts' numbers, and describes them in the spool. */
bool probe_table_add(ProbeTable *table, Planning *planning, Error *error);
/* Once it is known whether a site was patched. */
void probe_table_settle(ProbeTable *table, const PlannedSite *site);
/* Notes in the spool which probes have become active or ceased to be. One is active while a requested probe
 * wants it, also when its module is not loaded, since no call can be missed then. */
void probe_table_note_activity(ProbeTable *table, const RequestedProbes *requested_probes, int64_t begin_ns);
/* Shows a requested probe that never found its function as a refused probe. */
void probe_table_add_unmatched(ProbeTable *table, const RequestedProbe *requested, const char *reason);

#endif
