/* Fails to compile if a structure has moved from under the assembly. */
#include "agent/call/offsets.h"

#include "agent/call/stubs.h"
#include "agent/runtime/recording.h"

#define CHECK(offset, type, member) _Static_assert((offset) == offsetof(type, member), #offset)

CHECK(RECORDING_ID, Recording, id);
CHECK(RECORDING_USES_TSC, Recording, uses_tsc);
CHECK(RECORDING_INNER_COST, Recording, cost.inner);
CHECK(RECORDING_OUTER_COST, Recording, cost.outer);
CHECK(RECORDING_STATE, Recording, state);
CHECK(RECORDING_NESTING_COST, Recording, cost.nesting);
CHECK(SITE_RECORDING, Site, recording);
CHECK(SITE_PROBE, Site, probe);
CHECK(SITE_FRAME_SIZE, Site, frame_size);
CHECK(SITE_STACK_SLOTS, Site, stack_slots);
CHECK(SITE_ACTION_COUNT, Site, action_count);
CHECK(SITE_FORWARDS, Site, forwards);
CHECK(SITE_ACTS_AT_LEAVE, Site, acts_at_leave);
CHECK(SITE_WALKS_STACK, Site, walks_stack);
CHECK(SITE_THUNK_RETURN, Site, thunk_return);
CHECK(FORWARDING_BODY, Forwarding, body);
CHECK(FORWARDING_ARGUMENTS, Forwarding, arguments);
CHECK(FORWARDING_START, Forwarding, start);
CHECK(FORWARDING_RECORDING, Forwarding, recording);
CHECK(FORWARDING_SIZE, Forwarding, size);
CHECK(FORWARDING_WRITES_BACK, Forwarding, writes_back);
CHECK(LANE_STACK_BASE, Lane, stack_base);
CHECK(LANE_TID, Lane, tid);
CHECK(LANE_IS_BUSY, Lane, is_busy);
CHECK(LANE_TOP, Lane, top);
CHECK(LANE_TALLIES, Lane, tallies);
CHECK(LANE_TALLY_CAPACITY, Lane, tally_capacity);
CHECK(LANE_CHUNK, Lane, chunk);
CHECK(LANE_NEXT_IN_BUCKET, Lane, next_in_bucket);
CHECK(CALL_SP, OpenCall, sp);
CHECK(CALL_THUNK_RETURN, OpenCall, thunk_return);
CHECK(CALL_START, OpenCall, start);
CHECK(CALL_TOTAL_BEFORE, OpenCall, total_before);
CHECK(CALL_OVERHEAD_BEFORE, OpenCall, overhead_before);
CHECK(CALL_CHILDREN, OpenCall, children);
CHECK(CALL_CHILDREN_OVERHEAD, OpenCall, children_overhead);
CHECK(CALL_NESTED_OVERHEAD, OpenCall, nested_overhead);
CHECK(CALL_TALLY, OpenCall, tally);
CHECK(CALL_SITE, OpenCall, site);
CHECK(CALL_OUTER, OpenCall, outer);
CHECK(CALL_INNER, OpenCall, inner);
CHECK(CALL_THUNK_BYTES, OpenCall, thunk_bytes);
CHECK(CALL_PAYLOAD_SIZE, OpenCall, payload_size);
CHECK(CALL_TID, OpenCall, tid);
CHECK(CALL_DEPTH, OpenCall, depth);
CHECK(CALL_TAIL_DEPTH, OpenCall, tail_depth);
CHECK(CALL_IS_WANTED, OpenCall, is_wanted);
CHECK(CALL_STAGING, OpenCall, staging);
CHECK(CALL_ARRIVAL, OpenCall, arrival);
CHECK(CALL_IS_RECURSIVE, OpenCall, is_recursive);
CHECK(TALLY_CALLS, ProbeTally, calls);
CHECK(TALLY_TOTAL, ProbeTally, total);
CHECK(TALLY_SELF, ProbeTally, self);
CHECK(TALLY_SHORTEST, ProbeTally, shortest);
CHECK(TALLY_LONGEST, ProbeTally, longest);
CHECK(TALLY_OVERHEAD, ProbeTally, overhead);
CHECK(TALLY_SELF_OVERHEAD, ProbeTally, self_overhead);
CHECK(TALLY_QUOTA, ProbeTally, quota);
CHECK(TALLY_PROBE, ProbeTally, probe);
CHECK(TALLY_THRESHOLD, ProbeTally, threshold);
CHECK(TALLY_SKIPPED, ProbeTally, skipped);
CHECK(TALLY_ACTION_COST, ProbeTally, action_cost);
CHECK(TALLY_UNMATCHED, ProbeTally, unmatched);
CHECK(TALLY_GAP, ProbeTally, gap);
CHECK(TALLY_IS_OPEN, ProbeTally, is_open);
CHECK(TALLY_SUM, ProbeTally, sum);
CHECK(TALLY_HISTOGRAM, ProbeTally, histogram);
CHECK(CHUNK_USED, Chunk, used);
CHECK(CHUNK_BYTES, Chunk, bytes);
CHECK(RECORD_TID, RingRecord, tid);
CHECK(RECORD_OVERHEAD, RingRecord, overhead);
CHECK(RECORD_START, RingRecord, start);
CHECK(RECORD_DURATION, RingRecord, duration);
CHECK(RECORD_CALLEES, RingRecord, callees);
CHECK(SAVED_RCX, Registers, active.state.registers[0]);
CHECK(SAVED_RDX, Registers, active.state.registers[1]);
CHECK(SAVED_R8, Registers, active.state.registers[2]);
CHECK(SAVED_R9, Registers, active.state.registers[3]);
CHECK(SAVED_XMM0, Registers, active.state.vectors);
CHECK(SAVED_R10, Registers, r10);
CHECK(SAVED_R11, Registers, r11);
CHECK(SAVED_RBX, Registers, rbx);
CHECK(SAVED_SPARE, Registers, spare);
CHECK(SAVED_START, Registers, start);
CHECK(SAVED_TICKS, Registers, ticks);
CHECK(SAVED_THUNK_RETURN, Registers, thunk_return);
CHECK(SAVED_RAX, Registers, rax);

_Static_assert(CHUNK_CAPACITY == RING_CHUNK_BYTES && RECORD_SIZE == sizeof(RingRecord), "sizes");
_Static_assert(RECORD_RETURNED == 0 && HISTOGRAM_STEPS == 8, "how a record and a histogram are written");
_Static_assert(RING_RECORDING % 2 && !(RING_DELAYED % 2) && !(RING_STOPPED % 2), "how the state is tested");
