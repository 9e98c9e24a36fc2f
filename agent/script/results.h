/* results.h: the records that scripts keep in the shared section (scripts/guest/records.h), and their
 * events. Each thread adds to aggregates of its own, so nothing here waits for another. */
#ifndef AGENT_SCRIPT_RESULTS_H
#define AGENT_SCRIPT_RESULTS_H

#include "agent/script/thread.h"

/* False without room. */
bool script_results_start(const ScriptPlan *plan);
void script_results_stop(void);

/* One for each of the plan's handlers. */
extern HandlerRecord *script_handler_records;
/* A call that no handler saw, for lack of memory. */
void script_results_lose_call(void);

static inline uint64_t aggregate_hash(const ScriptThread *thread, AggregateKind kind,
                                      const ValueWriter *key) {
    return words_hash(thread->script * AGGREGATE_KINDS + kind, key->words, key->count);
}

/* The key's slot, or the empty one where it belongs. */
static ALWAYS_INLINE AggregateSlot *aggregate_slot(const ScriptThread *thread, AggregateKind kind,
                                                   const ValueWriter *key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        AggregateSlot *slot = &thread->slots[at & thread->slot_mask];
        const AggregateRecord *record = slot->record;
        if (!record ||
            (slot->hash == hash && record->key_words == key->count && record->kind == kind &&
             record->script == thread->script && words_equal(record->words, key->words, key->count))) {
            return slot;
        }
    }
}

/* `key`, which writes to thread->key, is the aggregate's name and then its keys. NULL if they are new. */
static ALWAYS_INLINE AggregateRecord *script_aggregate_find(const ScriptThread *thread, AggregateKind kind,
                                                            const ValueWriter *key) {
    return thread->slots ? aggregate_slot(thread, kind, key, aggregate_hash(thread, kind, key))->record
                         : NULL;
}

/* The shortcut for these arguments, taken over if others had it. Its record is NULL until the caller sets it.
 */
static ALWAYS_INLINE RecentAggregate *script_recent_aggregate(ScriptThread *thread, const char *name,
                                                              uint64_t form, uint64_t key) {
    RecentAggregate *recent =
        &thread->recent[((uintptr_t)name + key) * 0x9E3779B97F4A7C15u >> (64 - RECENT_AGGREGATE_BITS)];
    if (UNLIKELY(recent->name != name || recent->key != key || recent->form != form)) {
        *recent = (RecentAggregate){name, form, key, NULL};
    }
    return recent;
}

/* For the new key in thread->key. Without room it is that of OTHER_KEYS, or NULL. */
AggregateRecord *script_aggregate_new_key(ScriptThread *thread, AggregateKind kind, size_t key_words);
void script_aggregate_value(AggregateRecord *record, double value, int64_t count);

/* `record` may be NULL. `count` is 1, or -1 to take a value back. */
static ALWAYS_INLINE void script_aggregate_add(AggregateRecord *record, AggregateKind kind, double value,
                                               int64_t count) {
    if (record) {
        record->count += count;
        if (kind != AGGREGATE_COUNT) {
            script_aggregate_value(record, value, count);
        }
    }
}

/* Equal stacks give the same record. NULL, and counted, without room. */
const StackRecord *script_intern_stack(ScriptThread *thread, const uint64_t *addresses, size_t depth,
                                       uint64_t flags);
/* Null for NULL. An event carries the addresses themselves, since it must stand alone. */
void script_put_stack(ValueWriter *writer, const StackRecord *stack, bool in_event);
const StackRecord *script_stack_at(uint64_t offset);

#endif
