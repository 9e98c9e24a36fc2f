#include "agent/script/lua/api.h"

#include "agent/script/lua/direct.h"
#include "agent/script/results.h"
#include "agent/script/target.h"
#include "scripts/guest/lua_sandbox.h"

enum { MOST_BYTES_READ = 1 << 20 };

/* Takes and returns the writer by value, so that the caller's own can stay in registers. */
static ValueWriter key_with(lua_State *lua, ValueWriter key, int index) {
    script_lua_put(lua, index, &key, PUT_KEY);
    script_lua_check_fits(lua, &key);
    return key;
}

/* The name is the first argument, and the keys are those from `first` on. Fills in `recent` too, unless that
 * is NULL. */
static NOINLINE AggregateRecord *find_record(lua_State *lua, AggregateKind kind, int first,
                                             RecentAggregate *recent) {
    ScriptThread *thread = thread_of(lua);
    size_t size = 0;
    const char *name = lua_tolstring(lua, 1, &size);
    ValueWriter key = value_writer(thread->key);
    value_put_text(&key, name, size);
    for (int index = first, last = direct_top(lua); index <= last; index++) {
        uint64_t bits = 0;
        if (direct_integer(lua, index, &bits) && key.count + 2 <= VALUE_MOST_WORDS) {
            value_put_scalar(&key, VALUE_INTEGER, bits);
        } else {
            key = key_with(lua, key, index);
        }
    }
    AggregateRecord *record = script_aggregate_find(thread, kind, &key);
    if (recent) {
        recent->record = record;
    }
    return record ? record : script_aggregate_new_key(thread, kind, key.count);
}

/* A short name and one integer key, or none, have a shortcut. The name's text is compared all the same, since
 * Lua may have collected it and put another at its address. */
static ALWAYS_INLINE AggregateRecord *record_for(lua_State *lua, AggregateKind kind, Str name, int first) {
    ScriptThread *thread = thread_of(lua);
    int key_count = direct_top(lua) + 1 - first;
    uint64_t key = 0;
    if (!name.data || key_count > 1 || (key_count && !direct_integer(lua, first, &key))) {
        return find_record(lua, kind, first, NULL);
    }
    uint64_t form = (uint64_t)thread->script << 16 | (uint64_t)key_count << 8 | kind;
    RecentAggregate *recent = script_recent_aggregate(thread, name.data, form, key);
    return recent->record && value_is_text(recent->record->words, name)
               ? recent->record
               : find_record(lua, kind, first, recent);
}

static ALWAYS_INLINE int aggregate(lua_State *lua, AggregateKind kind, int64_t count) {
    Str name = direct_top(lua) ? direct_short_text(lua, 1) : (Str){0};
    luaL_argexpected(lua, name.data || lua_isstring(lua, 1), 1, "string");
    int first = 2;
    double value = 0;
    if (kind != AGGREGATE_COUNT) {
        value = luaL_checknumber(lua, first++);
        luaL_argcheck(lua, !__builtin_isnan(value), 2, "it is not a number");
    }
    script_aggregate_add(record_for(lua, kind, name, first), kind, value, count);
    return 0;
}

static int script_lua_count(lua_State *lua) {
    return aggregate(lua, AGGREGATE_COUNT, 1);
}

static int script_lua_sum(lua_State *lua) {
    return aggregate(lua, AGGREGATE_SUM, 1);
}

static int script_lua_subtract(lua_State *lua) {
    return aggregate(lua, AGGREGATE_SUM, -1);
}

static int script_lua_min(lua_State *lua) {
    return aggregate(lua, AGGREGATE_MIN, 1);
}

static int script_lua_max(lua_State *lua) {
    return aggregate(lua, AGGREGATE_MAX, 1);
}

static int script_lua_histogram(lua_State *lua) {
    return aggregate(lua, AGGREGATE_HISTOGRAM, 1);
}

static int script_lua_emit(lua_State *lua) {
    size_t size = 0;
    const char *name = luaL_checklstring(lua, 1, &size);
    ValueWriter event = value_writer(thread_of(lua)->value);
    value_put_text(&event, name, size);
    size_t fields = event.count;
    if (lua_isnoneornil(lua, 2)) {
        value_put_word(&event, VALUE_OBJECT);
        value_put_word(&event, VALUE_END);
    } else {
        script_lua_put(lua, 2, &event, PUT_EVENT);
    }
    script_lua_check_fits(lua, &event);
    luaL_argcheck(lua, value_tag(event.words + fields) == VALUE_OBJECT, 2,
                  "write the fields by name, as in { size = 3 }");
    agent_emit(event.words, event.count * sizeof *event.words);
    return 0;
}

static int script_lua_print(lua_State *lua) {
    int last = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int index = 1; index <= last; index++) {
        luaL_addstring(&line, index > 1 ? " " : "");
        luaL_tolstring(lua, index, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    lua_pushcfunction(lua, script_lua_emit);
    lua_pushliteral(lua, "print");
    lua_newtable(lua);
    lua_pushvalue(lua, -4);
    lua_setfield(lua, -2, "text");
    lua_call(lua, 2, 0);
    return 0;
}

static int push_stack(lua_State *lua, const StackRecord *stack) {
    if (stack) {
        lua_pushlightuserdata(lua, (void *)stack);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

static int script_lua_stack(lua_State *lua) {
    return push_stack(lua, script_stack(thread_of(lua), luaL_optinteger(lua, 1, 0)));
}

static int script_lua_caller(lua_State *lua) {
    return push_stack(lua, script_caller(thread_of(lua)));
}

static int script_lua_now(lua_State *lua) {
    lua_pushinteger(lua, (lua_Integer)agent_now_ns());
    return 1;
}

static int script_lua_teb(lua_State *lua) {
    lua_pushinteger(lua, (lua_Integer)(uintptr_t)NtCurrentTeb());
    return 1;
}

/* An integer, a typed pointer or, as 0, nil. */
static uint64_t check_address(lua_State *lua, int index) {
    uint64_t address = 0;
    if (lua_type(lua, index) == LUA_TNUMBER) {
        return (uint64_t)luaL_checkinteger(lua, index);
    }
    luaL_argexpected(lua, lua_isnil(lua, index) || script_lua_typed_kind(lua, index, &address) != TYPED_NOT,
                     index, "address");
    return address;
}

static int script_lua_address(lua_State *lua) {
    lua_pushinteger(lua, (lua_Integer)check_address(lua, 1));
    return 1;
}

static int push_text(lua_State *lua, size_t width) {
    /* What has the type char* or wchar_t* is a string already. */
    if (lua_type(lua, 1) == LUA_TSTRING) {
        lua_Integer most = luaL_optinteger(lua, 2, LUA_MAXINTEGER);
        lua_pushlstring(lua, lua_tostring(lua, 1), MIN(lua_rawlen(lua, 1), (size_t)most));
        return 1;
    }
    uint64_t address = check_address(lua, 1);
    Str text = script_read_text(thread_of(lua), address, luaL_optinteger(lua, 2, SCRIPT_UP_TO_NUL), width);
    if (text.data) {
        lua_pushlstring(lua, text.data, text.size);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

static int script_lua_text(lua_State *lua) {
    return push_text(lua, 1);
}

static int script_lua_wide(lua_State *lua) {
    return push_text(lua, 2);
}

static int script_lua_bytes(lua_State *lua) {
    uint64_t address = check_address(lua, 1);
    lua_Integer size = luaL_checkinteger(lua, 2);
    luaL_argcheck(lua, size >= 0 && size <= MOST_BYTES_READ, 2, "the size must be from 0 to 1 MB");
    luaL_Buffer bytes;
    if (target_read(luaL_buffinitsize(lua, &bytes, (size_t)size), address, (size_t)size)) {
        luaL_pushresultsize(&bytes, (size_t)size);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

static int script_lua_read(lua_State *lua) {
    static const char *const names[] = {"pointer", "u32", "u64", "i32",   "i64",    "u16",
                                        "i16",     "u8",  "i8",  "float", "double", NULL};
    static const TypeId types[] = {TYPE_ID_U64, TYPE_ID_U32,   TYPE_ID_U64,   TYPE_ID_I32,
                                   TYPE_ID_I64, TYPE_ID_U16,   TYPE_ID_I16,   TYPE_ID_U8,
                                   TYPE_ID_I8,  TYPE_ID_FLOAT, TYPE_ID_DOUBLE};
    TypeId type = types[luaL_checkoption(lua, 1, NULL, names)];
    script_lua_push_typed(lua, thread_of(lua)->binding, type, check_address(lua, 2), false);
    return 1;
}

static int script_lua_cast(lua_State *lua) {
    const ScriptBinding *binding = thread_of(lua)->binding;
    const char *name = luaL_checkstring(lua, 1);
    const NamedValue *named = script_lua_find_named(binding, NAMED_TYPE, name);
    if (!named) {
        return luaL_error(lua, "the type `%s` is not known here: write its name out in the call of cast()",
                          name);
    }
    uint64_t bits = check_address(lua, 2);
    script_lua_push_typed(lua, binding, named->type, (uintptr_t)&bits, true);
    return 1;
}

void script_lua_open_api(lua_State *lua) {
#define REGISTER(name) lua_register(lua, #name, script_lua_##name);
    SANDBOX_HANDLER_FUNCTIONS(REGISTER)
#undef REGISTER
    script_lua_open_shared(lua);
    script_lua_open_typed(lua);
}
