/* provider_counts.h: how many records of each kind a recording holds, by the best names that it gives.
 * Set the first field and zero the rest. */
#ifndef TRACE_ETL_IMPORT_PROVIDER_COUNTS_H
#define TRACE_ETL_IMPORT_PROVIDER_COUNTS_H

#include "base/map.h"
#include "trace/etl/read/schema/catalog.h"
#include "trace/store/writer.h"

typedef struct {
    EtlRecord sample; /* without its bytes */
    const char *event;
    uint64_t records;
} ProviderCount;

typedef struct {
    const SchemaCatalog *schemas;
    VECTOR(ProviderCount) counts;
    IntMap index;          /* a hash to its count, from 1 */
    IntMap provider_names; /* as TraceLogging gives them: a hash to a string */
    uint64_t beyond_limit;
    Arena arena;
    Text text;
} ProviderCounts;

void provider_counts_add(ProviderCounts *counts, const EtlRecord *record, EtlKind kind);
/* Appends the provider's name, or its GUID. */
void provider_counts_name(const ProviderCounts *counts, const EtlRecord *record, Text *out);
void provider_counts_write(ProviderCounts *counts, TraceWriter *writer);
void provider_counts_free(ProviderCounts *counts);

#endif
