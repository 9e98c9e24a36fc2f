/* python_source.h: qualified names from Python's source, since code before CPython 3.11 has only plain ones.
 */
#ifndef SYMBOLS_INTERPRETER_PYTHON_SOURCE_H
#define SYMBOLS_INTERPRETER_PYTHON_SOURCE_H

#include "base/text.h"

/* Appends what comes before `name` in the qualified name of the code that starts at that line, such as
 * "Pool.take.<locals>.". Appends nothing unless the source has such code there. */
void python_source_qualifier(Str source, uint32_t first_line, Str name, Text *out);

#endif
