/* processes.h: the processes running on this machine. */
#ifndef INJECTOR_PROCESS_PROCESSES_H
#define INJECTOR_PROCESS_PROCESSES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <windows.h>

typedef struct {
    uint32_t pid, parent_pid;
    const char *name;
} ProcessEntry;

typedef VECTOR(ProcessEntry) ProcessList;

void processes_list(Arena *arena, ProcessList *list);

/* The one process of this name, which may lack its extension or hold wildcards. Several are an error that
 * lists them. With `give_up`, waits for it to start or for that event. 0 on failure. */
uint32_t process_find(const char *name, HANDLE give_up, Error *error);

/* With the rights to probe it; failing that, and with `is_limited` set, only to watch it. */
HANDLE process_open(uint32_t pid, bool *is_limited, Error *error);

/* Gives a process that has only just started a moment to load its DLLs. */
void process_await_loader(HANDLE process);

typedef struct {
    uint32_t pid, parent_pid;
    const char *path, *name, *command_line; /* never NULL */
} ProcessFacts;

ProcessFacts process_facts(HANDLE process, Arena *arena);
bool process_is_elevated(HANDLE process);

#endif
