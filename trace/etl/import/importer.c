/* Small helpers that the record handlers share. */
#include "trace/etl/import/importer.h"

#include "base/utf.h"

const char *import_wide(Importer *importer, ByteSpan wide) {
    text_truncate(&importer->text, 0);
    utf8_from_utf16(&importer->text, wide);
    return text_cstr(&importer->text);
}

const char *import_keep_wide(Importer *importer, ByteSpan wide) {
    return arena_cstr(&importer->arena, import_wide(importer, wide));
}

bool import_in_range(const Importer *importer, int64_t time_ns) {
    return time_ns >= importer->from_ns && time_ns <= importer->to_ns;
}

void import_add_row(Importer *importer, const Row *row) {
    row_queue_add(&importer->rows, row, importer->now_ns);
}

/* Every CPU has an idle thread, and all have the id 0. */
uint32_t import_thread_key(const ImportThread *thread, uint32_t tid, uint16_t cpu) {
    return tid ? 2 * thread->id : 2u * cpu + 1;
}
