/* interpreted.h: frames of an interpreted language, which stacks hold as made-up addresses. */
#ifndef TRACE_STORE_INTERPRETED_H
#define TRACE_STORE_INTERPRETED_H

#include "trace/store/writer.h"

/* The `symbols` of the module that stands for such a frame's source file. */
#define TRACE_INTERPRETED_SYMBOLS "interpreted"

/* Gives that address its meaning in every process, before any stack has it. A `line` of 0 is not known. */
void trace_name_interpreted(TraceWriter *writer, uint64_t address, const char *function, const char *file,
                            uint32_t line);

#endif
