#include "trace/store/writer_state.h"

#include "base/path.h"
#include "base/utf.h"

const char *writer_keep(TraceWriter *writer, const char *text) {
    return text && *text ? arena_cstr(&writer->arena, text) : NULL;
}

Str writer_file_name(TraceWriter *writer, const char *path) {
    text_truncate(&writer->scratch, 0);
    utf8_lower(&writer->scratch, path_name(str_from(path)));
    return text_str(&writer->scratch);
}
