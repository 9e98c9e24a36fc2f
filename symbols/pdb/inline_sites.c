/* Where a function was inlined. The format has no index for that, but each unit lists the functions
 * inlined into it, which is far less to read than its symbols. Only the units that mention a function are
 * searched for its sites, each at most once. The first few names are each looked for in the lists; for
 * more than that it pays to index the lists by name. */
#include "symbols/pdb/pdb.h"

enum { NAMES_BEFORE_INDEXING = 32 };

typedef struct {
    uint32_t unit;
    ByteSpan inlinees;
} InlineeList;

typedef struct {
    uint32_t unit, id; /* the id as that unit knows it */
    uint32_t next;     /* the same name's next mention, plus one */
} Mention;

typedef VECTOR(Mention) Mentions;

typedef struct {
    uint32_t record;    /* the function that holds it */
    uint32_t next_site; /* of the same unit and id, plus one */
} Site;

struct PdbInlineIndex {
    VECTOR(InlineeList) lists;
    unsigned names_asked;
    bool is_indexed;
    Mentions mentions;
    StrMap first_mentions; /* by name, plus one */
    VECTOR(Site) sites;
    IntMap first_sites; /* by unit << 32 | id, plus one */
    bool *unit_searched;
};

void pdb_inline_index_free(PdbInlineIndex *index) {
    if (index) {
        vector_free(&index->lists);
        vector_free(&index->mentions);
        str_map_free(&index->first_mentions);
        vector_free(&index->sites);
        int_map_free(&index->first_sites);
        free(index->unit_searched);
        free(index);
    }
}

static PdbInlineIndex *inline_index(Pdb *pdb) {
    if (pdb->inline_index) {
        return pdb->inline_index;
    }
    PdbInlineIndex *index = pdb->inline_index = NEW(PdbInlineIndex);
    index->unit_searched = NEW_ARRAY(bool, pdb_unit_count(pdb) + 1);
    for (uint32_t i = 0; i < pdb_unit_count(pdb); i++) {
        const PdbUnit *unit = pdb_unit(pdb, i);
        for (PdbSubsection part = {0}; pdb_next_subsection(pdb, unit, DEBUG_S_INLINEELINES, &part);) {
            vector_push(&index->lists, (InlineeList){i, msf_read(&pdb->msf, unit->stream, part.range.offset,
                                                                 part.range.size)});
        }
    }
    return index;
}

static void index_by_name(Pdb *pdb, PdbInlineIndex *index) {
    for (size_t i = 0; !index->is_indexed && i < index->lists.count; i++) {
        InlineeList list = index->lists.items[i];
        ByteReader reader = br_from(list.inlinees);
        for (PdbInlinee inlinee; pdb_next_inlinee(&reader, &inlinee);) {
            const char *name = pdb_inlinee_name(pdb, pdb_resolve_id(pdb, list.unit, inlinee.id));
            if (name) {
                StrMapEntry *first = str_map_slot(&index->first_mentions, str_from(name));
                vector_push(&index->mentions, (Mention){list.unit, inlinee.id, (uint32_t)first->value});
                first->value = index->mentions.count;
            }
        }
    }
    index->is_indexed = true;
}

/* Rules most lists out without parsing them. A list is all 32-bit words, and an id that is borrowed from
 * another unit has the top bit set. */
static bool may_mention(ByteSpan list, uint32_t first_id, uint32_t last_id) {
    typedef uint32_t Words __attribute__((vector_size(16)));
    Words hits = {0};
    size_t at = 0;
    for (Words words; at + sizeof words <= list.size; at += sizeof words) {
        memcpy(&words, list.data + at, sizeof words);
        hits |= words | (Words)(words - first_id <= last_id - first_id);
    }
    uint32_t hit = hits[0] | hits[1] | hits[2] | hits[3];
    for (uint32_t word; at + sizeof word <= list.size; at += sizeof word) {
        memcpy(&word, list.data + at, sizeof word);
        hit |= word - first_id <= last_id - first_id ? UINT32_MAX : word;
    }
    return hit >> 31;
}

static void search_lists(Pdb *pdb, const PdbInlineIndex *index, Str name, Mentions *found) {
    PdbIdList ids = {0};
    if (index->lists.count) {
        pdb_function_ids(pdb, name, &ids);
    }
    for (size_t i = 0; ids.count && i < index->lists.count; i++) {
        InlineeList list = index->lists.items[i];
        if (!may_mention(list.inlinees, ids.items[0], *vector_last(&ids))) {
            continue;
        }
        ByteReader reader = br_from(list.inlinees);
        for (PdbInlinee inlinee; pdb_next_inlinee(&reader, &inlinee);) {
            uint32_t id = pdb_resolve_id(pdb, list.unit, inlinee.id);
            if (id >= ids.items[0] && id <= *vector_last(&ids) &&
                str_equal(str_from(pdb_inlinee_name(pdb, id)), name)) {
                vector_push(found, (Mention){list.unit, inlinee.id, 0});
            }
        }
    }
    vector_free(&ids);
}

static void find_mentions(Pdb *pdb, PdbInlineIndex *index, Str name, Mentions *found) {
    if (!index->is_indexed && index->names_asked++ < NAMES_BEFORE_INDEXING) {
        search_lists(pdb, index, name, found);
        return;
    }
    index_by_name(pdb, index);
    const StrMapEntry *first = str_map_find(&index->first_mentions, name);
    for (uint64_t link = first ? first->value : 0; link; link = vector_last(found)->next) {
        vector_push(found, index->mentions.items[link - 1]);
    }
}

static void search_unit(Pdb *pdb, PdbInlineIndex *index, uint32_t unit) {
    index->unit_searched[unit] = true;
    uint32_t function = 0;
    const PdbUnit *entry = pdb_unit(pdb, unit);
    for (ByteReader reader = br_at(msf_read(&pdb->msf, entry->stream, 0, entry->symbols_size), 4);
         br_left(&reader);) {
        uint32_t offset = (uint32_t)reader.pos;
        CvRecord record = cv_next(&reader);
        if (cv_is_procedure(record.kind)) {
            br_skip(&record.body, 28);
            function = pdb_read_rva(pdb, &record.body) ? offset : 0;
        } else if (cv_is_inline_site(record.kind) && function) {
            br_skip(&record.body, 8);
            uint64_t *first = int_map_slot(&index->first_sites, (uint64_t)unit << 32 | br_u32(&record.body));
            vector_push(&index->sites, (Site){function, (uint32_t)*first});
            *first = index->sites.count;
        }
    }
}

/* Clang leaves a function template's arguments out of the name that inline sites use. */
static Str without_template_arguments(Str name) {
    size_t depth = 0;
    for (size_t i = name.size; i-- > 0 && name.data[name.size - 1] == '>';) {
        depth += name.data[i] == '>';
        if (name.data[i] == '<' && --depth == 0) {
            return str_slice(name, 0, i);
        }
    }
    return name;
}

static void add_host(Pdb *pdb, uint32_t unit, uint32_t record, PdbCodeList *hosts) {
    PdbCode code;
    if (pdb_procedure(pdb, unit, record, &code)) {
        vector_push(hosts, code);
    }
}

uint32_t pdb_inlined_sites(Pdb *pdb, Str name, PdbCodeList *hosts) {
    PdbInlineIndex *index = inline_index(pdb);
    Mentions mentions = {0};
    find_mentions(pdb, index, name, &mentions);
    Str bare = without_template_arguments(name);
    if (mentions.count == 0 && bare.size < name.size) {
        find_mentions(pdb, index, bare, &mentions);
    }
    uint32_t count = 0;
    IntMap counted = {0};
    for (size_t i = 0; i < mentions.count; i++) {
        Mention mention = mentions.items[i];
        if (!index->unit_searched[mention.unit]) {
            search_unit(pdb, index, mention.unit);
        }
        uint64_t key = (uint64_t)mention.unit << 32 | mention.id;
        uint64_t site = (*int_map_slot(&counted, key))++ ? 0 : int_map_get(&index->first_sites, key);
        for (; site; site = index->sites.items[site - 1].next_site) {
            count++;
            if (hosts) {
                add_host(pdb, mention.unit, index->sites.items[site - 1].record, hosts);
            }
        }
    }
    int_map_free(&counted);
    vector_free(&mentions);
    return count;
}

void pdb_inlined_names(Pdb *pdb, StringList *names) {
    const PdbInlineIndex *index = inline_index(pdb);
    uint32_t count = pdb_record_count(pdb, &pdb->ids);
    bool *mentioned = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < index->lists.count; i++) {
        InlineeList list = index->lists.items[i];
        ByteReader reader = br_from(list.inlinees);
        for (PdbInlinee inlinee; pdb_next_inlinee(&reader, &inlinee);) {
            uint32_t number = pdb_resolve_id(pdb, list.unit, inlinee.id) - CV_FIRST_TYPE;
            if (number < count) {
                mentioned[number] = true;
            }
        }
    }
    for (uint32_t number = 0; number < count; number++) {
        const char *name = mentioned[number] ? pdb_read_inlinee_name(pdb, CV_FIRST_TYPE + number) : NULL;
        if (name) {
            vector_push(names, name);
        }
    }
    free(mentioned);
}
