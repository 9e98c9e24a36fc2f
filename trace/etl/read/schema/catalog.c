#include "trace/etl/read/schema/catalog.h"

#include "base/embedded.h"
#include "symbols/pe/resource.h"
#include "trace/etl/read/schema/formats.h"

extern const EmbeddedFile well_known_events[];

enum { LARGEST_MANIFEST = 16 << 20 };

/* A .NET EventSource logs its XML manifest in chunks. Programs change their events without raising a
 * version, so each process has its own. */
typedef struct {
    Text xml;
    unsigned next_chunk;
    const SchemaSet *set;
} EventSource;

struct SchemaCatalog {
    SchemaSet well_known, given, merged;
    IntMap sources;      /* a hash of a provider and a pid, or of ETL_NO_ID for any, to an EventSource */
    IntMap sets_by_hash; /* of the XML */
    Arena arena;
};

SchemaCatalog *schema_catalog_new(void) {
    SchemaCatalog *catalog = NEW(SchemaCatalog);
    schema_read_notation(&catalog->well_known, (Str){well_known_events->text, well_known_events->size});
    return catalog;
}

void schema_catalog_free(SchemaCatalog *catalog) {
    for (size_t i = 0; i < catalog->sources.capacity; i++) {
        if (catalog->sources.entries[i].used) {
            text_free(&((EventSource *)(uintptr_t)catalog->sources.entries[i].value)->xml);
        }
    }
    for (size_t i = 0; i < catalog->sets_by_hash.capacity; i++) {
        if (catalog->sets_by_hash.entries[i].used) {
            schema_set_free((SchemaSet *)(uintptr_t)catalog->sets_by_hash.entries[i].value);
        }
    }
    schema_set_free(&catalog->well_known);
    schema_set_free(&catalog->given);
    schema_set_free(&catalog->merged);
    int_map_free(&catalog->sources);
    int_map_free(&catalog->sets_by_hash);
    arena_free(&catalog->arena);
    free(catalog);
}

static bool add_image(SchemaSet *set, ByteSpan bytes, const char *path, Error *error) {
    enum { MESSAGE_TABLE = 11 };
    PeImage image;
    Error flaw = {0};
    if (!pe_open(&image, bytes, PE_LAYOUT_FILE, &flaw)) {
        return error_set(error, "%s: %s", path, flaw.message);
    }
    return schema_read_compiled(set, pe_resource(&image, 0, "WEVT_TEMPLATE"),
                                pe_resource(&image, MESSAGE_TABLE, NULL)) ||
           error_set(error,
                     "%s holds no event manifest (a WEVT_TEMPLATE resource).\nOn Windows, `wevtutil gp "
                     "PROVIDER` names the right file as resourceFileName.",
                     path);
}

static bool add_xml(SchemaSet *set, const char *path, Error *error) {
    if (file_info(path).size > LARGEST_MANIFEST) {
        return error_set(error,
                         "%s is over 16 MB, which is too large for a manifest.\nGive a provider's .man "
                         "file, or its DLL or EXE.",
                         path);
    }
    Text xml = {0};
    bool ok = file_read_text(path, &xml, error) && schema_read_xml(set, text_str(&xml), path, error);
    text_free(&xml);
    return ok;
}

bool schema_catalog_add_file(SchemaCatalog *catalog, const char *path, Error *error) {
    ByteSpan bytes;
    if (!file_map(path, &bytes, error)) {
        return false;
    }
    bool is_image = bytes.size >= 2 && !memcmp(bytes.data, "MZ", 2);
    bool ok = is_image ? add_image(&catalog->given, bytes, path, error)
                       : schema_read_saved(&catalog->given, bytes) || add_xml(&catalog->given, path, error);
    file_unmap(&bytes);
    return ok;
}

static uint64_t source_key(const EtlGuid *provider, uint32_t pid) {
    return hash_mix(etl_guid_hash(provider), pid);
}

static EventSource *open_source(SchemaCatalog *catalog, const EtlGuid *provider, uint32_t pid) {
    uint64_t *source = int_map_slot(&catalog->sources, source_key(provider, pid));
    *source = *source ? *source : (uintptr_t)ARENA_NEW(&catalog->arena, EventSource);
    return (EventSource *)(uintptr_t)*source;
}

/* Many processes log the same manifest, and some do so again and again. */
static const SchemaSet *parse_once(SchemaCatalog *catalog, Str xml) {
    uint64_t *slot = int_map_slot(&catalog->sets_by_hash, hash_bytes(xml.data, xml.size));
    if (!*slot) {
        SchemaSet *set = ARENA_NEW(&catalog->arena, SchemaSet);
        schema_read_xml(set, xml, "", NULL);
        *slot = (uintptr_t)set;
    }
    return (const SchemaSet *)(uintptr_t)*slot;
}

static void add_chunk(SchemaCatalog *catalog, const EtlRecord *record) {
    ByteReader reader = br_at(record->payload, 4); /* a format, its version and a magic byte */
    unsigned chunks = br_u16(&reader), chunk = br_u16(&reader);
    ByteSpan text = br_rest(&reader);
    EventSource *source = open_source(catalog, &record->provider, record->pid);
    if (!chunk) {
        text_truncate(&source->xml, 0);
        source->next_chunk = 0;
    }
    if (!text.size || chunk != source->next_chunk || source->xml.size > LARGEST_MANIFEST) {
        return;
    }
    text_bytes(&source->xml, text.data, text.size);
    if (++source->next_chunk == chunks) {
        const SchemaSet *set = parse_once(catalog, str_from(source->xml.data));
        if (set->events.count) {
            source->set = open_source(catalog, &record->provider, ETL_NO_ID)->set = set;
        }
        text_free(&source->xml);
    }
}

void schema_catalog_learn(SchemaCatalog *catalog, const EtlRecord *record, EtlKind kind) {
    if (kind == ETL_EVENT_DESCRIPTION) {
        schema_read_event_info(&catalog->merged, record->payload);
    } else if (kind == ETL_MAP_DESCRIPTION) {
        schema_read_map_info(&catalog->merged, record->payload);
    } else if (kind == ETL_MANIFEST) {
        add_chunk(catalog, record);
    }
}

static const SchemaSet *logged_set(const SchemaCatalog *catalog, const EtlGuid *provider, uint32_t pid) {
    const EventSource *source =
        (const EventSource *)(uintptr_t)int_map_get(&catalog->sources, source_key(provider, pid));
    return source ? source->set : NULL;
}

const EventSchema *schema_catalog_find(const SchemaCatalog *catalog, const EtlRecord *record) {
    const EtlGuid *provider = etl_provider_guid(record);
    unsigned id = etl_event_id(record);
    /* Reports rely on the well-known names of fields and values, so those come first. */
    const SchemaSet *sets[] = {&catalog->well_known, &catalog->given,
                               logged_set(catalog, provider, record->pid), &catalog->merged,
                               logged_set(catalog, provider, ETL_NO_ID)};
    const EventSchema *schema = NULL;
    for (size_t i = 0; i < COUNT_OF(sets) && !schema; i++) {
        schema = sets[i] ? schema_find(sets[i], provider, id, record->version) : NULL;
    }
    /* The well-known providers add the fields of a new version at the end. */
    for (unsigned version = record->version; !schema && version--;) {
        schema = schema_find(&catalog->well_known, provider, id, version);
    }
    return schema;
}

const char *schema_catalog_provider(const SchemaCatalog *catalog, const EtlGuid *provider) {
    const SchemaSet *sets[] = {&catalog->given, logged_set(catalog, provider, ETL_NO_ID), &catalog->merged,
                               &catalog->well_known};
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(sets) && !name; i++) {
        name = sets[i] ? schema_provider_name(sets[i], provider) : NULL;
    }
    return name;
}
