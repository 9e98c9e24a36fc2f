#include "trace/store/event_rows.h"

#include "base/utf.h"

#include <sqlite3.h>

enum { MOST_REMEMBERED = 1 << 16 };
/* A number N is stored as the character N + 1, which must come before the surrogates. */
enum { ONE_BYTE_NUMBERS = 127, CHARACTER_NUMBERS = 0xD7FF };
/* The usual clocks tick every 100 ns, which makes for smaller numbers. */
enum { USUAL_TICK_NS = 100 };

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
    uint64_t latest_ns = MAX(events->latest_ns, after_ns),
             tick_ns = after_ns % USUAL_TICK_NS ? 1 : events->tick_ns;
    if (!*row || !events->is_open || events->repeat_count == MOST_REPEATS_IN_ROW ||
        latest_ns / tick_ns / ONE_BYTE_NUMBERS >= CHARACTER_NUMBERS ||
        events->row_count - *row >= CHARACTER_NUMBERS) {
        *row = events->row_count + 1;
        return false;
    }
    events->latest_ns = (uint32_t)latest_ns;
    events->tick_ns = (uint32_t)tick_ns;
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
    if (form) {
        row_blob(row, text_str(&events->forms.own_values));
    } else {
        row_str(row, event->fields);
    }
    row_id(row, event->stack);
    row_id(row, event->call);
    row_id(row, form);
    row_id(row, event->process);
    row_id(row, event->activity ? event_forms_text(&events->forms, str_from(event->activity)) : 0);
    events->row_count++;
    events->time_ns = event->time_ns;
    events->latest_ns = 0;
    events->tick_ns = USUAL_TICK_NS;
    events->is_open = true;
}

void event_rows_end(EventRows *events) {
    if (!events->is_open) {
        return;
    }
    Text *list = &events->list;
    text_truncate(list, 0);
    for (size_t i = 0; i < events->repeat_count; i++) {
        uint32_t ticks = events->repeats[i].after_ns / events->tick_ns;
        utf8_append(list, events->row_count - events->repeats[i].row + 1);
        utf8_append(list, ticks / ONE_BYTE_NUMBERS + 1);
        utf8_append(list, ticks % ONE_BYTE_NUMBERS + 1);
    }
    row_str(events->table, text_str(list));
    row_id(events->table, events->tick_ns);
    row_end(events->table);
    events->is_open = false;
    events->repeat_count = 0;
}

void event_rows_free(EventRows *events) {
    event_forms_free(&events->forms);
    int_map_free(&events->rows);
    text_free(&events->list);
}

static uint64_t next_number(Str *list) {
    uint32_t character = list->size ? utf8_next(list) : 1;
    return MIN(character - 1, CHARACTER_NUMBERS);
}

static void sql_event_repeats(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Str list = {(const char *)sqlite3_value_text(arguments[0]), 0};
    list.size = list.data ? (size_t)sqlite3_value_bytes(arguments[0]) : 0;
    Text json = {0};
    text_add(&json, "[0");
    while (list.size) {
        uint64_t rows = next_number(&list), ticks = next_number(&list) * ONE_BYTE_NUMBERS;
        ticks += next_number(&list);
        text_char(&json, ',');
        text_u64(&json, ticks << 16 | rows);
    }
    text_char(&json, ']');
    sqlite3_result_text(call, json.data, -1, free);
}

void event_rows_add_sql_function(sqlite3 *database) {
    sqlite3_create_function(database, "event_repeats", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                            sql_event_repeats, NULL, NULL);
}
