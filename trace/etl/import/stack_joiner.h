/* stack_joiner.h: gives events the stacks that are logged after them.
 *
 * A stack is a record of its own that names its event by thread and time. The kernel half comes at once.
 * The user half may wait until the thread leaves the kernel, and is then logged once for all the events
 * in between. An event takes a ticket, the halves are added as they come, and the ticket is redeemed. */
#ifndef TRACE_ETL_IMPORT_STACK_JOINER_H
#define TRACE_ETL_IMPORT_STACK_JOINER_H

#include "base/byte_reader.h"
#include "base/vector.h"
#include "trace/etl/import/import.h"
#include "trace/etl/import/wow64_stacks.h"

typedef uint32_t Ticket; /* 0: none, which stands for no stack */

typedef struct {
    uint32_t thread_key; /* a small number for the thread, which both halves of a stack carry */
    TraceId process;
    int64_t time_ns;
    uint64_t leaf;             /* a sample's own address; else 0 */
    bool kernel_only;          /* there is no user half, or it is of no use */
    const EtlUserStack *spare; /* stands in if no user half is logged; may be NULL */
} StackRequest;

typedef struct OpenTicket OpenTicket;

/* Set the first two fields and zero the rest. */
typedef struct {
    TraceWriter *writer;
    uint64_t kernel_start; /* the lowest kernel address */
    VECTOR(OpenTicket) tickets;
    Ticket free_tickets;
    VECTOR(Ticket) open_tickets; /* the newest ticket of each thread that is still open */
    VECTOR(uint64_t) part, whole;
    Wow64Stacks wow64;
    uint64_t samples_without_stack;
} StackJoiner;

Ticket joiner_request(StackJoiner *joiner, const StackRequest *request);
bool joiner_is_waiting(const StackJoiner *joiner, uint32_t thread_key);
/* A half or a whole stack, leaf first, for the thread's events at that time. */
void joiner_add(StackJoiner *joiner, uint32_t thread_key, int64_t time_ns, ByteSpan addresses,
                unsigned pointer_size);
/* A stack for those events alone, such as the managed frames that .NET logs. */
void joiner_add_own(StackJoiner *joiner, uint32_t thread_key, int64_t time_ns, ByteSpan addresses,
                    unsigned pointer_size);
/* Nothing more will come for the thread's events so far. */
void joiner_close_thread(StackJoiner *joiner, uint32_t thread_key);

typedef enum { TICKET_SETTLED, TICKET_HAS_NOTHING, TICKET_LACKS_USER_HALF } TicketState;
TicketState joiner_state(const StackJoiner *joiner, Ticket ticket);
/* In place of a stack that the writer's filter took whole: the event is Sonde's own doing. */
#define JOINER_OWN_STACK UINT32_MAX
/* Makes do with what has come, and frees the ticket. */
TraceId joiner_redeem(StackJoiner *joiner, Ticket ticket);
/* Frees the ticket of a row that is not wanted after all. */
void joiner_cancel(StackJoiner *joiner, Ticket ticket);
void joiner_free(StackJoiner *joiner);

#endif
