/* module_set.h: the modules in which probes are looked for: those loaded in a process, or, before it
 * starts, those that a program will load, from disk. Symbols and code are read only when asked for. */
#ifndef INJECTOR_PLAN_MODULE_SET_H
#define INJECTOR_PLAN_MODULE_SET_H

#include "base/map.h"
#include "probes/compile/resolve.h"
#include "probes/x64/prologue.h"
#include "symbols/symbols.h"

#include <windows.h>

/* Symbols by path, shared by every process of a recording. Zeroed, with `search` set, it is ready. */
typedef struct {
    SymbolSearch *search;
    StrMap by_path;
} SymbolCache;

void symbol_cache_free(SymbolCache *cache);

/* Places in the list of requested probes (requested.h). */
typedef VECTOR(uint32_t) Requesters;

/* A function's entry, or all the points inside it, that has or had a patch in the process. patched_sites.h
 * keeps these. */
typedef struct {
    uint64_t patch; /* the address, in the target, of the Patch that is in; 0 if none is */
    uint32_t shown_probe;
    Requesters requesters;
    const ExitPlan *exits;
    size_t exit_count;
    IntMap versions; /* the Patch for each set of actions that it has had, by their hash */
} PatchedSite;

typedef struct {
    const char *path, *name;
    uint64_t base;
    uint32_t size;
    bool is_windows_own;
    bool is_planned;      /* its probes have been looked for */
    IntMap patched_sites; /* of PatchedSite */
    /* These are by RVA. */
    IntMap probed;        /* it has a site, if only a planned one */
    IntMap patched_exits; /* the address of its Patch in the target */
    IntMap exit_users;    /* how many patched sites need that exit */

    SymbolModule *symbols;
    bool owns_symbols;
    ByteSpan memory;
    PrologueSurvey *survey;
} TargetModule;

typedef struct {
    SymbolCache *cache;
    HANDLE process; /* NULL for modules on disk */
    const char *program_folder;
    Arena arena;
    VECTOR(TargetModule *) modules;
} ModuleSet;

void module_set_from_disk(ModuleSet *set, SymbolCache *cache, const char *program);
/* Adds the DLLs that the program and its own DLLs import. */
void module_set_add_imports(ModuleSet *set);
/* Adds the DLL of this name, if it lies beside the program or is Windows' own. True if the set now has it. */
bool module_set_add_named(ModuleSet *set, Str name);

void module_set_of_process(ModuleSet *set, SymbolCache *cache, HANDLE process);
/* Adds the modules that are loaded now. */
bool module_set_refresh(ModuleSet *set, Error *error);
void module_set_add_loaded(ModuleSet *set, uint64_t base);
void module_set_remove(ModuleSet *set, uint64_t base);
void module_set_free(ModuleSet *set);

TargetModule *module_set_at(const ModuleSet *set, uint64_t base);
ModuleFinder module_set_finder(ModuleSet *set);
/* False if the module cannot be read. */
bool module_for_probes(ModuleSet *set, TargetModule *module, ProbeModule *found);
/* NULL if its code cannot be read. It must have been through module_for_probes(). */
PrologueSurvey *module_survey(ModuleSet *set, TargetModule *module);

#endif
