/* Finds a function that does the same work again. Equal arguments alone do not show that, since a function
 * may read and change what no capture sees. So the results must agree too; or, where they say nothing, the
 * function must be given the same text itself, as one that loads, parses or compiles something is. */
#include "base/json.h"
#include "report/analysis/why/suspects.h"

#define LEAST_SAVING 0.4
#define MOST_DISAGREEING 0.01
enum { FEWEST_REPEATS = 8, LOOKUP_NS = 200, FEWEST_RESULTS = 4 };

/* The arguments by which a cache would look a result up. */
typedef struct {
    enum { KEY_ALL, KEY_WITHOUT_PARAMETER, KEY_PARAMETER, KEY_FIELD } kind;
    const CallField *field;
} Key;

typedef struct {
    size_t first, rows;
    uint64_t result;
    double weight, ns;
} Group;

typedef struct {
    IntMap places; /* of the groups, from 1 */
    VECTOR(Group) groups;
    size_t repeats, disagreeing, telling_results;
    double weight, ns, saved_calls, saved_ns;
} Cache;

static bool same_parameter(const CallField *a, const CallField *b) {
    return str_equal((Str){a->name, a->root_size}, (Str){b->name, b->root_size});
}

static bool key_has(Key key, const CallField *field) {
    return !field->is_result &&
           (key.kind == KEY_ALL ||
            (key.kind == KEY_FIELD ? field == key.field
                                   : same_parameter(field, key.field) == (key.kind == KEY_PARAMETER)));
}

typedef VECTOR(const CallField *) FieldSet;

static uint64_t hash_row(const FieldSet *fields, size_t row) {
    uint64_t hash = 0;
    for (size_t i = 0; i < fields->count; i++) {
        hash = hash_mix(hash, fields->items[i]->cells[row]);
    }
    return hash;
}

/* A status, or an argument handed back, would be the same whatever the function did. */
static bool result_tells(const CallTable *table, const FieldSet *results, size_t row) {
    static const char *const statuses[] = {"null", "0", "1", "-1", "true", "false", "0.0", "\"\""};
    for (size_t i = 0; i < results->count; i++) {
        const char *result = results->items[i]->values.items[results->items[i]->cells[row]];
        bool tells = !wildcard_match_any(result, statuses, COUNT_OF(statuses));
        for (size_t k = 0; tells && k < table->fields.count; k++) {
            const CallField *field = &table->fields.items[k];
            tells = field->is_result || strcmp(result, field->values.items[field->cells[row]]) != 0;
        }
        if (tells) {
            return true;
        }
    }
    return false;
}

static Cache try_cache(CallTable *table, const FieldSet *arguments, const FieldSet *results) {
    Cache cache = {0};
    IntMap telling = {0};
    for (size_t row = 0; row < table->calls.count; row++) {
        CallRow *call = &table->calls.items[row];
        uint64_t *place = int_map_slot(&cache.places, hash_row(arguments, row));
        uint64_t result = hash_row(results, row);
        call->is_guilty = *place != 0;
        if (!*place) {
            vector_push(&cache.groups, (Group){.first = row, .result = result});
            *place = cache.groups.count;
            if (telling.count < FEWEST_RESULTS && result_tells(table, results, row)) {
                int_map_slot(&telling, result);
            }
        }
        Group *group = &cache.groups.items[*place - 1];
        cache.repeats += group->rows++ > 0;
        cache.disagreeing += group->result != result;
        group->weight += call->weight;
        group->ns += call_row_ns(call);
    }
    for (size_t i = 0; i < cache.groups.count; i++) {
        const Group *group = &cache.groups.items[i];
        cache.weight += group->weight;
        cache.ns += group->ns;
        /* A lone row may stand for many calls, but nothing shows that they had its arguments. */
        cache.saved_calls += group->rows > 1 ? group->weight - 1 : 0;
        cache.saved_ns += group->rows > 1 ? group->ns * (1 - 1 / group->weight) : 0;
    }
    cache.telling_results = telling.count;
    int_map_free(&telling);
    return cache;
}

static bool is_convincing(const Cache *cache, Key key, const FieldSet *arguments) {
    bool has_own_text = false;
    for (size_t i = 0; i < arguments->count; i++) {
        const CallField *field = arguments->items[i];
        has_own_text |= field->has_text && !field->name[field->root_size];
    }
    return cache->repeats >= FEWEST_REPEATS && cache->saved_ns > LEAST_SAVING * cache->ns &&
           (double)cache->disagreeing <= MOST_DISAGREEING * (double)cache->repeats &&
           (key.kind == KEY_ALL ? cache->telling_results || has_own_text
                                : cache->telling_results >= FEWEST_RESULTS);
}

/* Texts first, since the sentence has room for only a few. */
static const char *describe_arguments(Arena *arena, const FieldSet *arguments, size_t row) {
    Text json = {0};
    text_char(&json, '{');
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < arguments->count; i++) {
            const CallField *field = arguments->items[i];
            if (field->cells[row] && field->has_text == (pass == 0)) {
                json_put_raw(&json, field->name, field->values.items[field->cells[row]]);
            }
        }
    }
    text_char(&json, '}');
    const char *kept = arena_str(arena, text_str(&json));
    text_free(&json);
    return kept;
}

static void add_repeat(Inquiry *inquiry, const CallTable *table, const Cache *cache,
                       const FieldSet *arguments) {
    const Group *heaviest = cache->groups.items;
    for (size_t i = 0; i < cache->groups.count; i++) {
        heaviest = cache->groups.items[i].ns > heaviest->ns ? &cache->groups.items[i] : heaviest;
    }
    const CallField *widest = NULL;
    for (size_t i = 0; i < arguments->count; i++) {
        const CallField *field = arguments->items[i];
        widest = !field->is_inner && (!widest || field->values.count > widest->values.count) ? field : widest;
    }
    Finding finding = {.kind = FINDING_REPEAT,
                       .calls = (int64_t)MIN(cache->saved_calls, (double)TRACE_LARGEST_AMOUNT),
                       .of_calls = (int64_t)MIN(cache->weight, (double)TRACE_LARGEST_AMOUNT),
                       .share = cache->saved_ns / cache->ns,
                       .field = widest ? arena_cstr(inquiry->arena, widest->name) : NULL,
                       .values = {describe_arguments(inquiry->arena, arguments, heaviest->first)},
                       .value_count = 1,
                       .distinct = (int64_t)cache->groups.count,
                       .has_same_result = cache->telling_results > 0};
    inquiry_add_calls(inquiry, table, finding, finding.share);
}

static bool try_key(Inquiry *inquiry, CallTable *table, Key key, const FieldSet *results) {
    FieldSet arguments = {0};
    for (size_t i = 0; i < table->fields.count; i++) {
        if (key_has(key, &table->fields.items[i])) {
            vector_push(&arguments, &table->fields.items[i]);
        }
    }
    Cache cache = try_cache(table, &arguments, results);
    bool is_found = is_convincing(&cache, key, &arguments);
    if (is_found) {
        add_repeat(inquiry, table, &cache, &arguments);
    }
    int_map_free(&cache.places);
    vector_free(&cache.groups);
    vector_free(&arguments);
    return is_found;
}

void suspect_repeats(Inquiry *inquiry, CallTable *table) {
    bool recurses = false;
    for (size_t i = 0; i < table->calls.count; i++) {
        recurses |= table->calls.items[i].is_recursive;
    }
    if (!recurses && table->probe->mean_ns < LOOKUP_NS) {
        return;
    }
    /* A fresh copy of the same result has another address. */
    FieldSet results = {0};
    for (size_t i = 0; i < table->fields.count; i++) {
        const CallField *field = &table->fields.items[i];
        if (field->is_result && !field->has_address) {
            vector_push(&results, field);
        }
    }
    bool is_found = try_key(inquiry, table, (Key){KEY_ALL, NULL}, &results);
    for (Key key = {KEY_WITHOUT_PARAMETER, NULL}; key.kind <= KEY_FIELD && results.count; key.kind++) {
        for (size_t i = 0; i < table->fields.count && !is_found; i++) {
            key.field = &table->fields.items[i];
            bool is_new = key.kind == KEY_FIELD || i == 0 || !same_parameter(key.field, key.field - 1);
            is_found = is_new && !key.field->is_result && try_key(inquiry, table, key, &results);
        }
    }
    vector_free(&results);
}
