/* lines.h: source lines and inlined copies, as the instructions at which they begin to run. */
#ifndef PROBES_POINTS_LINES_H
#define PROBES_POINTS_LINES_H

#include "probes/compile/resolve.h"
#include "probes/x64/prologue.h"

typedef struct {
    SymbolModule *symbols;
    PrologueSurvey *survey;
} PointModule;

typedef VECTOR(SymbolPlace) SymbolPlaceList;

enum { EVERY_LINE = 0 };

/* One line, or all, of the source file whose path ends in `file`. Fails if that fits several files. */
bool lines_of_file(SymbolModule *symbols, Str file, uint32_t line, HostLinesList *hosts, Error *error);
/* The lines of the function's own code, and of its inlined copies. */
void lines_of_function(SymbolModule *symbols, const SymbolFunction *function, HostLinesList *hosts);
void lines_of_inlined(SymbolModule *symbols, Str name, HostLinesList *hosts);
void host_lines_free(HostLinesList *hosts);

/* Appends the arrivals (probes/x64/arrivals.h) of each copy of a line; for EVERY_LINE, of each whole copy. */
void lines_find_places(const PointModule *module, const HostLines *host, uint32_t line,
                       SymbolPlaceList *places);
/* Why not all of these can take a probe, or NULL. */
const char *places_refusal(const PointModule *module, const SymbolPlaceList *places);
/* The file's nearest line to `line`, other than itself, that can take a probe; 0 if none does. */
uint32_t lines_nearest(const PointModule *module, Str file, uint32_t line);

#endif
