#include "report/table/shorten.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/utf.h"
#include "report/analysis/names/brackets.h"

enum { DEEPEST_BRACKETS_KEPT = 3, DOTS = 3 };
#define TREE_LINES "|+-. "

static size_t character_width(uint32_t c) {
    static const uint32_t wide[][2] = {{0x1100, 0x115F},  {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},
                                       {0xF900, 0xFAFF},  {0xFF00, 0xFF60}, {0x1F300, 0x1FAFF},
                                       {0x20000, 0x3FFFD}};
    for (size_t i = 0; i < COUNT_OF(wide) && c >= wide[i][0]; i++) {
        if (c <= wide[i][1]) {
            return 2;
        }
    }
    return c >= 0x300 && c <= 0x36F ? 0 : 1;
}

size_t shorten_width_of(Str text) {
    size_t width = 0;
    while (text.size) {
        width += character_width(utf8_next(&text));
    }
    return width;
}

/* Empties the brackets that lie inside `kept` others. */
static void drop_nested(Text *out, Str name, unsigned kept) {
    unsigned depth = 0;
    for (size_t i = 0; i < name.size; i++) {
        int bracket = bracket_at(name, i);
        depth -= depth && bracket < 0;
        if (depth <= kept) {
            text_char(out, name.data[i]);
        }
        if (bracket > 0 && depth++ == kept && i + 1 < name.size && !strchr(">)", name.data[i + 1])) {
            text_char(out, '*');
        }
    }
}

static void empty_brackets(Text *out, Str name, size_t width) {
    /* Rust's `<Type as Trait>::f` and `<impl Type>::f` would be left without their type. */
    unsigned fewest = str_starts_with(name, STR("<")) || str_contains(name, STR("::<impl "));
    text_append(out, name);
    for (unsigned kept = DEEPEST_BRACKETS_KEPT + 1;
         kept-- > fewest && shorten_width_of(text_str(out)) > width;) {
        text_truncate(out, 0);
        drop_nested(out, name, kept);
    }
}

/* The end of a name or a path says the most, so it gets two thirds of the room. */
static void drop_middle(Text *out, Str text, size_t width) {
    size_t left = shorten_width_of(text);
    if (left <= width) {
        text_append(out, text);
        return;
    }
    size_t room = width > DOTS ? width - DOTS : 0, head = 0;
    while (text.size && head < room / 3) {
        uint32_t c = utf8_next(&text);
        utf8_append(out, c);
        head += character_width(c);
    }
    text_repeat(out, '.', DOTS);
    while (text.size && left > room) {
        left -= character_width(utf8_next(&text));
    }
    text_append(out, text);
}

static void cut_to_fit(Text *out, Str text, size_t width) {
    size_t kept = text.size;
    bool fits = shorten_width_of(text) <= width;
    for (size_t end = 0; !fits && end < text.size; end++) {
        if (str_starts_with(str_slice(text, end, text.size), STR(" < "))) {
            if (kept < text.size && shorten_width_of(str_slice(text, 0, end)) > width) {
                break;
            }
            kept = end;
        }
    }
    drop_middle(out, str_slice(text, 0, kept), width);
}

typedef void Shortener(Text *out, Str text, size_t width);

static char *shorten(Arena *arena, Shortener *way, Str text, size_t width) {
    Text brief = {0};
    way(&brief, text, width);
    char *kept = arena_str(arena, text_str(&brief));
    text_free(&brief);
    return kept;
}

const char *shorten_name(Arena *arena, const char *name) {
    return strchr(name, '<') ? shorten(arena, empty_brackets, str_from(name), LONGEST_READABLE_NAME) : name;
}

static void shorten_each(Arena *arena, Shortener *way, const char **texts, size_t count, size_t width) {
    StrMap shortened = {0}; /* from each distinct text to its short form */
    StrMap uses = {0};      /* from a short form to how many distinct texts have it */
    for (size_t i = 0; i < count; i++) {
        StrMapEntry *entry = str_map_slot(&shortened, str_from(texts[i]));
        if (!entry->value) {
            entry->value = (uintptr_t)shorten(arena, way, entry->key, width);
            str_map_slot(&uses, str_from((const char *)entry->value))->value++;
        }
    }
    size_t marks = 0;
    for (size_t i = 0; i < count; i++) {
        StrMapEntry *entry = str_map_find(&shortened, str_from(texts[i]));
        Str brief = str_from((const char *)entry->value);
        if (str_map_slot(&uses, brief)->value > 1 && !str_equal(brief, entry->key)) {
            const char *mark = arena_printf(arena, " #%zu", ++marks);
            size_t room = width - MIN(width, strlen(mark));
            entry->value =
                (uintptr_t)arena_printf(arena, "%s%s", shorten(arena, way, entry->key, room), mark);
        }
        texts[i] = (const char *)entry->value;
    }
    str_map_free(&shortened);
    str_map_free(&uses);
}

void shorten_names(Arena *arena, const char **names, size_t count, size_t width) {
    const char **bare = ARENA_ARRAY(arena, const char *, count);
    size_t deepest = 0;
    for (size_t i = 0; i < count; i++) {
        bare[i] = names[i] + strspn(names[i], TREE_LINES);
        deepest = MAX(deepest, (size_t)(bare[i] - names[i]));
    }
    shorten_each(arena, empty_brackets, bare, count, width - MIN(deepest, width / 2));
    for (size_t i = 0; i < count; i++) {
        names[i] = arena_printf(arena, "%.*s%s", (int)strspn(names[i], TREE_LINES), names[i], bare[i]);
    }
}

void shorten_texts(Arena *arena, const char **texts, size_t count, size_t width) {
    shorten_each(arena, cut_to_fit, texts, count, width);
}
