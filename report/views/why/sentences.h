/* sentences.h: a finding in words. */
#ifndef REPORT_VIEWS_WHY_SENTENCES_H
#define REPORT_VIEWS_WHY_SENTENCES_H

#include "report/analysis/why/why.h"

/* The name of a kind, as in the `kind` column. */
const char *finding_kind_name(FindingKind kind);
/* With its other angles. */
const char *finding_sentence(Arena *arena, const Finding *finding);

#endif
