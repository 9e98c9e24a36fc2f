/* origins.h: where the pointer in a register came from, in the program's types. It is followed back through a
 * function's code, along every path, to a variable or a global that the PDB describes. */
#ifndef SYMBOLS_ORIGINS_H
#define SYMBOLS_ORIGINS_H

#include "symbols/data_names.h"
#include "symbols/flow/listing.h"
#include "symbols/source/lines.h"

/* A place within an object. An index into an array is not known, and counts as 0. */
typedef struct {
    TypeId type; /* TYPE_ID_NONE if it is not known */
    int64_t offset;
    bool is_loaded; /* the register has what was stored at that place, rather than its address */
} Origin;

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    const SymbolGlobalList *globals;
    /* A variable that points to such a class says less than where it came from may. */
    bool (*is_mere_part)(const char *class_name);

    /* These are zero until it is opened. */
    SymbolFunction function;
    ByteSpan code;
    Listing listing;
    SymbolLineList lines;
    size_t call; /* its place in the listing */
    int budget;
} CallSite;

/* False unless a call returns to `rva`, in a function that the PDB describes. Close it either way. */
bool call_site_open(CallSite *site, uint32_t rva);
void call_site_close(CallSite *site);
/* Of a register, by the processor's number, as the call is made. */
Origin call_site_origin(CallSite *site, int number);
/* The name of the imported function that is called; empty if it is another. */
Str call_site_import(CallSite *site);

#endif
