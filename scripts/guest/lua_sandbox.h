/* lua_sandbox.h: the world in which a Lua script's top level runs. The controller runs it to learn the
 * probes, and the agent runs it again for each thread. */
#ifndef SCRIPTS_GUEST_LUA_SANDBOX_H
#define SCRIPTS_GUEST_LUA_SANDBOX_H

#include "scripts/guest/plan.h"

#include <lauxlib.h>

/* Tables in the registry. The first lists each declared handler as {run, moment, line, PROBE...}; the
 * second has the name of each setting that was asked for as a key. */
#define SANDBOX_HANDLERS "handlers"
#define SANDBOX_SETTINGS "settings"

/* The globals that only work in the target. */
// clang-format off
#define SANDBOX_HANDLER_FUNCTIONS(X) \
    X(count) X(sum) X(subtract) X(min) X(max) X(histogram) X(emit) X(print) X(add) X(stack) \
    X(caller) X(now) X(teb) X(text) X(wide) X(bytes) X(read) X(cast) X(address) X(raw)
// clang-format on

/* Opens the libraries that cannot reach outside Lua, with on_enter() and its kin and setting().
 * `settings` must outlive the state. It may throw. */
void sandbox_open(lua_State *lua, const ScriptSettings *settings);
/* Runs the function on top of the stack; after that no handler can be declared. Leaves the list of
 * handlers there. It may throw. */
void sandbox_declare(lua_State *lua);

#endif
