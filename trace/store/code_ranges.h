/* code_ranges.h: what lay at an address at a given time, in one address space. */
#ifndef TRACE_STORE_CODE_RANGES_H
#define TRACE_STORE_CODE_RANGES_H

#include "base/vector.h"
#include "trace/store/writer.h"

#define TIME_NEVER INT64_MAX

typedef struct {
    int64_t from_ns, until_ns;
} TimeSpan;

typedef struct {
    uint64_t base;
    TimeSpan loaded; /* from TRACE_UNKNOWN, until TIME_NEVER, where the trace saw no load or unload */
    uint32_t size;
    uint32_t id; /* of the module or method */
} CodeRange;

typedef struct {
    VECTOR(CodeRange) ranges; /* by base, then by time of load */
    uint32_t largest;
} CodeRanges;

/* Ends whatever was loaded at the same base before it. */
void code_ranges_add(CodeRanges *code, CodeRange range);
/* The last range loaded at `base` by `time_ns`, and the first after it; either may be NULL. */
void code_ranges_around(CodeRanges *code, uint64_t base, int64_t time_ns, CodeRange **before,
                        CodeRange **after);
/* The range that held `address` at `time_ns`; failing that the next to hold it, since a load may be
 * noticed late, or one just unloaded; else NULL. Narrows `holds` to the times with the same answer. */
const CodeRange *code_ranges_find(const CodeRanges *code, uint64_t address, int64_t time_ns, TimeSpan *holds);

#endif
