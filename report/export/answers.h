/* answers.h: the rows of `sonde report` that the HTML page repeats, as web/answers.js describes them. */
#ifndef REPORT_EXPORT_ANSWERS_H
#define REPORT_EXPORT_ANSWERS_H

#include "report/export/export.h"

/* Adds the member "answers". They are all about time, so a page of a counter or an aggregate gets none. */
void answers_put(Export *export, Text *out);

#endif
