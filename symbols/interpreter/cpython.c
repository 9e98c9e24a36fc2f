/* CPython 3.8 to 3.13. A position is an offset in bytes from a code object's first instruction. */
#include "symbols/interpreter/interpreter.h"

#include "base/memory.h"

enum {
    TEB_TLS_SLOTS = 0x1480,
    TEB_MORE_TLS_SLOTS = 0x1780, /* a pointer to them */
    TLS_SLOTS = 64,
    MOST_TLS_SLOTS = 1088,
    INSTRUCTION_SIZE = 2,
    LARGEST_CODE = 1 << 26,
    LARGEST_LINE_TABLE = 1 << 22
};

/* After one failure every read gives 0. */
typedef struct {
    const InterpreterMemory *memory;
    bool failed;
} Reader;

static uint64_t number_at(Reader *reader, uint64_t address, size_t size) {
    uint64_t value = 0;
    reader->failed = reader->failed || !reader->memory->read(reader->memory->user, address, &value, size);
    return reader->failed ? 0 : value;
}

static uint64_t pointer_at(Reader *reader, uint64_t address) {
    return number_at(reader, address, sizeof(uint64_t));
}

static int32_t int_at(Reader *reader, uint64_t address) {
    return (int32_t)number_at(reader, address, sizeof(int32_t));
}

/* 0 unless the state is this thread's, and has a frame. */
static uint64_t anchor_of_state(const CPythonLayout *python, const InterpreterMemory *memory,
                                const InterpretedThread *thread) {
    Reader reader = {memory, !thread->state};
    if ((uint32_t)int_at(&reader, thread->state + python->state_tid) != thread->tid) {
        return 0;
    }
    uint64_t anchor = thread->state + python->state_frame;
    if (python->style == CPYTHON_3_11 || python->style == CPYTHON_3_12) {
        anchor = pointer_at(&reader, anchor) + python->cframe_frame;
    }
    return pointer_at(&reader, anchor) ? anchor : 0;
}

static uint64_t find_anchor(const InterpreterLayout *layout, const InterpreterMemory *memory,
                            InterpretedThread *thread) {
    uint64_t anchor = anchor_of_state(&layout->cpython, memory, thread);
    if (anchor) {
        return anchor;
    }
    Reader reader = {memory, false};
    uint64_t key = (uint32_t)int_at(&reader, layout->base + layout->cpython.state_key);
    uint64_t slot = key < TLS_SLOTS
                        ? thread->block + TEB_TLS_SLOTS + key * 8
                        : pointer_at(&reader, thread->block + TEB_MORE_TLS_SLOTS) + (key - TLS_SLOTS) * 8;
    thread->state = key < MOST_TLS_SLOTS && slot > MOST_TLS_SLOTS * 8 ? pointer_at(&reader, slot) : 0;
    return anchor_of_state(&layout->cpython, memory, thread);
}

static bool read_frame(const InterpreterLayout *layout, const InterpreterMemory *memory, uint64_t address,
                       InterpretedFrame *frame) {
    const CPythonLayout *python = &layout->cpython;
    Reader reader = {memory, address % 8 != 0};
    *frame = (InterpretedFrame){.caller = pointer_at(&reader, address + python->frame_caller)};
    if (python->style >= CPYTHON_3_12 &&
        number_at(&reader, address + python->frame_owner, 1) == python->owned_by_c_stack) {
        frame->ends_run = true;
        return !reader.failed;
    }
    frame->code = pointer_at(&reader, address + python->frame_code);
    frame->context = pointer_at(&reader, address + python->frame_globals);
    if (python->style >= CPYTHON_3_11) {
        frame->position = (int64_t)(pointer_at(&reader, address + python->frame_position) - frame->code -
                                    python->code_instructions);
        frame->ends_run =
            python->style == CPYTHON_3_11 && number_at(&reader, address + python->frame_is_entry, 1);
    } else {
        frame->position = (int64_t)int_at(&reader, address + python->frame_position) *
                          (python->style == CPYTHON_3_10 ? INSTRUCTION_SIZE : 1);
        frame->ends_run = true;
    }
    return !reader.failed && frame->code && frame->position >= -INSTRUCTION_SIZE &&
           frame->position < LARGEST_CODE;
}

/* Names that the compiler makes are all compact: their characters follow the header. */
static InterpretedText text_at(const InterpreterLayout *layout, Reader *reader, uint64_t field) {
    const CPythonLayout *python = &layout->cpython;
    uint64_t object = pointer_at(reader, field);
    reader->failed |= pointer_at(reader, object + python->object_type) != layout->base + python->text_type;
    uint64_t length = pointer_at(reader, object + python->text_length);
    uint32_t flags = (uint32_t)int_at(reader, object + python->text_flags);
    uint32_t width = flags >> python->kind_bit % 32 & 7;
    reader->failed |= !(flags >> python->compact_bit % 32 & 1) || (width != 1 && width != 2 && width != 4);
    bool is_ascii = flags >> python->ascii_bit % 32 & 1;
    return (InterpretedText){object + (is_ascii ? python->ascii_data : python->wide_data),
                             (uint32_t)MIN(length, INTERPRETER_LONGEST_TEXT), width};
}

static bool read_code(const InterpreterLayout *layout, const InterpreterMemory *memory, uint64_t address,
                      InterpretedCode *code) {
    const CPythonLayout *python = &layout->cpython;
    Reader reader = {memory, false};
    if (pointer_at(&reader, address + python->object_type) != layout->base + python->code_type) {
        return false;
    }
    uint64_t lines = pointer_at(&reader, address + python->code_lines);
    uint64_t lines_size = pointer_at(&reader, lines + python->object_size);
    code->lines = lines + python->bytes_data;
    code->lines_size = (uint32_t)lines_size;
    code->first_line = (uint32_t)int_at(&reader, address + python->code_first_line);
    code->first_position =
        python->style >= CPYTHON_3_11
            ? (uint32_t)int_at(&reader, address + python->code_first_traceable) * INSTRUCTION_SIZE
            : 0;
    code->has_plain_name = python->style < CPYTHON_3_11;
    code->name = text_at(layout, &reader, address + python->code_name);
    code->file = text_at(layout, &reader, address + python->code_file);
    return !reader.failed && lines_size <= LARGEST_LINE_TABLE;
}

static uint64_t stamp_code(const InterpreterLayout *layout, const InterpreterMemory *memory,
                           uint64_t address) {
    const CPythonLayout *python = &layout->cpython;
    const uint32_t fields[] = {python->object_type, python->code_name, python->code_file, python->code_lines};
    Reader reader = {memory, false};
    uint64_t stamp = (uint32_t)int_at(&reader, address + python->code_first_line);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        stamp = hash_mix(stamp, pointer_at(&reader, address + fields[i]));
    }
    return stamp;
}

typedef struct {
    Reader reader;
    uint64_t at, end;
} LineTable;

static uint8_t next_byte(LineTable *table) {
    table->reader.failed |= table->at >= table->end;
    return (uint8_t)number_at(&table->reader, table->at++, 1);
}

/* Pairs of steps: to where a line starts, and to its number. */
static int64_t line_by_starts(LineTable *table, int64_t line, int64_t position) {
    for (int64_t start = 0; table->at < table->end && !table->reader.failed;) {
        start += next_byte(table);
        if (start > position) {
            break;
        }
        line += (int8_t)next_byte(table);
    }
    return line;
}

/* Pairs of a range's length and the step to its line. */
static int64_t line_by_ranges(LineTable *table, int64_t line, int64_t position) {
    enum { NO_LINE = 0x80 };
    for (int64_t end = 0; !table->reader.failed;) {
        end += next_byte(table);
        uint8_t step = next_byte(table);
        line += step == NO_LINE ? 0 : (int8_t)step;
        if (end > position) {
            return step == NO_LINE ? 0 : line;
        }
    }
    return 0;
}

/* Six bits to a byte, the lowest first, with the sign in the lowest bit of all. */
static int64_t next_signed(LineTable *table) {
    enum { GOES_ON = 0x40, BITS = 6 };
    int64_t value = 0;
    uint8_t byte = GOES_ON;
    for (int shift = 0; byte & GOES_ON && shift < 32; shift += BITS) {
        byte = next_byte(table);
        value |= (int64_t)(byte & (GOES_ON - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit. It holds a form, and one less than its instructions. */
static int64_t line_by_locations(LineTable *table, int64_t line, int64_t position) {
    enum { STARTS_ENTRY = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    for (int64_t end = 0; !table->reader.failed;) {
        uint8_t byte = next_byte(table);
        int form = byte >> 3 & 15;
        if (!(byte & STARTS_ENTRY)) {
            continue;
        }
        if (form == NO_COLUMNS || form == LONG_FORM) {
            line += next_signed(table);
        } else if (form > SAME_LINE && form < NO_COLUMNS) {
            line += form - SAME_LINE;
        }
        end += (int64_t)((byte & 7) + 1) * INSTRUCTION_SIZE;
        if (end > position) {
            return form == NO_LINE ? 0 : line;
        }
    }
    return 0;
}

static bool line_at(const InterpreterLayout *layout, const InterpreterMemory *memory,
                    const InterpretedCode *code, int64_t position, uint32_t *line) {
    LineTable table = {{memory, false}, code->lines, code->lines + code->lines_size};
    uint32_t style = layout->cpython.style;
    int64_t found = position < 0            ? code->first_line
                    : !code->lines_size     ? (style == CPYTHON_3_8 ? code->first_line : 0)
                    : style == CPYTHON_3_8  ? line_by_starts(&table, code->first_line, position)
                    : style == CPYTHON_3_10 ? line_by_ranges(&table, code->first_line, position)
                                            : line_by_locations(&table, code->first_line, position);
    *line = found > 0 && found <= INT32_MAX ? (uint32_t)found : 0;
    return !table.reader.failed;
}

const Interpreter cpython_interpreter = {find_anchor, read_frame, read_code, stamp_code, line_at};
