/* fine_timer.h: sleeping for less than a scheduler tick, without changing the machine's timer resolution. */
#ifndef SAMPLING_USER_FINE_TIMER_H
#define SAMPLING_USER_FINE_TIMER_H

#include <stdint.h>
#include <windows.h>

/* NULL on failure. Close it with CloseHandle(). */
HANDLE fine_timer_create(void);
/* `due_ns` is on the clock of system_now_ns(). Wine needs no `timer`. */
void fine_timer_sleep_until(HANDLE timer, int64_t due_ns);

#endif
