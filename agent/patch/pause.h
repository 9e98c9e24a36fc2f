/* pause.h: holding every other thread of the process still. While they are held, any of them may own
 * the heap's or the loader's lock, so the holder may only make plain system calls. */
#ifndef AGENT_PATCH_PAUSE_H
#define AGENT_PATCH_PAUSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <windows.h>

typedef struct {
    HANDLE handle;
    DWORD tid;
    bool is_held;
    uint64_t rip;
} PausedThread;

typedef struct {
    PausedThread *threads;
    size_t count;
    CRITICAL_SECTION *exit_lock;
    uint64_t began_ticks;
} Pause;

/* False if this Windows cannot list a process's threads without the heap. */
bool pause_prepare(void);
/* False, with nothing held, if there is no memory for it. */
bool pause_begin(Pause *pause);
/* Windows may refuse, as it does under strict shadow stacks; `rip` then stays as it is. */
void pause_move_thread(PausedThread *thread, uint64_t rip);
/* Returns the ticks from stopping the first thread to letting the last one go. */
uint64_t pause_end(Pause *pause);

#endif
