#include "injector/process/children.h"

#include "injector/process/ctrl_c.h"
#include "injector/process/processes.h"
#include "sampling/process/native.h"

enum { MOST_NAMED = 12, STOP_LISTENING = 0 };

bool children_is_console_host(const char *name) {
    return str_equal_nocase(str_from(name), STR("conhost.exe"));
}

static void add_child(ChildWatch *watch, uint32_t pid, const char *name) {
    lock_acquire(&watch->lock);
    if (pid != watch->root_pid && !children_is_console_host(name) && !int_map_find(&watch->pids, pid)) {
        *int_map_slot(&watch->pids, pid) = (uintptr_t)arena_cstr(&watch->arena, name);
    }
    lock_release(&watch->lock);
}

void children_forget(ChildWatch *watch, uint32_t pid) {
    lock_acquire(&watch->lock);
    *int_map_slot(&watch->pids, pid) = 0;
    lock_release(&watch->lock);
}

static const char *name_of(uint32_t pid, Arena *arena) {
    enum { MOST_TRIES = 500 };
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
    /* Wine announces a process before it knows the program. */
    for (int attempt = 0; process && attempt < MOST_TRIES && !*process_facts(process, arena).path &&
                          WaitForSingleObject(process, 2) == WAIT_TIMEOUT;
         attempt++) {
    }
    const char *name = process ? process_facts(process, arena).name : arena_printf(arena, "process %u", pid);
    native_close(process);
    return name;
}

static void listen_to_job(void *context) {
    ChildWatch *watch = context;
    DWORD message = 0;
    ULONG_PTR key = 0;
    OVERLAPPED *value = NULL;
    while (GetQueuedCompletionStatus(watch->port, &message, &key, &value, INFINITE) &&
           message != STOP_LISTENING) {
        if (message == JOB_OBJECT_MSG_NEW_PROCESS) {
            Arena arena = {0};
            uint32_t pid = (uint32_t)(uintptr_t)value;
            add_child(watch, pid, name_of(pid, &arena));
            arena_free(&arena);
            SetEvent(watch->arrival);
        }
    }
}

/* A program that asks to start a child outside its job must still be able to. */
static bool limit_job(const ChildWatch *watch, DWORD flags) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    return SetInformationJobObject(watch->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

void children_let_run(const ChildWatch *watch) {
    limit_job(watch, 0);
}

void children_watch(ChildWatch *watch, HANDLE process, bool was_started, HANDLE arrival) {
    *watch = (ChildWatch){.root_pid = GetProcessId(process), .arrival = arrival};
    if (!was_started) {
        return;
    }
    watch->job = CreateJobObjectW(NULL, NULL);
    watch->port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
    JOBOBJECT_ASSOCIATE_COMPLETION_PORT association = {watch, watch->port};
    if (watch->job && watch->port && limit_job(watch, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE) &&
        SetInformationJobObject(watch->job, JobObjectAssociateCompletionPortInformation, &association,
                                sizeof association) &&
        AssignProcessToJobObject(watch->job, process)) {
        watch->listener = thread_start(listen_to_job, watch);
    }
}

void children_poll(ChildWatch *watch) {
    if (watch->listener || !watch->root_pid) {
        return;
    }
    Arena arena = {0};
    ProcessList all = {0};
    processes_list(&arena, &all);
    for (const ProcessEntry *entry = all.items; entry < all.items + all.count; entry++) {
        if (entry->parent_pid == watch->root_pid || int_map_find(&watch->pids, entry->parent_pid)) {
            add_child(watch, entry->pid, entry->name);
        }
    }
    vector_free(&all);
    arena_free(&arena);
}

static int commonest_first(const void *a, const void *b) {
    const StrMapEntry *first = a;
    const StrMapEntry *second = b;
    return first->value != second->value ? COMPARE(second->value, first->value)
                                         : str_compare(first->key, second->key);
}

void children_finish(ChildWatch *watch, Text *names) {
    children_poll(watch);
    if (watch->listener) {
        ctrl_c_restore(watch->job, watch->root_pid);
        PostQueuedCompletionStatus(watch->port, STOP_LISTENING, 0, NULL);
        thread_join(watch->listener);
    }
    native_close(watch->job);
    native_close(watch->port);
    StrMap by_name = {0}, *counts = &by_name;
    for (size_t i = 0; i < watch->pids.capacity; i++) {
        if (watch->pids.entries[i].used && watch->pids.entries[i].value) {
            str_map_slot(counts, str_from((const char *)watch->pids.entries[i].value))->value++;
        }
    }
    if (counts->count) {
        qsort(counts->entries, counts->capacity, sizeof *counts->entries, commonest_first);
    }
    for (size_t i = 0; i < MIN(counts->count, MOST_NAMED); i++) {
        text_printf(names, "%s%s", i ? ", " : "", counts->entries[i].key.data);
        if (counts->entries[i].value > 1) {
            text_printf(names, " (%llu)", counts->entries[i].value);
        }
    }
    if (counts->count > MOST_NAMED) {
        text_printf(names, " and %zu more", counts->count - MOST_NAMED);
    }
    str_map_free(counts);
    int_map_free(&watch->pids);
    arena_free(&watch->arena);
    *watch = (ChildWatch){0};
}
