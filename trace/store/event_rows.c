#include "trace/store/event_rows.h"

enum { MOST_REMEMBERED = 1 << 16 };

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

static uint64_t hash_event(const TraceEvent *event) {
    const uint32_t numbers[] = {event->thread, event->stack,  event->process,
                                event->id,     event->opcode, (uint32_t)strlen(event->provider)};
    uint64_t hash =
        hash_mix(hash_bytes(numbers, sizeof numbers), hash_bytes(event->fields.data, event->fields.size));
    return hash_text(hash_text(hash, event->name), event->activity);
}

/* False if the event needs a row of its own, which is then taken to be the next. */
static bool add_repeat(EventRows *events, const TraceEvent *event) {
    if (events->rows.count == MOST_REMEMBERED) {
        int_map_free(&events->rows);
    }
    uint64_t *row = int_map_slot(&events->rows, hash_event(event));
    uint64_t after_ns = (uint64_t)event->time_ns - (uint64_t)events->time_ns;
    if (!*row || !events->is_open || after_ns > INT32_MAX || events->repeat_count == MOST_REPEATS_IN_ROW) {
        *row = events->row_count + 1;
        return false;
    }
    events->repeats[events->repeat_count].after_ns = (uint32_t)after_ns;
    events->repeats[events->repeat_count++].row = (uint32_t)*row;
    return true;
}

void event_rows_add(EventRows *events, const TraceEvent *event) {
    if (event->provider && event->is_in_no_call && add_repeat(events, event)) {
        return;
    }
    event_rows_end(events);
    TraceId form = event->provider ? event_forms_split(&events->forms, event) : 0;
    RowStream *row = events->table;
    row_number(row, event->time_ns);
    row_id(row, event->thread);
    row_text(row, form ? NULL : event->name);
    row_str(row, form ? text_str(&events->forms.own_values) : event->fields);
    row_id(row, event->stack);
    row_id(row, event->call);
    row_id(row, form);
    row_id(row, event->process);
    row_id(row, event->activity ? event_forms_text(&events->forms, str_from(event->activity)) : 0);
    events->row_count++;
    events->time_ns = event->time_ns;
    events->is_open = true;
}

/* The usual clocks tick every 100 ns, which saves two digits. */
static uint32_t find_tick_ns(const EventRows *events) {
    for (size_t i = 0; i < events->repeat_count; i++) {
        if (events->repeats[i].after_ns % 100) {
            return 1;
        }
    }
    return 100;
}

void event_rows_end(EventRows *events) {
    if (!events->is_open) {
        return;
    }
    uint64_t tick_ns = find_tick_ns(events), row = events->row_count;
    Text *list = &events->list;
    text_truncate(list, 0);
    for (size_t i = 0; i < events->repeat_count; i++) {
        text_add(list, i ? "," : "[0,");
        text_u64(list, events->repeats[i].after_ns / tick_ns * row + row - events->repeats[i].row);
    }
    text_add(list, list->size ? "]" : "");
    row_str(events->table, text_str(list));
    row_id(events->table, list->size ? tick_ns : 0);
    row_end(events->table);
    events->is_open = false;
    events->repeat_count = 0;
}

void event_rows_free(EventRows *events) {
    event_forms_free(&events->forms);
    int_map_free(&events->rows);
    text_free(&events->list);
}
