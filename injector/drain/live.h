/* live.h: --live: calls and scripts' events on standard error as they end. */
#ifndef INJECTOR_DRAIN_LIVE_H
#define INJECTOR_DRAIN_LIVE_H

#include "injector/plan/probe_table.h"
#include "trace/spool/script_results.h"

typedef struct {
    ProbeTable *probes;
    bool json;
    uint64_t zero_ticks, ns_per_tick;

    Text records, lines;
    Captured captured;
    ScriptEvent event;
} LivePrinter;

void live_print(LivePrinter *live, uint32_t pid, ByteSpan records);
void live_free(LivePrinter *live);

#endif
