/* Opening a module: finding its image and the one PDB that matches it. */
#include "symbols/module.h"

#include "base/file.h"
#include "base/path.h"
#include "base/utf.h"
#include "symbols/pdb/pdb_source.h"
#include "symbols/search/search.h"

static SymbolModule *module_new(const char *path) {
    SymbolModule *module = NEW(SymbolModule);
    Text name = {0};
    utf8_lower(&name, path_name(str_from(path)));
    module->name = arena_str(&module->arena, text_str(&name));
    text_free(&name);
    return module;
}

static void close_pdb(SymbolModule *module) {
    if (module->debug) {
        module->debug->operations->close(module->debug);
    }
    module->debug = NULL;
    file_unmap(&module->pdb_file);
}

void symbol_module_close(SymbolModule *module) {
    if (!module) {
        return;
    }
    for (size_t i = 0; i < module->sources.count; i++) {
        module->sources.items[i]->operations->close(module->sources.items[i]);
    }
    vector_free(&module->sources);
    file_unmap(&module->pdb_file);
    file_unmap(&module->image_file);
    vector_free(&module->functions);
    class_index_free(module->classes);
    str_map_free(&module->functions_by_type);
    str_map_free(&module->remembered);
    str_map_free(&module->file_lines);
    int_map_free(&module->plain_names);
    int_map_free(&module->leaf_sizes);
    caller_index_free(&module->callers);
    str_map_free(&module->label_overloads);
    arena_free(&module->arena);
    free(module);
}

static void set_status(SymbolModule *module, PdbStatus status, const char *problem) {
    module->status = status;
    module->problem = problem;
}

static void adopt_pdb(SymbolModule *module, const char *path) {
    vector_push(&module->sources, module->debug);
    vector_push(&module->sources, pdb_assembly_source_open(module->debug));
    module->pdb_path = arena_cstr(&module->arena, path);
    set_status(module, PDB_LOADED, NULL);
    if (pdb_source_facts(module->debug).is_fastlink) {
        set_status(
            module, PDB_PARTIAL,
            arena_printf(&module->arena,
                         "%s is a FASTLINK PDB: its types and most of its symbols stayed in the object "
                         "files. Link again with /DEBUG:FULL.",
                         path));
    } else if (pdb_source_is_stripped(module->debug)) {
        set_status(
            module, PDB_PARTIAL,
            arena_printf(&module->arena,
                         "%s is stripped: it has public names only, without static functions, types or "
                         "lines. For those, use the full PDB of a build compiled with /Zi or -g.",
                         path));
    }
}

static bool is_same_pdb(const ModuleIdentity *identity, const uint8_t *guid, uint32_t age) {
    return memcmp(identity->pdb_guid, guid, sizeof identity->pdb_guid) == 0 && identity->pdb_age == age;
}

/* Only the first file that has the right name and cannot be used is reported. */
static bool open_matching_pdb(SymbolModule *module, const char *path) {
    const ModuleIdentity *wanted = &module->identity;
    Error error;
    module->debug =
        file_map(path, &module->pdb_file, &error) ? pdb_source_open(module->pdb_file, &error) : NULL;
    bool readable = module->debug != NULL;
    PdbFacts found = readable ? pdb_source_facts(module->debug) : (PdbFacts){0};
    if (readable && is_same_pdb(wanted, found.guid, found.age)) {
        return true;
    }
    bool is_first = module->status == PDB_NOT_FOUND &&
                    str_starts_with_nocase(path_name(str_from(path)), path_name(str_from(wanted->pdb_path)));
    if (is_first && readable) {
        set_status(
            module, PDB_MISMATCHED,
            arena_printf(&module->arena,
                         "%s does not match: it is of another build, with GUID %s age %u, and the module "
                         "needs GUID %s age %u. Build again, or pass the right PDB's folder with --symbols.",
                         path, guid_format(found.guid).text, found.age, guid_format(wanted->pdb_guid).text,
                         wanted->pdb_age));
    } else if (is_first) {
        set_status(module, PDB_UNREADABLE,
                   arena_printf(&module->arena, "Cannot use %s: %s", path, error.message));
    }
    close_pdb(module);
    return false;
}

static bool is_wanted_pdb(void *context, const char *path) {
    bool matches = open_matching_pdb(context, path);
    close_pdb(context);
    return matches;
}

static bool is_stripped_pdb(SymbolModule *module, const char *path) {
    bool stripped = open_matching_pdb(module, path) && pdb_source_is_stripped(module->debug);
    close_pdb(module);
    return stripped;
}

static const char *pdb_store_key(SymbolModule *module) {
    Text key = {0};
    GuidText guid = guid_format(module->identity.pdb_guid);
    for (Str rest = str_from(guid.text); rest.size;) {
        text_append(&key, str_next(&rest, '-'));
    }
    const char *result = arena_printf(&module->arena, "%s%X", key.data, module->identity.pdb_age);
    text_free(&key);
    return result;
}

static const char *locate_pdb(SymbolModule *module, SymbolSearch *search, Lookup *lookup,
                              const char *image_path) {
    const char *found =
        image_path ? lookup_in_folder(lookup, path_folder(str_from(image_path)), str_from(lookup->name))
                   : NULL;
    if (!found) {
        found = lookup_recorded(lookup, module->identity.pdb_path);
    }
    /* A program and its PDB are sometimes renamed together. */
    if (!found && image_path &&
        !str_equal_nocase(path_stem(str_from(image_path)), path_stem(str_from(lookup->name)))) {
        const char *renamed =
            arena_printf(&module->arena, "%.*s.pdb", STR_ARG(path_stem(str_from(image_path))));
        found = lookup_in_folder(lookup, path_folder(str_from(image_path)), str_from(renamed));
    }
    /* A program may be shipped with a stripped PDB while the full one is kept elsewhere. */
    bool may_improve = !found || (search && search->places.count && is_stripped_pdb(module, found));
    const char *along_path = may_improve ? lookup_along_path(lookup, search) : NULL;
    return along_path ? along_path : found;
}

/* `image_path` is where the image is or was on this machine; NULL if that is not known. */
static void find_pdb(SymbolModule *module, SymbolSearch *search, const char *image_path) {
    const ModuleIdentity *identity = &module->identity;
    if (!identity->pdb_path) {
        /* Traces store the text, and reports know this case by its first words. */
        set_status(module, PDB_NOT_NAMED,
                   module->has_image
                       ? "It was linked without a PDB. Build it with /Zi /DEBUG:FULL, or with -g "
                         "-gcodeview -Wl,--pdb=; with GCC, Go or Rust's GNU target, do not strip it."
                       : "Its PDB is not known, and that build of its file was not found. Pass "
                         "a folder that holds both with --symbols.");
        return;
    }
    Str extension = path_extension(str_from(module->name));
    Lookup lookup = {.name = arena_str(&module->arena, path_name(str_from(identity->pdb_path))),
                     .key = pdb_store_key(module),
                     .kind_subfolder = str_slice(extension, 1, extension.size),
                     .may_download = true,
                     .is_wanted = is_wanted_pdb,
                     .context = module,
                     .arena = &module->arena};
    module->status = PDB_NOT_FOUND;
    const char *path = locate_pdb(module, search, &lookup, image_path);
    if (path && open_matching_pdb(module, path)) {
        adopt_pdb(module, path);
    } else if (module->status == PDB_NOT_FOUND) {
        module->problem = arena_printf(&module->arena,
                                       "%s (GUID %s age %u) was not found.%s Pass its folder or symbol "
                                       "server with --symbols; for Windows' own, --symbols microsoft.",
                                       lookup.name, guid_format(identity->pdb_guid).text, identity->pdb_age,
                                       text_cstr(&lookup.notes));
    } else {
        module->problem = arena_printf(&module->arena, "%s%s", module->problem, text_cstr(&lookup.notes));
    }
    text_free(&lookup.notes);
}

/* With nothing to tell builds apart, a file is taken only if it too has no time stamp. */
static bool is_same_image(const ModuleIdentity *wanted, const ModuleIdentity *found) {
    if ((wanted->size && wanted->size != found->size) ||
        (wanted->timestamp && wanted->timestamp != found->timestamp) ||
        (wanted->checksum && wanted->checksum != found->checksum)) {
        return false;
    }
    if (wanted->pdb_path) {
        return found->pdb_path && is_same_pdb(wanted, found->pdb_guid, found->pdb_age);
    }
    return wanted->timestamp || wanted->checksum || (wanted->size && !found->timestamp);
}

static bool open_matching_image(SymbolModule *module, const char *path) {
    if (file_map(path, &module->image_file, NULL) &&
        pe_open(&module->image, module->image_file, PE_LAYOUT_FILE, NULL)) {
        ModuleIdentity found = pe_identity(&module->image, &module->arena, path);
        if (is_same_image(&module->identity, &found)) {
            return true;
        }
    }
    file_unmap(&module->image_file);
    return false;
}

static bool is_wanted_image(void *context, const char *path) {
    SymbolModule *module = context;
    bool matches = open_matching_image(module, path);
    file_unmap(&module->image_file);
    return matches;
}

/* Returns where it was found, or NULL. */
static const char *find_image(SymbolModule *module, SymbolSearch *search, bool may_download) {
    ModuleIdentity *identity = &module->identity;
    Lookup lookup = {.name = arena_str(&module->arena, path_name(str_from(identity->path))),
                     .key = arena_printf(&module->arena, "%08X%x", identity->timestamp, identity->size),
                     .may_download = may_download && identity->timestamp && identity->size,
                     .is_wanted = is_wanted_image,
                     .context = module,
                     .arena = &module->arena};
    const char *path = lookup_recorded(&lookup, identity->path);
    path = path ? path : lookup_along_path(&lookup, search);
    text_free(&lookup.notes);
    module->has_image = path && open_matching_image(module, path);
    if (module->has_image) {
        *identity = pe_identity(&module->image, &module->arena, identity->path);
    }
    return module->has_image ? path : NULL;
}

/* Wine's DLLs have symbol tables that Windows' own lack. They name stacks, but must not change what a probe
 * such as ntdll!* means. */
static bool is_wine_builtin(const PeImage *image) {
    enum { MARK_AT = 0x40 };
    Str start = {(const char *)image->bytes.data, image->bytes.size};
    return str_starts_with(str_slice(start, MARK_AT, start.size), STR("Wine builtin DLL"));
}

/* NULL if the image is a copy of memory, and its file is gone or of another build. */
static const PeImage *file_of_image(SymbolModule *module) {
    if (module->image.layout == PE_LAYOUT_FILE) {
        return &module->image;
    }
    const PeImage *file = &module->file, *image = &module->image;
    bool is_same = file_map(module->identity.path, &module->image_file, NULL) &&
                   pe_open(&module->file, module->image_file, PE_LAYOUT_FILE, NULL) &&
                   file->timestamp == image->timestamp && file->checksum == image->checksum &&
                   str_equal((Str){(const char *)file->section_headers.data, file->section_headers.size},
                             (Str){(const char *)image->section_headers.data, image->section_headers.size});
    return is_same ? file : NULL;
}

static void add_symbol_table(SymbolModule *module) {
    const PeImage *file = file_of_image(module);
    module->coff = file ? coff_source_open(file) : NULL;
    if (!module->coff) {
        if (module->image.layout == PE_LAYOUT_MEMORY) {
            file_unmap(&module->image_file);
        }
        return;
    }
    vector_push(&module->sources, module->coff);
    if (module->status == PDB_NOT_NAMED) {
        module->problem =
            "It was linked without a PDB, and its symbol table has names but no types, lines or "
            "inlined calls. Sonde does not read DWARF; Clang writes a PDB with -g -gcodeview "
            "-Wl,--pdb=.";
    }
}

/* The last step of opening, since the image may be found after the PDB. */
static SymbolModule *add_image_sources(SymbolModule *module, bool is_for_stacks) {
    if (module->has_image) {
        vector_push(&module->sources, exports_source_open(&module->image));
        if (module->status != PDB_LOADED && (is_for_stacks || !is_wine_builtin(&module->image))) {
            add_symbol_table(module);
        }
    }
    for (size_t i = 0; i < module->sources.count; i++) {
        module->sources.items[i]->image = symbol_module_image(module);
    }
    return module;
}

SymbolModule *symbol_module_find(SymbolSearch *search, const ModuleIdentity *identity) {
    SymbolModule *module = module_new(identity->path);
    module->identity = *identity;
    module->identity.path = arena_cstr(&module->arena, identity->path);
    module->identity.version = identity->version ? arena_cstr(&module->arena, identity->version) : NULL;
    module->identity.pdb_path = identity->pdb_path ? arena_cstr(&module->arena, identity->pdb_path) : NULL;
    const char *image_path = find_image(module, search, !identity->pdb_path);
    if (!image_path) { /* the PDB may have outlived it */
        Str recorded = str_from(identity->path);
        const char *folder =
            local_path_from_windows(&module->arena, arena_str(&module->arena, path_folder(recorded)));
        image_path = folder ? path_join(&module->arena, str_from(folder), path_name(recorded)) : NULL;
    }
    find_pdb(module, search, image_path);
    if (!module->has_image && identity->pdb_path && module->status != PDB_LOADED && search &&
        search->has_server) {
        find_image(module, search, true);
    }
    return add_image_sources(module, true);
}

/* A PDB alone stands for the module that it is named after. */
static bool open_pdb_alone(SymbolModule *module, const char *path, Error *error) {
    module->pdb_file = module->image_file;
    module->image_file = (ByteSpan){0};
    module->debug = pdb_source_open(module->pdb_file, error);
    if (!module->debug) {
        return error_prefix(error, "cannot use %s: ", path);
    }
    adopt_pdb(module, path);
    PdbFacts found = pdb_source_facts(module->debug);
    module->identity =
        (ModuleIdentity){.path = module->pdb_path, .pdb_path = module->pdb_path, .pdb_age = found.age};
    memcpy(module->identity.pdb_guid, found.guid, sizeof found.guid);
    return true;
}

static bool open_image(SymbolModule *module, SymbolSearch *search, const char *path, ByteSpan bytes,
                       PeLayout layout, Error *error) {
    if (!pe_open(&module->image, bytes, layout, error)) {
        error_prefix(error, "cannot use %s: ", path);
        return error_append(error, ". Name an .exe, a .dll or a .pdb.");
    }
    module->has_image = true;
    module->identity = pe_identity(&module->image, &module->arena, path);
    find_pdb(module, search, path);
    return true;
}

static SymbolModule *keep_if(bool opened, SymbolModule *module) {
    if (!opened) {
        symbol_module_close(module);
    }
    return opened ? add_image_sources(module, false) : NULL;
}

SymbolModule *symbol_module_open(SymbolSearch *search, const char *path, Error *error) {
    SymbolModule *module = module_new(path);
    const char *existing = local_path_find(&module->arena, path);
    path = existing ? existing : path;
    if (!file_map(path, &module->image_file, error)) {
        return keep_if(false, module);
    }
    Str start = {(const char *)module->image_file.data, module->image_file.size};
    bool is_pdb =
        str_starts_with(start, STR("Microsoft ")) || str_ends_with(str_from(module->name), STR(".pdb"));
    return keep_if(is_pdb ? open_pdb_alone(module, path, error)
                          : open_image(module, search, path, module->image_file, PE_LAYOUT_FILE, error),
                   module);
}

SymbolModule *symbol_module_from_memory(SymbolSearch *search, const char *path, ByteSpan memory,
                                        Error *error) {
    SymbolModule *module = module_new(path);
    return keep_if(open_image(module, search, path, memory, PE_LAYOUT_MEMORY, error), module);
}

SymbolModule *symbol_module_from_bytes(ByteSpan image_file, ByteSpan pdb_file) {
    SymbolModule *module = module_new("");
    module->status = PDB_NOT_FOUND;
    module->has_image = pe_open(&module->image, image_file, PE_LAYOUT_FILE, NULL);
    module->debug = pdb_source_open(pdb_file, NULL);
    if (module->debug) {
        adopt_pdb(module, "");
    }
    return add_image_sources(module, true);
}

PdbStatus symbol_module_status(const SymbolModule *module) {
    return module->status;
}

bool symbol_module_has_pdb(const SymbolModule *module) {
    return module->debug != NULL;
}

bool symbol_module_has_symbol_table(const SymbolModule *module) {
    return module->coff != NULL;
}

const char *symbol_module_problem(SymbolModule *module) {
    if (!module->problem && module->debug && pdb_source_facts(module->debug).is_damaged) {
        module->problem =
            arena_printf(&module->arena,
                         "%s is damaged, so names, types or lines may be missing or wrong. Copy it "
                         "again from the build, or link the program again.",
                         module->pdb_path);
    }
    return module->problem;
}

const char *symbol_module_name(const SymbolModule *module) {
    return module->name;
}

const ModuleIdentity *symbol_module_identity(const SymbolModule *module) {
    return &module->identity;
}

const PeImage *symbol_module_image(const SymbolModule *module) {
    return module->has_image ? &module->image : NULL;
}
