#include "agent/script/thread.h"

enum { THREAD_HEAP_LIMIT = 64 << 20, MOST_CHECKED_FOR_END = 8 };

ScriptThread **_Atomic script_thread_pages[THREAD_PAGES];

static ScriptThread *_Atomic newest;
static ScriptThread *_Atomic next_to_check;
static ScriptThread *first;
static ScriptThread *_Atomic unclaimed;

static ScriptThread **slot_of(uint32_t tid) {
    uint32_t index = tid / 4;
    ScriptThread **_Atomic *place = &script_thread_pages[index >> THREAD_PAGE_BITS];
    ScriptThread **page = atomic_load(place);
    if (!page) {
        ScriptThread **fresh = (ScriptThread **)script_pages_allocate(sizeof(void *) << THREAD_PAGE_BITS);
        if (atomic_compare_exchange_strong(place, &page, fresh)) {
            page = fresh;
        } else {
            script_pages_release((void *)fresh);
        }
    }
    return page ? &page[index % (1u << THREAD_PAGE_BITS)] : NULL;
}

static ScriptThread *create(void) {
    ScriptThread *thread = script_pages_allocate(sizeof *thread);
    if (thread) {
        thread->heap.limit = THREAD_HEAP_LIMIT;
        atomic_store(&thread->changing_hands, true);
        thread->older = atomic_load(&newest);
        while (!atomic_compare_exchange_weak(&newest, &thread->older, thread)) {
        }
    }
    return thread;
}

/* A thread that was killed inside a handler may have left anything half done. */
static bool release_if_ended(ScriptThread *thread) {
    if (thread == first || atomic_exchange(&thread->changing_hands, true)) {
        return false;
    }
    if (thread->running || !thread->handle || WaitForSingleObject(thread->handle, 0) != WAIT_OBJECT_0) {
        atomic_store(&thread->changing_hands, false);
        return false;
    }
    *slot_of(thread->tid) = NULL;
    CloseHandle(thread->handle);
    return true;
}

static ScriptThread *find_ended(void) {
    ScriptThread *thread = atomic_load(&next_to_check);
    for (int checked = 0; checked < MOST_CHECKED_FOR_END; checked++) {
        thread = thread && thread->older ? thread->older : atomic_load(&newest);
        atomic_store(&next_to_check, thread);
        if (thread && release_if_ended(thread)) {
            return thread;
        }
    }
    return NULL;
}

ScriptThread *script_thread_adopt(bool *inherited) {
    ScriptThread **slot = slot_of(script_thread_id());
    if (!slot) {
        return NULL;
    }
    ScriptThread *thread = atomic_exchange(&unclaimed, NULL);
    *inherited = false;
    if (!thread) {
        thread = find_ended();
        *inherited = thread != NULL;
    }
    thread = thread ? thread : create();
    if (!thread) {
        return NULL;
    }
    thread->tid = script_thread_id();
    if (!DuplicateHandle(GetCurrentProcess(), GetCurrentThread(), GetCurrentProcess(), &thread->handle,
                         SYNCHRONIZE | THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_SET_CONTEXT, FALSE,
                         0)) {
        thread->handle = NULL;
    }
    *slot = thread;
    atomic_store(&thread->changing_hands, false);
    return thread;
}

void script_thread_with_first(void (*work)(ScriptThread *thread)) {
    bool beginning = !first;
    ScriptThread *thread = beginning || first->running ? create() : first;
    ScriptThread **slot = slot_of(script_thread_id());
    if (!thread || !slot) {
        return;
    }
    ScriptThread *own = *slot;
    *slot = thread;
    work(thread);
    *slot = own;
    if (beginning) {
        first = thread;
        atomic_store(&unclaimed, thread);
    }
}

ScriptThread *script_thread_newest(void) {
    return atomic_load(&newest);
}

void script_threads_free(void) {
    for (ScriptThread *thread = atomic_exchange(&newest, NULL); thread;) {
        ScriptThread *older = thread->older;
        if (thread->handle) {
            CloseHandle(thread->handle);
        }
        script_heap_clear(&thread->heap);
        script_pages_release(thread->spare_stack);
        script_pages_release(thread);
        thread = older;
    }
    for (size_t i = 0; i < THREAD_PAGES; i++) {
        if (atomic_load(&script_thread_pages[i])) {
            script_pages_release((void *)atomic_exchange(&script_thread_pages[i], NULL));
        }
    }
    first = NULL;
    atomic_store(&unclaimed, NULL);
    atomic_store(&next_to_check, NULL);
}
