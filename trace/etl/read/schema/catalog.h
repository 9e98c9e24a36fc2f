/* catalog.h: all the schemas that an import knows, and which of them describes a record. */
#ifndef TRACE_ETL_READ_SCHEMA_CATALOG_H
#define TRACE_ETL_READ_SCHEMA_CATALOG_H

#include "trace/etl/read/kinds.h"
#include "trace/etl/read/schema/schema.h"

typedef struct SchemaCatalog SchemaCatalog;

/* It starts with the well-known providers. */
SchemaCatalog *schema_catalog_new(void);
void schema_catalog_free(SchemaCatalog *catalog);

/* An XML manifest, an image that holds a compiled one, or the schemas that Sonde's recorder saved. */
bool schema_catalog_add_file(SchemaCatalog *catalog, const char *path, Error *error);
/* Takes what a record says about others, if its kind is one that does. */
void schema_catalog_learn(SchemaCatalog *catalog, const EtlRecord *record, EtlKind kind);

/* These give NULL for what is not known. */
const EventSchema *schema_catalog_find(const SchemaCatalog *catalog, const EtlRecord *record);
const char *schema_catalog_provider(const SchemaCatalog *catalog, const EtlGuid *provider);

#endif
