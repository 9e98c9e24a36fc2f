/* variables.h: the variables at a point, less what its function's code casts doubt on. */
#ifndef PROBES_POINTS_VARIABLES_H
#define PROBES_POINTS_VARIABLES_H

#include "probes/points/lines.h"

/* As symbol_variables_at(). The pieces may live in the arena. */
void point_variables(const PointModule *module, const SymbolPlace *place, Arena *arena,
                     SymbolVariableList *variables);

#endif
