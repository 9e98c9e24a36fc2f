/* function_tables.h: the unwind data that another process has registered for code that it generated, with
 * RtlAddFunctionTable or RtlAddGrowableFunctionTable. A table that is a callback cannot be asked from
 * outside. */
#ifndef SAMPLING_USER_FUNCTION_TABLES_H
#define SAMPLING_USER_FUNCTION_TABLES_H

#include "base/vector.h"
#include "symbols/unwind/unwind.h"

#include <windows.h>

typedef struct {
    uint64_t begin, end, base, entries;
    uint32_t count;
} FunctionTable;

/* A zeroed one is ready. */
typedef struct {
    VECTOR(FunctionTable) tables;
    int64_t rest_until_ns;
} FunctionTables;

/* Reads the process's list again, unless that would take more than a small share of the sampler's time. */
void function_tables_refresh(FunctionTables *tables, HANDLE process);
/* As an UnwindSource's find_function. */
bool function_tables_find(const FunctionTables *tables, const UnwindSource *source, uint64_t address,
                          uint64_t *base, UnwindFunction *function);

#endif
