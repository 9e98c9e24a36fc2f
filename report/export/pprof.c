/* pprof's profile.proto, gzipped. A sample has three values: samples, CPU time and waiting time; or the one
 * of a counter or an aggregate. Its labels name its thread and hold the captured values of the probed calls
 * under way. */
#include "base/json_reader.h"
#include "report/analysis/places.h"
#include "report/analysis/runs/run_facts.h"
#include "report/export/export.h"
#include "report/export/string_table.h"
#include "trace/folded.h"

#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINES = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { VALUE_SAMPLES, VALUE_CPU, VALUE_WAIT, VALUE_COUNT };
enum { MOST_ENCLOSING_CALLS = 64 };

typedef struct {
    uint64_t key;
    const CatalogStack *stack;
    const CatalogThread *thread;
    int64_t labels;
    int64_t values[VALUE_COUNT];
} PprofSample;

typedef struct {
    Export *export;
    Text profile; /* what is not yet compressed */
    StringTable strings;
    StringTable label_sets; /* encoded fields of a Sample; the first is empty */
    IntMap labels_by_call, mappings, functions;
    StringTable locations; /* the bytes of their frames' pointers */
    VECTOR(PprofSample) samples;
    Places sample_places;
    WeightUnit unit;
    z_stream gzip;
    Cursor call;
    int64_t totals[VALUE_COUNT], waits, from_ns, to_ns;
    int64_t folded_count_ns;
} Pprof;

static void put_varint(Text *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        text_char(out, (char)(value | 0x80));
    }
    text_char(out, (char)value);
}

static void put_number(Text *out, unsigned field, uint64_t value) {
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(Text *out, unsigned field, Str bytes) {
    put_varint(out, field << 3 | 2);
    put_varint(out, bytes.size);
    text_append(out, bytes);
}

/* Frees `message`. */
static void put_message(Text *out, unsigned field, Text *message) {
    put_bytes(out, field, text_str(message));
    text_free(message);
}

/* ValueType, Label and Line each begin with two numbers. */
static void put_pair(Text *out, unsigned field, uint64_t first, uint64_t second) {
    Text pair = {0};
    put_number(&pair, 1, first);
    put_number(&pair, 2, second);
    put_message(out, field, &pair);
}

static uint32_t string_of(Pprof *file, const char *text) {
    return string_table_add_escaped(&file->strings, str_from(text));
}

static void put_strings(Pprof *file, Text *out, unsigned field, const char *first, const char *second) {
    uint32_t first_number = string_of(file, first);
    put_pair(out, field, first_number, string_of(file, second));
}

static void put_captured_values(Pprof *file, Str fields, StringTable *seen, Text *labels) {
    for (Str key, value; json_next_member(&fields, &key, &value);) {
        Text name = {0};
        Text text = {0};
        json_append_plain(&name, key);
        json_append_plain(&text, value);
        size_t before = seen->strings.count;
        if (string_table_add(seen, text_str(&name)) == before) {
            put_strings(file, labels, SAMPLE_LABEL, text_cstr(&name), text_cstr(&text));
        }
        text_free(&name);
        text_free(&text);
    }
}

/* Of values with one name, the innermost call's is kept. */
static int64_t labels_of_call(Pprof *file, int64_t call_id) {
    uint64_t *known = int_map_find(&file->labels_by_call, (uint64_t)call_id);
    if (known || !call_id) {
        return known ? (int64_t)*known : 0;
    }
    Text labels = {0};
    StringTable seen = {0};
    int64_t id = call_id;
    for (int depth = 0; depth < MOST_ENCLOSING_CALLS && id && cursor_find(&file->call, id); depth++) {
        if (!depth) {
            put_strings(file, &labels, SAMPLE_LABEL, "probe", cursor_text(&file->call, 0));
        }
        put_captured_values(file, cursor_str(&file->call, 1), &seen, &labels);
        id = cursor_integer(&file->call, 2);
    }
    uint32_t set = string_table_add(&file->label_sets, text_str(&labels));
    *int_map_slot(&file->labels_by_call, (uint64_t)call_id) = set;
    string_table_free(&seen);
    text_free(&labels);
    return set;
}

static PprofSample *sample_for(Pprof *file, const CatalogStack *stack, const CatalogThread *thread,
                               int64_t labels) {
    uint64_t key = hash_mix((uint64_t)stack->index << 32 | (uint32_t)thread->id, (uint64_t)labels);
    uint32_t *place = PLACE_OF(&file->sample_places, &file->samples, key);
    if (!*place) {
        vector_push(&file->samples, (PprofSample){key, stack, thread, .labels = labels});
        *place = (uint32_t)file->samples.count;
    }
    return &file->samples.items[*place - 1];
}

static void add_value(Pprof *file, const ProfileEvent *event, int value, int64_t amount) {
    const CatalogThread *thread = catalog_thread(file->export->scope->catalog, event->thread_id);
    PprofSample *sample =
        sample_for(file, export_stack(file->export, event), thread, labels_of_call(file, event->call_id));
    amount_add(&sample->values[value], amount);
    amount_add(&file->totals[value], amount);
    file->from_ns = MIN(file->from_ns, event->time_ns);
    file->to_ns = MAX(file->to_ns, event->time_ns + event->weight);
}

static void take_sample(void *context, const ProfileEvent *event) {
    Pprof *file = context;
    if (stack_is_probe_overhead(export_stack(file->export, event))) {
        return;
    }
    add_value(file, event, VALUE_SAMPLES, folded_samples_in(event->weight, file->folded_count_ns));
    add_value(file, event, VALUE_CPU, event->weight);
}

static void take_wait(void *context, const ProfileEvent *event) {
    Pprof *file = context;
    add_value(file, event, VALUE_WAIT, event->weight);
    file->waits++;
}

/* Each module gets 4 GB of made-up address space, and is marked as symbolized so that pprof looks for no
 * binary. */
static uint64_t mapping_of(Pprof *file, const CatalogModule *module) {
    uint64_t *id = int_map_slot(&file->mappings, module ? module->index + UINT64_C(1) : 0);
    if (!*id) {
        *id = file->mappings.count;
        Text mapping = {0};
        put_number(&mapping, MAPPING_ID, *id);
        put_number(&mapping, MAPPING_START, *id << 32);
        put_number(&mapping, MAPPING_LIMIT, (*id + 1) << 32);
        put_number(&mapping, MAPPING_FILE, string_of(file, module ? module->name : "unknown"));
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++) {
            put_number(&mapping, field, 1);
        }
        put_message(&file->profile, PROFILE_MAPPING, &mapping);
    }
    return *id;
}

static uint64_t function_of(Pprof *file, const CatalogFrame *frame) {
    uint32_t source = string_of(file, frame->file);
    uint64_t *id = int_map_slot(&file->functions, (uint64_t)frame->function->index << 32 | source);
    if (!*id) {
        *id = file->functions.count;
        Text function = {0};
        put_number(&function, FUNCTION_ID, *id);
        put_number(&function, FUNCTION_NAME, string_of(file, frame->function->label));
        put_number(&function, FUNCTION_FILE, source);
        put_message(&file->profile, PROFILE_FUNCTION, &function);
    }
    return *id;
}

/* `frames` are those at one address: the inlined ones, then the one that holds them. */
static uint64_t location_of(Pprof *file, const CatalogFrame **frames, size_t count) {
    size_t before = file->locations.strings.count;
    uint64_t id =
        string_table_add(&file->locations, (Str){(const char *)frames, count * sizeof *frames}) + UINT64_C(1);
    if (id > before) {
        Text location = {0};
        uint64_t mapping = mapping_of(file, frames[count - 1]->module);
        put_number(&location, LOCATION_ID, id);
        put_number(&location, LOCATION_MAPPING, mapping);
        put_number(&location, LOCATION_ADDRESS, mapping << 32 | (uint32_t)frames[count - 1]->rva);
        for (size_t i = 0; i < count; i++) {
            put_pair(&location, LOCATION_LINE, function_of(file, frames[i]), frames[i]->line);
        }
        put_message(&file->profile, PROFILE_LOCATION, &location);
    }
    return id;
}

static void put_sample(Pprof *file, const PprofSample *sample) {
    const CatalogStack *stack = sample->stack;
    Text message = {0};
    Text packed = {0};
    for (uint32_t first = 0, last = 0; last < stack->depth; last++) {
        if (!stack->frames[last]->inlined || last + 1 == stack->depth) {
            put_varint(&packed, location_of(file, stack->frames + first, last + 1 - first));
            first = last + 1;
        }
    }
    put_message(&message, SAMPLE_LOCATIONS, &packed);
    for (int value = 0; value < (export_is_of_sums(file->export) ? 1 : VALUE_COUNT); value++) {
        put_varint(&packed, (uint64_t)sample->values[value]);
    }
    put_message(&message, SAMPLE_VALUES, &packed);
    const CatalogThread *thread = sample->thread;
    if (file->export->measure != PROFILE_VALUES) {
        put_strings(file, &message, SAMPLE_LABEL, "process", thread->process->name);
        text_i64(&packed, thread->tid);
        put_strings(file, &message, SAMPLE_LABEL, "thread", thread->name ? thread->name : packed.data);
        text_free(&packed);
    }
    text_append(&message, file->label_sets.strings.items[sample->labels]);
    put_message(&file->profile, PROFILE_SAMPLE, &message);
}

static void put_time_types(Pprof *file) {
    Text *out = &file->profile;
    put_strings(file, out, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_strings(file, out, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    put_strings(file, out, PROFILE_SAMPLE_TYPE, "wait", "nanoseconds");
    put_strings(file, out, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(out, PROFILE_DEFAULT_TYPE, string_of(file, "cpu"));
    put_number(out, PROFILE_PERIOD,
               (uint64_t)(file->totals[VALUE_CPU] / MAX(file->totals[VALUE_SAMPLES], 1)));
}

static void put_description(Pprof *file) {
    static const char *const units[] = {
        [WEIGHT_NS] = "nanoseconds", [WEIGHT_BYTES] = "bytes", [WEIGHT_COUNT] = "count"};
    Text *out = &file->profile;
    if (export_is_of_sums(file->export)) {
        put_strings(file, out, PROFILE_SAMPLE_TYPE, file->export->counter, units[file->unit]);
    } else {
        put_time_types(file);
    }
    put_number(out, PROFILE_TIME, (uint64_t)run_started_ns(file->export->scope->trace));
    put_number(out, PROFILE_DURATION, (uint64_t)MAX(file->to_ns - file->from_ns, 0));
    const StringList *warnings = table_warnings(file->export->remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        put_number(out, PROFILE_COMMENT, string_of(file, warnings->items[i]));
    }
    for (size_t i = 0; i < file->strings.strings.count; i++) {
        put_bytes(out, PROFILE_STRING, file->strings.strings.items[i]);
    }
}

/* A message's fields may come in any order, so each is compressed and passed on as it is made. */
static void compress_pending(Pprof *file, int flush) {
    enum { PIECE = 64 << 10 };
    if (file->profile.size < PIECE && flush != Z_FINISH) {
        return;
    }
    Text *out = &file->export->out;
    file->gzip.next_in = (Bytef *)file->profile.data;
    file->gzip.avail_in = (uInt)file->profile.size;
    do {
        file->gzip.next_out = (Bytef *)text_extend(out, PIECE);
        file->gzip.avail_out = PIECE;
        deflate(&file->gzip, flush);
        text_truncate(out, out->size - file->gzip.avail_out);
        export_flush(file->export);
    } while (file->gzip.avail_out == 0);
    text_truncate(&file->profile, 0);
}

static void take_sums(Pprof *file) {
    Profile profile = export_measure(file->export);
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        sample_for(file, entry->stack, entry->thread, 0)->values[0] += entry->weight;
    }
    file->unit = profile.unit;
    profile_free(&profile);
}

static void take_times(Pprof *file) {
    Export *export = file->export;
    file->call =
        trace_select(export->scope->trace, "SELECT function, fields, parent_id FROM t_call c "
                                           "LEFT JOIN t_probe p ON p.id = c.probe_id WHERE c.id = ?");
    export_warn_about_sources(export);
    file->folded_count_ns = folded_count_ns(export->scope->trace);
    profile_each(export->scope, PROFILE_CPU, NULL, take_sample, file);
    profile_each(export->scope, PROFILE_WAITS, NULL, take_wait, file);
    cursor_close(&file->call);
    export_count(export, file->totals[VALUE_SAMPLES], "sample", file->totals[VALUE_CPU]);
    export_count(export, file->waits, "wait", file->totals[VALUE_WAIT]);
}

void export_as_pprof(Export *export) {
    enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8, LEVEL = 3 };
    Pprof file = {.export = export, .from_ns = TRACE_LARGEST_AMOUNT};
    string_table_add(&file.strings, STR(""));
    string_table_add(&file.label_sets, STR(""));
    (export_is_of_sums(export) ? take_sums : take_times)(&file);
    deflateInit2(&file.gzip, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    for (size_t i = 0; i < file.samples.count; i++) {
        put_sample(&file, &file.samples.items[i]);
        compress_pending(&file, Z_NO_FLUSH);
    }
    put_description(&file);
    compress_pending(&file, Z_FINISH);
    deflateEnd(&file.gzip);
    text_free(&file.profile);
    vector_free(&file.samples);
    string_table_free(&file.strings);
    string_table_free(&file.label_sets);
    string_table_free(&file.locations);
    places_free(&file.sample_places);
    int_map_free(&file.labels_by_call);
    int_map_free(&file.mappings);
    int_map_free(&file.functions);
}
