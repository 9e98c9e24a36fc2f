/* points.h: the targets of a probe at a line or an instruction, and those at a function's inlined copies.
 * There is one for each instruction, and those of one name are one probe. */
#ifndef PROBES_POINTS_POINTS_H
#define PROBES_POINTS_POINTS_H

#include "probes/points/lines.h"

/* Gives the survey of a module's code, or NULL if that cannot be read. */
typedef struct {
    PrologueSurvey *(*find)(void *context, const ProbeModule *module);
    void *context;
} SurveyFinder;

typedef struct {
    const ModuleFinder *modules;
    SurveyFinder surveys;
    bool covers_inlined; /* else inlined copies are probed only for a function that has no other code */
    Arena *arena;
} PointSearch;

/* As probe_resolve(), for any probe. */
ProbeResolution points_resolve(const PointSearch *search, const ProbeSpec *spec, const ProbeModule *module,
                               ProbeTargetList *targets, ProbeMisses *misses, Error *error);
/* Appends advice for a target that was refused, starting with a semicolon. */
void point_suggest_other(const ProbeTarget *target, PrologueSurvey *survey, Text *out);

#endif
