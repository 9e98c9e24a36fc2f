/* The input is read as a file, and as the memory of a loaded module. */
#include "symbols/pe/pe.h"
#include "tests/support/fuzz.h"
#include "tests/symbols/ask_everything.h"

enum { LARGEST_LAID_OUT = 1 << 22, MOST_ENTRIES = 64 };

static void read_directories(const PeImage *image) {
    Arena arena = {0};
    PeExportList exports = {0};
    StringList imports = {0};
    PeExport found;
    pe_identity(image, &arena, "fuzzed.dll");
    pe_load_config(image);
    pe_exports(image, &exports);
    for (size_t i = 0; i < MIN(exports.count, MOST_ENTRIES); i++) {
        pe_find_export(image, exports.items[i].name, &found);
        pe_find_ordinal(image, exports.items[i].ordinal, &found);
    }
    pe_imported_dlls(image, &imports);
    PeImport import;
    pe_import_at(image, image->directories[PE_DIRECTORY_IAT].rva + 16, &import);
    pe_delay_imported_dlls(image, &imports);
    for (size_t i = 0; i < imports.count; i++) {
        arena_cstr(&arena, imports.items[i]);
    }
    for (size_t i = 0; i < MIN(pe_runtime_function_count(image), MOST_ENTRIES); i++) {
        pe_runtime_function_root(image, pe_runtime_function(image, i));
    }
    vector_free(&exports);
    vector_free(&imports);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PeImage image;
    if (pe_open(&image, span_of(data, size), PE_LAYOUT_MEMORY, NULL)) {
        read_directories(&image);
    }
    if (pe_open(&image, span_of(data, size), PE_LAYOUT_FILE, NULL)) {
        read_directories(&image);
        free(image.size <= LARGEST_LAID_OUT ? (void *)pe_lay_out(&image).data : NULL);
        ask_everything(span_of(data, size), (ByteSpan){0});
    }
    return 0;
}
