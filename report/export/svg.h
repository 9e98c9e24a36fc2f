/* svg.h: a flame graph as one SVG file: a still picture anywhere, with zoom and search in a browser. */
#ifndef REPORT_EXPORT_SVG_H
#define REPORT_EXPORT_SVG_H

#include "report/export/call_tree.h"
#include "report/table/table.h"

typedef struct {
    const char *title, *subtitle;
    WeightUnit unit;
    const char *counter; /* what weights that are counts count */
    bool differential;   /* series 0 is after, and series 1 before */
    Table *remarks;      /* its warnings are shown */
} SvgPicture;

/* Rearranges the tree. */
void svg_write(CallTree *tree, const SvgPicture *picture, Text *out);

#endif
