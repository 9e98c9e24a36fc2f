/* engine.h: what the host and the guard need of a script language. A member that an engine has no use for is
 * NULL; every engine has `start` and `run`. */
#ifndef AGENT_SCRIPT_ENGINE_H
#define AGENT_SCRIPT_ENGINE_H

#include "agent/script/thread.h"

typedef void ScriptBody(ScriptThread *thread, void *unused);

struct ScriptEngine {
    void (*start)(const ScriptPlan *plan);
    void (*stop)(void);
    /* Runs thread->handler. The guard may leave it by a jump at any point. */
    ScriptBody *run;
    /* Frees the thread's state for a script without running any of it, whatever condition that state is in.
     * The next run makes it anew. */
    void (*discard)(ScriptThread *thread, uint32_t script);

    /* For scripts that are machine code. */

    /* Puts a binding's code in place, before any thread can need it. One thread at a time calls it. */
    void (*prepare)(const ScriptBinding *binding);
    /* Whether the binding carries the handler's code. */
    bool (*has_code)(const ScriptBinding *binding, int32_t handler);
    /* The script's line, from the thread's instruction and stack pointers; 0 if it cannot be told. */
    uint32_t (*line_at)(ScriptThread *thread, uintptr_t instruction, uintptr_t stack);

    /* For scripts that are interpreted. The thread is in the interpreter, and is suspended. */

    /* Makes the interpreter ask script_guard_is_overdue() now and then, until the handler ends. */
    void (*start_polling)(ScriptThread *thread);
    uint32_t (*current_line)(ScriptThread *thread);
};

typedef struct {
    const ScriptEngine *by_language[2];
} ScriptEngines;

#endif
