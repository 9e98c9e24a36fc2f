/* engine.h: runs Lua scripts. Every thread has its own copy of each script, so none waits for another. */
#ifndef AGENT_SCRIPT_LUA_ENGINE_H
#define AGENT_SCRIPT_LUA_ENGINE_H

#include "agent/script/thread.h"

void script_lua_start(const ScriptPlan *started);
/* A ScriptBody. */
void script_lua_run(ScriptThread *thread, void *unused);
/* Frees the thread's copy without running any Lua, whatever state it is in. The next call makes a new one. */
void script_lua_discard(ScriptThread *thread, uint32_t script);

/* For a thread that is in Lua, and either the calling one or suspended. */
void script_lua_set_hook(ScriptThread *thread);
uint32_t script_lua_line(ScriptThread *thread);

#endif
