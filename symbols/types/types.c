#include "symbols/types/types.h"

#include "base/map.h"
#include "base/vector.h"
#include "symbols/types/notes.h"
#include "symbols/types/source.h"

enum { MOST_BASES_SEARCHED = 1024 };

typedef struct {
    TypeReader read;
    void *source;
    uint32_t index;
} Deferred;

struct TypeTable {
    VECTOR(Type) types;
    VECTOR(TypeMember) members;
    Text names;
    StrMap name_offsets;
    IntMap stable_names; /* offset to the map's own copy, which never moves */
    StrMap interned, named;
    VECTOR(const void *) sources;
    IntMap imported; /* source number << 32 | index */
    VECTOR(Deferred) deferred;
    IntMap deferred_by_id;
    StrMap notes;
    Arena arena;
};

TypeTable *type_table_empty(void) {
    TypeTable *table = NEW(TypeTable);
    text_char(&table->names, 0);
    return table;
}

void type_table_free(TypeTable *table) {
    if (!table) {
        return;
    }
    vector_free(&table->types);
    vector_free(&table->members);
    text_free(&table->names);
    str_map_free(&table->name_offsets);
    int_map_free(&table->stable_names);
    str_map_free(&table->interned);
    str_map_free(&table->named);
    vector_free(&table->sources);
    int_map_free(&table->imported);
    vector_free(&table->deferred);
    int_map_free(&table->deferred_by_id);
    str_map_free(&table->notes);
    arena_free(&table->arena);
    free(table);
}

uint32_t type_table_add_name(TypeTable *table, Str name) {
    if (name.size == 0 || table->names.size + name.size >= UINT32_MAX) {
        return 0;
    }
    StrMapEntry *entry = str_map_slot(&table->name_offsets, name);
    if (!entry->value) {
        entry->value = table->names.size;
        *int_map_slot(&table->stable_names, entry->value) = (uintptr_t)entry->key.data;
        text_bytes(&table->names, entry->key.data, name.size + 1);
    }
    return (uint32_t)entry->value;
}

const char *type_table_name(const TypeTable *table, uint32_t name) {
    uint64_t text = int_map_get(&table->stable_names, name);
    return text ? (const char *)(uintptr_t)text : "";
}

void type_table_set_members(TypeTable *table, TypeId id, const TypeMember *members, size_t count) {
    table->types.items[id].first_member = (uint32_t)table->members.count;
    table->types.items[id].member_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        vector_push(&table->members, members[i]);
    }
}

TypeId type_table_add(TypeTable *table, Type type, Str name, const TypeMember *members, size_t count) {
    TypeId id = (TypeId)table->types.count;
    type.name = type_table_add_name(table, name);
    vector_push(&table->types, type);
    type_table_set_members(table, id, members, count);
    return id;
}

TypeId type_table_intern(TypeTable *table, Type type) {
    uint64_t key[] = {type.kind, type.flags, type.size, type.target, type.count};
    StrMapEntry *entry = str_map_slot(&table->interned, (Str){(const char *)key, sizeof key});
    if (!entry->value) {
        entry->value = type_table_add(table, type, STR(""), NULL, 0);
    }
    return (TypeId)entry->value;
}

TypeId *type_table_named_slot(TypeTable *table, Str name) {
    StrMapEntry *entry = str_map_slot(&table->named, name);
    if (!entry->value) {
        entry->value = (uintptr_t)ARENA_NEW(&table->arena, TypeId);
    }
    return (TypeId *)(uintptr_t)entry->value;
}

TypeId type_pointer_to(TypeTable *table, TypeId target) {
    return type_table_intern(table, (Type){.kind = TYPE_POINTER, .size = 8, .target = target});
}

static uint64_t import_key(TypeTable *table, const void *source, uint32_t index) {
    uint64_t number = 0;
    while (number < table->sources.count && table->sources.items[number] != source) {
        number++;
    }
    if (number == table->sources.count) {
        vector_push(&table->sources, source);
    }
    return number << 32 | index;
}

bool type_table_recall(TypeTable *table, const void *source, uint32_t index, TypeId *id) {
    const uint64_t *known = int_map_find(&table->imported, import_key(table, source, index));
    *id = known ? (TypeId)*known : TYPE_ID_NONE;
    return known != NULL;
}

void type_table_remember(TypeTable *table, const void *source, uint32_t index, TypeId id) {
    *int_map_slot(&table->imported, import_key(table, source, index)) = id;
}

void type_table_defer(TypeTable *table, TypeId id, TypeReader read, void *source, uint32_t index) {
    table->types.items[id].flags |= TYPE_UNREAD;
    *int_map_slot(&table->deferred_by_id, id) = table->deferred.count;
    vector_push(&table->deferred, (Deferred){read, source, index});
}

void *type_source(const TypeTable *table, TypeId id) {
    const uint64_t *deferred = int_map_find(&table->deferred_by_id, id);
    return deferred ? table->deferred.items[*deferred].source : NULL;
}

Arena *type_table_arena(TypeTable *table) {
    return &table->arena;
}

const void **type_table_note(TypeTable *table, const void *owner, uint64_t subject) {
    uint64_t key[] = {(uintptr_t)owner, subject};
    StrMapEntry *entry = str_map_slot(&table->notes, (Str){(const char *)key, sizeof key});
    if (!entry->value) {
        entry->value = (uintptr_t)ARENA_NEW(&table->arena, const void *);
    }
    return (const void **)(uintptr_t)entry->value;
}

Type type_peek(const TypeTable *table, TypeId id) {
    return table->types.items[id < table->types.count ? id : TYPE_ID_NONE];
}

Type type_get(TypeTable *table, TypeId id) {
    const uint64_t *deferred =
        type_peek(table, id).flags & TYPE_UNREAD ? int_map_find(&table->deferred_by_id, id) : NULL;
    if (deferred) {
        Deferred work = table->deferred.items[*deferred];
        table->types.items[id].flags &= (uint16_t)~TYPE_UNREAD;
        work.read(work.source, table, id, work.index);
    }
    return type_peek(table, id);
}

TypeMember type_member(TypeTable *table, TypeId id, uint32_t index) {
    Type type = type_get(table, id);
    return index < type.member_count ? table->members.items[type.first_member + index] : (TypeMember){0};
}

static bool find_field(TypeTable *table, TypeId id, Str name, TypeMember *field, int *budget) {
    uint32_t count = --*budget > 0 ? type_get(table, id).member_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        *field = type_member(table, id, i);
        if ((field->kind == MEMBER_FIELD || field->kind == MEMBER_VTABLE) &&
            str_equal(str_from(table->names.data + field->name), name)) {
            return true;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        TypeMember base = type_member(table, id, i);
        if (base.kind == MEMBER_BASE && find_field(table, base.type, name, field, budget)) {
            field->offset += base.offset;
            return true;
        }
    }
    return false;
}

bool type_find_field(TypeTable *table, TypeId id, Str name, TypeMember *field) {
    int budget = MOST_BASES_SEARCHED;
    return find_field(table, id, name, field, &budget);
}
