/* counters.h: this CPU's profile sources, and what --pmc asks of them. */
#ifndef SAMPLING_KERNEL_COUNTERS_H
#define SAMPLING_KERNEL_COUNTERS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "sampling/kernel/api.h"

enum { ETW_MOST_COUNTERS = 8 };

typedef struct {
    const char *name;
    uint32_t id, least_interval, most_interval;
} ProfileSource;

typedef struct {
    const ProfileSource *items;
    size_t count;
    uint32_t free_counters;
} ProfileSources;

/* Every source but the timer. If there is none, false, with the likely reason. */
bool etw_list_sources(const EtwApi *api, Arena *arena, ProfileSources *sources, Error *error);

typedef struct {
    const char *name; /* as typed, and once resolved as Windows has it */
    uint32_t source;
    uint32_t interval; /* events for each sample; 0 for a counter that is read at context switches */
} EtwCounter;

typedef struct {
    EtwCounter items[ETW_MOST_COUNTERS];
    size_t count;
    bool branch_records;
} EtwCounters;

/* Checks only the form. `list` may be NULL. */
bool etw_counters_parse(const char *list, Arena *arena, EtwCounters *counters, Error *error);
/* Every failure is a usage error. */
bool etw_counters_resolve(const ProfileSources *sources, EtwCounters *counters, Error *error);

#endif
