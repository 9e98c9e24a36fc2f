#include "symbols/lock_fields.h"

#include "symbols/origins.h"

static bool is_named(const char *name, const char *const *patterns, size_t count) {
    bool matches = false;
    for (size_t i = 0; i < count; i++) {
        matches |= wildcard_match(str_from(patterns[i]), str_from(name));
    }
    return matches;
}

/* Its own field would give every lock of the program the same name. */
static bool is_wrapper(const char *class_name) {
    static const char *const patterns[] = {
        "*Mutex", "*mutex", "*mutex_t", "*Lock",    "*_lock",     "*_lock_t",          "*Section",
        "*Guard", "*guard", "*Locker",  "*CondVar", "*Condition", "*ConditionVariable"};
    return symbol_is_library_class(class_name) || is_named(class_name, patterns, COUNT_OF(patterns));
}

static bool is_of_kind(TypeTable *types, TypeId id, LockFieldKind kind) {
    static const char *const locks[] = {"_RTL_CRITICAL_SECTION", "_RTL_SRWLOCK", "std::*mutex"};
    static const char *const conditions[] = {"_RTL_CONDITION_VARIABLE", "std::*condition_variable*"};
    const char *name = type_table_name(types, type_get(types, id).name);
    return kind == FIELD_IS_LOCK
               ? is_named(name, locks, COUNT_OF(locks))
               : kind == FIELD_IS_CONDITION && is_named(name, conditions, COUNT_OF(conditions));
}

typedef struct {
    bool fits;                 /* it is an object of the kind, or a wrapper of one */
    const char *owner, *field; /* the innermost that are the program's own; or NULL */
} Finding;

static Finding find_field(TypeTable *types, Origin origin, LockFieldKind kind) {
    enum { DEEPEST = 16 };
    Finding finding = {0};
    TypeId id = origin.type;
    uint64_t size = type_get(types, id).size, offset = size ? (uint64_t)origin.offset % size : 0;
    for (int depth = 0; size && origin.offset >= 0 && depth < DEEPEST; depth++) {
        Type type = type_get(types, id);
        const char *name = type_table_name(types, type.name), *field = NULL;
        if (type.kind == TYPE_POINTER && origin.is_loaded && type.target != TYPE_ID_VOID) {
            id = type.target;
            offset = 0;
            origin.is_loaded = false;
            continue;
        }
        finding.fits = origin.is_loaded ? kind == FIELD_IS_HANDLE && type.kind == TYPE_POINTER
                                        : is_of_kind(types, id, kind);
        if (finding.fits || !symbol_step_into(types, &id, &offset, &field)) {
            break;
        }
        if (field && (kind == FIELD_IS_HANDLE ? !symbol_is_library_class(name) : !is_wrapper(name))) {
            finding.owner = name;
            finding.field = field;
        }
    }
    return finding;
}

/* Returns whether the caller's frame may know more. A guard's constructor has its lock as the second
 * argument, and one for two locks has both, of which either may be the one. */
static bool name_at_call(CallSite *site, LockFieldKind kind, Text *out) {
    static const int arguments[] = {REGISTER_RCX, REGISTER_RDX, REGISTER_R8};
    if (kind == FIELD_IS_HANDLE && !str_starts_with(call_site_import(site), STR("WaitForSingleObject"))) {
        return false;
    }
    Finding named = {0};
    bool hands_lock_on = symbol_is_library_class(site->function.name);
    for (size_t i = 0; i < (kind == FIELD_IS_HANDLE ? 1 : COUNT_OF(arguments)); i++) {
        Finding finding = find_field(site->types, call_site_origin(site, arguments[i]), kind);
        if (finding.fits && finding.field && named.field &&
            (strcmp(finding.field, named.field) != 0 || strcmp(finding.owner, named.owner) != 0)) {
            return false;
        }
        named = finding.fits && finding.field ? finding : named;
        hands_lock_on |= finding.fits;
    }
    if (named.field) {
        text_printf(out, "%s::%s", named.owner, named.field);
    }
    return !named.field && hands_lock_on;
}

void symbol_lock_field(SymbolModule *module, TypeTable *types, const SymbolGlobalList *globals,
                       LockWaitSite wait, Text *out) {
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < wait.count; i++) {
        CallSite site = {module, types, globals, .is_mere_part = is_wrapper};
        /* Code that the PDB does not describe is a library's that was linked in. */
        goes_on = !call_site_open(&site, wait.returns[i]) || name_at_call(&site, wait.kind, out);
        call_site_close(&site);
    }
}
