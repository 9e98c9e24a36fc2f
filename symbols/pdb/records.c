/* Type and id records by index and by name. Records are numbered in order and vary in length; a side
 * stream has the offset of one every few KB, and the hash of each. (LLVM's "The PDB TPI and IPI Streams") */
#include "symbols/pdb/pdb.h"

enum { HEADER_SIZE = 56, MOST_BUCKETS = 1 << 24, SCANS_BEFORE_INDEXING = 8, NEARBY_RECORDS = 4096 };

static void read_header(Pdb *pdb, PdbRecords *records) {
    records->read = true;
    if (msf_stream_size(&pdb->msf, records->stream) < HEADER_SIZE) {
        return;
    }
    ByteReader header = br_at(msf_read(&pdb->msf, records->stream, 0, HEADER_SIZE), 4);
    records->header_size = br_u32(&header);
    uint32_t first = br_u32(&header);
    uint32_t count = br_u32(&header) - first;
    records->records_size = br_u32(&header);
    records->hash_stream = br_u32(&header) & 0xFFFF;
    uint32_t hash_size = br_u32(&header);
    records->bucket_count = br_u32(&header);
    PdbRange landmarks;
    br_copy(&header, &records->hashes, sizeof records->hashes);
    br_copy(&header, &landmarks, sizeof landmarks);
    if (first != CV_FIRST_TYPE || count > records->records_size / 4 ||
        (uint64_t)records->header_size + records->records_size >
            msf_stream_size(&pdb->msf, records->stream)) {
        pdb->msf.damaged = true;
        return;
    }
    records->count = count;
    records->offsets = NEW_ARRAY(uint32_t, count + 1);
    bool has_side_stream = msf_stream_size(&pdb->msf, records->hash_stream) > 0;
    if (has_side_stream) {
        records->landmarks = msf_read(&pdb->msf, records->hash_stream, landmarks.offset, landmarks.size);
    }
    if (!has_side_stream || hash_size != 4 || records->hashes.size != count * 4 ||
        records->bucket_count > MOST_BUCKETS) {
        records->bucket_count = 0;
    }
}

uint32_t pdb_record_count(Pdb *pdb, PdbRecords *records) {
    if (!records->read) {
        read_header(pdb, records);
    }
    return records->count;
}

/* Notes the offsets of all the records between the landmarks on either side of `number`. */
static void find_offsets(Pdb *pdb, PdbRecords *records, uint32_t number) {
    uint32_t current = 0;
    uint32_t begin = 0;
    uint32_t end = records->records_size;
    for (size_t low = 0, high = records->landmarks.size / 8; low < high;) {
        size_t middle = (low + high) / 2;
        ByteReader landmark = br_at(records->landmarks, middle * 8);
        uint32_t landmark_number = br_u32(&landmark) - CV_FIRST_TYPE;
        if (landmark_number <= number) {
            current = landmark_number;
            begin = br_u32(&landmark);
            low = middle + 1;
        } else {
            end = br_u32(&landmark);
            high = middle;
        }
    }
    uint64_t start = (uint64_t)records->header_size + begin;
    ByteReader reader = br_from(msf_read(&pdb->msf, records->stream, start, end - begin));
    for (; br_left(&reader) && current < records->count; current++) {
        records->offsets[current] = (uint32_t)(start + reader.pos + 1);
        br_skip(&reader, br_u16(&reader));
    }
    if (!records->offsets[number]) {
        pdb->msf.damaged = true;
        for (; current <= number; current++) {
            records->offsets[current] = UINT32_MAX;
        }
    }
}

CvRecord pdb_record(Pdb *pdb, PdbRecords *records, uint32_t index) {
    uint32_t number = index - CV_FIRST_TYPE;
    if (index < CV_FIRST_TYPE || number >= pdb_record_count(pdb, records)) {
        return (CvRecord){0};
    }
    if (!records->offsets[number]) {
        find_offsets(pdb, records, number);
    }
    return msf_record(&pdb->msf, records->stream, records->offsets[number] - 1);
}

bool pdb_read_tag(CvRecord record, PdbTag *tag) {
    ByteReader *body = &record.body;
    bool is_wide = record.kind >= LF_CLASS2 && record.kind <= LF_INTERFACE2;
    bool is_union = record.kind == LF_UNION || record.kind == LF_UNION2;
    if (!is_wide && record.kind != LF_INTERFACE && (record.kind < LF_CLASS || record.kind > LF_ENUM)) {
        return false;
    }
    *tag = (PdbTag){.kind = record.kind == LF_ENUM ? TYPE_ENUM
                            : is_union             ? TYPE_UNION
                                                   : TYPE_STRUCT,
                    .is_class = record.kind == LF_CLASS || record.kind == LF_CLASS2,
                    .unique_name = STR("")};
    tag->properties = is_wide ? br_u32(body) : br_u32(body) >> 16;
    tag->underlying = tag->kind == TYPE_ENUM ? br_u32(body) : 0;
    tag->field_list = br_u32(body);
    br_skip(body, tag->kind == TYPE_STRUCT ? 8 : 0);
    if (is_wide) {
        cv_number(body); /* the number of members */
    }
    tag->size = tag->kind == TYPE_ENUM ? 0 : (uint64_t)cv_number(body);
    tag->name = br_cstring(body);
    bool whole = br_ok(body);
    if (tag->properties & CV_HAS_UNIQUE_NAME) {
        tag->unique_name = br_cstring(body);
    }
    return whole;
}

bool pdb_is_anonymous(Str name) {
    if (str_ends_with(name, STR("__unnamed")) || name.size == 0) {
        return true;
    }
    const char *last = strrchr(name.data, '<');
    Str end = str_from(last);
    return (str_starts_with(end, STR("<unnamed-")) || str_starts_with(end, STR("<anonymous-"))) &&
           strchr(last, '>') == last + end.size - 1;
}

/* An empty unique name matches any. */
static bool defines(Pdb *pdb, uint32_t index, const PdbTag *wanted) {
    PdbTag tag;
    return pdb_read_tag(pdb_record(pdb, &pdb->types, index), &tag) && !(tag.properties & CV_FORWARD) &&
           str_equal(tag.name, wanted->name) &&
           (!wanted->unique_name.size || !tag.unique_name.size ||
            str_equal(tag.unique_name, wanted->unique_name));
}

static uint32_t stored_hash(ByteSpan hashes, uint32_t number) {
    uint32_t hash = 0;
    memcpy(&hash, hashes.data + (size_t)number * 4, sizeof hash);
    return hash;
}

static uint32_t computed_hash(Pdb *pdb, uint32_t number) {
    PdbTag tag;
    if (!pdb_read_tag(pdb_record(pdb, &pdb->types, CV_FIRST_TYPE + number), &tag)) {
        return UINT32_MAX;
    }
    bool by_unique_name = (tag.properties & CV_SCOPED) && tag.unique_name.size;
    return pdb_hash_name(by_unique_name ? tag.unique_name : tag.name) % pdb->types.bucket_count;
}

/* Chains hold record numbers plus one, lowest first. */
static void index_buckets(Pdb *pdb, ByteSpan hashes) {
    PdbRecords *types = &pdb->types;
    types->bucket_count = hashes.size ? types->bucket_count : types->count + 1;
    types->bucket_heads = NEW_ARRAY(uint32_t, types->bucket_count);
    types->bucket_links = NEW_ARRAY(uint32_t, types->count + 1);
    for (uint32_t number = types->count; number-- > 0;) {
        uint32_t bucket = hashes.size ? stored_hash(hashes, number) : computed_hash(pdb, number);
        if (bucket < types->bucket_count) {
            types->bucket_links[number] = types->bucket_heads[bucket];
            types->bucket_heads[bucket] = number + 1;
        }
    }
}

/* The first few searches run through the stored hashes, which is quicker than indexing them. */
static uint32_t find_definition(Pdb *pdb, Str key, const PdbTag *wanted) {
    PdbRecords *types = &pdb->types;
    uint32_t count = pdb_record_count(pdb, types);
    if (!types->bucket_heads) {
        ByteSpan hashes = msf_read(&pdb->msf, types->hash_stream, types->hashes.offset,
                                   types->bucket_count ? types->hashes.size : 0);
        if (hashes.size && types->hash_scans++ < SCANS_BEFORE_INDEXING) {
            uint32_t bucket = pdb_hash_name(key) % types->bucket_count;
            for (uint32_t number = 0; number < count; number++) {
                if (stored_hash(hashes, number) == bucket && defines(pdb, CV_FIRST_TYPE + number, wanted)) {
                    return CV_FIRST_TYPE + number;
                }
            }
            return 0;
        }
        index_buckets(pdb, hashes);
    }
    uint32_t link = types->bucket_heads[pdb_hash_name(key) % types->bucket_count];
    while (link && !defines(pdb, CV_FIRST_TYPE + link - 1, wanted)) {
        link = types->bucket_links[link - 1];
    }
    return link ? CV_FIRST_TYPE + link - 1 : 0;
}

uint32_t pdb_find_tag(Pdb *pdb, Str name) {
    return find_definition(pdb, name, &(PdbTag){.name = name});
}

uint32_t pdb_resolve_forward(Pdb *pdb, uint32_t index, const PdbTag *forward) {
    bool anonymous = pdb_is_anonymous(forward->name);
    uint32_t found = 0;
    if ((forward->properties & CV_SCOPED) && forward->unique_name.size) {
        found = find_definition(pdb, forward->unique_name, forward);
    }
    if (!found && (!anonymous || forward->unique_name.size)) {
        found = find_definition(pdb, forward->name, forward);
    }
    /* A type without a name is not hashed by name, but is defined soon after it is declared. */
    for (uint32_t next = index + 1; !found && anonymous && next - index < NEARBY_RECORDS; next++) {
        found = defines(pdb, next, forward) ? next : 0;
    }
    /* `class X` may declare what `struct X` defines, and that changes the unique name. */
    return found || anonymous || (forward->properties & CV_SCOPED) ? found : pdb_find_tag(pdb, forward->name);
}
