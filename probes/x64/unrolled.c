/* An optimiser goes on to simplify the copies in an unrolled loop, so they seldom look alike, and arrivals.c
 * takes the later ones for pieces of the first. But each copy keeps at least one operation, and the loop's
 * counter steps by their number, or by so many items. That is also true of a line that does the same thing
 * four times by itself, so one of two things must confirm it:
 *
 * - The line has that operation just once more in the function: in the copy for the turns that are left over.
 * - The counter steps by exactly that number, and the whole loop has each of its operations that many times.
 *
 * Only loops with no branch inside are looked at. In others, copies keep their shape. */
#include "probes/x64/unrolled.h"

enum { MOST_COPIES = 32, MOST_OPERATIONS = 512, WRITES_MEMORY = 1 << 16 };

/* One instruction of the line. */
typedef struct {
    uint32_t rva, piece; /* the second is where its run of the line's instructions begins */
    uint32_t kind;       /* its mnemonic, and whether it writes to memory */
} Operation;

typedef VECTOR(Operation) Operations;

static bool is_in(const RvaRanges *code, uint32_t rva) {
    bool found = false;
    for (size_t i = 0; i < code->count; i++) {
        found |= range_has(code->items[i], rva);
    }
    return found;
}

/* Empty for a line with more instructions than a compiler would unroll. */
static void list_operations(const FunctionGraph *graph, const RvaRanges *code, Operations *operations) {
    uint32_t piece = 0;
    for (int step = 0; (size_t)step < graph->nodes.count; step++) {
        uint32_t rva = graph_step(graph, step)->rva;
        piece = !is_in(code, rva) ? 0 : piece ? piece : rva;
        Instruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (!piece || !image_decode(graph->image, rva, &instruction) ||
            !image_decode_operands(graph->image, &instruction, operands)) {
            continue;
        }
        bool writes = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                      (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        vector_push(operations,
                    (Operation){rva, piece, instruction.info.mnemonic | (writes ? WRITES_MEMORY : 0)});
    }
    operations->count = operations->count > MOST_OPERATIONS ? 0 : operations->count;
}

/* From the target of a backward branch to the branch. Empty unless `rva` is in a loop with no other branch.
 */
static RvaRange straight_loop(const FunctionGraph *graph, uint32_t rva) {
    Transfer next = {.source = UINT32_MAX, .target = UINT32_MAX};
    uint32_t previous = 0;
    for (size_t i = 0; i < graph->walk.branches.count; i++) {
        Transfer branch = graph->walk.branches.items[i];
        int source = graph_find(graph, branch.source);
        if (source != NO_STEP && branch.target == branch.source + graph_step(graph, source)->length) {
            continue; /* it only runs on */
        }
        next = branch.source >= rva && branch.source < next.source ? branch : next;
        previous = branch.source < rva ? MAX(previous, branch.source) : previous;
    }
    return previous < next.target && next.target <= rva ? (RvaRange){next.target, next.source + 1}
                                                        : (RvaRange){0};
}

static bool has_counter(const FunctionGraph *graph, RvaRange loop, unsigned copies, unsigned largest_item) {
    bool found = false;
    for (int step = graph_find(graph, loop.begin);
         step != NO_STEP && (size_t)step < graph->nodes.count && graph_step(graph, step)->rva < loop.end;
         step++) {
        Instruction instruction;
        (void)image_decode(graph->image, graph_step(graph, step)->rva, &instruction);
        ZydisMnemonic mnemonic = instruction.info.mnemonic;
        uint64_t size = (uint64_t)llabs(instruction.info.raw.imm[0].value.s % INT32_MAX);
        found |= (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) && size &&
                 size % copies == 0 && size / copies <= largest_item;
    }
    return found;
}

/* Moving values about is what a compiler adds and drops most freely, so it shows nothing. */
static bool is_telling(uint32_t kind) {
    return kind != ZYDIS_MNEMONIC_MOV && kind != ZYDIS_MNEMONIC_LEA && kind != ZYDIS_MNEMONIC_MOVAPS &&
           kind != ZYDIS_MNEMONIC_MOVAPD && kind != ZYDIS_MNEMONIC_MOVDQA && kind != ZYDIS_MNEMONIC_NOP;
}

/* Leaves out the counter's step and test, and the branch. A line that adds four items has only one kind,
 * and very many copies are a macro's. */
static bool is_all_repeated(const FunctionGraph *graph, RvaRange loop, unsigned copies) {
    enum { LOOP_CONTROL = 3, FEWEST_KINDS = 2, MOST_BY_COMPILERS = 10 };
    Operations all = {0};
    IntMap counts = {0};
    list_operations(graph, &(RvaRanges){.items = &loop, .count = 1}, &all);
    for (size_t i = 0; i < all.count; i++) {
        *int_map_slot(&counts, all.items[i].kind) += is_telling(all.items[i].kind);
    }
    uint64_t left_over = 0, kinds = 0;
    for (size_t i = 0; i < counts.capacity; i++) {
        uint64_t count = counts.entries[i].used ? counts.entries[i].value : 0;
        left_over += count % copies;
        kinds += count >= copies;
    }
    int_map_free(&counts);
    vector_free(&all);
    return copies <= MOST_BY_COMPILERS && left_over <= LOOP_CONTROL && kinds >= FEWEST_KINDS;
}

/* Fills `copies` with where each begins, if the operations of this kind show that there are several. */
static unsigned find_copies(const FunctionGraph *graph, const Operations *operations, RvaRange loop,
                            uint32_t kind, uint32_t copies[MOST_COPIES]) {
    enum { LARGEST_ITEM = 256 };
    unsigned count = 0, elsewhere = 0;
    const Operation *previous = NULL;
    for (const Operation *own = operations->items; own < operations->items + operations->count; own++) {
        if (own->kind != kind || !range_has(loop, own->rva)) {
            elsewhere += own->kind == kind;
            continue;
        }
        if (count == MOST_COPIES) {
            return 0;
        }
        bool shares_piece = previous && previous->piece == own->piece;
        copies[count++] = shares_piece ? own->rva : own->piece;
        previous = own;
    }
    bool is_confirmed =
        count > 1 &&
        ((elsewhere == 1 && has_counter(graph, loop, count, LARGEST_ITEM)) ||
         (!elsewhere && has_counter(graph, loop, count, 1) && is_all_repeated(graph, loop, count)));
    return is_confirmed ? count : 0;
}

static void add_copies_in(const FunctionGraph *graph, const Operations *operations, RvaRange loop,
                          RvaList *arrivals) {
    uint32_t copies[MOST_COPIES], best[MOST_COPIES];
    unsigned most = 0;
    bool best_writes = false;
    /* A store is the surest sign. Of the others, an operation that some copies have lost shows too few. */
    for (const Operation *own = operations->items; own < operations->items + operations->count; own++) {
        unsigned count = range_has(loop, own->rva) && is_telling(own->kind)
                             ? find_copies(graph, operations, loop, own->kind, copies)
                             : 0;
        bool writes = own->kind & WRITES_MEMORY;
        if (count && (writes == best_writes ? count > most : writes)) {
            memcpy(best, copies, count * sizeof *copies);
            most = count;
            best_writes = writes;
        }
    }
    for (unsigned i = 1; i < most; i++) {
        vector_push(arrivals, best[i]);
    }
}

void unrolled_add_copies(const FunctionGraph *graph, const RvaRanges *code, RvaList *arrivals) {
    Operations operations = {0};
    size_t known = arrivals->count;
    for (size_t i = 0; i < known; i++) {
        RvaRange loop = straight_loop(graph, arrivals->items[i]);
        size_t in_loop = 0;
        for (size_t j = 0; j < known; j++) {
            in_loop += range_has(loop, arrivals->items[j]);
        }
        if (in_loop == 1 && !operations.count) {
            list_operations(graph, code, &operations);
        }
        if (in_loop == 1) {
            add_copies_in(graph, &operations, loop, arrivals);
        }
    }
    vector_free(&operations);
}
