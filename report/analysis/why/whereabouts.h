/* whereabouts.h: what a stack says of a moment: which of the program's own lines it was for, and what
 * Windows or a library was doing for that line. */
#ifndef REPORT_ANALYSIS_WHY_WHEREABOUTS_H
#define REPORT_ANALYSIS_WHY_WHEREABOUTS_H

#include "report/analysis/why/why.h"

/* Where a stack shows several, the last counts. */
typedef enum {
    DOING_OTHER,
    DOING_SLEEP,
    DOING_LOCK,
    DOING_ALLOCATION,
    DOING_PATTERN,
    DOING_FILE,
    DOING_EXCEPTION
} Doing;

typedef struct {
    const CatalogStack *stack;
    Place place;
    const CatalogFunction *host; /* the function whose code holds `place`, which may be inlined */
    const CatalogFunction
        *inside; /* the function that is not the program's own which it called, or NULL; or else a helper */
    Doing doing;
    bool is_authors;    /* the stack has a frame that the program's author wrote */
    bool is_in_library; /* its innermost frame is not one */
} Whereabouts;

/* Zeroed, with its scope set, it is ready. */
typedef struct {
    Scope *scope;
    IntMap stacks, functions; /* what was worked out for each */
    bool knows_interpreters;
    StringList libraries; /* patterns for the interpreted source files that came with an interpreter */
    Arena arena;
} Locator;

const Whereabouts *locate(Locator *locator, const CatalogStack *stack);
/* A function that the stacks so far show inlined in several others is only their helper. This moves the
 * places of plain work in it out to the lines that use it. */
void locator_pass_over_helpers(Locator *locator);
void locator_free(Locator *locator);

bool frame_is_interpreted(const CatalogFrame *frame);
bool stack_has_function(const CatalogStack *stack, const CatalogFunction *function);
/* The frame that made the outermost call of a probed function, or NULL. */
const CatalogFrame *stack_call_site(const CatalogStack *stack, const char *probed);
/* Whether the name matches one of the patterns, which have spaces between them. */
bool name_is_among(const char *name, const char *patterns);
/* The same in any letter case, for the names that a program's author chose. */
bool name_is_like(const char *name, const char *patterns);

#endif
