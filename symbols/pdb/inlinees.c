/* The names of inlined functions, which inline sites give as indexes into the id stream. */
#include "symbols/names/demangle.h"
#include "symbols/names/qualified.h"
#include "symbols/names/spellings.h"
#include "symbols/pdb/pdb.h"

/* A borrowed id has the top bit set, then which list of the unit's imports, then which id in it. */
#define BORROWED_ID 0x80000000u
enum { BORROWED_INDEX_BITS = 20, LONGEST_SCOPE = 16384 };

static uint32_t exported_id(const PdbUnit *lender, uint32_t local_id) {
    for (ByteReader pairs = br_from(lender->exported_ids); br_left(&pairs);) {
        uint32_t local = br_u32(&pairs);
        uint32_t global = br_u32(&pairs);
        if (local == local_id) {
            return global;
        }
    }
    return 0;
}

static uint32_t find_lender(Pdb *pdb, Str name) {
    uint32_t index = 0;
    while (index < pdb_unit_count(pdb) && !str_equal_nocase(str_from(pdb_unit(pdb, index)->name), name)) {
        index++;
    }
    return index;
}

uint32_t pdb_resolve_id(Pdb *pdb, uint32_t unit, uint32_t id) {
    if (!(id & BORROWED_ID)) {
        return id;
    }
    ByteReader lists = br_from(pdb_unit_with_lines(pdb, unit)->imported_ids);
    for (uint32_t skipped = (id & ~BORROWED_ID) >> BORROWED_INDEX_BITS; skipped > 0; skipped--) {
        br_skip(&lists, 4);
        br_array(&lists, br_u32(&lists), 4);
    }
    uint32_t lender_name = br_u32(&lists);
    ByteReader ids = br_at(br_array(&lists, br_u32(&lists), 4), 4 * (id & ((1u << BORROWED_INDEX_BITS) - 1)));
    uint32_t local_id = br_u32(&ids);
    if (!br_ok(&ids)) {
        return 0;
    }
    const PdbUnit *lender =
        pdb_unit_with_lines(pdb, find_lender(pdb, str_from(pdb_string(pdb, lender_name))));
    return lender ? exported_id(lender, local_id) : 0;
}

static Str string_id(Pdb *pdb, uint32_t id, uint32_t *earlier_parts) {
    CvRecord record = pdb_record(pdb, &pdb->ids, id);
    *earlier_parts = record.kind == LF_STRING_ID ? br_u32(&record.body) : 0;
    return record.kind == LF_STRING_ID ? br_cstring(&record.body) : STR("");
}

/* A long string is stored as a list of parts and then its end. */
static void append_namespace(Pdb *pdb, uint32_t id, Text *out) {
    uint32_t list_id = 0;
    Str end = string_id(pdb, id, &list_id);
    CvRecord list = pdb_record(pdb, &pdb->ids, list_id);
    br_skip(&list.body, 4);
    while (list.kind == LF_SUBSTR_LIST && br_left(&list.body) >= 4 && out->size < LONGEST_SCOPE) {
        text_append(out, string_id(pdb, br_u32(&list.body), &list_id));
    }
    text_append(out, end);
}

/* Gives the name that the function has where it is not inlined. MSVC calls it {ctor} or {dtor} here. */
static const char *qualify(Pdb *pdb, Str scope, Str name) {
    Text text = {0};
    bool is_destructor = str_equal(name, STR("{dtor}"));
    spelling_of_scope(scope, &text);
    text_add(&text, is_destructor ? "::~" : "::");
    text_append(&text, is_destructor || str_equal(name, STR("{ctor}")) ? qualified_split(scope).own : name);
    const char *qualified = arena_str(&pdb->arena, text_str(&text));
    text_free(&text);
    return qualified;
}

const char *pdb_read_inlinee_name(Pdb *pdb, uint32_t id) {
    CvRecord record = pdb_record(pdb, &pdb->ids, id);
    uint32_t scope = br_u32(&record.body);
    br_skip(&record.body, 4);
    Str name = br_cstring(&record.body);
    if ((record.kind != LF_FUNC_ID && record.kind != LF_MFUNC_ID) || !br_ok(&record.body)) {
        return NULL;
    }
    Text stored = {0};
    PdbTag owner;
    if (record.kind == LF_FUNC_ID) {
        append_namespace(pdb, scope, &stored);
    } else if (pdb_read_tag(pdb_record(pdb, &pdb->types, scope), &owner)) {
        text_append(&stored, owner.name);
    }
    const char *qualified = stored.size ? qualify(pdb, text_str(&stored), name) : name.data;
    text_free(&stored);
    return qualified;
}

const char *pdb_inlinee_name(Pdb *pdb, uint32_t id) {
    uint64_t *known = int_map_slot(&pdb->inlinee_names, id);
    if (!*known) {
        *known = (uintptr_t)pdb_read_inlinee_name(pdb, id);
    }
    return (const char *)(uintptr_t)*known;
}

/* Compares from the end, where names differ soonest. The record holds the name without its scope. */
static bool may_be_named(ByteSpan record, Str name, bool may_be_special) {
    enum { NAME_AT = 10 };
    if (may_be_special && record.size > NAME_AT && record.data[NAME_AT] == '{') {
        return true;
    }
    size_t end = record.size;
    while (end > NAME_AT && record.data[end - 1] != 0) { /* padding */
        end--;
    }
    size_t left = name.size;
    for (end--; end > NAME_AT && left > 0 && record.data[end - 1] == (uint8_t)name.data[left - 1]; end--) {
        left--;
    }
    return end == NAME_AT && left < name.size;
}

/* Ids are not hashed by name, so all are read: in windows, which need no copy where pages are adjacent. */
void pdb_function_ids(Pdb *pdb, Str name, PdbIdList *ids) {
    enum { WINDOW = 1 << 18 };
    uint32_t end_id = CV_FIRST_TYPE + pdb_record_count(pdb, &pdb->ids);
    uint32_t id = CV_FIRST_TYPE;
    bool may_be_special = demangle_has_no_result(name);
    for (size_t offset = 0, step = 1; step && id < end_id; offset += step) {
        ByteReader window = br_from(msf_read(&pdb->msf, pdb->ids.stream, pdb->ids.header_size + offset,
                                             MIN(WINDOW, pdb->ids.records_size - offset)));
        step = 0;
        for (CvRecord record; (record = cv_next(&window)).kind; id++) {
            step = window.pos;
            if ((record.kind == LF_FUNC_ID || record.kind == LF_MFUNC_ID) &&
                may_be_named(record.body.bytes, name, may_be_special) &&
                str_equal(str_from(pdb_inlinee_name(pdb, id)), name)) {
                vector_push(ids, id);
            }
        }
    }
}
