#include "report/analysis/calls/call_groups.h"

#include "report/analysis/stacks/blame.h"

/* A hash of the names of the callers, never 0. */
static uint64_t caller_of(CallGroups *groups, const KeptCall *call, int64_t stack_id) {
    uint64_t *caller =
        int_map_slot(&groups->callers_of_stacks, hash_mix((uint64_t)stack_id, (uint64_t)call->probe->id));
    if (!*caller) {
        Callers callers = blamed_callers(catalog_stack(call->scope->catalog, stack_id), call->probe->function,
                                         CALL_GROUP_CALLERS);
        for (size_t i = 0; i < callers.count; i++) {
            const char *label = callers.functions[i]->label;
            *caller = hash_mix(*caller, hash_bytes(label, strlen(label))) | 1;
        }
    }
    return *caller;
}

void call_groups_add(CallGroups *groups, const KeptCall *call, Str key) {
    text_truncate(&groups->scratch, 0);
    text_bytes(&groups->scratch, &call->probe->id, sizeof call->probe->id);
    text_append(&groups->scratch, key);
    StrMapEntry *entry = str_map_slot(&groups->places, text_str(&groups->scratch));
    if (!entry->value) {
        Str kept = str_slice(entry->key, sizeof call->probe->id, entry->key.size);
        vector_push(&groups->groups, (CallGroup){.probe = call->probe, .key = kept, .slowest_id = call->id});
        entry->value = groups->groups.count;
    }
    CallGroup *group = &groups->groups.items[entry->value - 1];
    group->kept_calls++;
    amount_add(&group->calls, call->weight);
    amount_add(&group->timed_calls, call->has_duration ? call->weight : 0);
    amount_add(&group->total_ns, weighted(call->duration_ns, call->weight));
    int64_t self_ns = kept_call_self_ns(call);
    amount_add(&group->self_ns, weighted(MAX(self_ns, 0), call->weight));
    group->lacks_self_time |= call->has_duration && self_ns < 0;
    if (call->duration_ns > group->max_ns) {
        group->max_ns = call->duration_ns;
        group->slowest_id = call->id;
    }
    int64_t stack_id = kept_call_stack(call);
    if (stack_id) {
        uint64_t pair = hash_mix(caller_of(groups, call, stack_id), entry->value);
        int64_t *calls = (int64_t *)int_map_slot(&groups->calls_by_caller, pair);
        amount_add(calls, call->weight);
        if (*calls > group->stack_calls) {
            group->stack_calls = *calls;
            group->stack_id = stack_id;
        }
    }
}

static int compare_groups(const void *left, const void *right) {
    const CallGroup *a = left, *b = right;
    if (a->calls != b->calls) {
        return COMPARE(b->calls, a->calls);
    }
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : COMPARE(a->slowest_id, b->slowest_id);
}

void call_groups_sort(CallGroups *groups) {
    vector_sort(&groups->groups, compare_groups);
}

void call_groups_free(CallGroups *groups) {
    vector_free(&groups->groups);
    str_map_free(&groups->places);
    int_map_free(&groups->callers_of_stacks);
    int_map_free(&groups->calls_by_caller);
    text_free(&groups->scratch);
}
