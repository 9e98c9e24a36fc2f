/* An optimiser cuts a line into pieces and mixes them with other lines, so control enters its code several
 * times each time it runs. An entrance is an *arrival* unless it only goes on with the line, which is when
 * every path to it has passed an arrival already, in this turn of any loop around the line. Two exceptions:
 *
 * - An entrance that repeats the instructions of an arrival is another copy, as in an unrolled loop.
 * - An arrival that only leads to one in a loop is work that was hoisted out of that loop, and is dropped. */
#include "probes/x64/arrivals.h"

enum { LONGEST_COMPARED = 32 };

typedef struct {
    int step;
    uint32_t order;
    bool is_arrival, repeats, is_hoisted;
} Entrance;

/* What a search backwards has been through. */
enum { IS_INSIDE = 1, IS_ARRIVAL = 2, SEEN_INSIDE = 4, SEEN_OUTSIDE = 8, SEEN = SEEN_INSIDE | SEEN_OUTSIDE };

typedef struct {
    int step;
    bool has_left; /* the path has been outside the line's code */
} Visit;

typedef struct {
    const FunctionGraph *graph;
    uint8_t *marks;
    VECTOR(Entrance) entrances;
    VECTOR(Visit) visits;
} Search;

static void visit(Search *search, int step, bool has_left) {
    if (step == NO_STEP) {
        return;
    }
    has_left |= !(search->marks[step] & IS_INSIDE);
    uint8_t mark = has_left ? SEEN_OUTSIDE : SEEN_INSIDE;
    if (!(search->marks[step] & mark)) {
        search->marks[step] |= mark;
        vector_push(&search->visits, (Visit){step, has_left});
    }
}

static void visit_predecessors(Search *search, Visit from) {
    for (uint32_t i = 0; i <= search->graph->nodes.items[from.step].branch_count; i++) {
        visit(search, graph_predecessor(search->graph, from.step, i), from.has_left);
    }
}

static void start_search(Search *search, int step) {
    for (size_t i = 0; i < search->visits.count; i++) {
        search->marks[search->visits.items[i].step] &= (uint8_t)~SEEN;
    }
    search->visits.count = 0;
    visit_predecessors(search, (Visit){step, false});
}

static bool is_entry(const Search *search, int step) {
    return graph_step(search->graph, step)->rva == search->graph->walk.entry;
}

static bool is_entrance(Search *search, int step) {
    start_search(search, step);
    bool is_entered = is_entry(search, step);
    for (size_t i = 0; i < search->visits.count; i++) {
        is_entered |= search->visits.items[i].has_left;
    }
    return is_entered;
}

typedef struct {
    uint64_t mnemonics, callee;
    unsigned count;
} Shape;

static Shape shape_at(const Search *search, int step) {
    const FunctionGraph *graph = search->graph;
    Shape shape = {0};
    for (bool goes_on = true; goes_on && shape.count < LONGEST_COMPARED; step++) {
        Instruction instruction;
        uint32_t target;
        const Step *own = graph_step(graph, step);
        (void)image_decode(graph->image, own->rva, &instruction);
        shape.mnemonics = hash_mix(shape.mnemonics, instruction.info.mnemonic);
        shape.count++;
        if (!shape.callee && (own->flags & STEP_CALLS) &&
            (instruction_branch_target(&instruction, &target) ||
             instruction_memory_target(&instruction, &target))) {
            shape.callee = target;
        }
        goes_on = !(own->flags & STEP_ENDS) && (size_t)step + 1 < graph->nodes.count &&
                  (search->marks[step + 1] & IS_INSIDE);
    }
    return shape;
}

static bool are_alike(const Search *search, int first, int second) {
    enum { FEWEST_TELLING = 3 };
    Shape a = shape_at(search, first), b = shape_at(search, second);
    return a.callee == b.callee && (a.callee || (a.count >= FEWEST_TELLING && a.mnemonics == b.mnemonics));
}

static void judge(Search *search, Entrance *entrance, bool is_optimised) {
    bool is_first = is_entry(search, entrance->step);
    start_search(search, entrance->step);
    for (size_t i = 0; i < search->visits.count; i++) {
        Visit at = search->visits.items[i];
        if (at.step == entrance->step) {
            entrance->repeats |= at.has_left;
        } else if (!(search->marks[at.step] & IS_ARRIVAL)) {
            is_first |= is_entry(search, at.step);
            visit_predecessors(search, at);
        }
    }
    entrance->is_arrival = is_first || entrance->repeats;
    for (Entrance *earlier = search->entrances.items; is_optimised && earlier < entrance; earlier++) {
        if (!earlier->is_arrival || !(search->marks[earlier->step] & SEEN)) {
            continue;
        }
        bool is_copy = are_alike(search, earlier->step, entrance->step);
        entrance->is_arrival |= is_copy;
        earlier->is_hoisted |= entrance->repeats && !is_first && !is_copy && !earlier->repeats;
    }
    search->marks[entrance->step] |= entrance->is_arrival ? IS_ARRIVAL : 0;
}

static int by_order(const void *a, const void *b) {
    return COMPARE(((const Entrance *)a)->order, ((const Entrance *)b)->order);
}

void arrivals_find(const FunctionGraph *graph, const RvaRanges *code, bool is_optimised, RvaList *arrivals) {
    Search search = {graph, .marks = NEW_ARRAY(uint8_t, graph->nodes.count)};
    VECTOR(int) inside = {0};
    for (const RvaRange *range = code->items; range < code->items + code->count; range++) {
        for (uint32_t rva = range->begin; rva < MIN(range->end, graph->image->bytes.size); rva++) {
            int step = graph_find(graph, rva);
            if (step != NO_STEP && !search.marks[step]) {
                search.marks[step] = IS_INSIDE;
                vector_push(&inside, step);
            }
        }
    }
    for (size_t i = 0; i < inside.count; i++) {
        if (is_entrance(&search, inside.items[i])) {
            vector_push(&search.entrances,
                        (Entrance){.step = inside.items[i], graph->nodes.items[inside.items[i]].order});
        }
    }
    vector_sort(&search.entrances, by_order);
    size_t known = arrivals->count;
    for (size_t i = 0; i < search.entrances.count; i++) {
        judge(&search, &search.entrances.items[i], is_optimised);
    }
    for (size_t i = 0; i < search.entrances.count; i++) {
        if (search.entrances.items[i].is_arrival && !search.entrances.items[i].is_hoisted) {
            vector_push(arrivals, graph_step(graph, search.entrances.items[i].step)->rva);
        }
    }
    if (arrivals->count == known && code->count) {
        vector_push(arrivals, code->items[0].begin);
    }
    vector_free(&inside);
    vector_free(&search.entrances);
    vector_free(&search.visits);
    free(search.marks);
}
