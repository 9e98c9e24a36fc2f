/* A frame with a frame pointer that the PDB describes is left exactly. For any other, the PDB tells only
 * where to start searching for the return address, and a frame's unused slots hold those of earlier calls. So
 * the code is asked first, on to its `ret` and from its entry, and whatever a search finds has to fit the
 * code. */
#include "symbols/unwind/x86.h"

#include "base/memory.h"
#include "symbols/unwind/frame_pointer.h"

enum { WORD = 4, LONGEST_SEARCH = 512 };

/* What is known of the frame that is being left. */
typedef struct {
    const X86Source *source;
    const UnwindFrame *frame;
    UnwindFrame resumed; /* as the callee's return will leave it */
    uint64_t entry;      /* of its function, or 0 */
    bool has_data;
    FrameData data;
    WayOut to_return, from_entry;
    uint16_t popped; /* by its own `ret` */
} Step;

static bool follows_call(const X86Source *source, uint64_t address) {
    uint64_t target;
    return unwind_follows_call(&source->memory, address, &target);
}

static WayStart start_of(const UnwindFrame *frame) {
    return frame->at_return ? WAY_FROM_CALL : WAY_FROM_INSTRUCTION;
}

static Step begin_step(const X86Source *source, const X86Frame *at) {
    const UnwindFrame *frame = &at->frame;
    Step step = {.source = source, .frame = frame, .resumed = *frame};
    step.has_data = source->find_frame_data(source->memory.user, frame->rip - frame->at_return, &step.data);
    step.entry = source->find_entry(source->memory.user, frame->rip - frame->at_return);
    bool knows_pop = at->popped != WAY_OUT_UNKNOWN_POP;
    step.resumed.registers[UNWIND_RSP] += knows_pop ? at->popped : 0;
    step.to_return = source->find_way(source->memory.user, 0, frame->rip,
                                      frame->at_return && knows_pop ? WAY_FROM_RETURN : start_of(frame));
    step.popped = step.to_return.is_found ? step.to_return.popped : WAY_OUT_UNKNOWN_POP;
    return step;
}

/* The lowest place for the return address that a way allows. */
static uint64_t slot_by(const Step *step, const WayOut *way) {
    UnwindFrame frame = way == &step->to_return ? step->resumed : *step->frame;
    frame.registers[WAY_OUT_LOOSE_ESP] = frame.registers[UNWIND_RSP];
    return way_out_slot(way, &step->source->memory, &frame);
}

static bool leave_by(const Step *step, const WayOut *way, uint64_t slot, UnwindFrame *caller) {
    uint64_t shift = slot - slot_by(step, way);
    *caller = way == &step->to_return ? step->resumed : *step->frame;
    caller->registers[WAY_OUT_LOOSE_ESP] = caller->registers[UNWIND_RSP] + shift;
    return shift <= way->slack && way_out_apply(way, &step->source->memory, caller) &&
           follows_call(step->source, caller->rip);
}

static bool leave_by_data(const Step *step, uint64_t slot, UnwindFrame *caller) {
    *caller = *step->frame;
    return step->has_data && frame_data_apply(&step->data, &step->source->memory, slot, caller) &&
           follows_call(step->source, caller->rip);
}

static bool is_exact(const WayOut *way) {
    return way->is_found && !way->slack && !way->is_doubtful;
}

static bool has_exact_data(const Step *step) {
    return step->has_data && !frame_data_searches(&step->data);
}

typedef enum { CALL_GOES_ELSEWHERE, CALL_MAY_LEAD_HERE, CALL_LEADS_HERE } CallFit;

static CallFit fit_of_call(const Step *step, uint64_t return_address) {
    uint64_t target;
    if (!unwind_follows_call(&step->source->memory, return_address, &target)) {
        return CALL_GOES_ELSEWHERE;
    }
    if (!target || target == step->entry) {
        return target ? CALL_LEADS_HERE : CALL_MAY_LEAD_HERE;
    }
    WayOut way = step->source->find_way(step->source->memory.user, (uint32_t)target, step->frame->rip,
                                        start_of(step->frame));
    return way.is_found ? CALL_LEADS_HERE : way.is_impossible ? CALL_GOES_ELSEWHERE : CALL_MAY_LEAD_HERE;
}

/* Only the innermost frame can be in an epilog, which the PDB does not describe. */
static bool leave_exactly(const Step *step, UnwindFrame *caller) {
    return (step->frame->at_return && has_exact_data(step) && leave_by_data(step, 0, caller)) ||
           (is_exact(&step->to_return) &&
            leave_by(step, &step->to_return, slot_by(step, &step->to_return), caller) &&
            fit_of_call(step, caller->rip) != CALL_GOES_ELSEWHERE);
}

/* A return address that an earlier call left behind seldom has its own caller's where its code says. */
static bool is_believable(const Step *step, const UnwindFrame *caller) {
    if (fit_of_call(step, caller->rip) == CALL_GOES_ELSEWHERE) {
        return false;
    }
    X86Frame at = {*caller, step->popped};
    Step next = begin_step(step->source, &at);
    UnwindFrame outer;
    return !is_exact(&next.to_return) || next.to_return.registers[UNWIND_RSP].origin != UNWIND_RSP ||
           leave_exactly(&next, &outer);
}

static bool leave_by_frame_pointer(const Step *step, UnwindFrame *caller) {
    const UnwindSource *memory = &step->source->memory;
    uint64_t ebp = step->frame->registers[UNWIND_RBP];
    *caller = (UnwindFrame){.registers[UNWIND_RSP] = ebp + WORD + WORD, .at_return = true};
    if (ebp < step->frame->registers[UNWIND_RSP] || ebp % WORD ||
        !memory->read_stack(memory->user, ebp, &caller->registers[UNWIND_RBP]) ||
        !memory->read_stack(memory->user, ebp + WORD, &caller->rip)) {
        return false;
    }
    /* If this function has not set ebp, it is some caller's, and following it would skip frames. */
    CallFit fit = fit_of_call(step, caller->rip);
    return fit == CALL_LEADS_HERE ||
           (fit == CALL_MAY_LEAD_HERE && unwind_has_frame_pointer(memory, step->frame->rip));
}

static bool leave_at(const Step *step, uint64_t slot, UnwindFrame *caller) {
    bool searches = step->has_data && !has_exact_data(step);
    return (searches && step->data.has_registers && leave_by_data(step, slot, caller)) ||
           leave_by(step, &step->from_entry, slot, caller) ||
           leave_by(step, &step->to_return, slot, caller) || (searches && leave_by_data(step, slot, caller));
}

static bool fits_at(const Step *step, uint64_t slot, UnwindFrame *caller) {
    return leave_at(step, slot, caller) && is_believable(step, caller);
}

static bool leave_by_search(const Step *step, UnwindFrame *caller) {
    uint64_t esp = step->frame->registers[UNWIND_RSP], low = esp, high = 0;
    const WayOut *ways[] = {&step->from_entry, &step->to_return};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (ways[i]->is_found && ways[i]->slack) {
            low = MAX(low, slot_by(step, ways[i]));
            high = MIN(high ? high : UINT32_MAX, slot_by(step, ways[i]) + ways[i]->slack);
        }
    }
    if (step->has_data && !has_exact_data(step)) {
        low = MAX(low, frame_data_search_start(&step->data, step->frame));
        high = low + LONGEST_SEARCH;
    }
    high = MIN(high, UINT32_MAX);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        uint64_t likely = slot_by(step, ways[i]) + ways[i]->likely_slack;
        if (ways[i]->slack && likely >= low && likely <= high && fits_at(step, likely, caller)) {
            return true;
        }
    }
    /* The PDB's start is off by no more than the arguments of one call. Without it, a doubt is a cut. */
    size_t fits = 0;
    for (uint64_t slot = low; slot <= high && fits < 2; slot += WORD) {
        UnwindFrame found;
        if (fits_at(step, slot, &found)) {
            *caller = found;
            if (fits++ == 0 && (step->has_data || fit_of_call(step, found.rip) == CALL_LEADS_HERE)) {
                return true;
            }
        }
    }
    return fits == 1;
}

/* For a way that is exact if the path that it took is one that the program can take. */
static bool leave_if_believable(const Step *step, const WayOut *way, UnwindFrame *caller) {
    return way->is_found && !way->slack && leave_by(step, way, slot_by(step, way), caller) &&
           is_believable(step, caller);
}

/* A thread's first function has a frame pointer, and ends the chain with 0: for its return address, or beside
 * one that is none. */
static bool is_root(const Step *step) {
    const UnwindSource *memory = &step->source->memory;
    uint64_t ebp = step->frame->registers[UNWIND_RBP], outer_ebp, return_address;
    return step->source->is_in_ntdll(memory->user, step->frame->rip) &&
           ebp >= step->frame->registers[UNWIND_RSP] && memory->read_stack(memory->user, ebp, &outer_ebp) &&
           memory->read_stack(memory->user, ebp + WORD, &return_address) &&
           (return_address == 0 || (outer_ebp == 0 && !follows_call(step->source, return_address))) &&
           (step->frame->at_return || unwind_has_frame_pointer(memory, step->frame->rip));
}

static bool is_within_slack(const Step *step, const UnwindFrame *caller) {
    const WayOut *way = &step->to_return;
    return !way->is_found || !way->slack || way->is_doubtful ||
           caller->registers[UNWIND_RSP] - WORD - slot_by(step, way) <= way->slack;
}

static X86Step leave(Step *step, UnwindFrame *caller) {
    const X86Source *source = step->source;
    const UnwindFrame *frame = step->frame;
    X86Step found = step->has_data ? X86_STEP_KNOWN : X86_STEP_GUESSED;
    if (leave_exactly(step, caller)) {
        return found;
    }
    if (step->entry) {
        step->from_entry = source->find_way(source->memory.user, step->entry, frame->rip, start_of(frame));
    }
    if (leave_if_believable(step, &step->from_entry, caller) ||
        leave_if_believable(step, &step->to_return, caller) ||
        (has_exact_data(step) && leave_by_data(step, 0, caller))) {
        return found;
    }
    if (!step->has_data && !step->from_entry.is_found && leave_by_frame_pointer(step, caller) &&
        is_within_slack(step, caller)) {
        return X86_STEP_GUESSED;
    }
    if (leave_by_search(step, caller)) {
        bool is_sure = step->has_data &&
                       (caller->registers[UNWIND_RSP] == frame_data_search_start(&step->data, frame) + WORD ||
                        fit_of_call(step, caller->rip) == CALL_LEADS_HERE);
        return is_sure ? X86_STEP_KNOWN : X86_STEP_GUESSED;
    }
    return is_root(step) ? X86_STEP_AT_ROOT : X86_STEP_FAILED;
}

X86Step x86_step(const X86Source *source, X86Frame *frame) {
    Step step = begin_step(source, frame);
    UnwindFrame caller;
    X86Step result = leave(&step, &caller);
    if (result == X86_STEP_KNOWN || result == X86_STEP_GUESSED) {
        *frame = (X86Frame){caller, step.popped};
    }
    return result;
}
