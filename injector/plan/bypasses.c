#include "injector/plan/bypasses.h"

#include "base/path.h"

/* Functions that do one job. Which of them calls which differs between versions of Windows, and from Wine:
 * on Windows, CreateFileA and CreateFile2 go to an unnamed routine and never through CreateFileW. */
typedef struct {
    const char *members;   /* separated by spaces */
    const char *ways;      /* the ways to do the job, in words */
    const char *script;    /* the bundled script for it */
    const char *module;    /* of `common` */
    const char *common[2]; /* the functions that every way reaches */
} Family;

static const Family families[] = {
    {"CreateFileW CreateFileA CreateFile2",
     "CreateFileA (which msvcrt's fopen calls), CreateFileW and CreateFile2",
     "files",
     "ntdll",
     {"NtCreateFile"}},
    {"ReadFile ReadFileEx", "ReadFile and ReadFileEx", "files", "ntdll", {"NtReadFile"}},
    {"WriteFile WriteFileEx", "WriteFile and WriteFileEx", "files", "ntdll", {"NtWriteFile"}},
    {"VirtualAlloc VirtualAllocEx VirtualAlloc2",
     "VirtualAlloc, VirtualAllocEx and VirtualAlloc2",
     "allocations",
     "ntdll",
     {"NtAllocateVirtualMemory", "NtAllocateVirtualMemoryEx"}},
    {"VirtualFree VirtualFreeEx",
     "VirtualFree and VirtualFreeEx",
     "allocations",
     "ntdll",
     {"NtFreeVirtualMemory"}},
    {"LoadLibraryW LoadLibraryA LoadLibraryExW LoadLibraryExA LdrLoadDll",
     "the forms of LoadLibrary and delay loading",
     "libraries",
     "ntdll",
     {"LdrLoadDll", "LdrResolveDelayLoadedAPI"}},
    {"CreateProcessW CreateProcessA CreateProcessAsUserW CreateProcessAsUserA CreateProcessInternalW",
     "CreateProcessA, CreateProcessW and CreateProcessAsUser",
     "processes",
     "kernelbase",
     {"CreateProcessInternalW"}},
    {"RegOpenKeyExW RegOpenKeyExA RegOpenKeyW RegOpenKeyA",
     "RegOpenKeyExA and RegOpenKeyExW",
     "registry",
     "ntdll",
     {"NtOpenKeyEx", "NtOpenKey"}},
    {"RegQueryValueExW RegQueryValueExA RegGetValueW RegGetValueA",
     "RegQueryValueExA, RegQueryValueExW and RegGetValue",
     "registry",
     "ntdll",
     {"NtQueryValueKey"}},
};

static const Family *family_of(const char *function) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (Str rest = str_from(families[i].members); rest.size;) {
            if (str_equal(str_next(&rest, ' '), str_from(function))) {
                return &families[i];
            }
        }
    }
    return NULL;
}

/* True if the module exports code of this name, and no probe is on it. */
static bool is_unprobed_export(ModuleSet *set, const char *module_name, const char *function) {
    ModuleFinder finder = module_set_finder(set);
    ProbeModule module;
    PeExport export;
    return finder.find(finder.context, str_from(module_name), &module) &&
           symbol_module_image(module.symbols) &&
           pe_find_export(symbol_module_image(module.symbols), str_from(function), &export) &&
           !export.forwarder.size && !int_map_find(&module_set_at(set, module.base)->probed, export.rva);
}

/* The same function for the other kind of text, if the name ends in A or W after a small letter. */
static const char *twin_of(Arena *arena, const char *function) {
    size_t size = strlen(function);
    if (size < 2 || !strchr("AW", function[size - 1]) || function[size - 2] < 'a') {
        return NULL;
    }
    return arena_printf(arena, "%.*s%c", (int)size - 1, function, function[size - 1] == 'A' ? 'W' : 'A');
}

const char *bypass_warning(Planning *planning, ModuleSet *set, const PlannedSite *site) {
    if (!site->is_shown || site->target.one_of_many || !site->module->is_windows_own) {
        return NULL;
    }
    Arena *arena = &planning->arena;
    const char *function = site->target.name,
               *module = arena_str(arena, path_stem(str_from(site->module->name)));
    const Family *family = family_of(function);
    if (family) {
        const char *unprobed = NULL;
        for (size_t i = 0; i < COUNT_OF(family->common) && family->common[i]; i++) {
            if (is_unprobed_export(set, family->module, family->common[i])) {
                unprobed = arena_printf(arena, "%s%s%s!%s", unprobed ? unprobed : "", unprobed ? " and " : "",
                                        family->module, family->common[i]);
            }
        }
        return unprobed
                   ? arena_printf(arena,
                                  "%s!%s can miss calls: on Windows, %s need not pass through each other. "
                                  "To see them all, probe %s, or use `-s %s`.",
                                  module, function, family->ways, unprobed, family->script)
                   : NULL;
    }
    /* These two came before kernelbase, to which the API sets lead. */
    if ((strcmp(module, "kernel32") == 0 || strcmp(module, "advapi32") == 0) &&
        is_unprobed_export(set, "kernelbase", function)) {
        return arena_printf(
            arena,
            "%s!%s misses calls that go straight to kernelbase, as those of the C runtime and of "
            "Windows itself do. Probe kernelbase!%s too.",
            module, function, function);
    }
    const char *twin = twin_of(arena, function);
    return twin && is_unprobed_export(set, site->module->name, twin)
               ? arena_printf(arena, "%s!%s can miss calls: %s need not pass through it. Probe %s!%s too.",
                              module, function, twin, module, twin)
               : NULL;
}
