/* schema.h: what an event is called and how its payload is laid out, whichever format said so. */
#ifndef TRACE_ETL_READ_SCHEMA_SCHEMA_H
#define TRACE_ETL_READ_SCHEMA_SCHEMA_H

#include "base/map.h"
#include "trace/etl/read/record.h"

/* How a value is stored. Windows uses these numbers in manifests and TraceLogging alike. */
typedef enum {
    IN_NOTHING,
    IN_WIDE_TEXT,
    IN_TEXT,
    IN_I8,
    IN_U8,
    IN_I16,
    IN_U16,
    IN_I32,
    IN_U32,
    IN_I64,
    IN_U64,
    IN_FLOAT,
    IN_DOUBLE,
    IN_BOOL32,
    IN_BINARY,
    IN_GUID,
    IN_POINTER,
    IN_FILE_TIME,
    IN_SYSTEM_TIME,
    IN_SID,
    IN_HEX32,
    IN_HEX64,
    IN_COUNTED_WIDE_TEXT,
    IN_COUNTED_TEXT,
    IN_STRUCT,
    IN_COUNTED_BINARY,
    IN_UNKNOWN,
    IN_SIZE /* Sonde's own: a number as wide as a pointer */
} InType;

/* How it is shown, by TraceLogging's numbers. */
typedef enum {
    OUT_PLAIN,
    OUT_CHARACTER = 2,
    OUT_BOOLEAN = 3,
    OUT_HEX = 4,
    OUT_PORT = 7,
    OUT_IPV4 = 8,
    OUT_IPV6 = 9,
    OUT_SOCKET_ADDRESS = 10
} OutType;

/* An array's count, or the length of a text or of bytes. */
typedef struct {
    enum { EXTENT_NONE, EXTENT_FIXED, EXTENT_IN_FIELD, EXTENT_PREFIXED } kind;
    uint16_t value; /* the amount, or the index of the field that holds it */
} Extent;

typedef struct {
    uint32_t value;
    const char *name;
} ValueName;

typedef struct {
    VECTOR(ValueName) names;
    bool is_bits;
} ValueMap;

/* In a list of fields, a struct's members follow it. */
typedef struct {
    Str name;
    InType type;
    OutType out_type;
    Extent count, length;
    uint16_t members; /* of a struct, not counting theirs */
    const ValueMap *map;
} EventField;

typedef struct {
    const EventField *items;
    size_t count;
} EventFields;

typedef struct {
    const char *name; /* without its provider; NULL if it has none */
    EventFields fields;
    bool drops_rest; /* what follows the fields is bulk that is not kept */
} EventSchema;

enum { MOST_FIELDS = 1024, MOST_MAP_NAMES = 4096, LONGEST_SCHEMA_NAME = 512 };

/* The schemas from one source. A zeroed set is empty. The first to describe a thing has the last word. */
typedef struct {
    IntMap events, providers; /* a hash to a schema, or to a name */
    StrMap maps, texts;
    VECTOR(EventField) open_fields;
    size_t parts; /* fields and names of values, which have a limit */
    Arena arena;
} SchemaSet;

/* A trimmed copy that lasts as long as the set; NULL if it is empty. */
const char *schema_text(SchemaSet *set, Str text);
/* The same for UTF-16 that starts at an offset, of which 0 means none. */
const char *schema_wide_text(SchemaSet *set, ByteSpan bytes, uint64_t offset);

void schema_name_provider(SchemaSet *set, const EtlGuid *provider, const char *name);
/* Made empty on first use, since fields may name a map before it is defined. NULL for a NULL name. */
ValueMap *schema_map(SchemaSet *set, const EtlGuid *provider, const char *name);
void schema_name_value(SchemaSet *set, ValueMap *map, uint32_t value, const char *name);

/* A list of fields is built one field at a time, and ended by schema_take_fields(). */
void schema_add_field(SchemaSet *set, EventField field);
/* From a number, or from the name of a field that was added before. False if it is neither. */
bool schema_extent(const SchemaSet *set, Str text, Extent *extent);
EventFields schema_take_fields(SchemaSet *set);

/* A field as Windows' binary formats give it: in one table, where all refer to others by index. */
typedef struct {
    EventField field;
    uint16_t first_member;
} TableField;
EventFields schema_fields_from_table(SchemaSet *set, const TableField *table, size_t count, size_t top_count);
/* From the numbers of Windows' TDH library, which those formats use. */
void schema_set_tdh_types(EventField *field, unsigned in_type, unsigned out_type);

/* "Task/Opcode". Either name may be NULL. */
const char *schema_event_name(SchemaSet *set, const char *task, unsigned opcode, const char *opcode_name);
void schema_add_event(SchemaSet *set, const EtlGuid *provider, unsigned id, unsigned version,
                      EventSchema schema);

/* These give NULL for what the set lacks. */
const EventSchema *schema_find(const SchemaSet *set, const EtlGuid *provider, unsigned id, unsigned version);
const char *schema_provider_name(const SchemaSet *set, const EtlGuid *provider);
void schema_set_free(SchemaSet *set);

#endif
