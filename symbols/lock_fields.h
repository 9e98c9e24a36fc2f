/* lock_fields.h: which field of which class a thread waited for, from the calls on its stack. */
#ifndef SYMBOLS_LOCK_FIELDS_H
#define SYMBOLS_LOCK_FIELDS_H

#include "symbols/data_names.h"

typedef enum { FIELD_IS_LOCK, FIELD_IS_CONDITION, FIELD_IS_HANDLE } LockFieldKind;

typedef struct {
    LockFieldKind kind;
    const uint32_t *returns; /* the stack's return addresses in this module, as RVAs, the innermost first */
    size_t count;
} LockWaitSite;

/* Appends a name such as "Cache::lock", or nothing unless the code and the types show one such field. */
void symbol_lock_field(SymbolModule *module, TypeTable *types, const SymbolGlobalList *globals,
                       LockWaitSite wait, Text *out);

#endif
