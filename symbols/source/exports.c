/* An image's exports as a source of names. Only those with a name and an address in the image count. */
#include "symbols/source/by_address.h"
#include "symbols/source/extent.h"
#include "symbols/source/source.h"

typedef struct {
    SymbolSource source;
    PeExportList code; /* by address; read when first needed */
    bool is_read;
} ExportsSource;

static int compare_exports(const void *left, const void *right) {
    const PeExport *a = left;
    const PeExport *b = right;
    return a->rva != b->rva ? COMPARE(a->rva, b->rva) : str_compare(a->name, b->name);
}

static const PeExportList *code_exports(SymbolSource *source) {
    ExportsSource *own = (ExportsSource *)source;
    PeExportList *exports = &own->code;
    if (!own->is_read) {
        own->is_read = true;
        pe_exports(source->image, exports);
        size_t kept = 0;
        for (size_t i = 0; i < exports->count; i++) {
            PeExport entry = exports->items[i];
            if (entry.name.size && !entry.forwarder.size && pe_is_code(source->image, entry.rva)) {
                entry.rva = extent_follow_incremental_jump(source->image, entry.rva);
                exports->items[kept++] = entry;
            }
        }
        exports->count = kept;
        vector_sort(exports, compare_exports);
    }
    return exports;
}

static SymbolLabel label_of(SymbolSource *source, PeExport entry) {
    return (SymbolLabel){.decorated = entry.name.data, .rva = entry.rva, .source = source};
}

static bool find_own_export(SymbolSource *source, Str name, PeExport *entry) {
    return pe_find_export(source->image, name, entry) && !entry->forwarder.size;
}

static void find_labels(SymbolSource *source, Str decorated, SymbolLabelList *found) {
    PeExport entry;
    if (find_own_export(source, decorated, &entry) && pe_is_code(source->image, entry.rva)) {
        entry.rva = extent_follow_incremental_jump(source->image, entry.rva);
        vector_push(found, label_of(source, entry));
    }
}

static void list_labels(SymbolSource *source, SymbolLabelList *list) {
    const PeExportList *exports = code_exports(source);
    for (size_t i = 0; i < exports->count; i++) {
        vector_push(list, label_of(source, exports->items[i]));
    }
}

static void labels_at(SymbolSource *source, uint32_t rva, SymbolLabelList *found) {
    const PeExportList *exports = code_exports(source);
    for (size_t i = COUNT_UP_TO(exports, rva - 1); i < exports->count && exports->items[i].rva == rva; i++) {
        vector_push(found, label_of(source, exports->items[i]));
    }
}

static SymbolLabel label_before(SymbolSource *source, uint32_t rva) {
    const PeExportList *exports = code_exports(source);
    size_t count = COUNT_UP_TO(exports, rva);
    if (!count) {
        return (SymbolLabel){0};
    }
    uint32_t nearest = exports->items[count - 1].rva;
    return label_of(source, exports->items[nearest ? COUNT_UP_TO(exports, nearest - 1) : 0]);
}

static uint32_t label_after(SymbolSource *source, uint32_t rva) {
    const PeExportList *exports = code_exports(source);
    size_t next = COUNT_UP_TO(exports, rva);
    return next < exports->count ? exports->items[next].rva : 0;
}

static bool find_global(SymbolSource *source, TypeTable *types, Str name, SymbolGlobal *found) {
    (void)types;
    PeExport entry;
    if (!find_own_export(source, name, &entry) || pe_is_code(source->image, entry.rva)) {
        return false;
    }
    *found = (SymbolGlobal){.name = entry.name.data, .rva = entry.rva};
    return true;
}

static void close_source(SymbolSource *source) {
    vector_free(&((ExportsSource *)source)->code);
    free(source);
}

SymbolSource *exports_source_open(const PeImage *image) {
    static const SymbolSourceOperations operations = {.close = close_source,
                                                      .find_labels = find_labels,
                                                      .list_labels = list_labels,
                                                      .labels_at = labels_at,
                                                      .label_before = label_before,
                                                      .label_after = label_after,
                                                      .find_global = find_global};
    ExportsSource *own = NEW(ExportsSource);
    own->source =
        (SymbolSource){.operations = &operations, .image = image, .label_origin = SYMBOL_FROM_EXPORT};
    return &own->source;
}
