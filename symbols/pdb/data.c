/* A PDB's globals, constants and types, by name. */
#include "symbols/names/qualified.h"
#include "symbols/names/spellings.h"
#include "symbols/pdb/pdb.h"

static bool is_data(uint16_t kind) {
    return kind == S_GDATA32 || kind == S_LDATA32 || kind == S_GTHREAD32 || kind == S_LTHREAD32;
}

/* Several files may each have a static of this name; a global comes before them. */
static bool find_typed_global(Pdb *pdb, TypeTable *types, Str name, SymbolGlobal *found) {
    CvRecordList records = {0};
    Spellings spellings = {.name = name};
    while (records.count == 0 && spellings_next(&spellings)) {
        pdb_find_symbols(pdb, &pdb->globals, text_str(&spellings.text), &records);
    }
    text_free(&spellings.text);
    for (size_t i = 0; i < records.count; i++) {
        CvRecord record = records.items[i];
        uint32_t type = br_u32(&record.body);
        uint32_t offset = br_u32(&record.body);
        uint32_t rva = pdb_rva_to_image(pdb, pdb_rva(pdb, br_u16(&record.body), offset));
        bool thread_local = record.kind == S_GTHREAD32 || record.kind == S_LTHREAD32;
        if (is_data(record.kind) && (rva || thread_local) && (!found->name || record.kind == S_GDATA32)) {
            *found = (SymbolGlobal){br_cstring(&record.body).data, thread_local ? offset : rva,
                                    pdb_import_type(pdb, types, type), thread_local};
        }
    }
    vector_free(&records);
    return found->name != NULL;
}

static bool find_public_global(Pdb *pdb, Str name, SymbolGlobal *found) {
    CvRecordList records = {0};
    pdb_find_symbols(pdb, &pdb->publics, name, &records);
    PdbPublic symbol = records.count ? pdb_read_public(pdb, records.items[0]) : (PdbPublic){0};
    vector_free(&records);
    *found = (SymbolGlobal){.name = symbol.name, .rva = pdb_rva_to_image(pdb, symbol.rva)};
    return found->rva && !symbol.is_code;
}

bool pdb_find_global(SymbolSource *source, TypeTable *types, Str name, SymbolGlobal *found) {
    return find_typed_global(pdb_of(source), types, name, found) ||
           find_public_global(pdb_of(source), name, found);
}

/* The record of that kind, read up to its type; its kind is 0 if there is none. */
static CvRecord find_global_record(Pdb *pdb, Str name, uint16_t kind) {
    CvRecordList records = {0};
    pdb_find_symbols(pdb, &pdb->globals, name, &records);
    CvRecord found = {0};
    for (size_t i = records.count; i-- > 0;) {
        found = records.items[i].kind == kind ? records.items[i] : found;
    }
    vector_free(&records);
    return found;
}

static bool has_enumerator(Pdb *pdb, const PdbTag *tag, Str name, uint32_t *position) {
    PdbFields fields = pdb_fields(pdb, tag->field_list);
    *position = 0;
    for (PdbField field; pdb_next_field(&fields, &field); ++*position) {
        if (str_equal(field.name, name)) {
            return true;
        }
    }
    return false;
}

/* `scope` is the enum's name, or that of the class or namespace around it; it may be left out. */
static uint32_t find_enumerator(Pdb *pdb, Str scope, Str name, uint32_t *position) {
    for (uint32_t i = 0, count = pdb_record_count(pdb, &pdb->types); i < count; i++) {
        CvRecord record = pdb_record(pdb, &pdb->types, CV_FIRST_TYPE + i);
        PdbTag tag;
        if (record.kind == LF_ENUM && pdb_read_tag(record, &tag) &&
            (str_starts_with(tag.name, scope) || str_ends_with(tag.name, scope)) &&
            has_enumerator(pdb, &tag, name, position)) {
            return CV_FIRST_TYPE + i;
        }
    }
    return 0;
}

bool pdb_find_constant(SymbolSource *source, TypeTable *types, Str name, int64_t *value, TypeId *type) {
    Pdb *pdb = pdb_of(source);
    CvRecord constant = find_global_record(pdb, name, S_CONSTANT);
    if (constant.kind) {
        *type = pdb_import_type(pdb, types, br_u32(&constant.body));
        *value = pdb_value_as(cv_number(&constant.body), type_get(types, *type));
        return true;
    }
    QualifiedName parts = qualified_split(name);
    uint32_t position = 0;
    uint32_t index = find_enumerator(pdb, parts.scope, parts.own, &position);
    *type = pdb_import_type(pdb, types, index);
    *value = type_member(types, *type, position).offset;
    return index != 0;
}

typedef enum { MATCH_NONE, MATCH_BUT_FOR_DEFAULTS, MATCH_WHOLE } NameMatch;

/* Spaces do not count, and a template may have more arguments than were typed. */
static NameMatch match_type_name(Str stored, Str typed) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < stored.size && stored.data[i] == ' ') {
            i++;
        }
        while (j < typed.size && typed.data[j] == ' ') {
            j++;
        }
        if (i == stored.size || j == typed.size) {
            return i == stored.size && j == typed.size ? MATCH_WHOLE : MATCH_NONE;
        }
        if (stored.data[i] != typed.data[j]) {
            bool has_more = stored.data[i] == ',' && typed.data[j] == '>' && j + 1 == typed.size &&
                            qualified_split(stored).scope.size < i;
            return has_more ? MATCH_BUT_FOR_DEFAULTS : MATCH_NONE;
        }
    }
}

/* Returns the index of the next definition after `index`, or 0. */
static uint32_t next_definition(Pdb *pdb, uint32_t index, PdbTag *tag) {
    uint32_t end = CV_FIRST_TYPE + pdb_record_count(pdb, &pdb->types);
    for (index = MAX(index + 1, CV_FIRST_TYPE); index < end; index++) {
        if (pdb_read_tag(pdb_record(pdb, &pdb->types, index), tag) && !(tag->properties & CV_FORWARD)) {
            return index;
        }
    }
    return 0;
}

/* Arguments may be left out only if one type alone begins so. */
static uint32_t search_definitions(Pdb *pdb, Str name) {
    uint32_t longer = 0;
    Str longer_name = {0};
    bool is_ambiguous = false;
    PdbTag tag;
    for (uint32_t index = 0; (index = next_definition(pdb, index, &tag));) {
        NameMatch match = match_type_name(tag.name, name);
        if (match == MATCH_WHOLE) {
            return index;
        }
        if (match == MATCH_BUT_FOR_DEFAULTS) {
            is_ambiguous |= longer && !str_equal(longer_name, tag.name);
            longer = index;
            longer_name = tag.name;
        }
    }
    return is_ambiguous ? 0 : longer;
}

static uint32_t find_tag_or_alias(Pdb *pdb, Str name) {
    uint32_t index = pdb_find_tag(pdb, name);
    CvRecord alias = index ? (CvRecord){0} : find_global_record(pdb, name, S_UDT);
    return index ? index : br_u32(&alias.body);
}

TypeId pdb_find_type(SymbolSource *source, TypeTable *types, Str name) {
    Pdb *pdb = pdb_of(source);
    uint32_t index = 0;
    Spellings spellings = {.name = name};
    while (!index && spellings_next(&spellings)) {
        index = find_tag_or_alias(pdb, text_str(&spellings.text));
    }
    text_free(&spellings.text);
    /* Reading every definition is slow. It can help only with a template, whose spaces may differ, and with a
     * type local to a function, which the hash table may file under another name. */
    if (!index && (str_contains(name, STR("<")) || str_contains(name, STR(":")))) {
        index = search_definitions(pdb, name);
    }
    return pdb_import_type(pdb, types, index);
}

TypeId pdb_find_tag_type(SymbolSource *source, TypeTable *types, Str name) {
    return pdb_import_type(pdb_of(source), types, pdb_find_tag(pdb_of(source), name));
}

static SymbolClassMember class_member(Pdb *pdb, TypeTable *types, PdbField field) {
    enum { ORDINARY = 0, STATIC = 2, FRIEND = 3 };
    int kind = field.kind == LF_STMEMBER ? STATIC : field.attributes >> 2 & 7;
    return (SymbolClassMember){field.name.data, pdb_import_type(pdb, types, field.type), kind == STATIC,
                               kind != ORDINARY && kind != STATIC && kind != FRIEND};
}

void pdb_class_members(SymbolSource *source, TypeTable *types, Str name, SymbolClassMemberList *members) {
    Pdb *pdb = pdb_of(source);
    PdbTag tag;
    if (!pdb_read_tag(pdb_record(pdb, &pdb->types, pdb_find_tag(pdb, name)), &tag)) {
        return;
    }
    PdbFields fields = pdb_fields(pdb, tag.field_list);
    for (PdbField field; pdb_next_field(&fields, &field);) {
        if (field.kind == LF_ONEMETHOD || field.kind == LF_STMEMBER) {
            vector_push(members, class_member(pdb, types, field));
        }
        CvRecord overloads =
            field.kind == LF_METHOD ? pdb_record(pdb, &pdb->types, field.type) : (CvRecord){0};
        while (overloads.kind == LF_METHODLIST && pdb_next_overload(&overloads.body, &field)) {
            vector_push(members, class_member(pdb, types, field));
        }
    }
}

void pdb_global_names(SymbolSource *source, StringList *names) {
    Pdb *pdb = pdb_of(source);
    ByteReader records = pdb_global_records(pdb);
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        if (is_data(record.kind)) {
            vector_push(names, pdb_symbol_name(record).data);
        }
    }
}

void pdb_type_names(SymbolSource *source, StringList *names) {
    Pdb *pdb = pdb_of(source);
    PdbTag tag;
    for (uint32_t index = 0; (index = next_definition(pdb, index, &tag));) {
        if (!pdb_is_anonymous(tag.name)) {
            vector_push(names, tag.name.data);
        }
    }
    for (ByteReader records = pdb_global_records(pdb); br_left(&records);) {
        CvRecord record = cv_next(&records);
        if (record.kind == S_UDT) {
            vector_push(names, pdb_symbol_name(record).data);
        }
    }
}
