/* The agent writes more calls than a probe's limit, since it cannot know how many are still to come
 * (agent/call/keep.c). Here they are cut down to the slowest, each with a weight of 1, and a stratified
 * sample of the others that has about as many rows as the limit. That takes three passes over the records:
 *
 * 1. Find the slowest, and count each value of each field. A field is a captured number or text, the stack or
 *    the outcome. One with more than most_values() different values is an id or a measurement: it is
 *    ignored, and named in a note.
 * 2. Put each other call in a stratum, by its rarest value and by how much longer than the mean it is, and
 *    add up the weights there. Then share out the rows: some to every stratum, so that no value vanishes, and
 *    the rest in proportion to its calls. A long call counts as several here, since it matters more to sums
 *    of times.
 * 3. Lay a stratum's calls end to end, each as long as its weight, and cut that line into one stride for each
 *    row. The call under a random point of a stride is kept, with the stride's length as its weight.
 *
 * So the weight that a call can expect is the weight that it came with, which makes every sum unbiased, and
 * the weights of a stratum add up to exactly what they did. Calls are laid out lane by lane and in order of
 * time, so each thread and each part of the recording gets its share to within a stride or two. */
#include "trace/spool/passes/thinning.h"

#include "base/json_reader.h"
#include "base/units.h"

enum { MOST_ROWS_RESERVED = 100, MOST_FIELDS_NAMED = 3 };

typedef struct {
    uint64_t calls, rows;
    double claim; /* to rows */
    /* Of the third pass. */
    uint64_t passed, strides, point;
} Stratum;

typedef struct {
    uint64_t duration, offset;
} SlowCall;

typedef struct {
    uint64_t limit;
    double calls, ticks;
    VECTOR(SlowCall) slowest; /* slowest first */
    IntMap values_in_field, calls_with_value;
    IntMap stratum_places; /* counted from 1 */
    VECTOR(Stratum) strata;
} ProbeSample;

typedef struct {
    uint64_t field, value; /* hashes; the value's includes the field */
    Str name;
} FieldValue;

typedef struct {
    Contents *contents;
    ProbeSample *samples; /* by probe */
    Captured captured;
    VECTOR(FieldValue) values; /* of the record at hand */
    uint64_t random;
    SampledCalls chosen;
} Thinning;

typedef void Pass(Thinning *thinning, ProbeSample *sample, const PlacedRecord *placed);

static bool is_over_limit(const ProbeState *probe) {
    return probe->records > probe->facts.max_calls;
}

static void each_record(Thinning *thinning, Pass *pass) {
    const Contents *contents = thinning->contents;
    Text bytes = {0};
    for (size_t i = 0; i < contents->lanes.count; i++) {
        const LaneState *lane = contents->lanes.items[i];
        for (size_t k = 0; k < lane->extents.count; k++) {
            Extent extent = lane->extents.items[k];
            ByteReader records = br_from(contents_read_extent(contents, extent, &bytes));
            for (PlacedRecord placed = {.offset = extent.offset}; record_next(&records, &placed.record);
                 placed.offset = extent.offset + records.pos) {
                const RingRecord *head = &placed.record.head;
                const ProbeState *probe = contents_probe(contents, head->probe);
                if (probe && head->kind != RECORD_EMITTED && !head->is_trigger && is_over_limit(probe)) {
                    pass(thinning, &thinning->samples[head->probe], &placed);
                }
            }
        }
    }
    text_free(&bytes);
}

static void add_value(Thinning *thinning, uint64_t field, Str name, const void *bytes, size_t size) {
    vector_push(&thinning->values, (FieldValue){field, hash_mix(field, hash_bytes(bytes, size)), name});
}

/* The members of a struct are fields of their own. */
static void add_members(Thinning *thinning, uint64_t path, Str object) {
    for (Str key, value;
         thinning->values.count < RING_MOST_FIELDS && json_next_member(&object, &key, &value);) {
        uint64_t field = hash_mix(path, hash_bytes(key.data, key.size));
        if (str_starts_with(value, STR("{"))) {
            add_members(thinning, field, value);
        } else {
            add_value(thinning, field, key, value.data, value.size);
        }
    }
}

static void list_values(Thinning *thinning, const Record *record) {
    enum { OUTCOME = 1, STACK, CAPTURES };
    Captured *captured = &thinning->captured;
    thinning->values.count = 0;
    vector_push(&thinning->values, (FieldValue){OUTCOME, record->head.kind, STR("outcome")});
    if (record->payload.size) {
        record_captures(&thinning->contents->layouts, record->payload, captured);
        add_value(thinning, STACK, STR("stack"), captured->stack, captured->depth * sizeof *captured->stack);
        add_members(thinning, CAPTURES, text_str(&captured->fields));
    }
}

static bool is_slower(SlowCall a, SlowCall b) {
    return a.duration != b.duration ? a.duration > b.duration : a.offset < b.offset;
}

/* One that was drawn in the agent is not among the slowest, and stands for others. */
static bool is_among_slowest(const ProbeSample *sample, const PlacedRecord *placed) {
    const RingRecord *head = &placed->record.head;
    return head->level == 0 && head->kind != RECORD_ENTERED &&
           (sample->slowest.count < slowest_kept(sample->limit) ||
            !is_slower(*vector_last(&sample->slowest), (SlowCall){head->duration, placed->offset}));
}

static void note_slow_call(ProbeSample *sample, SlowCall call) {
    if (sample->slowest.count < slowest_kept(sample->limit)) {
        vector_push(&sample->slowest, call);
    }
    size_t at = sample->slowest.count - 1;
    for (; at > 0 && is_slower(call, sample->slowest.items[at - 1]); at--) {
        sample->slowest.items[at] = sample->slowest.items[at - 1];
    }
    sample->slowest.items[at] = call;
}

static bool has_few_values(const ProbeSample *sample, uint64_t field) {
    return int_map_get(&sample->values_in_field, field) <= most_values(sample->limit);
}

static void name_crowded_field(Contents *contents, uint32_t probe, Str field) {
    const char *named = contents->crowded_fields;
    if (contents->crowded_field_count < MOST_FIELDS_NAMED) {
        contents->crowded_fields =
            arena_printf(&contents->arena, "%s%s%.*s of %s (over %s)", named ? named : "", named ? ", " : "",
                         STR_ARG(field), contents_probe(contents, probe)->function,
                         format_count(most_values(contents_probe(contents, probe)->facts.max_calls)).text);
    } else if (contents->crowded_field_count == MOST_FIELDS_NAMED) {
        contents->crowded_fields = arena_printf(&contents->arena, "%s and more", named);
    }
    contents->crowded_field_count++;
}

static void survey(Thinning *thinning, ProbeSample *sample, const PlacedRecord *placed) {
    if (is_among_slowest(sample, placed)) {
        note_slow_call(sample, (SlowCall){placed->record.head.duration, placed->offset});
    }
    sample->calls += (double)record_weight(&placed->record.head);
    sample->ticks += (double)record_weight(&placed->record.head) * (double)placed->record.head.duration;
    list_values(thinning, &placed->record);
    for (size_t i = 0; i < thinning->values.count; i++) {
        FieldValue found = thinning->values.items[i];
        if (has_few_values(sample, found.field)) {
            uint64_t *calls = int_map_slot(&sample->calls_with_value, found.value);
            *int_map_slot(&sample->values_in_field, found.field) += *calls == 0;
            *calls += record_weight(&placed->record.head);
            if (!has_few_values(sample, found.field)) {
                name_crowded_field(thinning->contents, placed->record.head.probe, found.name);
            }
        }
    }
}

/* How many calls of the mean length it equals, rounded down to a power of 4, and at least 1. */
static double length_class(const ProbeSample *sample, const RingRecord *head) {
    double means = (double)head->duration * sample->calls / MAX(sample->ticks, 1);
    double rounded = 1;
    while (rounded * 4 <= MIN(means, UINT32_MAX)) {
        rounded *= 4;
    }
    return rounded;
}

static Stratum *stratum_of(Thinning *thinning, ProbeSample *sample, const Record *record) {
    uint64_t rarest = 0;
    uint64_t fewest = UINT64_MAX;
    list_values(thinning, record);
    for (size_t i = 0; i < thinning->values.count; i++) {
        FieldValue found = thinning->values.items[i];
        uint64_t calls = int_map_get(&sample->calls_with_value, found.value);
        if (calls < fewest && has_few_values(sample, found.field)) {
            fewest = calls;
            rarest = found.value;
        }
    }
    uint64_t *place = int_map_slot(&sample->stratum_places,
                                   hash_mix(rarest, (uint64_t)length_class(sample, &record->head)));
    if (!*place) {
        vector_push(&sample->strata, (Stratum){0});
        *place = sample->strata.count;
    }
    return &sample->strata.items[*place - 1];
}

static void weigh(Thinning *thinning, ProbeSample *sample, const PlacedRecord *placed) {
    if (!is_among_slowest(sample, placed)) {
        const RingRecord *head = &placed->record.head;
        Stratum *stratum = stratum_of(thinning, sample, &placed->record);
        stratum->calls += record_weight(head);
        stratum->claim += (double)record_weight(head) * length_class(sample, head);
    }
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole) {
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

static double claim_left(const Stratum *stratum) {
    return stratum->claim * (double)(stratum->calls - stratum->rows) / (double)stratum->calls;
}

/* Up to half of the rows are shared equally. A stratum may have fewer calls than its share of the rest, so
 * what it leaves is shared out again. */
static void share_out_rows(ProbeSample *sample) {
    enum { ROUNDS = 4 };
    uint64_t reserved = MAX(MIN(sample->limit / 2 / MAX(sample->strata.count, 1), MOST_ROWS_RESERVED), 1);
    uint64_t rows_left = sample->limit;
    double claims = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double rows_per_claim = claims > 0 ? (double)rows_left / claims : 0;
        claims = 0;
        for (size_t i = 0; i < sample->strata.count; i++) {
            Stratum *stratum = &sample->strata.items[i];
            uint64_t more = round ? (uint64_t)(rows_per_claim * claim_left(stratum)) : reserved;
            more = MIN(more, stratum->calls - stratum->rows);
            stratum->rows += more;
            rows_left -= MIN(more, rows_left);
            claims += claim_left(stratum);
        }
    }
}

static uint64_t stride_start(const Stratum *stratum, uint64_t stride) {
    return share_of(stratum->calls, stride, stratum->rows);
}

/* Goes `length` further along the stratum's line. Gives the length of the strides whose points it passed. */
static uint64_t advance(Thinning *thinning, Stratum *stratum, uint64_t length) {
    uint64_t weight = 0;
    stratum->passed += length;
    for (; stratum->strides < stratum->rows; stratum->strides++) {
        uint64_t start = stride_start(stratum, stratum->strides);
        uint64_t size = stride_start(stratum, stratum->strides + 1) - start;
        /* `point` counts from 1, so one that is not past the start belongs to the stride before. */
        if (stratum->point <= start) {
            stratum->point = start + 1 + share_of(size, hash_mix(++thinning->random, start) >> 1, 1ULL << 63);
        }
        if (stratum->point > stratum->passed) {
            break;
        }
        weight += size;
    }
    return weight;
}

static void choose(Thinning *thinning, ProbeSample *sample, const PlacedRecord *placed) {
    uint64_t weight = is_among_slowest(sample, placed)
                          ? 1
                          : advance(thinning, stratum_of(thinning, sample, &placed->record),
                                    record_weight(&placed->record.head));
    if (weight) {
        vector_push(&thinning->chosen, (SampledCall){placed->offset, weight});
    }
}

static int by_offset(const void *left, const void *right) {
    return COMPARE(((const SampledCall *)left)->offset, ((const SampledCall *)right)->offset);
}

SampledCalls thinning_choose(Contents *contents) {
    /* Seeded from the spool, so that building its trace again gives the same rows. */
    Thinning thinning = {.contents = contents,
                         .samples = NEW_ARRAY(ProbeSample, contents->probes.count),
                         .random = (uint64_t)contents->begin_ns};
    bool is_needed = false;
    for (size_t i = 0; i < contents->probes.count; i++) {
        thinning.samples[i].limit = contents->probes.items[i].facts.max_calls;
        is_needed |= is_over_limit(&contents->probes.items[i]);
    }
    if (is_needed) {
        each_record(&thinning, survey);
        each_record(&thinning, weigh);
        for (size_t i = 0; i < contents->probes.count; i++) {
            share_out_rows(&thinning.samples[i]);
        }
        each_record(&thinning, choose);
        vector_sort(&thinning.chosen, by_offset);
    }
    for (size_t i = 0; i < contents->probes.count; i++) {
        ProbeSample *sample = &thinning.samples[i];
        vector_free(&sample->slowest);
        vector_free(&sample->strata);
        int_map_free(&sample->values_in_field);
        int_map_free(&sample->calls_with_value);
        int_map_free(&sample->stratum_places);
    }
    free(thinning.samples);
    vector_free(&thinning.values);
    text_free(&thinning.captured.fields);
    return thinning.chosen;
}

uint64_t thinning_weight(const SampledCalls *chosen, const ProbeState *probe, const PlacedRecord *placed) {
    /* A call that was still running at the end has no offset. */
    if (!is_over_limit(probe) || placed->record.head.is_trigger || !placed->offset) {
        return record_weight(&placed->record.head);
    }
    const SampledCall *found = chosen->count ? bsearch(&(SampledCall){.offset = placed->offset},
                                                       chosen->items, chosen->count, sizeof *found, by_offset)
                                             : NULL;
    return found ? found->weight : 0;
}
