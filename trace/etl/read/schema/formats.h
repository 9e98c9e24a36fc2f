/* formats.h: the parsers of the formats that describe manifest events. Each adds to a set what it can
 * read. All input is untrusted. */
#ifndef TRACE_ETL_READ_SCHEMA_FORMATS_H
#define TRACE_ETL_READ_SCHEMA_FORMATS_H

#include "trace/etl/read/schema/schema.h"

/* xml_manifest.c: an instrumentation manifest in UTF-8. `name` is for messages. */
bool schema_read_xml(SchemaSet *set, Str xml, const char *name, Error *error);

/* compiled_manifest.c: a WEVT_TEMPLATE resource, and the message table that has its texts, which may be
 * empty. False if it describes no event. */
bool schema_read_compiled(SchemaSet *set, ByteSpan resource, ByteSpan messages);

/* merge_records.c: the payloads that merging adds to a recording. */
void schema_read_event_info(SchemaSet *set, ByteSpan payload);
void schema_read_map_info(SchemaSet *set, ByteSpan payload);

/* saved_schemas.c: the same, in a file that Sonde's recorder leaves beside its kernel log. Reading gives
 * false for any other kind of file. */
void schema_save_event_info(Text *file, ByteSpan info);
void schema_save_map_info(Text *file, const EtlGuid *provider, ByteSpan info);
bool schema_read_saved(SchemaSet *set, ByteSpan file);

/* well_known.c: the notation that well_known.txt describes. False at the first line that is wrong. */
bool schema_read_notation(SchemaSet *set, Str text);

#endif
