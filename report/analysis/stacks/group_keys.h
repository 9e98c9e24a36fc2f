/* group_keys.h: what --group-by can sum a profile by. */
#ifndef REPORT_ANALYSIS_STACKS_GROUP_KEYS_H
#define REPORT_ANALYSIS_STACKS_GROUP_KEYS_H

#include "report/analysis/stacks/profile.h"

/* A program is all the processes of one name. */
typedef enum {
    BY_FUNCTION,
    BY_MODULE,
    BY_PROCESS,
    BY_THREAD,
    BY_FILE,
    BY_TAG,
    BY_PROGRAM,
    BY_CPU
} TallyGroup;
/* Their names, and then NULL. */
extern const char *const tally_groups[];

enum { MOST_GROUP_KEYS = 16 };

/* Distinct keys in the order given: TallyGroups, or places in a view's own list. Zeroed, there are none. */
typedef struct {
    uint8_t items[MOST_GROUP_KEYS];
    uint8_t count;
    uint16_t set;
} GroupKeys;

static inline bool group_keys_have(const GroupKeys *keys, unsigned key) {
    return keys->set >> key & 1;
}

void group_keys_add(GroupKeys *keys, unsigned key);
/* Whether any key says who ran, or where, rather than what. */
bool group_keys_have_owner(const GroupKeys *keys);
/* A number that is the same for all that those keys put together. */
uint64_t group_keys_owner(const GroupKeys *keys, const CatalogThread *thread, int32_t cpu);
ProfileDetail group_keys_detail(const GroupKeys *keys);
/* Puts each owner's entries next to each other, and otherwise keeps their order. Threads take turns in a
 * trace, so with thousands of them, summing in that order would miss the cache at every frame. */
void group_keys_gather(const GroupKeys *keys, Profile *profile);

#endif
