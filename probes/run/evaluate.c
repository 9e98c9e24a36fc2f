#include "probes/run/evaluate.h"

#include "probes/run/interpreter.h"

static bool memory_read(void *out, uint64_t address, size_t size) {
    return target_read(out, address, size);
}

static ptrdiff_t memory_read_text(void *out, uint64_t address, size_t most, size_t width) {
    return target_read_text(out, address, most, width);
}

static size_t stack_read(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    return target_stack(call, addresses, most, truncated);
}

ProbeOutcome probe_enter(const ProbeProgram *program, const CallState *call, uint64_t *carried,
                         uint8_t *out) {
    return interpret(program, 0, call, carried, out);
}

ProbeOutcome probe_leave(const ProbeProgram *program, const CallState *call, uint64_t *carried,
                         uint8_t *out) {
    return interpret(program, program->leave_start, call, carried, out);
}
