/* engine.h: runs Lua scripts. Every thread has its own copy of each script, so none waits for another. */
#ifndef AGENT_SCRIPT_LUA_ENGINE_H
#define AGENT_SCRIPT_LUA_ENGINE_H

#include "agent/script/engine.h"

extern const ScriptEngine script_lua_engine;

#endif
