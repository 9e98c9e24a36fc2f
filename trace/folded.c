#include "trace/folded.h"

#include "base/decode.h"
#include "base/file.h"
#include "base/units.h"

/* The format has no clock, so samples are laid end to end on one thread at the usual rate. */
#define SAMPLE_NS NS_PER_MS
#define LARGEST_TOTAL INT64_C(1000000000000)
enum { MOST_ROWS = 5000000, DEEPEST_STACK = 4096, SNIFFED_BYTES = 1 << 20 };

typedef struct {
    Str stack;
    int64_t count;
} FoldedLine;

typedef struct {
    VECTOR(FoldedLine) lines;
    int64_t total;
    size_t flawed, first_flawed;
} FoldedText;

static bool is_data(Str line) {
    return line.size && line.data[0] != '#';
}

static bool parse_line(Str line, FoldedLine *parsed) {
    size_t split = line.size;
    while (split && line.data[split - 1] != ' ' && line.data[split - 1] != '\t') {
        split--;
    }
    Str digits = str_slice(line, split, line.size);
    Str whole = str_next(&digits, '.');
    uint64_t count = 0;
    uint64_t fraction = 0;
    if (!parse_u64(whole, &count) || (digits.size && !parse_u64(digits, &fraction))) {
        return false;
    }
    parsed->stack = str_trim(str_slice(line, 0, split));
    parsed->count = (int64_t)MIN(count, (uint64_t)LARGEST_TOTAL + 1) + (digits.size && digits.data[0] >= '5');
    return parsed->stack.size;
}

bool folded_recognise(const char *path) {
    ByteSpan bytes;
    if (!file_map(path, &bytes, NULL)) {
        return false;
    }
    Text start = {0};
    decode_text_lossy((ByteSpan){bytes.data, MIN(bytes.size, (size_t)SNIFFED_BYTES)}, &start);
    file_unmap(&bytes);
    /* Looks past NULs, so that UTF-16 without a byte order mark gets the error about its encoding. */
    size_t kept = 0;
    for (size_t i = 0; i < start.size; i++) {
        start.data[kept] = start.data[i];
        kept += start.data[i] != '\0';
    }
    text_truncate(&start, kept);
    Str line = {0};
    for (Str rest = text_str(&start); rest.size && !is_data(line);) {
        line = str_trim(str_next(&rest, '\n'));
    }
    bool is_folded = is_data(line) && parse_line(line, &(FoldedLine){0});
    text_free(&start);
    return is_folded;
}

static FoldedText parse_text(Str rest) {
    FoldedText text = {0};
    for (size_t number = 1; rest.size && text.total <= LARGEST_TOTAL; number++) {
        Str line = str_trim(str_next(&rest, '\n'));
        FoldedLine parsed;
        if (!is_data(line)) {
            continue;
        }
        if (parse_line(line, &parsed)) {
            vector_push(&text.lines, parsed);
            text.total += parsed.count;
        } else if (!text.flawed++) {
            text.first_flawed = number;
        }
    }
    return text;
}

/* The "!" of `operator!=` parts nothing. */
static TraceNamedFrame parse_frame(Arena *arena, Str text) {
    Str function = text;
    Str module = str_next(&function, '!');
    bool has_module = module.size && function.size && !str_ends_with(module, STR("operator")) &&
                      !str_contains(module, STR("::")) && !str_contains(module, STR("<"));
    return (TraceNamedFrame){.module = has_module ? arena_str(arena, module) : NULL,
                             .function = arena_str(arena, has_module ? function : text)};
}

static TraceId write_stack(TraceWriter *writer, Str stack, size_t *too_deep) {
    Arena arena = {0};
    VECTOR(TraceNamedFrame) frames = {0};
    for (size_t end = stack.size, at = end; frames.count < DEEPEST_STACK; at--) {
        if (at && stack.data[at - 1] != ';') {
            continue;
        }
        if (at < end) {
            vector_push(&frames, parse_frame(&arena, str_slice(stack, at, end)));
        }
        if (!at) {
            break;
        }
        end = at - 1;
        *too_deep += frames.count == DEEPEST_STACK;
    }
    TraceId id = trace_named_stack(writer, frames.items, frames.count);
    vector_free(&frames);
    arena_free(&arena);
    return id;
}

static void write_samples(TraceWriter *writer, const FoldedText *text) {
    int64_t step = (text->total - 1) / MOST_ROWS + 1;
    TraceSample sample = {.thread = trace_thread_at(writer, trace_process_at(writer, 0, 0), 0, 0)};
    size_t too_deep = 0;
    for (size_t i = 0; i < text->lines.count; i++) {
        sample.stack = write_stack(writer, text->lines.items[i].stack, &too_deep);
        for (int64_t left = text->lines.items[i].count; left > 0; left -= step) {
            sample.weight_ns = MIN(left, step) * SAMPLE_NS;
            sample.time_ns += sample.weight_ns;
            trace_add_sample(writer, &sample);
        }
    }
    trace_add_source(writer, "samples");
    trace_set_meta(writer, "sampler", "folded");
    trace_add_note(writer, "samples", "Folded stacks have no times or threads: each count is taken as 1 ms.");
    if (step > 1) {
        trace_add_note(writer, "samples", "The counts are large, so a sample stands for up to %s of them.",
                       format_count((uint64_t)step).text);
    }
    if (too_deep) {
        trace_add_note(writer, "samples", "Stacks deeper than 4,096 frames lost their roots: %zu.", too_deep);
    }
    if (text->flawed) {
        trace_add_note(writer, "samples",
                       "Lines that are not `STACK COUNT` were left out: %zu, from line %zu on.", text->flawed,
                       text->first_flawed);
    }
}

int64_t folded_import(const char *path, TraceWriter *writer, Error *error) {
    Text file = {0};
    if (!file_read_text(path, &file, error)) {
        return -1;
    }
    FoldedText text = parse_text(text_str(&file));
    int64_t total = text.total;
    if (total > 0 && total <= LARGEST_TOTAL) {
        write_samples(writer, &text);
    } else {
        error_set(error,
                  total ? "the counts in %s pass 10^12. Divide them all by one number."
                        : "%s holds no samples. Folded stacks look like this: main;parse;read 12",
                  path);
        total = -1;
    }
    vector_free(&text.lines);
    text_free(&file);
    return total;
}
