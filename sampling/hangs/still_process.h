/* still_process.h: the memory and code of a process whose threads of interest are not moving. Each page is
 * read once, so use one only for one look. */
#ifndef SAMPLING_HANGS_STILL_PROCESS_H
#define SAMPLING_HANGS_STILL_PROCESS_H

#include "sampling/user/code_map.h"
#include "symbols/flow/machine.h"

/* The functions of Windows that matter to who waits for whom. */
typedef enum {
    API_NONE,
    API_WAIT_FOR_ALERT,
    API_WAIT_ON_ADDRESS,
    API_SLEEP_ON_CONDITION,
    API_ENTER_SECTION,
    API_ACQUIRE_SRW,
    API_RELEASE_SRW,
    API_WAIT_FOR_HANDLE,    /* its second argument is the milliseconds */
    API_NT_WAIT_FOR_HANDLE, /* its third points to the time */
    API_WAIT_FOR_HANDLES,
    API_RELEASE_MUTEX,
    API_EXIT_THREAD
} Api;

typedef struct {
    CodeMap *code;
    int64_t time_ns;
    MachineMemory memory;
    UnwindSource unwinding;
    IntMap pages; /* to a copy, or to 0 if the page cannot be read */
    Arena arena;
} StillProcess;

void still_process_open(StillProcess *process, CodeMap *code, int64_t time_ns);
void still_process_close(StillProcess *process);

/* False unless every byte is there. */
bool still_read(StillProcess *process, uint64_t address, void *bytes, size_t size);
/* The part of a function that has `address`, by its unwind data. */
bool still_function_at(StillProcess *process, uint64_t address, uint64_t *begin, size_t *size);
/* Whether it is in a module, rather than in generated code such as a thunk. */
bool still_is_in_module(StillProcess *process, uint64_t address);
bool still_is_in_ntdll(StillProcess *process, uint64_t address);
/* The one that begins there. */
Api api_at(uint64_t address);

#endif
