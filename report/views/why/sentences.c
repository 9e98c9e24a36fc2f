#include "report/views/why/sentences.h"

#include "base/json_reader.h"
#include "base/path.h"
#include "base/units.h"
#include "report/table/shorten.h"

enum { LONGEST_VALUE = 70, MOST_ARGUMENTS = 3, MOST_VALUES_TOLD = 3 };
#define PARTLY_PROBED 0.5
#define ONE_LINE 0.9 /* of a function's time */

typedef struct {
    Text text;
    Arena *arena;
} Sentence;

const char *finding_kind_name(FindingKind kind) {
    static const char *const names[] = {[FINDING_VALUE] = "value",
                                        [FINDING_REPEAT] = "repeated",
                                        [FINDING_GROWTH] = "growth",
                                        [FINDING_LOCK] = "lock",
                                        [FINDING_WAIT] = "wait",
                                        [FINDING_EXCEPTIONS] = "exceptions",
                                        [FINDING_REOPENING] = "io",
                                        [FINDING_SMALL_IO] = "io",
                                        [FINDING_RECOMPILING] = "repeated",
                                        [FINDING_FILES] = "io",
                                        [FINDING_COLLECTIONS] = "allocation",
                                        [FINDING_HOT] = "hot",
                                        [FINDING_ALLOCATION] = "allocation"};
    return names[kind];
}

static const char *name_of(Sentence *out, const char *function) {
    return function ? shorten_name(out->arena, function) : "The program";
}

static Formatted count_of(int64_t count) {
    return format_count((uint64_t)count);
}

static void append_value(Sentence *out, Str json) {
    const char *plain = json_plain(out->arena, json), *quote = json_is_string(json) ? "'" : "";
    shorten_texts(out->arena, &plain, 1, LONGEST_VALUE);
    text_printf(&out->text, "%s%s%s", quote, plain, quote);
}

static void append_line(Sentence *out, const char *before, const CatalogFrame *frame, const char *after) {
    if (frame && frame->file && frame->line) {
        text_printf(&out->text, "%s%.*s:%u%s", before, STR_ARG(path_name(str_from(frame->file))), frame->line,
                    after);
    }
}

/* "parse (json.c:12, from load)" */
static void append_place(Sentence *out, Place place) {
    text_add(&out->text, name_of(out, place.frame ? place.frame->function->label : NULL));
    size_t bare = out->text.size;
    append_line(out, " (", place.frame, "");
    if (place.caller) {
        text_printf(&out->text, "%sfrom %s", out->text.size > bare ? ", " : " (",
                    name_of(out, place.caller->label));
    }
    text_add(&out->text, out->text.size > bare ? ")" : "");
}

static void tell_value(Sentence *out, const Finding *finding) {
    text_printf(&out->text, "%s spends %.0f%% of its time on the %s of %s calls where %s %s ",
                name_of(out, finding->function), 100 * finding->share, count_of(finding->calls).text,
                count_of(finding->of_calls).text, finding->field,
                finding->comparison == VALUES_BEGIN ? "begins with"
                : finding->comparison == VALUES_END ? "ends with"
                                                    : "is");
    for (size_t i = 0; i < MIN(finding->value_count, (size_t)MOST_VALUES_TOLD); i++) {
        text_add(&out->text, i ? " or " : "");
        append_value(out, str_from(finding->values[i]));
    }
    if (finding->value_count > MOST_VALUES_TOLD) {
        text_printf(&out->text, " or %s",
                    format_counted(finding->value_count - MOST_VALUES_TOLD, "other").text);
    }
    text_add(&out->text, finding->comparison == VALUES_AT_LEAST  ? " or more"
                         : finding->comparison == VALUES_AT_MOST ? " or less"
                                                                 : "");
    if (finding->twin_field) {
        text_printf(&out->text, " (and %s is ", finding->twin_field);
        append_value(out, str_from(finding->twin_value));
        text_char(&out->text, ')');
    }
    text_printf(&out->text, ": %s each, against %s%s", format_duration(finding->slow_ns).text,
                format_duration(finding->usual_ns).text,
                finding->chance < 1 ? "" : " (too few calls to rule out chance)");
}

static void tell_repeat(Sentence *out, const Finding *finding) {
    text_printf(&out->text, "%s repeats itself: %s of %s calls have the arguments%s of an earlier one",
                name_of(out, finding->function), count_of(finding->calls).text,
                count_of(finding->of_calls).text, finding->results ? " and result" : "");
    Str arguments = str_from(finding->values[0]), key, value;
    for (int i = 0; i < MOST_ARGUMENTS && json_next_member(&arguments, &key, &value); i++) {
        text_printf(&out->text, "%s%s=",
                    i                       ? " "
                    : finding->distinct > 1 ? ", such as "
                                            : ", always ",
                    json_plain(out->arena, key));
        append_value(out, value);
    }
    text_printf(&out->text, "; a cache of %s would spare them%s",
                format_counted((uint64_t)finding->distinct, "result").text,
                finding->results > 1 ? "" : ", unless they have other effects");
}

static void tell_growth(Sentence *out, const Finding *finding) {
    text_printf(&out->text, "%s's time grows as %s%s to the power %.1f: %s at %s, and %s at the worst, %s",
                name_of(out, finding->function), finding->is_text ? "the length of " : "",
                finding->field ? finding->field : "the number of its calls so far", finding->exponent,
                format_duration(finding->usual_ns).text, count_of((int64_t)finding->smallest).text,
                format_duration(finding->slow_ns).text, count_of((int64_t)finding->largest).text);
    if (finding->accumulates) {
        text_printf(&out->text, "; %sso the total is %s",
                    finding->field ? "that size rises from call to call, " : "",
                    finding->exponent < 1.5 ? "quadratic" : "worse than quadratic");
    }
}

static void append_waits(Sentence *out, const Finding *finding) {
    if (finding->of_calls > 1) {
        text_printf(&out->text, " %s times", count_of(finding->of_calls).text);
    }
}

static void tell_lock(Sentence *out, const Finding *finding) {
    static const char *const doings[] = {[HOLDER_RUNS] = "runs",
                                         [HOLDER_SLEEPS] = "sleeps",
                                         [HOLDER_DOES_IO] = "does I/O",
                                         [HOLDER_WAITS] = "waits"};
    const LockFacts *lock = &finding->lock;
    append_place(out, finding->place);
    if (finding->is_waiting) {
        text_add(&out->text, " waits");
        append_waits(out, finding);
    }
    text_add(&out->text, finding->is_waiting ? " for " : " spends its time taking ");
    if (lock->object) {
        text_printf(&out->text, "the %s %s", lock->kind, lock->object);
    } else {
        text_add(&out->text, "a lock");
    }
    if (!finding->other.frame || !(finding->is_waiting || lock->holder_is_known)) {
        return;
    }
    text_add(&out->text, !lock->holder_is_known ? "; its likely holder, which ran meanwhile, is "
                         : lock->object         ? ", held by "
                                                : " held by ");
    append_place(out, (Place){finding->other.frame, NULL});
    if (lock->meanwhile.frame) {
        text_printf(&out->text, ", which meanwhile %s", doings[lock->holder_does]);
        if (lock->meanwhile.frame->function == finding->other.frame->function &&
            lock->meanwhile.frame->line) {
            append_line(out, " at ", lock->meanwhile.frame, "");
        } else {
            text_add(&out->text, lock->holder_does == HOLDER_RUNS ? " " : " in ");
            bool is_direct = lock->meanwhile.caller == finding->other.frame->function;
            append_place(out, (Place){lock->meanwhile.frame, is_direct ? NULL : lock->meanwhile.caller});
        }
    }
}

static void tell_operations(Sentence *out, const Finding *finding) {
    append_place(out, finding->place);
    if (finding->kind == FINDING_RECOMPILING && !finding->value_count) {
        text_add(&out->text,
                 " spends its time compiling a std::regex, which could be kept if its pattern repeats");
        return;
    }
    if (finding->kind != FINDING_SMALL_IO) {
        text_printf(&out->text, " %s again and again: ",
                    finding->is_lookup                   ? "looks up the same file"
                    : finding->kind == FINDING_REOPENING ? "opens the same file"
                                                         : "compiles the same regular expression");
        append_value(out, str_from(finding->values[0]));
        text_printf(&out->text, ", seen %s times", count_of(finding->calls).text);
        if (finding->distinct > 1) {
            text_printf(&out->text, ", and %s likewise",
                        format_counted((uint64_t)finding->distinct - 1, "other").text);
        }
        return;
    }
    text_printf(&out->text, " %s in tiny pieces: %s calls seen, of %s on average",
                finding->is_writing ? "writes" : "reads", count_of(finding->of_calls).text,
                format_counted((uint64_t)(finding->largest + 0.5), "byte").text);
    if (finding->value_count) {
        text_add(&out->text, ", mostly on ");
        append_value(out, str_from(finding->values[0]));
    }
}

static void tell_place(Sentence *out, const Finding *finding) {
    bool is_shared = finding->caller_count > 1;
    append_place(out, (Place){finding->place.frame, is_shared ? NULL : finding->place.caller});
    text_add(&out->text, finding->kind == FINDING_FILES ? " spends its time on files"
                         : finding->is_waiting          ? " waits"
                                                        : " is plain hot code");
    append_waits(out, finding);
    text_add(&out->text, finding->place.frame ? "" : ", with stacks that show none of its own code");
    for (size_t i = 0; i < finding->line_count && finding->lines[0].share < ONE_LINE; i++) {
        text_printf(&out->text, "%s %u (%.0f%%)",
                    i                         ? ","
                    : finding->line_count > 1 ? ", at lines"
                                              : ", at line",
                    finding->lines[i].line, 100 * finding->lines[i].share);
    }
    if (finding->inside) {
        text_printf(&out->text, ", mostly in %s", name_of(out, finding->inside));
    }
    for (size_t i = 0; is_shared && i < finding->caller_count; i++) {
        text_printf(&out->text, "%s %s (%.0f%%)", i ? "," : "; its callers are",
                    name_of(out, finding->callers[i].function->label), 100 * finding->callers[i].share);
    }
}

static void tell(Sentence *out, const Finding *finding) {
    switch (finding->kind) {
    case FINDING_VALUE:
        tell_value(out, finding);
        break;
    case FINDING_REPEAT:
        tell_repeat(out, finding);
        break;
    case FINDING_GROWTH:
        tell_growth(out, finding);
        break;
    case FINDING_LOCK:
        tell_lock(out, finding);
        break;
    case FINDING_REOPENING:
    case FINDING_SMALL_IO:
    case FINDING_RECOMPILING:
        tell_operations(out, finding);
        break;
    case FINDING_EXCEPTIONS:
    case FINDING_ALLOCATION:
        text_add(&out->text, finding->kind == FINDING_EXCEPTIONS
                                 ? "Exceptions are thrown and unwound, mostly in "
                                 : "Memory is allocated and freed, mostly in ");
        append_place(out, finding->place);
        if (finding->inside && finding->kind == FINDING_ALLOCATION) {
            text_printf(&out->text, ", by way of %s", name_of(out, finding->inside));
        }
        if (finding->other.frame) {
            text_add(&out->text, ", then in ");
            append_place(out, finding->other);
        }
        break;
    case FINDING_COLLECTIONS:
        text_printf(&out->text, ".NET's garbage collector stops the program for %s",
                    format_counted((uint64_t)finding->of_calls, "collection").text);
        break;
    case FINDING_FILES:
    case FINDING_WAIT:
    case FINDING_HOT:
        tell_place(out, finding);
    }
}

const char *finding_sentence(Arena *arena, const Finding *finding) {
    Sentence out = {.arena = arena};
    tell(&out, finding);
    text_char(&out.text, '.');
    if (finding->kind <= FINDING_GROWTH && finding->place.frame) {
        text_add(&out.text, " The time is in ");
        append_place(&out, finding->place);
        if (finding->coverage < PARTLY_PROBED) {
            text_printf(&out.text, "; the probe saw %.0f%% of it", MAX(100 * finding->coverage, 1));
        }
        text_char(&out.text, '.');
    }
    if (finding->is_off_path) {
        text_add(&out.text, " It is off the critical path, so a fix may not end the run sooner.");
    }
    for (size_t i = 0; i < finding->angle_count; i++) {
        text_add(&out.text, " Also: ");
        tell(&out, finding->angles[i]);
        text_char(&out.text, '.');
    }
    const char *sentence = arena_str(arena, text_str(&out.text));
    text_free(&out.text);
    return sentence;
}
