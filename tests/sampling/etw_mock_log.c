/* Plays the kernel: samples the recorded process and logs it as Windows would, on the performance counter,
 * with each stack in a kernel half and a user half that comes later, and with context switches.
 * Windows knows every process and its function tables; this learns them by the linker's --wrap. */
#include "tests/sampling/etw_mock.h"

#include "base/file.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/utf.h"
#include "sampling/observer.h"
#include "sampling/process/modules.h"
#include "sampling/user/fine_timer.h"
#include "sampling/user/snapshot_stack.h"
#include "sampling/user/thread_state.h"
#include "sampling/user/watched_process.h"
#include "tests/trace/etl/etl_builder.h"
#include "trace/spool/writer.h"

#include <stdatomic.h>

#define KERNEL_CODE UINT64_C(0xFFFFF80000001000)
#define WOW64 UINT64_C(0x7FFA00000000)
enum { WOW64_CPU = 0x60000000, LAYER_SIZE = 0x10000 };
enum { THREAD_EVENTS = 0x3d6fa8d1, COUNTER_SAMPLE_BIT = 0x400, CPUS = 16 };

typedef struct {
    uint64_t key;
    uint64_t *addresses;
    size_t depth;
} CachedStack;

static struct {
    Lock lock;
    Thread *thread;
    atomic_bool stopping;
    EtlBuilder *etl;
    Text spool_path;
    Spool *spool; /* a WatchedProcess wants one */
    Holder holder;
    WatchedProcess *process;
    IntMap logged; /* thread ids and module bases */
    unsigned cpu;  /* each thread has its own; 0 is idle */
    bool logged_settings;
    VECTOR(CachedStack) cache;
} kernel;

static uint64_t counter_at(int64_t time_ns) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return (uint64_t)((__int128)time_ns * frequency.QuadPart / NS_PER_SECOND);
}

static bool is_new(uint64_t key) {
    return (*int_map_slot(&kernel.logged, key))++ == 0;
}

/* As in a raw file, with no PDB identity. */
static void log_new_images(void) {
    const CodeMap *code = &kernel.process->code;
    for (size_t i = 0; i < code->regions.count; i++) {
        ModuleIdentity image = code->regions.items[i].image.identity;
        image.pdb_path = NULL;
        if (code->regions.items[i].is_module && is_new(code->regions.items[i].base)) {
            build_image(kernel.etl, BUILD_START, code->pid, code->regions.items[i].base, &image);
        }
    }
}

/* With caching on, a stack is logged as a key, which is defined only when the cache is emptied. */
static void log_stack(uint64_t owner_time, const SpoolSample *owner, const uint64_t *addresses,
                      size_t depth) {
    if (!etw_machine.session.caches_stacks) {
        build_stack(kernel.etl, owner_time, owner->pid, owner->tid, addresses, depth);
        return;
    }
    uint64_t key = hash_bytes(addresses, depth * sizeof *addresses);
    if (is_new(key)) {
        vector_push(&kernel.cache,
                    (CachedStack){key, memory_copy(addresses, depth * sizeof *addresses), depth});
    }
    build_stack_key(kernel.etl, owner_time, owner->pid, owner->tid, key, addresses[0] >= KERNEL_CODE);
}

static void empty_stack_cache(void) {
    build_at(kernel.etl, counter_at(system_now_ns()) + 100, 0, 0, 0);
    for (CachedStack *stack = kernel.cache.items; stack < kernel.cache.items + kernel.cache.count; stack++) {
        build_stack_definition(kernel.etl, stack->key, stack->addresses, stack->depth);
        int_map_remove(&kernel.logged, stack->key);
        free(stack->addresses);
    }
    vector_free(&kernel.cache);
}

/* The user half is logged on the way back to user mode; `addresses` is NULL for a thread that never returns.
 */
static void log_split_stack(const SpoolSample *sample, const uint64_t *addresses) {
    uint64_t owner_time = build_time(kernel.etl);
    log_stack(owner_time, sample, (uint64_t[]){KERNEL_CODE + 16, KERNEL_CODE}, 2);
    build_at(kernel.etl, owner_time + 1, kernel.cpu, sample->pid, sample->tid);
    if (addresses) {
        log_stack(owner_time, sample, addresses, sample->depth);
    }
}

static void log_samples(const SpoolSample *sample, const uint64_t *addresses) {
    static unsigned count;
    const uint32_t *mask = etw_machine.session.mask;
    bool in_kernel = ++count % 4 == 0;
    if (mask[0] & EVENT_TRACE_FLAG_PROFILE && !etw_machine.timer_is_dead) {
        build_sample(kernel.etl, sample->tid, in_kernel ? KERNEL_CODE + 16 : addresses[0], 0);
        in_kernel ? log_split_stack(sample, addresses)
                  : log_stack(build_time(kernel.etl), sample, addresses, sample->depth);
    }
    for (size_t i = 0; mask[1] & COUNTER_SAMPLE_BIT && i < etw_machine.sampled_source_count; i++) {
        build_at(kernel.etl, build_time(kernel.etl) + 1, kernel.cpu, sample->pid, sample->tid);
        build_counter_sample(kernel.etl, sample->tid, addresses[0], (uint16_t)etw_machine.sampled_sources[i]);
        log_stack(build_time(kernel.etl), sample, addresses, sample->depth);
    }
}

/* Each CPU runs three cycles and two instructions in a tick of the clock. */
static void log_switch(uint32_t new_tid, uint32_t old_tid) {
    const MockSession *session = &etw_machine.session;
    uint64_t totals[COUNT_OF(session->counted_sources)];
    size_t count = session->counted_event_count ? session->counted_source_count : 0;
    for (size_t i = 0; i < count; i++) {
        totals[i] = build_time(kernel.etl) * (session->counted_sources[i] == SOURCE_CYCLES ? 3 : 2);
    }
    build_switch(kernel.etl, new_tid, old_tid, BUILD_STATE_WAITING, BUILD_WAIT_DELAY, totals, count);
}

/* The switch that ends a wait has the stack where it waited. */
static void log_wake(OpenWait *wait, bool to_die) {
    if (wait->fingerprint) {
        build_at(kernel.etl, build_time(kernel.etl), kernel.cpu, 0, 0);
        build_ready(kernel.etl, wait->row.tid, BUILD_IN_DPC);
        log_switch(wait->row.tid, 0);
        if (etw_mock_has_stack(THREAD_EVENTS, 36)) {
            log_split_stack(&wait->row, to_die ? NULL : wait->addresses);
        }
    }
    wait->fingerprint = 0;
}

static void log_switches(OpenWait *wait, const SpoolSample *sample, const uint64_t *addresses,
                         uint64_t waits_on) {
    if (!(etw_machine.session.mask[0] & EVENT_TRACE_FLAG_CSWITCH) || waits_on == wait->fingerprint) {
        return;
    }
    log_wake(wait, false);
    build_at(kernel.etl, build_time(kernel.etl) + 1, kernel.cpu, sample->pid, sample->tid);
    if (waits_on) {
        log_switch(0, sample->tid);
    }
    free(wait->addresses);
    *wait = (OpenWait){.row = *sample,
                       .fingerprint = waits_on,
                       .addresses = memory_copy(addresses, sample->depth * sizeof *addresses)};
}

static void log_providers(void) {
    const MockSession *session = &etw_machine.session;
    for (size_t i = 0; i < session->provider_count; i++) {
        BUILD_PUT(kernel.etl, "w4244", BUILD_TEXT("Ann"), 2, 2, 30, 45);
        build_activity_event(kernel.etl, guid_format((const uint8_t *)&session->providers[i].guid).text,
                             MOCK_EVENT_ID, 1, 1, 0);
    }
}

/* In 32-bit code Windows follows ebp, whatever it holds. A system call goes through the 64-bit layer, whose
 * frames come first. */
static void walk_32_bit_stack(const Snapshot *snapshot, bool is_in_call, SpoolSample *sample,
                              uint64_t *addresses) {
    enum { MOST_FRAMES = 192 };
    static const uint64_t layer[] = {WOW64_CPU + 0x1000, WOW64 + 0x1000, WOW64 + 0x2000};
    sample->depth = is_in_call ? COUNT_OF(layer) : 0;
    memcpy(addresses, layer, sizeof layer);
    uint64_t esp = snapshot->frame.registers[UNWIND_RSP], ebp = snapshot->frame.registers[UNWIND_RBP],
             least = esp;
    for (uint64_t eip = snapshot->frame.rip; eip && sample->depth < MOST_FRAMES;) {
        addresses[sample->depth++] = eip;
        ByteReader frame = br_at(span_of(snapshot->stack, ebp < least ? 0 : snapshot->stack_size), ebp - esp);
        least = ebp + 8;
        ebp = br_u32(&frame);
        eip = br_u32(&frame);
    }
}

static void log_thread(WatchedProcess *process, WatchedThread *thread) {
    static uint64_t addresses[SNAPSHOT_MOST_FRAMES];
    SpoolSample sample = {.pid = process->pid, .tid = thread->held.tid};
    Snapshot snapshot;
    if (!holder_snapshot(&kernel.holder, process->handle, &thread->held, &snapshot)) {
        build_at(kernel.etl, counter_at(system_now_ns()), kernel.cpu, 0, 0);
        log_wake(&thread->history.wait, true);
        return;
    }
    snapshot_stack(&snapshot, &process->code, &sample, addresses);
    WaitingCall call = thread_waiting_call(&process->code, snapshot.frame.rip, snapshot.time_ns);
    if (snapshot.is_x86) {
        walk_32_bit_stack(&snapshot, call.reason != NULL, &sample, addresses);
    }
    bool waits = (call.reason && !call.may_work) || snapshot.suspended_by_others;
    build_at(kernel.etl, counter_at(snapshot.time_ns), kernel.cpu, sample.pid, sample.tid);
    if (is_new(sample.tid)) {
        build_thread(kernel.etl, BUILD_START, sample.pid, sample.tid, NULL);
    }
    log_new_images();
    log_switches(&thread->history.wait, &sample, addresses,
                 waits ? hash_bytes(snapshot.stack, snapshot.stack_size) : 0);
    if (!waits) {
        log_providers();
        log_samples(&sample, addresses);
    }
}

static void log_interval(uint32_t source) {
    build_interval(kernel.etl, source, etw_machine.intervals[source], etw_mock_source_name(source));
}

static void log_settings(const MockSession *session) {
    const char *names[COUNT_OF(session->counted_sources)];
    for (size_t i = 0; i < session->counted_source_count; i++) {
        names[i] = etw_mock_source_name(session->counted_sources[i]);
    }
    build_counter_names(kernel.etl, names, session->counted_source_count);
    log_interval(ETW_TIMER_SOURCE);
    for (size_t i = 0; session->mask[1] & COUNTER_SAMPLE_BIT && i < etw_machine.sampled_source_count; i++) {
        log_interval(etw_machine.sampled_sources[i]);
    }
}

static void log_idle_sample(void) {
    if (etw_machine.session.mask[0] & EVENT_TRACE_FLAG_PROFILE && !etw_machine.timer_is_dead) {
        build_at(kernel.etl, counter_at(system_now_ns()), 0, 0, 0);
        build_sample(kernel.etl, 0, KERNEL_CODE, 0);
    }
}

void mock_log_interrupt(void) {
    lock_acquire(&kernel.lock);
    log_idle_sample();
    lock_release(&kernel.lock);
}

static void log_tick(void) {
    const MockSession *session = &etw_machine.session;
    build_at(kernel.etl, counter_at(system_now_ns()), 0, 0, 0);
    if (!kernel.logged_settings && (session->mask[0] & EVENT_TRACE_FLAG_PROFILE || session->mask[1] ||
                                    session->mask[0] & EVENT_TRACE_FLAG_CSWITCH)) {
        log_settings(session);
        kernel.logged_settings = true;
    }
    log_idle_sample();
    if (kernel.process) {
        watched_process_update(kernel.process, &(IntMap){0}, system_now_ns());
        /* Each look is slow on a busy machine, and the tests' work is on the first thread. */
        static unsigned ticks;
        size_t count = kernel.process->threads.count;
        count = ++ticks % 16 == 0 ? count : MIN(count, 1);
        for (size_t i = 0; i < count; i++) {
            kernel.cpu = 1 + (unsigned)i % (CPUS - 1);
            log_thread(kernel.process, &kernel.process->threads.items[i]);
        }
    }
}

static void run(void *unused) {
    (void)unused;
    HANDLE timer = fine_timer_create();
    while (!kernel.stopping) {
        lock_acquire(&kernel.lock);
        log_tick();
        lock_release(&kernel.lock);
        fine_timer_sleep_until(timer, system_now_ns() + NS_PER_MS);
    }
    CloseHandle(timer);
}

static void recover(void *unused) {
    (void)unused;
    lock_release(&kernel.lock);
}

static void supervise(void *unused) {
    holder_supervise(&kernel.holder, (HoldingLoop){run, recover, unused});
}

bool mock_log_start(const wchar_t *path) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    text_truncate(&kernel.spool_path, 0);
    utf8_from_wide(&kernel.spool_path, path);
    kernel.etl = build_etl(kernel.spool_path.data, &(EtlSettings){.start = counter_at(system_now_ns()),
                                                                  .frequency = (uint64_t)frequency.QuadPart,
                                                                  .cpus = CPUS});
    text_add(&kernel.spool_path, ".spool");
    kernel.stopping = kernel.logged_settings = false;
    kernel.thread = kernel.etl ? thread_start(supervise, NULL) : NULL;
    return kernel.thread != NULL;
}

void mock_log_stop(void) {
    if (!kernel.thread) {
        return;
    }
    kernel.stopping = true;
    thread_join(kernel.thread);
    kernel.thread = NULL;
    log_tick();
    empty_stack_cache();
    build_lost(kernel.etl, etw_machine.lost_events, 0);
    build_finish(kernel.etl);
    if (kernel.process) {
        watched_process_close(kernel.process, system_now_ns());
        holder_close(&kernel.holder);
        kernel.holder = (Holder){0};
        spool_close(kernel.spool);
        file_remove(kernel.spool_path.data);
        kernel.process = NULL;
    }
}

/* A process that is not being recorded, with one DLL. */
static void log_bystander(void) {
    enum { PID = 999996 };
    Arena arena = {0};
    ModuleIdentity image;
    HMODULE module = LoadLibraryExW(L"libtcc.dll", NULL, DONT_RESOLVE_DLL_REFERENCES);
    build_process(kernel.etl, BUILD_RUNDOWN_AT_START, PID, 4, "bystander.exe", "bystander.exe", 0);
    if (modules_identify(GetCurrentProcess(), (uint64_t)module, NULL, &arena, &image)) {
        image.pdb_path = NULL;
        build_image(kernel.etl, BUILD_RUNDOWN_AT_START, PID, (uint64_t)module, &image);
    }
    FreeLibrary(module);
    arena_free(&arena);
}

static void log_64_bit_layer(uint32_t pid) {
    build_image(kernel.etl, BUILD_START, pid, WOW64,
                &(ModuleIdentity){.path = "C:\\Windows\\System32\\wow64.dll", .size = LAYER_SIZE});
    build_image(kernel.etl, BUILD_START, pid, WOW64_CPU,
                &(ModuleIdentity){.path = "C:\\Windows\\System32\\wow64cpu.dll", .size = LAYER_SIZE});
}

__typeof__(observer_add_process) __wrap_observer_add_process, __real_observer_add_process;
__typeof__(observer_add_code) __wrap_observer_add_code, __real_observer_add_code;

void __wrap_observer_add_process(Observer *observer, HANDLE process) {
    lock_acquire(&kernel.lock);
    if (kernel.thread && !kernel.process && holder_open(&kernel.holder, NULL)) {
        kernel.spool = spool_create(kernel.spool_path.data, 0, NULL);
        kernel.process = watched_process_open(process, holder_thread_access(), kernel.spool);
        build_at(kernel.etl, counter_at(system_now_ns()), 0, 0, 0);
        build_process(kernel.etl, BUILD_START, kernel.process->pid, GetCurrentProcessId(), "SAMPLE~1.EXE",
                      "sampled.exe", 0);
        log_bystander();
        if (kernel.process->is_wow64) {
            log_64_bit_layer(kernel.process->pid);
        }
    }
    lock_release(&kernel.lock);
    __real_observer_add_process(observer, process);
}

void __wrap_observer_add_code(Observer *observer, uint32_t pid, uint64_t base, uint32_t size, uint64_t table,
                              uint32_t count) {
    lock_acquire(&kernel.lock);
    if (kernel.process) {
        code_map_add_generated(&kernel.process->code, base, size, table, count);
    }
    lock_release(&kernel.lock);
    __real_observer_add_code(observer, pid, base, size, table, count);
}
