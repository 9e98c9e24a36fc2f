/* catalog.h: a trace's threads, modules, functions and stacks, read on first use. Each exists once, so
 * pointers compare for equality, and each `index` counts from 0. All last as long as the catalog. */
#ifndef REPORT_ANALYSIS_CATALOG_H
#define REPORT_ANALYSIS_CATALOG_H

#include "trace/store/reader.h"

typedef struct {
    int64_t id, pid;  /* id 0: an unknown process */
    const char *name; /* never NULL */
} CatalogProcess;

typedef struct {
    int64_t id, tid; /* id 0: an unknown thread */
    const CatalogProcess *process;
    const char *name; /* or NULL */
    bool is_first;    /* of its process */
} CatalogThread;

typedef struct {
    uint32_t index;
    int64_t id;
    const char *name, *symbols;                /* never NULL */
    const char *label;                         /* the name, after enough folders to tell it from a namesake */
    const char *path, *version, *symbols_note; /* or NULL */
    bool lacks_pdb;                            /* its image was read, and names no PDB */
    bool is_system;                            /* see system_modules.h */
} CatalogModule;

/* Code without a name is one function as far as its unwind data reaches; without any, each address is one. */
typedef struct {
    uint32_t index;
    const CatalogModule *module; /* NULL outside any module */
    const char *name;            /* or NULL */
    const char *label;           /* the name, with the parameters of an overload; else module+0xRVA */
    const char *probed_as;       /* by a probe: the name, else 0xrva */
    const char *parameters;      /* "(int, char *)", or NULL */
    uint8_t wait_hints;          /* what its name says about a wait inside it, for idle.h */
} CatalogFunction;

typedef struct {
    const CatalogFunction *function;
    const CatalogModule *module; /* of the builds that share a name, the one that holds this address */
    const char *file;            /* or NULL */
    uint64_t rva;
    uint32_t line;
    bool inlined, is_return, guessed;
} CatalogFrame;

/* How a function appears in the frames that a row sums up. */
typedef enum { FRAMES_CALLED = 1, FRAMES_INLINED = 2 } FrameKinds;

static inline unsigned catalog_frame_kind(const CatalogFrame *frame) {
    return frame->inlined ? FRAMES_INLINED : FRAMES_CALLED;
}

/* A row without a stack has a stack of one frame, a placeholder. */
typedef struct CatalogStack CatalogStack;
struct CatalogStack {
    uint32_t index;
    int64_t id;
    const CatalogFrame **frames; /* leaf first */
    uint32_t depth;              /* at least 1 */
    bool truncated, has_unnamed, has_guessed;
    /* With the frames that the user folded; else this stack itself. It tells what a thread was really doing,
     * as folding may change who is shown to have the time, and nothing else. */
    const CatalogStack *unfolded;
};

/* What stands for a name that the trace lacks. */
typedef struct {
    const char *unknown, *no_stack, *no_symbols;
} Placeholders;

typedef struct Catalog Catalog;

Catalog *catalog_new(Trace *trace, const Placeholders *placeholders);
const Placeholders *catalog_placeholders(const Catalog *catalog);
/* Accepts NULL. */
void catalog_free(Catalog *catalog);

/* Edits each stack's frames in place before it is first used, and returns how many are left: at least one. */
typedef uint32_t CatalogStackFilter(void *context, const CatalogFrame **frames, uint32_t depth);
/* What `tidy` takes out is gone, and what `fold` then takes out is still in `unfolded`. */
void catalog_filter_stacks(Catalog *catalog, CatalogStackFilter *tidy, CatalogStackFilter *fold,
                           void *context);

/* These take the ids of the private tables, and never return NULL. */
const CatalogProcess *catalog_process(Catalog *catalog, int64_t id);
const CatalogThread *catalog_thread(Catalog *catalog, int64_t id);
const CatalogStack *catalog_stack(Catalog *catalog, int64_t id);

/* A frame that stands for something other than a function, such as a thread. `module` may be NULL. */
const CatalogFrame *catalog_label_frame(Catalog *catalog, const char *label, const CatalogModule *module);
/* A new stack like `from`, with a copy of these frames. */
const CatalogStack *catalog_derive_stack(Catalog *catalog, const CatalogStack *from,
                                         const CatalogFrame *const *frames, uint32_t depth);

/* A CatalogModule's label, for a module that is known by its name and its path, which may be NULL. */
const char *catalog_module_label(Catalog *catalog, const char *name, const char *path);
/* The same for a probe's module, by the probe's id. Never NULL. */
const char *catalog_probe_module(Catalog *catalog, int64_t id);
/* Whether this is the function that a probe has that name for, with or without its parameters. */
bool catalog_function_is(const CatalogFunction *function, const char *probed);

static inline const char *catalog_module_name(const CatalogFunction *function) {
    return function->module ? function->module->label : NULL;
}

#endif
