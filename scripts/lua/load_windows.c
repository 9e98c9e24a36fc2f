/* Compiles a Lua script and runs its top level, to learn its handlers and parameters. */
#include "base/system.h"
#include "base/units.h"
#include "scripts/common/script.h"
#include "scripts/guest/call_fields.h"
#include "scripts/guest/lua_sandbox.h"

enum { MEMORY_LIMIT = 32 << 20, INSTRUCTIONS_PER_POLL = 1000 };
#define TIME_LIMIT_NS (3 * NS_PER_SECOND)

typedef struct {
    Script *script;
    const ScriptSettings *settings;
    size_t memory;
    int64_t deadline_ns;
} Loading;

static Loading *loading_of(lua_State *lua) {
    void *loading = NULL;
    lua_getallocf(lua, &loading);
    return loading;
}

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    Loading *loading = context;
    size_t others = loading->memory - (block ? old_size : 0);
    if (size > MEMORY_LIMIT - others) {
        return NULL;
    }
    loading->memory = others + size;
    if (!size) {
        free(block);
        return NULL;
    }
    return memory_resize(block, size, 1);
}

static void poll(lua_State *lua, lua_Debug *unused) {
    (void)unused;
    if (system_now_ns() > loading_of(lua)->deadline_ns) {
        lua_sethook(lua, poll, LUA_MASKCOUNT, 1);
        luaL_where(lua, 0);
        lua_pushliteral(lua, "the script's top level was still running after 3 seconds");
        lua_concat(lua, 2);
        lua_error(lua);
    }
}

static int only_in_handlers(lua_State *lua) {
    return luaL_error(
        lua,
        "%s works only inside a handler, since the top level runs again for each thread. Put it in on_begin.",
        lua_tostring(lua, lua_upvalueindex(1)));
}

static void push_refusal(lua_State *lua, const char *what) {
    lua_pushstring(lua, what);
    lua_pushcclosure(lua, only_in_handlers, 1);
}

static int push_unusable(lua_State *lua, const char *what) {
    static const char *const events[] = {"__index", "__newindex", "__pairs"};
    lua_newuserdatauv(lua, 0, 0);
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        push_refusal(lua, what);
        lua_setfield(lua, -2, events[i]);
    }
    lua_setmetatable(lua, -2);
    return 1;
}

static int shared(lua_State *lua) {
    luaL_checkstring(lua, 1);
    return push_unusable(lua, "a shared map");
}

static void open_refusals(lua_State *lua) {
#define NAME_OF(name) #name,
    static const char *const names[] = {SANDBOX_HANDLER_FUNCTIONS(NAME_OF)};
#undef NAME_OF
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        push_refusal(lua, names[i]);
        lua_setglobal(lua, names[i]);
    }
    lua_register(lua, "shared", shared);
    push_unusable(lua, "globals");
    lua_setglobal(lua, "globals");
}

static int append_bytecode(lua_State *lua, const void *bytes, size_t size, void *bytecode) {
    (void)lua;
    text_bytes(bytecode, bytes, size);
    return 0;
}

static uint32_t integer_field(lua_State *lua, const char *name) {
    lua_getfield(lua, -1, name);
    lua_Integer value = lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return (uint32_t)MAX(value, 0);
}

/* Filling in a number costs a third of fetching it on demand, so those that a handler names are filled in. */
static uint64_t eager_fields(const Script *script, const Handler *handler) {
    uint64_t fields = 0;
    for (const Word *word = script->words.items; word->kind != WORD_END && word->line <= handler->last_line;
         word++) {
        Str name;
        size_t size = word_selects(word + 1, &name);
        if (word->line < handler->first_line || !word_is(word, handler->parameter) || !size) {
            continue;
        }
        /* Lua asks a table's metamethod only about absent fields. So if the handler assigns to one, none
         * is filled in ahead, or the assignment could not be refused. */
        if (word_is(word + 1 + size, "=")) {
            return 0;
        }
        for (size_t i = 0; i < COUNT_OF(call_fields); i++) {
            const CallField *field = &call_fields[i];
            bool is_known = !field->only_at_leave || handler->moment == MOMENT_LEAVE;
            bool is_number = field->place.kind == PLACE_STATE && field->form != FIELD_RESULT;
            fields |= (uint64_t)(is_known && is_number && str_equal(name, str_from(field->name))) << i;
        }
    }
    return fields;
}

static void read_handler(lua_State *lua, Script *script) {
    Handler handler = {.moment = (ScriptMoment)integer_field(lua, "moment"),
                       .line = integer_field(lua, "line")};
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) == LUA_TSTRING; i++) {
        vector_push(&handler.probes, arena_cstr(script->arena, lua_tostring(lua, -1)));
        lua_pop(lua, 1);
    }
    lua_getfield(lua, -2, "run");
    const char *parameter = lua_getlocal(lua, NULL, 1);
    handler.parameter = arena_cstr(script->arena, parameter ? parameter : "");
    lua_Debug function;
    lua_getinfo(lua, ">S", &function);
    handler.first_line = (uint32_t)MAX(function.linedefined, 0);
    handler.last_line = (uint32_t)MAX(function.lastlinedefined, 0);
    lua_pop(lua, 1);
    handler.eager_fields = eager_fields(script, &handler);
    vector_push(&script->handlers, handler);
}

static int declare(lua_State *lua) {
    Loading *loading = loading_of(lua);
    Script *script = loading->script;
    sandbox_open(lua, loading->settings);
    open_refusals(lua);
    /* After "=", Lua shows the name as it is. */
    const char *name = lua_pushfstring(lua, "=%s", script->file);
    if (luaL_loadbufferx(lua, text_cstr(&script->source), script->source.size, name, "t") != LUA_OK) {
        return lua_error(lua);
    }
    lua_dump(lua, append_bytecode, &script->bytecode, false);
    sandbox_declare(lua);
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) == LUA_TTABLE; i++) {
        read_handler(lua, script);
        lua_pop(lua, 1);
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, SANDBOX_SETTINGS);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        vector_push(&script->settings, arena_cstr(script->arena, lua_tostring(lua, -2)));
    }
    return 0;
}

static bool report(const Script *script, const char *message, Error *error) {
    Str rest = str_from(message);
    uint64_t line = 0;
    if (str_equal(str_next(&rest, ':'), str_from(script->file)) && parse_u64(str_next(&rest, ':'), &line)) {
        return script_error(script, (uint32_t)line, error, "%.*s", STR_ARG(str_trim(rest)));
    }
    return error_set(error, "%s: %s", script->file, message ? message : "error() without a message");
}

bool lua_script_load(Script *script, const ScriptSettings *settings, Error *error) {
    Loading loading = {script, settings, 0, system_now_ns() + TIME_LIMIT_NS};
    lua_State *lua = lua_newstate(allocate, &loading);
    lua_sethook(lua, poll, LUA_MASKCOUNT, INSTRUCTIONS_PER_POLL);
    lua_pushcfunction(lua, declare);
    bool loaded = lua_pcall(lua, 0, 0, 0) == LUA_OK || report(script, lua_tostring(lua, -1), error);
    lua_close(lua);
    /* Loading ran only the top level. Settings that handlers ask for are found in the source text. */
    Str name;
    for (const Word *word = script->words.items; word->kind != WORD_END; word++) {
        if (word_calls_with_string(word, "setting", &name)) {
            vector_push(&script->settings, arena_str(script->arena, name));
        }
    }
    return loaded;
}
