#include "sampling/user/code_map.h"

#include "sampling/process/calls.h"
#include "sampling/process/native.h"
#include "sampling/process/wow64.h"

enum { PAGE_SIZE = 4096, MOST_CACHED_PAGES = 16384, MOST_FOREIGN_PAGES = 65536 };

/* Without the agent nobody tells of unloads, so a module that is in use is checked this often, and the
 * whole list this often. */
#define MODULE_CHECK_NS (10 * NS_PER_MS)
#define FULL_WALK_NS NS_PER_SECOND

/* The index of the first region that ends after `address`. */
static size_t index_after(const CodeMap *map, uint64_t address) {
    size_t low = 0, high = map->regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map->regions.items[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static CodeRegion *region_at(const CodeMap *map, uint64_t address) {
    size_t index = index_after(map, address);
    bool found = index < map->regions.count && map->regions.items[index].base <= address;
    return found ? &map->regions.items[index] : NULL;
}

static void free_copies(CodeMap *map, IntMap *copies) {
    for (size_t i = 0; i < copies->capacity; i++) {
        if (copies->entries[i].used) {
            free((void *)copies->entries[i].value);
        }
    }
    map->page_count -= copies->count;
    int_map_free(copies);
}

static void forget_pages(CodeMap *map, CodeRegion *region) {
    free_copies(map, &region->pages);
    free_copies(map, &region->ways_out);
}

static void forget_all_pages(CodeMap *map) {
    for (size_t i = 0; i < map->regions.count; i++) {
        forget_pages(map, &map->regions.items[i]);
    }
    forget_pages(map, &map->elsewhere);
}

static void keep_copy(CodeMap *map, IntMap *copies, uint64_t key, void *copy) {
    if (map->page_count == MOST_CACHED_PAGES) {
        forget_all_pages(map);
    }
    *int_map_slot(copies, key) = (uint64_t)copy;
    map->page_count++;
}

static void remove_region(CodeMap *map, CodeRegion *region, int64_t time_ns) {
    if (region->is_module) {
        spool_module_unload(map->spool, map->pid, region->base, time_ns);
        map->scanned_ns = MAX(map->scanned_ns, time_ns);
    }
    forget_pages(map, region);
    memmove(region, region + 1, (size_t)(vector_last(&map->regions) - region) * sizeof *region);
    map->regions.count--;
}

/* Whatever it overlaps must have gone by `time_ns`. */
static void insert_region(CodeMap *map, const CodeRegion *region, int64_t time_ns) {
    size_t index = index_after(map, region->base);
    while (index < map->regions.count && map->regions.items[index].base < region->end) {
        remove_region(map, &map->regions.items[index], time_ns);
    }
    vector_reserve(&map->regions, map->regions.count + 1);
    CodeRegion *place = &map->regions.items[index];
    memmove(place + 1, place, (map->regions.count++ - index) * sizeof *place);
    *place = *region;
}

static bool may_unload(const char *path) {
    static const char *const permanent[] = {".exe", "\\ntdll.dll", "\\kernel32.dll", "\\kernelbase.dll"};
    for (size_t i = 0; i < COUNT_OF(permanent); i++) {
        if (str_ends_with_nocase(str_from(path), str_from(permanent[i]))) {
            return false;
        }
    }
    return true;
}

/* Its load is dated `now_ns` if that is exact, and otherwise as early as it can have been. */
static bool add_module(CodeMap *map, uint64_t base, const char *path, int64_t now_ns, bool exact) {
    CodeRegion region = {.base = base, .is_module = true, .listed = true, .checked_ns = now_ns};
    if (!live_image_read(map->process, base, path, &map->strings, &region.image)) {
        return false;
    }
    region.end = base + MAX(region.image.identity.size, 1);
    region.table = base + region.image.function_table;
    region.function_count = region.image.function_count;
    region.may_unload = may_unload(region.image.identity.path);
    insert_region(map, &region, now_ns);
    spool_module_load(map->spool, map->pid, &region.image.identity, base,
                      exact ? now_ns : MIN(map->scanned_ns, now_ns));
    return true;
}

static bool is_known(const CodeMap *map, const LiveModule *module) {
    const CodeRegion *region = region_at(map, module->base);
    return region && region->is_module && region->base == module->base &&
           region->image.identity.size == module->size;
}

static void add_listed(CodeMap *map, const LiveModules *modules, int64_t now_ns) {
    for (size_t i = 0; i < modules->count; i++) {
        const LiveModule *module = &modules->items[i];
        if (is_known(map, module)) {
            region_at(map, module->base)->listed = true;
        } else {
            add_module(map, module->base, module->path, now_ns, false);
        }
    }
}

void code_map_open(CodeMap *map, HANDLE process, Spool *spool) {
    *map = (CodeMap){
        .process = process, .pid = GetProcessId(process), .spool = spool, .scanned_ns = SPOOL_BEFORE};
    map->frame_symbols = wow64_is_process(process) ? frame_symbols_open(spool) : NULL;
    LiveModules modules = {0};
    modules_list(process, &map->strings, &modules, NULL);
    add_listed(map, &modules, SPOOL_BEFORE);
    vector_free(&modules);
}

void code_map_close(CodeMap *map) {
    frame_symbols_close(map->frame_symbols);
    forget_all_pages(map);
    vector_free(&map->regions);
    vector_free(&map->tables.tables);
    int_map_free(&map->foreign_pages);
    arena_free(&map->strings);
}

static void remove_unlisted(CodeMap *map, int64_t now_ns) {
    for (size_t i = map->regions.count; i-- > 0;) {
        CodeRegion *region = &map->regions.items[i];
        if (region->may_unload && !region->listed &&
            live_image_check(map->process, region->base, &region->image) != IMAGE_STILL_THERE) {
            remove_region(map, region, now_ns);
        }
    }
}

static bool walk_loader_list(CodeMap *map, int64_t now_ns) {
    LiveModules modules = {0};
    bool whole = modules_walk(map->process, map->loader_lists, &modules);
    for (size_t i = 0; i < map->regions.count; i++) {
        map->regions.items[i].listed = false;
    }
    for (size_t i = 0; i < modules.count; i++) {
        if (!is_known(map, &modules.items[i])) {
            modules_read_path(map->process, &map->strings, &modules.items[i]);
        }
    }
    add_listed(map, &modules, now_ns);
    if (whole) {
        remove_unlisted(map, now_ns);
    }
    vector_free(&modules);
    return whole;
}

void code_map_scan(CodeMap *map, int64_t now_ns) {
    if (!map->loader_lists.has_program) {
        map->loader_lists = modules_loader_lists(map->process);
    }
    uint64_t newest =
        map->loader_lists.has_program ? modules_newest_entry(map->process, map->loader_lists) : 0;
    if (newest == 0) {
        return;
    }
    if (newest != map->newest_entry || now_ns - map->walked_ns >= FULL_WALK_NS) {
        if (!walk_loader_list(map, now_ns)) {
            return;
        }
        map->newest_entry = newest;
        map->walked_ns = now_ns;
        int_map_free(&map->foreign_pages);
    }
    map->scanned_ns = now_ns;
}

void code_map_load(CodeMap *map, uint64_t base, int64_t now_ns) {
    const CodeRegion *region = region_at(map, base);
    if (!region || !region->is_module || region->base != base ||
        live_image_check(map->process, base, &region->image) == IMAGE_REPLACED) {
        /* Until the first scan, modules are reported that have been there for some time. */
        add_module(map, base, NULL, now_ns, map->scanned_ns != SPOOL_BEFORE);
    }
}

void code_map_unload(CodeMap *map, uint64_t base, int64_t now_ns) {
    CodeRegion *region = region_at(map, base);
    if (region && region->is_module) {
        remove_region(map, region, now_ns);
    }
}

void code_map_add_generated(CodeMap *map, uint64_t base, uint32_t size, uint64_t table, uint32_t count) {
    CodeRegion region = {.base = base, .end = base + size, .table = table, .function_count = count};
    insert_region(map, &region, map->scanned_ns);
}

static CodeRegion *discover(CodeMap *map, uint64_t address, int64_t time_ns) {
    if (int_map_find(&map->foreign_pages, address / PAGE_SIZE)) {
        return NULL;
    }
    MEMORY_BASIC_INFORMATION memory;
    bool is_mapped = process_query_memory(map->process, address, &memory);
    if (is_mapped && memory.Type == MEM_IMAGE) {
        /* The loader's path is the one that the program used. */
        map->newest_entry = 0;
        code_map_scan(map, time_ns);
        if (!region_at(map, address)) {
            add_module(map, (uint64_t)memory.AllocationBase, NULL, time_ns, false);
        }
    }
    CodeRegion *region = region_at(map, address);
    if (!region) {
        if (map->foreign_pages.count == MOST_FOREIGN_PAGES) {
            int_map_free(&map->foreign_pages);
        }
        *int_map_slot(&map->foreign_pages, address / PAGE_SIZE) =
            is_mapped && memory.State == MEM_COMMIT && !(memory.Protect & PAGE_GUARD) &&
            memory.Protect & (PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
    }
    return region;
}

CodeRegion *code_map_find(CodeMap *map, uint64_t address, int64_t time_ns) {
    CodeRegion *region = region_at(map, address);
    if (region && region->may_unload && region->checked_ns < time_ns - MODULE_CHECK_NS) {
        region->checked_ns = time_ns;
        if (live_image_check(map->process, region->base, &region->image) == IMAGE_REPLACED) {
            remove_region(map, region, time_ns);
            region = NULL;
        }
    }
    return region ? region : discover(map, address, time_ns);
}

bool code_map_holds_code(CodeMap *map, uint64_t address, int64_t time_ns) {
    return code_map_find(map, address, time_ns) || int_map_get(&map->foreign_pages, address / PAGE_SIZE);
}

static const uint8_t *page_at(CodeMap *map, CodeRegion *region, uint64_t address) {
    uint8_t *page = (uint8_t *)int_map_get(&region->pages, address);
    if (page) {
        return page;
    }
    page = NEW_ARRAY(uint8_t, PAGE_SIZE);
    if (!native_read(map->process, address, page, PAGE_SIZE)) {
        free(page);
        return NULL;
    }
    keep_copy(map, &region->pages, address, page);
    return page;
}

bool code_map_read(CodeMap *map, uint64_t owner, uint64_t address, void *bytes, size_t size) {
    CodeRegion *owners = region_at(map, owner), *region = region_at(map, address);
    region = !owners ? &map->elsewhere : region ? region : owners;
    for (uint8_t *out = bytes; size > 0;) {
        size_t offset = address % PAGE_SIZE, part = MIN(size, PAGE_SIZE - offset);
        const uint8_t *page = page_at(map, region, address - offset);
        if (!page) {
            return false;
        }
        memcpy(out, page + offset, part);
        out += part;
        address += part;
        size -= part;
    }
    return true;
}

static IntMap *ways_out_of(CodeMap *map, uint64_t rip) {
    CodeRegion *region = region_at(map, rip);
    return &(region ? region : &map->elsewhere)->ways_out;
}

WayOut code_map_way_out(CodeMap *map, const UnwindSource *source, uint64_t entry, uint64_t rip,
                        WayStart start) {
    uint64_t key = hash_mix(entry, 4 * rip + start);
    const WayOut *known = (const WayOut *)int_map_get(ways_out_of(map, rip), key);
    if (known) {
        return *known;
    }
    /* These may add regions, and so move them. */
    WayOut way = entry ? way_out_from_entry(source, entry, rip, start) : way_out_find(source, rip, start);
    keep_copy(map, ways_out_of(map, rip), key, memory_copy(&way, sizeof way));
    return way;
}

const FunctionTables *code_map_tables(CodeMap *map) {
    if (!map->are_tables_read) {
        map->are_tables_read = true;
        function_tables_refresh(&map->tables, map->process);
    }
    return &map->tables;
}

bool code_map_forget_generated(CodeMap *map, int64_t now_ns, int64_t age_ns) {
    if (now_ns - map->elsewhere_since_ns < age_ns) {
        return false;
    }
    forget_pages(map, &map->elsewhere);
    map->elsewhere_since_ns = now_ns;
    map->are_tables_read = false;
    return true;
}
