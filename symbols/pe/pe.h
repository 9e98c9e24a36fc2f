/* pe.h: a Windows executable or DLL, read from its file or from a copy of its memory. The bytes are
 * borrowed and untrusted, and may stop short: whatever lies past them reads as absent. */
#ifndef SYMBOLS_PE_PE_H
#define SYMBOLS_PE_PE_H

#include "base/arena.h"
#include "base/byte_reader.h"
#include "base/error.h"
#include "base/vector.h"
#include "symbols/pe/identity.h"

typedef enum {
    PE_LAYOUT_FILE,
    PE_LAYOUT_MEMORY /* a byte's offset is its RVA */
} PeLayout;

enum { PE_MACHINE_X86 = 0x14C, PE_MACHINE_X64 = 0x8664, PE_MACHINE_ARM64 = 0xAA64 };
enum { PE_SECTION_EXECUTE = 0x20000000, PE_SECTION_HEADER_SIZE = 40 };

typedef enum {
    PE_DIRECTORY_EXPORT = 0,
    PE_DIRECTORY_IMPORT = 1,
    PE_DIRECTORY_RESOURCE = 2,
    PE_DIRECTORY_EXCEPTION = 3,
    PE_DIRECTORY_RELOCATION = 5,
    PE_DIRECTORY_DEBUG = 6,
    PE_DIRECTORY_TLS = 9,
    PE_DIRECTORY_LOAD_CONFIG = 10,
    PE_DIRECTORY_IAT = 12,
    PE_DIRECTORY_DELAY_IMPORT = 13,
    PE_DIRECTORY_CLR = 14,
    PE_DIRECTORY_COUNT = 16
} PeDirectory;

typedef struct {
    uint32_t rva, size;
} PeRange;

typedef struct {
    ByteSpan bytes;
    PeLayout layout;
    bool is_64, is_dll;
    uint16_t machine, subsystem, dll_characteristics;
    uint64_t base; /* preferred; in a copy of memory, where the loader put it */
    uint32_t entry_rva, size, header_size, timestamp, checksum;
    size_t section_count;
    ByteSpan section_headers;
    PeRange directories[PE_DIRECTORY_COUNT];
} PeImage;

/* Needs only the headers. There is nothing to close. */
bool pe_open(PeImage *image, ByteSpan bytes, PeLayout layout, Error *error);

typedef struct {
    char name[9];
    uint32_t rva, size, file_offset, file_size, characteristics;
} PeSection;

PeSection pe_section(const PeImage *image, size_t index);
/* The same from a table of section headers, such as the copy in a PDB. */
PeSection pe_section_in(ByteSpan headers, size_t index);
bool pe_is_code(const PeImage *image, uint32_t rva);

/* All the bytes that can be read from `rva` on; empty if there are none. */
ByteSpan pe_bytes_from(const PeImage *image, uint32_t rva);
/* Exactly `size` bytes, or an empty span. */
ByteSpan pe_bytes(const PeImage *image, uint32_t rva, uint32_t size);
/* A copy laid out by RVA, as if loaded at its preferred base. The caller frees `data`. Empty for an
 * image that claims more than 2 GB. */
ByteSpan pe_lay_out(const PeImage *image);

typedef struct {
    Str name;      /* empty if it has only an ordinal; otherwise a NUL follows it */
    Str forwarder; /* "NTDLL.RtlAllocateHeap" or "NTDLL.#12"; empty unless the code is elsewhere */
    uint32_t rva, ordinal;
} PeExport;

typedef VECTOR(PeExport) PeExportList;

/* Appends one entry for each name, then one for each export that has none. */
void pe_exports(const PeImage *image, PeExportList *exports);
bool pe_find_export(const PeImage *image, Str name, PeExport *found);
bool pe_find_ordinal(const PeImage *image, uint32_t ordinal, PeExport *found);

/* Append the names of DLLs, which point into the image. */
void pe_imported_dlls(const PeImage *image, StringList *names);
void pe_delay_imported_dlls(const PeImage *image, StringList *names);

typedef struct {
    Str dll, name;
} PeImport;

/* What the loader puts in the slot of the import address table at `rva`. False if that is not such a slot of
 * a 64-bit image, or the import is by ordinal. */
bool pe_import_at(const PeImage *image, uint32_t rva, PeImport *found);

/* An entry of .pdata. Only x64 images have any. */
typedef struct {
    uint32_t begin, end, unwind;
} PeRuntimeFunction;

size_t pe_runtime_function_count(const PeImage *image);
PeRuntimeFunction pe_runtime_function(const PeImage *image, size_t index);
/* The index of the first entry that ends after `rva`; the count if there is none. */
size_t pe_runtime_function_after(const PeImage *image, uint32_t rva);
bool pe_runtime_function_at(const PeImage *image, uint32_t rva, PeRuntimeFunction *found);
/* Follows chained unwind data to the entry of the function's own start; else returns `entry`. */
PeRuntimeFunction pe_runtime_function_root(const PeImage *image, PeRuntimeFunction entry);

/* Addresses are RVAs, and 0 where the image has no such thing. */
typedef struct {
    uint32_t security_cookie;
    uint32_t guard_flags;
    uint32_t guard_check_pointer, guard_dispatch_pointer;
    uint32_t guard_functions, guard_function_count, guard_function_stride; /* each starts with an RVA */
    uint32_t dynamic_relocations;
    uint32_t hybrid_metadata; /* ARM64EC and ARM64X code, in an image that calls itself x64 */
} PeLoadConfig;

PeLoadConfig pe_load_config(const PeImage *image);

/* Its strings, and a copy of `path`, live in `arena`. */
ModuleIdentity pe_identity(const PeImage *image, Arena *arena, const char *path);

#endif
