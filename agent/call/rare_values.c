/* A call's captures are cut into fields: each text, each four bytes of a number or struct, the stack and the
 * outcome. They are counted apart, or an id that differs in every call would hide a rare value beside it.
 *
 * Each field of a probe has one hash table for all threads. A slot holds a tag from the value's hash and, in
 * its low byte, how often the value was seen. Counting stops once a value is common, so after a while the
 * tables are only read, and threads do not contend for them. A field with more than most_values() different
 * values is an id or a measurement, in which nothing is rare: its table takes no more, and is not read.
 *
 * A race or a collision can only lose a count or mistake one value for another. Neither biases the sample,
 * since a call that is not rare can still be drawn. */
#include "agent/call/rare_values.h"

#include "agent/call/services.h"
#include "base/map.h"
#include "base/memory.h"
#include "probes/run/bytecode.h"

enum { MOST_FIELDS = 64, FIELD_SIZE = 4, COUNT_MASK = 0xFF, FEWEST_RARE_CALLS = 10 };

typedef struct {
    _Atomic uint32_t values;
    _Atomic uint32_t slots[];
} ValueTable;

typedef struct {
    void *_Atomic *tables; /* a ValueTable for each field */
    uint32_t field;        /* the next one */
    uint32_t most_values, capacity, common_from;
    bool saw_rare;
} Counting;

/* NULL if the section is so full that the rest is better spent on lanes and tallies. */
static void *allocate_once(void *_Atomic *place, size_t size) {
    void *present = *place;
    if (present || recording.ring->heap_used > recording.ring->size / 4 * 3) {
        return present;
    }
    void *made = agent_shared_allocate(size);
    return atomic_compare_exchange_strong(place, &present, made) ? made : present;
}

static uint64_t hash_value(const uint8_t *bytes, size_t size) {
    uint64_t hash = size;
    for (; size >= sizeof hash; bytes += sizeof hash, size -= sizeof hash) {
        uint64_t word;
        __builtin_memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    uint64_t tail = 0;
    while (size) {
        tail = tail << 8 | bytes[--size];
    }
    return hash_mix(hash, tail);
}

static void count_value(Counting *counting, const uint8_t *bytes, size_t size) {
    ValueTable *table = counting->field < MOST_FIELDS
                            ? allocate_once(&counting->tables[counting->field++],
                                            sizeof *table + counting->capacity * sizeof *table->slots)
                            : NULL;
    if (!table || table->values > counting->most_values) {
        return;
    }
    uint64_t hash = hash_value(bytes, size);
    uint32_t tag = (uint32_t)(hash >> 32) & ~(uint32_t)COUNT_MASK;
    for (uint32_t step = 0; step < counting->capacity; step++) {
        _Atomic uint32_t *slot = &table->slots[(hash + step) & (counting->capacity - 1)];
        uint32_t seen = *slot;
        if (seen && (seen & ~(uint32_t)COUNT_MASK) != tag) {
            continue;
        }
        if ((seen & COUNT_MASK) < counting->common_from) {
            atomic_store_explicit(slot, (seen | tag) + 1, memory_order_relaxed);
            counting->saw_rare = true;
        }
        if (!seen) {
            table->values++;
        }
        return;
    }
}

/* These two take one item of a program's output (probes/run/bytecode.h), and give what follows it. */
static const uint8_t *count_text(Counting *counting, const Instruction *emit, const uint8_t *item) {
    uint32_t head = item[0] | (uint32_t)item[1] << 8;
    size_t size = sizeof(uint16_t) + (head == ITEM_NULL_TEXT ? 0 : head % ITEM_CUT_TEXT * emit->size);
    count_value(counting, item, size);
    return item + size;
}

static const uint8_t *count_block(Counting *counting, const Instruction *emit, const uint8_t *item) {
    size_t size = *item++ ? emit->count : 0;
    for (size_t at = 0; at < emit->count && counting->field < MOST_FIELDS; at += FIELD_SIZE) {
        count_value(counting, item + MIN(at, size), size ? MIN(size - at, (size_t)FIELD_SIZE) : 0);
    }
    return item + size;
}

static void count_items(Counting *counting, const ProbeProgram *program, const RingPart *part) {
    const Instruction *next = (const Instruction *)(program + 1);
    const uint8_t *item = (const uint8_t *)(part + 1);
    const uint8_t *end = item + part->size;
    for (next += part->kind == PART_LEAVE ? program->leave_start : 0; next->opcode != OP_END && item < end;
         next++) {
        if (next->opcode == OP_EMIT_TEXT) {
            item = count_text(counting, next, item);
        } else if (next->opcode == OP_EMIT_SLOTS || next->opcode == OP_EMIT_MEMORY) {
            item = count_block(counting, next, item);
        }
    }
}

static void count_part(Counting *counting, const Site *site, const RingPart *part) {
    if (part->kind == PART_STACK || part->kind == PART_CUT_STACK) {
        count_value(counting, (const uint8_t *)(part + 1), part->size);
        return;
    }
    for (size_t i = 0; i < site->action_count && part->kind != PART_DROPPED; i++) {
        if (site->actions[i].layout == part->layout) {
            count_items(counting, site->actions[i].code, part);
            return;
        }
    }
}

bool count_rare_values(const OpenCall *call, RecordKind kind) {
    const Site *site = call->site;
    uint32_t most = most_values(site->max_calls);
    Counting counting = {
        .tables = allocate_once(&recording.ring->probes[site->probe].values, MOST_FIELDS * sizeof(void *)),
        .most_values = most,
        .capacity = 4u << (31 - __builtin_clz(most - 1)), /* a power of two, and at most half full */
        .common_from = (uint32_t)MIN(MAX(site->max_calls / 10, FEWEST_RARE_CALLS), COUNT_MASK)};
    if (!counting.tables) {
        return false;
    }
    count_value(&counting, &(uint8_t){(uint8_t)kind}, 1);
    for (uint32_t at = 0; at < call->payload_size;) {
        const RingPart *part = (const RingPart *)(call->staging + at);
        count_part(&counting, site, part);
        at += (uint32_t)(sizeof *part + ALIGN_UP(part->size, 8));
    }
    return counting.saw_rare;
}
