/* A call's captures are cut into fields: each text, each four bytes of a number or struct, the stack and the
 * outcome. They are counted apart, or an id that differs in every call would hide a rare value beside it.
 *
 * Each field of a probe has one hash table for all threads. A slot holds a tag from the value's hash and, in
 * its low byte, how often the value was seen. Counting stops once a value is common, so after a while the
 * tables are only read, and threads do not contend for them.
 *
 * A table that is half full is replaced by a larger, empty one, in which values become common sooner: so a
 * field's rare calls stay a few times the probe's limit in all, and a new value is always rare. A field with
 * more than most_values() different values is an id or a measurement, and is not looked at again. Building
 * the trace finds the same, and says so (trace/spool/passes/thinning.c).
 *
 * A race or a collision can only lose a count or mistake one value for another. Neither biases the sample,
 * since a call that is not rare can still be drawn. */
#include "agent/call/rare_values.h"

#include "agent/call/services.h"
#include "base/map.h"
#include "base/memory.h"
#include "probes/run/bytecode.h"

enum { FIELD_SIZE = 4, COUNT_MASK = 0xFF, FEWEST_RARE_CALLS = 10, FIRST_CAPACITY = 64, GROWTH = 8 };

typedef struct {
    uint32_t mask;        /* one less than the number of slots, which is a power of two */
    uint32_t common_from; /* 0 once the field has too many values */
    _Atomic uint32_t values;
    _Atomic uint32_t slots[];
} ValueTable;

typedef struct {
    ValueTable *_Atomic *tables; /* by field */
    uint32_t field;              /* the next one */
    uint64_t max_calls;
    bool saw_rare, missed_some;
} Search;

/* NULL if the section is so full that the rest is better spent on lanes and tallies. */
static void *allocate(size_t size) {
    return recording.ring->heap_used < recording.ring->size / 4 * 3 ? agent_shared_allocate(size) : NULL;
}

static COLD ValueTable *replace_table(uint64_t max_calls, ValueTable *_Atomic *place, ValueTable *old) {
    uint32_t capacity = old ? (old->mask + 1) * GROWTH : FIRST_CAPACITY;
    ValueTable *made = allocate(sizeof *made + capacity * sizeof *made->slots);
    if (!made) {
        return NULL;
    }
    uint64_t common_from = MIN(MAX(max_calls / 10, FEWEST_RARE_CALLS), MAX(max_calls / capacity * GROWTH, 2));
    made->mask = capacity - 1;
    made->common_from = (uint32_t)MIN(common_from, COUNT_MASK);
    return atomic_compare_exchange_strong(place, &old, made) ? made : old;
}

static NOINLINE void count_uncommon(Search *search, ValueTable *_Atomic *place, uint64_t hash) {
    ValueTable *table = *place;
    if (!table || table->values > table->mask / 2) {
        table = replace_table(search->max_calls, place, table);
    }
    search->missed_some |= !table;
    uint32_t tag = (uint32_t)(hash >> 32) & ~(uint32_t)COUNT_MASK;
    for (uint32_t step = 0; table && step <= table->mask; step++) {
        _Atomic uint32_t *slot = &table->slots[(hash + step) & table->mask];
        uint32_t seen = *slot;
        if (seen && (seen & ~(uint32_t)COUNT_MASK) != tag) {
            continue;
        }
        if ((seen & COUNT_MASK) < table->common_from) {
            atomic_store_explicit(slot, (seen | tag) + 1, memory_order_relaxed);
            search->saw_rare = true;
        }
        if (!seen && ++table->values > most_values(search->max_calls)) {
            table->common_from = 0;
        }
        return;
    }
}

/* Nearly every value is common and in the first slot that it could have, or in a field that has too many. */
static ALWAYS_INLINE void count_value(Search *search, uint64_t value) {
    if (UNLIKELY(search->field >= RING_MOST_FIELDS)) {
        search->missed_some = true;
        return;
    }
    ValueTable *_Atomic *place = &search->tables[search->field++];
    const ValueTable *table = *place;
    if (table && !table->common_from) {
        return;
    }
    uint64_t hash = hash_mix(value, 0);
    uint32_t tag = (uint32_t)(hash >> 32) & ~(uint32_t)COUNT_MASK;
    if (UNLIKELY(!table || table->slots[hash & table->mask] != (tag | table->common_from))) {
        count_uncommon(search, place, hash);
    }
}

/* Up to 8 bytes. It reads all 8, since a call's staging memory is larger than its payload. */
static ALWAYS_INLINE uint64_t short_value(const uint8_t *bytes, size_t size) {
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return size < sizeof word ? word & ((UINT64_C(1) << 8 * size) - 1) : word;
}

static ALWAYS_INLINE uint64_t long_value(const uint8_t *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        hash = hash_mix(hash, short_value(bytes + at, size - at));
    }
    return hash;
}

/* These two take one item of a program's output (probes/run/bytecode.h), and give what follows it. */
static ALWAYS_INLINE const uint8_t *count_text(Search *search, const Instruction *emit, const uint8_t *item) {
    uint16_t head;
    __builtin_memcpy(&head, item, sizeof head);
    size_t size = head == ITEM_NULL_TEXT ? 0 : (size_t)(head % ITEM_CUT_TEXT) * emit->size;
    count_value(search, head ^ long_value(item + sizeof head, size));
    return item + sizeof head + size;
}

static ALWAYS_INLINE const uint8_t *count_block(Search *search, const Instruction *emit,
                                                const uint8_t *item) {
    bool is_null = !*item++;
    for (size_t at = 0; at < emit->count; at += FIELD_SIZE) {
        uint32_t value = 0;
        if (!is_null) {
            __builtin_memcpy(&value, item + at, sizeof value);
        }
        size_t left = emit->count - at;
        count_value(search, is_null             ? UINT64_MAX
                            : left < FIELD_SIZE ? value << 8 * (FIELD_SIZE - left)
                                                : value);
    }
    return is_null ? item : item + emit->count;
}

/* The cases that a choice did not take wrote nothing, but their fields keep their numbers. */
static NOINLINE const Instruction *skip_case(Search *search, const Instruction *head) {
    for (const Instruction *next = head + 1; next <= head + head->count; next++) {
        bool is_block = next->opcode == OP_EMIT_SLOTS || next->opcode == OP_EMIT_MEMORY;
        search->field +=
            is_block ? (next->count + FIELD_SIZE - 1u) / FIELD_SIZE : next->opcode == OP_EMIT_TEXT;
    }
    return head + head->count;
}

static void count_items(Search *search, const ProbeProgram *program, const RingPart *part) {
    int16_t choices[MACHINE_SLOTS]; /* a choice writes its slot as a block of one byte, before its cases */
    const Instruction *next = (const Instruction *)(program + 1);
    const uint8_t *item = (const uint8_t *)(part + 1);
    const uint8_t *end = item + part->size;
    for (next += part->kind == PART_LEAVE ? program->leave_start : 0; next->opcode != OP_END && item < end;
         next++) {
        if (next->opcode == OP_EMIT_TEXT) {
            item = count_text(search, next, item);
        } else if (next->opcode == OP_EMIT_SLOTS || next->opcode == OP_EMIT_MEMORY) {
            choices[next->from] = (int16_t)(item[0] ? item[1] : -1);
            item = count_block(search, next, item);
        } else if (next->opcode == OP_CASE && choices[next->from] != (int64_t)next->value) {
            next = skip_case(search, next);
        }
    }
}

static void count_part(Search *search, const Site *site, const RingPart *part) {
    if (part->kind == PART_STACK || part->kind == PART_CUT_STACK) {
        count_value(search, long_value((const uint8_t *)(part + 1), part->size));
        return;
    }
    for (size_t i = 0; i < site->action_count && part->kind != PART_DROPPED; i++) {
        if (site->actions[i].layout == part->layout) {
            count_items(search, site->actions[i].code, part);
            return;
        }
    }
}

static COLD void *make_tables(void *_Atomic *place) {
    void *present = NULL;
    void *made = allocate(RING_MOST_FIELDS * sizeof(ValueTable *));
    return atomic_compare_exchange_strong(place, &present, made) ? made : present;
}

bool count_rare_values(const OpenCall *call, RecordKind kind) {
    const Site *site = call->site;
    void *_Atomic *place = &recording.ring->probes[site->probe].values;
    Search search = {.tables = LIKELY(*place) ? *place : make_tables(place), .max_calls = site->max_calls};
    if (!search.tables) {
        call->tally->unsearched++;
        return false;
    }
    if (kind == RECORD_RETURNED) { /* which is not worth keeping a call for */
        search.field++;
    } else {
        count_value(&search, kind);
    }
    for (uint32_t at = 0; at < call->payload_size;) {
        const RingPart *part = (const RingPart *)(call->staging + at);
        count_part(&search, site, part);
        at += (uint32_t)(sizeof *part + ALIGN_UP(part->size, 8));
    }
    call->tally->unsearched += search.missed_some;
    return search.saw_rare;
}
