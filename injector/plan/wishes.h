/* wishes.h: every probe that a recording wants: the user's, its scripts' and the agent's own hooks. */
#ifndef INJECTOR_PLAN_WISHES_H
#define INJECTOR_PLAN_WISHES_H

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
} Wish;

typedef struct {
    Arena arena;
    VECTOR(Wish) list;
    ScriptSet *scripts; /* NULL if there are none */
    bool has_probes;    /* other than hooks */
    bool has_wildcard;
} Wishes;

bool wishes_read(Wishes *wishes, const RecordOptions *options, Error *error);
void wishes_free(Wishes *wishes);

static inline bool wish_is_hook(const Wish *wish) {
    return wish->kind == ACTION_FOLLOW_CHILD || wish->kind == ACTION_STAY_FIRST_HANDLER;
}

#endif
