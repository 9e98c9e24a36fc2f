/* blame.h: the part of a stack that its program's author would recognise. */
#ifndef REPORT_ANALYSIS_STACKS_BLAME_H
#define REPORT_ANALYSIS_STACKS_BLAME_H

#include "report/analysis/catalog.h"

/* Whether the program's author wrote it, inlined or not. */
bool frame_is_own(const CatalogFrame *frame);
/* Whether it is the inside of a library, which tells the program's author no more than `caller` did. */
bool frame_is_plumbing(const CatalogFrame *caller, const CatalogFrame *frame);
/* The depth of the innermost frame that is the program's own: not inlined, Windows or a runtime. If
 * there is none, a library linked into the program is preferred to Windows, and that to the kernel. */
uint32_t blamed_depth(const CatalogStack *stack);
/* The same, of the frames from `innermost` outwards. */
uint32_t blamed_from(const CatalogStack *stack, uint32_t innermost);
/* The function at blamed_depth(). */
const CatalogFunction *blamed_function(const CatalogStack *stack);

enum { MOST_CALLERS = 8 };
typedef struct {
    const CatalogFunction *functions[MOST_CALLERS]; /* the innermost first */
    size_t count;                                   /* at least 1 */
} Callers;

/* Up to `most` of the program's own functions, from the blamed one outwards. `callee`, unless NULL, names a
 * probed function whose own frame is left out. */
Callers blamed_callers(const CatalogStack *stack, const char *callee, size_t most);

#endif
