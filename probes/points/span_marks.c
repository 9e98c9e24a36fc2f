/* A span starts at the arrivals of its first line and ends at those of its last. Two things are added:
 *
 * - If a line is the head of a loop, the loop is taken whole. The first line is then reached on each turn,
 *   and must not start the span anew. And optimised code may test the loop only at its bottom, so the ways
 *   into the loop count as arrivals too.
 * - Nothing marks an early exit or an exception, so the span stays open after it. If a later call can come to
 *   the end without passing the start, it would end that span. A mark at the function's beginning forgets
 *   it first. */
#include "probes/points/span_marks.h"

#include "probes/x64/arrivals.h"
#include "probes/x64/handlers.h"
#include "probes/x64/hit_site.h"

/* What is known about each step. */
enum {
    IS_ENTRY = 1,
    /* Branches and calls of other lines than the span's. Other instructions are moved about too freely to
     * show that control has left those lines. */
    ACTS_BEFORE = 1 << 1,
    ACTS_AFTER = 1 << 2,
    TESTS_FIRST = 1 << 3, /* a conditional branch of the first line */
    TESTS_LAST = 1 << 4,
    STARTS = 1 << 5,
    GOES_ON = 1 << 6,
    ENDS = 1 << 7,
    IN_LOOP = 1 << 8,
    IS_SOUGHT = 1 << 9,
    IS_SEEN = 1 << 10,
    ACTS_OUTSIDE = ACTS_BEFORE | ACTS_AFTER,
};

typedef VECTOR(int) Steps;

typedef struct {
    const FunctionGraph *graph;
    SpanMark model;
    bool is_optimised;
    bool has_hidden_paths; /* an exception handler or a computed jump leads where the graph does not show */
    RvaRanges whole, first, last;
    uint16_t *facts;
    Steps seen;
    PlacedMarks *marks;
} Marker;

static int step_count(const Marker *marker) {
    return (int)marker->graph->nodes.count;
}

static void see_predecessors(Marker *marker, int step) {
    for (uint32_t i = 0; i <= marker->graph->nodes.items[step].branch_count; i++) {
        int before = graph_predecessor(marker->graph, step, i);
        if (before != NO_STEP && !(marker->facts[before] & IS_SEEN)) {
            marker->facts[before] |= IS_SEEN;
            vector_push(&marker->seen, before);
        }
    }
}

/* Whether a path leads to `step` from one that has a fact of `from`, past none that has a fact of `barred`.
 * Leaves the steps of all such paths in `seen`, with the barred ones next to them. */
static bool leads_to(Marker *marker, unsigned from, unsigned barred, int step) {
    bool leads = false;
    marker->seen.count = 0;
    see_predecessors(marker, step);
    for (size_t i = 0; i < marker->seen.count; i++) {
        int at = marker->seen.items[i];
        if (!(marker->facts[at] & barred)) {
            leads |= (marker->facts[at] & from) != 0;
            see_predecessors(marker, at);
        }
    }
    for (size_t i = 0; i < marker->seen.count; i++) {
        marker->facts[marker->seen.items[i]] &= (uint16_t)~IS_SEEN;
    }
    return leads;
}

static bool leads_from(Marker *marker, int source, unsigned barred, unsigned to) {
    bool leads = false;
    marker->facts[source] |= IS_SOUGHT;
    for (int step = 0; step < step_count(marker) && !leads; step++) {
        leads = (marker->facts[step] & to) && (step == source || leads_to(marker, IS_SOUGHT, barred, step));
    }
    marker->facts[source] &= (uint16_t)~IS_SOUGHT;
    return leads;
}

static bool follows(const Marker *marker, int step, unsigned fact, bool has_it) {
    bool found = false;
    for (uint32_t i = 0; i <= marker->graph->nodes.items[step].branch_count; i++) {
        int before = graph_predecessor(marker->graph, step, i);
        found |= before != NO_STEP && ((marker->facts[before] & fact) != 0) == has_it;
    }
    return found;
}

static void note_run(Marker *marker, const SymbolLine *run, const char *file) {
    bool is_own_file = strcmp(run->file, file) == 0;
    bool is_first = is_own_file && run->line == marker->model.first_line;
    bool is_last = is_own_file && run->line == marker->model.last_line;
    unsigned acts = !is_own_file                           ? 0
                    : run->line < marker->model.first_line ? ACTS_BEFORE
                    : run->line > marker->model.last_line  ? ACTS_AFTER
                                                           : 0;
    RvaRange range = {run->begin, run->end};
    vector_push(&marker->whole, range);
    if (is_first) {
        vector_push(&marker->first, range);
    }
    if (is_last) {
        vector_push(&marker->last, range);
    }
    for (uint32_t rva = run->begin; rva < MIN(run->end, marker->graph->image->bytes.size); rva++) {
        int step = graph_find(marker->graph, rva);
        if (step != NO_STEP) {
            marker->facts[step] = (uint16_t)(acts | is_first * TESTS_FIRST | is_last * TESTS_LAST);
        }
    }
}

static void read_steps(Marker *marker, const SymbolLineList *lines, const SymbolLine *first) {
    const FunctionGraph *graph = marker->graph;
    for (int step = 0; first->copy && step < step_count(marker); step++) {
        marker->facts[step] = ACTS_OUTSIDE;
    }
    for (const SymbolLine *run = lines->items; run < lines->items + lines->count; run++) {
        if (run->copy == first->copy) {
            note_run(marker, run, first->file);
        }
    }
    marker->has_hidden_paths = graph->walk.use.doubt;
    for (int step = 0; step < step_count(marker); step++) {
        const Step *own = graph_step(graph, step);
        Instruction instruction;
        FrameState frame;
        bool tests = image_decode(graph->image, own->rva, &instruction) &&
                     instruction.info.meta.category == ZYDIS_CATEGORY_COND_BR;
        if (!tests) {
            bool acts = own->flags & (STEP_CALLS | STEP_INDIRECT_JUMP);
            marker->facts[step] &= acts ? ACTS_OUTSIDE : 0;
        }
        marker->facts[step] |= own->rva == graph->walk.entry ? IS_ENTRY : 0;
        frame_at(graph->image, own->rva, &frame);
        marker->has_hidden_paths |= frame.has_handler && handler_kind(graph->image, &frame) != HANDLER_NONE;
    }
}

/* Gives IN_LOOP to the steps of each cycle through a step that `tests` and through none that is `barred`. */
static bool find_loops(Marker *marker, unsigned tests, unsigned barred) {
    bool found = false;
    for (int step = 0; step < step_count(marker); step++) {
        marker->facts[step] &= (uint16_t)~IN_LOOP;
    }
    for (int test = 0; test < step_count(marker); test++) {
        if (!(marker->facts[test] & tests) || (marker->facts[test] & IN_LOOP)) {
            continue;
        }
        marker->facts[test] |= IS_SOUGHT;
        bool grows = leads_to(marker, IS_SOUGHT, barred, test);
        found |= grows;
        marker->facts[test] |= grows ? IN_LOOP : 0;
        /* Of the steps that lead to the test, those that it leads to as well. */
        while (grows) {
            grows = false;
            for (size_t i = marker->seen.count; i-- > 0;) {
                int step = marker->seen.items[i];
                if (!(marker->facts[step] & (IS_SOUGHT | barred)) && follows(marker, step, IS_SOUGHT, true)) {
                    marker->facts[step] |= IS_SOUGHT | IN_LOOP;
                    grows = true;
                }
            }
        }
        for (int step = 0; step < step_count(marker); step++) {
            marker->facts[step] &= (uint16_t)~IS_SOUGHT;
        }
    }
    return found;
}

static void add_mark(Marker *marker, uint32_t rva, SpanRole role, const char *refusal) {
    PlacedMark placed = {rva, marker->model, refusal};
    FrameState frame;
    int step = graph_find(marker->graph, rva);
    frame_at(marker->graph->image, rva, &frame);
    placed.mark.role = (uint8_t)role;
    if (step != NO_STEP && !frame_find_caller(&frame, graph_step(marker->graph, step)->depth,
                                              &placed.mark.frame_register, &placed.mark.frame_offset)) {
        placed.refusal = "the unwind data does not show where its function's frame is";
    }
    vector_push(marker->marks, placed);
}

static void mark_arrivals(Marker *marker, const RvaRanges *code, unsigned fact) {
    RvaList arrivals = {0};
    arrivals_find(marker->graph, code, marker->is_optimised, &arrivals);
    for (size_t i = 0; i < arrivals.count; i++) {
        int step = graph_find(marker->graph, arrivals.items[i]);
        if (step == NO_STEP) { /* to be refused for that */
            add_mark(marker, arrivals.items[i], fact == ENDS ? SPAN_END : SPAN_START, NULL);
        } else {
            marker->facts[step] |= (uint16_t)fact;
        }
    }
    vector_free(&arrivals);
}

/* Moves the marks from inside the loops that were found to the ways into them. The line's own code before a
 * loop gets one too: it is no arrival, being taken for hoisted work, but it may skip the loop. */
static void mark_ways_in(Marker *marker, const RvaRanges *code, unsigned fact, unsigned barred) {
    bool is_marked_outside = false;
    for (int step = 0; step < step_count(marker); step++) {
        uint16_t *facts = &marker->facts[step];
        is_marked_outside |= (*facts & (fact | IN_LOOP)) == fact;
        if (*facts & IN_LOOP) {
            bool is_way_in = (*facts & IS_ENTRY) || follows(marker, step, IN_LOOP, false);
            *facts = (uint16_t)(is_way_in ? *facts | fact : *facts & ~fact);
        }
    }
    for (const RvaRange *range = code->items; !is_marked_outside && range < code->items + code->count;
         range++) {
        int step = graph_find(marker->graph, range->begin);
        if (step != NO_STEP && !(marker->facts[step] & IN_LOOP) &&
            leads_from(marker, step, barred, IN_LOOP)) {
            marker->facts[step] |= (uint16_t)fact;
        }
    }
}

static void enclose_first_loop(Marker *marker) {
    if (!find_loops(marker, TESTS_FIRST, ACTS_OUTSIDE | ENDS)) {
        return;
    }
    mark_ways_in(marker, &marker->first, STARTS, ACTS_OUTSIDE | ENDS);
    for (int step = 0; step < step_count(marker); step++) {
        if ((marker->facts[step] & STARTS) && leads_to(marker, STARTS, ACTS_OUTSIDE | ENDS, step)) {
            marker->facts[step] |= GOES_ON;
        }
    }
    for (int step = 0; step < step_count(marker); step++) {
        marker->facts[step] &= (uint16_t)(marker->facts[step] & GOES_ON ? ~STARTS : ~0);
    }
    /* Where the span has surely started, a mark would only make each turn slower. */
    for (int step = 0; step < step_count(marker); step++) {
        if ((marker->facts[step] & (GOES_ON | IS_ENTRY)) == GOES_ON &&
            !leads_to(marker, IS_ENTRY | ENDS, STARTS, step)) {
            marker->facts[step] &= (uint16_t)~GOES_ON;
        }
    }
}

static void exclude_last_loop(Marker *marker) {
    if (!find_loops(marker, TESTS_LAST, ACTS_BEFORE | STARTS)) {
        return;
    }
    mark_ways_in(marker, &marker->last, ENDS, ACTS_BEFORE | STARTS);
    for (int step = 0; step < step_count(marker); step++) {
        if ((marker->facts[step] & ENDS) && (marker->facts[step] & IN_LOOP) &&
            !leads_to(marker, STARTS, ENDS, step)) {
            marker->facts[step] &= (uint16_t)~ENDS;
        }
    }
}

static bool may_skip_start(Marker *marker, int from) {
    return marker->has_hidden_paths || (marker->facts[from] & ENDS) ||
           leads_from(marker, from, STARTS, ENDS | GOES_ON);
}

/* Marks one of the instructions that each call runs first and only once. The last of them is the least likely
 * to lie under the patch of a probe on the function itself. */
static void forget_at_entry(Marker *marker) {
    const FunctionGraph *graph = marker->graph;
    int entry = graph_find(graph, graph->walk.entry);
    uint32_t chosen = 0;
    if (entry == NO_STEP || !may_skip_start(marker, entry)) {
        return;
    }
    for (int step = entry; step < step_count(marker) && !graph->nodes.items[step].branch_count; step++) {
        const Step *own = graph_step(graph, step);
        Instruction instruction;
        if ((marker->facts[step] & (STARTS | ENDS)) == STARTS) {
            return;
        }
        chosen = hits_try(graph, &own->rva, 1) ? chosen : own->rva;
        if (own->flags || (marker->facts[step] & (ENDS | GOES_ON)) ||
            !image_decode(graph->image, own->rva, &instruction) || instruction.info.raw.imm[0].is_relative) {
            break;
        }
    }
    add_mark(marker, chosen ? chosen : graph->walk.entry, SPAN_FORGET,
             chosen
                 ? NULL
                 : "a call can come to its last line without its first, and no probe fits where the function "
                   "begins, to tell one call from the next");
}

/* An inlined copy may run many times in one call of its host. */
static void forget_at_copy(Marker *marker) {
    RvaList arrivals = {0};
    arrivals_find(marker->graph, &marker->whole, marker->is_optimised, &arrivals);
    for (size_t i = 0; i < arrivals.count; i++) {
        int step = graph_find(marker->graph, arrivals.items[i]);
        if (step != NO_STEP && !(marker->facts[step] & STARTS) && may_skip_start(marker, step) &&
            !leads_to(marker, STARTS | GOES_ON, ENDS | ACTS_OUTSIDE, step)) {
            add_mark(marker, arrivals.items[i], SPAN_FORGET, NULL);
        }
    }
    vector_free(&arrivals);
}

static bool reaches_end(Marker *marker) {
    bool reaches = marker->has_hidden_paths;
    for (int step = 0; step < step_count(marker) && !reaches; step++) {
        reaches = (marker->facts[step] & ENDS) && leads_to(marker, STARTS | GOES_ON, 0, step);
    }
    return reaches;
}

static void add_marks(Marker *marker, unsigned fact, SpanRole role, const char *refusal) {
    for (int step = 0; step < step_count(marker); step++) {
        if (marker->facts[step] & fact) {
            add_mark(marker, graph_step(marker->graph, step)->rva, role, refusal);
        }
    }
}

static void mark_span(Marker *marker) {
    mark_arrivals(marker, &marker->first, STARTS);
    if (!marker->last.count) {
        add_marks(marker, STARTS, SPAN_START, "the optimiser left no code of its last line there");
        return;
    }
    size_t known = marker->marks->count;
    mark_arrivals(marker, &marker->last, ENDS);
    bool is_end_refused = marker->marks->count > known;
    if (marker->model.first_line < marker->model.last_line) {
        exclude_last_loop(marker);
        enclose_first_loop(marker);
    }
    const char *refusal =
        is_end_refused || reaches_end(marker) ? NULL : "no path leads from its first line to its last";
    add_marks(marker, STARTS, SPAN_START, refusal);
    add_marks(marker, GOES_ON, SPAN_GO_ON, refusal);
    add_marks(marker, ENDS, SPAN_END, NULL);
    forget_at_entry(marker);
    if (marker->model.copy) {
        forget_at_copy(marker);
    }
}

bool span_marks_find(const PointModule *module, const SymbolFunction *host, const SymbolLine *first,
                     uint32_t last_line, PlacedMarks *marks) {
    Marker marker = {.model = {first->line, last_line, .copy = first->copy},
                     .is_optimised = symbol_is_optimised(module->symbols, host),
                     .graph = prologue_survey_graph(module->survey, host->rva),
                     .marks = marks};
    if (!marker.graph) {
        return false;
    }
    SymbolLineList lines = {0};
    symbol_function_lines(module->symbols, host, &lines);
    marker.facts = NEW_ARRAY(uint16_t, marker.graph->nodes.count);
    read_steps(&marker, &lines, first);
    mark_span(&marker);
    bool has_last = marker.last.count > 0;
    vector_free(&lines);
    vector_free(&marker.whole);
    vector_free(&marker.first);
    vector_free(&marker.last);
    vector_free(&marker.seen);
    free(marker.facts);
    return has_last;
}
