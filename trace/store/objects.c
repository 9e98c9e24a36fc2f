#include "trace/store/objects.h"

#include "trace/store/writer_state.h"

void trace_add_object(TraceWriter *writer, const TraceObject *object) {
    TimeSpan holds = {TRACE_UNKNOWN, TIME_NEVER};
    const CodeRange *module = code_ranges_find(&writer->process_states.items[object->process].modules,
                                               object->address, object->time_ns, &holds);
    RowStream *row = &writer->tables[TABLE_OBJECT];
    row_id(row, object->id);
    row_text(row, object->kind);
    row_text(row, object->label);
    row_id(row, module ? module->id : 0);
    row_number(row, module ? (int64_t)(object->address - module->base) : TRACE_UNKNOWN);
    row_null(row);
    row_end(row);
}
