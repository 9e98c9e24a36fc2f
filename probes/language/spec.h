/* spec.h: a probe as the user wrote it, [MODULE!]FUNCTION [{ CAPTURE, ... }] [if CONDITION], checked for
 * syntax only. probes/compile/resolve.h finds its functions, and probes/compile/compile.h gives its
 * expressions their meaning. */
#ifndef PROBES_LANGUAGE_SPEC_H
#define PROBES_LANGUAGE_SPEC_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

typedef struct Expression Expression;

typedef enum { CAPTURE_EXPRESSION, CAPTURE_ARGS, CAPTURE_STACK, CAPTURE_LOCALS } CaptureKind;

typedef struct {
    CaptureKind kind;
    Str key;  /* its NAME, else its text */
    Str text; /* part of the spec's text */
    const Expression *expression;
} Capture;

/* Every Str but `pattern` points into `text`. */
typedef struct {
    const char *text;
    Str module;   /* empty if none was named */
    Str function; /* as typed, with any (TYPES) */
    Str pattern;  /* `function` without its spaces */
    bool is_address;
    uint32_t rva; /* if is_address */
    /* A place inside a function: FUNCTION+0xOFFSET, whose `function` is the name alone, FILE:LINE, or the
     * span FILE:LINE-LINE. */
    bool is_inside;
    uint32_t offset;
    Str file;                 /* empty unless it is a line */
    uint32_t line, last_line; /* the second is 0 unless it is a span */
    const Capture *captures;
    size_t capture_count;
    const Expression *condition; /* NULL if there is none */
} ProbeSpec;

typedef VECTOR(const ProbeSpec *) ProbeSpecList;

enum { PROBE_LONGEST_TEXT = 8192, PROBE_MOST_CAPTURES = 64 };

/* Specs live in the arena, with their own copy of the text. A mistake is a usage error with a caret. */
const ProbeSpec *probe_parse(Arena *arena, Str text, Error *error);
/* Appends the probes of a file's text: one a line, or over several lines inside braces. Blank lines and
 * those that start with # or // are skipped. Text with no probe in it is an error. */
bool probe_parse_lines(Arena *arena, Str text, ProbeSpecList *specs, Error *error);

/* `name` is a module's file name or path. */
bool probe_applies_to(const ProbeSpec *spec, Str name, bool is_windows_own);
/* The rule behind it: case does not count, the extension may be left out, and wildcards work. */
bool probe_module_matches(Str pattern, Str name);

/* Sets a usage error: the message, then the probe with a caret under `place`, a part of its text. */
bool probe_error(const ProbeSpec *spec, Str place, Error *error, const char *format, ...) PRINTF_LIKE(4, 5);

#endif
