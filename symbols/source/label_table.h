/* label_table.h: a source made from a list of labels that has every function of its code, so that each
 * reaches up to the next. Such lists also hold the targets of jumps within a function, which are left out. */
#ifndef SYMBOLS_SOURCE_LABEL_TABLE_H
#define SYMBOLS_SOURCE_LABEL_TABLE_H

#include "symbols/source/source.h"

typedef enum {
    LABEL_OF_FUNCTION,
    LABEL_OF_FRAGMENT,
    LABEL_OF_ANY_CODE, /* a function only if something calls it */
    LABEL_OF_THUNK,    /* it names an address, but the name is found in the module that is imported */
    LABEL_OF_DATA
} LabelKind;

typedef struct LabelTable LabelTable;
/* Called when a label is first needed. */
typedef void LabelReader(LabelTable *table, const PeImage *image, const void *input);

SymbolSource *label_table_open(LabelReader *read, const void *input);

/* For the reader. The name is copied. */
void label_table_add(LabelTable *table, Str name, uint32_t rva, LabelKind kind);
/* No label reaches over this address. */
void label_table_add_boundary(LabelTable *table, uint32_t rva);
/* The list lacks some functions after all, so that only its code can tell how far a label reaches. */
void label_table_set_incomplete(LabelTable *table);

#endif
