/* activity.h: what each thread in the scope did, in order of time, for the formats that have a time axis.
 * Past the export's limit, neighbouring samples are merged and the shortest waits and marks are left out,
 * each with a warning.
 *
 * A counter or an aggregate has no time axis. Each stack's sum is then one sample, and they lie end to end,
 * those with the same callers together: the times and weights are in the measure's unit. */
#ifndef REPORT_EXPORT_ACTIVITY_H
#define REPORT_EXPORT_ACTIVITY_H

#include "report/export/export.h"
#include "report/export/string_table.h"

/* It stands for the `weight_ns` before its time, but is drawn from no earlier than `floor_ns`: the start of
 * the call that it fell in. */
typedef struct {
    int64_t time_ns, weight_ns, count;
    const CatalogStack *stack;
    int64_t floor_ns;
} ActivitySample;

typedef enum { MARK_WAIT, MARK_CALL, MARK_EVENT, MARK_FILE, MARK_DISK, MARK_EXCEPTION } MarkKind;

typedef struct {
    MarkKind kind;
    int64_t start_ns, duration_ns;
    int64_t id, thread_id;
    const char *name;          /* a wait's is its reason, or NULL */
    const char *fields;        /* a valid JSON object */
    const CatalogStack *stack; /* of a wait */
} Mark;

typedef VECTOR(Mark) Marks;

typedef struct {
    const CatalogThread *thread;
    const char *label; /* its name or its process's, and its id */
    int64_t cpu_ns;
    VECTOR(ActivitySample) samples;
    Marks waits, marks; /* of two that start together, the longer is first */
} ThreadActivity;

typedef struct {
    VECTOR(ThreadActivity) threads; /* those with calls first, then by CPU time */
    int64_t from_ns, to_ns;
    StringTable strings;
    WeightUnit unit;
} Activity;

/* Also fills in the export's warnings and `holds`. With `calls_only`, marks are calls and nothing else. */
Activity activity_load(Export *export, bool calls_only);
void activity_free(Activity *activity);
/* An aggregate's one thread belongs to no process, and goes by the aggregate's name. */
static inline const char *activity_process_name(const ThreadActivity *thread) {
    return thread->thread->id ? thread->thread->process->name : thread->label;
}
const char *mark_kind_name(MarkKind kind);

static inline int64_t mark_end(const Mark *mark) {
    return mark->start_ns + mark->duration_ns;
}
/* Appends a call's captured values as `path=C:\a.png, size=12`, with control characters escaped. */
void activity_describe_fields(Text *out, Str fields);

#endif
