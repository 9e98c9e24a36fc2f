#include "base/memory.h"
#include "base/process_platform.h"
#include "base/system.h"
#include "base/units.h"

Process *process_start(const ProcessOptions *options, Error *error) {
    Process *process = NEW(Process);
    if (!process_spawn(process, options, error)) {
        free(process);
        return NULL;
    }
    text_append(&process->input, options->input);
    process->output_limit = options->output_limit ? options->output_limit : SIZE_MAX;
    return process;
}

uint32_t process_id(const Process *process) {
    return process->id;
}

static bool collect(const Process *process, intptr_t pipe, Text *text) {
    char bytes[65536];
    size_t size = pipe_read(pipe, bytes, sizeof bytes);
    text_bytes(text, bytes, MIN(size, process->output_limit - text->size));
    return size > 0;
}

static bool feed(Process *process) {
    if (process->input_closed) {
        return false;
    }
    Str rest = str_slice(text_str(&process->input), process->input_sent, SIZE_MAX);
    size_t sent = rest.size ? pipe_write(process->pipes[PIPE_IN], rest) : 0;
    process->input_sent += sent;
    if (sent == rest.size) {
        pipe_close(process->pipes[PIPE_IN]);
        process->input_closed = true;
    }
    return sent > 0;
}

/* Moves what it can. False once the program has ended and its output is all in. */
static bool pump(Process *process) {
    bool fed = feed(process);
    bool got_out = collect(process, process->pipes[PIPE_OUT], &process->result.out);
    bool got_err = collect(process, process->pipes[PIPE_ERR], &process->result.err);
    bool moved = fed || got_out || got_err;
    if (process->ended) {
        return moved;
    }
    process->ended = process_has_ended(process, moved ? 0 : 2);
    return true;
}

bool process_await_output(Process *process, Str text, unsigned timeout_ms) {
    int64_t deadline = system_now_ns() + timeout_ms * NS_PER_MS;
    while (!str_contains(text_str(&process->result.out), text) &&
           !str_contains(text_str(&process->result.err), text)) {
        if (!pump(process) || system_now_ns() > deadline) {
            return false;
        }
    }
    return true;
}

bool process_await_end(Process *process, unsigned timeout_ms) {
    int64_t deadline = system_now_ns() + timeout_ms * NS_PER_MS;
    while (!process->ended && system_now_ns() <= deadline) {
        pump(process);
    }
    return process->ended;
}

ProcessResult process_finish(Process *process, unsigned timeout_ms) {
    int64_t deadline = system_now_ns() + timeout_ms * NS_PER_MS;
    while (pump(process)) {
        if (system_now_ns() <= deadline) {
            continue;
        }
        if (process->ended) {
            break;
        }
        process_kill(process);
        process->result.timed_out = true;
        deadline = system_now_ns() + NS_PER_SECOND;
    }
    for (int pipe = process->input_closed ? PIPE_OUT : PIPE_IN; pipe < PIPE_COUNT; pipe++) {
        pipe_close(process->pipes[pipe]);
    }
    ProcessResult result = process->result;
    process_release(process);
    text_free(&process->input);
    free(process);
    return result;
}

void process_result_free(ProcessResult *result) {
    text_free(&result->out);
    text_free(&result->err);
}
