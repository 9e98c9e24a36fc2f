/* The functions of a running process, judged by the code in its memory, hooks and all. */
#include "cli/commands/function_list.h"

#include "base/system.h"
#include "probes/language/spec.h"
#include "sampling/process/modules.h"

enum { PAGE_SIZE = 4096, LARGEST_MODULE = INT32_MAX };

/* Pages that cannot be read stay zero. */
static ByteSpan copy_module(HANDLE process, const LiveModule *module) {
    size_t size = MIN(module->size, LARGEST_MODULE);
    uint8_t *copy = NEW_ARRAY(uint8_t, size + 1);
    const uint8_t *base = (const uint8_t *)(uintptr_t)module->base;
    if (!ReadProcessMemory(process, base, copy, size, NULL)) {
        for (size_t at = 0; at < size; at += PAGE_SIZE) {
            ReadProcessMemory(process, base + at, copy + at, MIN(PAGE_SIZE, size - at), NULL);
        }
    }
    return span_of(copy, size);
}

static void add_live_module(FunctionList *list, HANDLE process, const LiveModule *live) {
    ByteSpan memory = copy_module(process, live);
    Error error;
    SymbolModule *module = symbol_module_from_memory(list->options->search, live->path, memory, &error);
    if (module) {
        function_list_add_module(list, module, memory, live->base);
    } else {
        table_warn(list->table, "%s", error.message);
    }
    symbol_module_close(module);
    free((void *)memory.data);
}

/* Windows' own modules are searched when they are named, or when the program's have no match. */
static size_t add_modules(FunctionList *list, HANDLE process, const LiveModules *modules, Arena *arena) {
    const char *root = system_variable(arena, "SystemRoot");
    Str windows = str_from(arena_printf(arena, "%s\\", root ? root : "C:\\Windows"));
    size_t searched = 0;
    for (int pass = 0; pass < 2 && (list->matches == 0 || list->module.size); pass++) {
        size_t notes_size = list->notes.size;
        for (size_t i = 0; i < modules->count; i++) {
            Str path = str_from(modules->items[i].path);
            if (str_starts_with_nocase(path, windows) == pass &&
                (list->module.size == 0 || probe_module_matches(list->module, path))) {
                add_live_module(list, process, &modules->items[i]);
                searched++;
            }
        }
        text_truncate(&list->notes, pass && list->module.size == 0 ? notes_size : list->notes.size);
    }
    return searched;
}

bool function_list_add_process(FunctionList *list, uint32_t pid, Error *error) {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, pid);
    if (!process && GetLastError() == ERROR_INVALID_PARAMETER) {
        return error_set(error, "no process has the id %u. `tasklist` shows those that do.", pid);
    }
    if (!process) {
        error_system(error, "cannot read process %u", pid);
        return error_append(
            error, "\nRun Sonde as the same user or as an administrator, or name its file with --in.");
    }
    Arena arena = {0};
    LiveModules modules = {0};
    bool done = modules_list(process, &arena, &modules, error);
    if (done && add_modules(list, process, &modules, &arena) == 0) {
        done = error_set(error, "process %u has no module `%.*s`. Leave the module out to search them all.",
                         pid, STR_ARG(list->module));
    }
    vector_free(&modules);
    arena_free(&arena);
    CloseHandle(process);
    return done;
}
