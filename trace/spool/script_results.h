/* script_results.h: what scripts leave in the shared section and send through the ring, on its way to the
 * trace. Nothing given to these functions is trusted. */
#ifndef TRACE_SPOOL_SCRIPT_RESULTS_H
#define TRACE_SPOOL_SCRIPT_RESULTS_H

#include "base/byte_reader.h"
#include "base/text.h"
#include "trace/store/writer.h"

/* Appends a snapshot of one process's aggregates and script faults. `section` starts at the place that
 * agent_shared_base() names, and `root` is the value of the agent_script_root() word. The target may be
 * running or dead. Each snapshot replaces the ones before it; with a root of 0 it is empty. */
void script_results_collect(ByteSpan section, uint64_t root, Text *snapshot);

typedef struct {
    TraceId process;
    int64_t start_ns; /* the trace's time at which agent_now_ns() was 0 */
    ByteSpan bytes;
} ScriptSnapshot;

/* Merges the last snapshot of each process into `aggregates`, adds that source and `events`, and writes a
 * note for each fault. Call it once, after the modules were loaded. */
void script_results_write(TraceWriter *writer, const ScriptSnapshot *snapshots, size_t count);

enum { SCRIPT_DEEPEST_STACK = 128 };

/* Zeroed at first and reused from record to record; release it with script_event_free(). */
typedef struct {
    Text name;
    Text fields; /* a JSON object */
    /* If the script emitted a stack: for trace_stack(), which gives the event's stack_id. */
    uint64_t stack[SCRIPT_DEEPEST_STACK];
    size_t depth;
    unsigned stack_flags;
} ScriptEvent;

/* `record` is what was given to agent_emit(), perhaps with padding after it. False if it is damaged. */
bool script_event_decode(ByteSpan record, ScriptEvent *event);
void script_event_free(ScriptEvent *event);

#endif
