#include "agent/script/lua/engine.h"

#include "agent/script/guard.h"
#include "agent/script/lua/api.h"
#include "agent/script/lua/direct.h"
#include "scripts/guest/call_fields.h"
#include "scripts/guest/lua_sandbox.h"
#include "scripts/guest/numbers.h"

enum { MEMORY_LIMIT = 32 << 20, INSTRUCTIONS_PER_POLL = 1000 };

/* The slots that stay on a copy's Lua stack. From SLOT_FIRST_HANDLER on, each handler has HANDLER_SLOTS. */
enum { SLOT_SETTLE_SAVED = SLOT_FIELD_NAMES + CALL_FIELD_COUNT, SLOT_FIRST_HANDLER };
enum { HANDLER_FUNCTION, HANDLER_CALL, HANDLER_SLOTS };

struct LuaCopy {
    lua_State *state;
    int32_t first_handler;
    bool overdue;
    ScriptHeap heap;
};

static const ScriptPlan *plan;
static const PlanHandler *handlers;

static void script_lua_start(const ScriptPlan *started) {
    plan = started;
    handlers = blob_at(plan, plan->handlers);
}

static const PlanScript *script_of(const ScriptThread *thread) {
    return (const PlanScript *)blob_at(plan, plan->scripts) + thread->script;
}

static void *allocate(void *heap, void *block, size_t old_size, size_t size) {
    return script_heap_resize(heap, block, old_size, size);
}

static void poll(lua_State *lua, lua_Debug *unused) {
    (void)unused;
    ScriptThread *thread = thread_of(lua);
    thread->polls++;
    if (!script_guard_is_overdue(thread)) {
        return;
    }
    /* From here on every instruction fails, so pcall() cannot keep the handler going. */
    thread->lua->overdue = true;
    lua_sethook(lua, poll, LUA_MASKCOUNT, 1);
    luaL_where(lua, 0);
    lua_pushstring(lua, script_guard_overdue_message(thread));
    lua_concat(lua, 2);
    lua_error(lua);
}

static void script_lua_set_hook(ScriptThread *thread) {
    thread->hooked = true;
    lua_sethook(thread->lua->state, poll, LUA_MASKCOUNT, INSTRUCTIONS_PER_POLL);
}

static uint32_t script_lua_line(ScriptThread *thread) {
    lua_Debug frame;
    for (int level = 0; lua_getstack(thread->lua->state, level, &frame); level++) {
        if (lua_getinfo(thread->lua->state, "l", &frame) && frame.currentline > 0) {
            return (uint32_t)frame.currentline;
        }
    }
    return 0;
}

static int settle_saved(lua_State *lua) {
    script_lua_settle_saved(lua);
    return 0;
}

static int set_up(lua_State *lua) {
    const PlanScript *script = script_of(thread_of(lua));
    sandbox_open(lua, blob_at(plan, plan->settings));
    script_lua_open_api(lua);
    script_lua_open_call(lua);
    lua_pushcfunction(lua, settle_saved);
    if (luaL_loadbufferx(lua, blob_at(plan, script->bytecode), script->bytecode.size, "", "b") != LUA_OK) {
        return lua_error(lua);
    }
    sandbox_declare(lua);
    if (lua_rawlen(lua, -1) != script->handler_count) {
        return luaL_error(lua, "the script's top level must declare the same handlers every time it runs");
    }
    luaL_checkstack(lua, (int)script->handler_count * HANDLER_SLOTS + LUA_MINSTACK, NULL);
    for (uint32_t i = 1; i <= script->handler_count; i++) {
        lua_rawgeti(lua, SLOT_FIRST_HANDLER, i);
        lua_getfield(lua, -1, "run");
        lua_remove(lua, -2);
        script_lua_push_call(lua);
        /* With its keys in place, filling the table never allocates, and so cannot fail. */
        script_lua_fill_call(lua, lua_gettop(lua), handlers[script->first_handler + i - 1].eager_fields,
                             &(CallState){0});
    }
    lua_remove(lua, SLOT_FIRST_HANDLER);
    return lua_gettop(lua);
}

static COLD void note_error(ScriptThread *thread, LuaCopy *copy, int status) {
    /* A copy that is out of memory would fail its other handlers too. */
    if (status == LUA_ERRMEM) {
        script_guard_fail(
            thread, FAULT_COSTLY,
            "out of memory: a script has 32 MB on each thread, and its variables there were reset");
    }
    ScriptFault *fault = &thread->fault;
    const char *file = blob_text(plan, script_of(thread)->file);
    const char *message = lua_type(copy->state, -1) == LUA_TSTRING ? lua_tostring(copy->state, -1)
                                                                   : "error() without a message";
    fault->kind = copy->overdue ? FAULT_COSTLY : FAULT_ERROR;
    fault->has_place = strncmp(message, file, strlen(file)) == 0;
    guest_format(fault->message, sizeof fault->message, "%s", message);
    copy->overdue = false;
    lua_pop(copy->state, 1);
}

static NOINLINE LuaCopy *create_copy(ScriptThread *thread) {
    LuaCopy *copy = script_heap_allocate(&thread->heap, sizeof *copy);
    if (copy) {
        *copy =
            (LuaCopy){.first_handler = (int32_t)script_of(thread)->first_handler, .heap.limit = MEMORY_LIMIT};
        thread->copies[thread->script] = copy;
        copy->state = lua_newstate(allocate, &copy->heap);
    }
    if (!copy || !copy->state) {
        script_guard_fail(thread, FAULT_COSTLY, "Windows gave no memory for Lua");
    }
    *(ScriptThread **)lua_getextraspace(copy->state) = thread;
    thread->lua = copy;
    script_lua_set_hook(thread);
    lua_pushcfunction(copy->state, set_up);
    int status = lua_pcall(copy->state, 0, LUA_MULTRET, 0);
    if (status != LUA_OK) {
        note_error(thread, copy, status);
        guest_throw(&thread->jump);
    }
    lua_checkstack(copy->state, LUA_MINSTACK);
    return copy;
}

static void script_lua_run(ScriptThread *thread, void *unused) {
    (void)unused;
    LuaCopy *copy = thread->copies[thread->script];
    copy = copy ? copy : create_copy(thread);
    lua_State *lua = copy->state;
    thread->lua = copy;
    int slots = SLOT_FIRST_HANDLER + (thread->handler - copy->first_handler) * HANDLER_SLOTS;
    direct_push_copy(lua, slots + HANDLER_FUNCTION);
    if (thread->call) {
        script_lua_fill_call(lua, slots + HANDLER_CALL, handlers[thread->handler].eager_fields,
                             thread->call->state);
        direct_push_copy(lua, slots + HANDLER_CALL);
    } else {
        script_lua_set_hook(thread);
    }
    int status = lua_pcall(lua, thread->call != NULL, 0, 0);
    if (status != LUA_OK) {
        note_error(thread, copy, status);
    }
    if (thread->call && thread->binding->uses_saved && thread->call->carried[0]) {
        lua_pushvalue(lua, SLOT_SETTLE_SAVED);
        status = lua_pcall(lua, 0, 0, 0);
        if (status != LUA_OK) {
            note_error(thread, copy, status);
        }
    }
    thread->lua = NULL;
    if (thread->hooked) {
        thread->hooked = false;
        lua_sethook(lua, NULL, 0, 0);
    }
}

static void script_lua_discard(ScriptThread *thread, uint32_t script) {
    LuaCopy *copy = thread->copies[script];
    thread->lua = NULL;
    thread->hooked = false;
    if (copy) {
        thread->copies[script] = NULL;
        script_heap_clear(&copy->heap);
        script_heap_release(&thread->heap, copy, sizeof *copy);
    }
}

const ScriptEngine script_lua_engine = {.start = script_lua_start,
                                        .run = script_lua_run,
                                        .discard = script_lua_discard,
                                        .start_polling = script_lua_set_hook,
                                        .current_line = script_lua_line};
