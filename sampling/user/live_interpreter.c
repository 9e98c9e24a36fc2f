#include "sampling/user/live_interpreter.h"

#include "base/thread.h"
#include "base/units.h"
#include "sampling/user/held_memory.h"
#include "sampling/user/snapshot_stack.h"
#include "symbols/interpreter/find.h"
#include "trace/spool/interpreted.h"

/* Reading every function's code in every hold would cost several times the rest of it. So code that has
 * stayed the same is believed to do so for a further part of that time. */
enum { TRUSTED_PART = 8 };
#define LONGEST_TRUST_NS (100 * NS_PER_MS)
enum { MOST_CODES = 65536, MOST_SPOOLED = 1 << 20, FEWEST_UNREAD_TO_TELL = 20 };

typedef struct {
    InterpretedCode code;
    uint64_t hash, stamp;
    int64_t found_ns, read_ns, trusted_until_ns;
    Text text, lines; /* copies */
} KnownCode;

typedef struct {
    InterpretedThread thread;
    InterpretedStack stack;
    uint64_t entries[SNAPSHOT_MOST_FRAMES];
} ThreadFrames;

struct LiveInterpreter {
    CodeMap *code;
    SymbolSearch *search;
    ModuleIdentity module;
    uint64_t base; /* 0 until the module is found */
    Thread *finder;
    _Atomic bool has_layout;
    InterpreterLayout layout;

    HeldMemory *held;
    IntMap threads; /* id to ThreadFrames */
    IntMap codes;   /* address and context to KnownCode */
    IntMap spooled; /* made-up addresses */
    IntMap anchors; /* a place in the evaluator to the anchor's offset in its frame there */
    bool has_stack_anchors;
    bool replaces_code; /* the program has been seen to, so none of it is trusted */
    uint64_t stacks, unread_stacks;
};

static void find_layout(void *context) {
    LiveInterpreter *live = context;
    Error why = {0};
    SymbolModule *module = symbol_module_find(live->search, &live->module);
    live->has_layout = interpreter_find_layout(module, live->base, &live->layout, &why);
    if (!live->has_layout) {
        spool_note(live->code->spool, "all", "%s", why.message);
    }
    symbol_module_close(module);
}

void live_interpreter_update(LiveInterpreter *live) {
    for (size_t i = 0; live && !live->base && i < live->code->regions.count; i++) {
        const CodeRegion *region = &live->code->regions.items[i];
        if (region->is_module && interpreter_is_module(region->image.identity.path)) {
            live->module = region->image.identity;
            live->base = region->base;
            live->held = NEW(HeldMemory);
            live->finder = thread_start(find_layout, live);
        }
    }
}

LiveInterpreter *live_interpreter_open(CodeMap *code, SymbolSearch *search) {
    LiveInterpreter *live = NEW(LiveInterpreter);
    live->code = code;
    live->search = search;
    live_interpreter_update(live);
    thread_join(live->finder);
    live->finder = NULL;
    return live;
}

static void forget_codes(LiveInterpreter *live) {
    for (size_t i = 0; i < live->codes.capacity; i++) {
        KnownCode *known = live->codes.entries[i].used ? (KnownCode *)live->codes.entries[i].value : NULL;
        if (known) {
            text_free(&known->text);
            text_free(&known->lines);
            free(known);
        }
    }
    int_map_free(&live->codes);
}

void live_interpreter_close(LiveInterpreter *live) {
    if (!live) {
        return;
    }
    thread_join(live->finder);
    if (live->unread_stacks >= FEWEST_UNREAD_TO_TELL && live->unread_stacks > live->stacks / 100) {
        spool_note(live->code->spool, "all",
                   "In process %u, the interpreted functions of %s of %s stacks could not be read or placed. "
                   "Those stacks show the interpreter's own frames.",
                   live->code->pid, format_count(live->unread_stacks).text, format_count(live->stacks).text);
    }
    for (size_t i = 0; i < live->threads.capacity; i++) {
        free(live->threads.entries[i].used ? (void *)live->threads.entries[i].value : NULL);
    }
    int_map_free(&live->threads);
    forget_codes(live);
    int_map_free(&live->spooled);
    int_map_free(&live->anchors);
    held_memory_free(live->held);
    free(live);
}

static bool read_held(void *user, uint64_t address, void *out, size_t size) {
    return held_memory_read(((LiveInterpreter *)user)->held, address, out, size);
}

static bool read_copied_lines(void *user, uint64_t address, void *out, size_t size) {
    const KnownCode *known = user;
    ByteReader lines = br_at(span_of(known->lines.data, known->lines.size), address - known->code.lines);
    br_copy(&lines, out, size);
    return br_ok(&lines);
}

static bool copy_code(const InterpreterMemory *memory, KnownCode *known) {
    InterpretedName name = interpreted_name(0, &known->code, 0);
    text_truncate(&known->text, 0);
    text_truncate(&known->lines, 0);
    return interpreted_copy_text(memory, &known->code,
                                 (uint8_t *)text_extend(&known->text, interpreted_text_size(&name))) &&
           memory->read(memory->user, known->code.lines, text_extend(&known->lines, known->code.lines_size),
                        known->code.lines_size);
}

/* Such as "<string>": code that was made at run time comes and goes. */
static bool has_no_file(const KnownCode *known) {
    size_t name_size = (size_t)known->code.name.count * known->code.name.width;
    Str file = str_slice(text_str(&known->text), name_size, known->text.size);
    return str_starts_with(file, STR("<")) && !str_starts_with(file, STR("<frozen "));
}

/* Takes a read for each of the code's record, name, file and lines. */
static void read_code(LiveInterpreter *live, uint64_t address, KnownCode *known) {
    const InterpreterMemory memory = {live, read_held};
    InterpretedCode code;
    uint64_t hash = 0;
    if (!interpreter_of(&live->layout)->read_code(&live->layout, &memory, address, &code) ||
        !interpreted_code_hash(&memory, &code, &hash)) {
        known->hash = 0;
    } else if (known->hash != hash) {
        live->replaces_code |= known->hash && !has_no_file(known);
        known->code = code;
        known->found_ns = live->held->snapshot->time_ns;
        known->hash = copy_code(&memory, known) ? hash : 0;
    }
}

static bool is_trusted(const LiveInterpreter *live, const KnownCode *known) {
    return known->hash && !live->replaces_code && !has_no_file(known);
}

static const KnownCode *code_of(LiveInterpreter *live, const InterpretedFrame *frame) {
    int64_t now_ns = live->held->snapshot->time_ns;
    uint64_t *slot = int_map_slot(&live->codes, hash_mix(frame->code, frame->context));
    *slot = *slot ? *slot : (uintptr_t)NEW(KnownCode);
    KnownCode *known = (KnownCode *)*slot;
    if (known->hash && now_ns <= known->trusted_until_ns) {
        return known;
    }
    uint64_t stamp = interpreter_of(&live->layout)
                         ->stamp_code(&live->layout, &(InterpreterMemory){live, read_held}, frame->code);
    /* New code can come to have all the addresses of the old, so each time its age doubles it is read in
     * full. */
    if (stamp != known->stamp || !is_trusted(live, known) ||
        now_ns - known->read_ns >= known->read_ns - known->found_ns) {
        known->read_ns = now_ns;
        read_code(live, frame->code, known);
        known->stamp = stamp;
    }
    known->trusted_until_ns =
        now_ns +
        (is_trusted(live, known) ? MIN((now_ns - known->found_ns) / TRUSTED_PART, LONGEST_TRUST_NS) : 0);
    return known->hash ? known : NULL;
}

static bool name_frame(void *user, const InterpretedFrame *frame, uint64_t *address) {
    LiveInterpreter *live = user;
    const KnownCode *known = code_of(live, frame);
    if (!known || !interpreted_frame_has_begun(frame, &known->code)) {
        return known != NULL;
    }
    *address = interpreted_address(known->hash, frame->position);
    if (int_map_find(&live->spooled, *address)) {
        return true;
    }
    uint32_t line = 0;
    const InterpreterMemory lines = {(void *)known, read_copied_lines};
    if (!interpreter_of(&live->layout)
             ->line_at(&live->layout, &lines, &known->code, frame->position, &line)) {
        return false;
    }
    InterpretedName name = interpreted_name(*address, &known->code, line);
    spool_interpreted(live->code->spool, &name, known->text.data);
    int_map_slot(&live->spooled, *address);
    return true;
}

/* Spares the reads for the threads of a process that run no interpreted code. */
static bool may_be_evaluating(const LiveInterpreter *live, const Snapshot *snapshot) {
    uint64_t word = snapshot->frame.rip;
    for (size_t at = 0; !interpreter_evaluates_at(&live->layout, word); at += sizeof word) {
        if (at + sizeof word > snapshot->stack_size) {
            return false;
        }
        memcpy(&word, snapshot->stack + at, sizeof word);
    }
    return true;
}

static ThreadFrames *frames_of(const LiveInterpreter *live, uint32_t tid) {
    return live ? (ThreadFrames *)int_map_get(&live->threads, tid) : NULL;
}

static bool evaluates_at(const void *layout, uint64_t rip) {
    return interpreter_evaluates_at(layout, rip);
}

/* Some interpreters keep the anchor in the evaluator's native frame, which has been copied already. Whether
 * it is there, and where, depends only on the place in the evaluator. So the thread's state is read once for
 * each place. */
static void read_frames(LiveInterpreter *live, const Snapshot *snapshot, ThreadFrames *frames) {
    SnapshotFrame call = {0};
    const uint64_t *offset =
        live->has_stack_anchors &&
                snapshot_find_frame(snapshot, live->code, evaluates_at, &live->layout, &call)
            ? int_map_find(&live->anchors, call.rip)
            : NULL;
    frames->thread.anchor = offset ? call.bottom + *offset : 0;
    held_memory_begin(live->held, live->code->process, snapshot);
    interpreter_read_stack(&live->layout, &(InterpreterMemory){live, read_held}, &frames->thread, name_frame,
                           &frames->stack);
    uint64_t anchor = frames->thread.anchor;
    live->has_stack_anchors |= anchor - snapshot->frame.registers[UNWIND_RSP] < snapshot->stack_size;
    if (!offset && frames->stack.count && anchor >= call.bottom && anchor < call.top) {
        *int_map_slot(&live->anchors, call.rip) = anchor - call.bottom;
    }
}

void live_interpreter_read(LiveInterpreter *live, const HeldThread *thread, const Snapshot *snapshot) {
    if (!live || !live->has_layout) {
        return;
    }
    if (!may_be_evaluating(live, snapshot)) {
        live_interpreter_forget_thread(live, thread->tid);
        return;
    }
    ThreadFrames *frames = frames_of(live, thread->tid);
    if (!frames) {
        frames = NEW(ThreadFrames);
        frames->thread = (InterpretedThread){.block = thread->block, .tid = thread->tid};
        frames->stack = (InterpretedStack){.entries = frames->entries, .capacity = COUNT_OF(frames->entries)};
        *int_map_slot(&live->threads, thread->tid) = (uintptr_t)frames;
    }
    if (live->codes.count > MOST_CODES) {
        forget_codes(live);
    }
    if (live->spooled.count > MOST_SPOOLED) {
        int_map_free(&live->spooled);
    }
    read_frames(live, snapshot, frames);
}

uint64_t live_interpreter_hash(const LiveInterpreter *live, uint32_t tid) {
    const ThreadFrames *frames = frames_of(live, tid);
    return frames ? hash_bytes(frames->entries, frames->stack.count * sizeof *frames->entries) : 0;
}

void live_interpreter_weave(LiveInterpreter *live, SpoolSample *sample, uint64_t *addresses) {
    const ThreadFrames *frames = frames_of(live, sample->tid);
    if (!frames) {
        return;
    }
    bool truncated = sample->truncated, evaluates = false, is_woven = false;
    sample->depth = (uint32_t)interpreter_weave(&live->layout, &frames->stack, addresses, sample->depth,
                                                SNAPSHOT_MOST_FRAMES, &truncated);
    sample->truncated = truncated;
    for (size_t i = 0; i < sample->depth && !is_woven; i++) {
        evaluates |= interpreter_evaluates_at(&live->layout, addresses[i]);
        is_woven = address_is_interpreted(addresses[i]);
    }
    live->stacks += evaluates || is_woven;
    live->unread_stacks += evaluates && !is_woven;
}

void live_interpreter_forget_thread(LiveInterpreter *live, uint32_t tid) {
    ThreadFrames *frames = frames_of(live, tid);
    if (frames) {
        free(frames);
        int_map_remove(&live->threads, tid);
    }
}
