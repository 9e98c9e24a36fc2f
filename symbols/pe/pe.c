/* The headers, sections and function table of an image. Layouts are from Microsoft's "PE Format". */
#include "symbols/pe/pe.h"

enum {
    DOS_MAGIC = 0x5A4D,
    DOS_HEADER_POINTER = 0x3C,
    PE_MAGIC = 0x4550,
    OPTIONAL_MAGIC_32 = 0x10B,
    OPTIONAL_MAGIC_64 = 0x20B,
    FILE_IS_DLL = 0x2000,
    MOST_SECTIONS = 4096,
    RUNTIME_FUNCTION_SIZE = 12,
    UNWIND_CHAINED = 4 << 3,
    LONGEST_CHAIN = 32
};

static bool read_optional_header(PeImage *image, ByteReader header) {
    uint16_t magic = br_u16(&header);
    image->is_64 = magic == OPTIONAL_MAGIC_64;
    br_skip(&header, 14);
    image->entry_rva = br_u32(&header);
    br_skip(&header, image->is_64 ? 4 : 8);
    image->base = image->is_64 ? br_u64(&header) : br_u32(&header);
    br_skip(&header, 24);
    image->size = br_u32(&header);
    image->header_size = br_u32(&header);
    image->checksum = br_u32(&header);
    image->subsystem = br_u16(&header);
    image->dll_characteristics = br_u16(&header);
    br_skip(&header, image->is_64 ? 36 : 20);
    uint32_t directory_count = br_u32(&header);
    bool whole = br_ok(&header);
    for (size_t i = 0; i < MIN(directory_count, PE_DIRECTORY_COUNT); i++) {
        br_copy(&header, &image->directories[i], sizeof(PeRange));
    }
    return whole && (image->is_64 || magic == OPTIONAL_MAGIC_32);
}

bool pe_open(PeImage *image, ByteSpan bytes, PeLayout layout, Error *error) {
    *image = (PeImage){.bytes = bytes, .layout = layout};
    ByteReader reader = br_from(bytes);
    bool is_dos = br_u16(&reader) == DOS_MAGIC;
    reader = br_at(bytes, DOS_HEADER_POINTER);
    reader = br_at(bytes, br_u32(&reader));
    if (!is_dos || br_u32(&reader) != PE_MAGIC) {
        return error_set(error, "not a Windows program or DLL");
    }
    image->machine = br_u16(&reader);
    size_t section_count = br_u16(&reader);
    image->timestamp = br_u32(&reader);
    br_skip(&reader, 8);
    uint16_t optional_size = br_u16(&reader);
    image->is_dll = br_u16(&reader) & FILE_IS_DLL;
    bool readable = read_optional_header(image, br_record(&reader, optional_size));
    image->section_headers = br_array(&reader, section_count, PE_SECTION_HEADER_SIZE);
    if (!readable || !br_ok(&reader) || section_count > MOST_SECTIONS) {
        return error_set(error, "its headers are damaged or cut short");
    }
    image->section_count = section_count;
    return true;
}

PeSection pe_section_in(ByteSpan headers, size_t index) {
    ByteReader reader = br_at(headers, (uint64_t)index * PE_SECTION_HEADER_SIZE);
    PeSection section = {0};
    br_copy(&reader, section.name, 8);
    section.size = br_u32(&reader);
    section.rva = br_u32(&reader);
    section.file_size = br_u32(&reader);
    section.file_offset = br_u32(&reader);
    br_skip(&reader, 12);
    section.characteristics = br_u32(&reader);
    if (section.size == 0) {
        section.size = section.file_size;
    }
    return section;
}

PeSection pe_section(const PeImage *image, size_t index) {
    return pe_section_in(image->section_headers, index);
}

/* The loader insists on sections in order of address. */
static bool pe_section_at(const PeImage *image, uint32_t rva, PeSection *section) {
    size_t low = 0;
    size_t high = image->section_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        *section = pe_section(image, middle);
        if (rva < section->rva) {
            high = middle;
        } else if (rva - section->rva >= section->size) {
            low = middle + 1;
        } else {
            return true;
        }
    }
    return false;
}

bool pe_is_code(const PeImage *image, uint32_t rva) {
    PeSection section;
    return pe_section_at(image, rva, &section) && (section.characteristics & PE_SECTION_EXECUTE);
}

static ByteSpan clipped(ByteSpan bytes, uint64_t offset, uint64_t most) {
    ByteReader reader = br_at(bytes, offset);
    return br_left(&reader) ? br_bytes(&reader, MIN(most, br_left(&reader))) : (ByteSpan){0};
}

ByteSpan pe_bytes_from(const PeImage *image, uint32_t rva) {
    if (image->layout == PE_LAYOUT_MEMORY) {
        return clipped(image->bytes, rva, UINT32_MAX);
    }
    PeSection section;
    if (!pe_section_at(image, rva, &section)) {
        return rva < image->header_size ? clipped(image->bytes, rva, image->header_size - rva)
                                        : (ByteSpan){0};
    }
    uint32_t offset = rva - section.rva;
    if (offset >= section.file_size) {
        return (ByteSpan){0};
    }
    return clipped(image->bytes, (uint64_t)section.file_offset + offset, section.file_size - offset);
}

ByteSpan pe_bytes(const PeImage *image, uint32_t rva, uint32_t size) {
    ByteReader reader = br_from(pe_bytes_from(image, rva));
    return br_bytes(&reader, size);
}

static void copy_to_rva(uint8_t *copy, uint32_t size, uint32_t rva, ByteSpan bytes) {
    if (rva < size && bytes.size) {
        memcpy(copy + rva, bytes.data, MIN(bytes.size, size - rva));
    }
}

ByteSpan pe_lay_out(const PeImage *image) {
    if (image->size == 0 || image->size > INT32_MAX) {
        return (ByteSpan){0};
    }
    uint8_t *copy = NEW_ARRAY(uint8_t, image->size);
    memory_will_fill(copy, image->size);
    copy_to_rva(copy, image->size, 0, clipped(image->bytes, 0, image->header_size));
    for (size_t i = 0; i < image->section_count; i++) {
        PeSection section = pe_section(image, i);
        copy_to_rva(copy, image->size, section.rva,
                    clipped(pe_bytes_from(image, section.rva), 0, section.size));
    }
    return span_of(copy, image->size);
}

static ByteSpan function_table(const PeImage *image) {
    PeRange table = image->directories[PE_DIRECTORY_EXCEPTION];
    if (image->machine != PE_MACHINE_X64 || table.rva == 0) {
        return (ByteSpan){0};
    }
    return clipped(pe_bytes_from(image, table.rva), 0, table.size);
}

static PeRuntimeFunction function_in(ByteSpan table, uint64_t offset) {
    PeRuntimeFunction entry;
    ByteReader reader = br_at(table, offset);
    br_copy(&reader, &entry, sizeof entry);
    return entry;
}

size_t pe_runtime_function_count(const PeImage *image) {
    return function_table(image).size / RUNTIME_FUNCTION_SIZE;
}

PeRuntimeFunction pe_runtime_function(const PeImage *image, size_t index) {
    return function_in(function_table(image), index * RUNTIME_FUNCTION_SIZE);
}

size_t pe_runtime_function_after(const PeImage *image, uint32_t rva) {
    ByteSpan table = function_table(image);
    size_t low = 0;
    size_t high = table.size / RUNTIME_FUNCTION_SIZE;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (function_in(table, middle * RUNTIME_FUNCTION_SIZE).end <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool pe_runtime_function_at(const PeImage *image, uint32_t rva, PeRuntimeFunction *found) {
    *found = pe_runtime_function(image, pe_runtime_function_after(image, rva));
    return rva >= found->begin && rva < found->end;
}

PeRuntimeFunction pe_runtime_function_root(const PeImage *image, PeRuntimeFunction entry) {
    for (int link = 0; link < LONGEST_CHAIN; link++) {
        ByteSpan info = pe_bytes_from(image, entry.unwind & ~1u);
        size_t parent_offset = 0; /* an odd address is that of the parent's entry itself */
        if (!(entry.unwind & 1)) {
            if (info.size < 4 || !(info.data[0] & UNWIND_CHAINED)) {
                break;
            }
            parent_offset = 4 + 2 * ALIGN_UP((size_t)info.data[2], 2);
        }
        PeRuntimeFunction parent = function_in(info, parent_offset);
        if (parent.end <= parent.begin) {
            break;
        }
        entry = parent;
    }
    return entry;
}
