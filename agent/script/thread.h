/* thread.h: what the engines keep for each thread of the target. A handler cannot switch fibers, so
 * this goes by thread and not by stack. A new thread takes over from one that has ended. */
#ifndef AGENT_SCRIPT_THREAD_H
#define AGENT_SCRIPT_THREAD_H

#include "agent/call/services.h"
#include "agent/runtime/upcalls.h"
#include "agent/script/heap.h"
#include "agent/script/pool.h"
#include "agent/script/value.h"
#include "probes/shared/teb.h"
#include "scripts/guest/jump.h"
#include "scripts/guest/plan.h"

#include <stdatomic.h>

enum { SCRIPT_SCRATCH_SIZE = 128 << 10 };

typedef struct LuaCopy LuaCopy;
typedef struct ScriptEngine ScriptEngine;

typedef struct {
    uint64_t hash;
    AggregateRecord *record;
} AggregateSlot;

/* A shortcut from the arguments of a count() or sum() to their record. */
typedef struct {
    const char *name; /* C: a literal; Lua: a short string */
    uint64_t form, key;
    AggregateRecord *record;
} RecentAggregate;

enum { RECENT_AGGREGATE_BITS = 8 };

typedef enum {
    FAULT_NONE,
    FAULT_ERROR,
    FAULT_COSTLY /* it ran out of time or memory, which should not be repeated often */
} FaultKind;

typedef struct {
    FaultKind kind;
    uint32_t line;         /* 0: the handler's first */
    bool has_place;        /* the message starts with its own file and line */
    void *tripped_guard;   /* a guard page to set again */
    bool overflowed_stack; /* the thread's own guard page is gone */
    char message[400];
} ScriptFault;

typedef struct ScriptThread ScriptThread;
struct ScriptThread {
    /* The running handler. */
    volatile bool running;
    volatile bool hooked;
    volatile uint32_t runs, polls;
    int32_t handler;
    uint32_t script;
    const ScriptEngine *engine;
    const ScriptBinding *binding;
    const ScriptCall *call;   /* NULL in begin and end handlers */
    const CONTEXT *exception; /* in exception handlers */
    LuaCopy *volatile lua;
    uintptr_t stack_floor;
    uint64_t polled_ns, spent_ns, cpu_ns; /* see script_guard_is_overdue() */
    GuestJump jump;

    AggregateSlot *slots;
    size_t slot_mask, slots_used;
    uint8_t *shared, *shared_end; /* its own piece of the shared section */
    ScriptHeap heap;
    PoolCache pool;
    LuaCopy *copies[SCRIPT_MOST_SCRIPTS];
    uint8_t *spare_stack;

    ScriptThread *older;
    _Atomic bool changing_hands;
    uint32_t tid;
    HANDLE handle; /* while it is open, Windows does not give the id to another thread */
    uint32_t runs_at_tick, polls_at_tick, stuck_ticks;

    ScriptFault fault;
    RecentAggregate recent[1 << RECENT_AGGREGATE_BITS];
    uint64_t key[VALUE_MOST_WORDS], value[VALUE_MOST_WORDS];
    size_t scratch_used;
    char scratch[SCRIPT_SCRATCH_SIZE];
};

enum { THREAD_PAGE_BITS = 16, THREAD_PAGES = 1 << (30 - THREAD_PAGE_BITS) };
extern ScriptThread **_Atomic script_thread_pages[THREAD_PAGES];

static inline uint32_t script_thread_id(void) {
    return __readgsdword(TEB_THREAD_ID);
}

/* NULL if the calling thread has none. Thread ids are multiples of 4. */
static inline ScriptThread *script_thread_current(void) {
    uint32_t index = script_thread_id() / 4;
    ScriptThread **page =
        atomic_load_explicit(&script_thread_pages[index >> THREAD_PAGE_BITS], memory_order_acquire);
    return page ? page[index % (1u << THREAD_PAGE_BITS)] : NULL;
}

/* Gives the calling thread one. `inherited` tells that another thread used it before. NULL without memory. */
ScriptThread *script_thread_adopt(bool *inherited);

/* Runs `work` on the calling thread, with the first ScriptThread: the one that begin handlers prepare, that
 * the first thread to need one gets, and in which end handlers find its variables. No other handler may
 * start meanwhile. */
void script_thread_with_first(void (*work)(ScriptThread *thread));

/* To iterate, follow `older`. */
ScriptThread *script_thread_newest(void);
void script_threads_free(void);

#endif
