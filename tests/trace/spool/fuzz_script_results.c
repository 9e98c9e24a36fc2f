/* The input is a list of edits, each two bytes of place and one of value, to a sound section and event. */
#include "base/arena.h"
#include "base/path.h"
#include "base/system.h"
#include "tests/support/fuzz.h"
#include "tests/trace/spool/section.h"
#include "trace/spool/script_results.h"

static void edit(void *bytes, size_t size, const uint8_t *edits, size_t edits_size) {
    for (size_t i = 0; i + 3 <= edits_size; i += 3) {
        ((uint8_t *)bytes)[(size_t)(edits[i] | edits[i + 1] << 8) % size] = edits[i + 2];
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t words[VALUE_MOST_WORDS];
    size_t event_size = event_example(words).count * sizeof *words;
    edit(words, event_size, data, size);
    ScriptEvent event = {0};
    script_event_decode(span_of(words, event_size), &event);
    script_event_free(&event);

    Section section = section_example(3, 3);
    edit(section.bytes.data, section.bytes.size, data, size);
    Text snapshot = {0};
    script_results_collect(span_of(section.bytes.data, section.bytes.size), section.root, &snapshot);

    Arena arena = {0};
    Str name = str_from(arena_printf(&arena, "sonde-fuzz-%u.sonde", system_process_id()));
    TraceWriter *writer =
        trace_writer_open(path_join(&arena, str_from(system_temporary_folder(&arena)), name), NULL);
    if (!writer) {
        abort();
    }
    const ScriptSnapshot snapshots[] = {{0, 0, span_of(snapshot.data, snapshot.size)},
                                        {0, 0, span_of(data, size)}};
    script_results_write(writer, snapshots, COUNT_OF(snapshots));
    trace_writer_abandon(writer);
    arena_free(&arena);
    text_free(&snapshot);
    text_free(&section.bytes);
    return 0;
}
