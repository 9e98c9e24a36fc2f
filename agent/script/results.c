#include "agent/script/results.h"

#include "scripts/guest/numbers.h"

enum { SHARED_PIECE = 4096, FIRST_SLOTS = 64, STACK_BUCKETS = 1 << 16, RESERVED_FOR_OTHER = 256 << 10 };

HandlerRecord *script_handler_records;

static LossRecord *losses;
static _Atomic uint64_t *stack_buckets;
static _Atomic size_t key_count;
/* Set aside at the start, so that totals stay right once the section is used up. */
static uint8_t *reserve;
static _Atomic size_t reserve_used;

static uint64_t offset_of(const void *record) {
    return (uint64_t)((const uint8_t *)record - agent_shared_base());
}

static void publish(RecordHead *head, ScriptRecordKind kind, size_t size) {
    head->kind = kind;
    head->size = (uint32_t)size;
    head->older = atomic_load(agent_script_root());
    while (!atomic_compare_exchange_weak(agent_script_root(), &head->older, offset_of(head))) {
    }
}

static void count_loss(uint64_t *counter) {
    atomic_fetch_add_explicit((_Atomic uint64_t *)counter, 1, memory_order_relaxed);
}

bool script_results_start(const ScriptPlan *plan) {
    size_t script_count = BLOB_COUNT(plan->scripts, PlanScript);
    size_t handler_count = BLOB_COUNT(plan->handlers, PlanHandler);
    ScriptRecord *names = agent_shared_allocate(script_count * sizeof *names);
    script_handler_records = agent_shared_allocate(handler_count * sizeof *script_handler_records);
    losses = agent_shared_allocate(sizeof *losses);
    reserve = agent_shared_allocate(RESERVED_FOR_OTHER);
    stack_buckets = script_pages_allocate(STACK_BUCKETS * sizeof *stack_buckets);
    if (!names || !script_handler_records || !losses || !reserve || !stack_buckets) {
        return false;
    }
    publish(&losses->head, RECORD_LOSSES, sizeof *losses);
    const PlanScript *scripts = blob_at(plan, plan->scripts);
    for (size_t i = 0; i < script_count; i++) {
        names[i].index = i;
        guest_format(names[i].name, sizeof names[i].name, "%s", blob_text(plan, scripts[i].name));
        memcpy(names[i].strings, blob_at(plan, scripts[i].strings),
               MIN(scripts[i].strings.size, sizeof names[i].strings));
        publish(&names[i].head, RECORD_SCRIPT, sizeof names[i]);
    }
    for (uint32_t i = 0; i < handler_count; i++) {
        script_handler_records[i].index = i;
        publish(&script_handler_records[i].head, RECORD_HANDLER, sizeof script_handler_records[i]);
    }
    return true;
}

void script_results_stop(void) {
    script_pages_release((void *)stack_buckets);
    stack_buckets = NULL;
    atomic_store(&key_count, 0);
    atomic_store(&reserve_used, 0);
}

void script_results_lose_call(void) {
    count_loss(&losses->lost_calls);
}

static void *allocate_shared(ScriptThread *thread, size_t size) {
    if (size > SHARED_PIECE / 4) {
        return agent_shared_allocate(size);
    }
    if ((size_t)(thread->shared_end - thread->shared) < size) {
        uint8_t *piece = agent_shared_allocate(SHARED_PIECE);
        if (!piece) {
            return NULL;
        }
        thread->shared = piece;
        thread->shared_end = piece + SHARED_PIECE;
    }
    thread->shared += size;
    return thread->shared - size;
}

static void *allocate_reserved(size_t size) {
    size_t start = atomic_fetch_add(&reserve_used, size);
    return start + size <= RESERVED_FOR_OTHER ? reserve + start : NULL;
}

static bool grow_slots(ScriptThread *thread) {
    size_t old_count = thread->slots ? thread->slot_mask + 1 : 0;
    size_t count = MAX(old_count * 2, FIRST_SLOTS);
    AggregateSlot *slots = script_heap_allocate(&thread->heap, count * sizeof *slots);
    if (!slots) {
        return false;
    }
    memset(slots, 0, count * sizeof *slots);
    for (size_t i = 0; i < old_count; i++) {
        size_t at = thread->slots[i].hash & (count - 1);
        while (thread->slots[i].record && slots[at].record) {
            at = (at + 1) & (count - 1);
        }
        if (thread->slots[i].record) {
            slots[at] = thread->slots[i];
        }
    }
    script_heap_release(&thread->heap, thread->slots, old_count * sizeof *slots);
    thread->slots = slots;
    thread->slot_mask = count - 1;
    return true;
}

static AggregateRecord *find_or_add(ScriptThread *thread, AggregateKind kind, const ValueWriter *key,
                                    bool reserved) {
    if (thread->slots_used * 2 >= thread->slot_mask && !grow_slots(thread)) {
        return NULL;
    }
    uint64_t hash = aggregate_hash(thread, kind, key);
    AggregateSlot *slot = aggregate_slot(thread, kind, key, hash);
    if (slot->record || (!reserved && atomic_load(&key_count) >= AGGREGATE_MOST_KEYS)) {
        return slot->record;
    }
    size_t words = key->count + (kind == AGGREGATE_HISTOGRAM ? AGGREGATE_BUCKETS : 0);
    size_t size = sizeof(AggregateRecord) + words * sizeof(uint64_t);
    AggregateRecord *record = reserved ? allocate_reserved(size) : allocate_shared(thread, size);
    if (!record) {
        return NULL;
    }
    record->min = __builtin_inf();
    record->max = -__builtin_inf();
    record->script = (uint16_t)thread->script;
    record->kind = (uint16_t)kind;
    record->key_words = (uint32_t)key->count;
    memcpy(record->words, key->words, key->count * sizeof(uint64_t));
    publish(&record->head, RECORD_AGGREGATE, size);
    atomic_fetch_add(&key_count, 1);
    thread->slots_used++;
    *slot = (AggregateSlot){hash, record};
    return record;
}

AggregateRecord *script_aggregate_new_key(ScriptThread *thread, AggregateKind kind, size_t key_words) {
    ValueWriter key = {thread->key, key_words, false};
    AggregateRecord *record = find_or_add(thread, kind, &key, false);
    if (!record) {
        key.count = (size_t)(value_after(key.words) - key.words);
        value_put_text(&key, OTHER_KEYS, strlen(OTHER_KEYS));
        record = find_or_add(thread, kind, &key, true);
        count_loss(record ? &losses->merged_values : &losses->lost_values);
    }
    return record;
}

static size_t bucket_of(double value) {
    if (value < 1) {
        return value >= 0;
    }
    return value < 0x1p62 ? 65 - (size_t)__builtin_clzll((uint64_t)value) : AGGREGATE_BUCKETS - 1;
}

void script_aggregate_value(AggregateRecord *record, double value, int64_t count) {
    if (count < 0) {
        record->sum -= value;
        return;
    }
    record->sum += value;
    record->min = value < record->min ? value : record->min;
    record->max = value > record->max ? value : record->max;
    if (record->kind == AGGREGATE_HISTOGRAM) {
        record->words[record->key_words + bucket_of(value)]++;
    }
}

const StackRecord *script_stack_at(uint64_t offset) {
    return (const StackRecord *)(agent_shared_base() + offset);
}

static size_t depth_of(const StackRecord *stack) {
    return (stack->head.size - sizeof *stack) / sizeof(uint64_t);
}

static const StackRecord *find_stack(uint64_t offset, const uint64_t *addresses, size_t depth,
                                     uint64_t flags) {
    for (; offset; offset = script_stack_at(offset)->same_hash) {
        const StackRecord *stack = script_stack_at(offset);
        if (depth_of(stack) == depth && stack->flags == flags &&
            words_equal(stack->addresses, addresses, depth)) {
            return stack;
        }
    }
    return NULL;
}

const StackRecord *script_intern_stack(ScriptThread *thread, const uint64_t *addresses, size_t depth,
                                       uint64_t flags) {
    _Atomic uint64_t *bucket = &stack_buckets[words_hash(flags, addresses, depth) % STACK_BUCKETS];
    StackRecord *stack = NULL;
    for (uint64_t newest = atomic_load(bucket);;) {
        const StackRecord *known = find_stack(newest, addresses, depth, flags);
        if (known) {
            return known;
        }
        if (!stack) {
            size_t size = sizeof *stack + depth * sizeof *addresses;
            stack = allocate_shared(thread, size);
            if (!stack) {
                count_loss(&losses->lost_stacks);
                return NULL;
            }
            stack->time_ns = agent_now_ns();
            stack->flags = flags;
            memcpy(stack->addresses, addresses, depth * sizeof *addresses);
            publish(&stack->head, RECORD_STACK, size);
        }
        stack->same_hash = newest;
        if (atomic_compare_exchange_strong(bucket, &newest, offset_of(stack))) {
            return stack;
        }
    }
}

void script_put_stack(ValueWriter *writer, const StackRecord *stack, bool in_event) {
    if (!stack) {
        value_put_word(writer, VALUE_NULL);
    } else if (in_event) {
        value_put_bytes(writer, VALUE_FRAMES, &stack->flags, (depth_of(stack) + 1) * sizeof(uint64_t));
    } else {
        value_put_scalar(writer, VALUE_STACK, offset_of(stack));
    }
}
