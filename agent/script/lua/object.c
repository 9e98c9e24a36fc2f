/* What a script can do with the objects of typed.h. */
#include "agent/script/lua/typed.h"
#include "scripts/guest/numbers.h"

enum { LONGEST_DESCRIPTION = 1024 };

/* NULL if the value is none of them. */
static const Typed *object_at(lua_State *lua, int index) {
    const Typed *value = lua_touserdata(lua, index);
    if (!value || !lua_getmetatable(lua, index)) {
        return NULL;
    }
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &typed_class_key);
    bool is_one = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return is_one ? value : NULL;
}

static const Typed *check_object(lua_State *lua) {
    const Typed *value = object_at(lua, 1);
    luaL_argexpected(lua, value, 1, TYPED_VALUE);
    return value;
}

static TypedKind kind_of(const Typed *value, const TypeView *view) {
    const Type *type = type_view_get(view, value->type);
    if (type->kind == TYPE_ARRAY || container_if(value->binding, type, CONTAINER_SEQUENCE) ||
        container_if(value->binding, type, CONTAINER_TUPLE)) {
        return TYPED_ARRAY;
    }
    return type->kind == TYPE_POINTER ? TYPED_POINTER : TYPED_STRUCT;
}

TypedKind script_lua_typed_kind(lua_State *lua, int index, uint64_t *address) {
    const Typed *value = object_at(lua, index);
    if (!value) {
        return TYPED_NOT;
    }
    TypeView view = types_of(value->binding);
    *address = value->address;
    return kind_of(value, &view);
}

/* 0 for a container that cannot be read. */
static uint64_t count_of(const Typed *value, const TypeView *view) {
    const Type *type = type_view_get(view, value->type);
    const ScriptContainer *container = container_for(value->binding, type);
    if (!container || container->kind == CONTAINER_TUPLE) {
        return container ? BLOB_COUNT(container->parts, ScriptQuery) : type->count;
    }
    uint64_t count = 0;
    return probe_query(blob_at(value->binding, container->count), value->address, 0, &count) ? count : 0;
}

/* The first argument, through a pointer if it is one. */
static const Type *record_of(lua_State *lua, const Typed *value, const TypeView *view) {
    const Type *type = type_view_get(view, value->type);
    type = type->kind == TYPE_POINTER ? type_view_get(view, type->target) : type;
    if (!is_record(type)) {
        luaL_error(lua, "this value has no fields; index it with [0]");
    } else if (type->flags & (TYPE_OPAQUE | TYPE_UNREAD)) {
        luaL_error(
            lua,
            type->flags & TYPE_OPAQUE
                ? "the PDB does not give the fields of `%s`"
                : "the fields of `%s` were not loaded: write out the names of the fields that lead to it",
            type_view_name(view, type->name));
    }
    return type;
}

static const TypeMember *find_field(const TypeView *view, const Type *record, const char *name) {
    for (uint32_t i = 0; i < record->member_count; i++) {
        const TypeMember *field = type_view_member(view, record, i);
        if (names_are_equal(type_view_name(view, field->name), name)) {
            return field;
        }
    }
    return NULL;
}

static const TypeMember *field_named(lua_State *lua, const TypeView *view, const Type *record) {
    const char *name = luaL_checkstring(lua, 2);
    const TypeMember *field = find_field(view, record, name);
    if (!field) {
        luaL_error(lua, "no field `%s` in `%s`", name, type_view_name(view, record->name));
    }
    return field;
}

/* What is in the object's own copy must not be pointed at by another object. */
static bool is_copy(const Typed *whole) {
    return whole->address == (uintptr_t)(whole + 1);
}

static int push_part(lua_State *lua, const Typed *whole, TypeId type, uint64_t offset,
                     const TypeMember *field) {
    typed_push(lua, (Typed){whole->binding, type, whole->address + offset}, field, is_copy(whole));
    return 1;
}

static int push_item(lua_State *lua, const Typed *value, const TypeView *view, uint64_t index) {
    const Type *type = type_view_get(view, value->type);
    const ScriptContainer *container = container_for(value->binding, type);
    if (container && container->kind == CONTAINER_SEQUENCE) {
        typed_push_query(lua, *value, &container->item, index, is_copy(value));
        return 1;
    }
    /* An array of one item, or none, at the end of a struct stands for any number. */
    if ((container || (type->kind == TYPE_ARRAY && type->count > 1)) && index >= count_of(value, view)) {
        return 0;
    }
    if (container) {
        const ScriptQuery *parts = blob_at(value->binding, container->parts);
        typed_push_query(lua, *value, &parts[index], 0, is_copy(value));
        return 1;
    }
    return push_part(lua, value, type->target, index * type_view_get(view, type->target)->size, NULL);
}

/* An <Item> of a .natvis rule; NULL if there is none of that name. */
static const ScriptQuery *part_named(const ScriptBinding *binding, const Type *record, const char *name) {
    const ScriptContainer *container = container_for(binding, record);
    for (size_t i = 0; container && i < BLOB_COUNT(container->parts, ScriptQuery); i++) {
        const ScriptQuery *part = (const ScriptQuery *)blob_at(binding, container->parts) + i;
        if (names_are_equal(blob_text(binding, part->name), name)) {
            return part;
        }
    }
    return NULL;
}

/* A name that the declared class lacks: "$type", or a field that is nil unless the real class has it. */
static int push_of_real_class(lua_State *lua, const Typed *value, const TypeView *view, const Type *record) {
    const char *name = lua_tostring(lua, 2);
    const ScriptClass *classes = blob_at(value->binding, value->binding->classes);
    bool asks_class = names_are_equal(name, SCRIPT_CLASS_KEY), is_known = asks_class;
    for (const ScriptClass *real = classes; real < classes + BLOB_COUNT(value->binding->classes, ScriptClass);
         real++) {
        const TypeMember *field = type_view_get(view, real->base) == record && real->real
                                      ? find_field(view, type_view_get(view, real->real), name)
                                      : NULL;
        uint64_t vtable = 0;
        is_known |= field != NULL;
        if (type_view_get(view, real->base) != record || !(field || asks_class) ||
            !target_read(&vtable, value->address + (uint64_t)real->pointer_offset, sizeof vtable) ||
            vtable != real->vtable) {
            continue;
        }
        if (field) {
            return push_part(lua, value, field->type, (uint64_t)(field->offset - real->base_offset), field);
        }
        lua_pushstring(lua, blob_text(value->binding, real->name));
        return 1;
    }
    if (!is_known) {
        (void)field_named(lua, view, record); /* for its error */
    }
    return 0;
}

/* Scripts cannot get at the metatable, so only Lua calls this, and with an object. */
static int typed_get(lua_State *lua) {
    const Typed *value = lua_touserdata(lua, 1);
    TypeView view = types_of(value->binding);
    if (lua_type(lua, 2) != LUA_TNUMBER) {
        const Type *record = record_of(lua, value, &view);
        const ScriptQuery *part = part_named(value->binding, record, luaL_checkstring(lua, 2));
        if (part) {
            typed_push_query(lua, *value, part, 0, is_copy(value));
            return 1;
        }
        const TypeMember *field = find_field(&view, record, lua_tostring(lua, 2));
        return field ? push_part(lua, value, field->type, (uint64_t)field->offset, field)
                     : push_of_real_class(lua, value, &view, record);
    }
    luaL_argcheck(lua, kind_of(value, &view) != TYPED_STRUCT, 2, "a struct's fields go by name");
    return push_item(lua, value, &view, (uint64_t)luaL_checkinteger(lua, 2));
}

static int typed_next(lua_State *lua) {
    const Typed *value = check_object(lua);
    TypeView view = types_of(value->binding);
    if (kind_of(value, &view) == TYPED_ARRAY) {
        uint64_t index = (uint64_t)luaL_optinteger(lua, 2, -1) + 1;
        lua_pushinteger(lua, (lua_Integer)index);
        return index < count_of(value, &view) ? 1 + push_item(lua, value, &view, index) : 0;
    }
    const Type *record = record_of(lua, value, &view);
    const TypeMember *first = type_view_member(&view, record, 0);
    const TypeMember *field = lua_isnoneornil(lua, 2) ? first : field_named(lua, &view, record) + 1;
    if (field == first + record->member_count) {
        return 0;
    }
    lua_pushstring(lua, type_view_name(&view, field->name));
    return 1 + push_part(lua, value, field->type, (uint64_t)field->offset, field);
}

static int typed_length(lua_State *lua) {
    const Typed *value = check_object(lua);
    TypeView view = types_of(value->binding);
    luaL_argcheck(lua, kind_of(value, &view) == TYPED_ARRAY, 1, "only an array or a container has a length");
    lua_pushinteger(lua, (lua_Integer)count_of(value, &view));
    return 1;
}

static int typed_equal(lua_State *lua) {
    const Typed *a = object_at(lua, 1), *b = object_at(lua, 2);
    lua_pushboolean(lua, a && b && a->address == b->address);
    return 1;
}

/* Appends to the text on top of the stack: "{x=1, y=2}" for a struct, "{1, 2}" for an array. */
static void append_parts(lua_State *lua, bool named) {
    lua_pushnil(lua);
    for (int count = 0;; count++) {
        lua_pushcfunction(lua, typed_next);
        lua_pushvalue(lua, 1);
        lua_rotate(lua, -3, -1);
        lua_call(lua, 2, 2);
        if (lua_isnil(lua, -2) || lua_rawlen(lua, -3) > LONGEST_DESCRIPTION) {
            lua_pushstring(lua, lua_isnil(lua, -2) ? "}" : ", " CUT_MARK "}");
            lua_rotate(lua, -3, 1);
            lua_pop(lua, 2);
            lua_concat(lua, 2);
            return;
        }
        const char *part = luaL_tolstring(lua, -1, NULL);
        lua_pushfstring(lua, "%s%s%s%s%s", lua_tostring(lua, -4), count ? ", " : "",
                        named ? lua_tostring(lua, -3) : "", named ? "=" : "", part);
        lua_replace(lua, -5);
        lua_pop(lua, 2);
    }
}

static int typed_to_string(lua_State *lua) {
    const Typed *value = check_object(lua);
    TypeView view = types_of(value->binding);
    TypedKind kind = kind_of(value, &view);
    bool has_fields = !(type_view_get(&view, value->type)->flags & (TYPE_OPAQUE | TYPE_UNREAD));
    if (kind == TYPED_ARRAY || (kind == TYPED_STRUCT && has_fields)) {
        lua_pushliteral(lua, "{");
        append_parts(lua, kind == TYPED_STRUCT);
        return 1;
    }
    char text[24];
    guest_format(text, sizeof text, "%p", (void *)value->address);
    lua_pushstring(lua, text);
    return 1;
}

static int typed_set(lua_State *lua) {
    return luaL_error(lua, "Lua scripts only observe: they cannot write to the target");
}

int script_lua_raw(lua_State *lua) {
    const Typed *value = check_object(lua);
    TypeView view = types_of(value->binding);
    const TypeMember *field = field_named(lua, &view, record_of(lua, value, &view));
    const Type *type = type_view_get(&view, field->type);
    uint64_t address = value->address + (uint64_t)field->offset, bits = address;
    if (type->kind == TYPE_ARRAY || is_record(type) ||
        typed_read_number(&view, type, address, field, &bits)) {
        lua_pushinteger(lua, (lua_Integer)bits);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

void script_lua_open_typed(lua_State *lua) {
    static const luaL_Reg methods[] = {{"__index", typed_get},          {"__newindex", typed_set},
                                       {"__next", typed_next},          {"__pairs", script_lua_pairs},
                                       {"__len", typed_length},         {"__eq", typed_equal},
                                       {"__tostring", typed_to_string}, {NULL, NULL}};
    script_lua_new_class(lua, TYPED_VALUE);
    luaL_setfuncs(lua, methods, 0);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &typed_class_key);
}
