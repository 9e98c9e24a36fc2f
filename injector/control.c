#include "injector/control.h"

#include "base/console.h"
#include "base/file.h"
#include "base/json.h"
#include "base/units.h"

/* A change may have to wait for a PDB to be downloaded. */
enum { CHANGE_TIMEOUT_MS = 300000, CATCH_UP_TIMEOUT_MS = 2000, PROTOCOL_VERSION = 1 };

typedef struct {
    uint32_t version, verb;
    uint32_t format, width, colour, limit;
} Question; /* its text follows */

typedef enum { ANSWER_DONE, ANSWER_FAILED, ANSWER_MISUSED } Outcome;

typedef struct {
    uint32_t outcome, out_size;
} Answer; /* standard output follows, and then standard error or the error's message */

struct Control {
    Steering *steering;
    const char *trace_path;
    ControlPipe *pipe;
};

static void add_columns(Table *table) {
    table_column(table, "calls", "Calls", COLUMN_COUNT);
    table_column(table, "total_ns", "Total", COLUMN_NS);
    table_column(table, "self_ns", NULL, COLUMN_NS);
    table_column(table, "active_ns", "Active", COLUMN_NS);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_column(table, "status", "Status", COLUMN_PLAIN);
    table_column(table, "probes", NULL, COLUMN_JSON);
    table_column(table, "", "Probes", COLUMN_PLAIN);
    table_column(table, "reason", NULL, COLUMN_PLAIN);
}

static void add_row(Table *table, const LiveProbe *probe) {
    bool is_counted = strcmp(probe->status, "refused") != 0 && strcmp(probe->status, "waiting") != 0;
    Text json = {0};
    Text plain = {0};
    text_char(&json, '[');
    for (size_t i = 0; i < probe->probes.count; i++) {
        json_separate(&json);
        json_string(&json, str_from(probe->probes.items[i]));
        text_printf(&plain, "%s%s", i ? "; " : "", probe->probes.items[i]);
    }
    text_char(&json, ']');
    table_known(table, is_counted, (int64_t)(probe->calls & INT64_MAX));
    table_known(table, probe->total_ns > 0, probe->total_ns);
    table_known(table, probe->total_ns > 0, probe->self_ns);
    table_known(table, is_counted, probe->active_ns);
    table_text(table, probe->function);
    table_text(table, probe->module);
    table_text(table, probe->status);
    table_text(table, json.data);
    table_text(table, text_cstr(&plain));
    table_text(table, probe->reason);
    if (!is_counted) {
        table_heading(table, "reason", "Reason");
    }
    text_free(&json);
    text_free(&plain);
}

static bool list_probes(const Control *control, Arena *arena, Table *table, Error *error) {
    LiveProbes probes;
    if (!steering_probes(control->steering, arena, &probes, error)) {
        return false;
    }
    size_t active = 0;
    add_columns(table);
    for (size_t i = 0; i < probes.count; i++) {
        active += probes.items[i].probes.count && strcmp(probes.items[i].status, "waiting") != 0;
        add_row(table, &probes.items[i]);
    }
    table_title(table, "%s is being recorded, with probes on %s", control->trace_path,
                format_counted(active, "function").text);
    return true;
}

static bool change_probes(const Control *control, ControlVerb verb, const char *text, Arena *arena,
                          Table *table, Error *error) {
    ProbeChange change = {.only_counts = verb == CONTROL_ADD_COUNTED};
    *(verb == CONTROL_REMOVE ? &change.remove : &change.add) = (StringList){.items = &text, .count = 1};
    if (!steering_change(control->steering, &change, arena, error)) {
        return false;
    }
    const char *failure = verb == CONTROL_REMOVE ? change.remove_errors[0] : change.add_errors[0];
    if (failure) {
        return (change.has_usage_error ? error_usage : error_set)(error, "%s", failure);
    }
    for (Str rest = str_from(change.warnings); rest.size;) {
        Str line = str_next(&rest, '\n');
        table_warn(table, "%.*s", STR_ARG(line));
    }
    if (!list_probes(control, arena, table, error)) {
        return false;
    }
    Table *section = table_section(table, "change");
    table_column(section, "pause_ns", "Paused for", COLUMN_NS);
    table_integer(section, change.pause_ns);
    return true;
}

static bool obey(const Control *control, const Question *question, const char *text, Arena *arena,
                 Table *table, Error *error) {
    if (question->version != PROTOCOL_VERSION || question->verb > CONTROL_CATCH_UP ||
        question->format > TABLE_CSV) {
        return error_set(error, "another release of Sonde is making the recording. Use that one.");
    }
    return question->verb == CONTROL_CATCH_UP ? steering_catch_up(control->steering, error)
           : question->verb == CONTROL_LIST
               ? list_probes(control, arena, table, error)
               : change_probes(control, (ControlVerb)question->verb, text, arena, table, error);
}

static void answer_question(void *context, Str message, Text *reply) {
    Arena arena = {0};
    Question question = {0};
    ByteReader reader = br_from(span_of(message.data, message.size));
    br_copy(&reader, &question, sizeof question);
    const char *text = arena_str(&arena, str_slice(message, sizeof question, message.size));
    Table *table = table_new();
    Text out = {0};
    Text aside = {0};
    Error error = {0};
    bool is_done = obey(context, &question, text, &arena, table, &error);
    if (is_done && question.verb != CONTROL_CATCH_UP) {
        TableStyle style = {(TableFormat)question.format, question.limit, question.width,
                            question.colour != 0};
        table_render(table, &style, &out, &aside);
    }
    Answer answer = {is_done       ? ANSWER_DONE
                     : error.usage ? ANSWER_MISUSED
                                   : ANSWER_FAILED,
                     (uint32_t)out.size};
    text_bytes(reply, &answer, sizeof answer);
    text_append(reply, text_str(&out));
    text_append(reply, is_done ? text_str(&aside) : str_from(error.message));
    text_free(&out);
    text_free(&aside);
    table_free(table);
    arena_free(&arena);
}

Control *control_open(Steering *steering, const char *trace_path) {
    Error error;
    Control *control = NEW(Control);
    *control = (Control){.steering = steering, .trace_path = trace_path};
    control->pipe = control_pipe_open(trace_path, answer_question, control, &error);
    if (!control->pipe) {
        console_say("`sonde probe` will not reach this recording: %s", error.message);
        free(control);
        return NULL;
    }
    return control;
}

void control_close(Control *control) {
    if (control) {
        control_pipe_close(control->pipe);
        free(control);
    }
}

bool control_ask(uint32_t pid, ControlVerb verb, const char *text, const TableStyle *style, Text *out,
                 Text *aside, Error *error) {
    Text message = {0};
    Text reply = {0};
    Question question = {PROTOCOL_VERSION, verb,          style->format,
                         style->width,     style->colour, (uint32_t)MIN(style->limit, UINT32_MAX)};
    text_bytes(&message, &question, sizeof question);
    text_add(&message, text);
    bool is_done =
        control_pipe_ask(pid, text_str(&message),
                         verb == CONTROL_CATCH_UP ? CATCH_UP_TIMEOUT_MS : CHANGE_TIMEOUT_MS, &reply, error);
    Answer answer = {ANSWER_FAILED, 0};
    ByteReader reader = br_from(span_of(reply.data, reply.size));
    br_copy(&reader, &answer, sizeof answer);
    Str rest = str_slice(text_str(&reply), sizeof answer + answer.out_size, reply.size);
    if (is_done && answer.outcome == ANSWER_DONE) {
        text_append(out, str_slice(text_str(&reply), sizeof answer, sizeof answer + answer.out_size));
        text_append(aside, rest);
    } else if (is_done) {
        is_done = (answer.outcome == ANSWER_MISUSED ? error_usage : error_set)(error, "%.*s", STR_ARG(rest));
    }
    text_free(&message);
    text_free(&reply);
    return is_done;
}

void control_catch_up(const char *trace_path) {
    Arena arena = {0};
    RunningRecordings recordings = {0};
    Text nothing = {0};
    Str wanted = str_from(file_absolute_path(&arena, trace_path));
    control_pipe_list(&arena, &recordings);
    for (size_t i = 0; i < recordings.count; i++) {
        if (str_equal_nocase(wanted, str_from(recordings.items[i].trace_path))) {
            control_ask(recordings.items[i].pid, CONTROL_CATCH_UP, "", &(TableStyle){0}, &nothing, &nothing,
                        NULL);
        }
    }
    text_free(&nothing);
    vector_free(&recordings);
    arena_free(&arena);
}
