/* blame.h: the part of a stack that its program's author would recognise. */
#ifndef REPORT_ANALYSIS_BLAME_H
#define REPORT_ANALYSIS_BLAME_H

#include "base/text.h"
#include "report/analysis/catalog.h"

/* Whether the program's author wrote it, inlined or not. */
bool frame_is_own(const CatalogFrame *frame);
/* Whether it is the inside of a library, which tells the program's author no more than `caller` did. */
bool frame_is_plumbing(const CatalogFrame *caller, const CatalogFrame *frame);
/* The depth of the innermost frame that is the program's own: not inlined, Windows or a runtime. Failing
 * that, of the next best. */
uint32_t blamed_depth(const CatalogStack *stack);
/* The same, of the frames from `innermost` outwards. */
uint32_t blamed_from(const CatalogStack *stack, uint32_t innermost);
/* The function at blamed_depth(). */
const CatalogFunction *blamed_function(const CatalogStack *stack);
/* Appends "read_setting < load_asset < main": up to `most` own functions from the blamed one outwards.
 * `callee`, unless NULL, names a probed function whose own frame is left out. */
void append_callers(Text *out, const CatalogStack *stack, const char *callee, size_t most);
/* Appends every frame in the same manner. */
void append_stack(Text *out, const CatalogStack *stack);

#endif
