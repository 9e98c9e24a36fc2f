#include "trace/etl/import/row_queue.h"

#include "base/units.h"

enum { CAPACITY = 1 << 15, MOST_TEXT = 32 << 20 };

static void add_to_trace(TraceWriter *writer, Row *row, TraceId stack, TraceId waker_stack) {
    switch (row->kind) {
    case ROW_SAMPLE:
        row->sample.stack = stack;
        trace_add_sample(writer, &row->sample);
        break;
    case ROW_WAIT:
        row->wait.stack = stack;
        row->wait.waker_stack = waker_stack == JOINER_OWN_STACK ? 0 : waker_stack;
        trace_add_wait(writer, &row->wait);
        break;
    case ROW_FILE_IO:
        row->file_io.stack = stack;
        trace_add_file_io(writer, &row->file_io);
        break;
    case ROW_DISK_IO:
        row->disk_io.stack = stack;
        trace_add_disk_io(writer, &row->disk_io);
        break;
    case ROW_COUNTER:
        row->counter.stack = row->stack ? stack : row->counter.stack;
        trace_add_counter(writer, &row->counter);
        break;
    case ROW_MEMORY:
        row->memory.stack = stack;
        trace_add_memory(writer, &row->memory);
        break;
    case ROW_EXCEPTION:
        row->exception.stack = stack;
        trace_add_exception(writer, &row->exception);
        break;
    default:
        row->event.stack = stack;
        trace_add_event(writer, &row->event);
        break;
    }
}

static void write_row(RowQueue *queue, Row *row) {
    TraceId stack = joiner_redeem(queue->joiner, row->stack);
    TraceId waker_stack = joiner_redeem(queue->joiner, row->waker_stack);
    if (stack != JOINER_OWN_STACK) {
        add_to_trace(queue->joiner->writer, row, stack, waker_stack);
        queue->written[row->kind]++;
    }
    queue->text_size -= row->owned_size;
    queue->set_back_count -= row->set_back;
    free(row->owned_text);
}

static TicketState row_state(const RowQueue *queue, const Row *row) {
    TicketState own = joiner_state(queue->joiner, row->stack);
    TicketState waker = joiner_state(queue->joiner, row->waker_stack);
    return MAX(own, waker);
}

static Row *take_first(RowQueue *queue) {
    Row *row = &queue->ring[queue->first];
    queue->first = --queue->count ? (queue->first + 1) % CAPACITY : 0;
    return row;
}

/* A row whose thread has not been heard of since goes round again, so that it holds up no other. */
static void make_room(RowQueue *queue, int64_t now_ns) {
    Row row = *take_first(queue);
    TicketState state = row_state(queue, &row);
    bool has_hope = state == TICKET_LACKS_USER_HALF ||
                    (state == TICKET_HAS_NOTHING && now_ns - row.queued_ns < NS_PER_SECOND);
    if (has_hope && queue->set_back_count < CAPACITY / 2 && queue->text_size <= MOST_TEXT) {
        queue->set_back_count += !row.set_back;
        row.set_back = true;
        queue->ring[(queue->first + queue->count++) % CAPACITY] = row;
    } else {
        write_row(queue, &row);
    }
}

void row_queue_add(RowQueue *queue, const Row *row, int64_t now_ns) {
    if (!queue->ring) {
        queue->ring = memory_resize(NULL, CAPACITY, sizeof *row);
    }
    while (queue->count && row_state(queue, &queue->ring[queue->first]) == TICKET_SETTLED) {
        write_row(queue, take_first(queue));
    }
    while (queue->count == CAPACITY || queue->text_size > MOST_TEXT) {
        make_room(queue, now_ns);
    }
    Row *added = &queue->ring[(queue->first + queue->count++) % CAPACITY];
    *added = *row;
    added->queued_ns = now_ns;
    queue->text_size += row->owned_size;
}

void row_queue_finish(RowQueue *queue) {
    while (queue->count) {
        write_row(queue, take_first(queue));
    }
    free(queue->ring);
    queue->ring = NULL;
}
