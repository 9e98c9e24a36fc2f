/* sample_schemas.h: one event in Windows' binary formats. It is event 3 of provider 00000001-0000-...,
 * named "T", with the fields n (a u8 whose value 2 is "two") and s (n structs that hold v, a u16). */
#ifndef TESTS_TRACE_ETL_SAMPLE_SCHEMAS_H
#define TESTS_TRACE_ETL_SAMPLE_SCHEMAS_H

#include "base/byte_reader.h"

ByteSpan sample_event_info(void);
ByteSpan sample_map_info(void);
/* These two go together: a WEVT_TEMPLATE resource, and a message table. */
ByteSpan sample_compiled_manifest(void);
ByteSpan sample_message_table(void);

#endif
