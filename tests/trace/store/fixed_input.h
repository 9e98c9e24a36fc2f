/* fixed_input.h: the input from which format_1/fixed_input.sql was written. It never changes. */
#ifndef TESTS_TRACE_STORE_FIXED_INPUT_H
#define TESTS_TRACE_STORE_FIXED_INPUT_H

#include "trace/store/writer.h"

/* A row or two for every view, in which columns have values that tell them apart. */
void write_fixed_input(TraceWriter *writer);

#endif
