/* The global and public symbols: one stream of records, with a hash table of names for each kind, and
 * the publics listed by address too. A table is a header, an 8-byte entry for each symbol, a bit for each
 * bucket in use, and where each such bucket's entries start. (Microsoft's gsi.cpp) */
#include "symbols/pdb/pdb.h"

enum { BUCKET_COUNT = 4096, FASTLINK_BUCKET_COUNT = 0x3FFFF, HASH_HEADER_SIZE = 16, ENTRY_SIZE = 8 };
enum { PUBLICS_HEADER_SIZE = 28, PUBLIC_IS_CODE = 1 | 2, SHORT_BUCKET = 8 };
/* Bucket starts count in the size that an entry had in the memory of a 32-bit linker. */
enum { BUCKET_START_UNIT = 12 };

Str pdb_symbol_name(CvRecord record) {
    if (record.kind == S_UDT || record.kind == S_CONSTANT) {
        br_skip(&record.body, 4);
        if (record.kind == S_CONSTANT) {
            cv_number(&record.body);
        }
    } else {
        br_skip(&record.body, 10);
    }
    return br_cstring(&record.body);
}

static uint32_t bucket_count(const Pdb *pdb) {
    return pdb->is_fastlink ? FASTLINK_BUCKET_COUNT : BUCKET_COUNT;
}

static void read_hash(Pdb *pdb, PdbSymbolHash *hash) {
    hash->read = true;
    uint32_t start = hash == &pdb->publics ? PUBLICS_HEADER_SIZE : 0;
    if (msf_stream_size(&pdb->msf, hash->stream) < start + HASH_HEADER_SIZE) {
        return;
    }
    hash->entries = (PdbRange){start + HASH_HEADER_SIZE, msf_u32(&pdb->msf, hash->stream, start + 8)};
    ByteReader buckets =
        br_from(msf_read(&pdb->msf, hash->stream, (uint64_t)hash->entries.offset + hash->entries.size,
                         msf_u32(&pdb->msf, hash->stream, start + 12)));
    hash->used_buckets = br_bytes(&buckets, (bucket_count(pdb) + 32) / 32 * 4);
    hash->bucket_starts = br_rest(&buckets);
}

/* As a range of entry numbers. */
static PdbRange find_bucket(const PdbSymbolHash *hash, uint32_t bucket) {
    ByteReader used = br_from(hash->used_buckets);
    uint64_t rank = 0;
    for (uint32_t word = 0; word < bucket / 32; word++) {
        rank += (unsigned)__builtin_popcount(br_u32(&used));
    }
    uint32_t bits = br_u32(&used);
    uint32_t bit = 1u << bucket % 32;
    ByteReader starts =
        br_at(hash->bucket_starts, 4 * (rank + (unsigned)__builtin_popcount(bits & (bit - 1))));
    uint32_t count = hash->entries.size / ENTRY_SIZE;
    uint32_t first = br_u32(&starts) / BUCKET_START_UNIT;
    uint32_t end = br_left(&starts) ? br_u32(&starts) / BUCKET_START_UNIT : count;
    return (bits & bit) && first <= end && end <= count ? (PdbRange){first, end - first} : (PdbRange){0};
}

static CvRecord entry_record(Pdb *pdb, const PdbSymbolHash *hash, uint32_t entry) {
    uint32_t offset = msf_u32(&pdb->msf, hash->stream, hash->entries.offset + (uint64_t)entry * ENTRY_SIZE);
    return msf_record(&pdb->msf, pdb->records_stream, offset - 1);
}

static int bucket_order(Str a, Str b) {
    int order = COMPARE(a.size, b.size);
    for (size_t i = 0; order == 0 && i < a.size; i++) {
        order = COMPARE((uint8_t)ascii_lower(a.data[i]), (uint8_t)ascii_lower(b.data[i]));
    }
    return order;
}

static void collect(Pdb *pdb, const PdbSymbolHash *hash, PdbRange entries, Str name, bool sorted,
                    CvRecordList *found) {
    for (uint32_t i = 0; i < entries.size; i++) {
        CvRecord record = entry_record(pdb, hash, entries.offset + i);
        Str candidate = pdb_symbol_name(record);
        if (str_equal(candidate, name)) {
            vector_push(found, record);
        } else if (sorted && bucket_order(candidate, name) > 0) {
            return;
        }
    }
}

/* Each entry of a bucket is on another page of the file, so a long one is bisected. Linkers sort them
 * by length and then without case, but nothing promises it: after a miss, all are tried. */
void pdb_find_symbols(Pdb *pdb, PdbSymbolHash *hash, Str name, CvRecordList *found) {
    if (!hash->read) {
        read_hash(pdb, hash);
    }
    PdbRange bucket = find_bucket(hash, pdb_hash_name(name) % bucket_count(pdb));
    size_t before = found->count;
    if (bucket.size > SHORT_BUCKET) {
        uint32_t low = bucket.offset;
        uint32_t end = bucket.offset + bucket.size;
        for (uint32_t high = end; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            if (bucket_order(pdb_symbol_name(entry_record(pdb, hash, middle)), name) < 0) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        collect(pdb, hash, (PdbRange){low, end - low}, name, true, found);
    }
    if (found->count == before) {
        collect(pdb, hash, bucket, name, false, found);
    }
}

ByteReader pdb_global_records(Pdb *pdb) {
    return br_from(msf_read_all(&pdb->msf, pdb->records_stream));
}

/* Assemblers mark nothing as code, and some linkers put constants and imports among the code. */
static bool is_unmarked_code(const Pdb *pdb, uint16_t section, Str name) {
    static const char *const data_prefixes[] = {"??_",     "__imp_",  "__real@",  "__xmm@",
                                                "__CTOR_", "__DTOR_", "___CTOR_", "___DTOR_"};
    if (!(pe_section_in(pdb->sections, section - 1u).characteristics & PE_SECTION_EXECUTE)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(data_prefixes); i++) {
        if (str_starts_with(name, str_from(data_prefixes[i]))) {
            return false;
        }
    }
    return true;
}

PdbPublic pdb_read_public(const Pdb *pdb, CvRecord record) {
    uint32_t flags = br_u32(&record.body);
    uint32_t offset = br_u32(&record.body);
    uint16_t section = br_u16(&record.body);
    Str name = br_cstring(&record.body);
    uint32_t rva = record.kind == S_PUB32 && name.size ? pdb_rva(pdb, section, offset) : 0;
    return (PdbPublic){name.data, rva,
                       rva && ((flags & PUBLIC_IS_CODE) || is_unmarked_code(pdb, section, name))};
}

uint32_t pdb_public_count(Pdb *pdb) {
    uint32_t size = msf_stream_size(&pdb->msf, pdb->publics.stream);
    return size < PUBLICS_HEADER_SIZE ? 0 : MIN(size, msf_u32(&pdb->msf, pdb->publics.stream, 4)) / 4;
}

static CvRecord public_record(Pdb *pdb, uint32_t index) {
    uint64_t by_address = PUBLICS_HEADER_SIZE + (uint64_t)msf_u32(&pdb->msf, pdb->publics.stream, 0);
    uint32_t offset = msf_u32(&pdb->msf, pdb->publics.stream, by_address + (uint64_t)index * 4);
    return msf_record(&pdb->msf, pdb->records_stream, offset);
}

PdbPublic pdb_public(Pdb *pdb, uint32_t index) {
    return pdb_read_public(pdb, public_record(pdb, index));
}

uint32_t pdb_publics_up_to(Pdb *pdb, uint32_t rva) {
    uint32_t low = 0;
    uint32_t high = pdb_public_count(pdb);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        CvRecord record = public_record(pdb, middle);
        br_skip(&record.body, 4);
        uint32_t offset = br_u32(&record.body);
        uint16_t section = br_u16(&record.body);
        uint32_t address = pdb_rva(pdb, section, offset);
        /* Absolute symbols have no address, and sort before or after all sections. */
        if (address ? address <= rva : section == 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
