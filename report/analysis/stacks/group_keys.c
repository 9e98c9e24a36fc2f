#include "report/analysis/stacks/group_keys.h"

#include "base/map.h"

const char *const tally_groups[] = {"function", "module",  "process", "thread", "file",
                                    "tag",      "program", "cpu",     NULL};

void group_keys_add(GroupKeys *keys, unsigned key) {
    if (!group_keys_have(keys, key)) {
        keys->items[keys->count++] = (uint8_t)key;
        keys->set |= (uint16_t)(1u << key);
    }
}

bool group_keys_have_owner(const GroupKeys *keys) {
    return keys->set & (1u << BY_PROGRAM | 1u << BY_PROCESS | 1u << BY_THREAD | 1u << BY_CPU);
}

uint64_t group_keys_owner(const GroupKeys *keys, const CatalogThread *thread, int32_t cpu) {
    const CatalogProcess *process = thread->process;
    uint64_t who = group_keys_have(keys, BY_THREAD)    ? (uint64_t)thread->id
                   : group_keys_have(keys, BY_PROCESS) ? (uint64_t)process->id
                   : group_keys_have(keys, BY_PROGRAM) ? hash_bytes(process->name, strlen(process->name))
                                                       : 0;
    return group_keys_have(keys, BY_CPU) ? hash_mix(who, (uint64_t)cpu) : who;
}

ProfileDetail group_keys_detail(const GroupKeys *keys) {
    return group_keys_have(keys, BY_CPU) ? DETAIL_CPU
           : group_keys_have_owner(keys) ? DETAIL_THREAD
                                         : DETAIL_STACK;
}
