#include "sampling/process/modules.h"

#include "sampling/process/live_image.h"
#include "sampling/process/module_path.h"
#include "sampling/process/native.h"
#include "sampling/process/wow64.h"

enum { MOST_MODULES = 16384, LIST_ATTEMPTS = 5 };

/* A PEB and an LDR_DATA_TABLE_ENTRY begin with the same pointer-sized fields in both widths. */
enum { BLOCK_IMAGE_BASE = 2, BLOCK_LOADER_DATA, BLOCK_WORDS };
enum {
    ENTRY_NEXT,
    ENTRY_PREVIOUS,
    ENTRY_BASE = 6,
    ENTRY_SIZE = 8,
    ENTRY_PATH_SIZES,
    ENTRY_PATH,
    ENTRY_WORDS
};
enum { BEFORE_LOAD_ORDER_LIST = 8 }; /* bytes, and then one pointer */

static bool read_words(HANDLE process, uint64_t address, size_t width, uint64_t *words, size_t count) {
    uint8_t bytes[ENTRY_WORDS * sizeof *words];
    bool is_read = native_read(process, address, bytes, count * width);
    for (size_t i = 0; i < count; i++) {
        words[i] = 0;
        memcpy(&words[i], bytes + i * width, is_read ? width : 0);
    }
    return is_read;
}

static uint64_t process_block(HANDLE process) {
    struct {
        uint64_t exit_status, block, rest[4];
    } basic;
    return native()->query_process(process, 0, &basic, sizeof basic, NULL) >= 0 ? basic.block : 0;
}

static uint64_t list_of(HANDLE process, uint64_t block, size_t width) {
    uint64_t words[BLOCK_WORDS];
    bool has_data =
        block && read_words(process, block, width, words, BLOCK_WORDS) && words[BLOCK_LOADER_DATA];
    return has_data ? words[BLOCK_LOADER_DATA] + BEFORE_LOAD_ORDER_LIST + width : 0;
}

LoaderLists modules_loader_lists(HANDLE process) {
    uint64_t block = process_block(process), narrow_block = wow64_process_block(process, block);
    LoaderLists lists = {.native = list_of(process, block, 8), .wow64 = list_of(process, narrow_block, 4)};
    lists.has_program = narrow_block ? lists.wow64 : lists.native;
    return lists;
}

/* The 64-bit layer has loaded all of its modules before the 32-bit loader starts. */
uint64_t modules_newest_entry(HANDLE process, LoaderLists lists) {
    uint64_t links[2];
    read_words(process, lists.wow64 ? lists.wow64 : lists.native, lists.wow64 ? 4 : 8, links,
               COUNT_OF(links));
    return links[ENTRY_PREVIOUS];
}

void modules_read_path(HANDLE process, Arena *arena, LiveModule *module) {
    uint8_t *wide = NEW_ARRAY(uint8_t, module->path_size + 1U);
    bool readable = native_read(process, module->path_address, wide, module->path_size);
    const char *path = readable ? module_path_from_wide(arena, span_of(wide, module->path_size)) : NULL;
    module->path = path && module->is_32_bit ? wow64_true_path(arena, path) : path;
    free(wide);
}

static bool walk_list(HANDLE process, uint64_t list, size_t width, bool skips_program, LiveModules *modules) {
    uint64_t previous = list, address = list, entry[ENTRY_WORDS];
    if (list && !read_words(process, list, width, &address, 1)) {
        return false;
    }
    for (int count = 0; address != list; count++) {
        if (count == MOST_MODULES || !read_words(process, address, width, entry, ENTRY_WORDS) ||
            entry[ENTRY_PREVIOUS] != previous) {
            return false;
        }
        if (count > 0 || !skips_program) {
            vector_push(modules,
                        (LiveModule){entry[ENTRY_BASE], (uint32_t)entry[ENTRY_SIZE], NULL, entry[ENTRY_PATH],
                                     (uint16_t)entry[ENTRY_PATH_SIZES], width == 4});
        }
        previous = address;
        address = entry[ENTRY_NEXT];
    }
    return true;
}

/* Both lists begin with the program. */
bool modules_walk(HANDLE process, LoaderLists lists, LiveModules *modules) {
    return walk_list(process, lists.wow64, 4, false, modules) &&
           walk_list(process, lists.native, 8, lists.wow64 != 0, modules);
}

static void add_mapped(HANDLE process, uint64_t base, Arena *arena, LiveModules *modules) {
    ModuleIdentity identity;
    if (modules_identify(process, base, NULL, arena, &identity)) {
        vector_push(modules, (LiveModule){.base = base, .size = identity.size, .path = identity.path});
    }
}

bool modules_list(HANDLE process, Arena *arena, LiveModules *modules, Error *error) {
    uint64_t block[BLOCK_WORDS];
    if (!read_words(process, process_block(process), 8, block, BLOCK_WORDS)) {
        error_system(error, "cannot read the modules of process %lu", GetProcessId(process));
        return error_append(error,
                            " Check that it is still running; if it is elevated, run Sonde elevated too.");
    }
    LiveModules listed = {0};
    LoaderLists lists = modules_loader_lists(process);
    for (int attempt = 0; attempt < LIST_ATTEMPTS; attempt++) {
        listed.count = 0;
        if (modules_walk(process, lists, &listed)) {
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
        add_mapped(process, block[BLOCK_IMAGE_BASE], arena, modules);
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
