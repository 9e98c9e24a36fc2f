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

/* With the rights to probe it; failing that, and with `is_limited` set, only to watch it. Enables the debug
 * privilege if that is what it takes, and says so. */
HANDLE process_open(uint32_t pid, bool *is_limited, Error *error);

/* Gives a process that has only just started a moment to load its DLLs. False if it does not begin to. */
bool process_await_loader(HANDLE process);

typedef struct {
    uint32_t pid, parent_pid;
    const char *path, *name, *command_line; /* never NULL */
} ProcessFacts;

ProcessFacts process_facts(HANDLE process, Arena *arena);

typedef enum {
    RIGHTS_ORDINARY,
    RIGHTS_ELEVATED,     /* an administrator's, who also has ordinary ones */
    RIGHTS_ALWAYS_ADMIN, /* the account has no others: a service, or User Account Control is off */
} Rights;

/* Sonde's own. */
Rights process_own_rights(void);
/* The id of the desktop's shell, or 0 if there is none. */
uint32_t process_of_desktop(void);
/* What to do about a process that cannot be opened, as a sentence. */
const char *process_access_advice(void);

#endif
