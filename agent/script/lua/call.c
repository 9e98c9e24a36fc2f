/* `call`, `call.args` and `globals`. Each always shows the current call. */
#include "agent/script/lua/api.h"
#include "agent/script/lua/direct.h"
#include "agent/script/store.h"
#include "agent/script/target.h"
#include "scripts/guest/call_fields.h"

#define SAVED_TABLES "saved tables"
#define CALL_CLASS "call class"
#define CALL_ARGS "call arguments"

/* Kept in a call's first carried slot, from enter to leave. */
enum { SAVED_NOTHING, SAVED_IN_THIS_COPY, SAVED_IN_STORE };

static ScriptThread *thread_in_call(lua_State *lua) {
    ScriptThread *thread = thread_of(lua);
    if (!thread->call) {
        luaL_error(lua, "there is no call in on_begin or on_end");
    }
    return thread;
}

static int push_named(lua_State *lua, const NamedValue *value) {
    ScriptThread *thread = thread_of(lua);
    script_lua_push_typed(lua, thread->binding, value->type, script_place_address(thread, &value->place),
                          value->place.kind != PLACE_MEMORY && !value->place.indirect);
    return 1;
}

static int push_parameter(lua_State *lua, lua_Integer index) {
    const ScriptBinding *binding = thread_in_call(lua)->binding;
    bool is_known =
        index >= 0 && index < binding->parameter_count && !named_values(binding)[index].position_unsure;
    return is_known ? push_named(lua, &named_values(binding)[index]) : 0;
}

static int args_get(lua_State *lua) {
    if (lua_type(lua, 2) == LUA_TNUMBER) {
        return push_parameter(lua, luaL_checkinteger(lua, 2));
    }
    const ScriptBinding *binding = thread_in_call(lua)->binding;
    const char *name = luaL_checkstring(lua, 2);
    const NamedValue *value = script_lua_find_named(binding, NAMED_PARAMETER, name);
    if (!value) {
        return luaL_error(lua,
                          binding->has_signature
                              ? "no parameter `%s` in `%s`"
                              : "no parameter `%s`: `%s` has no types, so use call.arg0 and so on",
                          name, blob_text(binding, binding->name));
    }
    return push_named(lua, value);
}

static int args_count(lua_State *lua) {
    lua_pushinteger(lua, thread_in_call(lua)->binding->parameter_count);
    return 1;
}

static int args_next(lua_State *lua) {
    const ScriptBinding *binding = thread_in_call(lua)->binding;
    const NamedValue *next = named_values(binding), *end = next + binding->parameter_count;
    if (!lua_isnoneornil(lua, 2)) {
        const NamedValue *previous =
            script_lua_find_named(binding, NAMED_PARAMETER, luaL_checkstring(lua, 2));
        next = previous ? previous + 1 : end;
    }
    if (next == end) {
        return 0;
    }
    lua_pushstring(lua, blob_text(binding, next->name));
    return 1 + push_named(lua, next);
}

static int globals_get(lua_State *lua) {
    const char *name = luaL_checkstring(lua, 2);
    const NamedValue *value = script_lua_find_named(thread_of(lua)->binding, NAMED_GLOBAL, name);
    if (!value) {
        return luaL_error(lua,
                          thread_of(lua)->binding->name.size
                              ? "the global `%s` is not known here: write its name out, in the probed module"
                              : "the global `%s` is not known until one of the script's probes was hit",
                          name);
    }
    return push_named(lua, value);
}

static int refuse_writing(lua_State *lua) {
    return luaL_error(lua, "Lua scripts only observe. To keep a value for on_leave, set call.saved.NAME");
}

static ValueWriter saved_key(ScriptThread *thread) {
    ValueWriter key = script_store_key(thread, "\0saved", sizeof "\0saved");
    value_put_scalar(&key, VALUE_ADDRESS, (uintptr_t)thread->call->carried);
    return key;
}

/* The table goes by the address of the call's slots, so one that a vanished call left is soon replaced. */
static int push_saved(lua_State *lua) {
    ScriptThread *thread = thread_of(lua);
    uint64_t *where = thread->call->carried;
    luaL_argcheck(lua, thread->binding->uses_saved, 2, "write call.saved out");
    lua_getfield(lua, LUA_REGISTRYINDEX, SAVED_TABLES);
    if (*where == SAVED_IN_THIS_COPY && lua_rawgetp(lua, -1, where) == LUA_TTABLE) {
        return 1;
    }
    lua_settop(lua, 3);
    ValueWriter key = *where == SAVED_IN_STORE ? saved_key(thread) : (ValueWriter){0};
    if (key.count && script_store_get(thread, &key, true)) {
        script_lua_push(lua, thread->value);
    } else {
        lua_createtable(lua, 0, 2);
    }
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, 3, where);
    *where = SAVED_IN_THIS_COPY;
    return 1;
}

void script_lua_settle_saved(lua_State *lua) {
    ScriptThread *thread = thread_of(lua);
    uint64_t *where = thread->call->carried;
    bool leave_follows =
        thread->handler == thread->binding->enter && thread->binding->leave != SCRIPT_NO_HANDLER;
    if (*where != SAVED_IN_THIS_COPY || (leave_follows && !IsThreadAFiber())) {
        return;
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, SAVED_TABLES);
    /* A fiber may return on another thread, which has another copy of the script. */
    if (leave_follows) {
        ValueWriter key = saved_key(thread), value = value_writer(thread->value);
        lua_rawgetp(lua, -1, where);
        script_lua_put(lua, -1, &value, PUT_SHARED);
        script_lua_check_fits(lua, &value);
        lua_pop(lua, 1);
        if (!script_store_put(thread, &key, &value)) {
            luaL_error(lua, STORE_FULL_MESSAGE);
        }
        *where = SAVED_IN_STORE;
    }
    lua_pushnil(lua);
    lua_rawsetp(lua, -2, where);
}

static int push_result(lua_State *lua, const ScriptThread *thread) {
    if (thread->call->state->unwound) {
        return 0;
    }
    const NamedValue *typed = script_lua_find_named(thread->binding, NAMED_RESULT, "");
    if (typed) {
        return push_named(lua, typed);
    }
    lua_pushinteger(lua, (lua_Integer)thread->call->state->result);
    return 1;
}

static lua_Integer integer_of(CallFieldForm form, uint64_t bits) {
    return form == FIELD_U32 ? (uint32_t)bits : (lua_Integer)bits;
}

static ALWAYS_INLINE void push_bits(lua_State *lua, CallFieldForm form, uint64_t bits) {
    if (form == FIELD_BOOL) {
        lua_pushboolean(lua, (uint8_t)bits);
    } else if (form == FIELD_REAL) {
        double real = 0;
        memcpy(&real, &bits, sizeof real);
        lua_pushnumber(lua, real);
    } else {
        lua_pushinteger(lua, integer_of(form, bits));
    }
}

static NOINLINE void set_field(lua_State *lua, int table, int index, uint64_t bits) {
    lua_pushvalue(lua, SLOT_FIELD_NAMES + index);
    push_bits(lua, call_fields[index].form, bits);
    lua_rawset(lua, table);
}

void script_lua_fill_call(lua_State *lua, int table, uint64_t fields, const CallState *state) {
    for (; fields; fields &= fields - 1) {
        int index = __builtin_ctzll(fields);
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)state + call_fields[index].place.offset, sizeof bits);
        CallFieldForm form = call_fields[index].form;
        if (form == FIELD_BOOL || form == FIELD_REAL ||
            !direct_replace_integer(lua, table, SLOT_FIELD_NAMES + index, integer_of(form, bits))) {
            set_field(lua, table, index, bits);
        }
    }
}

static int push_raw(lua_State *lua, ScriptThread *thread, const CallField *field) {
    uint64_t bits = 0;
    if ((thread->binding->is_hit && call_field_needs_entry(field)) ||
        !target_read(&bits, script_place_address(thread, &field->place), sizeof bits)) {
        return 0;
    }
    push_bits(lua, field->form, bits);
    return 1;
}

/* For the fields that were not filled in. Its upvalue is a table from names to CallFields. */
static int call_get(lua_State *lua) {
    ScriptThread *thread = thread_in_call(lua);
    lua_pushvalue(lua, 2);
    lua_rawget(lua, lua_upvalueindex(1));
    const CallField *field = lua_touserdata(lua, -1);
    if (!field) {
        return luaL_error(lua, "no field `%s` in `call`", luaL_tolstring(lua, 2, NULL));
    }
    const ScriptBinding *binding = thread->binding;
    if (field->only_at_leave && thread->handler != binding->leave) {
        return luaL_error(lua, "call.%s is known only in on_leave", field->name);
    }
    switch (field->form) {
    case FIELD_RESULT:
        return push_result(lua, thread);
    case FIELD_SAVED:
        lua_pop(lua, 1);
        return push_saved(lua);
    case FIELD_TEXT:
        lua_pushstring(lua,
                       blob_text(binding, field->place.kind == PLACE_NAME ? binding->name : binding->module));
        return 1;
    default:
        return push_raw(lua, thread, field);
    }
}

/* Makes the table on top of the stack a class that scripts can neither get at nor write through. */
static void seal_class(lua_State *lua, const char *name) {
    lua_pushstring(lua, name);
    lua_setfield(lua, -2, "__name");
    lua_pushstring(lua, name);
    lua_setfield(lua, -2, "__metatable");
    lua_pushcfunction(lua, refuse_writing);
    lua_setfield(lua, -2, "__newindex");
}

/* Replaces the methods on top of the stack with the one object that has them. */
static void push_object(lua_State *lua, const char *name) {
    seal_class(lua, name);
    lua_newuserdatauv(lua, 0, 0);
    lua_insert(lua, -2);
    lua_setmetatable(lua, -2);
}

void script_lua_push_call(lua_State *lua) {
    lua_createtable(lua, 0, 8);
    lua_getfield(lua, LUA_REGISTRYINDEX, CALL_ARGS);
    lua_setfield(lua, -2, "args");
    lua_getfield(lua, LUA_REGISTRYINDEX, CALL_CLASS);
    lua_setmetatable(lua, -2);
}

void script_lua_open_call(lua_State *lua) {
    static const luaL_Reg globals_methods[] = {{"__index", globals_get}, {NULL, NULL}};
    static const luaL_Reg args_methods[] = {{"__index", args_get},
                                            {"__len", args_count},
                                            {"__next", args_next},
                                            {"__pairs", script_lua_pairs},
                                            {NULL, NULL}};
    lua_newtable(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, SAVED_TABLES);
    luaL_newlib(lua, globals_methods);
    push_object(lua, "globals");
    lua_setglobal(lua, "globals");
    luaL_newlib(lua, args_methods);
    push_object(lua, "call.args");
    lua_setfield(lua, LUA_REGISTRYINDEX, CALL_ARGS);

    lua_newtable(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < CALL_FIELD_COUNT; i++) {
        lua_pushlightuserdata(lua, (void *)&call_fields[i]);
        lua_setfield(lua, -2, call_fields[i].name);
    }
    lua_pushcclosure(lua, call_get, 1);
    lua_setfield(lua, -2, "__index");
    seal_class(lua, "call");
    lua_setfield(lua, LUA_REGISTRYINDEX, CALL_CLASS);

    luaL_checkstack(lua, CALL_FIELD_COUNT + LUA_MINSTACK, NULL);
    for (size_t i = 0; i < CALL_FIELD_COUNT; i++) {
        lua_pushstring(lua, call_fields[i].name);
    }
}
