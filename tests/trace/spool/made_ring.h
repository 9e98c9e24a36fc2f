/* made_ring.h: a small ring as an agent would leave it, and its way into a spool. */
#ifndef TESTS_TRACE_SPOOL_MADE_RING_H
#define TESTS_TRACE_SPOOL_MADE_RING_H

#include "trace/spool/ring_reader.h"

/* One tick is one ns, and the trace starts at MADE_BEGIN. `outer` (probe 1) runs from 1000 to 2000 after
 * that, with `inner` (probe 2) at 1100 and 1300 for 100 each; another `outer` from 3000 is under way. */
enum {
    MADE_BEGIN = 1000000,
    MADE_END = MADE_BEGIN + 5000,
    MADE_PID = 40,
    MADE_TID = 44,
    MADE_STACK = 0x200000
};

typedef struct {
    RingHeader header;
    _Alignas(RING_ALIGNMENT) Lane lane;
    _Alignas(RING_ALIGNMENT) OpenCall open;
    _Alignas(RING_ALIGNMENT) ProbeTally outer;
    _Alignas(RING_ALIGNMENT) ProbeTally inner;
    Chunk chunk;
} MadeRing;

/* The same memory every time. */
MadeRing *made_ring(void);
/* With samples at 1150, 1250, 2500 and 3500. */
void made_ring_spool(MadeRing *ring, const char *spool_path);

#endif
