#include "agent/script/lua/api.h"
#include "agent/script/results.h"

enum { LONGEST_TARGET_ARRAY = 16, DEEPEST_TARGET_STRUCT = 3 };

static void put_value(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth);

void script_lua_check_fits(lua_State *lua, const ValueWriter *writer) {
    if (writer->overflowed) {
        luaL_error(lua, VALUES_TOO_LARGE_MESSAGE);
    }
}

static void put_array(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    bool is_table = lua_istable(lua, index);
    lua_Integer count = is_table ? (lua_Integer)lua_rawlen(lua, index) : luaL_len(lua, index);
    lua_Integer shown = is_table ? count : MIN(count, LONGEST_TARGET_ARRAY);
    value_put_word(writer, VALUE_ARRAY);
    for (lua_Integer i = 0; i < shown && !writer->overflowed; i++) {
        if (is_table) {
            lua_rawgeti(lua, index, i + 1);
        } else {
            lua_geti(lua, index, i);
        }
        put_value(lua, -1, writer, use, depth + 1);
        lua_pop(lua, 1);
    }
    if (shown < count) {
        value_put_text(writer, CUT_MARK, strlen(CUT_MARK));
    }
    value_put_word(writer, VALUE_END);
}

static bool is_sequence(lua_State *lua, int index) {
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        count++;
    }
    return count && count == lua_rawlen(lua, index);
}

static void put_member(lua_State *lua, ValueWriter *writer, PutUse use, int depth) {
    put_value(lua, -2, writer, PUT_KEY, depth);
    put_value(lua, -1, writer, use, depth + 1);
    script_lua_check_fits(lua, writer);
    lua_pop(lua, 1);
}

static void put_table(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    if (is_sequence(lua, index)) {
        put_array(lua, index, writer, use, depth);
        return;
    }
    value_put_word(writer, VALUE_OBJECT);
    for (lua_pushnil(lua); lua_next(lua, index);) {
        put_member(lua, writer, use, depth);
    }
    value_put_word(writer, VALUE_END);
}

/* A struct or call.args. Their iterators are the engine's own, and cannot run a script's code. */
static void put_pairs(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    if (luaL_getmetafield(lua, index, "__next") == LUA_TNIL) {
        luaL_error(lua, "a %s cannot be recorded", luaL_tolstring(lua, index, NULL));
    }
    int next = lua_gettop(lua);
    value_put_word(writer, VALUE_OBJECT);
    for (lua_pushnil(lua);;) {
        lua_pushvalue(lua, next);
        lua_pushvalue(lua, index);
        lua_rotate(lua, -3, -1);
        lua_call(lua, 2, 2);
        if (lua_isnil(lua, -2)) {
            break;
        }
        put_member(lua, writer, use, depth);
    }
    value_put_word(writer, VALUE_END);
    lua_settop(lua, next - 1);
}

static void put_userdata(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    uint64_t address = 0;
    TypedKind kind = script_lua_typed_kind(lua, index, &address);
    if (kind == TYPED_POINTER || (kind != TYPED_NOT && depth > DEEPEST_TARGET_STRUCT)) {
        value_put_scalar(writer, VALUE_ADDRESS, address);
    } else if (kind == TYPED_ARRAY) {
        put_array(lua, index, writer, use, depth);
    } else {
        put_pairs(lua, index, writer, use, depth);
    }
}

static void put_other(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    index = lua_absindex(lua, index);
    luaL_checkstack(lua, 8, NULL);
    if (depth >= VALUE_DEEPEST) {
        luaL_error(lua, "tables can be nested %d deep at most", VALUE_DEEPEST);
    } else if (lua_type(lua, index) == LUA_TUSERDATA) {
        put_userdata(lua, index, writer, use, depth);
    } else if (lua_istable(lua, index) && use != PUT_KEY) {
        put_table(lua, index, writer, use, depth);
    } else {
        luaL_error(lua, "a %s cannot be %s", luaL_typename(lua, index),
                   use == PUT_KEY ? "a key" : "recorded");
    }
}

static void put_number(lua_State *lua, int index, ValueWriter *writer, PutUse use) {
    /* As in Lua's own tables, 2.0 is the same key as 2. */
    int is_whole = 0;
    lua_Integer whole = lua_tointegerx(lua, index, &is_whole);
    if (is_whole && (use == PUT_KEY || lua_isinteger(lua, index))) {
        value_put_scalar(writer, VALUE_INTEGER, (uint64_t)whole);
    } else {
        value_put_real(writer, lua_tonumber(lua, index));
    }
}

static void put_value(lua_State *lua, int index, ValueWriter *writer, PutUse use, int depth) {
    size_t size = 0;
    switch (lua_type(lua, index)) {
    case LUA_TNUMBER:
        put_number(lua, index, writer, use);
        break;
    case LUA_TSTRING: {
        const char *text = lua_tolstring(lua, index, &size);
        value_put_text(writer, text, size);
        break;
    }
    case LUA_TNONE:
    case LUA_TNIL:
        value_put_word(writer, VALUE_NULL);
        break;
    case LUA_TBOOLEAN:
        value_put_word(writer, lua_toboolean(lua, index) ? VALUE_TRUE : VALUE_FALSE);
        break;
    case LUA_TLIGHTUSERDATA:
        script_put_stack(writer, lua_touserdata(lua, index), use == PUT_EVENT);
        break;
    default:
        put_other(lua, index, writer, use, depth);
    }
}

void script_lua_put(lua_State *lua, int index, ValueWriter *writer, PutUse use) {
    put_value(lua, index, writer, use, 0);
}

static const uint64_t *push_table(lua_State *lua, const uint64_t *value) {
    bool is_array = value_tag(value++) == VALUE_ARRAY;
    luaL_checkstack(lua, 4, NULL);
    lua_newtable(lua);
    for (lua_Integer i = 1; value_tag(value) != VALUE_END; i++) {
        if (is_array) {
            lua_pushinteger(lua, i);
        } else {
            value = script_lua_push(lua, value);
        }
        value = script_lua_push(lua, value);
        lua_rawset(lua, -3);
    }
    return value + 1;
}

const uint64_t *script_lua_push(lua_State *lua, const uint64_t *value) {
    switch (value_tag(value)) {
    case VALUE_FALSE:
    case VALUE_TRUE:
        lua_pushboolean(lua, value_tag(value) == VALUE_TRUE);
        break;
    case VALUE_INTEGER:
    case VALUE_UNSIGNED:
    case VALUE_ADDRESS:
        lua_pushinteger(lua, (lua_Integer)value[1]);
        break;
    case VALUE_REAL:
        lua_pushnumber(lua, value_real(value));
        break;
    case VALUE_TEXT:
        lua_pushlstring(lua, (const char *)(value + 1), value_size(value));
        break;
    case VALUE_STACK:
        lua_pushlightuserdata(lua, (void *)script_stack_at(value[1]));
        break;
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        return push_table(lua, value);
    default:
        lua_pushnil(lua);
    }
    return value_after(value);
}
