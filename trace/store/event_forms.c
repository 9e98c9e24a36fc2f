#include "trace/store/event_forms.h"

#include "base/json.h"
#include "base/json_reader.h"

/* A kind of event earns one more form for every so many events, so that forms never outweigh what they save.
 */
enum { FREE_FORMS = 4, EVENTS_PER_FORM = 24 };
/* Past these, what is new is stored without being remembered for next time. */
enum { MOST_REMEMBERED = 1 << 20, MOST_FORMS = 1 << 16 };

typedef struct {
    uint64_t hash, events, forms;
} EventKind;

/* Whether the first event of the kind had this value too. */
static bool is_usual(EventForms *forms, const EventKind *kind, Str key, Str value) {
    uint64_t hash = hash_mix(kind->hash + hash_bytes(key.data, key.size), hash_bytes(value.data, value.size));
    bool may_add = !kind->events && forms->usual.count < MOST_REMEMBERED;
    return (may_add ? int_map_slot(&forms->usual, hash) : int_map_find(&forms->usual, hash)) != NULL;
}

static uint64_t text_id(EventForms *forms, Str json) {
    uint64_t hash = hash_bytes(json.data, json.size), id = int_map_get(&forms->texts, hash);
    if (!id) {
        id = ++forms->text_count;
        if (id < MOST_REMEMBERED) {
            *int_map_slot(&forms->texts, hash) = id;
        }
        row_id(forms->text_table, id);
        row_str(forms->text_table, json);
        row_end(forms->text_table);
    }
    return id;
}

/* Makes `key` the kind's hash and then the form's members, as schema.sql describes them. */
static void split(EventForms *forms, const EventKind *kind, Str fields, bool may_share) {
    Text *members = &forms->key, *own = &forms->own_values;
    text_truncate(members, 0);
    text_bytes(members, &kind->hash, sizeof kind->hash);
    text_char(members, '{');
    text_truncate(own, 0);
    int64_t count = 0;
    for (Str key, value; json_next_member(&fields, &key, &value);) {
        json_separate(members);
        text_append(members, key);
        text_char(members, ':');
        if (may_share && is_usual(forms, kind, key, value)) {
            json_string(members, value);
            continue;
        }
        text_char(own, count ? ',' : '[');
        /* Addresses are too short, and too seldom the same, to gain from a row of their own. */
        if (json_is_string(value) && !str_starts_with(value, STR("\"0x"))) {
            text_u64(own, text_id(forms, value));
            text_i64(members, -1 - count++);
        } else {
            text_append(own, value);
            text_i64(members, count++);
        }
    }
    text_char(members, '}');
    text_add(own, count ? "]" : "");
}

static EventKind *find_kind(EventForms *forms, const TraceEvent *event) {
    uint64_t hash =
        hash_mix(hash_bytes(event->name, strlen(event->name)),
                 (uint64_t)strlen(event->provider) << 32 | (uint64_t)event->id << 8 | event->opcode);
    uint64_t *slot = int_map_slot(&forms->kinds, hash);
    *slot =
        *slot ? *slot : (uintptr_t)arena_copy(&forms->arena, &(EventKind){.hash = hash}, sizeof(EventKind));
    return (EventKind *)(uintptr_t)*slot;
}

TraceId event_forms_split(EventForms *forms, const TraceEvent *event) {
    RowStream *table = forms->form_table;
    EventKind *kind = find_kind(forms, event);
    split(forms, kind, event->fields, true);
    bool may_add =
        kind->forms < FREE_FORMS + kind->events / EVENTS_PER_FORM && forms->forms.count < MOST_FORMS;
    if (!may_add && !str_map_find(&forms->forms, text_str(&forms->key))) {
        split(forms, kind, event->fields, false);
    }
    kind->events++;
    StrMapEntry *form = str_map_slot(&forms->forms, text_str(&forms->key));
    if (!form->value) {
        kind->forms++;
        form->value = forms->forms.count;
        row_id(table, form->value);
        row_text(table, event->provider);
        row_number(table, event->id);
        row_number(table, event->opcode);
        row_text(table, event->name);
        row_str(table, str_slice(form->key, sizeof kind->hash, form->key.size));
        row_end(table);
    }
    return (TraceId)form->value;
}

void event_forms_free(EventForms *forms) {
    int_map_free(&forms->kinds);
    int_map_free(&forms->usual);
    int_map_free(&forms->texts);
    str_map_free(&forms->forms);
    text_free(&forms->key);
    text_free(&forms->own_values);
    arena_free(&forms->arena);
}
