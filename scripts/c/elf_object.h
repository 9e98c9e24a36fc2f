/* elf_object.h: the parts of the x86-64 ELF object files that libtcc writes, for Windows too. */
#ifndef SCRIPTS_C_ELF_OBJECT_H
#define SCRIPTS_C_ELF_OBJECT_H

#include "base/byte_reader.h"

enum { ELF_SYMBOL_TABLE = 2, ELF_RELOCATIONS = 4, ELF_NO_BYTES = 8 }; /* section types */
enum { ELF_LOADED = 2, ELF_CODE = 4 };                                /* section flags */
enum { ELF_VARIABLE = 1, ELF_FUNCTION = 2 };                          /* the low half of a symbol's info */
enum { ELF_ABSOLUTE_64 = 1, ELF_RELATIVE_32 = 2, ELF_CALL_32 = 4 };
enum { STAB_FUNCTION = 0x24, STAB_LINE = 0x44 };

typedef struct {
    uint32_t name, type;
    uint64_t flags, address, offset, size;
    uint32_t link, info;
    uint64_t alignment, entry_size;
} ElfSection;

typedef struct {
    uint32_t name;
    uint8_t info, other;
    uint16_t section; /* 0: not defined */
    uint64_t value, size;
} ElfSymbol;

typedef struct {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;
} ElfRelocation;

/* A line's value counts from the start of the function before it. */
typedef struct {
    uint32_t name;
    uint8_t type, other;
    uint16_t line;
    uint32_t value;
} Stab;

static inline uint16_t elf_section_count(ByteSpan object) {
    ByteReader reader = br_at(object, 0x3C);
    return br_u16(&reader);
}

static inline ElfSection elf_section(ByteSpan object, uint32_t index) {
    ByteReader reader = br_at(object, 0x28);
    reader = br_at(object, br_u64(&reader) + index * sizeof(ElfSection));
    ElfSection section;
    br_copy(&reader, &section, sizeof section);
    return section;
}

static inline ByteSpan elf_bytes(ByteSpan object, ElfSection section) {
    ByteReader reader = br_at(object, section.offset);
    return br_bytes(&reader, section.type == ELF_NO_BYTES ? 0 : section.size);
}

static inline Str elf_string(ByteSpan object, uint32_t table, uint32_t offset) {
    ByteReader reader = br_at(elf_bytes(object, elf_section(object, table)), offset);
    return br_cstring(&reader);
}

static inline Str elf_section_name(ByteSpan object, ElfSection section) {
    ByteReader reader = br_at(object, 0x3E);
    return elf_string(object, br_u16(&reader), section.name);
}

#endif
