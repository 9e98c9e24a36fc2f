/* prologue.h: whether and how a function's prologue can be patched, and the relocated copy of the
 * instructions that the patch replaces. prologue.c explains the method. */
#ifndef PROBES_X64_PROLOGUE_H
#define PROBES_X64_PROLOGUE_H

#include "base/byte_reader.h"
#include "base/vector.h"
#include "probes/x64/thunk.h"

typedef struct SymbolModule SymbolModule;

typedef enum {
    PROLOGUE_ACTIVE,     /* timed, by a thunk that calls it or at its exits */
    PROLOGUE_ENTRY_ONLY, /* only counted, and its arguments read */
    PROLOGUE_REFUSED
} PrologueStatus;

/* "active", "entry-only" or "refused". */
const char *prologue_status_name(PrologueStatus status);

enum { PROLOGUE_JUMP_SIZE = 5, PREFIXED_JUMP_SIZE = 6, JUMP_PREFIX = 0x2E };

/* The patch before one `ret`. The members mean what they do in a ProloguePlan. */
typedef struct {
    uint32_t rva, jump_rva, relocated_size;
    uint32_t return_rva;
    bool has_prefix; /* the jump is made with a frame in place, and so must not look like an epilog */
} ExitPlan;

typedef struct {
    PrologueStatus status;
    const char *reason; /* unless a thunk calls it; lives as long as the survey */
    uint32_t rva;       /* of the code itself, after following any incremental-link jump */
    uint32_t skipped;   /* bytes of Go code before the patch; below, `rva` means the address after them */
    /* Where the five-byte jump to the thunk goes. When that is not `rva`, it is in padding nearby,
     * and a two-byte jump at `rva` leads to it. */
    uint32_t jump_rva;
    /* Bytes from `rva` whose instructions run from the copy instead. They may be a whole loop, so no
     * thread may be stopped in any of them while the jump goes in. */
    uint32_t relocated_size;
    /* No thunk calls it: the copy of its first instructions tells the agent, and leaves all as it was. */
    bool is_transparent;
    ThunkNeeds thunk;      /* otherwise */
    const ExitPlan *exits; /* the patches that time a transparent probe; functions may share one */
    size_t exit_count;
    uint32_t size; /* of a function that is timed at its exits; 0 if it is not known */
} ProloguePlan;

/* What is known about one module's code: who branches where, and which padding is taken. */
typedef struct PrologueSurvey PrologueSurvey;

/* `image` is the module laid out by RVA: a copy of the live memory at `base`, so that relocations and
 * other tools' hooks are in it. If it is empty, the file on disk is used. Both must outlive the survey. */
PrologueSurvey *prologue_survey_open(SymbolModule *module, ByteSpan image, uint64_t base);
/* Optional: does ahead of time the part of planning `rva` that grows with the module. Neither this nor
 * opening reads symbols, so another thread may read them meanwhile. */
void prologue_survey_prepare(PrologueSurvey *survey, uint32_t rva);
void prologue_survey_close(PrologueSurvey *survey);

/* Plans for different functions never overlap, and asking twice gives the same plan. */
ProloguePlan prologue_plan(PrologueSurvey *survey, uint32_t rva);

/* For probes inside a function (graph.h). It lasts until the next call. NULL if there is no code there. */
typedef struct FunctionGraph FunctionGraph;
const FunctionGraph *prologue_survey_graph(PrologueSurvey *survey, uint32_t entry);

typedef struct {
    uint32_t offset, rva; /* of an instruction in the relocated code, and of its original */
    uint32_t begin;       /* where branches to it go: before the calls to the agent that it has */
    bool calls;
    bool is_in_run; /* no thread may be moved there (hit_site.c) */
} InstructionOrigin;

/* The relocated instructions, ending in a jump back, with the unwind data that describes them. */
enum { PROLOGUE_MOST_PARTS = 1024 };
typedef struct {
    Text code;
    Text unwind; /* UNWIND_INFO records, each 4-aligned and holding no address */
    struct {
        uint32_t begin, end; /* in `code`; code outside every part unwinds as a leaf */
        uint32_t info;       /* in `unwind` */
    } parts[PROLOGUE_MOST_PARTS];
    size_t part_count;
    VECTOR(InstructionOrigin) origins;
} RelocatedPrologue;

typedef struct {
    uint32_t rva;
    uint64_t site;
} HitLink;

/* What the calls to the agent in a transparent probe's code refer to. The pointers hold its routines. */
typedef struct {
    uint64_t site, entry_pointer, exit_pointer;
    uint64_t hit_pointer;
    const HitLink *hits; /* in order of address */
    size_t hit_count;
} WatchLinks;

/* Fills `relocated` (whose buffers may be reused from call to call) with code that will run at `address`.
 * Without `links` it has no calls to the agent. Returns NULL, or why it cannot: an operand would be out of
 * reach from there. */
const char *prologue_relocate(PrologueSurvey *survey, const ProloguePlan *plan, uint64_t address,
                              const WatchLinks *links, RelocatedPrologue *relocated);
const char *exit_relocate(PrologueSurvey *survey, const ExitPlan *exit, uint64_t address,
                          const WatchLinks *links, RelocatedPrologue *relocated);

#endif
