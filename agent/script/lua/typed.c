/* From the target's memory to a value in Lua. */
#include "agent/script/lua/typed.h"

#include "agent/script/target.h"

enum { LARGEST_TRANSIENT = 64 };

const char typed_class_key;

static bool is_text_unit(const Type *type) {
    return type->kind == TYPE_CHAR && type->size <= 2;
}

static Typed *push_object(lua_State *lua, Typed value, size_t extra) {
    Typed *object = lua_newuserdatauv(lua, sizeof *object + extra, 0);
    *object = value;
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &typed_class_key);
    lua_setmetatable(lua, -2);
    return object;
}

static void push_text(lua_State *lua, uint64_t address, int64_t count, const Type *unit) {
    Str text = script_read_text(thread_of(lua), address, count, unit->size);
    if (text.data) {
        lua_pushlstring(lua, text.data, text.size);
    } else {
        lua_pushnil(lua);
    }
}

bool typed_read_number(const TypeView *view, const Type *type, uint64_t address, const TypeMember *field,
                       uint64_t *bits) {
    size_t size = MIN(type->size, sizeof *bits);
    *bits = 0;
    if (!size || !target_read(bits, address, size)) {
        return false;
    }
    bool is_bit_field = field && field->bit_size;
    size_t width = is_bit_field ? field->bit_size : size * 8;
    *bits = *bits >> (is_bit_field ? field->bit_offset : 0) << (64 - width);
    bool is_signed =
        (type->kind == TYPE_ENUM ? type_view_get(view, type->target) : type)->flags & TYPE_SIGNED;
    *bits = is_signed ? (uint64_t)((int64_t)*bits >> (64 - width)) : *bits >> (64 - width);
    return true;
}

static void push_string(lua_State *lua, const TypeView *view, const ScriptContainer *string, Typed value) {
    uint64_t text = 0, count = 0;
    if (!probe_query(blob_at(value.binding, string->count), value.address, 0, &count) ||
        !probe_query(blob_at(value.binding, string->item.program), value.address, 0, &text)) {
        lua_pushnil(lua);
        return;
    }
    push_text(lua, text, count == UINT64_MAX ? SCRIPT_UP_TO_NUL : (int64_t)MIN(count, INT32_MAX),
              type_view_get(view, string->item.type));
}

void typed_push_query(lua_State *lua, Typed whole, const ScriptQuery *query, uint64_t index, bool transient) {
    enum { DEEPEST_LUA_STACK = 40 }; /* a rule can make a value stand for another without end */
    uint64_t answer = 0;
    luaL_checkstack(lua, 4, NULL);
    if (lua_gettop(lua) > DEEPEST_LUA_STACK ||
        !probe_query(blob_at(whole.binding, query->program), whole.address, index, &answer)) {
        lua_pushnil(lua);
        return;
    }
    lua_pushnil(lua);
    typed_push(lua, (Typed){whole.binding, query->type, query->is_computed ? (uintptr_t)&answer : answer},
               NULL, transient || query->is_computed);
    lua_remove(lua, -2);
}

/* {index = N, value = V}; nil if it holds none of its alternatives. */
static void push_variant(lua_State *lua, const ScriptContainer *variant, Typed value, bool transient) {
    const ScriptQuery *parts = blob_at(value.binding, variant->parts);
    uint64_t address = 0;
    for (size_t i = 0; i < BLOB_COUNT(variant->parts, ScriptQuery); i++) {
        if (probe_query(blob_at(value.binding, parts[i].program), value.address, 0, &address)) {
            lua_createtable(lua, 0, 2);
            typed_push_query(lua, value, &parts[i], 0, transient);
            lua_setfield(lua, -2, "value");
            lua_pushinteger(lua, (lua_Integer)i);
            lua_setfield(lua, -2, "index");
            return;
        }
    }
    lua_pushnil(lua);
}

static void push_pointer(lua_State *lua, const TypeView *view, Typed pointer) {
    const Type *type = type_view_get(view, pointer.type), *target = type_view_get(view, type->target);
    if (target->kind == TYPE_VOID || target->kind == TYPE_FUNCTION || target->kind == TYPE_UNKNOWN) {
        lua_pushinteger(lua, (lua_Integer)pointer.address);
    } else if (!pointer.address) {
        lua_pushnil(lua);
    } else if (type->flags & TYPE_REFERENCE || container_if(pointer.binding, target, CONTAINER_STRING)) {
        typed_push(lua, (Typed){pointer.binding, type->target, pointer.address}, NULL, false);
    } else if (is_text_unit(target)) {
        push_text(lua, pointer.address, SCRIPT_UP_TO_NUL, target);
    } else {
        push_object(lua, pointer, 0);
    }
}

static void push_enum(lua_State *lua, const TypeView *view, const Type *type, uint64_t bits) {
    uint64_t mask = type->size < sizeof bits ? (1ull << type->size * 8) - 1 : UINT64_MAX;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const TypeMember *enumerator = type_view_member(view, type, i);
        if (!(((uint64_t)enumerator->offset ^ bits) & mask)) {
            lua_pushstring(lua, type_view_name(view, enumerator->name));
            return;
        }
    }
    lua_pushinteger(lua, (lua_Integer)bits);
}

static void push_real(lua_State *lua, const Type *type, uint64_t address) {
    union {
        float narrow;
        double usual;
        long double extended;
    } real;
    if (type->size > sizeof real || !target_read(&real, address, type->size)) {
        lua_pushnil(lua);
        return;
    }
    lua_pushnumber(lua, type->size == 4 ? real.narrow : type->size == 8 ? real.usual : (double)real.extended);
}

static void push_compound(lua_State *lua, const Type *type, Typed value, bool transient) {
    size_t copied = transient && type->size <= LARGEST_TRANSIENT ? type->size : 0;
    Typed *object = push_object(lua, value, copied);
    if (copied && target_read(object + 1, value.address, copied)) {
        object->address = (uintptr_t)(object + 1);
    }
}

static void push_record(lua_State *lua, const TypeView *view, Typed value, bool transient) {
    const Type *type = type_view_get(view, value.type);
    const ScriptContainer *container = container_for(value.binding, type);
    switch (container ? container->kind : CONTAINER_NONE) {
    case CONTAINER_STRING:
        push_string(lua, view, container, value);
        break;
    case CONTAINER_POINTER:
        typed_push_query(lua, value, &container->item, 0, false);
        break;
    case CONTAINER_VALUE:
        typed_push_query(lua, value, blob_at(value.binding, container->parts), 0, transient);
        break;
    case CONTAINER_VARIANT:
        push_variant(lua, container, value, transient);
        break;
    default:
        push_compound(lua, type, value, transient);
    }
}

void typed_push(lua_State *lua, Typed value, const TypeMember *field, bool transient) {
    TypeView view = types_of(value.binding);
    const Type *type = type_view_get(&view, value.type);
    uint64_t bits = 0;
    if (type->kind == TYPE_ARRAY && is_text_unit(type_view_get(&view, type->target))) {
        push_text(lua, value.address, type->count > 1 ? (int64_t)type->count : SCRIPT_UP_TO_NUL,
                  type_view_get(&view, type->target));
    } else if (value.address && type->kind == TYPE_ARRAY) {
        push_compound(lua, type, value, transient);
    } else if (value.address && is_record(type)) {
        push_record(lua, &view, value, transient);
    } else if (type->kind == TYPE_FLOAT) {
        push_real(lua, type, value.address);
    } else if (!typed_read_number(&view, type, value.address, field, &bits)) {
        lua_pushnil(lua);
    } else if (type->kind == TYPE_POINTER) {
        push_pointer(lua, &view, (Typed){value.binding, value.type, bits});
    } else if (type->kind == TYPE_ENUM) {
        push_enum(lua, &view, type, bits);
    } else if (type->kind == TYPE_BOOL) {
        lua_pushboolean(lua, bits != 0);
    } else {
        lua_pushinteger(lua, (lua_Integer)bits);
    }
}

void script_lua_push_typed(lua_State *lua, const ScriptBinding *binding, TypeId type, uint64_t address,
                           bool transient) {
    typed_push(lua, (Typed){binding, type, address}, NULL, transient);
}

const NamedValue *script_lua_find_named(const ScriptBinding *binding, NamedKind kind, const char *name) {
    const NamedValue *values = named_values(binding);
    for (size_t i = 0; i < BLOB_COUNT(binding->values, NamedValue); i++) {
        if (values[i].kind == kind && names_are_equal(blob_text(binding, values[i].name), name)) {
            return &values[i];
        }
    }
    return NULL;
}
