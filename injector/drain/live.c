#include "injector/drain/live.h"

#include "base/console.h"
#include "base/json.h"
#include "base/units.h"

static int64_t to_ns(const LivePrinter *live, uint64_t ticks) {
    return (int64_t)((__uint128_t)ticks * live->ns_per_tick >> 32) & INT64_MAX;
}

static void begin_line(LivePrinter *live, uint32_t pid, const RingRecord *record, const char *time_key) {
    int64_t time_ns = record->start > live->zero_ticks ? to_ns(live, record->start - live->zero_ticks) : 0;
    if (live->json) {
        text_printf(&live->lines, "{\"%s\":%lld,\"pid\":%u,\"tid\":%u", time_key, time_ns, pid, record->tid);
    } else {
        text_printf(&live->lines, "%11.6f %6u  ", (double)time_ns / 1e9, record->tid);
    }
}

static void add_member(Text *line, const char *key, const char *value) {
    json_key(line, str_from(key));
    json_string(line, str_from(value));
}

static void end_line(LivePrinter *live, const Text *fields) {
    if (live->json) {
        text_printf(&live->lines, ",\"fields\":%s}", fields->size ? fields->data : "{}");
    } else if (fields->size) {
        text_add(&live->lines, "  ");
        console_escape(&live->lines, text_str(fields));
    }
    text_char(&live->lines, '\n');
}

static void print_call(LivePrinter *live, uint32_t pid, const Record *record) {
    static const char *const outcomes[] = {"returned", "unwound", "unfinished", "unfinished"};
    const RingRecord *head = &record->head;
    const KnownProbe *probe = &live->probes->probes.items[head->probe];
    bool is_timed = head->kind != RECORD_ENTERED;
    record_captures(&live->probes->layouts, record->payload, &live->captured);
    begin_line(live, pid, head, "start_ns");
    if (live->json) {
        add_member(&live->lines, "module", probe->module);
        add_member(&live->lines, "function", probe->function);
        add_member(&live->lines, "outcome", outcomes[head->kind]);
        text_printf(&live->lines, is_timed ? ",\"duration_ns\":%lld" : ",\"duration_ns\":null",
                    to_ns(live, head->duration));
    } else {
        text_printf(&live->lines, "%9s  ",
                    is_timed ? format_duration(to_ns(live, head->duration)).text : "-");
        console_escape(&live->lines, str_from(probe->module));
        text_char(&live->lines, '!');
        console_escape(&live->lines, str_from(probe->function));
        text_add(&live->lines, head->kind == RECORD_UNWOUND ? " (unwound)" : "");
    }
    end_line(live, &live->captured.fields);
}

static void print_event(LivePrinter *live, uint32_t pid, const Record *record) {
    if (!script_event_decode(record_emitted(record), &live->event)) {
        return;
    }
    begin_line(live, pid, &record->head, "time_ns");
    if (live->json) {
        add_member(&live->lines, "name", text_cstr(&live->event.name));
    } else {
        text_printf(&live->lines, "%9s  ", "event");
        console_escape(&live->lines, text_str(&live->event.name));
    }
    end_line(live, &live->event.fields);
}

void live_print(LivePrinter *live, uint32_t pid, ByteSpan records) {
    text_truncate(&live->records, 0);
    text_truncate(&live->lines, 0);
    text_bytes(&live->records, records.data, records.size); /* where the target cannot change them */
    ByteReader reader = br_from(span_of(live->records.data, live->records.size));
    lock_acquire(&live->probes->lock);
    for (Record record; record_next(&reader, &record);) {
        if (record_is_lock_event(&record)) {
            continue;
        }
        if (record.head.kind == RECORD_EMITTED) {
            print_event(live, pid, &record);
        } else if (record.head.probe < live->probes->probes.count) {
            print_call(live, pid, &record);
        }
    }
    lock_release(&live->probes->lock);
    console_write(CONSOLE_ERR, text_str(&live->lines));
}

void live_free(LivePrinter *live) {
    text_free(&live->records);
    text_free(&live->lines);
    text_free(&live->captured.fields);
    script_event_free(&live->event);
}
