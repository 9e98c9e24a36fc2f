/* sightings.h: the sampler's latest stacks, for a thread of the recorder that acts on them while it runs. */
#ifndef SAMPLING_USER_SIGHTINGS_H
#define SAMPLING_USER_SIGHTINGS_H

#include "base/thread.h"
#include "sampling/user/code_map.h"

/* A frame in a module. Those of one stack come together, the innermost first. */
typedef struct {
    const char *path;  /* the same pointer for the same module, until sightings_free() */
    uint32_t rva;      /* inside the instruction that runs or calls */
    uint32_t stack;    /* counts the stacks, from 1 */
    int64_t weight_ns; /* roughly the time that its stack stands for */
} Sighting;

typedef VECTOR(Sighting) SightingList;

/* Zeroed, it is ready. */
typedef struct Sightings {
    Lock lock;
    SightingList list;
    StrMap paths;
    uint32_t stacks;
} Sightings;

/* Past a limit on what has not been taken, stacks are left out. */
void sightings_add(Sightings *sightings, CodeMap *code, const SpoolSample *sample, const uint64_t *addresses,
                   int64_t weight_ns);
/* Those since the last time. The caller frees the list. */
SightingList sightings_take(Sightings *sightings);
void sightings_free(Sightings *sightings);

#endif
