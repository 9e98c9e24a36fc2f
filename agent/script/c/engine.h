/* engine.h: runs C scripts. The controller has compiled and linked them (scripts/guest/plan.h), so all that
 * is left to do here is to copy a unit into place before its probe goes in, and to call it. */
#ifndef AGENT_SCRIPT_C_ENGINE_H
#define AGENT_SCRIPT_C_ENGINE_H

#include "agent/script/engine.h"

extern const ScriptEngine script_c_engine;

/* The functions of scripts/guest/c_api.h, in its order. */
typedef void (*ScriptFunction)(void);
extern const ScriptFunction script_c_functions[];
extern const size_t script_c_function_count;
extern const ScriptSettings *script_c_settings;

#endif
