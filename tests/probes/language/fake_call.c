#include "tests/probes/language/fake_call.h"

#include "probes/run/format.h"

static VECTOR(ByteSpan) readable;

uint64_t fake_memory(const void *bytes, size_t size) {
    vector_push(&readable, span_of(bytes, size));
    return (uintptr_t)bytes;
}

bool target_read(void *out, uint64_t address, size_t size) {
    for (size_t i = 0; i < readable.count; i++) {
        ByteReader reader = br_at(readable.items[i], address - (uintptr_t)readable.items[i].data);
        if (br_ok(&reader) && br_left(&reader) >= size) {
            br_copy(&reader, out, size);
            return true;
        }
    }
    return false;
}

ptrdiff_t target_read_text(void *out, uint64_t address, size_t most, size_t width) {
    for (size_t count = 0; count < most; count++) {
        uint16_t unit = 0;
        if (!target_read(&unit, address + count * width, width)) {
            return count ? (ptrdiff_t)count : -1;
        }
        if (!unit) {
            return (ptrdiff_t)count;
        }
        memcpy((char *)out + count * width, &unit, width);
    }
    return (ptrdiff_t)most;
}

size_t target_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    (void)call, (void)most;
    addresses[0] = 0;
    *truncated = true;
    return 1;
}

Fate fake_call(const CompiledProbe *probe, const CallState *call, Text *fields) {
    const ProbeProgram *program = (const void *)probe->program.data;
    if (program->enter_bytes + program->leave_bytes > PROBE_MOST_BYTES ||
        program->size != probe->program.size) {
        abort();
    }
    uint64_t *carried = NEW_ARRAY(uint64_t, program->carried_slots);
    uint8_t *enter = NEW_ARRAY(uint8_t, program->enter_bytes);
    uint8_t *leave = NEW_ARRAY(uint8_t, program->leave_bytes);
    ProbeOutcome entered = probe_enter(program, call, carried, enter);
    ProbeOutcome left = {0, true};
    if (entered.keep && program->has_leave) {
        CallState at_leave = *call;
        memset(&at_leave, 0xCC, offsetof(CallState, result));
        left = probe_leave(program, &at_leave, carried, leave);
    }
    if (entered.keep && left.keep) {
        CaptureLayout *layout = capture_layout_open(probe->layout);
        text_char(fields, '{');
        capture_format(layout, span_of(enter, entered.size), span_of(leave, left.size), fields);
        text_char(fields, '}');
        capture_layout_close(layout);
    }
    free(carried);
    free(enter);
    free(leave);
    return !entered.keep ? DROPPED_AT_ENTER : left.keep ? KEPT : DROPPED_AT_LEAVE;
}
