/* direct.h: the few steps of Lua's C API that every handler takes, done in place. As calls into the library
 * they are a quarter of a short handler's cost. This is the only file that knows Lua's own structures, which
 * may change with its version. Every index counts from 1, and must be that of a value on the stack. */
#ifndef AGENT_SCRIPT_LUA_DIRECT_H
#define AGENT_SCRIPT_LUA_DIRECT_H

#include "base/memory.h"

#include <lgc.h>
#include <lstate.h>
#include <ltable.h>

_Static_assert(LUA_VERSION_NUM == 504, "compare each function here with its model in lapi.c");

/* Later releases of 5.4 wrap each pointer into the stack in a union. */
#define STACK_POINTER(member) (*(StkId *)&(member))

static inline TValue *direct_value(const lua_State *lua, int index) {
    return s2v(STACK_POINTER(lua->ci->func) + index);
}

static inline int direct_top(const lua_State *lua) {
    return (int)(STACK_POINTER(lua->top) - STACK_POINTER(lua->ci->func) - 1);
}

static inline void direct_push_copy(lua_State *lua, int index) {
    setobj2s(lua, STACK_POINTER(lua->top), direct_value(lua, index));
    STACK_POINTER(lua->top)++;
}

/* False for any other type, even one that converts. */
static inline bool direct_integer(const lua_State *lua, int index, uint64_t *bits) {
    const TValue *value = direct_value(lua, index);
    if (ttisinteger(value)) {
        *bits = (uint64_t)ivalue(value);
    }
    return ttisinteger(value);
}

/* Without data unless it is a string of 40 bytes at most. */
static inline Str direct_short_text(const lua_State *lua, int index) {
    const TValue *value = direct_value(lua, index);
    return ttisshrstring(value) ? (Str){getstr(tsvalue(value)), tsvalue(value)->shrlen} : (Str){0};
}

/* As lua_rawset(), for a key that is a short string. False, with nothing done, if the table lacks the key. */
static inline bool direct_replace_integer(const lua_State *lua, int table, int key, lua_Integer number) {
    TValue *field =
        (TValue *)luaH_getshortstr(hvalue(direct_value(lua, table)), tsvalue(direct_value(lua, key)));
    if (isempty(field)) {
        return false;
    }
    setivalue(field, number);
    return true;
}

#endif
