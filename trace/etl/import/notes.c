/* What a recording looked at, and everything that it lost or that the import left out. */
#include "base/path.h"
#include "base/units.h"
#include "trace/etl/import/importer.h"

static void add_sources(const Importer *importer) {
    const uint64_t *kinds = importer->kinds;
    const uint64_t *rows = importer->rows.written;
    const struct {
        const char *name;
        bool recorded;
    } sources[] = {
        {"samples", kinds[ETL_SAMPLE]},
        {"waits", kinds[ETL_SWITCH] || kinds[ETL_SWITCH_BATCH]},
        {"file_io", kinds[ETL_FILE_OPERATION]},
        {"disk_io", kinds[ETL_DISK_END]},
        {"counters", rows[ROW_COUNTER] || kinds[ETL_COUNTER_SAMPLE] || kinds[ETL_LAST_BRANCHES]},
        {"memory", rows[ROW_MEMORY] || kinds[ETL_HARD_FAULT] || kinds[ETL_VIRTUAL_MEMORY]},
        {"exceptions", importer->has_dotnet},
        {"events", importer->has_events},
        {"network", kinds[ETL_NETWORK]},
        {"providers", true},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i].recorded) {
            trace_add_source(importer->writer, sources[i].name);
        }
    }
}

static void note_file(TraceWriter *writer, const EtlFile *file) {
    Str name = path_name(str_from(file->name));
    if (file->damaged_places) {
        trace_add_note(writer, "all",
                       "%.*s is cut or damaged: reading stopped at byte %s of %s, where %s (%u %s in all). "
                       "All the rest was read. Copy the file again if you can.",
                       STR_ARG(name), format_count(file->first_damage).text,
                       format_count(file->bytes.size).text, file->damage, file->damaged_places,
                       file->damaged_places == 1 ? "place" : "places");
    }
    if (!file->header.end_time) {
        trace_add_note(writer, "all",
                       "the session that wrote %.*s was never stopped, so its last events, its count of lost "
                       "events and some names are missing.",
                       STR_ARG(name));
    }
    if (file->header.buffers_lost) {
        trace_add_note(
            writer, "all",
            "Windows lost %s whole buffers of %.*s. Record with more buffers, or to a faster disk.",
            format_count(file->header.buffers_lost).text, STR_ARG(name));
    } else if (file->buffers_after_loss && !file->header.events_lost) {
        trace_add_note(
            writer, "all",
            "Windows lost events at %s places in %.*s. Record with more buffers, or to a faster disk.",
            format_count(file->buffers_after_loss).text, STR_ARG(name));
    }
    if (file->wrapped) {
        trace_add_note(writer, "all",
                       "%.*s is a circular file that has gone round: its oldest events were overwritten.",
                       STR_ARG(name));
    }
}

static void note_count(const Importer *importer, const char *source, uint64_t count, const char *what) {
    if (count) {
        trace_add_note(importer->writer, source, "%s: %s.", what, format_count(count).text);
    }
}

static void note_choices(Importer *importer) {
    const EtlImportOptions *options = importer->options;
    Text *text = &importer->text;
    text_truncate(text, 0);
    for (size_t i = 0; i < options->processes.count; i++) {
        text_printf(text, " --process %s", options->processes.items[i]);
    }
    if (options->from_ns) {
        text_printf(text, " --from %s", format_duration(options->from_ns).text);
    }
    if (options->to_ns) {
        text_printf(text, " --to %s", format_duration(options->to_ns).text);
    }
    if (text->size && !options->zero_ns) {
        trace_add_note(importer->writer, "all", "only part of the recording was imported:%s", text->data);
    }
}

static void note_schemaless_events(const Importer *importer) {
    const StrMap *providers = &importer->schemaless_providers;
    const StrMapEntry *commonest = NULL;
    for (size_t i = 0; i < providers->capacity; i++) {
        const StrMapEntry *entry = &providers->entries[i];
        commonest = entry->key.data && (!commonest || entry->value > commonest->value) ? entry : commonest;
    }
    if (commonest) {
        trace_add_note(importer->writer, "events",
                       "%s with no schema, %s from %s, kept only as `$bytes`. To decode them, %sgive the "
                       "provider's .man file, DLL or EXE to `sonde import --manifest FILE`.",
                       format_counted(importer->schemaless_events, "event").text,
                       providers->count > 1 ? "mostly" : "all", commonest->key.data,
                       importer->options->zero_ns ? "record with --keep-etl and " : "");
    }
}

uint64_t import_write_notes(Importer *importer) {
    add_sources(importer);
    uint64_t lost_events = 0;
    for (size_t i = 0; i < importer->file_count; i++) {
        note_file(importer->writer, &importer->files[i]);
        lost_events += importer->files[i].header.events_lost;
    }
    trace_add_lost_events(importer->writer, lost_events);
    note_choices(importer);
    note_count(importer, "all", importer->short_records, "records left out as too short for their kind");
    note_count(importer, "all", importer->undefined_stack_keys,
               "halves of stacks that the recording refers to but does not hold");
    note_count(importer, "samples", importer->joiner.samples_without_stack,
               "samples that came without a stack, and so have no callers");
    note_count(importer, "waits", importer->switch_gaps,
               "places where context switches are missing, which makes some waits too long");
    note_count(importer, "events", importer->unread_events, "events with fields that could not be read");
    note_schemaless_events(importer);
    note_count(importer, "counters", importer->kinds[ETL_COUNTER_CORRUPTION],
               "times that other software disturbed the hardware counters");
    if (importer->kinds[ETL_SWITCH] + importer->kinds[ETL_SWITCH_BATCH] && !importer->kinds[ETL_READY]) {
        trace_add_note(importer->writer, "waits",
                       "the recording has no ready events, so a wait includes its time in line for a CPU "
                       "and has no waker.");
    }
    return lost_events;
}
