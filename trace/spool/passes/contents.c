#include "trace/spool/passes/contents.h"

#include "trace/spool/spool.h"

static LaneState *lane_for(Contents *contents, const SpoolLane *facts) {
    uint64_t *slot = int_map_slot(&contents->lanes_by_number, (uint64_t)facts->ring << 32 | facts->lane);
    if (!*slot) {
        vector_push(&contents->lanes, ARENA_NEW(&contents->arena, LaneState));
        *slot = (uint64_t)*vector_last(&contents->lanes);
    }
    LaneState *lane = (LaneState *)*slot;
    bool was_fiber = lane->facts.is_fiber;
    lane->facts = *facts;
    lane->facts.is_fiber |= was_fiber;
    return lane;
}

static RingContents *ring_for(Contents *contents, uint32_t number) {
    uint64_t *slot = int_map_slot(&contents->rings, number);
    *slot = *slot ? *slot : (uint64_t)ARENA_NEW(&contents->arena, RingContents);
    return (RingContents *)*slot;
}

static void add_parent(LaneState *lane, const Record *record, uint64_t offset) {
    text_bytes(&lane->parents, &offset, sizeof offset);
    text_bytes(&lane->parents, &record->head, sizeof record->head);
    text_bytes(&lane->parents, record->payload.data, record->payload.size);
    lane->parent_count++;
}

/* After a killed recorder's last totals come records, which may be of calls that were open then. */
static void forget_ended_calls(LaneState *lane, const RingRecord *later) {
    ByteReader open_calls =
        br_at(span_of(lane->open_calls.data, lane->open_calls.size), lane->open_calls_begin);
    Record call;
    while (record_next(&open_calls, &call) && call.head.depth >= later->depth &&
           call.head.start <= later->start + later->duration) {
        lane->open_calls_begin = open_calls.pos;
    }
}

static void read_records(Contents *contents, Block *block) {
    SpoolLane facts;
    br_copy(&block->body, &facts, sizeof facts);
    ByteReader records = br_record(&block->body, facts.size);
    LaneState *lane = lane_for(contents, &facts);
    uint64_t first = block->offset + sizeof facts;
    size_t whole = 0;
    const RingRecord before = lane->previous;
    for (Record record; record_next(&records, &record); whole = records.pos) {
        ProbeState *probe =
            record.head.kind == RECORD_EMITTED ? NULL : contents_probe(contents, record.head.probe);
        contents->has_events |= record.head.kind == RECORD_EMITTED;
        if (!probe) {
            continue;
        }
        probe->records++;
        if (record_holds(&record.head, &before)) {
            add_parent(lane, &record, first + whole);
        }
        lane->previous = record.head;
        if (lane->open_calls_begin < lane->open_calls.size) {
            forget_ended_calls(lane, &record.head);
        }
    }
    vector_push(&lane->extents, (Extent){first, (uint32_t)whole});
    contents->damaged_blocks += !br_ok(&records);
}

static void replace_text(Text *text, ByteSpan bytes) {
    text_truncate(text, 0);
    text_bytes(text, bytes.data, bytes.size);
}

static void read_open_calls(Contents *contents, Block *block) {
    SpoolLane facts;
    br_copy(&block->body, &facts, sizeof facts);
    LaneState *lane = lane_for(contents, &facts);
    if (!lane->open_calls.size && !lane->pending_open_calls.size) {
        RingContents *ring = ring_for(contents, facts.ring);
        vector_push(&ring->lanes_with_open_calls, lane);
    }
    replace_text(&lane->pending_open_calls, br_bytes(&block->body, facts.size));
}

static void adopt_open_calls(RingContents *ring) {
    size_t kept = 0;
    for (size_t i = 0; i < ring->lanes_with_open_calls.count; i++) {
        LaneState *lane = ring->lanes_with_open_calls.items[i];
        text_free(&lane->open_calls);
        lane->open_calls = lane->pending_open_calls;
        lane->open_calls_begin = 0;
        lane->pending_open_calls = (Text){0};
        if (lane->open_calls.size) {
            ring->lanes_with_open_calls.items[kept++] = lane;
        }
    }
    ring->lanes_with_open_calls.count = kept;
}

static void read_ring_state(Contents *contents, Block *block) {
    SpoolRing facts;
    br_copy(&block->body, &facts, sizeof facts);
    RingContents *ring = ring_for(contents, facts.ring);
    ring->facts = facts;
    replace_text(block->kind == SPOOL_TOTALS ? &ring->totals : &ring->script_state,
                 br_bytes(&block->body, facts.size));
    if (block->kind == SPOOL_TOTALS) {
        adopt_open_calls(ring);
    }
}

static const char *kept_string(Contents *contents, Block *block) {
    const char *text = block_string(block);
    return text ? arena_cstr(&contents->arena, text) : NULL;
}

static void read_probe(Contents *contents, Block *block) {
    SpoolProbe facts;
    br_copy(&block->body, &facts, sizeof facts);
    if (facts.id == 0 || facts.id >= RING_MOST_PROBES) {
        return;
    }
    while (contents->probes.count <= facts.id) {
        vector_push(&contents->probes, (ProbeState){.totals.shortest = UINT64_MAX});
    }
    ProbeState *probe = &contents->probes.items[facts.id];
    probe->is_known = !facts.is_hidden;
    probe->facts = facts;
    probe->module = kept_string(contents, block);
    probe->function = kept_string(contents, block);
    probe->reason = kept_string(contents, block);
    probe->folded_with = kept_string(contents, block);
}

static void read_activity(Contents *contents, Block *block) {
    SpoolActivity activity;
    br_copy(&block->body, &activity, sizeof activity);
    ProbeState *probe = contents_probe(contents, activity.probe);
    if (probe && (activity.is_active != 0) == (probe->switched_ns.count % 2 == 0)) {
        vector_push(&probe->switched_ns, clamp_time(activity.time_ns));
    }
}

static void read_counted(Contents *contents, Block *block) {
    SpoolCounted counted;
    br_copy(&block->body, &counted, sizeof counted);
    if (block->kind == SPOOL_LAYOUT) {
        layouts_add(&contents->layouts, counted.id, br_bytes(&block->body, counted.count));
        return;
    }
    for (uint32_t i = 0; i < counted.count && br_left(&block->body); i++) {
        SpoolOwnCode range;
        br_copy(&block->body, &range, sizeof range);
        own_code_add(&contents->own_code, counted.id, range);
        ProbeState *watched = range.kind == OWN_WATCHED ? contents_probe(contents, range.probe) : NULL;
        if (watched) {
            watched->is_watched = true;
        }
    }
}

static void read_block(Contents *contents, Block *block) {
    SpoolClock pair;
    switch (block->kind) {
    case SPOOL_BEGIN:
        contents->begin_ns = clamp_time(br_i64(&block->body));
        break;
    case SPOOL_WINDOW:
        contents->window_ns = clamp_time(br_i64(&block->body));
        contents->has_window = true;
        break;
    case SPOOL_END:
        contents->end_ns = clamp_time(br_i64(&block->body));
        contents->has_end = true;
        break;
    case SPOOL_FAILED_START:
        contents->failed_start_code = br_u32(&block->body);
        break;
    case SPOOL_CLOCK:
        br_copy(&block->body, &pair, sizeof pair);
        clock_map_add(&contents->clock, pair);
        break;
    case SPOOL_PROBE:
        read_probe(contents, block);
        break;
    case SPOOL_ACTIVITY:
        read_activity(contents, block);
        break;
    case SPOOL_LAYOUT:
    case SPOOL_OWN_CODE:
        read_counted(contents, block);
        break;
    case SPOOL_RECORDS:
        read_records(contents, block);
        break;
    case SPOOL_OPEN_CALLS:
        read_open_calls(contents, block);
        break;
    case SPOOL_TOTALS:
    case SPOOL_SCRIPT_STATE:
        read_ring_state(contents, block);
        break;
    default:
        break;
    }
}

bool contents_read(Contents *contents, const char *spool_path, Error *error) {
    *contents = (Contents){0};
    if (!blocks_open(&contents->blocks, spool_path, error)) {
        return false;
    }
    for (Block block; blocks_next(&contents->blocks, &block);) {
        read_block(contents, &block);
    }
    for (size_t i = 0; i < contents->lanes.count; i++) {
        /* Calls still running at the end have an offset of 0, and are always kept. */
        LaneState *lane = contents->lanes.items[i];
        ByteReader open_calls =
            br_at(span_of(lane->open_calls.data, lane->open_calls.size), lane->open_calls_begin);
        for (Record call; record_next(&open_calls, &call);) {
            add_parent(lane, &call, 0);
        }
    }
    if (!contents->has_end) {
        contents->end_ns = contents->clock.pairs.count ? vector_last(&contents->clock.pairs)->time_ns : 0;
    }
    contents->end_ns = MAX(contents->end_ns, contents->begin_ns);
    return true;
}

ByteSpan contents_read_extent(const Contents *contents, Extent extent, Text *buffer) {
    text_truncate(buffer, 0);
    if (!file_read_at(contents->blocks.file, extent.offset, text_extend(buffer, extent.size), extent.size)) {
        text_truncate(buffer, 0);
    }
    return span_of(buffer->data, buffer->size);
}

void contents_free(Contents *contents) {
    for (size_t i = 0; i < contents->lanes.count; i++) {
        LaneState *lane = contents->lanes.items[i];
        vector_free(&lane->extents);
        text_free(&lane->parents);
        text_free(&lane->open_calls);
        text_free(&lane->pending_open_calls);
    }
    for (size_t i = 0; i < contents->rings.capacity; i++) {
        RingContents *ring = (RingContents *)contents->rings.entries[i].value;
        if (ring) {
            text_free(&ring->totals);
            text_free(&ring->script_state);
            vector_free(&ring->lanes_with_open_calls);
        }
    }
    for (size_t i = 0; i < contents->probes.count; i++) {
        vector_free(&contents->probes.items[i].switched_ns);
    }
    vector_free(&contents->probes);
    vector_free(&contents->lanes);
    vector_free(&contents->clock.pairs);
    int_map_free(&contents->lanes_by_number);
    int_map_free(&contents->rings);
    own_code_free(&contents->own_code);
    held_stacks_free(&contents->held_stacks);
    layouts_free(&contents->layouts);
    arena_free(&contents->arena);
    blocks_close(&contents->blocks);
}
