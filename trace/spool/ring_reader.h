/* ring_reader.h: the recorder's side of a ring (probes/shared/ring.h). The target may be running, dead, or
 * writing rubbish into it. Use a reader from one thread at a time. */
#ifndef TRACE_SPOOL_RING_READER_H
#define TRACE_SPOOL_RING_READER_H

#include "probes/shared/ring.h"
#include "trace/spool/writer.h"

typedef struct RingReader RingReader;

/* `size` is the recorder's own knowledge of the section's size. */
RingReader *ring_reader_open(RingHeader *ring, size_t size, uint32_t number, uint32_t pid);
void ring_reader_close(RingReader *reader);

/* The bytes are still in the ring, where they can change. */
typedef void RecordSink(void *context, const SpoolLane *lane, ByteSpan records);
/* Passes on what is new, frees the chunks that are finished with, and returns how many bytes it was. */
size_t ring_reader_drain(RingReader *reader, RecordSink *sink, void *context);

/* Writes the totals, the calls under way (as if they ended at `ticks`) and the scripts' state, and
 * returns how many bytes that took. */
size_t ring_reader_snapshot(RingReader *reader, Spool *spool, uint64_t ticks, uint32_t probe_count);
/* Whether any pointer in the ring was found to be invalid. */
bool ring_reader_saw_damage(const RingReader *reader);
/* Adds the totals that a snapshot would write to an array of `probe_count`. */
void ring_reader_add_totals(RingReader *reader, uint64_t ticks, SpoolTotals *by_probe, uint32_t probe_count);

#endif
