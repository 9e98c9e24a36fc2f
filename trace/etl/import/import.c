/* The two passes of an import, and which handler each kind of record goes to. */
#include "base/units.h"
#include "trace/etl/import/importer.h"
#include "trace/etl/read/walk.h"

enum { RECORDS_PER_PROGRESS = 1 << 16 };

static const struct {
    RecordHandler *survey, *convert;
} handlers[ETL_KIND_COUNT] = {
    [ETL_PROCESS] = {survey_process, NULL},
    [ETL_THREAD] = {survey_thread, convert_thread},
    [ETL_IMAGE] = {survey_image, NULL},
    [ETL_METHOD] = {survey_method, NULL},
    [ETL_FILE_NAME] = {survey_file_name, convert_file_name},
    [ETL_THREAD_NAME] = {survey_thread_name, NULL},
    [ETL_IMAGE_STAMP] = {survey_image_stamp, NULL},
    [ETL_IMAGE_PDB] = {survey_image_pdb, NULL},
    [ETL_IMAGE_VERSION] = {survey_image_version, NULL},
    [ETL_ASSEMBLY_MODULE] = {survey_assembly_module, NULL},
    [ETL_MACHINE_CPU] = {survey_machine_cpu, NULL},
    [ETL_MACHINE_MODEL] = {survey_machine_model, NULL},
    [ETL_MACHINE_BUILD] = {survey_machine_build, NULL},
    [ETL_SYSTEM_PATHS] = {survey_system_paths, NULL},
    [ETL_VOLUME] = {survey_volume, NULL},
    [ETL_SAMPLE] = {NULL, convert_sample},
    [ETL_COUNTER_SAMPLE] = {NULL, convert_counter_sample},
    [ETL_INTERVAL] = {survey_interval, convert_interval},
    [ETL_COUNTER_NAMES] = {survey_counter_names, NULL},
    [ETL_LAST_BRANCHES] = {NULL, convert_last_branches},
    [ETL_STACK] = {survey_stack, convert_stack},
    [ETL_STACK_KEY] = {survey_stack, convert_stack_key},
    [ETL_STACK_DEFINITION] = {survey_stack_definition, convert_stack_definition},
    [ETL_MANAGED_STACK] = {NULL, convert_managed_stack},
    [ETL_SWITCH] = {NULL, convert_switch},
    [ETL_SWITCH_BATCH] = {survey_switch_batch, NULL},
    [ETL_READY] = {NULL, convert_ready},
    [ETL_FILE_OPERATION] = {survey_file_event, convert_file_operation},
    [ETL_FILE_OPERATION_END] = {survey_file_event, convert_file_result},
    [ETL_DISK_START] = {NULL, convert_disk_start},
    [ETL_DISK_END] = {NULL, convert_disk_end},
    [ETL_HARD_FAULT] = {NULL, convert_hard_fault},
    [ETL_VIRTUAL_MEMORY] = {NULL, convert_virtual_memory},
    [ETL_PROCESS_MEMORY] = {NULL, convert_process_memory},
    [ETL_WORKING_SETS] = {NULL, convert_working_sets},
    [ETL_MACHINE_MEMORY] = {NULL, convert_machine_memory},
    [ETL_EXCEPTION] = {NULL, convert_exception},
};

/* Kernel-Process repeats what the kernel's own session says, with less in it. */
static bool is_second_report(const Importer *importer, const EtlRecord *record, EtlKind kind) {
    return (kind == ETL_PROCESS || kind == ETL_THREAD || kind == ETL_IMAGE) &&
           record->form == ETL_FORM_EVENT && importer->has_classic[kind];
}

static void survey_record(Importer *importer, const EtlRecord *record, EtlKind kind) {
    importer->kinds[kind]++;
    importer->last_ns = MAX(importer->last_ns, record->time_ns);
    provider_counts_add(&importer->providers, record, kind);
    schema_catalog_learn(importer->schemas, record, kind);
    importer->has_classic[kind] |= record->form != ETL_FORM_EVENT;
    if (handlers[kind].survey && !is_second_report(importer, record, kind) &&
        !handlers[kind].survey(importer, record)) {
        importer->short_records++;
    }
    if (record->form == ETL_FORM_EVENT) {
        unsigned pointer_size = 0;
        importer->has_stacks |= kind == ETL_MANAGED_STACK || import_carried_stack(record, &pointer_size).size;
        importer->has_dotnet |= etl_is_dotnet_runtime(record);
    }
    if (import_is_event(record, kind)) {
        survey_event(importer, record, kind);
    } else if (kind == ETL_FILE_OPERATION) {
        survey_thread_owner(importer, record->pid, record->tid, record->time_ns);
    }
}

static void convert_record(Importer *importer, const EtlRecord *record, EtlKind kind) {
    importer->now_ns = record->time_ns;
    if (importer->kinds[ETL_SWITCH_BATCH]) {
        wait_import_catch_up(importer, record->time_ns);
    }
    if (importer->kinds[ETL_MANAGED_STACK] && kind != ETL_MANAGED_STACK && etl_is_dotnet_runtime(record)) {
        import_expect_managed_stack(importer, record);
    }
    /* The survey has counted the short ones of the kinds that it reads. */
    if (handlers[kind].convert && !handlers[kind].convert(importer, record) && !handlers[kind].survey) {
        importer->short_records++;
    }
    if (import_is_event(record, kind)) {
        convert_event(importer, record, kind);
    }
    if (record->items.size) {
        convert_carried_stack(importer, record);
    }
}

/* Progress runs from `done` for `share` of the whole. */
static void walk_records(Importer *importer, void (*visit)(Importer *, const EtlRecord *, EtlKind),
                         double done, double share) {
    const EtlImportOptions *options = importer->options;
    EtlWalk *walk = etl_walk_start(importer->files, importer->file_count);
    size_t count = 0;
    for (const EtlRecord *record; (record = etl_walk_next(walk));) {
        EtlKind kind = etl_kind(record);
        visit(importer, record, kind);
        if (handlers[kind].convert || record->items.size || etl_is_dotnet_runtime(record) ||
            import_is_event(record, kind)) {
            etl_walk_mark(walk);
        }
        if (++count % RECORDS_PER_PROGRESS == 0 && options->progress) {
            options->progress(options->context, done + share * etl_walk_progress(walk));
        }
    }
    etl_walk_free(walk);
}

static int64_t start_after_ns(const EtlFile *file, const EtlFile *other) {
    const int64_t limit = INT64_C(1) << 53;
    if (file->header.clock == other->header.clock && file->tick_scale == other->tick_scale) {
        return etl_duration_ns(file, (int64_t)(file->first_tick - other->first_tick));
    }
    int64_t units = (int64_t)(file->header.start_time - other->header.start_time);
    return MAX(MIN(units, limit), -limit) * 100;
}

/* Puts the files on one axis, and returns the one that starts first. */
static const EtlFile *align_clocks(Importer *importer, Error *error) {
    const EtlFile *earliest = importer->files;
    for (size_t i = 1; i < importer->file_count; i++) {
        earliest = start_after_ns(&importer->files[i], earliest) < 0 ? &importer->files[i] : earliest;
    }
    int64_t zero_ns = importer->options->zero_ns;
    for (EtlFile *file = importer->files; file < importer->files + importer->file_count; file++) {
        if (zero_ns && file->header.clock != ETL_CLOCK_COUNTER) {
            error_set(error,
                      "%s does not use the performance counter as its clock, so it cannot join this "
                      "recording.\nRead it alone with `sonde import`.",
                      file->name);
            return NULL;
        }
        __uint128_t counter_ns =
            zero_ns ? (__uint128_t)file->first_tick * NS_PER_SECOND / file->header.frequency : 0;
        file->origin_ns =
            zero_ns ? (int64_t)MIN(counter_ns, INT64_MAX / 4) - zero_ns : start_after_ns(file, earliest);
    }
    return earliest;
}

static bool survey(Importer *importer, Error *error) {
    const StringList *manifests = &importer->options->manifests;
    for (size_t i = 0; i < manifests->count; i++) {
        if (!schema_catalog_add_file(importer->schemas, manifests->items[i], error)) {
            return false;
        }
    }
    TraceId known_before = trace_process_count(importer->writer);
    if (importer->options->zero_ns) {
        dos_paths_add_local_volumes(&importer->paths);
    }
    walk_records(importer, survey_record, 0, 0.2);
    if (!importer->options->zero_ns && importer->from_ns > importer->last_ns) {
        return error_set(error, "%s ends after %s, before --from.\nGive an earlier time.",
                         importer->files->name, format_duration(importer->last_ns).text);
    }
    import_name_processes(importer);
    if (!import_choose_processes(importer, known_before, error)) {
        return false;
    }
    import_load_code(importer);
    import_index_holds(importer);
    return later_seal(&importer->stack_keys, error) && wait_import_start(importer, error) &&
           io_import_start(importer, error);
}

/* Copies of the files with only the buffers that the survey found events in. Rundowns fill many others.
 * Damage that is met again goes to the copies, and so counts once. */
static EtlFile *files_to_convert(Importer *importer) {
    EtlFile *files = arena_copy(&importer->arena, importer->files, importer->file_count * sizeof *files);
    for (size_t i = 0; i < importer->file_count; i++) {
        const EtlFile *whole = &importer->files[i];
        files[i].buffers.items = ARENA_ARRAY(&importer->arena, EtlBuffer, whole->buffers.count);
        files[i].buffers.count = 0;
        for (size_t buffer = 0; buffer < whole->buffers.count; buffer++) {
            if (whole->buffers.items[buffer].marked) {
                files[i].buffers.items[files[i].buffers.count++] = whole->buffers.items[buffer];
            }
        }
    }
    return files;
}

static void convert(Importer *importer) {
    EtlFile *files = importer->files;
    importer->files = files_to_convert(importer);
    walk_records(importer, convert_record, 0.2, 0.8);
    importer->files = files;
    wait_import_finish(importer);
    io_import_finish(importer);
    row_queue_finish(&importer->rows);
    sample_import_finish(importer);
    provider_counts_write(&importer->providers, importer->writer);
}

static void free_importer(Importer *importer) {
    code_survey_free(importer->code);
    sample_import_free(importer->samples);
    wait_import_free(importer->waits);
    io_import_free(importer->io);
    joiner_free(&importer->joiner);
    later_free(&importer->stack_keys);
    provider_counts_free(&importer->providers);
    schema_catalog_free(importer->schemas);
    str_map_free(&importer->schemaless_providers);
    int_map_free(&importer->event_texts);
    dos_paths_free(&importer->paths);
    vector_free(&importer->holds);
    vector_free(&importer->threads);
    vector_free(&importer->processes);
    text_free(&importer->text);
    arena_free(&importer->arena);
}

bool etl_import_files(TraceWriter *writer, EtlFile *files, size_t count, const EtlImportOptions *options,
                      EtlImportTotals *totals, Error *error) {
    Importer importer = {
        .writer = writer,
        .options = options,
        .files = files,
        .file_count = count,
        .from_ns = options->from_ns || options->zero_ns ? options->from_ns : INT64_MIN,
        .to_ns = options->to_ns ? options->to_ns : INT64_MAX,
        .page_size = 4096,
        .joiner = {.writer = writer,
                   .kernel_start = UINT64_C(1) << (files->header.pointer_size == 4 ? 31 : 63)},
        .rows = {.joiner = &importer.joiner},
        .schemas = schema_catalog_new(),
        .code = code_survey_new(),
        .samples = sample_import_new(),
        .waits = wait_import_new(),
        .io = io_import_new(),
    };
    importer.providers.schemas = importer.schemas;
    const EtlFile *earliest = align_clocks(&importer, error);
    bool imported = earliest && survey(&importer, error);
    if (imported) {
        convert(&importer);
        import_describe_recording(&importer, earliest);
        EtlImportTotals sums = {.samples = importer.rows.written[ROW_SAMPLE],
                                .waits = importer.rows.written[ROW_WAIT],
                                .events = importer.rows.written[ROW_EVENT],
                                .lost_events = import_write_notes(&importer)};
        for (size_t kind = 0; kind < ETL_KIND_COUNT; kind++) {
            sums.records += importer.kinds[kind];
        }
        if (totals) {
            *totals = sums;
        }
    }
    free_importer(&importer);
    return imported;
}

bool etl_import(TraceWriter *writer, const char *const *paths, size_t count, const EtlImportOptions *options,
                EtlImportTotals *totals, Error *error) {
    EtlFile *files = NEW_ARRAY(EtlFile, count);
    bool imported = true;
    for (size_t i = 0; imported && i < count; i++) {
        imported = etl_file_open(paths[i], &files[i], error);
    }
    imported = imported && etl_import_files(writer, files, count, options, totals, error);
    for (size_t i = 0; i < count; i++) {
        etl_file_close(&files[i]);
    }
    free(files);
    return imported;
}
