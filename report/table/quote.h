/* quote.h: a word for a command that a report suggests. */
#ifndef REPORT_TABLE_QUOTE_H
#define REPORT_TABLE_QUOTE_H

#include "base/text.h"

/* In double quotes where cmd, PowerShell or sh needs them. Names come from the target, and no quoting
 * makes " ` $ or % safe in all three, so each of those becomes the wildcard `?`. */
void quote_for_shell(Text *out, Str word);

#endif
