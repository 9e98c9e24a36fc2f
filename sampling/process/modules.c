#include "sampling/process/modules.h"

#include "sampling/process/live_image.h"
#include "sampling/process/module_path.h"
#include "sampling/process/native.h"

enum { MOST_MODULES = 16384, LIST_ATTEMPTS = 5, LOAD_ORDER_LIST_OFFSET = 0x10 };

/* The start of a PEB, and of an LDR_DATA_TABLE_ENTRY. */
typedef struct {
    uint64_t flags, mutant, image_base, loader_data;
} ProcessBlock;

typedef struct {
    uint64_t next, previous, other_links[4], base, entry_point;
    uint32_t size, padding;
    uint16_t path_size, path_capacity;
    uint64_t path;
} LoaderEntry;

static bool read_process_block(HANDLE process, ProcessBlock *block) {
    struct {
        uint64_t exit_status, block, rest[4];
    } basic;
    return native()->query_process(process, 0, &basic, sizeof basic, NULL) >= 0 &&
           native_read(process, basic.block, block, sizeof *block);
}

uint64_t modules_loader_list(HANDLE process) {
    ProcessBlock block;
    return read_process_block(process, &block) && block.loader_data
               ? block.loader_data + LOAD_ORDER_LIST_OFFSET
               : 0;
}

uint64_t modules_newest_entry(HANDLE process, uint64_t list) {
    uint64_t entry;
    return native_read(process, list + sizeof entry, &entry, sizeof entry) ? entry : 0;
}

void modules_read_path(HANDLE process, Arena *arena, LiveModule *module) {
    uint8_t *wide = NEW_ARRAY(uint8_t, module->path_size + 1U);
    bool readable = native_read(process, module->path_address, wide, module->path_size);
    module->path = readable ? module_path_from_wide(arena, span_of(wide, module->path_size)) : NULL;
    free(wide);
}

bool modules_walk(HANDLE process, uint64_t list, LiveModules *modules) {
    uint64_t previous = list, address;
    if (!native_read(process, list, &address, sizeof address)) {
        return false;
    }
    for (int count = 0; address != list; count++) {
        LoaderEntry entry;
        if (count == MOST_MODULES || !native_read(process, address, &entry, sizeof entry) ||
            entry.previous != previous) {
            return false;
        }
        vector_push(modules, (LiveModule){entry.base, entry.size, NULL, entry.path, entry.path_size});
        previous = address;
        address = entry.next;
    }
    return true;
}

static void add_mapped(HANDLE process, uint64_t base, Arena *arena, LiveModules *modules) {
    ModuleIdentity identity;
    if (modules_identify(process, base, NULL, arena, &identity)) {
        vector_push(modules, (LiveModule){.base = base, .size = identity.size, .path = identity.path});
    }
}

bool modules_list(HANDLE process, Arena *arena, LiveModules *modules, Error *error) {
    ProcessBlock block;
    if (!read_process_block(process, &block)) {
        error_system(error, "cannot read the modules of process %lu", GetProcessId(process));
        return error_append(error,
                            " Check that it is still running; if it is elevated, run Sonde elevated too.");
    }
    LiveModules listed = {0};
    for (int attempt = 0; block.loader_data && attempt < LIST_ATTEMPTS; attempt++) {
        listed.count = 0;
        if (modules_walk(process, block.loader_data + LOAD_ORDER_LIST_OFFSET, &listed)) {
            break;
        }
    }
    size_t before = modules->count;
    for (size_t i = 0; i < listed.count; i++) {
        modules_read_path(process, arena, &listed.items[i]);
        if (listed.items[i].path) {
            vector_push(modules, listed.items[i]);
        }
    }
    vector_free(&listed);
    if (modules->count == before) {
        add_mapped(process, block.image_base, arena, modules);
        add_mapped(process, (uint64_t)native()->ntdll, arena, modules); /* at one address in all processes */
    }
    return true;
}

bool modules_identify(HANDLE process, uint64_t base, const char *path, Arena *arena,
                      ModuleIdentity *identity) {
    LiveImage image;
    bool found = live_image_read(process, base, path, arena, &image);
    *identity = image.identity;
    return found;
}
