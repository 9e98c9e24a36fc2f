/* offsets.h: where the agent's assembly finds the members of its structures. offsets.c checks each one. */
#ifndef AGENT_CALL_OFFSETS_H
#define AGENT_CALL_OFFSETS_H

#define STACK_TO_SPARE 0x6000 /* guard pages, and the agent's own needs */
/* Thunks' frames may take 1/32 of a stack, so a program that needs 90% of it still runs. */
#define STACK_BUDGET_SHIFT 5
#define SMALLEST_FORWARDER 128 /* bytes of arguments; each of the others has room for twice as many */
#define FORWARDER_COUNT 14
#define FORWARDER_EXTRA 64   /* its saved registers and its return address */
#define MEASURED_AT_FIRST 64 /* calls of a tally that have their actions timed */
#define MEASURE_EVERY 256    /* and after those, one in so many */
#define LANE_BUCKET_BITS 12
#define LANE_HASH 0x61C88647

#define RECORDING_ID 0
#define RECORDING_USES_TSC 4
#define RECORDING_HAS_NESTING 5
#define RECORDING_INNER_COST 8
#define RECORDING_OUTER_COST 12
#define RECORDING_NESTING_COST 20
#define RECORDING_STATE 32
#define RECORDING_RING 40

#define RING_COUNTED_APART 984 /* of the first probe */
#define RING_PROBE_SIZE 32

#define SITE_RECORDING 0
#define SITE_PROBE 4
#define SITE_FRAME_SIZE 8
#define SITE_STACK_SLOTS 10
#define SITE_ACTION_COUNT 12
#define SITE_FORWARDS 13
#define SITE_ACTS_AT_LEAVE 14
#define SITE_WALKS_STACK 15
#define SITE_THUNK_RETURN 16
#define SITE_FUNCTION 24
#define SITE_PAYLOAD_CAPACITY 48
#define SITE_KEEPS_ALL 74
#define SITE_IGNORES_VECTORS 78
#define SITE_SOLE_NATIVE 80
#define SITE_SOLE_LAYOUT 88
#define SITE_IS_ON_SMALL_STACK 112

#define FORWARDING_BODY 16
#define FORWARDING_ARGUMENTS 24
#define FORWARDING_START 32
#define FORWARDING_RECORDING 40
#define FORWARDING_SIZE 44
#define FORWARDING_WRITES_BACK 48

#define LANE_STACK_BASE 0
#define LANE_TID 8
#define LANE_IS_BUSY 12
#define LANE_TOP 16
#define LANE_TALLIES 24
#define LANE_TALLY_CAPACITY 32
#define LANE_CHUNK 40
#define LANE_NEXT_IN_BUCKET 48
#define LANE_COUNTS 56
#define LANE_COUNT_CAPACITY 64
#define COUNTS_CALLS 16

#define CALL_SP 0
#define CALL_THUNK_RETURN 8
#define CALL_START 16
#define CALL_TOTAL_BEFORE 24
#define CALL_OVERHEAD_BEFORE 32
#define CALL_CHILDREN 40
#define CALL_CHILDREN_OVERHEAD 48
#define CALL_NESTED_OVERHEAD 56
#define CALL_TALLY 64
#define CALL_SITE 72
#define CALL_OUTER 80
#define CALL_INNER 88
#define CALL_THUNK_BYTES 96
#define CALL_PAYLOAD_SIZE 100
#define CALL_TID 104
#define CALL_DEPTH 108
#define CALL_TAIL_DEPTH 110
#define CALL_IS_WANTED 111
#define CALL_STAGING 112
#define CALL_STAGING_CAPACITY 120
#define CALL_LIVE_ACTIONS 124
#define CALL_ARRIVAL 128
#define CALL_IS_RECURSIVE 136

#define TALLY_CALLS 0
#define TALLY_TOTAL 8
#define TALLY_SELF 16
#define TALLY_SHORTEST 24
#define TALLY_LONGEST 32
#define TALLY_OVERHEAD 40
#define TALLY_SELF_OVERHEAD 48
#define TALLY_QUOTA 56
#define TALLY_PROBE 60
#define TALLY_THRESHOLD 64
#define TALLY_SKIPPED 72
#define TALLY_UNTIMED 88
#define TALLY_ACTION_COST 96
#define TALLY_TYPICAL_COST 104
#define TALLY_UNMATCHED 136
#define TALLY_GAP 144
#define TALLY_IS_OPEN 164
#define TALLY_SUM 176
#define TALLY_HISTOGRAM 184

#define CHUNK_USED 8
#define CHUNK_BYTES 64
#define CHUNK_CAPACITY 16320

#define RECORD_PROBE 4
#define RECORD_RECURSIVE_BIT 18 /* of the same word */
#define RECORD_TID 8
#define RECORD_OVERHEAD 12
#define RECORD_START 16
#define RECORD_DURATION 24
#define RECORD_CALLEES 32
#define RECORD_SIZE 40
#define PART_SIZE 8

#define SAVED_RCX 0x00
#define SAVED_RDX 0x08
#define SAVED_R8 0x10
#define SAVED_R9 0x18
#define SAVED_XMM0 0x20
#define SAVED_ENTRY_SP 0x80
#define SAVED_TID 0xDC
#define SAVED_LAST_ERROR 0xE0
#define SAVED_R10 0x108
#define SAVED_R11 0x110
#define SAVED_RBX 0x118
#define SAVED_SPARE 0x158
#define SAVED_START 0x168
#define SAVED_TICKS 0x170
#define SAVED_THUNK_RETURN 0x178
#define SAVED_RAX 0x180

#endif
