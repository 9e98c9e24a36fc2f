/* interpreter.h: reads the frames of an interpreted language from a thread that is not running, and puts them
 * among its native ones. The sampler uses this from outside and the agent from inside, so it calls no library
 * and allocates nothing. The memory is not trusted, and may be caught half-way through a change.
 *
 * An interpreter has one native function that runs its code, the *evaluator*. A *run* is the frames that one
 * call of the evaluator is running. In a stack, an interpreted frame is a made-up address that no code can
 * have; trace/spool/interpreted.h gives it a name.
 *
 * Another interpreter needs a kind and a layout here, an Interpreter, and a finder in find.c. */
#ifndef SYMBOLS_INTERPRETER_INTERPRETER_H
#define SYMBOLS_INTERPRETER_INTERPRETER_H

#include "base/map.h"
#include "symbols/interpreter/cpython_layout.h"

enum { INTERPRETER_MOST_RANGES = 16, INTERPRETER_LONGEST_TEXT = 1024, INTERPRETER_END_OF_RUN = 0 };

typedef enum { INTERPRETER_NONE, INTERPRETER_CPYTHON, INTERPRETER_KIND_COUNT } InterpreterKind;

/* All that reading needs to know about one loaded interpreter. It can be copied into another process. */
typedef struct {
    uint32_t kind, range_count;
    uint64_t base; /* of its module */
    struct {
        uint32_t rva, size;
    } evaluator[INTERPRETER_MOST_RANGES]; /* an optimiser splits it */
    union {
        CPythonLayout cpython;
    };
} InterpreterLayout;

typedef struct {
    void *user;
    bool (*read)(void *user, uint64_t address, void *out, size_t size);
} InterpreterMemory;

typedef struct {
    uint64_t address;
    uint32_t count, width; /* characters, and the bytes of each: 1, 2 or 4 */
} InterpretedText;

/* One function's compiled code. */
typedef struct {
    InterpretedText name, file;
    uint64_t lines; /* the address of its table of lines */
    uint32_t lines_size, first_line;
    uint32_t first_position; /* before this, a frame is not yet part of the program's stack */
    bool has_plain_name;     /* without the classes and functions that it is in */
} InterpretedCode;

typedef struct {
    uint64_t code;    /* 0 for a frame that is only the interpreter's bookkeeping */
    uint64_t context; /* tells most code from other code that comes to lie at the same address */
    int64_t position; /* in the code */
    bool ends_run;    /* it is the outermost of its run */
    uint64_t caller;  /* 0 at the root */
} InterpretedFrame;

typedef struct {
    uint64_t block; /* its TEB */
    uint32_t tid;
    uint64_t state; /* where the interpreter's record of it was last found, which saves a search; else 0 */
    /* The address of the pointer to its innermost frame. A caller that does not know it gives 0. */
    uint64_t anchor;
} InterpretedThread;

/* Each fails on what does not look right. */
typedef struct {
    /* 0 if the thread runs no interpreted code. */
    uint64_t (*find_anchor)(const InterpreterLayout *, const InterpreterMemory *, InterpretedThread *);
    bool (*read_frame)(const InterpreterLayout *, const InterpreterMemory *, uint64_t, InterpretedFrame *);
    bool (*read_code)(const InterpreterLayout *, const InterpreterMemory *, uint64_t, InterpretedCode *);
    /* Reads only the code's own record, and changes when that points to another name, file or table of lines.
     */
    uint64_t (*stamp_code)(const InterpreterLayout *, const InterpreterMemory *, uint64_t);
    /* Reads only the table of lines. `line` is 0 for an instruction that has none. */
    bool (*line_at)(const InterpreterLayout *, const InterpreterMemory *, const InterpretedCode *,
                    int64_t position, uint32_t *line);
} Interpreter;

extern const Interpreter cpython_interpreter;

/* NULL if the layout is empty. */
const Interpreter *interpreter_of(const InterpreterLayout *layout);
bool interpreter_evaluates_at(const InterpreterLayout *layout, uint64_t address);

/* Of the code's name, file and lines, so that it is the same for the same function. */
bool interpreted_code_hash(const InterpreterMemory *memory, const InterpretedCode *code, uint64_t *hash);

/* The top two bits are 10, which no x64 address has. */
static inline uint64_t interpreted_address(uint64_t code_hash, int64_t position) {
    return hash_mix(code_hash, (uint64_t)position) >> 2 | UINT64_C(2) << 62;
}

static inline bool address_is_interpreted(uint64_t address) {
    return address >> 62 == 2;
}

static inline bool interpreted_frame_has_begun(const InterpretedFrame *frame, const InterpretedCode *code) {
    return !code->first_position || frame->position >= code->first_position;
}

/* Leaf first: made-up addresses, and INTERPRETER_END_OF_RUN after each run. One that is too deep for its
 * capacity has a gap, as a FrameList does. */
typedef struct {
    uint64_t *entries;
    size_t count, capacity;
    bool is_cut;
} InterpretedStack;

/* Sets the frame's made-up address, or leaves it 0 to skip the frame. False if the frame is not sound. */
typedef bool InterpretedNamer(void *user, const InterpretedFrame *frame, uint64_t *address);

/* Leaves the stack empty unless all of it is sound. `name` gets the memory's `user`. */
void interpreter_read_stack(const InterpreterLayout *layout, const InterpreterMemory *memory,
                            InterpretedThread *thread, InterpretedNamer *name, InterpretedStack *stack);

/* Puts each run above its call of the evaluator in `addresses`, and returns their new count. Adds nothing
 * if the two stacks do not fit together. A result that is too deep keeps its root, beyond a gap. */
size_t interpreter_weave(const InterpreterLayout *layout, const InterpretedStack *stack, uint64_t *addresses,
                         size_t count, size_t capacity, bool *truncated);

#endif
