/* modules.h: the modules of a live 64-bit process, read from its memory, which is not trusted.
 * The handle needs PROCESS_QUERY_INFORMATION and PROCESS_VM_READ. */
#ifndef SAMPLING_PROCESS_MODULES_H
#define SAMPLING_PROCESS_MODULES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "symbols/pe/identity.h"

#include <windows.h>

typedef struct {
    uint64_t base;
    uint32_t size;
    const char *path;
    uint64_t path_address; /* of the loader's own copy */
    uint16_t path_size;
} LiveModule;

typedef VECTOR(LiveModule) LiveModules;

/* Appends them in load order, the program first. A process that has not run yet has only that and ntdll. */
bool modules_list(HANDLE process, Arena *arena, LiveModules *modules, Error *error);
/* False if no image is mapped at `base`. `path` may be NULL, and is then found too. */
bool modules_identify(HANDLE process, uint64_t base, const char *path, Arena *arena,
                      ModuleIdentity *identity);

/* For watching a process cheaply. */

/* Where the loader keeps its list; 0 until it has one. */
uint64_t modules_loader_list(HANDLE process);
/* Changes when a module is added to that list. */
uint64_t modules_newest_entry(HANDLE process, uint64_t list);
/* Appends the list's modules, without their paths. False if the list was changing. */
bool modules_walk(HANDLE process, uint64_t list, LiveModules *modules);
void modules_read_path(HANDLE process, Arena *arena, LiveModule *module);

#endif
