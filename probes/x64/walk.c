/* Each instruction is visited once, with the state of the first path to reach it: compiled code has one
 * stack depth at each instruction. Switch tables are read once nothing else is left, since what has been
 * seen by then helps to tell where a table ends. */
#include "probes/x64/walk.h"

enum { MOST_INSTRUCTIONS = 1 << 18, MOST_CASES = 1 << 14, MOST_CASE_DISTANCE = 1 << 20 };

static const char UNSEEN_JUMP[] = "it jumps to an address that is worked out as it runs";

/* What the instructions so far say about a switch that may come. MSVC's tables hold RVAs, and are named by
 * a displacement from the image's base. Clang's and GCC's hold distances from the table, loaded by lea. */
typedef struct {
    uint32_t addresses[UNWIND_REGISTER_COUNT]; /* the last RIP-relative lea into each register */
    uint32_t table;
    bool holds_rvas;
    uint32_t index_table;     /* MSVC's bytes that choose among a table's entries; they follow the table */
    uint32_t compared, cases; /* from a comparison with a constant, and the branch on it; else 0 */
    uint32_t jump;            /* the indirect jump itself */
    bool is_declared_tail_call;
} SwitchClues;

struct Path {
    uint32_t rva;
    StackState stack;
    SwitchClues clues;
};

static bool was_seen(const Walk *walk, uint32_t rva) {
    return walk->seen[rva >> 3] >> (rva & 7) & 1;
}

static void mark_seen(Walk *walk, uint32_t rva) {
    walk->seen[rva >> 3] |= (uint8_t)(1U << (rva & 7));
    vector_push(&walk->marked, rva);
}

static unsigned extended(unsigned number, unsigned rex_bit) {
    return number | rex_bit << 3;
}

static void gather_clues(const Instruction *instruction, SwitchClues *clues) {
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedInstructionRaw *raw = &info->raw;
    uint32_t target;
    if (info->mnemonic == ZYDIS_MNEMONIC_LEA && instruction_memory_target(instruction, &target)) {
        clues->addresses[extended(raw->modrm.reg, raw->rex.R)] = target;
    } else if (info->mnemonic == ZYDIS_MNEMONIC_CMP) {
        clues->compared =
            raw->imm[0].size && raw->imm[0].value.u < MOST_CASES ? (uint32_t)raw->imm[0].value.u + 1 : 0;
    } else if (info->meta.category == ZYDIS_CATEGORY_COND_BR) {
        bool bounds = info->mnemonic == ZYDIS_MNEMONIC_JNBE || info->mnemonic == ZYDIS_MNEMONIC_JBE;
        clues->cases = bounds ? clues->compared : 0;
        clues->compared = 0;
    } else if (info->opcode == 0x8B && raw->modrm.mod == 2 && raw->sib.scale == 2 && !raw->rex.W) {
        clues->table = (uint32_t)raw->disp.value;
        clues->holds_rvas = true;
    } else if (info->mnemonic == ZYDIS_MNEMONIC_MOVZX && raw->modrm.mod == 2) {
        clues->index_table = (uint32_t)raw->disp.value;
    } else if (info->mnemonic == ZYDIS_MNEMONIC_ADD && raw->modrm.mod == 3 && !raw->imm[0].size &&
               !clues->holds_rvas) {
        bool from_rm = info->opcode == 0x03;
        clues->table = clues->addresses[from_rm ? extended(raw->modrm.rm, raw->rex.B)
                                                : extended(raw->modrm.reg, raw->rex.R)];
    }
}

static bool starts_function(const CodeImage *image, uint32_t rva) {
    FrameState frame;
    frame_at(image, rva, &frame);
    return frame.described ? frame.range.begin == rva && !frame.fragment : image_symbol_starts(image, rva);
}

/* Windows may rewrite `jmp [pointer]` at load time into `mov r10, [pointer]` and a direct jump. */
static void note_optimised_import(Walk *walk, const CodeImage *image, uint32_t jump) {
    enum { LOAD_SIZE = 7 };
    ByteReader load = br_at(image->bytes, (uint64_t)jump - LOAD_SIZE);
    ByteSpan opcode = br_bytes(&load, 3);
    if (br_ok(&load) && memcmp(opcode.data, "\x4C\x8B\x15", opcode.size) == 0) {
        vector_push(&walk->tail_imports, jump + br_u32(&load));
    }
}

/* Takes note of a branch, and says whether the walk goes on at its target. */
static bool follow_branch(Walk *walk, const CodeImage *image, const Path *path, uint32_t source,
                          uint32_t target) {
    bool frameless = stack_depth(&path->stack) == 0;
    if (!image_is_code(image, target)) { /* another tool's hook, or a direct jump to an import */
        note_optimised_import(walk, image, source);
        walk->use.jumps_away = true;
        return false;
    }
    if (target == walk->entry && path->stack.had_frame) {
        if (!frameless) {
            stack_doubt(&walk->use, "it jumps to its own start with its frame in place");
        }
        return false;
    }
    if (frameless && !range_has(walk->extent, target) && starts_function(image, target)) {
        stack_note_handover(&path->stack, &walk->use);
        vector_push(&walk->tail_calls, target);
        return false;
    }
    vector_push(&walk->branches, (Transfer){source, target, stack_depth(&path->stack)});
    if (target - walk->entry < WALK_WINDOW) {
        vector_push(&walk->edges, (Edge){source, target});
    }
    return !was_seen(walk, target);
}

static void push_path(Walk *walk, const Path *from, uint32_t rva) {
    vector_push(&walk->paths, *from);
    vector_last(&walk->paths)->rva = rva;
}

/* Compilers mark an indirect tail call with REX.W, as the unwinder requires, and an import is in another
 * module. Either way the target keeps the ABI. Any other jump may lead to code that knows this frame. */
static bool is_declared_tail_call(const CodeImage *image, const Instruction *instruction) {
    PeRange imports = image->pe.directories[PE_DIRECTORY_IAT];
    uint32_t pointer;
    return instruction->info.raw.rex.W ||
           (instruction_memory_target(instruction, &pointer) && pointer - imports.rva < imports.size);
}

static void note_indirect_jump(Walk *walk, const CodeImage *image, const Instruction *instruction,
                               Path *path) {
    uint32_t pointer;
    if (instruction->info.raw.modrm.mod == 3 && path->clues.table) {
        path->clues.jump = instruction->rva;
        path->clues.is_declared_tail_call = is_declared_tail_call(image, instruction);
        if (path->clues.cases || path->clues.holds_rvas) {
            vector_push(&walk->switches, *path);
        } else {
            vector_push(&walk->open_switches, *path);
        }
        return;
    }
    walk->use.jumps_away = true;
    stack_note_handover(&path->stack, &walk->use);
    if (stack_depth(&path->stack) != 0 || !is_declared_tail_call(image, instruction)) {
        stack_doubt(&walk->use, UNSEEN_JUMP);
    }
    if (instruction_memory_target(instruction, &pointer)) {
        vector_push(&walk->tail_imports, pointer);
    }
}

static bool is_trap(const ZydisDecodedInstruction *info) {
    enum { FAST_FAIL = 0x29 };
    return info->mnemonic == ZYDIS_MNEMONIC_INT3 || info->mnemonic == ZYDIS_MNEMONIC_UD2 ||
           info->mnemonic == ZYDIS_MNEMONIC_HLT ||
           (info->mnemonic == ZYDIS_MNEMONIC_INT && info->raw.imm[0].value.u == FAST_FAIL);
}

/* Queues what the instruction leads to, other than the next one, and returns its step's flags. */
static uint8_t follow_flow(Walk *walk, const CodeImage *image, const Instruction *instruction, Path *path) {
    ZydisInstructionCategory category = instruction->info.meta.category;
    uint8_t flags = category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET ? STEP_ENDS : 0;
    uint32_t target;
    if (category == ZYDIS_CATEGORY_CALL) {
        path->clues.cases = 0;
        flags = STEP_CALLS;
        if (instruction_branch_target(instruction, &target) && image_is_code(image, target)) {
            vector_push(&walk->calls, (Transfer){instruction->rva, target, -path->stack.offsets[UNWIND_RSP]});
        }
    } else if (category == ZYDIS_CATEGORY_RET) {
        flags |= STEP_RETURNS;
    } else if (instruction_branch_target(instruction, &target)) {
        path->clues.table = 0;
        path->clues.holds_rvas = false;
        flags |= target == walk->entry && !path->stack.had_frame ? STEP_LOOPS : 0;
        if (follow_branch(walk, image, path, instruction->rva, target)) {
            push_path(walk, path, target);
        }
    } else if (instruction->info.mnemonic == ZYDIS_MNEMONIC_JMP) {
        flags |= STEP_INDIRECT_JUMP;
        note_indirect_jump(walk, image, instruction, path);
    } else if (is_trap(&instruction->info)) {
        flags = STEP_ENDS;
        if (range_has(walk->extent, path->rva)) { /* a breakpoint can be continued from */
            vector_push(&walk->guesses, *path);
        }
    }
    return flags;
}

/* Whether a path that has run up to `limit`, where other code begins, goes on in this function. */
static bool falls_through(Walk *walk, const CodeImage *image, const Path *path, uint32_t *limit) {
    FrameState frame;
    SymbolFunction next;
    frame_at(image, path->rva, &frame);
    bool frameless = stack_depth(&path->stack) == 0;
    if (frame.described && frame.range.begin == path->rva && !frame.chained && !frameless) {
        return false; /* the last call never returns */
    }
    /* In assembly, a function's unwind data may begin after its entry, so only a name shows another. */
    if (symbol_function_at(image->module, path->rva, &next) && next.name && next.rva == path->rva &&
        next.kind != SYMBOL_FRAGMENT) {
        if (frameless) {
            stack_note_handover(&path->stack, &walk->use);
            vector_push(&walk->tail_calls, path->rva);
        } else if (!frame.described) {
            stack_doubt(&walk->use, "it runs on into another function with its frame in place");
            walk->use.jumps_away = true;
        }
        return false;
    }
    *limit = image_next_start(image, path->rva);
    return true;
}

static void walk_path(Walk *walk, const CodeImage *image, Path path, bool guessed) {
    uint32_t limit = range_has(walk->extent, path.rva) ? walk->extent.end : image_next_start(image, path.rva);
    Instruction instruction;
    while (path.rva < image->bytes.size && !was_seen(walk, path.rva)) {
        if (!image_decode(image, path.rva, &instruction) || walk->marked.count > MOST_INSTRUCTIONS) {
            walk->met_data |= !guessed && walk->marked.count <= MOST_INSTRUCTIONS;
            walk->use.hands_on = true;
            walk->use.leaves_oddly = true;
            stack_doubt(&walk->use, "not all of its code can be read");
            return;
        }
        walk->met_data |= !guessed && instruction_is_implausible(&instruction);
        mark_seen(walk, path.rva);
        Step step = {path.rva, stack_depth(&path.stack), 0, instruction.info.length, 0};
        stack_step(image, &instruction, &path.stack, &walk->use);
        gather_clues(&instruction, &path.clues);
        path.rva += step.length;
        step.depth_after = stack_depth(&path.stack);
        step.flags = follow_flow(walk, image, &instruction, &path);
        vector_push(&walk->all_steps, step);
        if (step.rva - walk->entry < WALK_WINDOW && !guessed) {
            walk->steps[step.rva - walk->entry] = step;
            walk->steps_used = MAX(walk->steps_used, step.rva - walk->entry + 1);
        }
        if ((step.flags & STEP_ENDS) || (path.rva >= limit && !falls_through(walk, image, &path, &limit))) {
            return;
        }
        if (path.rva < image->bytes.size && was_seen(walk, path.rva)) {
            vector_push(&walk->branches, (Transfer){step.rva, path.rva, step.depth_after});
        }
    }
}

static bool is_other_table(const Walk *walk, uint32_t rva) {
    for (size_t i = 0; i < walk->switches.count; i++) {
        const SwitchClues *clues = &walk->switches.items[i].clues;
        if (clues->table == rva || clues->index_table == rva) {
            return true;
        }
    }
    return false;
}

static bool may_be_case(const Walk *walk, const CodeImage *image, const Path *path, uint32_t target) {
    if (range_has(walk->extent, target)) {
        return true;
    }
    FrameState frame;
    frame_at(image, target, &frame);
    return frame.described ? frame.fragment
                           : image_is_code(image, target) && stack_depth(&path->stack) == 0 &&
                                 (path->clues.holds_rvas ||
                                  (!walk->extent.end && target - walk->entry < MOST_CASE_DISTANCE));
}

static void read_switch(Walk *walk, const CodeImage *image, Path path) {
    SwitchClues clues = path.clues;
    ByteReader reader = br_at(image->bytes, clues.table);
    uint32_t count = 0;
    for (; count < (clues.cases ? clues.cases : MOST_CASES); count++) {
        uint32_t at = (uint32_t)reader.pos, target = br_u32(&reader) + (clues.holds_rvas ? 0 : clues.table);
        if (!br_ok(&reader) || (count && is_other_table(walk, at)) ||
            !may_be_case(walk, image, &path, target)) {
            break;
        }
        mark_seen(walk, at);
        if (follow_branch(walk, image, &path, clues.jump, target)) {
            push_path(walk, &path, target);
            vector_last(&walk->paths)->clues.table = vector_last(&walk->paths)->clues.cases = 0;
            vector_last(&walk->paths)->clues.holds_rvas = false;
        }
    }
    if (count == 0) {
        walk->use.jumps_away = true;
        if (stack_depth(&path.stack) != 0 || !clues.is_declared_tail_call) {
            stack_doubt(&walk->use, UNSEEN_JUMP);
        }
    }
}

static void walk_paths(Walk *walk, const CodeImage *image, bool guessed) {
    size_t switches_read = 0;
    while (walk->paths.count || switches_read < walk->switches.count) {
        if (walk->paths.count) {
            walk_path(walk, image, walk->paths.items[--walk->paths.count], guessed);
        } else {
            read_switch(walk, image, walk->switches.items[switches_read++]);
        }
    }
    walk->switches.count = 0;
}

/* A table of unknown length may seem to lead to any bytes at all. What is found there is no fact, but it
 * is enough to cast doubt on the function. */
static void walk_open_switches(Walk *walk, const CodeImage *image) {
    const char *must_jump = walk->use.must_jump;
    size_t tail_calls = walk->tail_calls.count;
    while (walk->open_switches.count) {
        while (walk->open_switches.count) {
            vector_push(&walk->switches, *vector_last(&walk->open_switches));
            walk->open_switches.count--;
        }
        walk_paths(walk, image, true);
    }
    stack_doubt(&walk->use, walk->use.must_jump);
    walk->use.must_jump = must_jump;
    if (walk->tail_calls.count > tail_calls) {
        stack_doubt(&walk->use, UNSEEN_JUMP);
        walk->use.jumps_away = true;
    }
    walk->tail_calls.count = tail_calls;
}

/* What follows a trap is seldom code, so it adds to the arguments that may be used and to nothing else. */
static void walk_past_traps(Walk *walk, const CodeImage *image) {
    StackUse before = walk->use;
    size_t tail_calls = walk->tail_calls.count, steps = walk->all_steps.count, calls = walk->calls.count;
    size_t branches = walk->branches.count;
    while (walk->guesses.count) {
        walk_path(walk, image, walk->guesses.items[--walk->guesses.count], true);
        walk_paths(walk, image, true);
        walk_open_switches(walk, image);
    }
    before.highest = walk->use.highest;
    before.home_written = walk->use.home_written;
    before.hands_on |= walk->use.hands_on || walk->use.takes_address > before.takes_address ||
                       walk->use.jumps_away > before.jumps_away || walk->tail_calls.count > tail_calls;
    walk->use = before;
    walk->tail_calls.count = tail_calls;
    walk->all_steps.count = steps;
    walk->calls.count = calls;
    for (size_t i = branches; i < walk->branches.count; i++) {
        walk->branches.items[i].depth = FRAME_DEPTH_UNKNOWN;
    }
}

static void walk_guesses(Walk *walk, const CodeImage *image) {
    size_t edges = walk->edges.count;
    walk_open_switches(walk, image);
    walk_past_traps(walk, image);
    for (size_t i = edges; i < walk->edges.count; i++) {
        if (walk_step_at(walk, walk->edges.items[i].source)) {
            walk->edges.items[edges++] = walk->edges.items[i];
        }
    }
    walk->edges.count = edges;
}

static void reset(Walk *walk, const CodeImage *image, uint32_t entry) {
    if (!walk->seen) {
        walk->seen = NEW_ARRAY(uint8_t, image->bytes.size / 8 + 1);
    }
    for (size_t i = 0; i < walk->marked.count; i++) {
        walk->seen[walk->marked.items[i] >> 3] = 0;
    }
    memset(walk->steps, 0, walk->steps_used * sizeof(Step));
    walk->marked.count = walk->edges.count = walk->tail_calls.count = walk->tail_imports.count = 0;
    walk->all_steps.count = walk->branches.count = walk->calls.count = walk->steps_used = 0;
    walk->met_data = false;
    walk->entry = entry;
}

void walk_function(Walk *walk, const CodeImage *image, uint32_t entry) {
    reset(walk, image, entry);
    FrameState frame;
    frame_at(image, entry, &frame);
    walk->extent = frame.described ? (RvaRange){entry, frame.range.end} : image_symbol_extent(image, entry);
    walk->use = (StackUse){.has_frame_register = frame.has_frame_register};
    vector_push(&walk->paths, (Path){.rva = entry, .stack = stack_at_entry()});
    walk_paths(walk, image, false);
    walk_guesses(walk, image);
}

static int by_rva(const void *a, const void *b) {
    return COMPARE(((const Step *)a)->rva, ((const Step *)b)->rva);
}

void walk_sort_steps(Walk *walk) {
    vector_sort(&walk->all_steps, by_rva);
}

const Step *steps_find(const Step *steps, size_t count, uint32_t rva) {
    return count ? bsearch(&(Step){.rva = rva}, steps, count, sizeof(Step), by_rva) : NULL;
}

const Step *walk_find_step(const Walk *walk, uint32_t rva) {
    return steps_find(walk->all_steps.items, walk->all_steps.count, rva);
}

void walk_free(Walk *walk) {
    vector_free(&walk->all_steps);
    vector_free(&walk->branches);
    vector_free(&walk->calls);
    vector_free(&walk->edges);
    vector_free(&walk->tail_calls);
    vector_free(&walk->tail_imports);
    vector_free(&walk->marked);
    vector_free(&walk->paths);
    vector_free(&walk->switches);
    vector_free(&walk->open_switches);
    vector_free(&walk->guesses);
    free(walk->seen);
}
