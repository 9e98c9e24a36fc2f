#include "sampling/user/thread_hold.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/units.h"
#include "sampling/process/calls.h"
#include "sampling/process/native.h"
#include "sampling/process/wow64.h"
#include "sampling/user/goroutine_stack.h"

#include <stdatomic.h>

enum { STATE_CHANGE_ACCESS = 1, STATE_SUSPEND = 0, STATE_RESUME = 1 };
enum { LONGEST_HOLD_MS = 500 };

static HANDLE create_state_change(HANDLE thread) {
    HANDLE change = NULL;
    const Native *calls = native();
    bool created = calls->create_state_change && calls->change_state &&
                   calls->create_state_change(&change, STATE_CHANGE_ACCESS, NULL, thread, 0) >= 0;
    return created ? change : NULL;
}

static DWORD WINAPI do_nothing(void *unused) {
    (void)unused;
    return 0;
}

/* Tried on a thread of our own, since the calls are undocumented. */
static bool state_changes_work(void) {
    HANDLE thread = native()->create_state_change
                        ? CreateThread(NULL, 0, do_nothing, NULL, CREATE_SUSPENDED, NULL)
                        : NULL;
    HANDLE change = thread ? create_state_change(thread) : NULL;
    bool work = change && native()->change_state(change, thread, STATE_SUSPEND, NULL, 0, 0) >= 0 &&
                native()->change_state(change, thread, STATE_RESUME, NULL, 0, 0) >= 0;
    native_close(change);
    if (thread) {
        work = ResumeThread(thread) == 1 && work;
        CloseHandle(thread);
    }
    return work;
}

ACCESS_MASK holder_thread_access(void) {
    return THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION |
           (native()->create_state_change ? THREAD_SET_INFORMATION : 0);
}

bool holder_open(Holder *holder, Error *error) {
    *holder = (Holder){.stack = NEW_ARRAY(uint8_t, HOLD_MOST_STACK_BYTES + GOROUTINE_MOST_BYTES),
                       .asked_ns = NEW(_Atomic int64_t)};
    if (state_changes_work()) {
        return true;
    }
    holder->guard = resume_guard_start(error);
    return holder->guard != NULL;
}

void holder_close(Holder *holder) {
    resume_guard_stop(holder->guard);
    free(holder->stack);
    free((void *)holder->asked_ns);
}

void held_thread_close(HeldThread *thread) {
    native_close(thread->state_change);
    native_close(thread->handle);
}

static bool suspend(Holder *holder, size_t slot, HeldThread *thread) {
    if (!holder->guard) {
        thread->state_change =
            thread->state_change ? thread->state_change : create_state_change(thread->handle);
        return thread->state_change &&
               native()->change_state(thread->state_change, thread->handle, STATE_SUSPEND, NULL, 0, 0) >= 0;
    }
    resume_guard_note(holder->guard, slot, thread->tid, thread->other_suspensions);
    DWORD others = SuspendThread(thread->handle);
    if (others == (DWORD)-1) {
        resume_guard_note(holder->guard, slot, 0, 0);
        return false;
    }
    thread->other_suspensions = others;
    resume_guard_note(holder->guard, slot, thread->tid, 0); /* one suspension is now ours for certain */
    return true;
}

static void resume(Holder *holder, size_t slot) {
    const HeldThread *thread = holder->stopped[slot];
    if (holder->guard) {
        resume_guard_note(holder->guard, slot, thread->tid, thread->other_suspensions);
        ResumeThread(thread->handle);
        resume_guard_note(holder->guard, slot, 0, 0);
    } else {
        native()->change_state(thread->state_change, thread->handle, STATE_RESUME, NULL, 0, 0);
    }
}

/* These two go round the wait for the held thread to stop, which may never end. */
static _Atomic int64_t *begin_asking(Holder *holder, HeldThread *thread) {
    _Atomic int64_t *asked_ns = holder->asked_ns;
    holder->asked = thread;
    *asked_ns = system_now_ns();
    return asked_ns;
}

static void end_asking(_Atomic int64_t *asked_ns) {
    if (atomic_exchange(asked_ns, 0) == 0) { /* given up on, so nothing else is this thread's any more */
        free((void *)asked_ns);
        ExitThread(0);
    }
}

static bool read_stack_bounds(HANDLE process, HeldThread *thread, bool is_x86) {
    if (is_x86) {
        return wow64_stack_bounds(process, thread->block, &thread->stack_base, &thread->stack_limit);
    }
    NT_TIB block = {0};
    bool read = native_read(process, thread->block, &block, sizeof block);
    thread->stack_base = (uint64_t)block.StackBase;
    thread->stack_limit = (uint64_t)block.StackLimit;
    return read;
}

static bool is_on_known_stack(const HeldThread *thread, uint64_t rsp) {
    return rsp >= thread->stack_limit && rsp < thread->stack_base;
}

/* Coroutine libraries switch stacks without telling the TEB. */
static uint64_t end_of_region(HANDLE process, uint64_t address) {
    enum { LARGEST_COROUTINE_STACK = 1 << 20 }; /* the region may be a whole heap */
    MEMORY_BASIC_INFORMATION memory;
    bool known = process_query_memory(process, address, &memory);
    return known ? MIN((uint64_t)memory.BaseAddress + memory.RegionSize, address + LARGEST_COROUTINE_STACK)
                 : address;
}

static size_t copy_range(Holder *holder, HANDLE process, uint64_t begin, uint64_t end) {
    size_t size = MIN(end - begin, HOLD_MOST_STACK_BYTES);
    return native_read(process, begin, holder->stack, size) ? size : 0;
}

/* The TEB is read again only when the stack has grown or a fiber has been switched to. */
static size_t copy_stack(Holder *holder, HANDLE process, HeldThread *thread, uint64_t rsp, bool is_x86) {
    size_t size = is_on_known_stack(thread, rsp) ? copy_range(holder, process, rsp, thread->stack_base) : 0;
    if (size > 0) {
        return size;
    }
    if (!read_stack_bounds(process, thread, is_x86)) {
        return 0;
    }
    return copy_range(holder, process, rsp,
                      is_on_known_stack(thread, rsp) ? thread->stack_base : end_of_region(process, rsp));
}

static bool give_up_hung_hold(Holder *holder) {
    int64_t asked_ns = holder->asked_ns ? *holder->asked_ns : 0;
    if (asked_ns == 0 || system_now_ns() - asked_ns < LONGEST_HOLD_MS * NS_PER_MS ||
        !atomic_compare_exchange_strong(holder->asked_ns, &asked_ns, 0)) {
        return false;
    }
    holder->asked_ns = NEW(_Atomic int64_t);
    holder_release(holder);
    /* One that hangs again is left alone for longer each time, so that the others get their turns. */
    holder->asked->spared_until_ns = system_now_ns() + holder->asked->hangs++ * NS_PER_SECOND;
    return true;
}

static DWORD WINAPI run_loop(void *parameter) {
    const HoldingLoop *loop = parameter;
    loop->loop(loop->context);
    return 0;
}

bool holder_supervise(Holder *holder, HoldingLoop loop) {
    HANDLE worker = CreateThread(NULL, 0, run_loop, &loop, 0, NULL);
    while (worker && WaitForSingleObject(worker, LONGEST_HOLD_MS / 2) == WAIT_TIMEOUT) {
        if (give_up_hung_hold(holder)) {
            CloseHandle(worker);
            loop.recover(loop.context);
            worker = CreateThread(NULL, 0, run_loop, &loop, 0, NULL);
        }
    }
    return worker && CloseHandle(worker);
}

bool holder_stop(Holder *holder, HeldThread *thread) {
    if (system_now_ns() < thread->spared_until_ns || !suspend(holder, holder->stopped_count, thread)) {
        return false;
    }
    holder->stopped[holder->stopped_count++] = thread;
    holder->stopped_ns = system_now_ns();
    return true;
}

/* A small step towards each new value settles on their median. */
static void note_answer(Holder *holder, int64_t answer_ns) {
    int64_t usual_ns = holder->usual_answer_ns, step_ns = usual_ns / 16 + 1;
    holder->usual_answer_ns = usual_ns == 0 || answer_ns < usual_ns / 2
                                  ? answer_ns
                                  : usual_ns + (answer_ns > usual_ns ? step_ns : -step_ns);
}

bool holder_copy(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot) {
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    context.ContextFlags |= CONTEXT_INTEGER;
    /* Suspending only asks; this waits until the thread has stopped. */
    int64_t asked_ns = system_now_ns();
    _Atomic int64_t *asking = begin_asking(holder, thread);
    bool is_x86 = thread->is_wow64 && wow64_thread_context(thread->handle, &context);
    bool stopped = is_x86 || GetThreadContext(thread->handle, &context);
    end_asking(asking);
    snapshot->is_x86 = is_x86;
    snapshot->time_ns = system_now_ns();
    snapshot->stack_size = stopped ? copy_stack(holder, process, thread, context.Rsp, is_x86) : 0;
    if (stopped) {
        note_answer(holder, snapshot->time_ns - asked_ns);
    }

    snapshot->frame = (UnwindFrame){.rip = context.Rip};
    memcpy(snapshot->frame.registers, (const char *)&context + offsetof(CONTEXT, Rax),
           sizeof snapshot->frame.registers);
    snapshot->suspended_by_others = thread->other_suspensions > 0;
    snapshot->stack_base = thread->stack_base;
    snapshot->stack = holder->stack;
    goroutine_stack_copy(process, snapshot, holder->stack + snapshot->stack_size);
    return snapshot->stack_size > 0;
}

/* No call tells when a thread is back at work. That takes about as long as its answer did: each is one trip
 * through the scheduler. */
int64_t holder_release(Holder *holder) {
    holder->paused_ns =
        holder->stopped_count ? system_now_ns() - holder->stopped_ns + holder->usual_answer_ns : 0;
    for (size_t slot = 0; slot < holder->stopped_count; slot++) {
        resume(holder, slot);
    }
    holder->stopped_count = 0;
    holder->held_ns += holder->paused_ns;
    return holder->paused_ns;
}

bool holder_snapshot(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot) {
    bool copied = holder_stop(holder, thread) && holder_copy(holder, process, thread, snapshot);
    snapshot->paused_ns = holder_release(holder);
    return copied;
}
