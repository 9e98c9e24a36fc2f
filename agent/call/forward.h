/* forward.h: calling a function that may use any number of stack arguments, such as a variadic one.
 *
 * A caller can have passed no more than its own frame holds, and its unwind data says how large that is. So
 * the thunk calls a *forwarder* (forwarders.S), which copies the whole of that frame and calls the function.
 * There is one forwarder for each power of two, since a frame of fixed size needs no register to unwind it.
 */
#ifndef AGENT_CALL_FORWARD_H
#define AGENT_CALL_FORWARD_H

#include "agent/call/stubs.h"

/* Fills in the thunk's Forwarding, and returns how much stack the forwarder will take. Returns 0 if the
 * caller has no unwind data, or if that would be more than `room`. */
uint32_t forward_prepare(const Site *site, Registers *registers, OpenCall *call, uint64_t room);

#endif
