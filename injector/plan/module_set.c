#include "injector/plan/module_set.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/utf.h"
#include "probes/shared/protocol.h"
#include "sampling/process/modules.h"
#include "sampling/process/native.h"

enum { PAGE_SIZE = 4096 };

void symbol_cache_free(SymbolCache *cache) {
    for (size_t i = 0; i < cache->by_path.capacity; i++) {
        if (cache->by_path.entries[i].value) {
            symbol_module_close((SymbolModule *)cache->by_path.entries[i].value);
        }
    }
    str_map_free(&cache->by_path);
}

static SymbolModule *cached_symbols(SymbolCache *cache, const char *path) {
    Text key = {0};
    utf8_lower(&key, str_from(path));
    StrMapEntry *entry = str_map_slot(&cache->by_path, text_str(&key));
    text_free(&key);
    entry->value = entry->value ? entry->value : (uint64_t)symbol_module_open(cache->search, path, NULL);
    return (SymbolModule *)entry->value;
}

static const char *windows_folder(Arena *arena) {
    const char *folder = system_variable(arena, "SystemRoot");
    return path_join(arena, str_from(folder ? folder : "C:\\Windows"), STR(""));
}

/* The C and C++ runtimes count, even when a program ships its own copies. */
static bool is_windows_own(Arena *arena, Str path) {
    static const char *const runtimes[] = {"api-ms-win-*", "ucrtbase*", "vcruntime*", "msvcp1*", "concrt1*"};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (wildcard_match_nocase(str_from(runtimes[i]), path_name(path))) {
            return true;
        }
    }
    Str folder = str_from(windows_folder(arena));
    return str_starts_with_nocase(path, folder) &&
           !str_starts_with_nocase(str_slice(path, folder.size, path.size), STR("Temp\\"));
}

static TargetModule *add_module(ModuleSet *set, const char *path, uint64_t base, uint32_t size) {
    Text name = {0};
    utf8_lower(&name, path_name(str_from(path)));
    TargetModule *module = ARENA_NEW(&set->arena, TargetModule);
    *module = (TargetModule){.path = arena_cstr(&set->arena, path),
                             .name = arena_str(&set->arena, text_str(&name)),
                             .base = base,
                             .size = size};
    /* The program itself is the user's subject, wherever it is installed. */
    module->is_windows_own = set->modules.count && is_windows_own(&set->arena, str_from(path));
    module->is_planned = strcmp(module->name, AGENT_FILE_NAME) == 0; /* never probed */
    text_free(&name);
    vector_push(&set->modules, module);
    return module;
}

static TargetModule *module_named(const ModuleSet *set, Str name) {
    for (size_t i = 0; i < set->modules.count; i++) {
        if (probe_module_matches(name, str_from(set->modules.items[i]->path))) {
            return set->modules.items[i];
        }
    }
    return NULL;
}

bool module_set_add_named(ModuleSet *set, Str name) {
    if (wildcard_present(name) || str_starts_with_nocase(name, STR("api-ms-"))) {
        return false;
    }
    if (set->process || module_named(set, name)) {
        return module_named(set, name) != NULL;
    }
    const char *folders[] = {set->program_folder,
                             path_join(&set->arena, str_from(windows_folder(&set->arena)), STR("System32"))};
    for (size_t i = 0; i < COUNT_OF(folders) * 2; i++) {
        const char *file = arena_printf(&set->arena, "%.*s%s", STR_ARG(name), i % 2 ? ".dll" : "");
        const char *path = path_join(&set->arena, str_from(folders[i / 2]), str_from(file));
        FileInfo info = file_info(path);
        if (info.exists && !info.is_folder && path_extension(str_from(file)).size) {
            add_module(set, path, (uint64_t)(set->modules.count + 1) << 32,
                       0); /* any address that is its own */
            return true;
        }
    }
    return false;
}

void module_set_from_disk(ModuleSet *set, SymbolCache *cache, const char *program) {
    *set = (ModuleSet){.cache = cache};
    set->program_folder = arena_str(&set->arena, path_folder(str_from(program)));
    add_module(set, program, UINT64_C(1) << 32, 0);
}

void module_set_add_imports(ModuleSet *set) {
    for (size_t i = 0; i < set->modules.count; i++) {
        ByteSpan bytes;
        PeImage image;
        StringList imports = {0};
        if (set->modules.items[i]->is_windows_own || !file_map(set->modules.items[i]->path, &bytes, NULL)) {
            continue;
        }
        if (pe_open(&image, bytes, PE_LAYOUT_FILE, NULL)) {
            pe_imported_dlls(&image, &imports);
            pe_delay_imported_dlls(&image, &imports);
        }
        for (size_t j = 0; j < imports.count; j++) {
            module_set_add_named(set, str_from(imports.items[j]));
        }
        vector_free(&imports);
        file_unmap(&bytes);
    }
}

void module_set_of_process(ModuleSet *set, SymbolCache *cache, HANDLE process) {
    *set = (ModuleSet){.cache = cache, .process = process};
}

bool module_set_refresh(ModuleSet *set, Error *error) {
    LiveModules loaded = {0};
    bool listed = modules_list(set->process, &set->arena, &loaded, error);
    for (const LiveModule *module = loaded.items; module < loaded.items + loaded.count; module++) {
        if (!module_set_at(set, module->base)) {
            add_module(set, module->path, module->base, module->size);
        }
    }
    vector_free(&loaded);
    return listed;
}

void module_set_add_loaded(ModuleSet *set, uint64_t base) {
    Arena arena = {0};
    ModuleIdentity identity;
    if (!module_set_at(set, base) && modules_identify(set->process, base, NULL, &arena, &identity)) {
        add_module(set, identity.path, base, identity.size);
    }
    arena_free(&arena);
}

static void release(TargetModule *module) {
    if (module->survey) {
        prologue_survey_close(module->survey);
    }
    if (module->owns_symbols) {
        symbol_module_close(module->symbols);
    }
    free((void *)module->memory.data);
    for (size_t i = 0; i < module->patched_sites.capacity; i++) {
        PatchedSite *site = (PatchedSite *)module->patched_sites.entries[i].value;
        if (site) {
            vector_free(&site->requesters);
            int_map_free(&site->versions);
            free(site);
        }
    }
    int_map_free(&module->patched_sites);
    int_map_free(&module->exit_users);
    int_map_free(&module->probed);
    int_map_free(&module->patched_exits);
}

void module_set_remove(ModuleSet *set, uint64_t base) {
    for (size_t i = 0; i < set->modules.count; i++) {
        if (set->modules.items[i]->base == base) {
            release(set->modules.items[i]);
            set->modules.items[i] = set->modules.items[--set->modules.count];
            return;
        }
    }
}

void module_set_free(ModuleSet *set) {
    for (size_t i = 0; i < set->modules.count; i++) {
        release(set->modules.items[i]);
    }
    vector_free(&set->modules);
    arena_free(&set->arena);
}

TargetModule *module_set_at(const ModuleSet *set, uint64_t base) {
    for (size_t i = 0; i < set->modules.count; i++) {
        if (set->modules.items[i]->base == base) {
            return set->modules.items[i];
        }
    }
    return NULL;
}

static bool find_module(void *context, Str name, ProbeModule *found) {
    ModuleSet *set = context;
    module_set_add_named(set, name);
    TargetModule *module = module_named(set, name);
    return module && module_for_probes(set, module, found);
}

static bool next_own_module(void *context, size_t *cursor, ProbeModule *found) {
    ModuleSet *set = context;
    while (*cursor < set->modules.count) {
        TargetModule *module = set->modules.items[(*cursor)++];
        if (!module->is_windows_own && module_for_probes(set, module, found)) {
            return true;
        }
    }
    return false;
}

ModuleFinder module_set_finder(ModuleSet *set) {
    return (ModuleFinder){find_module, set, next_own_module};
}

/* Pages that cannot be read stay zero. */
static void read_range(HANDLE process, uint64_t address, uint8_t *out, size_t size) {
    if (!native_read(process, address, out, size) && size > PAGE_SIZE) {
        size_t half = ALIGN_UP(size / 2, PAGE_SIZE);
        read_range(process, address, out, half);
        read_range(process, address + half, out + half, size - half);
    }
}

static ByteSpan live_memory(const ModuleSet *set, TargetModule *module) {
    if (set->process && !module->memory.data) {
        uint8_t *copy = memory_new(1, module->size);
        read_range(set->process, module->base, copy, module->size);
        module->memory = span_of(copy, module->size);
    }
    return module->memory;
}

/* The file may have been replaced since it was loaded. */
static bool is_what_is_loaded(const ModuleSet *set, const TargetModule *module, const SymbolModule *on_disk) {
    Arena arena = {0};
    ModuleIdentity live;
    const ModuleIdentity *file = symbol_module_identity(on_disk);
    bool same = modules_identify(set->process, module->base, module->path, &arena, &live) &&
                live.size == file->size && live.timestamp == file->timestamp &&
                live.pdb_age == file->pdb_age &&
                memcmp(live.pdb_guid, file->pdb_guid, sizeof live.pdb_guid) == 0;
    arena_free(&arena);
    return same;
}

bool module_for_probes(ModuleSet *set, TargetModule *module, ProbeModule *found) {
    if (!module->symbols) {
        module->symbols = cached_symbols(set->cache, module->path);
        if (set->process && !(module->symbols && is_what_is_loaded(set, module, module->symbols))) {
            module->symbols =
                symbol_module_from_memory(set->cache->search, module->path, live_memory(set, module), NULL);
            module->owns_symbols = module->symbols != NULL;
        }
    }
    *found = (ProbeModule){module->symbols, module->base, module->name};
    return module->symbols != NULL;
}

PrologueSurvey *module_survey(ModuleSet *set, TargetModule *module) {
    if (!module->survey) {
        module->survey = prologue_survey_open(module->symbols, live_memory(set, module), module->base);
    }
    return module->survey;
}
