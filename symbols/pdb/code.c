/* The functions in a unit's symbols. A record that opens a scope starts with the offsets of its parent
 * and of its end, so whatever is nested in a function can be stepped over. */
#include "symbols/names/demangle.h"
#include "symbols/pdb/pdb.h"

enum { FIRST_SYMBOL = 4, FARTHEST_RELATIVE = 1024 };

static void read_procedure(const Pdb *pdb, ByteReader *body, PdbCode *code) {
    br_skip(body, 12);
    code->size = br_u32(body);
    br_skip(body, 12);
    code->rva = code->entry_rva = pdb_read_rva(pdb, body);
    br_skip(body, 1);
    Str name = br_cstring(body);
    code->name = name.data;
    code->kind = demangle_is_funclet(name) ? SYMBOL_FUNCLET : SYMBOL_FUNCTION;
}

static void read_thunk(const Pdb *pdb, ByteReader *body, PdbCode *code) {
    br_skip(body, 12);
    code->rva = code->entry_rva = pdb_read_rva(pdb, body);
    code->size = br_u16(body);
    br_skip(body, 1);
    code->name = br_cstring(body).data;
    code->kind = SYMBOL_THUNK;
}

/* Two offsets and then their two sections: the code itself, and the function it belongs or leads to. */
static void read_address_pair(const Pdb *pdb, ByteReader *body, PdbCode *code) {
    uint32_t offset = br_u32(body);
    uint32_t entry_offset = br_u32(body);
    code->rva = pdb_rva(pdb, br_u16(body), offset);
    code->entry_rva = pdb_rva(pdb, br_u16(body), entry_offset);
}

/* Separated code is listed after its function, whose name and record it takes. */
static void read_fragment(const Pdb *pdb, ByteReader *body, const PdbCodeList *earlier, PdbCode *code) {
    br_skip(body, 8);
    code->size = br_u32(body);
    br_skip(body, 4);
    read_address_pair(pdb, body, code);
    code->kind = SYMBOL_FRAGMENT;
    for (size_t back = 1; back <= MIN(earlier->count, FARTHEST_RELATIVE); back++) {
        const PdbCode *relative = &earlier->items[earlier->count - back];
        if (relative->entry_rva == code->entry_rva && relative->name) {
            code->name = relative->name;
            code->record = relative->record;
            code->piece = relative->piece + 1;
            return;
        }
    }
    code->rva = 0;
}

static bool read_code(const Pdb *pdb, CvRecord *record, const PdbCodeList *earlier, PdbCode *code) {
    if (cv_is_procedure(record->kind)) {
        read_procedure(pdb, &record->body, code);
    } else if (record->kind == S_THUNK32) {
        read_thunk(pdb, &record->body, code);
    } else if (record->kind == S_SEPCODE) {
        read_fragment(pdb, &record->body, earlier, code);
    } else if (record->kind == S_TRAMPOLINE) {
        br_skip(&record->body, 2);
        code->size = br_u16(&record->body);
        read_address_pair(pdb, &record->body, code);
        code->kind = SYMBOL_THUNK;
    }
    return code->rva && br_ok(&record->body);
}

static int compare_code(const void *left, const void *right) {
    const PdbCode *a = left;
    const PdbCode *b = right;
    return a->rva != b->rva ? COMPARE(a->rva, b->rva) : COMPARE(a->record, b->record);
}

/* Record by record: most of the stream is the functions' variables, which need not be touched. */
static void read_unit_code(Pdb *pdb, uint32_t index, PdbUnit *unit) {
    bool in_order = true;
    for (uint64_t offset = FIRST_SYMBOL; offset < unit->symbols_size;) {
        PdbCode code = {.unit = index, .record = (uint32_t)offset};
        CvRecord record = msf_record(&pdb->msf, unit->stream, offset);
        uint64_t next = offset + 2 + record.body.bytes.size;
        offset = cv_is_procedure(record.kind) ? cv_scope_end(record) : next;
        if (read_code(pdb, &record, &unit->code, &code)) {
            in_order &= !unit->code.count || compare_code(vector_last(&unit->code), &code) < 0;
            vector_push(&unit->code, code);
        }
        if (offset < next || offset > unit->symbols_size || !br_ok(&record.body)) {
            pdb->msf.damaged = true;
            break;
        }
    }
    pdb_name_coroutine_parts(pdb, index, &unit->code);
    if (!in_order) {
        vector_sort(&unit->code, compare_code);
    }
}

const PdbCodeList *pdb_unit_code(Pdb *pdb, uint32_t unit) {
    static const PdbCodeList none;
    PdbUnit *entry = pdb_unit(pdb, unit);
    if (entry && !entry->code_read) {
        entry->code_read = true;
        read_unit_code(pdb, unit, entry);
    }
    return entry ? &entry->code : &none;
}

size_t pdb_code_before(const PdbCodeList *list, uint32_t rva) {
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].rva < rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Of the functions that were folded to one address, the first. */
const PdbCode *pdb_code_at(Pdb *pdb, uint32_t rva) {
    PdbContribution contribution;
    if (!pdb_contribution_at(pdb, rva, &contribution)) {
        return NULL;
    }
    const PdbCodeList *list = pdb_unit_code(pdb, contribution.unit);
    size_t count = pdb_code_before(list, rva + 1);
    const PdbCode *code = count ? &list->items[pdb_code_before(list, list->items[count - 1].rva)] : NULL;
    return code && rva - code->rva < code->size ? code : NULL;
}

bool pdb_procedure(Pdb *pdb, uint32_t unit, uint32_t record, PdbCode *code) {
    *code = (PdbCode){.unit = unit, .record = record};
    const PdbUnit *entry = pdb_unit(pdb, unit);
    CvRecord procedure =
        entry && entry->symbols_size ? msf_record(&pdb->msf, entry->stream, record) : (CvRecord){0};
    read_procedure(pdb, &procedure.body, code);
    bool whole = cv_is_procedure(procedure.kind) && br_ok(&procedure.body);
    pdb->msf.damaged |= !whole && !pdb->is_fastlink && !pdb->is_stripped;
    return whole && code->rva;
}

/* Only the whole unit shows which of several functions of one name are a coroutine's parts. */
static const char *name_in_unit(Pdb *pdb, const PdbCode *code) {
    const PdbCodeList *list = pdb_unit_code(pdb, code->unit);
    for (size_t i = pdb_code_before(list, code->rva); i < list->count && list->items[i].rva == code->rva;
         i++) {
        if (list->items[i].record == code->record && list->items[i].name) {
            return list->items[i].name;
        }
    }
    return code->name;
}

void pdb_find_code(Pdb *pdb, Str name, PdbCodeList *found) {
    CvRecordList references = {0};
    pdb_find_symbols(pdb, &pdb->globals, pdb_stored_name(name), &references);
    for (size_t i = 0; i < references.count; i++) {
        CvRecord reference = references.items[i];
        br_skip(&reference.body, 4);
        uint32_t record = br_u32(&reference.body);
        uint32_t unit = br_u16(&reference.body) - 1u;
        PdbCode code;
        if ((reference.kind != S_PROCREF && reference.kind != S_LPROCREF) ||
            !pdb_procedure(pdb, unit, record, &code)) {
            continue;
        }
        if (reference.kind == S_LPROCREF && references.count > 1) {
            code.name = name_in_unit(pdb, &code);
        }
        if (str_equal(str_from(code.name), name)) {
            vector_push(found, code);
        }
    }
    vector_free(&references);
}
