#include "trace/store/counter_aliases.h"

/* The alias, then the names that Windows gives such a source, the most exact first. */
static const char *const names[COUNTER_OTHER][6] = {
    [COUNTER_LLC_MISSES] = {"llc-misses", "LLCMisses", "CacheMisses"},
    [COUNTER_BRANCH_MISSES] = {"branch-misses", "BranchMispredictions", "BranchMispredictsRetired"},
    [COUNTER_CYCLES] = {"cycles", "TotalCycles", "UnhaltedCoreCycles", "UnhaltedCoreCyclesFixed",
                        "TotalCyclesFixed"},
    [COUNTER_INSTRUCTIONS] = {"instructions", "InstructionRetired", "InstructionsRetiredFixed",
                              "TotalIssues"},
    [COUNTER_BRANCHES] = {"branches", "BranchInstructions", "BranchInstructionRetired"},
};

const char *counter_alias(CounterKind kind) {
    return kind < COUNTER_OTHER ? names[kind][0] : NULL;
}

const char *const *counter_source_names(CounterKind kind) {
    return names[kind] + 1;
}

CounterKind counter_kind(Str name) {
    for (CounterKind kind = 0; kind < COUNTER_OTHER; kind++) {
        for (const char *const *known = names[kind]; *known; known++) {
            if (str_equal_nocase(name, str_from(*known))) {
                return kind;
            }
        }
    }
    return COUNTER_OTHER;
}
