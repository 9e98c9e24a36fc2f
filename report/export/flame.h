/* flame.h: a call tree made ready for web/flame_graph.js, which the SVG and the HTML page share. */
#ifndef REPORT_EXPORT_FLAME_H
#define REPORT_EXPORT_FLAME_H

#include "report/export/call_tree.h"
#include "report/table/table.h"

/* Puts the nodes in preorder, siblings by name, after which nothing can be added. Past about `most` nodes
 * the smallest are merged, with a warning. Returns each old node's new number; the caller frees that. */
uint32_t *flame_arrange(CallTree *tree, size_t most, Table *remarks);

/* A colour is an index for flame_colour_text(). `total` is from call_tree_totals(). */
typedef unsigned FlameColouring(const CallTree *tree, const TreeNode *total);
unsigned flame_colour_by_module(const CallTree *tree, const TreeNode *total);
/* Red where series 0 exceeds series 1 by more than sampling explains, and blue where it falls short. */
unsigned flame_colour_by_change(const CallTree *tree, const TreeNode *total);
const char *flame_colour_text(unsigned colour);

/* Adds the members "unit" and "counter" (which may be NULL), for formatterOf() in web/common.js. */
void flame_put_unit(Text *out, WeightUnit unit, const char *counter);
/* Adds the member "tree", and each series under its name unless that is NULL. */
void flame_put_json(Text *out, const CallTree *tree, FlameColouring *colouring, const char *first_series,
                    const char *second_series);

#endif
