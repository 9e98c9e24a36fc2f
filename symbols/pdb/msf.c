/* The file starts with a signature, the page size, the free-page map, the page count, the size of the
 * directory, a spare word, and the pages that list the directory's pages. The directory is the number of
 * streams, their sizes, and then each one's pages. (LLVM's "The MSF File Format") */
#include "symbols/pdb/msf.h"

#include "base/memory.h"

#define SIGNATURE                                                                                            \
    "Microsoft C/C++ MSF 7.00\r\n\x1A"                                                                       \
    "DS\0\0\0"
#define REBUILD "Copy it again from the build, or link the program again."

enum { SMALLEST_PAGE = 512, LARGEST_PAGE = 65536, COPY_ALLOWANCE = 4 };

static uint32_t page_number(MsfStream stream, uint64_t index) {
    uint32_t page = 0;
    memcpy(&page, stream.pages + index * 4, sizeof page);
    return page;
}

static uint32_t pages_for(const Msf *msf, uint32_t size) {
    return (uint32_t)(((uint64_t)size + msf->page_size - 1) / msf->page_size);
}

static bool in_bounds(Msf *msf, MsfStream stream, uint64_t offset, uint64_t size) {
    bool inside = offset <= stream.size && size <= stream.size - offset;
    msf->damaged |= !inside;
    return inside;
}

/* NULL unless the range lies in one run of pages. */
static const uint8_t *in_place(const Msf *msf, MsfStream stream, uint64_t offset, uint64_t size) {
    if (msf->compressed) {
        ByteSpan bytes = msfz_bytes_from(msf->compressed, stream.number, offset);
        return bytes.size >= size ? bytes.data : NULL;
    }
    int shift = __builtin_ctz(msf->page_size);
    uint64_t first = offset >> shift;
    uint64_t last = (offset + size - 1) >> shift;
    uint64_t page = page_number(stream, first);
    for (uint64_t index = first + 1; index <= last; index++) {
        if (page_number(stream, index) != page + (index - first)) {
            return NULL;
        }
    }
    if (page + (last - first) >= msf->page_count) {
        return NULL;
    }
    return msf->file.data + (page << shift) + (offset & (msf->page_size - 1));
}

/* Empty if the stream has no such offset. Nearly every small read ends within its first page. */
static inline ByteSpan rest_of_page(const Msf *msf, MsfStream stream, uint64_t offset) {
    if (msf->compressed && offset < stream.size) {
        return msfz_bytes_from(msf->compressed, stream.number, offset);
    }
    const uint8_t *bytes = offset < stream.size ? in_place(msf, stream, offset, 1) : NULL;
    return bytes ? span_of(bytes, MIN(stream.size - offset, msf->page_size - (offset & (msf->page_size - 1))))
                 : (ByteSpan){0};
}

static bool gather(Msf *msf, MsfStream stream, uint64_t offset, uint8_t *out, uint64_t size) {
    while (size) {
        ByteSpan bytes = rest_of_page(msf, stream, offset);
        if (!bytes.size) {
            msf->damaged = true;
            return false;
        }
        uint64_t part = MIN(size, bytes.size);
        memcpy(out, bytes.data, part);
        out += part;
        offset += part;
        size -= part;
    }
    return true;
}

static ByteSpan read_range(Msf *msf, MsfStream stream, uint32_t stream_key, uint64_t offset, uint64_t size) {
    if (size == 0 || !in_bounds(msf, stream, offset, size)) {
        return (ByteSpan){0};
    }
    const uint8_t *bytes = in_place(msf, stream, offset, size);
    if (bytes) {
        return span_of(bytes, size);
    }
    uint64_t *slot = int_map_slot(&msf->copies, (uint64_t)stream_key << 32 | offset);
    ByteSpan *copy = (ByteSpan *)(uintptr_t)*slot;
    if (copy && copy->size >= size) {
        return span_of(copy->data, size);
    }
    /* Streams that share pages could otherwise make a small file fill the memory. */
    msf->copied_size += size;
    if (msf->copied_size > COPY_ALLOWANCE * msf->content_size) {
        msf->damaged = true;
        return (ByteSpan){0};
    }
    uint8_t *buffer = arena_alloc(&msf->arena, size, 1);
    if (!gather(msf, stream, offset, buffer, size)) {
        return (ByteSpan){0};
    }
    copy = ARENA_NEW(&msf->arena, ByteSpan);
    *copy = span_of(buffer, size);
    *slot = (uintptr_t)copy;
    return *copy;
}

static bool refuse_other_format(ByteSpan file, Error *error) {
    Str start = {(const char *)file.data, file.size};
    if (file.size == 0) {
        return error_set(error, "it is empty. " REBUILD);
    }
    if (str_starts_with(start, STR("BSJB"))) {
        return error_set(error, "it is a portable .NET PDB, which describes managed code only. Sonde names "
                                "managed methods from the runtime's events in an .etl file.");
    }
    if (str_starts_with(start, STR("Microsoft C/C++ program database 2.00"))) {
        return error_set(error, "it is in the format of Visual C++ 6. Link with a newer toolchain.");
    }
    if (str_starts_with(start, STR("MSCF"))) {
        return error_set(error, "it is a compressed cabinet. Give it the extension .pd_, or unpack it.");
    }
    return error_set(error, "it is not a PDB. " REBUILD);
}

static bool read_directory(Msf *msf, ByteSpan directory) {
    ByteReader reader = br_from(directory);
    uint32_t count = br_u32(&reader);
    ByteReader sizes = br_from(br_array(&reader, count, 4));
    if (!br_ok(&reader)) {
        return false;
    }
    msf->streams = ARENA_ARRAY(&msf->arena, MsfStream, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = br_u32(&sizes);
        size = size == UINT32_MAX ? 0 : size;
        msf->streams[i] = (MsfStream){size, br_array(&reader, pages_for(msf, size), 4).data, i};
        if (!br_ok(&reader) || size > msf->file.size) {
            return false;
        }
    }
    msf->stream_count = count;
    return true;
}

static bool open_compressed(Msf *msf, Error *error) {
    msf->compressed = msfz_open(msf->file, error);
    if (!msf->compressed) {
        return false;
    }
    msf->stream_count = msfz_stream_count(msf->compressed);
    msf->streams = ARENA_ARRAY(&msf->arena, MsfStream, msf->stream_count);
    for (uint32_t i = 0; i < msf->stream_count; i++) {
        msf->streams[i] = (MsfStream){.size = msfz_stream_size(msf->compressed, i), .number = i};
        msf->content_size += msf->streams[i].size;
    }
    return true;
}

bool msf_open(Msf *msf, ByteSpan file, Error *error) {
    msf->file = file;
    if (str_starts_with((Str){(const char *)file.data, file.size}, STR(MSFZ_SIGNATURE))) {
        return open_compressed(msf, error);
    }
    msf->content_size = file.size;
    ByteReader header = br_from(file);
    ByteSpan signature = br_bytes(&header, sizeof SIGNATURE - 1);
    if (!signature.data || memcmp(signature.data, SIGNATURE, signature.size) != 0) {
        return refuse_other_format(file, error);
    }
    msf->page_size = br_u32(&header);
    br_skip(&header, 4);
    msf->page_count = br_u32(&header);
    uint32_t directory_size = br_u32(&header);
    br_skip(&header, 4);
    if (!br_ok(&header) || (uint64_t)msf->page_count * msf->page_size > file.size) {
        return error_set(error, "it is cut short. " REBUILD);
    }
    if (msf->page_size < SMALLEST_PAGE || msf->page_size > LARGEST_PAGE ||
        (msf->page_size & (msf->page_size - 1)) || directory_size > file.size) {
        return error_set(error, "its header is damaged. " REBUILD);
    }
    MsfStream list = {.size = pages_for(msf, directory_size) * 4};
    list.pages = br_array(&header, pages_for(msf, list.size), 4).data;
    MsfStream directory = {.size = directory_size};
    directory.pages = list.pages ? read_range(msf, list, UINT32_MAX, 0, list.size).data : NULL;
    if (!directory.pages ||
        !read_directory(msf, read_range(msf, directory, UINT32_MAX - 1, 0, directory_size))) {
        return error_set(error, "its directory is damaged. " REBUILD);
    }
    return true;
}

void msf_close(Msf *msf) {
    msfz_close(msf->compressed);
    arena_free(&msf->arena);
    int_map_free(&msf->copies);
}

static MsfStream stream_at(const Msf *msf, uint32_t stream) {
    return stream < msf->stream_count && stream != MSF_NO_STREAM ? msf->streams[stream] : (MsfStream){0};
}

uint32_t msf_stream_size(const Msf *msf, uint32_t stream) {
    return stream_at(msf, stream).size;
}

ByteSpan msf_read(Msf *msf, uint32_t stream, uint64_t offset, uint64_t size) {
    return read_range(msf, stream_at(msf, stream), stream, offset, size);
}

ByteSpan msf_read_all(Msf *msf, uint32_t stream) {
    return msf_read(msf, stream, 0, msf_stream_size(msf, stream));
}

ByteSpan msf_rest_of_page(const Msf *msf, uint32_t stream, uint64_t offset) {
    return rest_of_page(msf, stream_at(msf, stream), offset);
}

void msf_copy(Msf *msf, uint32_t stream, uint64_t offset, void *out, size_t size) {
    MsfStream source = stream_at(msf, stream);
    if (!in_bounds(msf, source, offset, size) || !gather(msf, source, offset, out, size)) {
        memset(out, 0, size);
    }
}

uint32_t msf_u32(Msf *msf, uint32_t stream, uint64_t offset) {
    ByteReader reader = br_from(rest_of_page(msf, stream_at(msf, stream), offset));
    uint32_t value = br_u32(&reader);
    if (!br_ok(&reader)) {
        msf_copy(msf, stream, offset, &value, sizeof value);
    }
    return value;
}

CvRecord msf_record(Msf *msf, uint32_t stream, uint64_t offset) {
    ByteReader reader = br_from(rest_of_page(msf, stream_at(msf, stream), offset));
    CvRecord record = cv_next(&reader);
    if (br_ok(&reader)) {
        return record;
    }
    reader = br_from(msf_read(msf, stream, offset, 2));
    reader = br_from(msf_read(msf, stream, offset, br_u16(&reader) + 2u));
    return cv_next(&reader);
}
