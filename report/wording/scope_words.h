/* scope_words.h: the filters of a scope, as words for a title and as flags for a next command. */
#ifndef REPORT_WORDING_SCOPE_WORDS_H
#define REPORT_WORDING_SCOPE_WORDS_H

#include "report/analysis/scope.h"

/* Appends words such as ", thread 12, during `load`"; nothing if the scope is whole. */
void scope_describe(const Scope *scope, Text *out);
/* Appends the flags that give this scope, each after a space, except --module and --function. */
void scope_append_flags(const Scope *scope, Text *out);

#endif
