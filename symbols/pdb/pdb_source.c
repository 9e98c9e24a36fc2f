/* The PDB's table of operations, and its publics as labels. */
#include "symbols/pdb/pdb_source.h"

#include "symbols/pdb/pdb.h"

static void add_public(Pdb *pdb, PdbPublic symbol, SymbolLabelList *list) {
    uint32_t rva = symbol.is_code ? pdb_rva_to_image(pdb, symbol.rva) : 0;
    if (rva) {
        vector_push(list, (SymbolLabel){.decorated = symbol.name, .rva = rva, .source = &pdb->source});
    }
}

static void find_labels(SymbolSource *source, Str decorated, SymbolLabelList *found) {
    Pdb *pdb = pdb_of(source);
    CvRecordList publics = {0};
    pdb_find_symbols(pdb, &pdb->publics, decorated, &publics);
    for (size_t i = 0; i < publics.count; i++) {
        add_public(pdb, pdb_read_public(pdb, publics.items[i]), found);
    }
    vector_free(&publics);
}

/* Most publics are data. Going by section leaves their records unread. */
static void list_labels(SymbolSource *source, SymbolLabelList *list) {
    enum { MOST_SECTIONS = 96 };
    Pdb *pdb = pdb_of(source);
    for (size_t i = 0; i < MIN(pdb->sections.size / PE_SECTION_HEADER_SIZE, MOST_SECTIONS); i++) {
        PeSection section = pe_section_in(pdb->sections, i);
        if (!(section.characteristics & PE_SECTION_EXECUTE)) {
            continue;
        }
        uint32_t end = pdb_publics_up_to(pdb, section.rva + section.size - 1);
        for (uint32_t index = pdb_publics_up_to(pdb, section.rva - 1); index < end; index++) {
            add_public(pdb, pdb_public(pdb, index), list);
        }
    }
}

static void labels_at(SymbolSource *source, uint32_t rva, SymbolLabelList *found) {
    Pdb *pdb = pdb_of(source);
    uint32_t linker_rva = pdb_rva_from_image(pdb, rva);
    uint32_t end = pdb_publics_up_to(pdb, linker_rva);
    for (uint32_t i = pdb_publics_up_to(pdb, linker_rva - 1); i < end; i++) {
        vector_push(found, (SymbolLabel){.decorated = pdb_public(pdb, i).name, .rva = rva, .source = source});
    }
}

static SymbolLabel label_before(SymbolSource *source, uint32_t rva) {
    Pdb *pdb = pdb_of(source);
    SymbolLabel label = {.source = source};
    uint32_t index = pdb_publics_up_to(pdb, pdb_rva_from_image(pdb, rva));
    PdbPublic symbol = index ? pdb_public(pdb, index - 1) : (PdbPublic){0};
    if (symbol.is_code) {
        /* Of the names at one address, the first: NtClose rather than ZwClose. */
        symbol = pdb_public(pdb, MIN(index - 1, pdb_publics_up_to(pdb, symbol.rva - 1)));
        label.rva = pdb_rva_to_image(pdb, symbol.rva);
        label.decorated = label.rva ? symbol.name : NULL;
    }
    return label;
}

static uint32_t label_after(SymbolSource *source, uint32_t rva) {
    Pdb *pdb = pdb_of(source);
    uint32_t next = pdb_publics_up_to(pdb, pdb_rva_from_image(pdb, rva));
    return next < pdb_public_count(pdb) ? pdb_rva_to_image(pdb, pdb_public(pdb, next).rva) : 0;
}

/* The linker names an import's slot in the address table __imp_NAME. */
static bool is_import(SymbolSource *source, const char *decorated) {
    Pdb *pdb = pdb_of(source);
    CvRecordList found = {0};
    Text name = {0};
    text_printf(&name, "__imp_%s", decorated);
    pdb_find_symbols(pdb, &pdb->publics, text_str(&name), &found);
    bool imported = found.count > 0;
    vector_free(&found);
    text_free(&name);
    return imported;
}

static void vtables(SymbolSource *source, SymbolLabelList *list) {
    Pdb *pdb = pdb_of(source);
    for (uint32_t i = 0, count = pdb_public_count(pdb); i < count; i++) {
        PdbPublic symbol = pdb_public(pdb, i);
        Str name = str_from(symbol.name);
        uint32_t rva = str_starts_with(name, STR("??_7")) || str_starts_with(name, STR("_ZTV"))
                           ? pdb_rva_to_image(pdb, symbol.rva)
                           : 0;
        if (rva) {
            vector_push(list, (SymbolLabel){symbol.name, rva, .source = source});
        }
    }
}

static void inlined_names(SymbolSource *source, StringList *names) {
    pdb_inlined_names(pdb_of(source), names);
}

static void close_source(SymbolSource *source) {
    pdb_inline_index_free(pdb_of(source)->inline_index);
    pdb_close(pdb_of(source));
    free(source);
}

static const DebugInfoOperations debug_info = {
    .find_functions = pdb_find_functions,
    .list_functions = pdb_list_functions,
    .function_at = pdb_function_at,
    .names_at = pdb_names_at,
    .own_section_size = pdb_own_section_size,
    .was_linked_within = pdb_was_linked_within,
    .inlined_sites = pdb_inlining_functions,
    .inlined_names = inlined_names,
    .function_source = pdb_function_source,
    .frames_at = pdb_frames_at,
    .function_type = pdb_function_type,
    .inlinee_type = pdb_inlinee_type,
    .is_compiled = pdb_is_compiled,
    .describe_parameters = pdb_describe_parameters,
    .find_constant = pdb_find_constant,
    .find_type = pdb_find_type,
    .find_tag = pdb_find_tag_type,
    .class_members = pdb_class_members,
    .vtables = vtables,
    .natvis_files = pdb_natvis_files,
    .global_names = pdb_global_names,
    .type_names = pdb_type_names,
    .functions_from_file = pdb_functions_from_file,
    .function_lines = pdb_function_lines,
    .is_optimised = pdb_is_optimised,
    .variables_at = pdb_variables_at,
    .variable_type = pdb_variable_type,
};

static const SymbolSourceOperations operations = {
    .close = close_source,
    .find_labels = find_labels,
    .list_labels = list_labels,
    .labels_at = labels_at,
    .label_before = label_before,
    .label_after = label_after,
    .find_global = pdb_find_global,
    .is_import = is_import,
    .debug_info = &debug_info,
};

SymbolSource *pdb_source_open(ByteSpan file, Error *error) {
    Pdb *pdb = NEW(Pdb);
    if (!pdb_open(pdb, file, error)) {
        close_source(&pdb->source);
        return NULL;
    }
    pdb->source = (SymbolSource){.operations = &operations,
                                 .label_origin = SYMBOL_FROM_PUBLIC,
                                 .labels_have_prefix = pdb->machine == PE_MACHINE_X86,
                                 .is_rearranged = pdb->omap_to_image.size > 0,
                                 .native_image_size = pdb->native_image_size};
    return &pdb->source;
}

PdbFacts pdb_source_facts(SymbolSource *source) {
    const Pdb *pdb = pdb_of(source);
    PdbFacts facts = {.age = pdb->age, .is_fastlink = pdb->is_fastlink, .is_damaged = pdb->msf.damaged};
    memcpy(facts.guid, pdb->guid, sizeof facts.guid);
    return facts;
}

bool pdb_source_is_stripped(SymbolSource *source) {
    Pdb *pdb = pdb_of(source);
    if (pdb->is_stripped || pdb_record_count(pdb, &pdb->types) > 0) {
        return pdb->is_stripped;
    }
    for (uint32_t i = 0; i < pdb_unit_count(pdb); i++) {
        if (pdb_unit(pdb, i)->lines.size) {
            return false;
        }
    }
    return true;
}
