/* builder.h: what the parts of an upload (upload.c) share. Private to this folder. */
#ifndef INJECTOR_PLAN_BUILDER_H
#define INJECTOR_PLAN_BUILDER_H

#include "injector/plan/upload.h"

enum {
    ENTER_POINTER = 0,
    LEAVE_POINTER = 8,
    WATCH_ENTRY_POINTER = 16,
    WATCH_EXIT_POINTER = 24,
    HANDLER_POINTER = 32,
    HIT_POINTER = 40,
    COUNT_POINTER = 48,
    READ_POINTER = 56,
    READ_TEXT_POINTER = 64,
    HANDLER_JUMP = 72,
    FIRST_SITE = 128,
    BYTES_PER_SITE = 2048, /* with BYTES_PER_RELOCATED_BYTE, more than any site takes; only reserved */
    BYTES_PER_RELOCATED_BYTE = 48,
    BYTES_PER_EXIT = 1024,
    BREAKPOINT = 0xCC,
};

typedef struct {
    const Mailbox *agent;
    uint64_t code_address;
    Text code, unwind, data;
    VECTOR(RUNTIME_FUNCTION) functions;
    VECTOR(Patch) patches;
    VECTOR(Site) sites;
    VECTOR(MovedInstruction) to_original, to_copy;
    StrMap placed_code; /* an action's bytes to their offset in `data` */
    StrMap natives;     /* a program's bytes to the address of its machine code, or 0 */
    StrMap *bindings;   /* see upload_sites() */
    RelocatedPrologue relocated;
    Upload upload;
} Builder;

/* A run of relocated instructions, behind one patch. */
typedef struct {
    const TargetModule *module;
    uint32_t probe;
    uint32_t rva, jump_rva, size;
    bool has_prefix;
} Original;

static inline Str action_bytes(const PlannedAction *action) {
    return (Str){(const char *)action->code.data, action->code.size};
}

/* builder.c */
void pad_to(Text *text, size_t alignment, int filler);
Patch patch_for(Original original, uint64_t to);
/* NULL if the action has no machine code. */
NativeEnter *native_of(const Builder *builder, const PlannedAction *action);
Site describe_site(const Builder *builder, const PlannedSite *site);
/* For the function table, which wants them in order. `unwind` is an offset in builder->unwind. */
void add_function(Builder *builder, size_t begin, size_t end, size_t unwind);
/* Appends builder->relocated to the code, with its unwind data. */
void add_relocated(Builder *builder);

/* upload_natives.c */
size_t natives_room(PlannedSite *const *sites, size_t count);
void emit_natives(Builder *builder, PlannedSite *const *sites, size_t count);

/* upload_hits.c. These take the sites that have a `hit_plan`, and leave the others. */
size_t hit_sites_room(PlannedSite *const *sites, size_t count);
void emit_hit_sites(Builder *builder, PlannedSite *const *sites, size_t count);

#endif
