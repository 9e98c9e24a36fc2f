#include "report/analysis/why/call_table.h"

#include "base/json_reader.h"
#include "report/analysis/group_rows.h"

/* These bound the work, whatever the size of the trace. */
enum { MOST_CALLS = 50000, MOST_FIELDS = 128, DEEPEST = 4 };

static void load_calls(CallTable *table, Scope *scope) {
    int64_t step = MAX(table->probe->kept - 1, 0) / MOST_CALLS + 1;
    for (Cursor row =
             trace_select(scope->trace,
                          "SELECT id, thread_id, start_ns, duration_ns, overhead_ns, weight, fields, "
                          "is_recursive FROM %s WHERE probe_id = %lld AND duration_ns NOT NULL",
                          group_rows(scope, "t_call").sql, (long long)table->probe->id);
         cursor_next(&row);) {
        CallRow call = {.id = cursor_integer(&row, 0),
                        .thread_id = cursor_integer(&row, 1),
                        .start_ns = cursor_amount(&row, 2),
                        .duration_ns = corrected_duration(&row, 3),
                        .is_recursive = cursor_integer(&row, 7) != 0};
        /* The slowest calls all stay, since one of them can be most of the time. */
        int64_t stands_for = call.duration_ns > table->probe->total_ns / MOST_CALLS * 10 ? 1 : step;
        int64_t weight =
            scope_call_weight(scope, call.id, call.thread_id, call.start_ns, cursor_weight(&row, 5));
        if (weight && hash_mix((uint64_t)call.id, 0) % (uint64_t)stands_for == 0) {
            call.weight = (double)weighted(weight, stands_for);
            call.fields = arena_str(&table->arena, cursor_str(&row, 6));
            vector_push(&table->calls, call);
        }
    }
}

static int by_thread_and_start(const void *left, const void *right) {
    const CallRow *a = *(const CallRow *const *)left, *b = *(const CallRow *const *)right;
    return a->thread_id != b->thread_id ? COMPARE(a->thread_id, b->thread_id)
                                        : COMPARE(a->start_ns, b->start_ns);
}

static const CallRow *call_around(const CallRow *const *sorted, size_t count, const Moment *moment) {
    const CallRow *key =
        &(CallRow){.thread_id = moment->thread_id,
                   .start_ns = moment->start_ns + (moment->wait ? moment->duration_ns / 2 : 0)};
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_start((const void *)&sorted[middle], (const void *)&key) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const CallRow *call = low ? sorted[low - 1] : NULL;
    return call && call->thread_id == key->thread_id && key->start_ns <= call->start_ns + call->duration_ns
               ? call
               : NULL;
}

static bool stack_has(const CatalogStack *stack, const char *probed) {
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        if (!stack->frames[depth]->inlined && catalog_function_is(stack->frames[depth]->function, probed)) {
            return true;
        }
    }
    return false;
}

static void find_moments(CallTable *table, const Moments *moments) {
    enum { OUTSIDE = 1, INSIDE };
    VECTOR(const CallRow *) outermost = {0};
    for (size_t i = 0; i < table->calls.count; i++) {
        if (!table->calls.items[i].is_recursive) {
            vector_push(&outermost, &table->calls.items[i]);
        }
    }
    vector_sort(&outermost, by_thread_and_start);
    IntMap verdicts = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        uint64_t *verdict = int_map_slot(&verdicts, moment->at->stack->index);
        if (!*verdict) {
            *verdict = stack_has(moment->at->stack, table->probe->function) ? INSIDE : OUTSIDE;
        }
        /* A function that ends by jumping to another is gone from the stack while its call goes on. */
        const CallRow *call = call_around(outermost.items, outermost.count, moment);
        if (moment->weight_ns && (*verdict == INSIDE || call)) {
            vector_push(&table->moments, (CallMoment){i, call});
            amount_add(&table->whole_ns, moment->weight_ns);
        }
    }
    int_map_free(&verdicts);
    vector_free(&outermost);
}

CallTable call_table_load(const Moments *moments, const ProbeTimes *probe) {
    CallTable table = {.probe = probe};
    load_calls(&table, moments->scope);
    find_moments(&table, moments);
    table.whole_ns = moments->is_sampled ? table.whole_ns : probe->total_ns;
    return table;
}

typedef struct {
    CallTable *table;
    StrMap places; /* of the fields, from 1 */
    Text name;
    size_t row;
} FieldReader;

static CallField *field_named(FieldReader *reader, bool is_inner) {
    CallTable *table = reader->table;
    StrMapEntry *entry = str_map_slot(&reader->places, text_str(&reader->name));
    if (!entry->value && table->fields.count < MOST_FIELDS) {
        const char *name = arena_str(&table->arena, entry->key);
        CallField field = {.name = name,
                           .root_size = strcspn(name, ".-["),
                           .is_inner = is_inner,
                           .cells = ARENA_ARRAY(&table->arena, uint32_t, table->calls.count)};
        Str root = {name, field.root_size};
        field.is_output = str_starts_with(root, STR("out("));
        field.is_result = str_equal(root, STR("ret")) || str_equal(root, STR("*ret")) ||
                          str_ends_with(root, STR(")ret")) || field.is_output;
        vector_push(&field.values, "null");
        vector_push(&table->fields, field);
        entry->value = table->fields.count;
    }
    return entry->value ? &table->fields.items[entry->value - 1] : NULL;
}

uint32_t call_field_place(CallField *field, Str json) {
    StrMapEntry *entry = str_map_slot(&field->places, json);
    if (!entry->value) {
        entry->value = field->values.count;
        vector_push(&field->values, entry->key.data);
        bool is_address = str_starts_with(json, STR("\"0x"));
        field->has_address |= is_address;
        field->has_text |= json_is_string(json) && !is_address;
    }
    return (uint32_t)entry->value;
}

static void read_value(FieldReader *reader, Str json, unsigned depth);

/* Each item of a map with texts for keys becomes a field, named as a probe would name it. */
static bool read_map(FieldReader *reader, Str json, unsigned depth) {
    size_t size = reader->name.size, count = 0;
    for (Str items = json_member(json, "items"), item;
         json_next_item(&items, &item) && json_is_string(json_member(item, "first"));
         text_truncate(&reader->name, size), count++) {
        text_add(&reader->name, "['");
        json_append_plain(&reader->name, json_member(item, "first"));
        text_add(&reader->name, "']");
        read_value(reader, json_member(item, "second"), depth + 1);
    }
    return count > 0;
}

static void read_value(FieldReader *reader, Str json, unsigned depth) {
    if (depth == 1 && str_starts_with(json, STR("{\"size\":")) && read_map(reader, json, depth)) {
        return;
    }
    if (depth < DEEPEST && str_starts_with(json, STR("{"))) {
        size_t size = reader->name.size;
        for (Str key, value; json_next_member(&json, &key, &value); text_truncate(&reader->name, size)) {
            text_add(&reader->name, depth ? "." : "");
            json_append_plain(&reader->name, key);
            read_value(reader, value, depth + 1);
        }
        return;
    }
    CallField *field = depth && !str_equal(json, STR("null")) ? field_named(reader, depth > 1) : NULL;
    if (field) {
        field->cells[reader->row] = call_field_place(field, json);
    }
}

void call_table_read_fields(CallTable *table) {
    FieldReader reader = {.table = table};
    for (; reader.row < table->calls.count; reader.row++) {
        read_value(&reader, str_from(table->calls.items[reader.row].fields), 0);
    }
    str_map_free(&reader.places);
    text_free(&reader.name);
}

void call_table_free(CallTable *table) {
    for (size_t i = 0; i < table->fields.count; i++) {
        vector_free(&table->fields.items[i].values);
        str_map_free(&table->fields.items[i].places);
    }
    vector_free(&table->calls);
    vector_free(&table->fields);
    vector_free(&table->moments);
    arena_free(&table->arena);
}
