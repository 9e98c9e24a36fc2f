/* call.h: the hot path: what happens when a probed call begins and ends. */
#ifndef AGENT_CALL_CALL_H
#define AGENT_CALL_CALL_H

#include "agent/call/lane.h"
#include "agent/call/stubs.h"

/* Called by the stubs. False from call_enter() means that the thunk steps aside. */
bool call_enter(const Site *site, Registers *registers);
bool call_leave(const Site *site, const Registers *registers);
/* Of a probe that only counts. */
bool call_count(const Site *site, const Registers *registers);
/* Some `ret` is about to run, which may end calls that are timed at their exits. It has no Site. */
bool call_exit(const Site *unused, const Registers *registers);
/* Every thunk's unwind handler. */
EXCEPTION_DISPOSITION call_unwind(EXCEPTION_RECORD *exception, void *frame, CONTEXT *context,
                                  void *dispatcher);
/* The calling thread is exiting, so its calls will never return. */
void calls_abandon(void);

/* Turns probes off on this stack and returns its lane, which lane_set_busy() releases. NULL if they
 * were off already or there is no room. The recording must be known to be on. */
Lane *calls_suspend(void);
/* Whether any stack has an open call that is timed at its exits. The other threads must be held. */
bool calls_await_exit(void);

#endif
