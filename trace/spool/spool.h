/* spool.h: a recording as it happens, appended to NAME.sonde.spool: enough to build the trace even
 * after the recorder was killed. The file is a run of blocks, each a SpoolHeader and its body.
 * A spool is read only by the release that wrote it.
 *
 * Times here are system_now_ns(), the performance counter. Any thread may write. After a failed write
 * (a full disk) the rest is dropped, so the spool has no end, and its trace says so. */
#ifndef TRACE_SPOOL_SPOOL_H
#define TRACE_SPOOL_SPOOL_H

#include "base/error.h"
#include "symbols/pe/identity.h"

typedef struct Spool Spool;

void spool_meta(Spool *spool, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
/* As trace_add_source() and trace_add_note(). */
void spool_source(Spool *spool, const char *source);
void spool_note(Spool *spool, const char *source, const char *format, ...) PRINTF_LIKE(3, 4);

/* A start or load at SPOOL_BEFORE was there when the recording began. */
#define SPOOL_BEFORE INT64_MIN

void spool_thread_start(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns);
void spool_thread_name(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns, const char *name);
void spool_thread_end(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns);
void spool_module_load(Spool *spool, uint32_t pid, const ModuleIdentity *module, uint64_t base,
                       int64_t time_ns);
void spool_module_unload(Spool *spool, uint32_t pid, uint64_t base, int64_t time_ns);

typedef struct {
    uint32_t pid, tid;
    int64_t time_ns;     /* of a sample; of the first look that saw a wait */
    int64_t duration_ns; /* the time it stands for */
    int64_t lead_ns,
        seen_ns; /* of a wait: how much of it came before that look, and from there to the last */
    int64_t ready_ns, paused_ns; /* of a sample: how long its thread waited for a core, and for the sampler */
    uint64_t stack_base;         /* from the thread's TEB, where a fiber switch changes it */
    uint32_t depth;
    uint32_t truncated;
} SpoolSample;

void spool_sample(Spool *spool, const SpoolSample *sample, const uint64_t *addresses);
/* A wait as the user-mode sampler estimates it. */
void spool_wait(Spool *spool, const SpoolSample *wait, const uint64_t *addresses, const char *reason);
/* A blocked thread was held for this time, beside a kernel session, to take the stack of its wait. */
void spool_hold(Spool *spool, const SpoolSample *hold, const uint64_t *addresses, const char *reason);

/* Names an .etl of this recording, to be merged into the trace. It is in the folder that has the trace's
 * name and this extension, which is deleted with the spool if the merge succeeds. */
#define KERNEL_FOLDER_EXTENSION ".etw"
void spool_etl(Spool *spool, const char *path, bool whole_machine);

#endif
