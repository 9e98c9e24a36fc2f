#include "trace/etl/import/stack_joiner.h"

/* Windows stops a walk at 192 frames, or at 256 in newer builds. */
enum { OLD_FRAME_LIMIT = 192, NEW_FRAME_LIMIT = 256, MOST_FRAMES = 512 };

struct OpenTicket {
    StackRequest request;
    Ticket newer, older; /* in its thread's list while it is open; `older` also chains the free ones */
    bool open;
    TraceId stack;
    uint16_t kernel_count, kernel_capacity;
    uint64_t *kernel; /* stays for the ticket's next use */
};

Ticket joiner_request(StackJoiner *joiner, const StackRequest *request) {
    if (!joiner->tickets.count) {
        vector_push(&joiner->tickets, (OpenTicket){0});
    }
    Ticket ticket = joiner->free_tickets;
    if (ticket) {
        joiner->free_tickets = joiner->tickets.items[ticket].older;
    } else {
        ticket = (Ticket)joiner->tickets.count;
        vector_push(&joiner->tickets, (OpenTicket){0});
    }
    while (joiner->open_tickets.count <= request->thread_key) {
        vector_push(&joiner->open_tickets, 0);
    }
    Ticket *newest = &joiner->open_tickets.items[request->thread_key];
    OpenTicket *held = &joiner->tickets.items[ticket];
    *held = (OpenTicket){.request = *request,
                         .older = *newest,
                         .open = true,
                         .kernel_capacity = held->kernel_capacity,
                         .kernel = held->kernel};
    joiner->tickets.items[*newest].newer = ticket;
    *newest = ticket;
    return ticket;
}

bool joiner_is_waiting(const StackJoiner *joiner, uint32_t thread_key) {
    return thread_key < joiner->open_tickets.count && joiner->open_tickets.items[thread_key];
}

static void close_ticket(StackJoiner *joiner, OpenTicket *ticket) {
    OpenTicket *all = joiner->tickets.items;
    *(ticket->newer ? &all[ticket->newer].older : &joiner->open_tickets.items[ticket->request.thread_key]) =
        ticket->older;
    all[ticket->older].newer = ticket->newer;
    ticket->open = false;
}

static void append_frames(StackJoiner *joiner, const uint64_t *frames, size_t count) {
    if (count) {
        vector_reserve(&joiner->whole, joiner->whole.count + count);
        memcpy(joiner->whole.items + joiner->whole.count, frames, count * sizeof *frames);
        joiner->whole.count += count;
    }
}

static bool is_at_limit(size_t count) {
    return count == OLD_FRAME_LIMIT || count == NEW_FRAME_LIMIT || count >= MOST_FRAMES;
}

/* Closes a ticket with its kernel half, if it has one, and then `rest`, which the kernel or a runtime found.
 */
static void settle(StackJoiner *joiner, OpenTicket *ticket, const uint64_t *rest, size_t rest_count,
                   bool is_kernels) {
    const StackRequest *request = &ticket->request;
    const EtlUserStack *spare = rest_count ? NULL : request->spare;
    if (spare) {
        rest = spare->addresses;
        rest_count = spare->depth;
    }
    size_t logged = ticket->kernel_count + rest_count;
    uint64_t first = ticket->kernel_count ? ticket->kernel[0] : rest_count ? rest[0] : 0;
    joiner->whole.count = 0;
    append_frames(joiner, &request->leaf, request->leaf && request->leaf != first);
    append_frames(joiner, ticket->kernel, ticket->kernel_count);
    append_frames(joiner, rest, rest_count);
    bool lacks_user_half = ticket->kernel_count && !rest_count && !request->kernel_only;
    bool at_limit = spare ? spare->truncated : is_at_limit(rest_count) || is_at_limit(logged);
    bool loses_chain =
        !spare && is_kernels &&
        wow64_stacks_mark(&joiner->wow64, request->process, joiner->whole.items, joiner->whole.count);
    joiner->samples_without_stack += !logged && request->leaf;
    unsigned flags = (!logged || lacks_user_half || at_limit || loses_chain ? TRACE_STACK_TRUNCATED : 0u) |
                     (request->leaf ? 0u : TRACE_STACK_ALL_RETURNS);
    ticket->stack = trace_stack(joiner->writer, request->process, request->time_ns, joiner->whole.items,
                                joiner->whole.count, flags);
    ticket->stack = joiner->whole.count && !ticket->stack ? JOINER_OWN_STACK : ticket->stack;
    close_ticket(joiner, ticket);
}

/* Fills `part`, and returns how many of its first frames are the kernel's. */
static size_t read_part(StackJoiner *joiner, ByteSpan addresses, unsigned pointer_size) {
    size_t count = MIN(addresses.size / pointer_size, MOST_FRAMES);
    vector_reserve(&joiner->part, count);
    uint64_t *frames = joiner->part.items;
    ByteReader reader = br_from(addresses);
    if (pointer_size == 8 && count) {
        br_copy(&reader, frames, count * sizeof *frames);
    }
    for (size_t i = 0; pointer_size == 4 && i < count; i++) {
        frames[i] = br_u32(&reader);
    }
    while (count && !frames[count - 1]) {
        count--;
    }
    joiner->part.count = count;
    size_t in_kernel = 0;
    while (in_kernel < count && frames[in_kernel] >= joiner->kernel_start) {
        in_kernel++;
    }
    return in_kernel;
}

static void add_kernel_frames(StackJoiner *joiner, OpenTicket *ticket, size_t in_kernel) {
    const uint64_t *frames = joiner->part.items;
    size_t count = joiner->part.count;
    /* With a user frame at its root it is whole, even if a callback took it through the kernel twice. */
    bool is_whole = frames[count - 1] < joiner->kernel_start;
    if (ticket->request.kernel_only || is_whole) {
        ticket->kernel_count = 0;
        settle(joiner, ticket, frames, ticket->request.kernel_only ? in_kernel : count, true);
    } else if (!ticket->kernel_count) {
        if (count > ticket->kernel_capacity) {
            ticket->kernel = memory_resize(ticket->kernel, count, sizeof *frames);
            ticket->kernel_capacity = (uint16_t)count;
        }
        memcpy(ticket->kernel, frames, count * sizeof *frames);
        ticket->kernel_count = (uint16_t)count;
    }
}

void joiner_add(StackJoiner *joiner, uint32_t thread_key, int64_t time_ns, ByteSpan addresses,
                unsigned pointer_size) {
    if (!joiner_is_waiting(joiner, thread_key)) {
        return;
    }
    size_t in_kernel = read_part(joiner, addresses, pointer_size);
    for (Ticket next = joiner->open_tickets.items[thread_key]; next;) {
        OpenTicket *ticket = &joiner->tickets.items[next];
        int64_t event_ns = ticket->request.time_ns;
        next = ticket->older;
        if (in_kernel && event_ns < time_ns) {
            break;
        }
        if (in_kernel && event_ns == time_ns) {
            add_kernel_frames(joiner, ticket, in_kernel);
        } else if (!in_kernel && (ticket->kernel_count || event_ns <= time_ns)) {
            bool applies = (ticket->kernel_count || event_ns == time_ns) && !ticket->request.kernel_only;
            settle(joiner, ticket, joiner->part.items, applies ? joiner->part.count : 0, true);
        }
    }
}

void joiner_add_own(StackJoiner *joiner, uint32_t thread_key, int64_t time_ns, ByteSpan addresses,
                    unsigned pointer_size) {
    Ticket next = joiner_is_waiting(joiner, thread_key) ? joiner->open_tickets.items[thread_key] : 0;
    while (next && joiner->tickets.items[next].request.time_ns > time_ns) {
        next = joiner->tickets.items[next].older;
    }
    read_part(joiner, addresses, pointer_size);
    while (next && joiner->tickets.items[next].request.time_ns == time_ns) {
        OpenTicket *ticket = &joiner->tickets.items[next];
        next = ticket->older;
        settle(joiner, ticket, joiner->part.items, joiner->part.count, false);
    }
}

void joiner_close_thread(StackJoiner *joiner, uint32_t thread_key) {
    while (joiner_is_waiting(joiner, thread_key)) {
        settle(joiner, &joiner->tickets.items[joiner->open_tickets.items[thread_key]], NULL, 0, true);
    }
}

TicketState joiner_state(const StackJoiner *joiner, Ticket ticket) {
    if (!ticket || !joiner->tickets.items[ticket].open) {
        return TICKET_SETTLED;
    }
    return joiner->tickets.items[ticket].kernel_count ? TICKET_LACKS_USER_HALF : TICKET_HAS_NOTHING;
}

void joiner_cancel(StackJoiner *joiner, Ticket ticket) {
    if (!ticket) {
        return;
    }
    OpenTicket *held = &joiner->tickets.items[ticket];
    if (held->open) {
        close_ticket(joiner, held);
    }
    held->older = joiner->free_tickets;
    joiner->free_tickets = ticket;
}

TraceId joiner_redeem(StackJoiner *joiner, Ticket ticket) {
    if (!ticket) {
        return 0;
    }
    OpenTicket *held = &joiner->tickets.items[ticket];
    if (held->open) {
        settle(joiner, held, NULL, 0, true);
    }
    joiner_cancel(joiner, ticket);
    return held->stack;
}

void joiner_free(StackJoiner *joiner) {
    for (size_t i = 0; i < joiner->tickets.count; i++) {
        free(joiner->tickets.items[i].kernel);
    }
    vector_free(&joiner->tickets);
    vector_free(&joiner->open_tickets);
    vector_free(&joiner->part);
    vector_free(&joiner->whole);
    wow64_stacks_free(&joiner->wow64);
}
