/* modules.h: the modules of a live process, read from its memory, which is not trusted.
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
    bool is_32_bit;
} LiveModule;

typedef VECTOR(LiveModule) LiveModules;

/* Appends them in load order, the program first. A process that has not run yet has only that and ntdll.
 * In a 32-bit process the modules of the 64-bit layer come last. */
bool modules_list(HANDLE process, Arena *arena, LiveModules *modules, Error *error);
/* False if no image is mapped at `base`. `path` may be NULL, and is then found too. */
bool modules_identify(HANDLE process, uint64_t base, const char *path, Arena *arena,
                      ModuleIdentity *identity);

/* For watching a process cheaply. */

/* Where the loaders keep their lists. Each is 0 until its loader has one. */
typedef struct {
    uint64_t native, wow64;
    bool has_program; /* the one with the program's own modules is there */
} LoaderLists;

LoaderLists modules_loader_lists(HANDLE process);
/* Changes when a module is added to them; 0 if they cannot be read. */
uint64_t modules_newest_entry(HANDLE process, LoaderLists lists);
/* Appends their modules, without paths. False if a list was changing. */
bool modules_walk(HANDLE process, LoaderLists lists, LiveModules *modules);
void modules_read_path(HANDLE process, Arena *arena, LiveModule *module);

#endif
