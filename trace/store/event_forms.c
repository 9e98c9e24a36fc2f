/* Events have the same shape if they differ only in their values. The first few of a shape get a form in
 * which every value varies. Later ones get a form that holds the values that have never varied so far, and
 * that has one place for values that have always been equal. */
#include "trace/store/event_forms.h"

#include "base/json.h"
#include "trace/store/packed_numbers.h"

/* A shape earns one more form for every so many events, so that forms never outweigh what they save. */
enum { EVENTS_BEFORE_FITTING = 16, EVENTS_PER_FORM = 32 };
/* Past these, an event's fields count as one value. SQLite takes time for N * N steps to put N together. */
enum { MOST_VALUES = 200, MOST_SHAPES = 1 << 14 };
/* Past this, a new text is stored without being remembered for next time. */
enum { MOST_TEXTS = 1 << 20 };
/* What a piece adds to the place of an address. */
enum { ADDRESS_PLACES = 1000 };

typedef struct {
    uint64_t last_hash;
    uint64_t changes;
    uint8_t twin;   /* the first value that has always been equal to this one, which may be itself */
    bool is_pooled; /* in the fitted form */
} ValueHistory;

typedef struct {
    uint64_t events, fitted_forms;
    TraceId loose_form, fitted_form; /* 0 while there is none that is true */
    ValueHistory values[];
} Shape;

static const char *after_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) {
        at += *at == '\\';
    }
    return MIN(at + 1, end);
}

static const char *after_value(const char *at, const char *end) {
    for (size_t depth = 0; at < end && (depth || (*at != ',' && *at != '}'));) {
        depth += (size_t)(*at == '[') - (*at == ']');
        at = *at == '"' ? after_string(at, end) : at + 1;
    }
    return at;
}

/* -1 for anything but a lower-case hexadecimal digit. */
static int digit_value(char digit) {
    return digit >= '0' && digit <= '9' ? digit - '0' : digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* The digits, if the JSON is `opening`, lower-case hexadecimal digits and a quote; else empty. */
static Str quoted_digits(Str json, Str opening) {
    if (!str_starts_with(json, opening)) {
        return (Str){0};
    }
    size_t end = opening.size;
    while (end < json.size && digit_value(json.data[end]) >= 0) {
        end++;
    }
    bool is_whole = end + 1 == json.size && json.data[end] == '"';
    return (Str){json.data + opening.size, is_whole ? end - opening.size : 0};
}

static EventValue value_of(Str json) {
    Str digits = quoted_digits(json, STR("\"0x"));
    bool is_address = digits.size == 1 || (digits.size && digits.size <= 16 && digits.data[0] != '0');
    return (EventValue){json, hash_bytes(json.data, json.size),
                        is_address                      ? VALUE_ADDRESS
                        : packed_numbers_can_hold(json) ? VALUE_NUMBERS
                                                        : VALUE_TEXT};
}

static int64_t address_in(Str json) {
    uint64_t address = 0;
    for (size_t i = strlen("\"0x"); i + 1 < json.size; i++) {
        address = address << 4 | (unsigned)digit_value(json.data[i]);
    }
    return (int64_t)address;
}

/* Lists the members' values at every depth, and adds all between them to the hash. An array of anything but
 * objects is one value. */
static uint64_t find_values(EventForms *forms, Str json, uint64_t hash) {
    const char *end = json.data + json.size, *literal = json.data;
    forms->values.count = 0;
    for (const char *at = json.data; at < end;) {
        bool is_colon = *at == ':';
        at = *at == '"' ? after_string(at, end) : at + 1;
        if (is_colon && end - at >= 2 && at[*at == '['] != '{') {
            EventValue value = value_of((Str){at, (size_t)(after_value(at, end) - at)});
            hash = hash_mix(hash + value.kind, hash_bytes(literal, (size_t)(at - literal)));
            vector_push(&forms->values, value);
            literal = at += value.json.size;
        }
    }
    return hash_mix(hash, hash_bytes(literal, (size_t)(end - literal)));
}

static Shape *find_shape(EventForms *forms, const TraceEvent *event) {
    uint64_t kind =
        hash_mix(hash_bytes(event->name, strlen(event->name)),
                 (uint64_t)strlen(event->provider) << 32 | (uint64_t)event->id << 8 | event->opcode);
    uint64_t hash = find_values(forms, event->fields, kind);
    if (forms->values.count > MOST_VALUES ||
        (forms->shapes.count >= MOST_SHAPES && !int_map_find(&forms->shapes, hash))) {
        forms->values.count = 0;
        vector_push(&forms->values, value_of(event->fields));
        hash = kind;
    }
    uint64_t *slot = int_map_slot(&forms->shapes, hash);
    if (!*slot) {
        *slot = (uintptr_t)arena_alloc(&forms->arena, 1,
                                       sizeof(Shape) + forms->values.count * sizeof(ValueHistory));
    }
    return (Shape *)(uintptr_t)*slot;
}

static void note_what_varies(const EventForms *forms, Shape *shape) {
    const EventValue *values = forms->values.items;
    /* From the last, so that the earlier values still have the twins that they had before this event. */
    for (size_t i = forms->values.count; i--;) {
        ValueHistory *history = &shape->values[i];
        size_t twin = history->twin;
        while (values[twin].hash != values[i].hash || shape->values[twin].twin != history->twin) {
            twin++;
        }
        bool has_changed = shape->events && values[i].hash != history->last_hash;
        if ((has_changed && !history->changes) || twin != history->twin) {
            shape->fitted_form = 0;
        }
        history->changes += has_changed;
        history->last_hash = values[i].hash;
        history->twin = (uint8_t)twin;
    }
    shape->events++;
}

/* A long value that mostly stays the same, such as the address of a module, is stored as a text is. */
static void choose_pooled(const EventForms *forms, Shape *shape) {
    enum { SHORTEST_POOLED = 8 };
    for (size_t i = 0; i < forms->values.count; i++) {
        ValueHistory *history = &shape->values[i];
        history->is_pooled =
            forms->values.items[i].json.size >= SHORTEST_POOLED && history->changes * 3 < shape->events * 2;
    }
}

static bool is_pooled(const EventForms *forms, const Shape *fit, size_t value) {
    return forms->values.items[value].kind == VALUE_TEXT || (fit && fit->values[value].is_pooled);
}

/* With a NULL `fit`, every value has a place in the event's row. */
static bool has_place(const Shape *fit, size_t value) {
    return !fit || (fit->values[value].changes && fit->values[value].twin == value);
}

static TraceId add_form(EventForms *forms, const TraceEvent *event, const Shape *fit) {
    Text *pieces = &forms->scratch;
    text_truncate(pieces, 0);
    text_char(pieces, '{');
    const char *literal = event->fields.data, *end = literal + event->fields.size;
    int64_t places[MOST_VALUES], place_count = 0;
    for (size_t i = 0; i < forms->values.count; i++) {
        Str value = forms->values.items[i].json;
        if (!fit || fit->values[i].changes) {
            places[i] = has_place(fit, i) ? ++place_count : places[fit->values[i].twin];
            int64_t mark = forms->values.items[i].kind == VALUE_ADDRESS ? ADDRESS_PLACES : 0;
            json_string(pieces, (Str){literal, (size_t)(value.data - literal)});
            text_char(pieces, ':');
            text_i64(pieces, is_pooled(forms, fit, i) ? -places[i] : places[i] + mark);
            text_char(pieces, ',');
            literal = value.data + value.size;
        }
    }
    json_string(pieces, (Str){literal, (size_t)(end - literal)});
    text_add(pieces, ":0}");
    RowStream *row = forms->form_table;
    row_id(row, ++forms->form_count);
    row_text(row, event->provider);
    row_number(row, event->id);
    row_number(row, event->opcode);
    row_text(row, event->name);
    row_str(row, text_str(pieces));
    row_end(row);
    return (TraceId)forms->form_count;
}

/* Binary fields, and all of an event that has no schema, are stored as the bytes that they were. */
static void add_text(EventForms *forms, Str text) {
    RowStream *row = forms->text_table;
    row_id(row, ++forms->text_count);
    Str digits = quoted_digits(text, STR("\""));
    if (digits.size && digits.size % 2 == 0) {
        text_truncate(&forms->scratch, 0);
        char *bytes = text_extend(&forms->scratch, digits.size / 2);
        for (size_t i = 0; i < digits.size; i += 2) {
            bytes[i / 2] = (char)(digit_value(digits.data[i]) * 16 + digit_value(digits.data[i + 1]));
        }
        row_blob(row, text_str(&forms->scratch));
    } else {
        row_str(row, text);
    }
    row_end(row);
}

static uint64_t text_id(EventForms *forms, Str text, uint64_t hash) {
    uint64_t id = int_map_get(&forms->texts, hash);
    if (!id) {
        add_text(forms, text);
        id = forms->text_count;
        if (id < MOST_TEXTS) {
            *int_map_slot(&forms->texts, hash) = id;
        }
    }
    return id;
}

static void list_own_values(EventForms *forms, const Shape *fit) {
    Text *own = &forms->own_values;
    text_truncate(own, 0);
    for (size_t i = 0; i < forms->values.count; i++) {
        const EventValue *value = &forms->values.items[i];
        if (!has_place(fit, i)) {
            continue;
        }
        text_char(own, ',');
        if (is_pooled(forms, fit, i)) {
            text_u64(own, text_id(forms, value->json, value->hash));
        } else if (value->kind == VALUE_ADDRESS) {
            text_i64(own, address_in(value->json));
        } else {
            text_append(own, value->json);
        }
    }
    packed_numbers_pack(own);
}

TraceId event_forms_split(EventForms *forms, const TraceEvent *event) {
    Shape *shape = find_shape(forms, event);
    note_what_varies(forms, shape);
    if (!shape->fitted_form &&
        shape->events > EVENTS_BEFORE_FITTING + shape->fitted_forms * EVENTS_PER_FORM) {
        choose_pooled(forms, shape);
        shape->fitted_form = add_form(forms, event, shape);
        shape->fitted_forms++;
    }
    if (!shape->loose_form) {
        shape->loose_form = add_form(forms, event, NULL);
    }
    list_own_values(forms, shape->fitted_form ? shape : NULL);
    return shape->fitted_form ? shape->fitted_form : shape->loose_form;
}

uint64_t event_forms_text(EventForms *forms, Str text) {
    return text_id(forms, text, hash_bytes(text.data, text.size));
}

void event_forms_free(EventForms *forms) {
    int_map_free(&forms->shapes);
    int_map_free(&forms->texts);
    vector_free(&forms->values);
    text_free(&forms->scratch);
    text_free(&forms->own_values);
    arena_free(&forms->arena);
}
