/* Finds a function that does the same work again. Equal arguments alone do not show that, since a function
 * may read and change what no capture sees. So the results must agree too. Where they say little, its name
 * must help; otherwise a repeat is only a hint. */
#include "base/json.h"
#include "report/analysis/why/suspects.h"
#include "symbols/names/qualified.h"

#include <math.h>

#define LEAST_SAVING 0.4
#define LEAST_HINTED_SAVING 0.9
#define LEAST_CALLS_SAVED 0.25
/* In a recursion the times of calls hold each other, so they are counted, and nearly all must be repeats. */
#define LEAST_RECURSIVE_SAVING 0.9
#define MOST_DISAGREEING 0.01
enum { FEWEST_REPEATS = 8, LOOKUP_NS = 200, FEWEST_RESULTS = 4 };

/* The arguments by which a cache would look a result up. */
typedef struct {
    enum {
        KEY_WITHOUT_COUNTERS,
        KEY_WITHOUT_OUTPUT,
        KEY_ALL,
        KEY_WITHOUT_PARAMETER,
        KEY_PARAMETER,
        KEY_FIELD
    } kind;
    const CallField *field;
} Key;

typedef struct {
    size_t first, rows;
    uint64_t result;
    double weight, ns; /* the time is that of calls from outside the function */
} Group;

typedef struct {
    IntMap places; /* of the groups, from 1 */
    VECTOR(Group) groups;
    size_t repeats, disagreeing, telling_results, results;
    bool has_subproblems; /* a recursion comes to the same ones again and again */
    double weight, ns, saved_calls, saved_ns;
} Cache;

static bool same_parameter(const CallField *a, const CallField *b) {
    return str_equal((Str){a->name, a->root_size}, (Str){b->name, b->root_size});
}

/* A number that only rises, in the object that a function works for, counts what has been done. */
static bool is_counter(const CallTable *table, const CallField *field) {
    static const char contexts[] = "this->* self->* ctx->* ctx.* context->* context.*";
    bool rises = name_is_among(field->name, contexts) && !field->has_text && !field->has_address &&
                 field->values.count > FEWEST_REPEATS;
    for (size_t row = 1; rises && row < table->calls.count; row++) {
        rises = strtod(field->values.items[field->cells[row]], NULL) >=
                strtod(field->values.items[field->cells[row - 1]], NULL);
    }
    return rises;
}

static bool key_has(const CallTable *table, Key key, const CallField *field) {
    if (key.kind == KEY_WITHOUT_COUNTERS) {
        return !field->is_result && !is_counter(table, field);
    }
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
    static const char *const statuses[] = {"null", "?", "-?", "true", "false", "0.0", "\"\""};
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

/* A small number says something after all if it goes with the arguments, and is a yes or no, one of many, or
 * the answer to a text. */
static bool is_an_answer(const Cache *cache, const FieldSet *results, bool answers_text) {
    const CallField *result = results->count == 1 && !results->items[0]->is_output ? results->items[0] : NULL;
    bool is_yes_or_no = result && cache->results == 2;
    for (size_t i = 1; is_yes_or_no && i < result->values.count; i++) {
        is_yes_or_no = name_is_among(result->values.items[i], "0 1 true false");
    }
    return result &&
           ((answers_text && cache->results > 1) ||
            (cache->groups.count >= FEWEST_RESULTS && (is_yes_or_no || cache->results >= FEWEST_RESULTS)));
}

static Cache try_cache(CallTable *table, const FieldSet *arguments, const FieldSet *results) {
    Cache cache = {0};
    IntMap telling = {0}, seen = {0};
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
            if (seen.count < FEWEST_RESULTS) {
                int_map_slot(&seen, result);
            }
        }
        Group *group = &cache.groups.items[*place - 1];
        cache.repeats += group->rows++ > 0;
        cache.disagreeing += group->result != result;
        group->weight += call->weight;
        group->ns += call->is_recursive ? 0 : call_row_ns(call);
        cache.has_subproblems |= call->is_recursive;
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
    cache.results = seen.count;
    cache.has_subproblems &= cache.saved_calls > LEAST_RECURSIVE_SAVING * cache.weight;
    for (size_t row = 0; cache.has_subproblems && row < table->calls.count; row++) {
        table->calls.items[row].is_guilty = true;
    }
    int_map_free(&telling);
    int_map_free(&seen);
    return cache;
}

static double saved_share(const Cache *cache) {
    return cache->has_subproblems ? cache->saved_calls / cache->weight : cache->saved_ns / MAX(cache->ns, 1);
}

static bool is_size_of_text(const FieldSet *arguments, size_t i) {
    const CallField *text = i ? arguments->items[i - 1] : NULL;
    Str name = str_from(arguments->items[i]->name);
    return text && text->has_text && str_starts_with(name, str_from(text->name)) &&
           str_ends_with(name, STR("size"));
}

/* A helper that its callers tell how much time to take is not repeating itself. */
static bool only_takes_time(const Moments *moments, const CallTable *table, const Cache *cache,
                            const FieldSet *arguments) {
    static const char *const names[] = {"spin*",   "*_spin*", "*burn*", "*busy*",
                                        "*delay*", "*sleep*", "*wait*"};
    if (wildcard_match_any(table->probe->function, names, COUNT_OF(names))) {
        return true;
    }
    const CallField *amount =
        arguments->count == 1 && !arguments->items[0]->has_text ? arguments->items[0] : NULL;
    double least = INFINITY, most = 0, least_ns = 0, most_ns = 0;
    for (const Group *group = cache->groups.items;
         amount && group < cache->groups.items + cache->groups.count; group++) {
        double number = strtod(amount->values.items[amount->cells[group->first]], NULL);
        least_ns = number < least ? group->ns / group->weight : least_ns;
        most_ns = number > most ? group->ns / group->weight : most_ns;
        least = MIN(least, number);
        most = MAX(most, number);
    }
    double growth = most_ns * least / MAX(least_ns * most, 1); /* 1 if the time is in proportion */
    return most >= 2 * least && growth > 0.5 && growth < 2 && has_several_callers(moments, table);
}

typedef enum { NO_REPEAT, HINT, BY_NAME, BY_RESULTS } Evidence;

/* Without a text to work on or a result to show, "load" or "generate" may well mean the next of something. */
static bool is_named_as_maker(const char *function, bool has_subject) {
    return name_is_like(function, "*recomput* *recalc* *compil* *deriv* *build*table* *init*table* "
                                  "*load*config* *read*config* *parse*config* *load*setting*") ||
           (has_subject &&
            name_is_like(
                function,
                "*parse* *load* *build* *resolve* *look*up* *init* *prepar* *generate* *create* *make*"));
}

static bool is_named_for_effect(const char *function) {
    return name_is_like(
        qualified_split(str_from(function)).own.data,
        "log* *_log* *write* *print* *send* *emit* add* *_add *append* *push* *insert* put* *_put *draw* "
        "*render* *update* *step* *tick* *process* *handle* *serve* run* *_run *exec* *dispatch* *feed* "
        "record* "
        "*report* *stage* *phase* work* *_work* *collect* *flush* *respond* *route*");
}

static Evidence weigh(const CallTable *table, const Cache *cache, Key key, const FieldSet *arguments,
                      const FieldSet *results) {
    if (cache->repeats < FEWEST_REPEATS || saved_share(cache) <= LEAST_SAVING ||
        cache->saved_calls < LEAST_CALLS_SAVED * cache->weight ||
        (double)cache->disagreeing > MOST_DISAGREEING * (double)cache->repeats) {
        return NO_REPEAT;
    }
    bool has_text = false, has_own_text = false, has_own_value = false, has_objects = false,
         has_address = false;
    for (size_t i = 0; i < arguments->count; i++) {
        const CallField *field = arguments->items[i];
        bool is_own = !field->name[field->root_size];
        has_text |= field->has_text;
        has_own_text |= field->has_text && is_own;
        has_own_value |= !field->has_address && is_own;
        has_address |= field->has_address;
        has_objects |= field->has_address || (!is_own && !is_size_of_text(arguments, i));
    }
    if (key.kind <= KEY_WITHOUT_OUTPUT && !has_own_value) {
        return NO_REPEAT;
    }
    if (key.kind > KEY_ALL) {
        return cache->telling_results >= (has_own_text ? 1 : FEWEST_RESULTS) ? BY_RESULTS : NO_REPEAT;
    }
    const char *function = table->probe->function;
    bool has_subject = (has_own_text || (has_text && !has_address)) && !is_named_for_effect(function);
    if (cache->telling_results || is_an_answer(cache, results, has_subject)) {
        return BY_RESULTS;
    }
    if ((has_own_text || !has_objects) && is_named_as_maker(function, has_own_text || cache->results > 1)) {
        return BY_NAME;
    }
    return !has_subject || saved_share(cache) <= LEAST_HINTED_SAVING ? NO_REPEAT
           : results->count                                          ? BY_NAME
                                                                     : HINT;
}

/* Texts first, since the sentence has room for only a few. */
static const char *describe_arguments(Arena *arena, const FieldSet *arguments, size_t row) {
    Text json = {0};
    text_char(&json, '{');
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < arguments->count; i++) {
            const CallField *field = arguments->items[i];
            if (field->cells[row] && field->has_text == (pass == 0) && !is_size_of_text(arguments, i) &&
                !field->has_address && !strstr(field->name, " - ")) {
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
                       const FieldSet *arguments, Evidence evidence) {
    const Group *heaviest = cache->groups.items;
    for (size_t i = 0; i < cache->groups.count; i++) {
        const Group *group = &cache->groups.items[i];
        heaviest = (cache->has_subproblems ? group->weight > heaviest->weight : group->ns > heaviest->ns)
                       ? group
                       : heaviest;
    }
    const CallField *widest = NULL;
    for (size_t i = 0; i < arguments->count; i++) {
        const CallField *field = arguments->items[i];
        widest = !field->is_inner && (!widest || field->values.count > widest->values.count) ? field : widest;
    }
    Finding finding = {.kind = FINDING_REPEAT,
                       .calls = (int64_t)MIN(cache->saved_calls, (double)TRACE_LARGEST_AMOUNT),
                       .of_calls = (int64_t)MIN(cache->weight, (double)TRACE_LARGEST_AMOUNT),
                       .share = saved_share(cache),
                       .field = widest ? arena_cstr(inquiry->arena, widest->name) : NULL,
                       .values = {describe_arguments(inquiry->arena, arguments, heaviest->first)},
                       .value_count = 1,
                       .distinct = (int64_t)cache->groups.count,
                       .results = evidence == BY_RESULTS ? cache->results : 0,
                       .is_text = widest && widest->has_text,
                       .is_hint = evidence == HINT};
    inquiry_add_calls(inquiry, table, finding, finding.share);
}

static bool try_key(Inquiry *inquiry, CallTable *table, Key key, const FieldSet *results) {
    FieldSet arguments = {0};
    for (size_t i = 0; i < table->fields.count; i++) {
        if (key_has(table, key, &table->fields.items[i])) {
            vector_push(&arguments, &table->fields.items[i]);
        }
    }
    Cache cache = try_cache(table, &arguments, results);
    Evidence evidence = weigh(table, &cache, key, &arguments, results);
    if (evidence != NO_REPEAT && !only_takes_time(&inquiry->moments, table, &cache, &arguments)) {
        add_repeat(inquiry, table, &cache, &arguments, evidence);
    }
    int_map_free(&cache.places);
    vector_free(&cache.groups);
    vector_free(&arguments);
    return evidence > HINT;
}

/* A field of the parameter through which the results were written, or NULL. */
static const CallField *output_parameter(const CallTable *table, const FieldSet *results) {
    const CallField *written = *vector_last(results);
    for (const CallField *field = table->fields.items; field < table->fields.items + table->fields.count;
         field++) {
        if (call_field_is_output_of(written, field)) {
            return field;
        }
    }
    return NULL;
}

static bool try_keys(Inquiry *inquiry, CallTable *table, const FieldSet *results, bool has_outputs) {
    bool has_counters = false;
    for (size_t i = 0; i < table->fields.count; i++) {
        has_counters |= is_counter(table, &table->fields.items[i]);
    }
    /* What an output held before the call is no argument. */
    bool is_found = !has_outputs &&
                    ((has_counters && try_key(inquiry, table, (Key){KEY_WITHOUT_COUNTERS, NULL}, results)) ||
                     try_key(inquiry, table, (Key){KEY_ALL, NULL}, results));
    const CallField *output = has_outputs ? output_parameter(table, results) : NULL;
    is_found = is_found || (output && try_key(inquiry, table, (Key){KEY_WITHOUT_OUTPUT, output}, results));
    for (Key key = {KEY_WITHOUT_PARAMETER, NULL}; key.kind <= KEY_FIELD && results->count; key.kind++) {
        for (size_t i = 0; i < table->fields.count && !is_found; i++) {
            key.field = &table->fields.items[i];
            bool is_new = key.kind == KEY_FIELD || i == 0 || !same_parameter(key.field, key.field - 1);
            is_found = is_new && !key.field->is_result && try_key(inquiry, table, key, results);
        }
    }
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
    /* What it wrote through a parameter may be its result, or only a count of its calls. */
    bool is_found = false;
    for (int with_outputs = 0; with_outputs < 2 && !is_found; with_outputs++) {
        FieldSet results = {0};
        bool has_outputs = false;
        for (size_t i = 0; i < table->fields.count; i++) {
            const CallField *field = &table->fields.items[i];
            /* A fresh copy of the same result has another address. */
            if (field->is_result && !field->has_address && (with_outputs || !field->is_output)) {
                vector_push(&results, field);
                has_outputs |= field->is_output;
            }
        }
        is_found = has_outputs == with_outputs && try_keys(inquiry, table, &results, has_outputs);
        vector_free(&results);
    }
}
