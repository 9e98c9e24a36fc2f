/* shared("name"): a Lua table in looks, over the store that all threads use. */
#include "agent/script/lua/api.h"
#include "agent/script/store.h"

#define SHARED_MAP "shared map"

static ValueWriter map_prefix(lua_State *lua) {
    const char *name = luaL_checkudata(lua, 1, SHARED_MAP);
    return script_store_key(thread_of(lua), name, lua_rawlen(lua, 1));
}

static ValueWriter map_key(lua_State *lua) {
    ValueWriter key = map_prefix(lua);
    uint64_t address = 0;
    /* A pointer and the number that is its address are one key. */
    if (lua_type(lua, 2) == LUA_TUSERDATA && script_lua_typed_kind(lua, 2, &address) == TYPED_POINTER) {
        value_put_scalar(&key, VALUE_INTEGER, address);
    } else {
        script_lua_put(lua, 2, &key, PUT_KEY);
    }
    script_lua_check_fits(lua, &key);
    return key;
}

static int map_get(lua_State *lua) {
    ValueWriter key = map_key(lua);
    script_store_get(thread_of(lua), &key, false);
    script_lua_push(lua, thread_of(lua)->value);
    return 1;
}

static int map_set(lua_State *lua) {
    luaL_argcheck(lua, !lua_isnil(lua, 2), 2, "the key of a shared map cannot be nil");
    ValueWriter key = map_key(lua), value = value_writer(thread_of(lua)->value);
    script_lua_put(lua, 3, &value, PUT_SHARED);
    script_lua_check_fits(lua, &value);
    return script_store_put(thread_of(lua), &key, &value) ? 0 : luaL_error(lua, STORE_FULL_MESSAGE);
}

int script_lua_add(lua_State *lua) {
    luaL_argcheck(lua, !lua_isnoneornil(lua, 2), 2, "the key of a shared map cannot be nil");
    int64_t amount = luaL_optinteger(lua, 3, 1), total = 0;
    ValueWriter key = map_key(lua);
    if (!script_store_add(thread_of(lua), &key, amount, &total)) {
        return luaL_error(lua, STORE_FULL_MESSAGE);
    }
    lua_pushinteger(lua, total);
    return 1;
}

static void copy_entry(void *lua, const uint64_t *key, const uint64_t *value) {
    script_lua_push(lua, key);
    script_lua_push(lua, value);
    lua_rawset(lua, -3);
}

/* Goes through a copy, so the loop may change the map. */
static int map_pairs(lua_State *lua) {
    ValueWriter prefix = map_prefix(lua);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_newtable(lua);
    script_store_each(thread_of(lua), &prefix, copy_entry, lua);
    return 2;
}

static int shared(lua_State *lua) {
    size_t size = 0;
    const char *name = luaL_checklstring(lua, 1, &size);
    memcpy(lua_newuserdatauv(lua, size, 0), name, size);
    luaL_setmetatable(lua, SHARED_MAP);
    return 1;
}

void script_lua_open_shared(lua_State *lua) {
    static const luaL_Reg methods[] = {
        {"__index", map_get}, {"__newindex", map_set}, {"__pairs", map_pairs}, {NULL, NULL}};
    script_lua_new_class(lua, SHARED_MAP);
    lua_getglobal(lua, "next");
    luaL_setfuncs(lua, methods, 1);
    lua_pop(lua, 1);
    lua_register(lua, "shared", shared);
}
