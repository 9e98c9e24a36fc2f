/* cpython_layout.h: where one build of CPython keeps what is needed to read its frames. */
#ifndef SYMBOLS_INTERPRETER_CPYTHON_LAYOUT_H
#define SYMBOLS_INTERPRETER_CPYTHON_LAYOUT_H

#include <stdint.h>

/* Named after the first version that does things so. */
typedef enum {
    CPYTHON_3_8,  /* frames are objects, and each has its own call of the evaluator */
    CPYTHON_3_10, /* another table of lines; positions count instructions, not bytes */
    CPYTHON_3_11, /* yet another; many frames to a call, of which the outermost has a flag */
    CPYTHON_3_12, /* a frame on the C stack ends each run */
    CPYTHON_3_13  /* the thread's state points straight to its innermost frame */
} CPythonStyle;

/* Fields are offsets in their struct, but for the three RVAs at the start. */
typedef struct {
    uint32_t state_key; /* the TLS index under which a thread finds its state */
    uint32_t code_type, text_type;
    uint32_t style;
    uint32_t object_type, object_size;
    uint32_t state_tid, state_frame, cframe_frame;
    uint32_t frame_caller, frame_code, frame_globals, frame_position, frame_is_entry, frame_owner;
    uint32_t owned_by_c_stack; /* a value of `frame_owner` */
    uint32_t code_name, code_file, code_first_line, code_lines, code_instructions, code_first_traceable;
    uint32_t bytes_data;
    uint32_t text_length, text_flags, ascii_data, wide_data;
    uint32_t kind_bit, compact_bit, ascii_bit; /* in `text_flags` */
} CPythonLayout;

#endif
