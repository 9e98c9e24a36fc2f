/* answers.h: the findings, the locks and the totals by captured value of the HTML page, as web/answers.js
 * describes them. */
#ifndef REPORT_EXPORT_ANSWERS_H
#define REPORT_EXPORT_ANSWERS_H

#include "report/export/export.h"

/* Adds the member "answers". They are all about time, so a page of a counter or an aggregate gets none. */
void answers_put(Export *export, Text *out);

#endif
