/* resolve.h: the functions that a probe names in one module.
 *
 *     ProbeMisses misses = probe_misses_for(spec);
 *     for each module to which probe_applies_to():
 *         if (probe_resolve(spec, module, &finder, arena, &targets, &misses, error) == PROBE_FAILED) ...
 *     if (!targets.count) return probe_misses_error(spec, &misses, error); */
#ifndef PROBES_COMPILE_RESOLVE_H
#define PROBES_COMPILE_RESOLVE_H

#include "probes/language/spec.h"
#include "probes/shared/span.h"
#include "symbols/locals.h"

typedef struct {
    SymbolModule *symbols;
    uint64_t base;    /* where it is loaded; anything, if the result is only checked and never run */
    const char *name; /* its file name */
} ProbeModule;

/* How forwarders, casts such as (game!Mesh*) and globals such as game!frame reach another module. */
typedef struct {
    /* `name` is as the user or the forwarder spelled it, so compare with probe_module_matches(). It may be
     * an API set (api-ms-win-core-file-l1-1-0); if that is not found, its usual hosts are asked for. */
    bool (*find)(void *context, Str name, ProbeModule *found);
    void *context;
    /* Steps through the loaded modules that are not Windows' own; `cursor` starts at 0. May be NULL. */
    bool (*next_own)(void *context, size_t *cursor, ProbeModule *found);
} ModuleFinder;

/* An instruction inside a function, at which a probe has hits rather than calls (probes/points). */
typedef struct ProbePoint {
    SymbolPlace place;
    SymbolVariableList variables; /* in an arena */
    bool is_inlined_copy;         /* it stands for a call of the function that the probe names */
    uint32_t own_code_rva;        /* if so, of that function's one copy that is not inlined; else 0 */
    SymbolLine line;              /* zeroed unless the probe names a line */
    SpanMark span;                /* zeroed unless it names a span */
    /* Where a span starts: one of its ends, with the variables that lie in the same place at all of them. */
    const struct ProbePoint *end;
    const char *refusal; /* known before its patch is planned */
} ProbePoint;

/* Whether captures and conditions are evaluated there: a span's are at its start. */
static inline bool point_is_evaluated(const ProbePoint *point) {
    return !point || !point->span.role || span_role_starts(point->span.role);
}

typedef struct {
    ProbeModule module; /* where the code is: after a forwarder, not the module that was searched */
    uint32_t rva;
    const char *name; /* to show; "0x1a2b0" for an address with no function */
    uint32_t inlined_sites;
    const char *const *other_names; /* of functions that the linker folded to the same address */
    size_t other_name_count;

    SymbolFunction function; /* for symbol_signature(); zeroed if no function is known to start at `rva` */
    bool one_of_many;        /* found by a wildcard, or one of several overloads */
    const ProbePoint *point; /* NULL for a function's entry */
} ProbeTarget;

typedef VECTOR(ProbeTarget) ProbeTargetList;

/* What the searches that found nothing learnt. Release with probe_misses_free(). */
typedef struct {
    Suggestions nearest;
    Text searched; /* the modules' names */
    Text notes;    /* a line each: only inlined, data rather than code, no PDB */
    size_t module_count;
} ProbeMisses;

typedef enum {
    PROBE_RESOLVED, /* at least one target was added */
    PROBE_NO_MATCH, /* `misses` was updated; another module may have the function */
    PROBE_FAILED    /* `error` is set: the module's PDB is of another build, or the address is not code */
} ProbeResolution;

/* Appends one target for each address. Their strings live in the arena or as long as their module.
 * `finder` and `misses` may be NULL. */
ProbeResolution probe_resolve(const ProbeSpec *spec, const ProbeModule *module, const ModuleFinder *finder,
                              Arena *arena, ProbeTargetList *targets, ProbeMisses *misses, Error *error);

ProbeMisses probe_misses_for(const ProbeSpec *spec);
void probe_misses_add_module(ProbeMisses *misses, const ProbeModule *module);
/* Says that nothing matched, with a caret, the nearest names and the notes. Returns false. */
bool probe_misses_error(const ProbeSpec *spec, ProbeMisses *misses, Error *error);
void probe_misses_free(ProbeMisses *misses);

#endif
