#include "base/text.h"
#include "trace/spool/writer.h"

PRINTF_LIKE(4, 0)
static void write_named_text(Spool *spool, SpoolKind kind, const char *name, const char *format,
                             va_list arguments) {
    Text text = {0};
    text_vprintf(&text, format, arguments);
    SPOOL_BLOCK(spool, kind, spool_string(name), spool_string(text.data));
    text_free(&text);
}

void spool_meta(Spool *spool, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_named_text(spool, SPOOL_META, key, format, arguments);
    va_end(arguments);
}

void spool_note(Spool *spool, const char *source, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_named_text(spool, SPOOL_NOTE, source, format, arguments);
    va_end(arguments);
}

void spool_source(Spool *spool, const char *source) {
    SPOOL_BLOCK(spool, SPOOL_SOURCE, spool_string(source));
}

void spool_thread_start(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns) {
    SpoolLife life = {time_ns, pid, tid};
    SPOOL_BLOCK(spool, SPOOL_THREAD_START, SPOOL_PART(life));
}

void spool_thread_name(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns, const char *name) {
    SpoolLife life = {time_ns, pid, tid};
    SPOOL_BLOCK(spool, SPOOL_THREAD_NAME, SPOOL_PART(life), spool_string(name));
}

void spool_thread_end(Spool *spool, uint32_t pid, uint32_t tid, int64_t time_ns) {
    SpoolLife life = {time_ns, pid, tid};
    SPOOL_BLOCK(spool, SPOOL_THREAD_END, SPOOL_PART(life));
}

void spool_module_load(Spool *spool, uint32_t pid, const ModuleIdentity *module, uint64_t base,
                       int64_t time_ns) {
    SpoolModule load = {time_ns,         base, pid, module->size, module->timestamp, module->checksum,
                        module->pdb_age, 0,    {0}};
    memcpy(load.pdb_guid, module->pdb_guid, sizeof load.pdb_guid);
    SPOOL_BLOCK(spool, SPOOL_MODULE_LOAD, SPOOL_PART(load), spool_string(module->path),
                spool_string(module->version), spool_string(module->pdb_path));
}

void spool_module_unload(Spool *spool, uint32_t pid, uint64_t base, int64_t time_ns) {
    SpoolModule unload = {.time_ns = time_ns, .base = base, .pid = pid};
    SPOOL_BLOCK(spool, SPOOL_MODULE_UNLOAD, SPOOL_PART(unload));
}

void spool_sample(Spool *spool, const SpoolSample *sample, const uint64_t *addresses) {
    SPOOL_BLOCK(spool, SPOOL_SAMPLE, SPOOL_PART(*sample),
                span_of(addresses, sample->depth * sizeof *addresses));
}

void spool_wait(Spool *spool, const SpoolSample *wait, const uint64_t *addresses, const char *reason) {
    SPOOL_BLOCK(spool, SPOOL_WAIT, SPOOL_PART(*wait), span_of(addresses, wait->depth * sizeof *addresses),
                spool_string(reason));
}

void spool_hold(Spool *spool, const SpoolSample *hold, const uint64_t *addresses, const char *reason) {
    SPOOL_BLOCK(spool, SPOOL_HOLD, SPOOL_PART(*hold), span_of(addresses, hold->depth * sizeof *addresses),
                spool_string(reason));
}

void spool_etl(Spool *spool, const char *path, bool whole_machine) {
    SpoolEtl etl = {whole_machine};
    SPOOL_BLOCK(spool, SPOOL_ETL, SPOOL_PART(etl), spool_string(path));
}
