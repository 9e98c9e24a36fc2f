/* stack_words.h: stacks and callers on one line, as in "read_setting < load_asset < main". */
#ifndef REPORT_WORDING_STACK_WORDS_H
#define REPORT_WORDING_STACK_WORDS_H

#include "report/analysis/calls/call_groups.h"
#include "report/table/table.h"

/* Appends blamed_callers(). */
void append_callers(Text *out, const CatalogStack *stack, const char *callee, size_t most);
/* Appends every frame. */
void append_stack(Text *out, const CatalogStack *stack);
/* Adds a cell with the group's commonest caller, and "(N of them)" if others called too; null without stacks.
 */
void table_group_caller(Table *table, Catalog *catalog, const CallGroup *group);

/* Says whether a row's function was inlined: true or false for programs, and for people a note, whose column
 * appears once a row has one. `frame_kinds` is a set of FrameKinds. */
void table_inlined_columns(Table *table);
void table_inlined(Table *table, unsigned frame_kinds);

#endif
