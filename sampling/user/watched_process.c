#include "sampling/user/watched_process.h"

#include "base/system.h"
#include "base/units.h"
#include "base/utf.h"
#include "sampling/process/native.h"
#include "sampling/process/wow64.h"
#include "sampling/user/raised_name.h"

enum { THREAD_NAME_CLASS = 38, LONGEST_THREAD_NAME = 1024, MOST_NAMES_AT_ONCE = 8 };

#define LAST_RAISED_NAME_NS NS_PER_SECOND
#define UPKEEP_NS (40 * NS_PER_MS)
#define LONGEST_SCAN_GAP_NS (100 * NS_PER_MS)

static void add_thread(WatchedProcess *process, HANDLE handle, int64_t now_ns) {
    ThreadBasics basic;
    if (!native_thread_basics(handle, &basic)) {
        native_close(handle);
        return;
    }
    WatchedThread thread = {.held = {.handle = handle,
                                     .tid = (uint32_t)basic.tid,
                                     .block = basic.block,
                                     .is_wow64 = process->is_wow64},
                            .was_there = process->listed_ns == SPOOL_BEFORE,
                            .found_ns = now_ns};
    vector_push(&process->threads, thread);
    spool_thread_start(process->spool, process->pid, thread.held.tid, process->listed_ns);
}

static void find_new_threads(WatchedProcess *process, int64_t now_ns) {
    HANDLE next;
    while (native()->next_thread(process->handle, process->newest_thread, process->thread_access, 0, 0,
                                 &next) >= 0) {
        native_close(process->newest_thread);
        process->newest_thread = next;
        add_thread(process, native_duplicate(next, GetCurrentProcess()), now_ns);
    }
    process->listed_ns = now_ns;
}

WatchedProcess *watched_process_open(HANDLE handle, ACCESS_MASK thread_access, Spool *spool) {
    WatchedProcess *process = NEW(WatchedProcess);
    process->handle = native_duplicate(handle, GetCurrentProcess());
    process->pid = GetProcessId(handle);
    process->thread_access = thread_access | THREAD_QUERY_LIMITED_INFORMATION | SYNCHRONIZE;
    process->is_wow64 = wow64_is_process(handle);
    process->spool = spool;
    process->listed_ns = SPOOL_BEFORE;
    process->added_ns = system_now_ns();
    find_new_threads(process, process->added_ns);
    code_map_open(&process->code, process->handle, spool);
    return process;
}

static void read_name(WatchedProcess *process, WatchedThread *thread, int64_t now_ns) {
    struct {
        uint16_t size, capacity;
        const wchar_t *text;
        wchar_t room[LONGEST_THREAD_NAME];
    } name;
    /* Often at first: a thread names itself as it starts, and Wine forgets the name when it ends. */
    thread->name_due_ns = now_ns + (now_ns - thread->found_ns) / 4;
    if (native()->query_thread(thread->held.handle, THREAD_NAME_CLASS, &name, sizeof name, NULL) < 0 ||
        name.size == 0 || hash_bytes(name.text, name.size) == thread->name_hash) {
        return;
    }
    thread->name_hash = hash_bytes(name.text, name.size);
    Text text = {0};
    utf8_from_utf16(&text, span_of(name.text, name.size));
    spool_thread_name(process->spool, process->pid, thread->held.tid, now_ns, text_cstr(&text));
    text_free(&text);
}

/* A few times, early in the thread's life: reading its stack costs more than asking for its description. */
static void find_raised_name(WatchedProcess *process, WatchedThread *thread, int64_t now_ns) {
    if (thread->name_hash || !thread->held.stack_base || now_ns < thread->raised_name_due_ns) {
        return;
    }
    Text name = {0};
    int64_t age_ns = now_ns - thread->found_ns;
    bool is_found = raised_name_find(process->handle, &thread->held, &name);
    if (is_found) {
        spool_thread_name(process->spool, process->pid, thread->held.tid, now_ns, text_cstr(&name));
    }
    thread->raised_name_due_ns = is_found || age_ns > LAST_RAISED_NAME_NS ? INT64_MAX : now_ns + 3 * age_ns;
    text_free(&name);
}

bool watched_process_read_name(WatchedProcess *process, WatchedThread *thread, int64_t now_ns) {
    bool is_due = thread->name_due_ns <= now_ns;
    if (is_due) {
        read_name(process, thread, now_ns);
        find_raised_name(process, thread, now_ns);
    }
    return is_due;
}

static void read_due_names(WatchedProcess *process, int64_t now_ns) {
    size_t most = process->is_crowded ? 1 : MOST_NAMES_AT_ONCE;
    for (size_t i = process->threads.count, read = 0; i-- > 0 && read < most;) {
        read += watched_process_read_name(process, &process->threads.items[i], now_ns);
    }
}

static void mark_ended_threads(WatchedProcess *process) {
    for (size_t first = 0; first < process->threads.count;) {
        HANDLE handles[MAXIMUM_WAIT_OBJECTS];
        DWORD count = (DWORD)MIN(process->threads.count - first, COUNT_OF(handles));
        for (DWORD i = 0; i < count; i++) {
            handles[i] = process->threads.items[first + i].held.handle;
        }
        DWORD lowest_ended = WaitForMultipleObjects(count, handles, FALSE, 0);
        if (lowest_ended < count) {
            process->threads.items[first + lowest_ended].ended = true;
        }
        first += lowest_ended < count ? lowest_ended + 1 : count;
    }
}

/* The masks cover one group of up to 64 cores, so only a narrower choice within it is taken as a limit. */
static size_t count_cores(HANDLE process) {
    DWORD_PTR allowed = 0, all = 0;
    bool is_limited = GetProcessAffinityMask(process, &allowed, &all) && allowed != 0 && allowed != all;
    return is_limited ? (size_t)__builtin_popcountll(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

/* Wine lists a thread before it has begun, and it has no TEB until then. */
static void find_blocks(WatchedProcess *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        HeldThread *thread = &process->threads.items[i].held;
        ThreadBasics basics;
        if (!thread->block && native_thread_basics(thread->handle, &basics)) {
            thread->block = basics.block;
        }
    }
}

void watched_process_update(WatchedProcess *process, const IntMap *ignored, int64_t now_ns) {
    find_blocks(process);
    find_new_threads(process, now_ns);
    read_due_names(process, now_ns);
    for (size_t i = 0; ignored->count > 0 && i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        thread->ignored = int_map_find(ignored, thread->held.tid) != NULL;
    }
    /* Often at first, since a program loads most of its modules as it starts and may end soon after. */
    if (now_ns >= process->scan_due_ns) {
        code_map_scan(&process->code, now_ns);
        live_interpreter_update(process->interpreter);
        process->scan_due_ns = now_ns + MIN((now_ns - process->added_ns) / 16, LONGEST_SCAN_GAP_NS);
    }
    if (now_ns >= process->upkeep_due_ns) {
        process->ended = WaitForSingleObject(process->handle, 0) == WAIT_OBJECT_0;
        mark_ended_threads(process);
        process->cores = count_cores(process->handle);
        process->upkeep_due_ns = now_ns + UPKEEP_NS;
    }
}

static void release_thread(WatchedProcess *process, WatchedThread *thread, int64_t now_ns) {
    read_name(process, thread, now_ns);
    if (thread->ended) {
        spool_thread_end(process->spool, process->pid, thread->held.tid, now_ns);
    }
    live_interpreter_forget_thread(process->interpreter, thread->held.tid);
    held_thread_close(&thread->held);
}

void watched_process_drop_ended(WatchedProcess *process, IntMap *ignored, int64_t now_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < process->threads.count; i++) {
        if (process->threads.items[i].ended) {
            int_map_remove(ignored, process->threads.items[i].held.tid);
            release_thread(process, &process->threads.items[i], now_ns);
        } else if (kept++ != i) {
            process->threads.items[kept - 1] = process->threads.items[i];
        }
    }
    process->threads.count = kept;
}

void watched_process_close(WatchedProcess *process, int64_t now_ns) {
    find_new_threads(process, now_ns);
    code_map_scan(&process->code, now_ns);
    mark_ended_threads(process);
    for (size_t i = 0; i < process->threads.count; i++) {
        release_thread(process, &process->threads.items[i], now_ns);
    }
    vector_free(&process->threads);
    live_interpreter_close(process->interpreter);
    code_map_close(&process->code);
    native_close(process->newest_thread);
    native_close(process->handle);
    free(process);
}
