/* requested.h: every probe that a recording wants: the user's, its scripts' and the agent's own hooks. */
#ifndef INJECTOR_PLAN_REQUESTED_H
#define INJECTOR_PLAN_REQUESTED_H

#include "base/map.h"
#include "injector/plan/options.h"
#include "probes/shared/site.h"
#include "scripts/scripts.h"

typedef struct {
    const ProbeSpec *spec;
    ActionKind kind;
    const ScriptProbe *script;
    bool is_optional, only_counts;
    bool is_tentative; /* as in RecordOptions */
    bool has_matched;
    const char *failure; /* the latest reason why it did not, if one is known */
    const char *miss;    /* the whole error from the first module that it names and that lacks its function */
    const char *refusal; /* why the first of its functions that was refused was */

    bool is_removed;
    IntMap exclusions;   /* the places (requested_place()) that it has been taken off */
    uint64_t changed_in; /* the number of the change that last added, removed or narrowed it */
    int64_t since_ns;    /* when it was last added; 0 if at the start */
    bool is_chosen;      /* for PLAN_CHOSEN */
} RequestedProbe;

typedef struct {
    Arena arena;
    VECTOR(RequestedProbe) list;
    ScriptSet *scripts; /* NULL if there are none */
    bool has_probes;    /* other than hooks */
    bool has_wildcard, has_exception_hooks;
    uint64_t changes;    /* made while recording */
    bool covers_inlined; /* --inlined */
} RequestedProbes;

bool requested_probes_read(RequestedProbes *requested_probes, const RecordOptions *options, Error *error);
void requested_probes_free(RequestedProbes *requested_probes);

/* The place in the list of the user's probe with this text, which must be that of a spec. If there is none,
 * it is added as removed. */
uint32_t requested_probes_intern(RequestedProbes *requested_probes, const char *text, bool only_counts);
/* False if the probe asks for more than --count can give. */
bool requested_can_count(const ProbeSpec *spec, Error *error);
/* Adds the hooks that any probe needs, to a recording that began with none. */
void requested_probes_add_hooks(RequestedProbes *requested_probes);

/* Names a site in every process and every load of its module. */
static inline uint64_t requested_place(const char *module, uint32_t rva) {
    return hash_mix(hash_bytes(module, strlen(module)), rva);
}

static inline bool requested_wants(const RequestedProbe *requested, uint64_t place) {
    return !requested->is_removed && !int_map_find(&requested->exclusions, place);
}

static inline bool requested_is_hook(const RequestedProbe *requested) {
    return requested->kind > ACTION_SCRIPT;
}

#endif
