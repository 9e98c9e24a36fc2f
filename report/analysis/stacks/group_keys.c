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

void group_keys_gather(const GroupKeys *keys, Profile *profile) {
    size_t count = profile->entries.count;
    if (!group_keys_have_owner(keys) || !count) {
        return;
    }
    IntMap numbers = {0}; /* of the owners, from 1 in the order met */
    uint32_t *owners = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        uint64_t *number = int_map_slot(&numbers, group_keys_owner(keys, entry->thread, entry->cpu));
        *number = *number ? *number : numbers.count;
        owners[i] = (uint32_t)*number - 1;
    }
    size_t *starts = NEW_ARRAY(size_t, numbers.count + 1);
    for (size_t i = 0; i < count; i++) {
        starts[owners[i] + 1]++;
    }
    for (size_t owner = 0; owner < numbers.count; owner++) {
        starts[owner + 1] += starts[owner];
    }
    ProfileEntry *gathered = NEW_ARRAY(ProfileEntry, count);
    memory_will_fill(gathered, count * sizeof *gathered);
    for (size_t i = 0; i < count; i++) {
        gathered[starts[owners[i]]++] = profile->entries.items[i];
    }
    free(profile->entries.items);
    profile->entries.items = gathered;
    profile->entries.capacity = count;
    free(starts);
    free(owners);
    int_map_free(&numbers);
}
