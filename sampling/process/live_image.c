#include "sampling/process/live_image.h"

#include "base/byte_reader.h"
#include "base/memory.h"
#include "sampling/process/module_path.h"
#include "sampling/process/native.h"
#include "sampling/process/wow64.h"

enum { PAGE_SIZE = 4096, MOST_DEBUG_ENTRIES = 32, MOST_RESOURCE_TYPES = 256, VERSION_RESOURCE = 16 };
enum { CODEVIEW_HEADER_SIZE = 24, LONGEST_CODEVIEW = 4096, FIXED_VERSION_OFFSET = 40 };

/* Keeps the last page read, since the fields wanted lie close together and each read is a system call. */
typedef struct {
    HANDLE process;
    uint64_t base, page_offset;
    uint8_t page[PAGE_SIZE];
} ImageReader;

static bool read_at(ImageReader *reader, uint64_t offset, void *out, size_t size) {
    uint64_t page_offset = offset / PAGE_SIZE * PAGE_SIZE;
    if (offset + size > page_offset + PAGE_SIZE) {
        return native_read(reader->process, reader->base + offset, out, size);
    }
    if (reader->page_offset != page_offset) {
        bool readable = native_read(reader->process, reader->base + page_offset, reader->page, PAGE_SIZE);
        reader->page_offset = readable ? page_offset : UINT64_MAX;
        if (!readable) {
            return false;
        }
    }
    memcpy(out, reader->page + (offset - page_offset), size);
    return true;
}

static void read_codeview(ImageReader *reader, const IMAGE_DEBUG_DIRECTORY *entry, Arena *arena,
                          LiveImage *image) {
    char record[LONGEST_CODEVIEW + 1] = {0};
    size_t size = MIN(entry->SizeOfData, LONGEST_CODEVIEW);
    if (size > CODEVIEW_HEADER_SIZE && read_at(reader, entry->AddressOfRawData, record, size) &&
        memcmp(record, "RSDS", 4) == 0) {
        memcpy(image->identity.pdb_guid, record + 4, sizeof image->identity.pdb_guid);
        memcpy(&image->identity.pdb_age, record + 20, sizeof image->identity.pdb_age);
        image->identity.pdb_path = arena_cstr(arena, record + CODEVIEW_HEADER_SIZE);
        image->fingerprint_offset = entry->AddressOfRawData;
        memcpy(image->fingerprint, record, sizeof image->fingerprint);
    }
}

static void read_debug_directory(ImageReader *reader, IMAGE_DATA_DIRECTORY directory, Arena *arena,
                                 LiveImage *image) {
    IMAGE_DEBUG_DIRECTORY entry;
    size_t count = MIN(directory.Size / sizeof entry, MOST_DEBUG_ENTRIES);
    for (size_t i = 0; i < count && !image->identity.pdb_path; i++) {
        if (read_at(reader, directory.VirtualAddress + i * sizeof entry, &entry, sizeof entry) &&
            entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW) {
            read_codeview(reader, &entry, arena, image);
        }
    }
}

/* Moves from a resource directory to its entry `id`, or to its first if that is 0. */
static bool enter_resource(ImageReader *reader, uint64_t root, uint32_t id, uint64_t *place) {
    IMAGE_RESOURCE_DIRECTORY directory;
    IMAGE_RESOURCE_DIRECTORY_ENTRY entry;
    if (!read_at(reader, *place, &directory, sizeof directory)) {
        return false;
    }
    size_t count =
        MIN((size_t)directory.NumberOfNamedEntries + directory.NumberOfIdEntries, MOST_RESOURCE_TYPES);
    for (size_t i = 0; i < count; i++) {
        if (read_at(reader, *place + sizeof directory + i * sizeof entry, &entry, sizeof entry) &&
            (id == 0 || entry.Name == id)) {
            *place = root + entry.OffsetToDirectory;
            return true;
        }
    }
    return false;
}

static const char *read_version(ImageReader *reader, uint64_t root, Arena *arena) {
    uint64_t place = root;
    IMAGE_RESOURCE_DATA_ENTRY data;
    VS_FIXEDFILEINFO info;
    /* The levels are type, name and language. */
    if (root == 0 || !enter_resource(reader, root, VERSION_RESOURCE, &place) ||
        !enter_resource(reader, root, 0, &place) || !enter_resource(reader, root, 0, &place) ||
        !read_at(reader, place, &data, sizeof data) ||
        !read_at(reader, (uint64_t)data.OffsetToData + FIXED_VERSION_OFFSET, &info, sizeof info) ||
        info.dwSignature != (DWORD)VS_FFI_SIGNATURE) {
        return NULL;
    }
    return arena_printf(arena, "%u.%u.%u.%u", HIWORD(info.dwFileVersionMS), LOWORD(info.dwFileVersionMS),
                        HIWORD(info.dwFileVersionLS), LOWORD(info.dwFileVersionLS));
}

/* The two differ, before their directories, in nothing that is read here. */
typedef union {
    IMAGE_NT_HEADERS64 wide;
    IMAGE_NT_HEADERS32 narrow;
} Headers;

static bool is_32_bit(const Headers *headers) {
    return headers->narrow.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR32_MAGIC;
}

static IMAGE_DATA_DIRECTORY directory_of(const Headers *headers, unsigned index) {
    const IMAGE_OPTIONAL_HEADER64 *wide = &headers->wide.OptionalHeader;
    const IMAGE_OPTIONAL_HEADER32 *narrow = &headers->narrow.OptionalHeader;
    if (index >= (is_32_bit(headers) ? narrow->NumberOfRvaAndSizes : wide->NumberOfRvaAndSizes)) {
        return (IMAGE_DATA_DIRECTORY){0};
    }
    return is_32_bit(headers) ? narrow->DataDirectory[index] : wide->DataDirectory[index];
}

bool live_image_read(HANDLE process, uint64_t base, const char *path, Arena *arena, LiveImage *image) {
    ImageReader reader = {.process = process, .base = base, .page_offset = UINT64_MAX};
    IMAGE_DOS_HEADER start;
    Headers headers;
    *image = (LiveImage){0};
    if (!read_at(&reader, 0, &start, sizeof start) || start.e_magic != IMAGE_DOS_SIGNATURE ||
        !read_at(&reader, (uint32_t)start.e_lfanew, &headers, sizeof headers) ||
        headers.wide.Signature != IMAGE_NT_SIGNATURE ||
        (headers.wide.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC && !is_32_bit(&headers))) {
        return false;
    }
    image->is_32_bit = is_32_bit(&headers);
    path = path ? path : module_path_at(process, base, arena);
    image->identity.path = path && image->is_32_bit ? wow64_true_path(arena, path) : path;
    image->identity.size = headers.wide.OptionalHeader.SizeOfImage;
    image->identity.timestamp = headers.wide.FileHeader.TimeDateStamp;
    image->identity.checksum = headers.wide.OptionalHeader.CheckSum;
    image->fingerprint_offset =
        (uint32_t)start.e_lfanew + offsetof(IMAGE_NT_HEADERS64, FileHeader.TimeDateStamp);
    memcpy(image->fingerprint,
           (const char *)&headers + offsetof(IMAGE_NT_HEADERS64, FileHeader.TimeDateStamp),
           sizeof image->fingerprint);
    IMAGE_DATA_DIRECTORY functions = directory_of(&headers, IMAGE_DIRECTORY_ENTRY_EXCEPTION);
    image->function_table = functions.VirtualAddress;
    image->function_count = image->is_32_bit ? 0 : functions.Size / sizeof(RUNTIME_FUNCTION);
    read_debug_directory(&reader, directory_of(&headers, IMAGE_DIRECTORY_ENTRY_DEBUG), arena, image);
    image->identity.version =
        read_version(&reader, directory_of(&headers, IMAGE_DIRECTORY_ENTRY_RESOURCE).VirtualAddress, arena);
    return image->identity.path != NULL;
}

LiveImageState live_image_check(HANDLE process, uint64_t base, const LiveImage *image) {
    uint8_t now[sizeof image->fingerprint];
    if (!native_read(process, base + image->fingerprint_offset, now, sizeof now)) {
        return IMAGE_UNREADABLE;
    }
    return memcmp(now, image->fingerprint, sizeof now) == 0 ? IMAGE_STILL_THERE : IMAGE_REPLACED;
}
