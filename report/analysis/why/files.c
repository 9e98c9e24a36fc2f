/* Finds files that are opened again and again, and reads or writes in tiny pieces: in the kernel's file
 * events, else in the calls of probes on Windows' file functions. */
#include "base/json.h"
#include "base/json_reader.h"
#include "report/analysis/calls/kept_calls.h"
#include "report/analysis/why/suspects.h"

enum { FEWEST_REOPENINGS = 10, FEWEST_TRANSFERS = 200, SMALL_BYTES = 512 };

typedef enum { OPENING, READING, WRITING, NO_OPERATION } Operation;

/* What one function does with files. */
typedef struct {
    Operation operation;
    const Whereabouts *at;
    int64_t count, ns;
    double bytes;
    StrMap paths; /* how often each was opened */
} FileUse;

typedef struct {
    Moments *moments;
    VECTOR(FileUse) uses;
    IntMap places; /* from 1 */
} FileUses;

typedef struct {
    Operation operation;
    Str path;
    int64_t bytes, duration_ns, weight, stack_id;
} FileEvent;

static Operation operation_of(const char *name) {
    static const char *const opening[] = {"open", "create", "*CreateFile*", "??OpenFile", "fopen", "_wfopen"};
    static const char *const reading[] = {"read", "*ReadFile"}, *const writing[] = {"write", "*WriteFile"};
    return wildcard_match_any(name, opening, COUNT_OF(opening))   ? OPENING
           : wildcard_match_any(name, reading, COUNT_OF(reading)) ? READING
           : wildcard_match_any(name, writing, COUNT_OF(writing)) ? WRITING
                                                                  : NO_OPERATION;
}

bool probe_is_file_operation(const ProbeTimes *probe) {
    static const char *const modules[] = {"ntdll.dll", "kernel*.dll", "ucrtbase*.dll", "msvcr*.dll"};
    return wildcard_match_any(probe->module, modules, COUNT_OF(modules)) &&
           operation_of(probe->function) != NO_OPERATION;
}

static void add_event(FileUses *files, FileEvent event) {
    if (event.operation == NO_OPERATION ||
        (event.operation == OPENING ? !event.path.size : event.bytes < 0)) {
        return;
    }
    const Whereabouts *at = moments_locate(files->moments, event.stack_id);
    uint64_t *place = int_map_slot(&files->places, hash_mix((uintptr_t)at->host, event.operation));
    if (!*place) {
        vector_push(&files->uses, (FileUse){.operation = event.operation, .at = at});
        *place = files->uses.count;
    }
    FileUse *use = &files->uses.items[*place - 1];
    amount_add(&use->count, event.weight);
    amount_add(&use->ns, weighted(event.duration_ns, event.weight));
    use->bytes += (double)event.bytes * (double)event.weight;
    if (event.path.size) {
        str_map_slot(&use->paths, event.path)->value += (uint64_t)event.weight;
    }
}

static void read_kernel_events(FileUses *files) {
    for (Cursor row =
             trace_select(files->moments->scope->trace,
                          "SELECT op, path, bytes, duration_ns, stack_id FROM t_file_io LEFT JOIN t_file "
                          "ON t_file.id = file_id WHERE in_scope(thread_id, time_ns, stack_id)");
         cursor_next(&row);) {
        add_event(files, (FileEvent){operation_of(cursor_text(&row, 0)), cursor_str(&row, 1),
                                     cursor_is_null(&row, 2) ? -1 : cursor_amount(&row, 2),
                                     cursor_amount(&row, 3), 1, cursor_integer(&row, 4)});
    }
}

static void read_calls(FileUses *files, const ProbeSet *probes, const ProbeTimes *probe) {
    static const char *const size_keys[] = {"\"*bytes*", "\"*size*", "\"*length*"};
    Arena arena = {0};
    const char *condition = arena_printf(&arena, "probe_id = %lld", (long long)probe->id);
    for (KeptCall call = kept_calls_where(files->moments->scope, probes, condition); kept_call_next(&call);) {
        FileEvent event = {operation_of(probe->function), {0}, -1, call.duration_ns, call.weight,
                           kept_call_stack(&call)};
        for (Str fields = kept_call_fields(&call), key, value; json_next_member(&fields, &key, &value);) {
            if (json_is_string(value) && !event.path.size && !str_starts_with(value, STR("\"0x"))) {
                event.path = str_from(json_plain(&arena, value));
            } else if (wildcard_match_any(arena_str(&arena, key), size_keys, COUNT_OF(size_keys))) {
                event.bytes =
                    str_equal(value, STR("null")) ? -1 : strtoll(arena_str(&arena, value), NULL, 10);
            }
        }
        add_event(files, event);
    }
    arena_free(&arena);
}

/* What follows an opening, the reading and closing, is often in a caller or callee of the function that
 * opens. */
static Claims claims_of_use(const Moments *moments, const FileUse *use, double share) {
    Claims claims = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Whereabouts *at = moments->list.items[i].at;
        if (at->doing == DOING_FILE && (!use->at->host || at->host == use->at->host ||
                                        (use->operation == OPENING && (at->host == use->at->place.caller ||
                                                                       at->place.caller == use->at->host)))) {
            vector_push(&claims, (Claim){i, (float)MIN(share, 1)});
        }
    }
    return claims;
}

static void judge_use(Inquiry *inquiry, const FileUse *use) {
    Finding finding = {.kind = use->operation == OPENING ? FINDING_REOPENING : FINDING_SMALL_IO,
                       .of_calls = use->count,
                       .largest = use->bytes / (double)MAX(use->count, 1),
                       .is_writing = use->operation == WRITING};
    const StrMapEntry *commonest = NULL;
    for (size_t i = 0; i < use->paths.capacity; i++) {
        const StrMapEntry *path = &use->paths.entries[i];
        if (path->key.data && path->value >= FEWEST_REOPENINGS) {
            commonest = !commonest || path->value > commonest->value ? path : commonest;
            finding.share += (double)(path->value - 1) / (double)use->count;
            finding.distinct++;
        }
    }
    if (use->operation != OPENING) {
        finding.share = use->count >= FEWEST_TRANSFERS && finding.largest < (double)SMALL_BYTES;
    }
    if (finding.share <= 0) {
        return;
    }
    if (commonest) {
        Text json = {0};
        json_string(&json, str_slice(commonest->key, str_starts_with(commonest->key, STR("\\??\\")) ? 4 : 0,
                                     SIZE_MAX));
        finding.values[finding.value_count++] = arena_str(inquiry->arena, text_str(&json));
        finding.calls = (int64_t)MIN(commonest->value, (uint64_t)use->count);
        text_free(&json);
    }
    Claims claims = claims_of_use(&inquiry->moments, use, finding.share);
    finding.cost_ns = claims.count ? 0 : (int64_t)(MIN(finding.share, 1) * (double)use->ns);
    finding.place = claims.count ? (Place){0} : use->at->place;
    inquiry_add(inquiry, finding, claims);
}

void suspect_files(Inquiry *inquiry) {
    FileUses files = {.moments = &inquiry->moments};
    read_kernel_events(&files);
    bool has_events = files.uses.count > 0, is_read[NO_OPERATION] = {0};
    /* One operation passes through several functions, so only the probe with the most time is read. */
    for (size_t i = 0; i < inquiry->probes->probes.count && !has_events; i++) {
        const ProbeTimes *probe = &inquiry->probes->probes.items[i];
        if (probe_is_file_operation(probe) && probe->keeping != KEPT_BIASED &&
            !is_read[operation_of(probe->function)]) {
            is_read[operation_of(probe->function)] = true;
            read_calls(&files, inquiry->probes, probe);
        }
    }
    for (size_t i = 0; i < files.uses.count; i++) {
        judge_use(inquiry, &files.uses.items[i]);
        str_map_free(&files.uses.items[i].paths);
    }
    vector_free(&files.uses);
    int_map_free(&files.places);
}
