/* requested.h: every probe that a recording wants: the user's, its scripts' and the agent's own hooks. */
#ifndef INJECTOR_PLAN_REQUESTED_H
#define INJECTOR_PLAN_REQUESTED_H

#include "injector/plan/options.h"
#include "probes/shared/site.h"
#include "scripts/scripts.h"

typedef struct {
    const ProbeSpec *spec;
    ActionKind kind;
    const ScriptProbe *script;
    bool is_optional;
    bool has_matched;
    const char *failure; /* the latest reason why it did not, if one is known */
    const char *miss;    /* the whole error from the first module that it names and that lacks its function */
} RequestedProbe;

typedef struct {
    Arena arena;
    VECTOR(RequestedProbe) list;
    ScriptSet *scripts; /* NULL if there are none */
    bool has_probes;    /* other than hooks */
    bool has_wildcard;
} RequestedProbes;

bool requested_probes_read(RequestedProbes *requested_probes, const RecordOptions *options, Error *error);
void requested_probes_free(RequestedProbes *requested_probes);

static inline bool requested_is_hook(const RequestedProbe *requested) {
    return requested->kind > ACTION_SCRIPT;
}

#endif
