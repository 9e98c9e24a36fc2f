/* tickets.h: recorders are found by a file in a folder, PID.trace, which holds the path of their trace. */
#ifndef INJECTOR_PROCESS_TICKETS_H
#define INJECTOR_PROCESS_TICKETS_H

#include "base/arena.h"
#include "base/vector.h"

typedef struct {
    uint32_t pid;
    const char *path;       /* of the ticket itself */
    const char *trace_path; /* NULL if it cannot be read */
} Ticket;

typedef VECTOR(Ticket) Tickets;

/* The list is in the arena, and is not to be freed. */
Tickets tickets_in(Arena *arena, const char *folder);

#endif
