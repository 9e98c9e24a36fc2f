/* Context switches and ready events. A wait runs from the switch that takes a thread off its CPU to the
 * ready event that wakes it; it then waits for a CPU until the switch that brings it back, whose stack is
 * where it waited. Switches may also carry each CPU's running hardware counts.
 *
 * A thread that never comes back logs no stack, and one that is woken to die logs only the kernel's half. The
 * recorder makes up for that by holding long-blocked threads. A hold wakes its thread for a moment, which
 * must not end the wait. */
#include "base/units.h"
#include "trace/etl/import/importer.h"
#include "trace/etl/read/payloads.h"
#include "trace/store/wait_reasons.h"

/* Context switches in the compact form, many to a record. Each names only the thread
 * that leaves the CPU; the one that arrives is the next to leave. */
/* A batch is the first time, 16 thread ids, 16 priorities, and packets. A packet's low 2 bits give its
 * form, and it holds the ticks since the one before:
 *
 *     0  u16      idle thread: 14 bits of ticks
 *     1  u32      idle thread: 30 bits of ticks
 *     2  u32      4 bits of thread, 3 of priority, 6 of state, 17 of ticks
 *     3  2 x u32  30 bits of ticks; 4 bits of thread, 6 of state, and more */

typedef struct {
    ByteReader packets;
    uint32_t tids[16];
    uint64_t time; /* of the switch last read, in ticks */
} SwitchBatch;

/* The state bits are a wait reason or, past the last of those, a state that is not waiting. Builds differ
 * in how many reasons they have: this is the number that all since Windows 8 have. */
enum { WAIT_REASON_COUNT = 39 };

static void switch_batch_open(SwitchBatch *batch, ByteSpan payload) {
    batch->packets = br_from(payload);
    batch->time = br_u64(&batch->packets);
    br_copy(&batch->packets, batch->tids, sizeof batch->tids);
    br_skip(&batch->packets, COUNT_OF(batch->tids));
}

/* Leaves `new_tid` alone. False at the end. */
static bool switch_batch_next(SwitchBatch *batch, EtlSwitch *change) {
    uint32_t packet = br_u16(&batch->packets);
    unsigned form = packet & 3;
    packet |= form ? (uint32_t)br_u16(&batch->packets) << 16 : 0;
    batch->time += packet >> (form == 2 ? 15 : 2);
    uint32_t thread = form == 3 ? br_u32(&batch->packets) : packet >> 2;
    uint8_t state = thread >> (form == 3 ? 4 : 7) & 63;
    change->old_tid = form >= 2 ? batch->tids[thread & 15] : 0;
    change->wait_reason = state;
    change->old_state = state < WAIT_REASON_COUNT ? ETL_STATE_WAITING : ETL_STATE_READY;
    return br_ok(&batch->packets);
}

enum { MOST_COUNTERS = 7 };
/* A thread that a hold has woken is back in its wait within microseconds. */
#define LONGEST_HELD_RUN_NS NS_PER_MS

typedef struct {
    uint32_t running_tid;
    size_t counter_count; /* 0 until a switch has carried some */
    uint64_t counters[MOST_COUNTERS];

    const EtlFile *batch_file; /* not NULL while `batched` is still to come */
    SwitchBatch batch;
    EtlSwitch batched;
    int64_t batched_ns;
} Cpu;

struct WaitImport {
    VECTOR(Cpu) cpus;
    const char *counter_names[MOST_COUNTERS];
    LaterValues batches; /* by CPU */
    int64_t next_batched_ns;
};

WaitImport *wait_import_new(void) {
    return NEW(WaitImport);
}

void wait_import_free(WaitImport *waits) {
    vector_free(&waits->cpus);
    later_free(&waits->batches);
    free(waits);
}

static Cpu *cpu_state(WaitImport *waits, uint16_t cpu) {
    while (waits->cpus.count <= cpu) {
        vector_push(&waits->cpus, (Cpu){.running_tid = ETL_NO_ID});
    }
    return &waits->cpus.items[cpu];
}

bool survey_counter_names(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint32_t count = br_u32(&reader);
    for (size_t i = 0; i < MIN(count, MOST_COUNTERS) && br_left(&reader); i++) {
        importer->waits->counter_names[i] = import_keep_wide(importer, etl_wide_string(&reader));
    }
    return br_ok(&reader);
}

static void add_counters(Importer *importer, const EtlRecord *record, uint32_t old_tid) {
    Cpu *cpu = cpu_state(importer->waits, record->cpu);
    size_t count = record->counters.size / 8;
    bool is_whole_run = old_tid && cpu->counter_count == count && cpu->running_tid == old_tid;
    const ImportThread *thread =
        is_whole_run ? import_wanted_thread(importer, old_tid, record->time_ns) : NULL;
    ByteReader reader = br_from(record->counters);
    for (size_t i = 0; i < count; i++) {
        uint64_t total = br_u64(&reader);
        const char **name = &importer->waits->counter_names[i];
        *name = *name ? *name : arena_printf(&importer->arena, "counter %zu", i + 1);
        if (thread && total >= cpu->counters[i]) {
            Row row = {.kind = ROW_COUNTER};
            row.counter = (TraceCounter){record->time_ns, (int64_t)(total - cpu->counters[i]), thread->id,
                                         .kind = "switch", .name = *name};
            import_add_row(importer, &row);
        }
        cpu->counters[i] = total;
    }
    cpu->counter_count = count;
}

static void forget_wait(Importer *importer, ImportThread *thread) {
    joiner_cancel(&importer->joiner, thread->waker_stack);
    thread->wait_reason = NULL;
    thread->waker = thread->waker_stack = 0;
    thread->woken_by_hold = false;
}

static Ticket wait_ticket(Importer *importer, const ImportThread *thread, uint32_t tid, int64_t time_ns,
                          const EtlRecord *record) {
    const EtlHold *hold = import_last_hold(importer, thread->id, time_ns);
    if (!hold || hold->from_ns < thread->left_ns) {
        return record ? import_ticket(importer, thread, tid, record) : 0;
    }
    StackRequest request = {.thread_key = import_thread_key(thread, hold->tid, 0),
                            .process = thread->process,
                            .time_ns = time_ns,
                            .spare = &hold->stack};
    return joiner_request(&importer->joiner, &request);
}

/* A thread that is found blocked, and has never been switched, has been blocked all along. */
static void assume_wait(const Importer *importer, ImportThread *thread, const EtlHold *hold) {
    if (hold && !thread->has_switched && !thread->wait_reason) {
        thread->wait_reason = hold->reason;
        thread->left_ns = MIN(importer->from_ns, hold->from_ns);
        thread->ready_ns = TRACE_UNKNOWN;
    }
}

/* `record` is the switch that ends it; NULL if there is none. */
static void end_wait(Importer *importer, ImportThread *thread, uint32_t tid, int64_t time_ns,
                     const EtlRecord *record) {
    int64_t start_ns = MAX(thread->left_ns, importer->from_ns);
    int64_t end_ns = MIN(time_ns, importer->to_ns);
    if (thread->wait_reason && start_ns <= end_ns) {
        bool saw_ready = thread->ready_ns != TRACE_UNKNOWN;
        int64_t ready_ns = saw_ready ? MIN(MAX(thread->ready_ns, start_ns), end_ns) : end_ns;
        Row row = {.kind = ROW_WAIT, .waker_stack = thread->waker_stack};
        row.stack = wait_ticket(importer, thread, tid, time_ns, record);
        row.wait = (TraceWait){.start_ns = start_ns,
                               .duration_ns = ready_ns - start_ns,
                               .ready_ns = saw_ready ? end_ns - ready_ns : TRACE_UNKNOWN,
                               .thread = thread->id,
                               .waker = thread->waker,
                               .reason = thread->wait_reason};
        import_add_row(importer, &row);
        thread->waker_stack = 0;
    }
    forget_wait(importer, thread);
}

static void switch_out(Importer *importer, ImportThread *thread, const EtlSwitch *change, int64_t time_ns) {
    bool blocks = change->old_state == ETL_STATE_WAITING;
    bool ends = change->old_state == ETL_STATE_ENDED;
    thread->has_switched = true;
    if (thread->woken_by_hold && !ends && time_ns - thread->resumed_ns < LONGEST_HELD_RUN_NS) {
        thread->woken_by_hold = !blocks;
        return;
    }
    if (thread->woken_by_hold) {
        end_wait(importer, thread, change->old_tid, thread->resumed_ns, NULL);
    }
    forget_wait(importer, thread);
    thread->wait_reason = ends ? NULL : blocks ? wait_reason_name(change->wait_reason) : "Preempted";
    thread->left_ns = time_ns;
    thread->ready_ns = blocks ? TRACE_UNKNOWN : time_ns;
}

static void apply_switch(Importer *importer, const EtlSwitch *change, int64_t time_ns,
                         const EtlRecord *record) {
    ImportThread *thread = change->old_tid ? import_thread(importer, change->old_tid, time_ns) : NULL;
    if (thread && import_keeps_thread(importer, thread)) {
        switch_out(importer, thread, change, time_ns);
    }
    if (change->new_tid) {
        thread = import_thread(importer, change->new_tid, time_ns);
        thread->has_switched = true;
        thread->resumed_ns = time_ns;
        if (!thread->woken_by_hold) {
            end_wait(importer, thread, change->new_tid, time_ns, record);
        }
    }
}

bool convert_switch(Importer *importer, const EtlRecord *record) {
    EtlSwitch change;
    if (!etl_read_switch(record, &change)) {
        return false;
    }
    add_counters(importer, record, change.old_tid);
    Cpu *cpu = cpu_state(importer->waits, record->cpu);
    importer->switch_gaps += cpu->running_tid != ETL_NO_ID && cpu->running_tid != change.old_tid;
    cpu->running_tid = change.new_tid;
    apply_switch(importer, &change, record->time_ns, record);
    return true;
}

bool convert_ready(Importer *importer, const EtlRecord *record) {
    EtlReady ready;
    if (!etl_read_ready(record, &ready)) {
        return false;
    }
    ImportThread *woken = import_thread(importer, ready.tid, record->time_ns);
    const EtlHold *hold = import_last_hold(importer, woken->id, record->time_ns);
    hold = hold && record->time_ns <= hold->to_ns ? hold : NULL;
    assume_wait(importer, woken, hold);
    if (!woken->wait_reason || woken->ready_ns != TRACE_UNKNOWN) {
        return true;
    }
    if (hold) {
        woken->woken_by_hold = true;
        woken->resumed_ns = record->time_ns;
        return true;
    }
    TraceId woken_id = woken->id;
    uint32_t tid =
        record->tid == ETL_NO_ID ? cpu_state(importer->waits, record->cpu)->running_tid : record->tid;
    const ImportThread *waker = import_thread(importer, tid, record->time_ns);
    /* A DPC only borrows the thread that it interrupts. A process that is left out has no modules. */
    StackRequest request = import_stack_request(waker, tid, record);
    request.kernel_only |= ready.from_dpc || !import_keeps(importer, waker->process);
    ImportThread *thread = &importer->threads.items[woken_id];
    thread->ready_ns = record->time_ns;
    thread->waker = ready.from_dpc || !tid ? 0 : waker->id;
    if (importer->has_stacks && waker->id && import_in_range(importer, record->time_ns)) {
        thread->waker_stack = joiner_request(&importer->joiner, &request);
    }
    return true;
}

/* A batch is logged long after its first switches, so the survey sets it aside. */
bool survey_switch_batch(Importer *importer, const EtlRecord *record) {
    cpu_state(importer->waits, record->cpu)->batch_file = record->file;
    later_add(&importer->waits->batches, record->cpu, record->payload);
    return true;
}

static void read_batched(WaitImport *waits, Cpu *cpu) {
    uint64_t key = (uint64_t)(cpu - waits->cpus.items);
    while (!switch_batch_next(&cpu->batch, &cpu->batched)) {
        ByteSpan payload = later_peek(&waits->batches, key);
        if (!payload.data) {
            cpu->batch_file = NULL;
            return;
        }
        later_pass(&waits->batches, key);
        switch_batch_open(&cpu->batch, payload);
    }
    cpu->batched_ns = etl_time_ns(cpu->batch_file, cpu->batch.time);
}

bool wait_import_start(Importer *importer, Error *error) {
    WaitImport *waits = importer->waits;
    if (!later_seal(&waits->batches, error)) {
        return false;
    }
    for (size_t i = 0; i < waits->cpus.count; i++) {
        read_batched(waits, &waits->cpus.items[i]);
    }
    waits->next_batched_ns = INT64_MIN;
    return true;
}

void wait_import_catch_up(Importer *importer, int64_t time_ns) {
    WaitImport *waits = importer->waits;
    while (waits->next_batched_ns <= time_ns) {
        Cpu *next = NULL;
        for (size_t i = 0; i < waits->cpus.count; i++) {
            Cpu *cpu = &waits->cpus.items[i];
            next = cpu->batch_file && (!next || cpu->batched_ns < next->batched_ns) ? cpu : next;
        }
        waits->next_batched_ns = next ? next->batched_ns : INT64_MAX;
        if (!next || next->batched_ns > time_ns) {
            return;
        }
        EtlSwitch change = next->batched;
        read_batched(waits, next);
        change.new_tid = next->running_tid = next->batch_file ? next->batched.old_tid : 0;
        importer->last_ns = MAX(importer->last_ns, waits->next_batched_ns);
        apply_switch(importer, &change, waits->next_batched_ns, NULL);
    }
}

/* A thread that never ran again is the one to look for in a hang. */
void wait_import_finish(Importer *importer) {
    wait_import_catch_up(importer, INT64_MAX);
    for (size_t i = 1; i < importer->threads.count; i++) {
        ImportThread *thread = &importer->threads.items[i];
        const EtlHold *hold = import_last_hold(importer, thread->id, INT64_MAX);
        int64_t last_ns = hold ? MAX(importer->last_ns, hold->to_ns) : importer->last_ns;
        if (thread->woken_by_hold) {
            end_wait(importer, thread, 0, thread->resumed_ns, NULL);
        } else if (!thread->ended) {
            assume_wait(importer, thread, hold);
            end_wait(importer, thread, 0, last_ns, NULL);
        }
    }
}
