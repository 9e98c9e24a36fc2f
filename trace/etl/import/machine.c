/* The machine and the session: its drives, and the trace's meta. */
#include "trace/etl/import/importer.h"

/* A live recording knows its machine better. */
static void set_text(Importer *importer, const char *key, const char *value) {
    if (!importer->options->zero_ns && *value) {
        trace_set_meta(importer->writer, key, value);
    }
}

static void set_number(Importer *importer, const char *key, int64_t value) {
    if (!importer->options->zero_ns) {
        trace_set_meta_number(importer->writer, key, value);
    }
}

bool survey_machine_cpu(Importer *importer, const EtlRecord *record) {
    enum { NAME_SIZE = 512 };
    ByteReader reader = br_at(record->payload, 8);
    uint32_t memory_mb = br_u32(&reader);
    uint32_t page_size = br_u32(&reader);
    br_skip(&reader, 4);
    ByteReader name = br_record(&reader, NAME_SIZE);
    if (br_ok(&reader)) {
        importer->page_size = page_size;
        set_number(importer, "machine.memory_bytes", (int64_t)memory_mb << 20);
        set_text(importer, "machine", import_wide(importer, etl_wide_string(&name)));
    }
    return br_ok(&reader);
}

bool survey_machine_model(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    set_text(importer, "machine.maker", import_wide(importer, etl_wide_string(&reader)));
    set_text(importer, "machine.model", import_wide(importer, etl_wide_string(&reader)));
    return true;
}

bool survey_machine_build(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_at(record->payload, 8);
    set_text(importer, "machine.os_build", import_wide(importer, etl_wide_string(&reader)));
    set_text(importer, "machine.os_edition", import_wide(importer, etl_wide_string(&reader)));
    return br_ok(&reader);
}

bool survey_system_paths(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    etl_wide_string(&reader);
    dos_paths_add_volume(&importer->paths, STR("\\SystemRoot"),
                         str_from(import_wide(importer, etl_wide_string(&reader))));
    return true;
}

bool survey_volume(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    const char *device = import_keep_wide(importer, etl_wide_string(&reader));
    dos_paths_add_volume(&importer->paths, str_from(device),
                         str_from(import_wide(importer, etl_wide_string(&reader))));
    return true;
}

void import_describe_recording(Importer *importer, const EtlFile *earliest) {
    const EtlHeader *header = &earliest->header;
    text_truncate(&importer->text, 0);
    etl_file_time_format(&importer->text, header->start_time);
    set_text(importer, "start_time", importer->text.data);
    set_number(importer, "duration_ns", MIN(importer->last_ns, importer->to_ns));
    set_text(importer, "sampler", importer->kinds[ETL_SAMPLE] ? "etw" : "off");
    set_text(importer, "machine.os",
             arena_printf(&importer->arena, "Windows %u.%u.%u", header->os_major, header->os_minor,
                          header->os_build));
    set_number(importer, "machine.cpus", header->cpus);
    set_number(importer, "machine.cpu_mhz", header->cpu_mhz);
    set_number(importer, "machine.bits", (int64_t)header->pointer_size * 8);
}
