/* Who lived when, and which of them the trace keeps. Ids come from payloads: a start's header names its
 * creator. */
#include "base/path.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/utf.h"
#include "trace/etl/import/importer.h"

enum { SYSTEM_PID = 4, MOST_GENERATIONS = 64 };

static ImportProcess *process_state(Importer *importer, TraceId process) {
    while (importer->processes.count <= process) {
        vector_push(&importer->processes, (ImportProcess){0});
    }
    return &importer->processes.items[process];
}

static ImportThread *thread_state(Importer *importer, TraceId id) {
    while (importer->threads.count <= id) {
        vector_push(&importer->threads,
                    (ImportThread){.id = (TraceId)importer->threads.count, .managed_ns = TRACE_UNKNOWN});
    }
    ImportThread *thread = &importer->threads.items[id];
    thread->process = thread->process ? thread->process : trace_thread_process(importer->writer, id);
    return thread;
}

ImportThread *import_thread(Importer *importer, uint32_t tid, int64_t time_ns) {
    TraceWriter *writer = importer->writer;
    if (tid == ETL_NO_ID) {
        return thread_state(importer, 0);
    }
    return thread_state(
        importer, trace_thread_at(writer, tid ? 0 : trace_process_at(writer, 0, time_ns), tid, time_ns));
}

bool import_keeps(const Importer *importer, TraceId process) {
    return importer->keeps_all ||
           (process < importer->processes.count && importer->processes.items[process].kept);
}

bool import_keeps_thread(const Importer *importer, const ImportThread *thread) {
    return !thread->is_own && import_keeps(importer, thread->process);
}

ImportThread *import_wanted_thread(Importer *importer, uint32_t tid, int64_t time_ns) {
    if (!import_in_range(importer, time_ns)) {
        return NULL;
    }
    ImportThread *thread = import_thread(importer, tid, time_ns);
    return import_keeps_thread(importer, thread) ? thread : NULL;
}

/* The kernel gives a name in the machine's code page, with ? for what that lacks. */
static bool is_exact_name(Str name) {
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '?' || name.data[i] & 0x80) {
            return false;
        }
    }
    return true;
}

/* The lifetime that an end or a rundown speaks of. It is a new one if the start was lost. */
static TraceId find_running_process(Importer *importer, TraceProcess facts, int64_t time_ns) {
    TraceId process = trace_process_at(importer->writer, facts.pid, time_ns);
    Str known = path_name(str_from(trace_process_facts(importer->writer, process).path));
    if (process_state(importer, process)->ended && facts.path &&
        !str_starts_with_nocase(known, str_from(facts.path))) {
        facts.start_ns = time_ns;
        return trace_start_process(importer->writer, &facts);
    }
    return process;
}

bool survey_process(Importer *importer, const EtlRecord *record) {
    EtlProcess event;
    if (!etl_read_process(record, &event)) {
        return false;
    }
    EtlPhase phase = etl_phase(record, ETL_PROCESS);
    Text name = {0};
    /* The name is in the recording machine's code page, which the trace does not give. */
    utf8_append_valid(&name, event.name);
    text_append(&name, path_name(str_from(import_wide(importer, event.path))));
    /* A recorder may know its target by another name than the kernel does, such as a link's. */
    bool is_comparable = is_exact_name(event.name) && !(importer->options->zero_ns && phase == ETL_BEGINS);
    TraceProcess facts = {event.pid, event.parent_pid, is_comparable && name.size ? name.data : NULL,
                          import_wide(importer, event.command_line), record->time_ns};
    TraceId process = phase == ETL_BEGINS ? trace_start_process(importer->writer, &facts)
                                          : find_running_process(importer, facts, record->time_ns);
    facts.path = name.size ? name.data : NULL;
    trace_describe_process(importer->writer, process, &facts);
    if (phase == ETL_ENDS) {
        trace_end_process(importer->writer, process, record->time_ns, event.exit_code);
        process_state(importer, process)->ended = true;
    }
    text_free(&name);
    return true;
}

void survey_executable(Importer *importer, TraceId process, const char *path) {
    Str name = path_name(str_from(path));
    Str known = str_from(trace_process_facts(importer->writer, process).path);
    bool is_program = known.size && is_exact_name(known) ? str_equal_nocase(name, known)
                                                         : str_ends_with_nocase(name, STR(".exe"));
    if (is_program) {
        trace_describe_process(importer->writer, process, &(TraceProcess){.path = path});
    }
}

bool survey_thread(Importer *importer, const EtlRecord *record) {
    EtlThread event;
    if (!etl_read_thread(record, &event)) {
        return false;
    }
    TraceWriter *writer = importer->writer;
    EtlPhase phase = etl_phase(record, ETL_THREAD);
    TraceId process = trace_process_at(writer, event.pid, record->time_ns);
    TraceId thread = phase == ETL_BEGINS ? trace_start_thread(writer, process, event.tid, record->time_ns)
                                         : trace_thread_at(writer, process, event.tid, record->time_ns);
    trace_name_thread(writer, thread, import_wide(importer, event.name));
    if (phase == ETL_ENDS) {
        trace_end_thread(writer, thread, record->time_ns);
    } else {
        thread_state(importer, thread)->kernel_only = event.kernel_only || event.pid <= SYSTEM_PID;
    }
    return true;
}

bool survey_thread_name(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint32_t pid = br_u32(&reader);
    uint32_t tid = br_u32(&reader);
    if (br_ok(&reader)) {
        TraceId process = trace_process_at(importer->writer, pid, record->time_ns);
        trace_name_thread(importer->writer, trace_thread_at(importer->writer, process, tid, record->time_ns),
                          import_wide(importer, etl_wide_string(&reader)));
    }
    return br_ok(&reader);
}

void survey_thread_owner(Importer *importer, uint32_t pid, uint32_t tid, int64_t time_ns) {
    if (pid != ETL_NO_ID && tid != ETL_NO_ID && !import_thread(importer, tid, time_ns)->process) {
        TraceId process = trace_process_at(importer->writer, pid, time_ns);
        thread_state(importer, trace_thread_at(importer->writer, process, tid, time_ns))->kernel_only =
            pid <= SYSTEM_PID;
    }
}

bool convert_thread(Importer *importer, const EtlRecord *record) {
    EtlThread event;
    if (etl_phase(record, ETL_THREAD) == ETL_ENDS && etl_read_thread(record, &event)) {
        ImportThread *thread = import_thread(importer, event.tid, record->time_ns);
        thread->ended = true;
        joiner_close_thread(&importer->joiner, import_thread_key(thread, event.tid, record->cpu));
    }
    return true;
}

static bool keep_matching(Importer *importer, const char *wanted, Error *error) {
    uint64_t pid = 0;
    bool is_pid = parse_u64(str_from(wanted), &pid);
    Suggestions near = suggest_for(str_from(wanted));
    Text pattern = {0};
    utf8_lower(&pattern, str_from(wanted));
    bool found = false;
    for (TraceId process = 1; process <= trace_process_count(importer->writer); process++) {
        TraceProcess facts = trace_process_facts(importer->writer, process);
        text_truncate(&importer->text, 0);
        utf8_lower(&importer->text, path_name(str_from(facts.path)));
        Str name = text_str(&importer->text);
        suggest_offer(&near, str_ends_with(text_str(&pattern), STR(".exe")) ? name : path_stem(name));
        if ((is_pid && facts.pid == pid) || path_name_matches(text_str(&pattern), name)) {
            process_state(importer, process)->kept = found = true;
        }
    }
    text_free(&pattern);
    return found || error_set(error,
                              "no process `%s` in %s%s\nList them with: sonde sql \"SELECT pid, process "
                              "FROM processes\" FILE.etl",
                              wanted, importer->files->name, suggest_phrase(&near));
}

/* A pid that the trace already knows means that process, and no other that has the pid at another time. */
static void keep_pid(Importer *importer, uint32_t pid, TraceId known_before) {
    bool found = false;
    for (TraceId process = 1; process <= trace_process_count(importer->writer); process++) {
        if (trace_process_facts(importer->writer, process).pid == pid &&
            (process <= known_before || !found)) {
            process_state(importer, process)->kept = true;
            found = process <= known_before;
        }
    }
}

/* Returns whether it found any. A process that is older than the holder of its parent's pid is no child. */
static bool keep_children(Importer *importer) {
    TraceWriter *writer = importer->writer;
    IntMap kept_pids = {0};
    bool found = false;
    for (TraceId process = 1; process <= trace_process_count(writer); process++) {
        TraceProcess child = trace_process_facts(writer, process);
        if (!import_keeps(importer, process) && int_map_find(&kept_pids, child.parent_pid)) {
            TraceId parent = trace_process_at(writer, child.parent_pid, child.start_ns);
            if (import_keeps(importer, parent) &&
                trace_process_facts(writer, parent).start_ns <= child.start_ns) {
                process_state(importer, process)->kept = found = true;
            }
        }
        if (import_keeps(importer, process)) {
            int_map_slot(&kept_pids, child.pid);
        }
    }
    int_map_free(&kept_pids);
    return found;
}

bool import_choose_processes(Importer *importer, TraceId known_before, Error *error) {
    const EtlImportOptions *options = importer->options;
    for (size_t i = 0; i < options->own_thread_count; i++) {
        import_thread(importer, options->own_threads[i].tid, options->own_threads[i].time_ns)->is_own = true;
    }
    importer->keeps_all = !options->pid_count && !options->processes.count;
    if (importer->keeps_all) {
        return true;
    }
    for (size_t i = 0; i < options->pid_count; i++) {
        keep_pid(importer, options->pids[i], known_before);
    }
    for (int i = 0; i < MOST_GENERATIONS && keep_children(importer); i++) {
    }
    for (size_t i = 0; i < options->processes.count; i++) {
        if (!keep_matching(importer, options->processes.items[i], error)) {
            return false;
        }
    }
    trace_process_at(importer->writer, 0, 0); /* the idle process, which any switch may name */
    trace_omit_process(importer->writer, 0);
    for (TraceId process = known_before + 1; process <= trace_process_count(importer->writer); process++) {
        if (!import_keeps(importer, process)) {
            trace_omit_process(importer->writer, process);
        }
    }
    return true;
}
