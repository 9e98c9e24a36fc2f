/* engine.h: runs C scripts. The controller has compiled and linked them (scripts/guest/plan.h), so all that
 * is left to do here is to copy a unit into place when it is first needed, and to call it. */
#ifndef AGENT_SCRIPT_C_ENGINE_H
#define AGENT_SCRIPT_C_ENGINE_H

#include "agent/script/thread.h"

void script_c_start(const ScriptPlan *plan);
void script_c_stop(void);
/* A ScriptBody. */
void script_c_run(ScriptThread *thread, void *unused);
bool script_c_has_handler(const ScriptBinding *binding, int32_t handler);

/* The script's line that is running, given where the thread is; 0 if it is not in a C script. */
uint32_t script_c_line(ScriptThread *thread, uintptr_t instruction, uintptr_t stack);

/* The functions of scripts/guest/c_api.h, in its order. */
typedef void (*ScriptFunction)(void);
extern const ScriptFunction script_c_functions[];
extern const size_t script_c_function_count;
extern const ScriptSettings *script_c_settings;

#endif
