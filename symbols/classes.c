/* An object's class is told by the address of its vtable, which the linker names after the class. That needs
 * no RTTI, and nothing but one pointer is read in the target. */
#include "symbols/classes.h"

#include "symbols/module.h"
#include "symbols/types/notes.h"

enum { MOST_BASES_VISITED = 256, LONGEST_VTABLE_GROUP = 65536, ITANIUM_HEAD = 16 };

typedef struct {
    SymbolLabel label;
    TypeId type;
    bool is_shared;
} Vtable;

struct ClassIndex {
    TypeTable *types;
    VECTOR(Vtable) vtables; /* by address */
    StrMap families;        /* by the name of the base */
};

void class_index_free(ClassIndex *index) {
    if (index) {
        type_table_free(index->types);
        vector_free(&index->vtables);
        str_map_free(&index->families);
        free(index);
    }
}

static bool is_itanium(SymbolLabel label) {
    return label.decorated[0] == '_';
}

/* Without its prefix, an Itanium vtable has the name of a variable that is called as its class is. */
static TypeId class_of(SymbolModule *module, TypeTable *types, SymbolLabel label) {
    Arena arena = {0};
    const char *mangled = label.decorated + strlen("_ZTV");
    Demangled demangled = {0};
    TypeId id = TYPE_ID_NONE;
    if (demangle(&arena, is_itanium(label) ? arena_printf(&arena, "_Z%s", mangled) : label.decorated,
                 &demangled)) {
        const char *end = strstr(demangled.name, "::`vftable'");
        Str name = end ? (Str){demangled.name, (size_t)(end - demangled.name)} : str_from(demangled.name);
        Text tight = {0};
        for (size_t i = 0; i < name.size; i++) { /* a PDB has no space after a comma */
            text_bytes(&tight, name.data + i, name.data[i] != ' ' || !i || name.data[i - 1] != ',');
        }
        id = debug_info(module)->find_tag(module->debug, types, text_str(&tight));
        text_free(&tight);
    }
    arena_free(&arena);
    return id;
}

static ClassIndex *read_index(SymbolModule *module) {
    ClassIndex *index = NEW(ClassIndex);
    SymbolLabelList labels = {0};
    index->types = type_table_new();
    debug_info(module)->vtables(module->debug, &labels);
    for (size_t i = 0; i < labels.count; i++) {
        SymbolLabel label = labels.items[i];
        bool is_shared = (i && labels.items[i - 1].rva == label.rva) ||
                         (i + 1 < labels.count && labels.items[i + 1].rva == label.rva);
        vector_push(&index->vtables, (Vtable){label, class_of(module, index->types, label), is_shared});
    }
    vector_free(&labels);
    return index;
}

typedef struct {
    TypeTable *types;
    TypeId base;
    unsigned visits, found;
    int64_t offset;
    bool met_virtual_base;
} BaseSearch;

static void find_base(BaseSearch *search, TypeId id, int64_t offset, bool is_virtual) {
    if (id == search->base) {
        search->found += is_virtual ? 2 : 1; /* its place is not fixed, which is as bad as two places */
        search->offset = offset;
    }
    uint32_t count = ++search->visits > MOST_BASES_VISITED ? 0 : type_get(search->types, id).member_count;
    for (uint32_t i = 0; i < count; i++) {
        TypeMember member = type_member(search->types, id, i);
        search->met_virtual_base |= member.kind == MEMBER_VIRTUAL_BASE;
        if (member.kind == MEMBER_BASE || member.kind == MEMBER_VIRTUAL_BASE) {
            find_base(search, member.type, offset + member.offset, is_virtual || member.kind != MEMBER_BASE);
        }
    }
}

/* Under the Itanium rules a class's vtables lie in a row. Each starts with its base's distance to the top of
 * the object and a pointer to the type's RTTI, and objects point past those two. 0 if there is none. */
static uint32_t itanium_vtable(const SymbolModule *module, SymbolLabel label, int64_t offset) {
    if (!offset || !module->has_image) {
        return offset ? 0 : label.rva + ITANIUM_HEAD;
    }
    ByteReader words = br_from(pe_bytes_from(&module->image, label.rva));
    for (uint32_t at = 0; at < LONGEST_VTABLE_GROUP && br_ok(&words); at += 8) {
        if ((int64_t)br_u64(&words) == -offset) {
            return label.rva + at + ITANIUM_HEAD;
        }
    }
    return 0;
}

bool symbol_base_offset(TypeTable *types, TypeId derived, TypeId base, int64_t *offset) {
    BaseSearch search = {.types = types, .base = base};
    if (type_get(types, derived).kind == TYPE_STRUCT) {
        find_base(&search, derived, 0, false);
    }
    *offset = search.found == 1 ? search.offset : 0;
    return search.found == 1;
}

static void find_family(SymbolModule *module, Str base, ClassFamily *family) {
    ClassIndex *index = module->classes;
    TypeId base_type = debug_info(module)->find_tag(module->debug, index->types, base);
    VECTOR(DerivedClass) classes = {0};
    for (size_t i = 0; base_type && i < index->vtables.count; i++) {
        const Vtable *vtable = &index->vtables.items[i];
        BaseSearch search = {.types = index->types, .base = base_type};
        find_base(&search, vtable->type, 0, false);
        /* Virtual bases put more words before an Itanium vtable. */
        if (search.found != 1 || search.visits > MOST_BASES_VISITED || vtable->is_shared ||
            (search.met_virtual_base && is_itanium(vtable->label))) {
            continue;
        }
        uint32_t rva = is_itanium(vtable->label)
                           ? itanium_vtable(module, vtable->label, search.offset + family->pointer_offset)
                           : vtable->label.rva;
        if (rva) {
            const char *name = type_table_name(index->types, type_get(index->types, vtable->type).name);
            vector_push(&classes, (DerivedClass){name, rva, search.offset});
            family->has_derived |= vtable->type != base_type;
        }
    }
    family->count = classes.count;
    family->classes = classes.count
                          ? arena_copy(&module->arena, classes.items, classes.count * sizeof *classes.items)
                          : NULL;
    vector_free(&classes);
}

const ClassFamily *symbol_class_family(SymbolModule *module, TypeTable *types, TypeId base) {
    Type type = type_get(types, base);
    TypeMember pointer;
    if (type.kind != TYPE_STRUCT || !type_find_field(types, base, STR("__vfptr"), &pointer)) {
        return NULL;
    }
    if (!module->debug) {
        return arena_copy(&module->arena, &(ClassFamily){.pointer_offset = pointer.offset},
                          sizeof(ClassFamily));
    }
    module->classes = module->classes ? module->classes : read_index(module);
    Str name = str_from(type_table_name(types, type.name));
    StrMapEntry *known = str_map_slot(&module->classes->families, name);
    if (!known->value) {
        ClassFamily *family = ARENA_NEW(&module->arena, ClassFamily);
        family->pointer_offset = pointer.offset;
        find_family(module, name, family);
        known->value = (uintptr_t)family;
    }
    return (const ClassFamily *)(uintptr_t)known->value;
}

/* Types are compared as text, since each table numbers them in its own way. */
static void index_function(SymbolModule *module, TypeTable *types, const SymbolFunction *listed) {
    SymbolFunction function = *listed;
    if (listed->entry_rva != listed->rva && !symbol_function_at(module, listed->entry_rva, &function)) {
        return;
    }
    bool has_type = function.name && function.origin == SYMBOL_FROM_PDB && function.kind == SYMBOL_FUNCTION;
    TypeId type =
        has_type ? debug_info(module)->function_type(module->debug, types, &function) : TYPE_ID_NONE;
    if (!type || type_get(types, type).flags & TYPE_HAS_THIS) {
        return;
    }
    StringList names = {0};
    Text text = {0};
    symbol_names_at(module, function.rva, &names);
    type_format(types, type, STR(""), &text);
    if (names.count <= 1) {
        StrMapEntry *entry = str_map_slot(&module->functions_by_type, text_str(&text));
        NamedAddress named = {function.name, listed->rva, (const NamedAddress *)(uintptr_t)entry->value};
        entry->value = (uintptr_t)arena_copy(&module->arena, &named, sizeof named);
    }
    text_free(&text);
    vector_free(&names);
}

const NamedAddress *symbol_functions_of_type(SymbolModule *module, TypeTable *types, TypeId function_type) {
    if (module->debug && !module->functions_by_type_read) {
        module->functions_by_type_read = true;
        TypeTable *own_types = type_table_new();
        const SymbolFunctionList *all = symbol_all_functions(module);
        for (size_t i = 0; i < all->count; i++) {
            index_function(module, own_types, &all->items[i]);
        }
        type_table_free(own_types);
    }
    Text text = {0};
    type_format(types, function_type, STR(""), &text);
    const StrMapEntry *entry = str_map_find(&module->functions_by_type, text_str(&text));
    text_free(&text);
    return entry ? (const NamedAddress *)(uintptr_t)entry->value : NULL;
}

bool symbol_module_recall(const SymbolModule *module, Str key, ByteSpan *bytes) {
    const StrMapEntry *entry = str_map_find(&module->remembered, key);
    *bytes = entry ? *(const ByteSpan *)(uintptr_t)entry->value : (ByteSpan){0};
    return entry;
}

void symbol_module_remember(SymbolModule *module, Str key, ByteSpan bytes) {
    bytes.data = bytes.size ? arena_copy(&module->arena, bytes.data, bytes.size) : NULL;
    str_map_slot(&module->remembered, key)->value =
        (uintptr_t)arena_copy(&module->arena, &bytes, sizeof bytes);
}

TypeId symbol_type_beside(TypeTable *types, TypeId known, Str name) {
    SymbolSource *source = type_source(types, known);
    return source ? source->operations->debug_info->find_type(source, types, name) : TYPE_ID_NONE;
}

bool symbol_constant_beside(TypeTable *types, TypeId known, Str name, int64_t *value) {
    SymbolSource *source = type_source(types, known);
    TypeId type = TYPE_ID_NONE;
    Text member = {0};
    text_printf(&member, "%s::%.*s", type_table_name(types, type_get(types, known).name), STR_ARG(name));
    bool found = source && (source->operations->debug_info->find_constant(source, types, text_str(&member),
                                                                          value, &type) ||
                            source->operations->debug_info->find_constant(source, types, name, value, &type));
    text_free(&member);
    return found;
}

void symbol_natvis_beside(TypeTable *types, TypeId known, EmbeddedFileList *files) {
    SymbolSource *source = type_source(types, known);
    if (source) {
        source->operations->debug_info->natvis_files(source, files);
    }
}
