/* frame_data.h: what a PDB says of the frames of x86 code, which has no unwind data of its own. */
#ifndef SYMBOLS_UNWIND_FRAME_DATA_H
#define SYMBOLS_UNWIND_FRAME_DATA_H

#include "symbols/unwind/unwind.h"

/* A frame data record, or an older FPO record in the same terms. It describes a function's body: it does not
 * follow the arguments that are pushed for a call, nor an epilog. */
typedef struct {
    /* Assignments in postfix, such as "$T0 $ebp = $eip $T0 4 + ^ = $ebp $T0 ^ = $esp $T0 8 + =". */
    const char *program;
    uint32_t locals_size, saved_registers_size, parameters_size;
    bool is_in_prolog;  /* so the locals and the saved registers may not be there yet */
    bool has_registers; /* the program restores all that the function saves */
} FrameData;

/* Whether the program leaves it to the unwinder to search for the return address. */
bool frame_data_searches(const FrameData *data);
/* Where that search starts. */
uint64_t frame_data_search_start(const FrameData *data, const UnwindFrame *frame);
/* Turns a frame into its caller's, given where the search found the return address. False, with the frame as
 * it was, for a program that is malformed or reads outside the stack. */
bool frame_data_apply(const FrameData *data, const UnwindSource *source, uint64_t found_slot,
                      UnwindFrame *frame);

#endif
