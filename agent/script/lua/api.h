/* api.h: what the files of the Lua engine share. */
#ifndef AGENT_SCRIPT_LUA_API_H
#define AGENT_SCRIPT_LUA_API_H

#include "agent/script/thread.h"

#include <lauxlib.h>

static inline ScriptThread *thread_of(lua_State *lua) {
    return *(ScriptThread **)lua_getextraspace(lua);
}

/* Names mostly differ in their first letter, and a call of strcmp() would cost more than finding that. */
static inline bool names_are_equal(const char *a, const char *b) {
    for (; *a && *a == *b; a++, b++) {
    }
    return *a == *b;
}

static inline const NamedValue *named_values(const ScriptBinding *binding) {
    return blob_at(binding, binding->values);
}

/* Pushes a new metatable, which scripts cannot get at. */
static inline void script_lua_new_class(lua_State *lua, const char *name) {
    luaL_newmetatable(lua, name);
    lua_pushstring(lua, name);
    lua_setfield(lua, -2, "__metatable");
}

/* The __pairs of a class that has a __next. */
static inline int script_lua_pairs(lua_State *lua) {
    luaL_getmetafield(lua, 1, "__next");
    lua_pushvalue(lua, 1);
    return 2;
}

/* api.c: the global functions. */
void script_lua_open_api(lua_State *lua);

/* values.c: between Lua's values and those of agent/script/value.h. A stack is a light userdata. */
typedef enum {
    PUT_KEY, /* no table */
    PUT_SHARED,
    PUT_EVENT /* stacks are written out */
} PutUse;
void script_lua_put(lua_State *lua, int index, ValueWriter *writer, PutUse use);
void script_lua_check_fits(lua_State *lua, const ValueWriter *writer);
/* Returns what follows the value. */
const uint64_t *script_lua_push(lua_State *lua, const uint64_t *value);

/* shared.c: shared() and add(). */
void script_lua_open_shared(lua_State *lua);
int script_lua_add(lua_State *lua);

/* call.c: `globals`, and the `call` that handlers get. */
enum { SLOT_FIELD_NAMES = 1 };
/* Leaves CALL_FIELD_COUNT names on an empty stack, where they must stay. */
void script_lua_open_call(lua_State *lua);
/* Pushes a `call`: a table, which fetches on demand the fields that are not in it. */
void script_lua_push_call(lua_State *lua);
/* Sets some fields of the current call in such a table: a PlanHandler's `eager_fields`. */
void script_lua_fill_call(lua_State *lua, int table, uint64_t fields, const CallState *state);
/* After a handler that may have used call.saved. */
void script_lua_settle_saved(lua_State *lua);

/* typed.c and object.c: the target's values, by their types. */
void script_lua_open_typed(lua_State *lua);
const NamedValue *script_lua_find_named(const ScriptBinding *binding, NamedKind kind, const char *name);
/* Pushes the value at `address`, or nil if that cannot be read. A struct that is `transient` is copied. */
void script_lua_push_typed(lua_State *lua, const ScriptBinding *binding, TypeId type, uint64_t address,
                           bool transient);
typedef enum { TYPED_NOT, TYPED_POINTER, TYPED_STRUCT, TYPED_ARRAY } TypedKind;
TypedKind script_lua_typed_kind(lua_State *lua, int index, uint64_t *address);
int script_lua_raw(lua_State *lua);

#endif
