/* markup.h: putting text from a trace, data and the files of web/ into an SVG or HTML document. */
#ifndef REPORT_EXPORT_MARKUP_H
#define REPORT_EXPORT_MARKUP_H

#include "base/text.h"

/* As character data, which no text can break out of. */
void markup_text(Text *out, Str text);
/* A <script> element with the id "data", whose JSON holds no character that markup gives a meaning. */
void markup_data(Text *out, Str json);
/* The named files of web/, one after another; `names` has spaces between them. */
void markup_files(Text *out, const char *names);
/* As json_put_text(), with control characters shown as escapes. */
void json_put_printable(Text *out, const char *key, const char *text);

#endif
