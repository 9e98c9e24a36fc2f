#include "trace/folded.h"

#include "base/decode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

#include <math.h>

#define COUNT_KEY "sampler.count_ns"
#define LARGEST_WEIGHT 1e18L
#define WHAT_IS_READ                                                                                         \
    "\n`import` reads .etl files, zips of them, and folded stacks such as: main;parse;read 12"
/* Up to this total, each count gets a row of its own. */
#define MOST_ROWS 100000
enum { DEEPEST_STACK = 4096, SNIFFED_BYTES = 1 << 20 };

/* A long double holds every whole count exactly, which a double would not. */
typedef struct {
    Str stack;
    long double count;
} FoldedLine;

typedef struct {
    VECTOR(FoldedLine) lines;
    long double total, least; /* the least that is not 0 */
    size_t flawed, first_flawed;
    bool starts_well; /* the first line that is no comment has the form */
} FoldedText;

static bool is_data(Str line) {
    return line.size && line.data[0] != '#' && !str_starts_with(line, STR("//"));
}

/* 12, 0.4, .4 or 1.5e9. The text goes on to a line's end or a NUL, where strtold() stops. */
static bool parse_count(Str word, long double *count) {
    if (!word.size || !strchr("0123456789.", word.data[0]) ||
        strspn(word.data, "0123456789.eE+-") < word.size) {
        return false;
    }
    char *end = NULL;
    *count = strtold(word.data, &end);
    return end == word.data + word.size;
}

static bool parse_line(Str line, FoldedLine *parsed) {
    size_t split = line.size;
    while (split && line.data[split - 1] != ' ' && line.data[split - 1] != '\t') {
        split--;
    }
    parsed->stack = str_trim(str_slice(line, 0, split));
    return parsed->stack.size && parse_count(str_slice(line, split, line.size), &parsed->count);
}

static FoldedText parse_text(Str rest) {
    FoldedText text = {.least = LARGEST_WEIGHT};
    for (size_t number = 1; rest.size; number++) {
        Str line = str_trim(str_next(&rest, '\n'));
        FoldedLine parsed;
        if (!is_data(line)) {
            continue;
        }
        if (parse_line(line, &parsed)) {
            text.starts_well |= !text.flawed;
            vector_push(&text.lines, parsed);
            text.total += parsed.count;
            text.least = parsed.count > 0 ? MIN(text.least, parsed.count) : text.least;
        } else if (!text.flawed++) {
            text.first_flawed = number;
        }
    }
    return text;
}

/* What a file is that holds no text at all; NULL if that cannot be told from its first bytes. */
static const char *describe_binary(ByteSpan bytes) {
    Str start = {(const char *)bytes.data, bytes.size};
    return !bytes.size                                    ? "it is empty."
           : str_starts_with(start, STR("SQLite format")) ? "it is a trace already, or another database."
           : str_starts_with(start, STR("\x1F\x8B"))      ? "it is compressed with gzip. Unpack it first."
                                                          : NULL;
}

bool folded_recognise(const char *path, Error *error) {
    ByteSpan bytes;
    if (!file_map(path, &bytes, error)) {
        return false;
    }
    const char *binary = describe_binary(bytes);
    Text start = {0};
    decode_text_lossy((ByteSpan){bytes.data, MIN(bytes.size, (size_t)SNIFFED_BYTES)}, &start);
    file_unmap(&bytes);
    /* Looks past NULs, so that UTF-16 without a byte order mark gets the error about its encoding. */
    size_t kept = 0;
    for (size_t i = 0; i < start.size; i++) {
        start.data[kept] = start.data[i];
        kept += start.data[i] != '\0';
    }
    bool has_nuls = kept < start.size;
    text_truncate(&start, kept);
    FoldedText text = parse_text(text_str(&start));
    bool is_folded = !binary && (text.starts_well || text.lines.count >= text.flawed);
    vector_free(&text.lines);
    text_free(&start);
    if (!is_folded && (binary || has_nuls)) {
        return error_set(error, "cannot import %s: %s" WHAT_IS_READ, path,
                         binary ? binary : "it is a binary file, of a kind that Sonde does not know.");
    }
    return is_folded ||
           error_set(error, "cannot import %s: line %zu is not a stack, a space and a count." WHAT_IS_READ,
                     path, text.first_flawed);
}

static bool is_image_name(Str name) {
    static const char *const extensions[] = {".dll", ".exe", ".sys", ".pyd", ".node", ".so"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (str_equal_nocase(path_extension(name), str_from(extensions[i]))) {
            return true;
        }
    }
    return false;
}

/* Whether the "!" between these two parts a module from a function. It is also found in names: operator!=,
 * .NET's type parameters as in List`1.Add(!0), and the functions of Ruby and Julia, as in push!(x). */
static bool is_module_and_function(Str before, Str after) {
    int open_brackets = 0;
    bool is_code = str_contains(before, STR("::")) || str_ends_with(before, STR("operator")) ||
                   str_ends_with(before, STR(" "));
    for (size_t i = 0; i < before.size; i++) {
        open_brackets += (strchr("([{", before.data[i]) != NULL) - (strchr(")]}", before.data[i]) != NULL);
        is_code |= strchr("<`#", before.data[i]) != NULL;
    }
    if (!before.size || !after.size || open_brackets) {
        return false;
    }
    bool goes_on = strchr(" =!#(", after.data[0]) || str_starts_with(after, STR("_["));
    return is_image_name(before) || (!is_code && (!goes_on || str_starts_with(after, STR("(anonymous"))));
}

static TraceNamedFrame parse_frame(Arena *arena, Str text) {
    Str function = text;
    Str module = str_next(&function, '!');
    bool has_module = is_module_and_function(module, function);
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

/* 1 ms, the usual time between samples, unless weights would then overflow or lose a small count's digits. */
static int64_t choose_count_ns(const FoldedText *text) {
    const int64_t step = 1000;
    int64_t count_ns = NS_PER_MS;
    while (count_ns > 1 && text->total * count_ns > LARGEST_WEIGHT) {
        count_ns /= step;
    }
    while (text->least * count_ns < step && MAX(text->total, 1) * count_ns * step <= LARGEST_WEIGHT) {
        count_ns *= step;
    }
    return count_ns;
}

static void write_samples(TraceWriter *writer, const FoldedText *text) {
    int64_t count_ns = choose_count_ns(text);
    TraceSample sample = {.thread = trace_thread_at(writer, trace_process_at(writer, 0, 0), 0, 0)};
    size_t too_deep = 0;
    for (size_t i = 0; i < text->lines.count; i++) {
        const FoldedLine *line = &text->lines.items[i];
        sample.stack = write_stack(writer, line->stack, &too_deep);
        int64_t left_ns = llroundl(line->count * count_ns);
        for (int64_t rows = text->total > MOST_ROWS ? 1 : llroundl(line->count); left_ns > 0; rows--) {
            sample.weight_ns = rows > 1 ? count_ns : left_ns;
            sample.time_ns += sample.weight_ns;
            left_ns -= sample.weight_ns;
            trace_add_sample(writer, &sample);
        }
    }
    trace_add_source(writer, "samples");
    trace_set_meta(writer, "sampler", "folded");
    trace_set_meta_number(writer, COUNT_KEY, count_ns);
    trace_add_note(writer, "samples", "Folded stacks have no times or threads: each count is taken as %s.",
                   count_ns == NS_PER_MS ? "1 ms" : format_duration(count_ns).text);
    if (text->total > MOST_ROWS) {
        trace_add_note(
            writer, "samples",
            "The counts are large, so in SQL a row of `samples` stands for a whole line: sum `weight_ns`.");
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
    bool is_usable = text.total > 0 && text.total <= LARGEST_WEIGHT;
    if (is_usable) {
        write_samples(writer, &text);
    } else {
        error_set(error,
                  text.total > 0 ? "the counts in %s pass 10^18. Divide them all by one number."
                                 : "%s holds no samples. Folded stacks look like this: main;parse;read 12",
                  path);
    }
    vector_free(&text.lines);
    text_free(&file);
    return is_usable ? MAX(llroundl(text.total), 1) : -1;
}

int64_t folded_count_ns(Trace *trace) {
    bool is_folded = str_equal(str_from(trace_meta(trace, "sampler")), STR("folded"));
    return is_folded ? MAX(amount_within_bounds(trace_meta_number(trace, COUNT_KEY, NS_PER_MS)), 1) : 0;
}
