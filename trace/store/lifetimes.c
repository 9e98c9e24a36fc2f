/* Processes and threads. Windows reuses their ids, and a recording hears of each from two sources whose
 * times differ a little, so a start joins a lifetime that it could belong to and otherwise begins one. */
#include "base/url.h"
#include "trace/store/writer_state.h"

static const Lifetime blank = {
    .start_ns = TRACE_UNKNOWN, .end_ns = TRACE_UNKNOWN, .last_seen_ns = TRACE_UNKNOWN};

void writer_start_lifetimes(TraceWriter *writer) {
    vector_push(&writer->processes.all, blank);
    vector_push(&writer->threads.all, blank);
    vector_push(&writer->process_states, (ProcessState){0});
}

/* The last use of `number` that had started by `time_ns`, and the first that had not. */
typedef struct {
    TraceId before, after;
} Neighbours;

/* Windows' ids are multiples of 4. */
static size_t recent_place(const Lifetimes *lifetimes, uint32_t number) {
    return number / 4 % COUNT_OF(lifetimes->recent);
}

static inline Neighbours find_neighbours(Lifetimes *lifetimes, uint32_t number, int64_t time_ns) {
    RecentLifetime *recent = &lifetimes->recent[recent_place(lifetimes, number)];
    if (recent->number != number) {
        *recent = (RecentLifetime){number, (TraceId)int_map_get(&lifetimes->latest, number)};
    }
    Neighbours found = {.before = recent->id};
    while (found.before && lifetimes->all.items[found.before].start_ns > time_ns) {
        found.after = found.before;
        found.before = lifetimes->all.items[found.before].earlier;
    }
    return found;
}

static TraceId add_lifetime(Lifetimes *lifetimes, uint32_t number, int64_t start_ns) {
    Neighbours around = find_neighbours(lifetimes, number, start_ns);
    TraceId id = (TraceId)lifetimes->all.count;
    Lifetime added = blank;
    added.number = number;
    added.earlier = around.before;
    added.start_ns = start_ns;
    vector_push(&lifetimes->all, added);
    if (around.after) {
        lifetimes->all.items[around.after].earlier = id;
    } else {
        *int_map_slot(&lifetimes->latest, number) = lifetimes->recent[recent_place(lifetimes, number)].id =
            id;
    }
    return id;
}

static bool is_over_by(const Lifetime *lifetime, int64_t time_ns) {
    return lifetime->end_ns != TRACE_UNKNOWN && time_ns >= MAX(lifetime->end_ns, lifetime->last_seen_ns);
}

/* A zero process or a NULL name agrees with any. */
static bool agrees(const Lifetime *lifetime, TraceId process, const char *name) {
    return (!process || !lifetime->process || process == lifetime->process) &&
           (!name || !lifetime->name || !strcmp(name, lifetime->name));
}

static TraceId start_lifetime(Lifetimes *lifetimes, uint32_t number, int64_t start_ns, TraceId process,
                              const char *name) {
    Neighbours around = find_neighbours(lifetimes, number, start_ns);
    Lifetime *before = &lifetimes->all.items[around.before];
    if (around.before && !is_over_by(before, start_ns) && agrees(before, process, name)) {
        if (before->start_ns == TRACE_UNKNOWN && !before->earlier) {
            before->start_ns = start_ns;
        }
        return around.before;
    }
    Lifetime *after = &lifetimes->all.items[around.after];
    if (around.after && agrees(after, process, name)) {
        after->start_ns = start_ns == TRACE_UNKNOWN ? after->start_ns : start_ns;
        return around.after;
    }
    return add_lifetime(lifetimes, number, start_ns);
}

static void end_lifetime(Lifetimes *lifetimes, TraceId id, int64_t time_ns) {
    if (id) {
        lifetimes->all.items[id].end_ns = MAX(lifetimes->all.items[id].end_ns, time_ns);
    }
}

static TraceId with_process_state(TraceWriter *writer, TraceId process) {
    if (process == writer->process_states.count) {
        vector_push(&writer->process_states, (ProcessState){.exit_code = TRACE_UNKNOWN});
    }
    return process;
}

void trace_describe_process(TraceWriter *writer, TraceId process, const TraceProcess *facts) {
    if (!process) {
        return;
    }
    ProcessState *state = &writer->process_states.items[process];
    /* The kernel gives a bare file name; a whole path is better. */
    bool has_folder = state->path && strpbrk(state->path, "\\/");
    if (facts->path && *facts->path && !has_folder && (!state->path || strpbrk(facts->path, "\\/"))) {
        state->path = writer_keep(writer, facts->path);
        writer->processes.all.items[process].name =
            writer_keep(writer, writer_file_name(writer, state->path).data);
    }
    if (!state->command_line) {
        /* A recording of the whole machine holds Sonde's own command line, which may name a symbol server. */
        Str line = str_from(facts->command_line);
        state->command_line = writer_keep(writer, str_contains(line, STR("--symbols"))
                                                      ? url_without_credentials(&writer->arena, line)
                                                      : facts->command_line);
    }
    if (!state->parent_pid) {
        state->parent_pid = facts->parent_pid;
    }
}

TraceId trace_start_process(TraceWriter *writer, const TraceProcess *process) {
    Str name = writer_file_name(writer, process->path);
    TraceId id =
        start_lifetime(&writer->processes, process->pid, process->start_ns, 0, name.size ? name.data : NULL);
    trace_describe_process(writer, with_process_state(writer, id), process);
    return id;
}

void trace_end_process(TraceWriter *writer, TraceId process, int64_t time_ns, int64_t exit_code) {
    end_lifetime(&writer->processes, process, time_ns);
    if (exit_code != TRACE_UNKNOWN) {
        writer->process_states.items[process].exit_code = exit_code;
    }
}

TraceId trace_process_at(TraceWriter *writer, uint32_t pid, int64_t time_ns) {
    Neighbours around = find_neighbours(&writer->processes, pid, time_ns);
    TraceId id = around.before ? around.before : around.after;
    return id ? id : with_process_state(writer, add_lifetime(&writer->processes, pid, TRACE_UNKNOWN));
}

static TraceId place_thread(TraceWriter *writer, TraceId id, TraceId process, int64_t time_ns) {
    Lifetime *thread = &writer->threads.all.items[id];
    thread->process = process ? process : thread->process;
    thread->last_seen_ns = MAX(thread->last_seen_ns, time_ns);
    return id;
}

TraceId trace_start_thread(TraceWriter *writer, TraceId process, uint32_t tid, int64_t time_ns) {
    return place_thread(writer, start_lifetime(&writer->threads, tid, time_ns, process, NULL), process,
                        time_ns);
}

void trace_end_thread(TraceWriter *writer, TraceId thread, int64_t time_ns) {
    end_lifetime(&writer->threads, thread, time_ns);
}

void trace_name_thread(TraceWriter *writer, TraceId thread, const char *name) {
    Lifetime *lifetime = &writer->threads.all.items[thread];
    if (thread && name && *name && (!lifetime->name || strcmp(name, lifetime->name) != 0)) {
        lifetime->name = writer_keep(writer, name);
    }
}

TraceId trace_thread_at(TraceWriter *writer, TraceId process, uint32_t tid, int64_t time_ns) {
    Lifetimes *threads = &writer->threads;
    Neighbours around = find_neighbours(threads, tid, time_ns);
    TraceId id = 0;
    if (around.before && agrees(&threads->all.items[around.before], process, NULL)) {
        id = around.before;
    } else if (around.after && agrees(&threads->all.items[around.after], process, NULL)) {
        id = around.after;
    } else {
        id = add_lifetime(threads, tid, around.before ? time_ns : TRACE_UNKNOWN);
    }
    return place_thread(writer, id, process, time_ns);
}

TraceId trace_process_count(const TraceWriter *writer) {
    return (TraceId)writer->processes.all.count - 1;
}

TraceProcess trace_process_facts(const TraceWriter *writer, TraceId process) {
    const Lifetime *lifetime = &writer->processes.all.items[process];
    const ProcessState *state = &writer->process_states.items[process];
    return (TraceProcess){lifetime->number, state->parent_pid, state->path, state->command_line,
                          lifetime->start_ns};
}

TraceId trace_thread_process(const TraceWriter *writer, TraceId thread) {
    return writer->threads.all.items[thread].process;
}

void trace_omit_process(TraceWriter *writer, TraceId process) {
    writer->process_states.items[process].omitted = true;
}

static void store_thread(TraceWriter *writer, size_t id) {
    const Lifetime *thread = &writer->threads.all.items[id];
    if (writer->process_states.items[thread->process].omitted && !thread->is_waker) {
        return;
    }
    writer->processes.all.items[thread->process].is_waker |= thread->is_waker;
    RowStream *row = &writer->tables[TABLE_THREAD];
    row_id(row, id);
    row_id(row, thread->process);
    row_number(row, thread->number);
    row_text(row, thread->name);
    row_number(row, thread->start_ns);
    row_number(row, thread->end_ns);
    row_end(row);
}

static void store_process(TraceWriter *writer, size_t id) {
    const Lifetime *process = &writer->processes.all.items[id];
    const ProcessState *state = &writer->process_states.items[id];
    if (state->omitted && !process->is_waker) {
        return;
    }
    RowStream *row = &writer->tables[TABLE_PROCESS];
    row_id(row, id);
    row_number(row, process->number);
    row_id(row, state->parent_pid);
    row_text(row, process->name);
    row_text(row, state->omitted ? NULL : state->path);
    row_text(row, state->omitted ? NULL : state->command_line);
    row_number(row, process->start_ns);
    row_number(row, process->end_ns);
    row_number(row, state->exit_code);
    row_end(row);
}

void writer_store_lifetimes(TraceWriter *writer) {
    for (size_t id = 1; id < writer->threads.all.count; id++) {
        store_thread(writer, id);
    }
    for (size_t id = 1; id < writer->processes.all.count; id++) {
        store_process(writer, id);
    }
}
