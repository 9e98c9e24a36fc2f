/* shell_line.h: a command line as cmd and Windows PowerShell 5.1 would both pass it to a program. */
#ifndef TESTS_DOCS_SHELL_LINE_H
#define TESTS_DOCS_SHELL_LINE_H

#include "base/str.h"
#include "base/vector.h"

/* Appends the words. Returns NULL, or why one of the shells would not pass them on as they stand. */
const char *shell_line_split(Str line, StringList *words);

#endif
