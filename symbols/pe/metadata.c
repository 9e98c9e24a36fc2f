/* What an image says about itself: its PDB, its version and its load configuration. */
#include "symbols/pe/pe.h"
#include "symbols/pe/resource.h"

enum { DEBUG_ENTRY_SIZE = 28, DEBUG_CODEVIEW = 2, RSDS_MAGIC = 0x53445352 };
enum { RESOURCE_VERSION = 16, RESOURCE_LEVELS = 3, FIXED_VERSION_AT = 40 };
#define RESOURCE_IS_FOLDER 0x80000000u
#define FIXED_VERSION_MAGIC 0xFEEF04BDu

static ByteSpan directory_bytes(const PeImage *image, PeDirectory directory) {
    uint32_t rva = image->directories[directory].rva;
    return rva ? pe_bytes_from(image, rva) : (ByteSpan){0};
}

/* An image compiled ahead of time from .NET has two entries; the first is for its native code. */
static void read_pdb_identity(const PeImage *image, Arena *arena, ModuleIdentity *identity) {
    ByteReader entries = br_from(directory_bytes(image, PE_DIRECTORY_DEBUG));
    uint32_t count = image->directories[PE_DIRECTORY_DEBUG].size / DEBUG_ENTRY_SIZE;
    for (uint32_t i = 0; i < count && br_ok(&entries); i++) {
        br_skip(&entries, 12);
        uint32_t type = br_u32(&entries);
        uint32_t size = br_u32(&entries);
        uint32_t rva = br_u32(&entries);
        uint32_t file_offset = br_u32(&entries);
        ByteReader data = br_at(image->bytes, image->layout == PE_LAYOUT_FILE ? file_offset : rva);
        data = br_record(&data, size);
        if (type != DEBUG_CODEVIEW || br_u32(&data) != RSDS_MAGIC) {
            continue;
        }
        br_copy(&data, identity->pdb_guid, sizeof identity->pdb_guid);
        identity->pdb_age = br_u32(&data);
        Str path = br_cstring(&data);
        if (path.size) {
            identity->pdb_path = arena_str(arena, path);
            return;
        }
    }
}

/* A name is its length and UTF-16, in upper case. */
static bool has_name(ByteSpan tree, uint32_t entry, const char *name) {
    ByteReader reader = br_at(tree, entry & ~RESOURCE_IS_FOLDER);
    bool same = entry & RESOURCE_IS_FOLDER && br_u16(&reader) == strlen(name);
    for (; same && *name; name++) {
        same = br_u16(&reader) == (unsigned char)*name;
    }
    return same;
}

/* Resources are a tree of type, name and language. */
ByteSpan pe_resource(const PeImage *image, uint32_t type, const char *type_name) {
    ByteSpan tree = directory_bytes(image, PE_DIRECTORY_RESOURCE);
    uint32_t offset = 0;
    for (int level = 0; level < RESOURCE_LEVELS; level++) {
        ByteReader folder = br_at(tree, offset + 12);
        uint32_t count = br_u16(&folder);
        count += br_u16(&folder);
        bool found = false;
        for (uint32_t i = 0; i < count && !found && br_ok(&folder); i++) {
            uint32_t entry = br_u32(&folder);
            found = level > 0 || (type_name ? has_name(tree, entry, type_name) : entry == type);
            offset = br_u32(&folder) & ~RESOURCE_IS_FOLDER;
        }
        if (!found) {
            return (ByteSpan){0};
        }
    }
    ByteReader leaf = br_at(tree, offset);
    return pe_bytes_from(image, br_u32(&leaf));
}

static const char *read_version(const PeImage *image, Arena *arena) {
    ByteReader fixed = br_at(pe_resource(image, RESOURCE_VERSION, NULL), FIXED_VERSION_AT);
    bool present = br_u32(&fixed) == FIXED_VERSION_MAGIC;
    br_skip(&fixed, 4);
    uint32_t high = br_u32(&fixed);
    uint32_t low = br_u32(&fixed);
    if (!present || !br_ok(&fixed)) {
        return NULL;
    }
    return arena_printf(arena, "%u.%u.%u.%u", high >> 16, high & 0xFFFF, low >> 16, low & 0xFFFF);
}

ModuleIdentity pe_identity(const PeImage *image, Arena *arena, const char *path) {
    ModuleIdentity identity = {.path = arena_cstr(arena, path ? path : ""),
                               .version = read_version(image, arena),
                               .size = image->size,
                               .timestamp = image->timestamp,
                               .checksum = image->checksum};
    read_pdb_identity(image, arena, &identity);
    return identity;
}

static uint32_t config_u32(ByteSpan config, size_t offset) {
    ByteReader reader = br_at(config, offset);
    return br_u32(&reader);
}

static uint32_t config_rva(const PeImage *image, ByteSpan config, size_t offset) {
    ByteReader reader = br_at(config, offset);
    uint64_t rva = br_u64(&reader) - image->base;
    return br_ok(&reader) && rva < image->size ? (uint32_t)rva : 0;
}

/* The offsets are those of IMAGE_LOAD_CONFIG_DIRECTORY64, whose first field says how much of it is there. */
PeLoadConfig pe_load_config(const PeImage *image) {
    ByteSpan config = image->is_64 ? directory_bytes(image, PE_DIRECTORY_LOAD_CONFIG) : (ByteSpan){0};
    config.size = MIN(config.size, config_u32(config, 0));
    PeLoadConfig result = {.security_cookie = config_rva(image, config, 0x58),
                           .guard_check_pointer = config_rva(image, config, 0x70),
                           .guard_dispatch_pointer = config_rva(image, config, 0x78),
                           .guard_functions = config_rva(image, config, 0x80),
                           .guard_function_count = config_u32(config, 0x88),
                           .guard_flags = config_u32(config, 0x90),
                           .hybrid_metadata = config_rva(image, config, 0xC8)};
    result.guard_function_stride = 4 + (result.guard_flags >> 28);
    uint32_t section = config_u32(config, 0xE4) & 0xFFFF;
    if (section > 0 && section <= image->section_count) {
        result.dynamic_relocations = pe_section(image, section - 1).rva + config_u32(config, 0xE0);
    }
    return result;
}
