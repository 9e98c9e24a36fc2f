/* A compiler splits a coroutine into a ramp, which its callers call, and parts that take only the address of
 * its frame. MSVC names these apart. Clang gives them all the coroutine's name and type, so its parts are
 * known by that, and by having no parameter in a register. They get the names that LLVM has for them. */
#include "symbols/pdb/procedure.h"

/* In the order in which Clang writes them. The last destroys a coroutine whose frame is not on the heap. */
static const char *const suffixes[] = {".resume", ".destroy", ".cleanup"};

enum { FEWEST_PARTS = 2, MOST_PARTS = COUNT_OF(suffixes) };

Str pdb_stored_name(Str name) {
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (str_ends_with(name, str_from(suffixes[i]))) {
            return str_slice(name, 0, name.size - strlen(suffixes[i]));
        }
    }
    return name;
}

bool pdb_is_coroutine_part(Str name) {
    return pdb_stored_name(name).size < name.size || str_contains(name, STR("$_ResumeCoro$")) ||
           str_contains(name, STR("$_DestroyCoro$")) || str_contains(name, STR("$_InitCoro$"));
}

static bool has_promise_type(Pdb *pdb, uint32_t index, PdbTag tag) {
    if ((tag.properties & CV_FORWARD) &&
        !pdb_read_tag(pdb_record(pdb, &pdb->types, pdb_resolve_forward(pdb, index, &tag)), &tag)) {
        return false;
    }
    PdbFields fields = pdb_fields(pdb, tag.field_list);
    for (PdbField field; pdb_next_field(&fields, &field);) {
        if (field.kind == LF_NESTTYPE && str_equal(field.name, STR("promise_type"))) {
            return true;
        }
    }
    return false;
}

/* The variants of a constructor share a name and a type too, and so do copies that were specialised for
 * constant arguments. A coroutine returns a class that names its promise, unless std::coroutine_traits does
 * that. */
static bool returns_coroutine(Pdb *pdb, uint32_t type) {
    CvRecord function = pdb_record(pdb, &pdb->types, type);
    uint32_t index = br_u32(&function.body);
    PdbTag result;
    if (!pdb_read_tag(pdb_record(pdb, &pdb->types, index), &result) || result.kind != TYPE_STRUCT) {
        return false;
    }
    static const char *const known_by_traits[] = {"winrt::*", "*asio::awaitable<*", "std::*future<*",
                                                  "*oncurrency::task<*"};
    return wildcard_match_any(result.name.data, known_by_traits, COUNT_OF(known_by_traits)) ||
           has_promise_type(pdb, index, result);
}

static bool may_be_part(Pdb *pdb, const PdbCode *code) {
    PdbProcedure procedure = pdb_read_procedure(pdb, code->unit, code->record);
    bool may_be = procedure.is_static;
    for (size_t i = 0; i < procedure.marked.count; i++) {
        may_be &= procedure.marked.items[i].entry_slot == NO_SLOT;
    }
    pdb_procedure_free(&procedure);
    return may_be;
}

/* `next` leads from each function to the next of its name and type, and is 0 for the last. */
static void name_family(Pdb *pdb, PdbCodeList *code, const size_t *next, size_t first) {
    PdbCode *parts[MOST_PARTS + 1];
    size_t count = 0;
    bool has_ramp = false;
    size_t i = first;
    do {
        if (!may_be_part(pdb, &code->items[i])) {
            has_ramp = true;
        } else if (count == COUNT_OF(parts)) {
            return;
        } else {
            parts[count++] = &code->items[i];
        }
        i = next[i];
    } while (i);
    /* A static ramp may look like a part, but comes first. One that was inlined everywhere is gone. */
    size_t ramps = !has_ramp && count > FEWEST_PARTS;
    for (i = ramps; count >= FEWEST_PARTS && count - ramps <= MOST_PARTS && i < count; i++) {
        parts[i]->name = arena_printf(&pdb->arena, "%s%s", parts[i]->name, suffixes[i - ramps]);
    }
}

void pdb_name_coroutine_parts(Pdb *pdb, uint32_t unit, PdbCodeList *code) {
    if (code->count < FEWEST_PARTS || !pdb_unit_compiler(pdb, unit).is_llvm) {
        return;
    }
    IntMap families = {0}; /* from a name and type to the first function so far, counted from 1 */
    size_t *next = NEW_ARRAY(size_t, code->count);
    for (size_t i = code->count; i-- > 0;) {
        const PdbCode *function = &code->items[i];
        if (function->kind == SYMBOL_FUNCTION) {
            uint64_t *first =
                int_map_slot(&families, hash_mix(hash_bytes(function->name, strlen(function->name)),
                                                 pdb_type_of_procedure(pdb, unit, function->record)));
            next[i] = *first ? (size_t)*first - 1 : 0;
            *first = i + 1;
        }
    }
    bool *follows = NEW_ARRAY(bool, code->count);
    for (size_t i = 0; i < code->count; i++) {
        if (!next[i]) {
            continue;
        }
        follows[next[i]] = true;
        if (!follows[i] && returns_coroutine(pdb, pdb_type_of_procedure(pdb, unit, code->items[i].record))) {
            name_family(pdb, code, next, i);
        }
    }
    free(follows);
    free(next);
    int_map_free(&families);
}
