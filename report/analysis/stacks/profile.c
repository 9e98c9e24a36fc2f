#include "report/analysis/stacks/profile.h"

#include "base/map.h"
#include "report/analysis/group_rows.h"
#include "report/analysis/places.h"
#include "report/analysis/waits/idle.h"
#include "trace/folded.h"
#include "trace/store/counter_aliases.h"
#include "trace/store/format.h"

const char *profile_source(ProfileKind kind) {
    return kind == PROFILE_CPU      ? "samples"
           : kind == PROFILE_WAITS  ? "waits"
           : kind == PROFILE_VALUES ? "aggregates"
                                    : "counters";
}

/* `wanted` may be an alias. */
static Cursor select_counter_samples(Trace *trace, const char *wanted) {
    CounterKind kind = counter_kind(str_from(wanted));
    Cursor names = trace_select(trace,
                                "SELECT DISTINCT name FROM t_counter WHERE kind = 'sample' "
                                "ORDER BY name <> %Q COLLATE NOCASE",
                                wanted);
    bool found = false;
    while (kind != COUNTER_OTHER && !found && cursor_next(&names)) {
        found = counter_kind(cursor_str(&names, 0)) == kind;
    }
    Cursor samples = trace_select(trace,
                                  "SELECT time_ns, value, thread_id, stack_id, call_id FROM t_counter "
                                  "WHERE kind = 'sample' AND name = %Q COLLATE NOCASE",
                                  found ? cursor_text(&names, 0) : wanted);
    cursor_close(&names);
    return samples;
}

static Cursor select_samples(Trace *trace, GroupRows rows) {
    return trace_select(trace, "SELECT time_ns, weight_ns, thread_id, stack_id, call_id, cpu FROM %s",
                        rows.sql);
}

static Cursor select_waits(Scope *scope) {
    return trace_select(scope->trace,
                        "SELECT start_ns, duration_ns, thread_id, stack_id, call_id, reason FROM %s",
                        group_rows(scope, "t_wait").sql);
}

static Cursor select_events(Scope *scope, ProfileKind kind, const char *counter) {
    Trace *trace = scope->trace;
    if (kind == PROFILE_CPU) {
        return select_samples(trace, group_samples(scope));
    }
    if (scope_is_one_cpu(scope)) {
        return (Cursor){0};
    }
    if (kind == PROFILE_WAITS) {
        return select_waits(scope);
    }
    if (kind == PROFILE_VALUES) {
        return trace_select(
            trace,
            "SELECT 0, iif(kind = 'count', count, sum), 0, stack_id, 0 FROM t_aggregate WHERE name = %Q",
            counter);
    }
    return select_counter_samples(trace, counter);
}

static WeightUnit unit_of(Trace *trace, ProfileKind kind, const char *name) {
    if (kind != PROFILE_VALUES) {
        return kind == PROFILE_COUNTER ? WEIGHT_COUNT : WEIGHT_NS;
    }
    Cursor row =
        trace_select(trace, "SELECT unit FROM t_aggregate WHERE name = %Q AND kind <> 'count'", name);
    Str unit = cursor_next(&row) ? cursor_str(&row, 0) : STR("");
    WeightUnit found = str_equal(unit, STR("ns"))      ? WEIGHT_NS
                       : str_equal(unit, STR("bytes")) ? WEIGHT_BYTES
                                                       : WEIGHT_COUNT;
    cursor_close(&row);
    return found;
}

bool profile_clip_wait(Scope *scope, ProfileEvent *wait) {
    wait->weight =
        weighted(scope_overlap(scope, wait->thread_id, wait->time_ns, wait->duration_ns, wait->stack_id),
                 scope_weight(scope, wait->thread_id, wait->time_ns, wait->duration_ns, wait->stack_id));
    return (wait->weight || scope_keeps_time(scope, wait->thread_id, wait->time_ns)) &&
           scope_keeps_thread(scope, wait->thread_id) && scope_keeps_stack(scope, wait->stack_id);
}

bool profile_wait_is_idle(Scope *scope, const ProfileEvent *wait) {
    Catalog *catalog = scope->catalog;
    return wait_is_idle(catalog_thread(catalog, wait->thread_id), catalog_stack(catalog, wait->stack_id),
                        wait->reason,
                        call_is_work(&scope->holdups.work_calls, scope->trace, wait->call_id)) &&
           !wait_holds_others_up(&scope->holdups, scope->trace, catalog,
                                 (Span){wait->thread_id, wait->time_ns, wait->time_ns + wait->duration_ns, 0},
                                 wait->reason);
}

/* A sample stands for the time since the one before, which can be longer than the call or the range that it
 * fell in. Cutting each sample to fit would leave too little of many short calls, whose few samples stand for
 * all of them. So a thread's samples are scaled down together, to the time that the scope has left beside its
 * waits. */
typedef struct {
    IntMap sampled_ns, room_ns; /* by thread */
} SampleRoom;

static void add_to_sum(IntMap *sums, int64_t thread_id, int64_t amount) {
    amount_add((int64_t *)int_map_slot(sums, (uint64_t)thread_id), amount);
}

static SampleRoom measure_room(Scope *scope) {
    SampleRoom room = {0};
    bool calls_stand_for_more = scope->kept_calls < scope->counted_calls;
    if (calls_stand_for_more ||
        scope_overlap(scope, 0, 0, TRACE_LARGEST_AMOUNT, 0) > TRACE_LARGEST_AMOUNT / 2) {
        return room;
    }
    for (Cursor row = select_samples(scope->trace, group_rows(scope, "t_sample")); cursor_next(&row);) {
        if (cursor_integer(&row, 2) &&
            scope_keeps_time(scope, cursor_integer(&row, 2), cursor_amount(&row, 0))) {
            add_to_sum(&room.sampled_ns, cursor_integer(&row, 2), cursor_amount(&row, 1));
        }
    }
    IntMap waited_ns = {0};
    for (Cursor row = select_waits(scope); cursor_next(&row);) {
        int64_t thread_id = cursor_integer(&row, 2);
        add_to_sum(&waited_ns, thread_id,
                   scope_overlap(scope, thread_id, cursor_amount(&row, 0), cursor_amount(&row, 1), 0));
    }
    for (size_t i = 0; i < room.sampled_ns.capacity; i++) {
        uint64_t thread_id = room.sampled_ns.entries[i].key;
        if (room.sampled_ns.entries[i].used) {
            int64_t length_ns = scope_overlap(scope, (int64_t)thread_id, 0, TRACE_LARGEST_AMOUNT, 0);
            add_to_sum(&room.room_ns, (int64_t)thread_id,
                       MAX(length_ns - (int64_t)int_map_get(&waited_ns, thread_id), 0));
        }
    }
    int_map_free(&waited_ns);
    return room;
}

static int64_t fitted_weight(const SampleRoom *room, const ProfileEvent *sample) {
    uint64_t sampled_ns = int_map_get(&room->sampled_ns, (uint64_t)sample->thread_id);
    uint64_t room_ns = int_map_get(&room->room_ns, (uint64_t)sample->thread_id);
    return sampled_ns > room_ns ? (int64_t)((double)sample->weight * (double)room_ns / (double)sampled_ns)
                                : sample->weight;
}

void profile_each(Scope *scope, ProfileKind kind, const char *counter, ProfileVisitor *visit, void *context) {
    bool is_whole = scope_is_whole(scope);
    SampleRoom room = kind == PROFILE_CPU ? measure_room(scope) : (SampleRoom){0};
    for (Cursor row = select_events(scope, kind, counter); cursor_next(&row);) {
        ProfileEvent event = {.time_ns = cursor_amount(&row, 0),
                              .weight = cursor_amount(&row, 1),
                              .thread_id = cursor_integer(&row, 2),
                              .stack_id = cursor_integer(&row, 3),
                              .call_id = cursor_integer(&row, 4),
                              .reason = kind == PROFILE_WAITS ? cursor_text(&row, 5) : NULL,
                              .cpu = kind != PROFILE_CPU || cursor_is_null(&row, 5)
                                         ? CPU_UNKNOWN
                                         : (uint16_t)cursor_integer(&row, 5)};
        event.duration_ns = kind == PROFILE_WAITS ? event.weight : 0;
        if (kind != PROFILE_WAITS && !is_whole) {
            event.weight = weighted(fitted_weight(&room, &event),
                                    scope_weight(scope, event.thread_id, event.time_ns, 0, event.stack_id));
        }
        if (kind == PROFILE_WAITS
                ? profile_clip_wait(scope, &event)
                : is_whole || scope_keeps(scope, event.thread_id, event.time_ns, event.stack_id)) {
            visit(context, &event);
        }
    }
    int_map_free(&room.sampled_ns);
    int_map_free(&room.room_ns);
}

enum { BATCH = 256 };

/* Finding an entry and adding to it each miss the cache. Done for a batch at a time, the misses overlap. */
typedef struct {
    Profile profile;
    Scope *scope;
    ProfileDetail detail;
    Places places;
    ProfileEvent events[BATCH];
    uint64_t keys[BATCH]; /* the lowest bit is idleness */
    size_t batched;
} ProfileBuilder;

static size_t place_of(ProfileBuilder *builder, const ProfileEvent *event, uint64_t key) {
    uint32_t *place = PLACE_OF(&builder->places, &builder->profile.entries, key);
    if (!*place) {
        vector_push(&builder->profile.entries,
                    (ProfileEntry){.stack = catalog_stack(builder->scope->catalog, event->stack_id),
                                   .thread = catalog_thread(builder->scope->catalog, event->thread_id),
                                   .first_ns = event->time_ns,
                                   .cpu = event->cpu,
                                   .idle = key & 1,
                                   .key = key});
        *place = (uint32_t)builder->profile.entries.count;
    }
    return *place - 1;
}

static void add_to_entry(Profile *profile, ProfileEntry *entry, const ProfileEvent *event) {
    /* No entry can outgrow the total, so sums over entries need no check of their own. */
    int64_t weight = MIN(event->weight, TRACE_LARGEST_AMOUNT - profile->weight);
    entry->weight += weight;
    entry->count++;
    entry->thread_bits |= UINT64_C(1) << (uint64_t)event->thread_id % 64;
    entry->squares += (double)weight * (double)weight;
    entry->first_ns = MIN(entry->first_ns, event->time_ns);
    entry->last_ns = MAX(entry->last_ns, event->time_ns + event->duration_ns);
    profile->weight += weight;
    profile->count++;
    profile->idle_weight += entry->idle ? weight : 0;
}

static void add_batch(ProfileBuilder *builder) {
    size_t places[BATCH], count = builder->batched;
    for (size_t i = 0; i < count; i++) {
        places[i] = place_of(builder, &builder->events[i], builder->keys[i]);
    }
    for (size_t i = 0; i < count; i++) {
        add_to_entry(&builder->profile, &builder->profile.entries.items[places[i]], &builder->events[i]);
    }
    builder->batched = 0;
}

static void add_event(void *context, const ProfileEvent *event) {
    ProfileBuilder *builder = context;
    bool idle = builder->profile.kind == PROFILE_WAITS && profile_wait_is_idle(builder->scope, event);
    uint64_t owner = (uint64_t)event->thread_id / (builder->detail == DETAIL_STACK ? 64 : 1);
    uint64_t key = owner << 32 | (uint32_t)event->stack_id;
    key = builder->detail == DETAIL_CPU ? hash_mix(key, (uint64_t)event->cpu) : key;
    builder->keys[builder->batched] = key << 1 | idle;
    builder->events[builder->batched++] = *event;
    if (builder->batched == BATCH) {
        add_batch(builder);
    }
}

/* A row that came from folded stacks may stand for many samples, and its weight tells how many. */
static void count_folded_samples(Profile *profile, int64_t count_ns) {
    profile->count = 0;
    for (size_t i = 0; i < profile->entries.count; i++) {
        ProfileEntry *entry = &profile->entries.items[i];
        entry->count = folded_samples_in(entry->weight, count_ns);
        entry->squares = (double)entry->weight * (double)count_ns;
        profile->count += entry->count;
    }
}

/* False if the trace has no totals, as none of format 1 has. */
static bool load_totals(Scope *scope, Profile *profile) {
    enum { STACK, THREAD_WORD, THREAD_BITS, SAMPLES, WEIGHT, SQUARES, FIRST, LAST };
    bool has_totals = false;
    for (Cursor row =
             trace_select(scope->trace, "SELECT stack_id, thread_word, thread_bits, samples, weight_ns, "
                                        "squares, first_ns, last_ns FROM t_sample_total");
         cursor_next(&row); has_totals = true) {
        int64_t stack_id = cursor_integer(&row, STACK);
        uint64_t bits = (uint64_t)cursor_integer(&row, THREAD_BITS);
        if (!bits || !scope_keeps_stack(scope, stack_id)) {
            continue;
        }
        int64_t thread_id = (int64_t)(uint32_t)cursor_integer(&row, THREAD_WORD) * 64 + __builtin_ctzll(bits);
        ProfileEntry entry = {
            .stack = catalog_stack(scope->catalog, stack_id),
            .thread = catalog_thread(scope->catalog, thread_id),
            .thread_bits = bits,
            .weight = MIN(cursor_amount(&row, WEIGHT), TRACE_LARGEST_AMOUNT - profile->weight),
            .count = MIN(cursor_amount(&row, SAMPLES), TRACE_LARGEST_AMOUNT - profile->count),
            .squares = cursor_real(&row, SQUARES),
            .first_ns = cursor_amount(&row, FIRST),
            .last_ns = cursor_amount(&row, LAST),
            .cpu = CPU_UNKNOWN};
        vector_push(&profile->entries, entry);
        profile->weight += entry.weight;
        profile->count += entry.count;
    }
    return has_totals;
}

static void set_overhead_apart(Profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        if (stack_is_probe_overhead(entry->stack)) {
            profile->overhead_weight += entry->weight;
            profile->overhead_count += entry->count;
        } else {
            profile->entries.items[kept++] = *entry;
        }
    }
    profile->entries.count = kept;
    profile->weight -= profile->overhead_weight;
    profile->count -= profile->overhead_count;
}

Profile profile_load_in_detail(Scope *scope, ProfileKind kind, const char *counter, ProfileDetail detail) {
    ProfileBuilder builder = {.profile = {.kind = kind, .unit = unit_of(scope->trace, kind, counter)},
                              .scope = scope,
                              .detail = detail};
    bool totals_serve =
        kind == PROFILE_CPU && detail == DETAIL_STACK && !scope_limits_threads_or_times(scope);
    if (!totals_serve || !load_totals(scope, &builder.profile)) {
        profile_each(scope, kind, counter, add_event, &builder);
        add_batch(&builder);
        places_free(&builder.places);
    }
    if (kind == PROFILE_CPU) {
        int64_t count_ns = folded_count_ns(scope->trace);
        if (count_ns) {
            count_folded_samples(&builder.profile, count_ns);
        }
        set_overhead_apart(&builder.profile);
    }
    return builder.profile;
}

Profile profile_load(Scope *scope, ProfileKind kind, const char *counter) {
    return profile_load_in_detail(scope, kind, counter, DETAIL_THREAD);
}

bool stack_is_probe_overhead(const CatalogStack *stack) {
    return strcmp(stack->unfolded->frames[0]->function->label, TRACE_OVERHEAD_FUNCTION) == 0;
}

void profile_drop_idle(Profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->entries.count; i++) {
        ProfileEntry entry = profile->entries.items[i];
        if (entry.idle) {
            profile->count -= entry.count;
        } else {
            profile->entries.items[kept++] = entry;
        }
    }
    profile->entries.count = kept;
    profile->weight -= profile->idle_weight;
    profile->idle_weight = 0;
}

void profile_free(Profile *profile) {
    vector_free(&profile->entries);
}
