/* Images and .NET methods. The survey only lists them: drives, versions and the names of assemblies may
 * come later, and which processes are kept is not known yet. */
#include "base/file.h"
#include "base/map.h"
#include "base/utf.h"
#include "symbols/pe/identity.h"
#include "symbols/pe/pe.h"
#include "trace/etl/import/importer.h"

/* The kernel logs no PDB identity for an image. On the machine that has just recorded it,
 * the file still has one. A zeroed LocalIdentities is ready. */

typedef struct {
    StrMap by_path;
    Arena arena;
} LocalIdentities;

/* Zeroed if the file is no image. */
static const ModuleIdentity *read_identity(Arena *arena, const char *path) {
    ModuleIdentity *identity = ARENA_NEW(arena, ModuleIdentity);
    ByteSpan bytes;
    PeImage image;
    if (file_map(path, &bytes, NULL)) {
        if (pe_open(&image, bytes, PE_LAYOUT_FILE, NULL)) {
            *identity = pe_identity(&image, arena, path);
        }
        file_unmap(&bytes);
    }
    return identity;
}

/* Fills in `logged` from its file, if that is on a drive here and is the same build. */
static void local_identity_complete(LocalIdentities *known, ModuleIdentity *logged) {
    Str path = str_from(logged->path);
    if (logged->pdb_path || path.size < 2 || path.data[1] != ':') {
        return;
    }
    StrMapEntry *entry = str_map_slot(&known->by_path, path);
    entry->value = entry->value ? entry->value : (uintptr_t)read_identity(&known->arena, logged->path);
    const ModuleIdentity *found = (const ModuleIdentity *)(uintptr_t)entry->value;
    /* The kernel leaves the timestamp out of the images that it lists at the start and the end. */
    if (found->path && found->size == logged->size && found->checksum == logged->checksum &&
        (logged->timestamp == 0 || found->timestamp == logged->timestamp)) {
        *logged = *found;
    }
}

static void local_identities_free(LocalIdentities *known) {
    str_map_free(&known->by_path);
    arena_free(&known->arena);
}

typedef struct {
    TraceId process; /* 0: the kernel */
    EtlPhase phase;
    int64_t time_ns;
    uint64_t base;
} CodeEvent;

typedef struct {
    CodeEvent event;
    ByteSpan path;
    ModuleIdentity identity;
} ImageEvent;

typedef struct {
    CodeEvent event;
    uint32_t size;
    uint64_t assembly_module;
    const char *name;
} MethodEvent;

struct CodeSurvey {
    VECTOR(ImageEvent) images;
    VECTOR(MethodEvent) methods;
    /* A merge puts an image's identity in records just before it. These go by place_key(). */
    IntMap timestamps, pdbs;
    IntMap known_images;     /* the same key, to an image's index from 1 */
    IntMap versions;         /* size and timestamp to text */
    IntMap assembly_modules; /* process and module id to a path */
    StrMap texts;
    LocalIdentities local;
};

CodeSurvey *code_survey_new(void) {
    return NEW(CodeSurvey);
}

void code_survey_free(CodeSurvey *code) {
    vector_free(&code->images);
    vector_free(&code->methods);
    int_map_free(&code->timestamps);
    int_map_free(&code->pdbs);
    int_map_free(&code->known_images);
    int_map_free(&code->versions);
    int_map_free(&code->assembly_modules);
    str_map_free(&code->texts);
    local_identities_free(&code->local);
    free(code);
}

static uint64_t place_key(uint32_t owner, uint64_t address) {
    return hash_mix(hash_mix(address, 0), owner);
}

static ByteSpan intern(CodeSurvey *code, ByteSpan bytes) {
    Str kept = str_map_slot(&code->texts, (Str){bytes.size ? (const char *)bytes.data : "", bytes.size})->key;
    return span_of(kept.data, kept.size);
}

bool survey_image_stamp(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t base = etl_pointer(&reader, record);
    etl_pointer(&reader, record);
    uint64_t key = place_key(br_u32(&reader), base);
    *int_map_slot(&importer->code->timestamps, key) = br_u32(&reader);
    return br_ok(&reader);
}

bool survey_image_pdb(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t base = etl_pointer(&reader, record);
    uint64_t key = place_key(br_u32(&reader), base);
    /* The GUID, the age and the path, which the copy ends with a NUL. */
    ByteSpan pdb = br_rest(&reader);
    if (pdb.size <= 20) {
        return false;
    }
    *int_map_slot(&importer->code->pdbs, key) = (uintptr_t)intern(importer->code, pdb).data;
    return true;
}

bool survey_image_version(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t size_and_timestamp = br_u64(&reader);
    for (int i = 0; i < 3; i++) {
        etl_wide_string(&reader); /* its name, description and version in words */
    }
    *int_map_slot(&importer->code->versions, size_and_timestamp) =
        (uintptr_t)import_keep_wide(importer, etl_wide_string(&reader));
    return br_ok(&reader);
}

static uint64_t take(IntMap *map, uint64_t key) {
    uint64_t value = int_map_get(map, key);
    int_map_remove(map, key);
    return value;
}

static void take_identity(CodeSurvey *code, const EtlImage *image, ModuleIdentity *identity) {
    uint64_t key = place_key(image->pid, image->base);
    uint32_t timestamp = (uint32_t)take(&code->timestamps, key);
    const char *pdb = (const char *)(uintptr_t)take(&code->pdbs, key);
    identity->size = (uint32_t)MIN(image->size, UINT32_MAX);
    identity->checksum = image->checksum;
    identity->timestamp = timestamp ? timestamp : image->timestamp;
    if (pdb && pdb[20]) {
        memcpy(identity->pdb_guid, pdb, 16);
        memcpy(&identity->pdb_age, pdb + 16, 4);
        identity->pdb_path = pdb + 20;
    }
}

/* A load may give a path without the device that its unload or rundown has. */
static bool is_same_file(ByteSpan a, ByteSpan b) {
    size_t size = MIN(a.size, b.size);
    return !memcmp(a.data + a.size - size, b.data + b.size - size, size);
}

bool survey_image(Importer *importer, const EtlRecord *record) {
    EtlImage image;
    if (!etl_read_image(record, &image)) {
        return false;
    }
    CodeSurvey *code = importer->code;
    bool in_kernel = !image.pid || image.base >= importer->joiner.kernel_start;
    ImageEvent added = {.path = intern(code, image.path)};
    added.event = (CodeEvent){in_kernel ? 0 : trace_process_at(importer->writer, image.pid, record->time_ns),
                              etl_phase(record, ETL_IMAGE), record->time_ns, image.base};
    take_identity(code, &image, &added.identity);
    uint64_t *known = int_map_slot(&code->known_images, place_key(added.event.process, image.base));
    ImageEvent *last = *known ? &code->images.items[*known - 1] : NULL;
    /* An unload can give a larger size than its load did. */
    bool fits = last && (last->identity.size == added.identity.size || added.event.phase == ETL_ENDS);
    if (fits && added.event.phase != ETL_BEGINS && is_same_file(last->path, added.path)) {
        added.identity.size = last->identity.size;
        last->identity =
            added.identity.pdb_path && !last->identity.pdb_path ? added.identity : last->identity;
        last->path = added.path.size > last->path.size ? added.path : last->path;
        added.path = (ByteSpan){0};
    } else {
        *known = code->images.count + 1;
    }
    if (added.path.data || added.event.phase == ETL_ENDS) {
        vector_push(&code->images, added);
    }
    return true;
}

bool survey_assembly_module(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t key =
        place_key(trace_process_at(importer->writer, record->pid, record->time_ns), br_u64(&reader));
    br_skip(&reader, 16); /* its assembly, flags */
    *int_map_slot(&importer->code->assembly_modules, key) =
        (uintptr_t)import_keep_wide(importer, etl_wide_string(&reader));
    return br_ok(&reader);
}

bool survey_method(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_at(record->payload, 8);
    MethodEvent method = {.assembly_module = br_u64(&reader)};
    method.event = (CodeEvent){trace_process_at(importer->writer, record->pid, record->time_ns),
                               etl_phase(record, ETL_METHOD), record->time_ns, br_u64(&reader)};
    method.size = br_u32(&reader);
    br_skip(&reader, 8); /* its token, flags */
    if (!br_ok(&reader)) {
        return false;
    }
    import_wide(importer, etl_wide_string(&reader));
    text_add(&importer->text, importer->text.size ? "." : "");
    utf8_from_utf16(&importer->text, etl_wide_string(&reader));
    method.name = arena_str(&importer->arena, text_str(&importer->text));
    vector_push(&importer->code->methods, method);
    return true;
}

void import_name_processes(Importer *importer) {
    for (size_t i = 0; i < importer->code->images.count; i++) {
        ImageEvent *image = &importer->code->images.items[i];
        image->identity.path = dos_path(&importer->paths, image->path);
        if (image->identity.path && image->event.process) {
            survey_executable(importer, image->event.process, image->identity.path);
        }
    }
}

/* What is first heard of in a rundown or an unload was there from the start. */
static int64_t load_time(const CodeEvent *event) {
    return event->phase == ETL_BEGINS ? event->time_ns : TRACE_UNKNOWN;
}

static void load_image(Importer *importer, ImageEvent *image) {
    const CodeEvent *event = &image->event;
    ModuleIdentity *identity = &image->identity;
    if (identity->path) {
        uint64_t build = (uint64_t)identity->timestamp << 32 | identity->size;
        identity->version = (const char *)(uintptr_t)int_map_get(&importer->code->versions, build);
        if (importer->options->zero_ns) {
            local_identity_complete(&importer->code->local, identity);
        }
        trace_load_module(importer->writer, event->process, identity, event->base, load_time(event));
        wow64_stacks_note_image(&importer->joiner.wow64, event->process, identity, event->base);
    }
    if (event->phase == ETL_ENDS) {
        trace_unload_module(importer->writer, event->process, event->base, event->time_ns);
    }
}

static void load_method(Importer *importer, const MethodEvent *method, const CodeEvent *before) {
    const CodeEvent *event = &method->event;
    bool is_known = before && before->process == event->process && before->base == event->base;
    if (!is_known || event->phase == ETL_BEGINS) {
        uint64_t key = place_key(event->process, method->assembly_module);
        const char *module = (const char *)(uintptr_t)int_map_get(&importer->code->assembly_modules, key);
        TraceMethod loaded = {module && *module ? module : "(jit)", method->name, event->base, method->size};
        trace_load_method(importer->writer, event->process, &loaded, load_time(event));
    }
    if (event->phase == ETL_ENDS) {
        trace_unload_method(importer->writer, event->process, event->base, event->time_ns);
    }
}

static int by_place_and_time(const void *left, const void *right) {
    const CodeEvent *a = left;
    const CodeEvent *b = right;
    if (a->process != b->process) {
        return COMPARE(a->process, b->process);
    }
    if (a->base != b->base) {
        return COMPARE(a->base, b->base);
    }
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->phase, b->phase);
}

void import_load_code(Importer *importer) {
    CodeSurvey *code = importer->code;
    vector_sort(&code->methods, by_place_and_time); /* the order in which the writer only appends */
    for (size_t i = 0; i < code->images.count; i++) {
        TraceId process = code->images.items[i].event.process;
        if (!process || import_keeps(importer, process)) {
            load_image(importer, &code->images.items[i]);
        }
    }
    for (size_t i = 0; i < code->methods.count; i++) {
        if (import_keeps(importer, code->methods.items[i].event.process)) {
            load_method(importer, &code->methods.items[i], i ? &code->methods.items[i - 1].event : NULL);
        }
    }
    vector_free(&code->images);
    vector_free(&code->methods);
}
