/* events.h: what --events asks for. */
#ifndef SAMPLING_KERNEL_EVENTS_H
#define SAMPLING_KERNEL_EVENTS_H

#include "base/arena.h"
#include "base/error.h"
#include "sampling/kernel/api.h"

enum { ETW_MOST_PROVIDERS = 32 };

typedef struct {
    const char *name;
    bool has_guid;
    GUID guid;
    uint64_t keywords;
    uint8_t level;
} EtwProvider;

typedef struct {
    bool waits, files, disk, memory, dotnet;
    size_t provider_count;
    EtwProvider providers[ETW_MOST_PROVIDERS];
} EtwEvents;

/* `list` may be NULL. Names live in `arena`. */
bool etw_events_parse(const char *list, Arena *arena, EtwEvents *events, Error *error);
/* Of these events, only waits can be estimated without a kernel session. */
bool etw_events_need_kernel(const EtwEvents *events);
/* Finds the GUID of each provider given by name: the registered one, or else the hash of the name, as
 * TraceLogging and EventSource providers have. */
bool etw_events_resolve(const EtwApi *api, EtwEvents *events, Error *error);

#endif
