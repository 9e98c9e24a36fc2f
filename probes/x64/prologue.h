/* prologue.h: whether and how a function's entry can be patched, and the moved copy of the instructions
 * that the patch replaces. */
#ifndef PROBES_X64_PROLOGUE_H
#define PROBES_X64_PROLOGUE_H

#include "base/byte_reader.h"
#include "base/text.h"

typedef struct SymbolModule SymbolModule;

typedef enum {
    ENTRY_ACTIVE, /* can be called from a thunk, and so timed */
    ENTRY_ONLY,   /* must be jumped to: it is counted and its arguments are read */
    ENTRY_REFUSED
} EntryStatus;

/* "active", "entry-only" or "refused". */
const char *entry_status_name(EntryStatus status);

enum { ENTRY_JUMP_SIZE = 5, ENTRY_MOST_SLOTS = 128 };

typedef struct {
    EntryStatus status;
    const char *reason; /* unless active; lives as long as the survey */
    uint32_t rva;       /* of the code itself, after following any incremental-link jump */
    /* Where the five-byte jump to the thunk goes. When that is not `rva`, it is in padding nearby,
     * and a two-byte jump at `rva` leads to it. */
    uint32_t jump_rva;
    /* Bytes from `rva` whose instructions run from the copy instead. They may be a whole loop, so no
     * thread may be stopped in any of them while the jump goes in. */
    uint32_t moved_size;
    uint32_t stack_slots; /* stack arguments, past the four home slots, that a thunk must copy */
} EntryPlan;

/* What is known about one module's code: who branches where, and which padding is taken. */
typedef struct EntrySurvey EntrySurvey;

/* `image` is the module laid out by RVA: a copy of the live memory at `base`, so that relocations and
 * other tools' hooks are in it. If it is empty, the file on disk is used. Both must outlive the survey. */
EntrySurvey *entry_survey_open(SymbolModule *module, ByteSpan image, uint64_t base);
void entry_survey_close(EntrySurvey *survey);

/* Plans for different functions never overlap, and asking twice gives the same plan. */
EntryPlan entry_plan(EntrySurvey *survey, uint32_t rva);

/* The moved instructions, ending in a jump back, with the unwind data that describes them. */
enum { ENTRY_MOST_PARTS = 16 };
typedef struct {
    Text code;
    Text unwind; /* UNWIND_INFO records, each 4-aligned and holding no address */
    struct {
        uint32_t begin, end; /* in `code`; code outside every part unwinds as a leaf */
        uint32_t info;       /* in `unwind` */
    } parts[ENTRY_MOST_PARTS];
    size_t part_count;
} MovedEntry;

/* Fills `moved` (whose buffers may be reused from call to call) with code that will run at `address`.
 * Returns NULL, or why it cannot: an operand would be out of reach from there. */
const char *entry_move(EntrySurvey *survey, const EntryPlan *plan, uint64_t address, MovedEntry *moved);

#endif
