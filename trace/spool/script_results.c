/* A snapshot is a copy of the section's records (scripts/guest/records.h), newest first. */
#include "trace/spool/script_results.h"

#include "base/map.h"
#include "base/units.h"
#include "base/utf.h"
#include "base/vector.h"
#include "scripts/guest/plan.h"
#include "trace/spool/script_values.h"

#include <inttypes.h>
#include <math.h>

void script_results_collect(ByteSpan section, uint64_t root, Text *snapshot) {
    /* Sound records do not overlap, so their sizes cannot add up to more than the section. */
    size_t budget = section.size;
    for (uint64_t offset = root; offset;) {
        ByteReader reader = br_at(section, offset);
        RecordHead head;
        br_copy(&reader, &head, sizeof head);
        ByteSpan body = br_bytes(&reader, (uint64_t)head.size - sizeof head);
        if (!br_ok(&reader) || head.size > budget) {
            /* A head that claims no size tells the reader that the rest is missing. */
            text_bytes(snapshot, &(RecordHead){0}, sizeof head);
            return;
        }
        budget -= head.size;
        text_bytes(snapshot, &(RecordHead){offset, head.kind, head.size}, sizeof head);
        text_bytes(snapshot, body.data, body.size);
        offset = head.older;
    }
}

typedef struct {
    TraceAggregate row;
    AggregateKind kind;
    uint64_t *buckets;
    size_t script, place_in_source, order;
} Total;

typedef struct {
    const char *message;
    uint64_t faults;
    bool switched_off;
} Fault;

typedef struct {
    TraceWriter *writer;
    Arena arena;
    StrMap total_by_identity;
    VECTOR(Total) totals;
    IntMap fault_by_handler;
    VECTOR(Fault) faults;
    LossRecord losses;
    bool damaged;
    const char *script_names[SCRIPT_MOST_SCRIPTS];
    StrMap places_in_source[SCRIPT_MOST_SCRIPTS]; /* of its strings, from 1 */

    /* Of the snapshot being read. */
    const ScriptSnapshot *snapshot;
    IntMap stack_places, stack_ids; /* by the offset that a record had in the section */
    Text identity;
} Merge;

static char *copy_field(Merge *merge, const char *field, size_t capacity) {
    Text valid = {0};
    utf8_append_valid(&valid, (Str){field, strnlen(field, capacity)});
    char *copy = arena_str(&merge->arena, text_str(&valid));
    text_free(&valid);
    return copy;
}

static void read_script(Merge *merge, ByteReader record) {
    ScriptRecord script;
    br_copy(&record, &script, sizeof script);
    if (script.index >= SCRIPT_MOST_SCRIPTS || merge->script_names[script.index]) {
        return;
    }
    merge->script_names[script.index] = copy_field(merge, script.name, sizeof script.name);
    StrMap *places = &merge->places_in_source[script.index];
    for (Str rest = {script.strings, sizeof script.strings}; rest.size && rest.data[0];) {
        StrMapEntry *entry = str_map_slot(places, str_next(&rest, 0));
        entry->value = entry->value ? entry->value : places->count;
    }
}

static void read_handler(Merge *merge, ByteReader record) {
    HandlerRecord handler;
    br_copy(&record, &handler, sizeof handler);
    if (!handler.faults) {
        return;
    }
    uint64_t *number = int_map_slot(&merge->fault_by_handler, handler.index);
    if (!*number) {
        vector_push(&merge->faults,
                    (Fault){.message = copy_field(merge, handler.first_fault, sizeof handler.first_fault)});
        *number = merge->faults.count;
    }
    merge->faults.items[*number - 1].faults += handler.faults;
    merge->faults.items[*number - 1].switched_off |= handler.switched_off != 0;
}

static void read_losses(Merge *merge, ByteReader record) {
    LossRecord losses;
    br_copy(&record, &losses, sizeof losses);
    merge->losses.merged_values += losses.merged_values;
    merge->losses.lost_values += losses.lost_values;
    merge->losses.lost_stacks += losses.lost_stacks;
    merge->losses.lost_calls += losses.lost_calls;
}

/* False at the end, and at damage. `record` starts with its head. */
static bool next_record(Merge *merge, ByteReader *records, RecordHead *head, ByteReader *record) {
    if (!br_left(records)) {
        return false;
    }
    ByteReader ahead = *records;
    br_copy(&ahead, head, sizeof *head);
    *record = br_record(records, head->size);
    bool sound = br_ok(records) && head->size >= sizeof *head;
    merge->damaged |= !sound;
    return sound;
}

static TraceId stack_id(Merge *merge, uint64_t offset) {
    const uint64_t *known = int_map_find(&merge->stack_ids, offset);
    const uint64_t *place = int_map_find(&merge->stack_places, offset);
    if (known || !place) {
        return known ? (TraceId)*known : 0;
    }
    ByteReader record = br_at(merge->snapshot->bytes, *place);
    StackRecord stack;
    br_copy(&record, &stack, sizeof stack);
    uint64_t addresses[STACK_DEEPEST];
    size_t depth =
        MIN((MAX(stack.head.size, sizeof stack) - sizeof stack) / sizeof *addresses, STACK_DEEPEST);
    br_copy(&record, addresses, depth * sizeof *addresses);
    int64_t time_ns = (int64_t)((uint64_t)merge->snapshot->start_ns + stack.time_ns);
    TraceId id = trace_stack(merge->writer, merge->snapshot->process, time_ns, addresses, depth,
                             script_stack_flags(stack.flags));
    *int_map_slot(&merge->stack_ids, offset) = id;
    return id;
}

/* The first stack among the keys becomes the row's; the others are joined into one text. */
static TraceId format_keys(Merge *merge, ByteReader *keys, Text *out) {
    TraceId stack = 0;
    for (bool first = true; br_left(keys);) {
        Value key = value_read(keys);
        if (key.tag == VALUE_STACK && !stack) {
            stack = stack_id(merge, key.bits);
            continue;
        }
        text_add(out, first ? "" : ", ");
        first = false;
        if (key.tag == VALUE_STACK) {
            text_printf(out, "stack %u", stack_id(merge, key.bits));
        } else if (key.tag == VALUE_OBJECT || key.tag == VALUE_ARRAY) {
            value_format_json(key, keys, NULL, out);
        } else {
            value_format_text(key, out);
        }
    }
    return stack;
}

static const char *unit_of(Str name) {
    if (str_ends_with(name, STR("bytes"))) {
        return "bytes";
    }
    return str_equal(name, STR("ns")) || str_ends_with(name, STR("_ns")) ? "ns" : NULL;
}

static Total *total_for(Merge *merge, const AggregateRecord *share, ByteReader *keys) {
    static const char *const kinds[AGGREGATE_KINDS] = {"count", "sum", "min", "max", "histogram"};
    Text *identity = &merge->identity;
    text_truncate(identity, 0);
    value_format_text(value_read(keys), identity);
    size_t name_size = identity->size;
    TraceId stack = format_keys(merge, keys, identity);
    size_t key_size = identity->size - name_size;
    text_bytes(identity, (uint64_t[]){name_size, stack, share->script, share->kind}, 4 * sizeof(uint64_t));

    StrMapEntry *entry = str_map_slot(&merge->total_by_identity, text_str(identity));
    if (!entry->value) {
        Str name = {entry->key.data, name_size};
        const StrMapEntry *place = str_map_find(&merge->places_in_source[share->script], name);
        Total total = {.row = {.script = merge->script_names[share->script],
                               .name = arena_str(&merge->arena, name),
                               .kind = kinds[share->kind],
                               .unit = share->kind == AGGREGATE_COUNT ? NULL : unit_of(name),
                               .key = {entry->key.data + name_size, key_size},
                               .stack = stack,
                               .min = INFINITY,
                               .max = -INFINITY},
                       .kind = share->kind,
                       .script = share->script,
                       .place_in_source = place ? place->value : SIZE_MAX,
                       .order = merge->totals.count};
        if (total.kind == AGGREGATE_HISTOGRAM) {
            total.buckets = ARENA_ARRAY(&merge->arena, uint64_t, AGGREGATE_BUCKETS);
        }
        vector_push(&merge->totals, total);
        entry->value = merge->totals.count;
    }
    return &merge->totals.items[entry->value - 1];
}

static void read_aggregate(Merge *merge, ByteReader record) {
    AggregateRecord share;
    br_copy(&record, &share, sizeof share);
    ByteReader keys = br_from(br_array(&record, share.key_words, sizeof(uint64_t)));
    if (!br_ok(&record) || share.script >= SCRIPT_MOST_SCRIPTS || share.kind >= AGGREGATE_KINDS) {
        merge->damaged = true;
        return;
    }
    Total *total = total_for(merge, &share, &keys);
    total->row.count = (int64_t)((uint64_t)total->row.count + (uint64_t)share.count);
    total->row.sum += share.sum;
    total->row.min = MIN(total->row.min, share.min);
    total->row.max = MAX(total->row.max, share.max);
    for (size_t i = 0; total->buckets && i < AGGREGATE_BUCKETS; i++) {
        total->buckets[i] += br_u64(&record);
    }
    merge->damaged |= !br_ok(&keys) || !br_ok(&record);
}

static void read_snapshot(Merge *merge, const ScriptSnapshot *snapshot) {
    merge->snapshot = snapshot;
    RecordHead head;
    ByteReader record;
    for (ByteReader records = br_from(snapshot->bytes); next_record(merge, &records, &head, &record);) {
        if (head.kind == RECORD_SCRIPT) {
            read_script(merge, record);
        } else if (head.kind == RECORD_HANDLER) {
            read_handler(merge, record);
        } else if (head.kind == RECORD_LOSSES) {
            read_losses(merge, record);
        } else if (head.kind == RECORD_STACK) {
            *int_map_slot(&merge->stack_places, head.older) = records.pos - head.size;
        }
    }
    /* Oldest first, so that keys come in the order in which the script first wrote them. */
    VECTOR(ByteReader) aggregates = {0};
    for (ByteReader records = br_from(snapshot->bytes); next_record(merge, &records, &head, &record);) {
        if (head.kind == RECORD_AGGREGATE) {
            vector_push(&aggregates, record);
        }
    }
    for (size_t i = aggregates.count; i-- > 0;) {
        read_aggregate(merge, aggregates.items[i]);
    }
    vector_free(&aggregates);
    int_map_free(&merge->stack_places);
    int_map_free(&merge->stack_ids);
}

static void format_histogram(const Total *total, Text *out) {
    text_char(out, '[');
    for (size_t i = 0; i < AGGREGATE_BUCKETS; i++) {
        if (!total->buckets[i]) {
            continue;
        }
        int64_t lowest =
            total->row.min > -0x1p62 && total->row.min < 0 ? (int64_t)floor(total->row.min) : INT64_MIN;
        int64_t from = i == 0 ? lowest : i == 1 ? 0 : INT64_C(1) << (i - 2);
        int64_t below = i == 0 ? 0 : i == AGGREGATE_BUCKETS - 1 ? INT64_MAX : INT64_C(1) << (i - 1);
        text_printf(out, "%s[%" PRId64 ",%" PRId64 ",%" PRIu64 "]", out->size > 1 ? "," : "", from, below,
                    total->buckets[i]);
    }
    text_char(out, ']');
}

static void write_total(TraceWriter *writer, const Total *total) {
    TraceAggregate row = total->row;
    if (row.count == 0 && row.sum == 0) {
        return;
    }
    row.sum = total->kind == AGGREGATE_COUNT ? NAN : row.sum;
    if (row.min > row.max) {
        row.min = row.max = NAN;
    }
    Text histogram = {0};
    if (total->buckets) {
        format_histogram(total, &histogram);
        row.histogram = histogram.data;
    }
    trace_add_aggregate(writer, &row);
    text_free(&histogram);
}

/* The same order from run to run, whichever handler happened to run first. */
static int compare_totals(const void *left, const void *right) {
    const Total *a = left, *b = right;
    return a->script != b->script                     ? COMPARE(a->script, b->script)
           : a->place_in_source != b->place_in_source ? COMPARE(a->place_in_source, b->place_in_source)
                                                      : COMPARE(a->order, b->order);
}

static void note_loss(TraceWriter *writer, uint64_t count, const char *what) {
    if (count) {
        trace_add_note(writer, "aggregates", "%s %s", format_count(count).text, what);
    }
}

static void write_notes(const Merge *merge) {
    for (size_t i = merge->faults.count; i-- > 0;) {
        const Fault *fault = &merge->faults.items[i];
        trace_add_note(merge->writer, "aggregates", "%s (the handler failed %s time%s%s)", fault->message,
                       format_count(fault->faults).text, fault->faults == 1 ? "" : "s",
                       fault->switched_off ? " and was switched off" : "");
    }
    note_loss(merge->writer, merge->losses.merged_values,
              "values are filed under the key " OTHER_KEYS
              ": there was no room for more keys. Use fewer, or a shorter stack(depth).");
    note_loss(merge->writer, merge->losses.lost_values,
              "values are missing from aggregates: there was no room.");
    note_loss(merge->writer, merge->losses.lost_stacks,
              "stacks that scripts asked for are null: there was no room.");
    note_loss(merge->writer, merge->losses.lost_calls, "calls ran no handler: Windows gave no memory.");
    if (merge->damaged) {
        trace_add_note(
            merge->writer, "aggregates",
            "Some of the scripts' results were overwritten in the target, and are missing or wrong.");
    }
}

void script_results_write(TraceWriter *writer, const ScriptSnapshot *snapshots, size_t count) {
    Merge merge = {.writer = writer};
    trace_add_source(writer, "aggregates");
    trace_add_source(writer, "events");
    for (size_t i = 0; i < count; i++) {
        read_snapshot(&merge, &snapshots[i]);
    }
    vector_sort(&merge.totals, compare_totals);
    for (size_t i = 0; i < merge.totals.count; i++) {
        write_total(writer, &merge.totals.items[i]);
    }
    write_notes(&merge);
    for (size_t i = 0; i < SCRIPT_MOST_SCRIPTS; i++) {
        str_map_free(&merge.places_in_source[i]);
    }
    vector_free(&merge.totals);
    vector_free(&merge.faults);
    str_map_free(&merge.total_by_identity);
    int_map_free(&merge.fault_by_handler);
    text_free(&merge.identity);
    arena_free(&merge.arena);
}
