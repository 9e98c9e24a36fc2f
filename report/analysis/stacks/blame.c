#include "report/analysis/stacks/blame.h"

#include "base/memory.h"

/* How much a frame tells its program's author, in rising order. */
typedef enum {
    OPAQUE,    /* the kernel, inlined code, and code outside any module */
    GATEWAY,   /* the way into the kernel */
    SYSTEM,    /* the rest of Windows, and the C and C++ runtimes */
    LINKED_IN, /* in the program, but without source lines although its PDB has them */
    OWN
} Standing;

static Standing standing_of_code(const CatalogFrame *frame) {
    static const char *const kernel[] = {"ntoskrnl.exe", "*.sys", "hal.dll"};
    static const char *const gateways[] = {"ntdll.dll", "kernel*.dll", "win32u.dll", "wow64*.dll"};
    static const char *const runtime_files[] = {"minkernel\\crts\\*", "*\\vctools\\crt\\*",
                                                "*mingw*?include?*", "*\\windows kits\\*"};
    const CatalogModule *module = frame->module;
    const char *name = frame->function->name;
    if (!module && !name) {
        return OPAQUE;
    }
    if (module && module->is_system) {
        return wildcard_match_any(module->name, kernel, COUNT_OF(kernel))       ? OPAQUE
               : wildcard_match_any(module->name, gateways, COUNT_OF(gateways)) ? GATEWAY
                                                                                : SYSTEM;
    }
    if (str_starts_with(str_from(name), STR("std::")) ||
        str_starts_with(str_from(name), STR("__gnu_cxx::")) ||
        wildcard_match_any(frame->file, runtime_files, COUNT_OF(runtime_files))) {
        return SYSTEM;
    }
    return !frame->file && module && strcmp(module->symbols, "pdb") == 0 ? LINKED_IN : OWN;
}

static Standing standing_of(const CatalogFrame *frame) {
    return frame->inlined ? OPAQUE : standing_of_code(frame);
}

bool frame_is_own(const CatalogFrame *frame) {
    return standing_of_code(frame) == OWN;
}

bool frame_is_plumbing(const CatalogFrame *caller, const CatalogFrame *frame) {
    return (caller->function->module == frame->function->module || !frame->function->name) &&
           !frame_is_own(caller) && !frame_is_own(frame);
}

uint32_t blamed_from(const CatalogStack *stack, uint32_t innermost) {
    uint32_t best = innermost;
    Standing best_standing = OPAQUE;
    for (uint32_t depth = innermost; depth < stack->depth && best_standing != OWN; depth++) {
        Standing standing = standing_of(stack->frames[depth]);
        if (standing > best_standing) {
            best = depth;
            best_standing = standing;
        }
    }
    return best;
}

uint32_t blamed_depth(const CatalogStack *stack) {
    return blamed_from(stack, 0);
}

const CatalogFunction *blamed_function(const CatalogStack *stack) {
    return stack->frames[blamed_depth(stack)]->function;
}

/* A probe's stack starts in the probed function, under any code inlined at its first address. */
static uint32_t depth_of_caller(const CatalogStack *stack, const char *callee) {
    uint32_t depth = 0;
    while (depth + 1 < stack->depth && stack->frames[depth]->inlined) {
        depth++;
    }
    const CatalogFrame *frame = stack->frames[depth];
    bool is_callee = callee && (!frame->is_return || catalog_function_is(frame->function, callee));
    return is_callee && depth + 1 < stack->depth ? depth + 1 : 0;
}

Callers blamed_callers(const CatalogStack *stack, const char *callee, size_t most) {
    uint32_t depth = blamed_from(stack, depth_of_caller(stack, callee));
    const CatalogFunction *last = stack->frames[depth]->function;
    Standing least = MAX(standing_of(stack->frames[depth]), LINKED_IN);
    Callers callers = {{last}, 1};
    while (callers.count < MIN(most, (size_t)MOST_CALLERS) && ++depth < stack->depth) {
        const CatalogFrame *frame = stack->frames[depth];
        bool adds_nothing =
            frame->function == last || (!frame->function->name && frame->function->module == last->module);
        if (!adds_nothing && standing_of(frame) >= least) {
            last = frame->function;
            callers.functions[callers.count++] = last;
        }
    }
    return callers;
}
