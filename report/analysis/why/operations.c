/* Finds what a program asks of Windows or its interpreter wastefully: files that are opened or looked up
 * again and again, reads or writes in tiny pieces, and patterns that are compiled anew. The kernel's file
 * events show them, or else the calls of probes on the functions that do them. */
#include "base/json.h"
#include "base/json_reader.h"
#include "report/analysis/calls/kept_calls.h"
#include "report/analysis/group_rows.h"
#include "report/analysis/why/suspects.h"

enum { FEWEST_REPEATS = 10, FEWEST_TRANSFERS = 200, SMALL_BYTES = 512 };

typedef enum { READING, WRITING, OPENING, LOOKING_UP, COMPILING, NO_OPERATION } Operation;

/* Of a path or a pattern. One kept call may stand for many, but shows no repeat. */
typedef struct {
    int64_t events, count;
} Occurrences;

/* What one function does of one operation. */
typedef struct {
    Operation operation;
    const Whereabouts *at; /* of most of them */
    Ballot stacks;
    int64_t count, ns;
    double bytes;
    StrMap texts; /* the Occurrences of each path or pattern */
} Use;

typedef struct {
    Moments *moments;
    VECTOR(Use) list;
    IntMap places;                                          /* from 1 */
    const char *probed[NO_OPERATION], *field[NO_OPERATION]; /* the function that was read, and its capture */
    Arena arena;
} Uses;

typedef struct {
    Operation operation;
    Str text;
    int64_t bytes, duration_ns, weight, stack_id;
} Event;

static Operation operation_of(const char *name) {
    static const char *const opening[] = {"open", "create", "*CreateFile*", "??OpenFile", "fopen", "_wfopen"};
    static const char *const reading[] = {"read", "*ReadFile"}, *const writing[] = {"write", "*WriteFile"};
    return str_equal(str_from(name), STR(PATTERN_COMPILER))                   ? COMPILING
           : wildcard_match_any(name, opening, COUNT_OF(opening))             ? OPENING
           : name_is_among(name, "??Query*AttributesFile GetFileAttributes*") ? LOOKING_UP
           : wildcard_match_any(name, reading, COUNT_OF(reading))             ? READING
           : wildcard_match_any(name, writing, COUNT_OF(writing))             ? WRITING
                                                                              : NO_OPERATION;
}

bool probe_is_operation(const ProbeTimes *probe) {
    static const char *const modules[] = {"ntdll.dll", "kernel*.dll", "ucrtbase*.dll", "msvcr*.dll",
                                          "python3*.dll"};
    return wildcard_match_any(probe->module, modules, COUNT_OF(modules)) &&
           operation_of(probe->function) != NO_OPERATION;
}

static void add_event(Uses *uses, Event event) {
    if (event.operation == NO_OPERATION ||
        (event.operation >= OPENING ? !event.text.size : event.bytes < 0)) {
        return;
    }
    const Whereabouts *at = moments_locate(uses->moments, event.stack_id);
    uint64_t *place = int_map_slot(
        &uses->places, hash_mix(hash_mix((uintptr_t)at->host, event.operation),
                                event.operation == COMPILING && at->place.frame ? at->place.frame->line : 0));
    if (!*place) {
        vector_push(&uses->list, (Use){.operation = event.operation, .at = at});
        *place = uses->list.count;
    }
    Use *use = &uses->list.items[*place - 1];
    ballot_add(&use->stacks, at, (double)event.weight);
    use->at = use->stacks.leader ? use->stacks.leader : at;
    amount_add(&use->count, event.weight);
    amount_add(&use->ns, weighted(event.duration_ns, event.weight));
    use->bytes += (double)event.bytes * (double)event.weight;
    if (event.text.size) {
        StrMapEntry *entry = str_map_slot(&use->texts, event.text);
        entry->value = entry->value ? entry->value : (uintptr_t)ARENA_NEW(&uses->arena, Occurrences);
        Occurrences *occurrences = (Occurrences *)(uintptr_t)entry->value;
        occurrences->events++;
        amount_add(&occurrences->count, event.weight);
    }
}

static void read_kernel_events(Uses *uses) {
    for (Cursor row = trace_select(uses->moments->scope->trace,
                                   "SELECT op, path, bytes, duration_ns, stack_id FROM %s LEFT JOIN t_file "
                                   "ON t_file.id = file_id WHERE in_scope(thread_id, time_ns, stack_id)",
                                   group_rows(uses->moments->scope, "t_file_io").sql);
         cursor_next(&row);) {
        add_event(uses, (Event){operation_of(cursor_text(&row, 0)), cursor_str(&row, 1),
                                cursor_is_null(&row, 2) ? -1 : cursor_amount(&row, 2), cursor_amount(&row, 3),
                                1, cursor_integer(&row, 4)});
    }
}

static void note_field(Uses *uses, Operation operation, Str key) {
    if (operation != NO_OPERATION && !uses->field[operation]) {
        uses->field[operation] = json_plain(&uses->arena, key);
    }
}

static void read_calls(Uses *uses, const ProbeSet *probes, const ProbeTimes *probe) {
    static const char *const size_keys[] = {"\"*bytes*", "\"*size*", "\"*length*"};
    Arena arena = {0};
    const char *condition = arena_printf(&arena, "probe_id = %lld", (long long)probe->id);
    for (KeptCall call = kept_calls_where(uses->moments->scope, probes, condition); kept_call_next(&call);) {
        Event event = {operation_of(probe->function), {0}, -1, call.duration_ns, call.weight,
                       kept_call_stack(&call)};
        for (Str fields = kept_call_fields(&call), key, value; json_next_member(&fields, &key, &value);) {
            if (json_is_string(value) && !event.text.size && !str_starts_with(value, STR("\"0x"))) {
                event.text = str_from(json_plain(&arena, value));
                note_field(uses, event.operation >= OPENING ? event.operation : NO_OPERATION, key);
            } else if (wildcard_match_any(arena_str(&arena, key), size_keys, COUNT_OF(size_keys))) {
                event.bytes =
                    str_equal(value, STR("null")) ? -1 : strtoll(arena_str(&arena, value), NULL, 10);
                note_field(uses, event.operation < OPENING ? event.operation : NO_OPERATION, key);
            }
        }
        add_event(uses, event);
    }
    arena_free(&arena);
}

/* A probe's stack stops at code without unwind data, which the sampler gets past. */
static const Whereabouts *completed(const Moments *moments, const Whereabouts *at) {
    Ballot ballot = {.leader = at};
    for (size_t i = 0; !at->is_authors && at->stack->truncated && i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (moment->doing == DOING_FILE && moment->at->is_authors &&
            stack_has_function(moment->at->stack, at->stack->frames[at->stack->depth - 1]->function)) {
            ballot_add(&ballot, moment->at, (double)moment->weight_ns);
        }
    }
    int_map_free(&ballot.weights);
    return ballot.leader;
}

static bool is_on_line(const Whereabouts *at, const CatalogFrame *frame) {
    return frame && frame->line && at->place.frame && at->place.frame->function == frame->function &&
           at->place.frame->line == frame->line;
}

static bool is_small_io(const Use *use) {
    return use->operation < OPENING && use->count >= FEWEST_TRANSFERS &&
           use->bytes < (double)SMALL_BYTES * (double)use->count;
}

/* What follows an opening, the reading and closing, is often in a caller or callee of the function that
 * opens. But one that transfers far more often has a cause of its own. */
static bool follows_opening(const Uses *uses, const Use *opening, const Moment *moment) {
    static const char streams[] = "std::basic_*stream* std::basic_filebuf* std::?stream::* std::ios_base::* "
                                  "std::locale::* std::basic_ios* std::getline* fgets fread *fscanf";
    const Whereabouts *at = moment->at, *opener = opening->at;
    if (at->host == opener->host) {
        return moment->doing == DOING_FILE || (at->inside && name_is_among(at->inside->name, streams)) ||
               (is_on_line(at, opener->place.frame) &&
                (at->is_in_library || frame_is_interpreted(at->place.frame)));
    }
    bool follows = moment->doing == DOING_FILE &&
                   (!opener->host || at->host == opener->place.caller || at->place.caller == opener->host);
    for (const Use *use = uses->list.items; follows && use < uses->list.items + uses->list.count; use++) {
        follows = !(use->at->host == at->host && is_small_io(use) && use->count / 3 > opening->count);
    }
    return follows;
}

/* The probe is on the last step of compiling. The work is all that of the interpreted function which takes
 * it. */
static bool is_compiling(const Use *use, const Moment *moment) {
    const CatalogStack *stack = use->at->stack;
    uint32_t depth = 0;
    while (depth + 1 < stack->depth && !frame_is_interpreted(stack->frames[depth])) {
        depth++;
    }
    return is_on_line(moment->at, use->at->place.frame) &&
           stack_has_function(moment->at->stack, stack->frames[depth]->function);
}

static Claims claims_of_use(const Uses *uses, const Use *use, double share) {
    Claims claims = {0};
    for (size_t i = 0; i < uses->moments->list.count; i++) {
        const Moment *moment = &uses->moments->list.items[i];
        if (use->operation == COMPILING ? is_compiling(use, moment)
            : use->operation == OPENING
                ? follows_opening(uses, use, moment)
                : moment->doing == DOING_FILE && (!use->at->host || moment->at->host == use->at->host)) {
            vector_push(&claims, (Claim){i, (float)MIN(share, 1)});
        }
    }
    return claims;
}

static bool is_opened_there(const Uses *uses, const Use *lookup) {
    for (const Use *use = uses->list.items; use < uses->list.items + uses->list.count; use++) {
        if (use->operation == OPENING && use->at->host == lookup->at->host &&
            use->count > lookup->count / 3) {
            return true;
        }
    }
    return false;
}

static void judge_use(Inquiry *inquiry, const Uses *uses, const Use *use) {
    static const FindingKind kinds[] = {[READING] = FINDING_SMALL_IO,
                                        [WRITING] = FINDING_SMALL_IO,
                                        [OPENING] = FINDING_REOPENING,
                                        [LOOKING_UP] = FINDING_REOPENING,
                                        [COMPILING] = FINDING_RECOMPILING};
    /* To ask about a file before each opening is part of that opening. */
    if (use->operation == LOOKING_UP && is_opened_there(uses, use)) {
        return;
    }
    Finding finding = {
        .kind = kinds[use->operation],
        .operation = uses->probed[use->operation],
        .field = uses->field[use->operation] ? arena_cstr(inquiry->arena, uses->field[use->operation]) : NULL,
        .of_calls = use->count,
        .largest = use->bytes / (double)MAX(use->count, 1),
        .is_writing = use->operation == WRITING,
        .is_lookup = use->operation == LOOKING_UP};
    Str commonest = {0};
    for (size_t i = 0; i < use->texts.capacity; i++) {
        const Occurrences *occurrences = (const Occurrences *)(uintptr_t)use->texts.entries[i].value;
        if (occurrences && occurrences->events > 1 && occurrences->count >= FEWEST_REPEATS) {
            commonest = occurrences->count > finding.calls ? use->texts.entries[i].key : commonest;
            finding.calls = MAX(finding.calls, occurrences->count);
            finding.share += (double)(occurrences->count - 1) / (double)use->count;
            finding.distinct++;
        }
    }
    finding.share = use->operation < OPENING ? is_small_io(use) : finding.share;
    if (finding.share <= 0) {
        return;
    }
    if (commonest.size) {
        Text json = {0};
        json_string(&json, str_slice(commonest, str_starts_with(commonest, STR("\\??\\")) ? 4 : 0, SIZE_MAX));
        finding.values[finding.value_count++] = arena_str(inquiry->arena, text_str(&json));
        text_free(&json);
    }
    Claims claims = claims_of_use(uses, use, finding.share);
    finding.cost_ns = claims.count ? 0 : (int64_t)(MIN(finding.share, 1) * (double)use->ns);
    finding.place = claims.count && !use->at->is_authors ? (Place){0} : use->at->place;
    inquiry_add(inquiry, finding, claims);
}

static bool is_in_file_operation(const Moment *moment) {
    return moment->doing == DOING_FILE;
}

static void add_unseen_operations(Inquiry *inquiry) {
    const double least_share = 0.08;
    ClaimsList list = claims_by_function(&inquiry->moments, is_in_file_operation);
    for (size_t i = 0; i < list.count; i++) {
        inquiry_add_if_over(inquiry, (Finding){.kind = FINDING_FILES}, list.items[i], least_share);
    }
    vector_free(&list);
}

void suspect_operations(Inquiry *inquiry) {
    Uses uses = {.moments = &inquiry->moments};
    read_kernel_events(&uses);
    bool has_events = uses.list.count > 0;
    /* One operation passes through several functions, so only the probe with the most time is read. */
    for (size_t i = 0; i < inquiry->probes->probes.count; i++) {
        const ProbeTimes *probe = &inquiry->probes->probes.items[i];
        Operation operation = operation_of(probe->function);
        if (probe_is_operation(probe) && probe->keeping != KEPT_BIASED && !uses.probed[operation] &&
            (!has_events || operation == COMPILING)) {
            uses.probed[operation] = probe->function;
            read_calls(&uses, inquiry->probes, probe);
        }
    }
    if (!has_events && !uses.probed[OPENING] && !uses.probed[READING] && !uses.probed[WRITING]) {
        add_unseen_operations(inquiry);
    }
    for (size_t i = 0; i < uses.list.count; i++) {
        uses.list.items[i].at = completed(uses.moments, uses.list.items[i].at);
    }
    for (size_t i = 0; i < uses.list.count; i++) {
        judge_use(inquiry, &uses, &uses.list.items[i]);
        str_map_free(&uses.list.items[i].texts);
        int_map_free(&uses.list.items[i].stacks.weights);
    }
    vector_free(&uses.list);
    int_map_free(&uses.places);
    arena_free(&uses.arena);
}
