/* LLVM may replace a field that a loop steps by a counter of its own, which differs from it by a constant or
 * runs the other way. For a whole variable it then gives no place, but for a field it names the counter's
 * register. So a piece of LLVM's is dropped if it may be a loop's counter. */
#include "probes/points/variables.h"

#include "probes/x64/graph.h"

enum { STEPS_MEMORY = 1 << LOCATION_RIP };

/* A bit for the general register to which the instruction adds, or STEPS_MEMORY if that is in the frame. */
static uint32_t what_is_stepped(const CodeImage *image, uint32_t rva) {
    Instruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!image_decode(image, rva, &instruction) || !image_decode_operands(image, &instruction, operands)) {
        return 0;
    }
    ZydisMnemonic name = instruction.info.mnemonic;
    bool adds = name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB || name == ZYDIS_MNEMONIC_INC ||
                name == ZYDIS_MNEMONIC_DEC;
    if (adds && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return STEPS_MEMORY;
    }
    ZydisRegister stepped = adds                         ? operands[0].reg.value
                            : name == ZYDIS_MNEMONIC_LEA ? operands[1].mem.base
                                                         : ZYDIS_REGISTER_NONE;
    stepped = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, stepped);
    /* A counter may be kept in the frame, and only loaded to be stepped. */
    return ZydisRegisterGetClass(stepped) == ZYDIS_REGCLASS_GPR64
               ? STEPS_MEMORY | 1u << (stepped - ZYDIS_REGISTER_RAX)
               : 0;
}

static uint32_t stepped_in_loops(const FunctionGraph *graph) {
    RvaRange loops = {UINT32_MAX, 0};
    uint32_t stepped = 0;
    for (size_t i = 0; i < graph->walk.branches.count; i++) {
        Transfer branch = graph->walk.branches.items[i];
        if (branch.target <= branch.source) {
            loops = (RvaRange){MIN(loops.begin, branch.target), MAX(loops.end, branch.source)};
        }
    }
    for (int step = 0; (size_t)step < graph->nodes.count; step++) {
        uint32_t rva = graph_step(graph, step)->rva;
        stepped |= range_has(loops, rva) ? what_is_stepped(graph->image, rva) : 0;
    }
    return stepped;
}

static void drop_counters(uint32_t stepped, Arena *arena, SymbolVariable *variable) {
    SymbolPiece *kept = ARENA_ARRAY(arena, SymbolPiece, variable->piece_count);
    uint32_t count = 0;
    for (size_t i = 0; i < variable->piece_count; i++) {
        SymbolLocation place = variable->pieces[i].location;
        uint32_t bit = place.kind == LOCATION_MEMORY ? STEPS_MEMORY
                       : place.base < LOCATION_RIP   ? 1u << place.base
                                                     : 0;
        if (!(stepped & bit)) {
            kept[count++] = variable->pieces[i];
        }
    }
    variable->pieces = kept;
    variable->piece_count = count;
}

void point_variables(const PointModule *module, const SymbolPlace *place, Arena *arena,
                     SymbolVariableList *variables) {
    size_t first = variables->count;
    symbol_variables_at(module->symbols, place, variables);
    for (size_t i = first; i < variables->count; i++) {
        if (variables->items[i].has_pieces_of_llvm) {
            const FunctionGraph *graph =
                module->survey ? prologue_survey_graph(module->survey, place->function.rva) : NULL;
            drop_counters(graph ? stepped_in_loops(graph) : UINT32_MAX, arena, &variables->items[i]);
        }
    }
}
