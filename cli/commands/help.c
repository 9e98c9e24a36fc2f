#include "base/console.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/utf.h"
#include "cli/commands/commands.h"
#include "scripts/bundled.h"

/* The pages of docs/, compiled in, and the way from a word to the part that explains it. */

extern const EmbeddedFile manual_pages[];

/* A whole page, or one heading with all beneath it. `page` is NULL when nothing was found. */
typedef struct {
    const EmbeddedFile *page;
    Str text;
} Passage;

typedef struct {
    Str rest, line;
    size_t level; /* of a heading; 0 for any other line */
    bool is_fence, in_code;
} LineCursor;

static bool next_line(LineCursor *cursor) {
    if (!cursor->rest.size) {
        return false;
    }
    Str line = cursor->line = str_next(&cursor->rest, '\n');
    cursor->is_fence = str_starts_with(str_trim(line), STR("```"));
    cursor->in_code ^= cursor->is_fence;
    cursor->level = 0;
    while (!cursor->in_code && cursor->level < line.size && line.data[cursor->level] == '#') {
        cursor->level++;
    }
    return true;
}

static Str page_text(const EmbeddedFile *page) {
    return (Str){page->text, page->size};
}

static Str manual_page_name(const EmbeddedFile *page) {
    return path_stem(str_from(page->name));
}

/* The paragraph under the page's title, on one line. */
static void manual_page_summary(const EmbeddedFile *page, Text *out) {
    bool begun = false;
    for (LineCursor cursor = {.rest = page_text(page)}; next_line(&cursor);) {
        if (cursor.line.size && !cursor.level && !cursor.is_fence) {
            text_printf(out, "%s%.*s", begun ? " " : "", STR_ARG(cursor.line));
            begun = true;
        } else if (begun) {
            return;
        }
    }
}

static bool is_word_character(char c) {
    c = ascii_lower(c);
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

static Str next_word(Str *rest) {
    size_t begin = 0;
    while (begin < rest->size && !is_word_character(rest->data[begin])) {
        begin++;
    }
    size_t end = begin;
    while (end < rest->size && is_word_character(rest->data[end])) {
        end++;
    }
    Str word = str_slice(*rest, begin, end);
    *rest = str_slice(*rest, end, rest->size);
    return word;
}

/* "probe" finds "probes", and the reverse. */
static bool same_word(Str a, Str b) {
    Str longer = a.size > b.size ? a : b;
    Str shorter = a.size > b.size ? b : a;
    return str_equal_nocase(a, b) || (longer.size == shorter.size + 1 && str_ends_with(longer, STR("s")) &&
                                      str_starts_with_nocase(longer, shorter));
}

static void offer_in_lower_case(Suggestions *near, Str word) {
    Text lower = {0};
    utf8_lower(&lower, word);
    suggest_offer(near, text_str(&lower));
    text_free(&lower);
}

/* How well a line introduces a topic, from worst to best. */
typedef enum { FIT_NONE, FIT_MENTION, FIT_IN_HEADING, FIT_ENTRY, FIT_SYNTAX, FIT_HEADING } Fit;

static Fit line_fit(const LineCursor *cursor, Str topic, Suggestions *near) {
    Str rest = cursor->line;
    bool is_syntax = cursor->in_code && str_starts_with(rest, STR("sonde "));
    bool is_entry = str_starts_with(rest, STR("| `")) || str_starts_with(rest, STR("- `"));
    Fit fit = FIT_NONE;
    size_t place = 0;
    for (Str word; (word = next_word(&rest)).size;) {
        if (!place && (str_equal(word, STR("sonde")) || str_equal(word, STR("report")) ||
                       (word.data[0] == '-' && word.size <= 2))) {
            continue;
        }
        bool leads = place++ == 0;
        if (cursor->level || (leads && (is_syntax || is_entry))) {
            offer_in_lower_case(near, word);
        }
        if (!same_word(word, topic)) {
            continue;
        }
        Fit here = cursor->level ? (leads && !next_word(&(Str){rest.data, rest.size}).size ? FIT_HEADING
                                                                                           : FIT_IN_HEADING)
                   : leads && is_syntax   ? FIT_SYNTAX
                   : leads && is_entry    ? FIT_ENTRY
                   : topic.data[0] == '-' ? FIT_MENTION
                                          : FIT_NONE;
        fit = MAX(fit, here);
    }
    return fit;
}

/* From the heading at `start` to the next of its level or above. */
static Str section_at(const EmbeddedFile *page, const char *start) {
    LineCursor cursor = {.rest = str_slice(page_text(page), (size_t)(start - page->text), page->size)};
    Str section = cursor.rest;
    next_line(&cursor);
    size_t level = cursor.level;
    while (next_line(&cursor)) {
        if (cursor.level && cursor.level <= level) {
            section.size = (size_t)(cursor.line.data - start);
            break;
        }
    }
    return section;
}

static void search_page(const EmbeddedFile *page, Str topic, Suggestions *near, Passage *best,
                        Fit *best_fit) {
    const char *heading = page->text;
    for (LineCursor cursor = {.rest = page_text(page)}; next_line(&cursor);) {
        heading = cursor.level ? cursor.line.data : heading;
        Fit fit = line_fit(&cursor, topic, near);
        if (fit > *best_fit) {
            *best = (Passage){page, section_at(page, heading)};
            *best_fit = fit;
        }
    }
}

/* The same, within one page. */
static Passage manual_find_in(const EmbeddedFile *page, Str topic, Suggestions *near) {
    Passage best = {0};
    Fit fit = FIT_NONE;
    search_page(page, topic, near, &best, &fit);
    return best;
}

/* Pages that quote every command in passing; a reference page explains each better. */
static bool is_overview(const EmbeddedFile *page) {
    static const char *const overviews[] = {"help.md", "tutorial.md", "recipes.md", "comparison.md",
                                            "architecture.md"};
    for (size_t i = 0; i < COUNT_OF(overviews); i++) {
        if (strcmp(page->name, overviews[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* The section, of any page, that gives the syntax of `sonde COMMAND PART`. */
static Passage manual_find_usage(const char *command, const char *part) {
    Passage found = {0};
    Text usage = {0};
    text_printf(&usage, "sonde %s %s ", command, part);
    for (const EmbeddedFile *page = manual_pages; page->name && !found.page; page++) {
        const char *heading = page->text;
        for (LineCursor cursor = {.rest = page_text(page)};
             !is_overview(page) && !found.page && next_line(&cursor);) {
            heading = cursor.level ? cursor.line.data : heading;
            if (cursor.in_code && str_starts_with(cursor.line, text_str(&usage))) {
                found = (Passage){page, section_at(page, heading)};
            }
        }
    }
    text_free(&usage);
    return found;
}

/* `topic` names a page, a heading, a command, a report's view or a flag. Near misses go to `near`. */
static Passage manual_find(Str topic, Suggestions *near) {
    for (const EmbeddedFile *page = manual_pages; page->name; page++) {
        if (same_word(topic, manual_page_name(page)) || str_equal_nocase(topic, str_from(page->name))) {
            return (Passage){page, page_text(page)};
        }
        suggest_offer(near, manual_page_name(page));
    }
    Passage best = {0};
    Fit fit = FIT_NONE;
    for (int overviews = 0; overviews <= 1 && !best.page; overviews++) {
        for (const EmbeddedFile *page = manual_pages; page->name; page++) {
            if (is_overview(page) == overviews) {
                search_page(page, topic, near, &best, &fit);
            }
        }
    }
    return best;
}

/* For a terminal: headings in bold where there is colour, and code indented rather than fenced. */
static void manual_format(Str markdown, bool colour, Text *out) {
    for (LineCursor cursor = {.rest = markdown}; next_line(&cursor);) {
        if (cursor.level && colour) {
            Str title = str_trim(str_slice(cursor.line, cursor.level, cursor.line.size));
            text_printf(out, "\x1b[1m%.*s\x1b[0m\n", STR_ARG(title));
        } else if (!cursor.is_fence) {
            text_printf(out, "%s%.*s\n", cursor.in_code ? "  " : "", STR_ARG(cursor.line));
        }
    }
}

enum { LINE_WIDTH = 100 };

static void append_topic_names(Text *out) {
    size_t line_start = out->size;
    text_add(out, "Topics:");
    for (const EmbeddedFile *page = manual_pages; page->name; page++) {
        Str name = manual_page_name(page);
        if (out->size - line_start + name.size >= LINE_WIDTH) {
            line_start = out->size;
            text_add(out, "\n       ");
        }
        text_printf(out, " %.*s", STR_ARG(name));
    }
}

static void append_topic_summaries(Text *out) {
    text_add(out, "# Topics\n\n");
    for (const EmbeddedFile *page = manual_pages; page->name; page++) {
        text_printf(out, "- `%.*s`: ", STR_ARG(manual_page_name(page)));
        manual_page_summary(page, out);
        text_char(out, '\n');
    }
    text_add(out, "\nRead one with: sonde help TOPIC\n");
}

static void append_bundled_scripts(Text *out) {
    text_add(out, "\n## In this build\n\n");
    BundledScript script;
    for (size_t i = 0; bundled_script_at(i, &script); i++) {
        text_printf(out, "- `%.*s`: %.*s\n", STR_ARG(script.name), STR_ARG(script.question));
    }
    text_add(out,
             "\nRun one with `sonde record -s NAME`, and print its source with `sonde help scripts NAME`.\n");
}

static void append_passage(Text *out, Passage passage) {
    text_append(out, passage.text);
    if (passage.text.size < passage.page->size) {
        text_printf(out, "%sThe whole page: sonde help %.*s\n",
                    str_ends_with(passage.text, STR("\n\n")) ? "" : "\n",
                    STR_ARG(manual_page_name(passage.page)));
    } else if (strcmp(passage.page->name, "scripts.md") == 0) {
        append_bundled_scripts(out);
    } else if (strcmp(passage.page->name, "help.md") == 0) {
        text_char(out, '\n');
        append_topic_names(out);
        text_char(out, '\n');
    }
}

static bool refuse_topic(Invocation *invocation, const char *topic, Suggestions *near) {
    Text topics = {0};
    append_topic_names(&topics);
    error_usage(&invocation->error, "no help on `%s`%s\n%s", topic, suggest_phrase(near), text_cstr(&topics));
    text_free(&topics);
    return false;
}

static bool compose(Invocation *invocation, const char *topic, const char *part, Text *out) {
    if (strcmp(topic, "topics") == 0) {
        append_topic_summaries(out);
        return true;
    }
    Suggestions near = suggest_for(str_from(topic));
    Passage passage = manual_find(str_from(topic), &near);
    if (!passage.page) {
        return refuse_topic(invocation, topic, &near);
    }
    if (part) {
        const EmbeddedFile *page = passage.page;
        near = suggest_for(str_from(part));
        passage = manual_find_usage(topic, part);
        passage = passage.page ? passage : manual_find_in(page, str_from(part), &near);
        passage = passage.page ? passage : manual_find(str_from(part), &near);
        BundledScript script;
        for (size_t i = 0; strcmp(page->name, "scripts.md") == 0 && bundled_script_at(i, &script); i++) {
            suggest_offer(&near, script.name);
        }
    }
    if (!passage.page) {
        return error_usage(&invocation->error, "no help on `%s %s`%s\nSee: sonde help %s", topic, part,
                           suggest_phrase(&near), topic);
    }
    append_passage(out, passage);
    return true;
}

/* `help scripts NAME`, or `help NAME.lua`. */
static bool names_script(const StringList *words, BundledScript *script) {
    if (words->count == 1) {
        return strchr(words->items[0], '.') && bundled_script_find(str_from(words->items[0]), script);
    }
    return words->count == 2 && str_starts_with(str_from(words->items[0]), STR("script")) &&
           bundled_script_find(str_from(words->items[1]), script);
}

static void show(Str markdown) {
    Text formatted = {0};
    if (console_width(CONSOLE_OUT)) {
        manual_format(markdown, console_has_colour(CONSOLE_OUT), &formatted);
        markdown = text_str(&formatted);
    }
    console_write(CONSOLE_OUT, markdown);
    text_free(&formatted);
}

/* The words are not parsed as options, since a flag is a topic too. */
int command_help(Invocation *invocation) {
    const StringList *words = &invocation->words;
    BundledScript script;
    if (names_script(words, &script)) {
        console_write(CONSOLE_OUT, script.source);
        return STATUS_DONE;
    }
    Text page = {0};
    bool found = compose(invocation, words->count ? words->items[0] : "help",
                         words->count > 1 ? words->items[1] : NULL, &page);
    show(text_str(&page));
    text_free(&page);
    return found ? STATUS_DONE : command_failed(invocation);
}
