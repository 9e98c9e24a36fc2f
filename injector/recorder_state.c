/* The changes of state, and the warnings, that any part of the recorder may bring about. */
#include "injector/recorder_state.h"

#include "base/console.h"
#include "base/system.h"

void recorder_warn(Recorder *recorder, const char *source, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    if (!str_map_slot(&recorder->warnings, text_str(&text))->value++) {
        console_say("%s", text.data);
        text_printf(&recorder->recent_warnings, "%s\n", text.data);
        /* A note is shown on one line, where a quoted probe or line of a script would be of no use. */
        const char *quoted = strstr(text.data, "\n    ");
        spool_note(recorder->spool, source, "%.*s", (int)(quoted ? (size_t)(quoted - text.data) : text.size),
                   text.data);
    }
    text_free(&text);
}

void recorder_set_state(Recorder *recorder, RingState state) {
    recorder->state = state;
    for (size_t i = 0; i < recorder->targets.count; i++) {
        if (recorder->targets.items[i]->link.ring) {
            recorder->targets.items[i]->link.ring->state = state;
        }
    }
}

void recorder_begin(Recorder *recorder) {
    SYSTEMTIME utc;
    GetSystemTime(&utc);
    SpoolClock now = probe_clock_read(&recorder->clock);
    recorder->begin_ns = now.time_ns;
    SPOOL_BLOCK(recorder->spool, SPOOL_BEGIN, SPOOL_PART(now.time_ns));
    spool_meta(recorder->spool, "start_time", "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", utc.wYear, utc.wMonth,
               utc.wDay, utc.wHour, utc.wMinute, utc.wSecond, utc.wMilliseconds);
    drain_begin(&recorder->drain, now.ticks);
    observer_begin(recorder->observer);
    recorder_set_state(recorder, RING_RECORDING);
}

void recorder_ready(Recorder *recorder) {
    if (recorder->ready_ns) {
        return;
    }
    recorder->ready_ns = system_now_ns();
    if (recorder->state == RING_DELAYED && !recorder->options->delay_ns) {
        recorder_begin(recorder);
    }
    spool_flush(recorder->spool);
    if (recorder->events->on_started) {
        recorder->events->on_started();
    } else if (!recorder->program && !recorder->options->duration_ns) {
        console_say("recording; Ctrl+C stops%s.",
                    recorder->has_root && !recorder->options->kill ? " and leaves the program running" : "");
    }
}

void recorder_note_probes(Recorder *recorder) {
    spool_source(recorder->spool, "calls");
    spool_meta(recorder->spool, "probes.clock", "%s", recorder->clock.uses_tsc ? "tsc" : "qpc");
    spool_meta(recorder->spool, "probes.timing", "fenced");
}
