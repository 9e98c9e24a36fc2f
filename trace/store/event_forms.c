/* Events have the same shape if they differ only in their values. The first few of a shape get a form in
 * which every value varies. Later ones get a form that holds the values that have never varied so far. */
#include "trace/store/event_forms.h"

#include "base/json.h"

/* A shape earns one more form for every so many events, so that forms never outweigh what they save. */
enum { EVENTS_BEFORE_FITTING = 16, EVENTS_PER_FORM = 32 };
/* Past these, an event's fields count as one value. SQLite takes time for N * N steps to put N together. */
enum { MOST_VALUES = 200, MOST_SHAPES = 1 << 14 };
/* Past this, a new text is stored without being remembered for next time. */
enum { MOST_TEXTS = 1 << 20 };

typedef struct {
    uint64_t last_hash;
    uint64_t changes;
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

/* Addresses are too short, and too seldom the same, to gain from a row of their own. */
static bool is_text(Str value) {
    return value.size > 2 && value.data[0] == '"' && (value.data[1] != '0' || value.data[2] != 'x');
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
            Str value = {at, (size_t)(after_value(at, end) - at)};
            hash = hash_mix(hash + is_text(value), hash_bytes(literal, (size_t)(at - literal)));
            vector_push(&forms->values, value);
            literal = at += value.size;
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
        vector_push(&forms->values, event->fields);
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
    for (size_t i = 0; i < forms->values.count; i++) {
        ValueHistory *history = &shape->values[i];
        uint64_t hash = hash_bytes(forms->values.items[i].data, forms->values.items[i].size);
        if (shape->events && hash != history->last_hash && !history->changes++) {
            shape->fitted_form = 0;
        }
        history->last_hash = hash;
    }
    shape->events++;
}

/* A long value that mostly stays the same, such as the address of a module, is stored as a text is. */
static void choose_pooled(const EventForms *forms, Shape *shape) {
    enum { SHORTEST_POOLED = 8 };
    for (size_t i = 0; i < forms->values.count; i++) {
        ValueHistory *history = &shape->values[i];
        history->is_pooled =
            forms->values.items[i].size >= SHORTEST_POOLED && history->changes * 3 < shape->events * 2;
    }
}

static bool is_pooled(const EventForms *forms, const Shape *fit, size_t value) {
    return is_text(forms->values.items[value]) || (fit && fit->values[value].is_pooled);
}

/* With a NULL `fit`, every value varies. */
static TraceId add_form(EventForms *forms, const TraceEvent *event, const Shape *fit) {
    Text *pieces = &forms->pieces;
    text_truncate(pieces, 0);
    text_char(pieces, '[');
    const char *literal = event->fields.data, *end = literal + event->fields.size;
    int64_t place = 0;
    for (size_t i = 0; i < forms->values.count; i++) {
        Str value = forms->values.items[i];
        if (!fit || fit->values[i].changes) {
            json_string(pieces, (Str){literal, (size_t)(value.data - literal)});
            json_put_integer(pieces, NULL, is_pooled(forms, fit, i) ? -1 - place : place);
            text_char(pieces, ',');
            literal = value.data + value.size;
            place++;
        }
    }
    json_string(pieces, (Str){literal, (size_t)(end - literal)});
    text_char(pieces, ']');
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

static void list_own_values(EventForms *forms, const Shape *fit) {
    Text *own = &forms->own_values;
    text_truncate(own, 0);
    for (size_t i = 0; i < forms->values.count; i++) {
        Str value = forms->values.items[i];
        if (fit && !fit->values[i].changes) {
            continue;
        }
        text_char(own, own->size ? ',' : '[');
        if (is_pooled(forms, fit, i)) {
            text_u64(own, event_forms_text(forms, value));
        } else {
            text_append(own, value);
        }
    }
    text_add(own, own->size ? "]" : "");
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
    uint64_t hash = hash_bytes(text.data, text.size), id = int_map_get(&forms->texts, hash);
    if (!id) {
        id = ++forms->text_count;
        if (id < MOST_TEXTS) {
            *int_map_slot(&forms->texts, hash) = id;
        }
        row_id(forms->text_table, id);
        row_str(forms->text_table, text);
        row_end(forms->text_table);
    }
    return id;
}

void event_forms_free(EventForms *forms) {
    int_map_free(&forms->shapes);
    int_map_free(&forms->texts);
    vector_free(&forms->values);
    text_free(&forms->pieces);
    text_free(&forms->own_values);
    arena_free(&forms->arena);
}
