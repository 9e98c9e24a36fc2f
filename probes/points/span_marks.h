/* span_marks.h: the instructions at which a span starts and ends, in one function or one inlined copy. */
#ifndef PROBES_POINTS_SPAN_MARKS_H
#define PROBES_POINTS_SPAN_MARKS_H

#include "probes/points/lines.h"

typedef struct {
    uint32_t rva;
    SpanMark mark;
    const char *refusal; /* why the span cannot be timed in this copy; NULL as a rule */
} PlacedMark;

typedef VECTOR(PlacedMark) PlacedMarks;

/* `first` is a run of the span's first line in `host`, and chooses the copy.
 * Returns whether the copy has code of the last line. */
bool span_marks_find(const PointModule *module, const SymbolFunction *host, const SymbolLine *first,
                     uint32_t last_line, PlacedMarks *marks);

#endif
