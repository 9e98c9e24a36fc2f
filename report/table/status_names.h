/* status_names.h: Windows' names for its failure codes, for text that people read. */
#ifndef REPORT_TABLE_STATUS_NAMES_H
#define REPORT_TABLE_STATUS_NAMES_H

#include "base/arena.h"

/* The text, with the name in brackets after each code that is known: an NTSTATUS or HRESULT failure, in
 * hexadecimal or decimal, signed or not; and a Win32 or Winsock error after ", error " or "last_error=". */
const char *with_status_names(Arena *arena, const char *text);

#endif
