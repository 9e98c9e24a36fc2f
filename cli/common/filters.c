#include "cli/common/filters.h"

void filters_add_options(Invocation *invocation, Filters *filters) {
    const Option options[] = {
        {"process", 0, OPTION_LIST, &filters->processes},
        {"thread", 0, OPTION_LIST, &filters->threads},
        {"module", 0, OPTION_LIST, &filters->modules},
        {"function", 0, OPTION_LIST, &filters->functions},
        {"exclude", 0, OPTION_LIST, &filters->excluded},
        {"fold", 0, OPTION_LIST, &filters->folded},
        {"from", 0, OPTION_DURATION, &filters->from_ns},
        {"to", 0, OPTION_DURATION, &filters->to_ns},
        {"during", 0, OPTION_TEXT, (void *)&filters->during},
        {"call", 0, OPTION_NUMBER, &filters->call},
        {"all-threads", 0, OPTION_FLAG, &filters->all_threads},
        {"native", 0, OPTION_FLAG, &filters->native},
    };
    options_add(invocation, options, COUNT_OF(options));
}

bool filters_check(Invocation *invocation, Filters *filters) {
    Error *error = &invocation->error;
    if (filters->to_ns && filters->to_ns <= filters->from_ns) {
        return error_usage(error, "--to must be later than --from. Both count from the start of the trace.");
    }
    if (filters->during && filters->call) {
        return error_usage(error, "--during and --call both choose calls. Use one of them.");
    }
    if (filters->all_threads && !filters->during && !filters->call) {
        return error_usage(error, "--all-threads widens --during or --call. Add one of them.");
    }
    return !filters->during || (filters->during = options_expand_file(invocation, filters->during)) != NULL;
}
