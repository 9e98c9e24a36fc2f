#include "trace/store/code_ranges.h"

/* An exiting process's stacks still run through the modules that it has just reported unloaded. */
static const int64_t linger_ns = 100000000;

/* How many ranges sort at or before this base and time. */
static size_t count_through(const CodeRanges *code, uint64_t base, int64_t time_ns) {
    size_t low = 0;
    size_t high = code->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const CodeRange *range = &code->ranges.items[middle];
        if (range->base < base || (range->base == base && range->loaded.from_ns <= time_ns)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void code_ranges_around(CodeRanges *code, uint64_t base, int64_t time_ns, CodeRange **before,
                        CodeRange **after) {
    size_t index = count_through(code, base, time_ns);
    CodeRange *items = code->ranges.items;
    *before = index > 0 && items[index - 1].base == base ? &items[index - 1] : NULL;
    *after = index < code->ranges.count && items[index].base == base ? &items[index] : NULL;
}

void code_ranges_add(CodeRanges *code, CodeRange range) {
    CodeRange *before = NULL;
    CodeRange *after = NULL;
    code_ranges_around(code, range.base, range.loaded.from_ns, &before, &after);
    if (before) {
        before->loaded.until_ns = MIN(before->loaded.until_ns, range.loaded.from_ns);
    }
    if (after) {
        range.loaded.until_ns = MIN(range.loaded.until_ns, after->loaded.from_ns);
    }
    size_t index = count_through(code, range.base, range.loaded.from_ns);
    vector_push(&code->ranges, range);
    CodeRange *place = &code->ranges.items[index];
    memmove(place + 1, place, (code->ranges.count - 1 - index) * sizeof range);
    *place = range;
    code->largest = MAX(code->largest, range.size);
}

const CodeRange *code_ranges_find(const CodeRanges *code, uint64_t address, int64_t time_ns,
                                  TimeSpan *holds) {
    const CodeRange *next = NULL;
    const CodeRange *recent = NULL;
    for (size_t i = count_through(code, address, TIME_NEVER); i > 0; i--) {
        const CodeRange *range = &code->ranges.items[i - 1];
        if (address - range->base >= code->largest) {
            break;
        }
        if (address - range->base >= range->size) {
            continue;
        }
        if (time_ns < range->loaded.from_ns) {
            holds->until_ns = MIN(holds->until_ns, range->loaded.from_ns);
            next = next && next->loaded.from_ns < range->loaded.from_ns ? next : range;
        } else if (time_ns >= range->loaded.until_ns) {
            int64_t gone_ns = MIN(range->loaded.until_ns, TIME_NEVER - linger_ns) + linger_ns;
            bool lingers = time_ns < gone_ns;
            holds->from_ns = MAX(holds->from_ns, lingers ? range->loaded.until_ns : gone_ns);
            holds->until_ns = MIN(holds->until_ns, lingers ? gone_ns : TIME_NEVER);
            recent = lingers && !recent ? range : recent;
        } else {
            holds->from_ns = MAX(holds->from_ns, range->loaded.from_ns);
            holds->until_ns = MIN(holds->until_ns, range->loaded.until_ns);
            return range;
        }
    }
    return next ? next : recent;
}
