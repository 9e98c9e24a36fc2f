#include "injector/recorder_state.h"
#include "probes/run/evaluate.h"
#include "probes/shared/interpreted.h"
#include "symbols/interpreter/find.h"

static bool may_walk_stacks(const Recorder *recorder, const Target *target) {
    for (size_t i = 0; i < target->planning.sites.count; i++) {
        const PlannedSite *site = target->planning.sites.items[i];
        for (size_t k = 0; k < site->actions.count; k++) {
            const ProbeProgram *program = action_program(&site->actions.items[k]);
            if (program && program->wants_stack) {
                return true;
            }
        }
    }
    return recorder->requested_probes.scripts != NULL;
}

void target_describe_interpreter(Recorder *recorder, Target *target) {
    target->walks_stacks |= may_walk_stacks(recorder, target);
    for (size_t i = 0; target->walks_stacks && !target->has_interpreter && i < target->modules.modules.count;
         i++) {
        TargetModule *module = target->modules.modules.items[i];
        ProbeModule found;
        if (!interpreter_is_module(module->name) || !module_for_probes(&target->modules, module, &found)) {
            continue;
        }
        target->has_interpreter = true;
        InterpreterLayout layout;
        Error why = {0};
        if (interpreter_find_layout(module->symbols, module->base, &layout, &why)) {
            RingInterpreter *shared = (RingInterpreter *)target->link.ring->interpreter;
            shared->layout = layout;
            shared->has_layout = true;
        } else {
            recorder_warn(recorder, "all", "%s", why.message);
        }
    }
}
