/* interpreted.h: how the agent learns of an interpreter in its process, and tells the names of its frames. */
#ifndef PROBES_SHARED_INTERPRETED_H
#define PROBES_SHARED_INTERPRETED_H

#include "probes/shared/ring.h"
#include "symbols/interpreter/interpreter.h"

/* The meaning of a made-up address. The characters of its name follow, and then those of its file. */
typedef struct {
    uint64_t address;
    uint64_t older; /* in the section, the offset of the name before */
    uint32_t line;
    uint32_t plain_name_line; /* where its function starts, if the name has yet to be qualified; else 0 */
    uint16_t name_count, file_count;
    uint8_t name_width, file_width;
    uint8_t unused[2];
} InterpretedName;

typedef struct {
    _Atomic uint64_t newest_name; /* an offset in the section */
    _Atomic bool has_layout;
    InterpreterLayout layout;
} RingInterpreter;

_Static_assert(sizeof(RingInterpreter) <= sizeof(((RingHeader *)0)->interpreter), "it fits its place");

static inline InterpretedName interpreted_name(uint64_t address, const InterpretedCode *code, uint32_t line) {
    return (InterpretedName){.address = address,
                             .line = line,
                             .plain_name_line = code->has_plain_name ? code->first_line : 0,
                             .name_count = (uint16_t)code->name.count,
                             .file_count = (uint16_t)code->file.count,
                             .name_width = (uint8_t)code->name.width,
                             .file_width = (uint8_t)code->file.width};
}

static inline size_t interpreted_text_size(const InterpretedName *name) {
    return (size_t)name->name_count * name->name_width + (size_t)name->file_count * name->file_width;
}

/* Copies the characters that follow an InterpretedName. */
static inline bool interpreted_copy_text(const InterpreterMemory *memory, const InterpretedCode *code,
                                         uint8_t *text) {
    size_t name_size = (size_t)code->name.count * code->name.width;
    return memory->read(memory->user, code->name.address, text, name_size) &&
           memory->read(memory->user, code->file.address, text + name_size,
                        (size_t)code->file.count * code->file.width);
}

#endif
