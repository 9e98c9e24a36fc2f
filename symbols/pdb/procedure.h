/* procedure.h: what the records of one function say about its parameters and about how it was compiled. */
#ifndef SYMBOLS_PDB_PROCEDURE_H
#define SYMBOLS_PDB_PROCEDURE_H

#include "symbols/pdb/pdb.h"

enum { NO_SLOT = -1 };

typedef struct {
    const char *name;
    uint32_t type;
    int entry_slot;    /* the argument slot that holds it at the first instruction, or NO_SLOT */
    bool in_register;  /* at some point, whole or in part */
    bool in_frame;     /* on the stack, at some point */
    bool enters_split; /* registers hold its fields at the first instruction */
} PdbVariable;

typedef VECTOR(PdbVariable) PdbVariables;

typedef struct {
    /* Clang marks its parameters. MSVC lists them first among the variables in its frame, unmarked, and in
     * optimised code marks them too, but with those that have no place last. */
    PdbVariables marked, unmarked;
    bool is_static;
    bool for_speed;            /* optimised, and not for size */
    bool has_optimised_ranges; /* MSVC says this only of optimised code, Clang of all */
} PdbProcedure;

PdbProcedure pdb_read_procedure(Pdb *pdb, uint32_t unit, uint32_t record);
void pdb_procedure_free(PdbProcedure *procedure);

/* Of the function that starts at `rva`, by its unwind data; 0 if it has none. */
uint32_t pdb_prologue_size(const PeImage *image, uint32_t rva);

/* Clang does not say whether it optimised for size or not at all. In the second case every parameter lives in
 * the frame, which in one function may be chance. */
bool pdb_looks_unoptimised(const PdbProcedure *procedure);

/* The type record that an LF_FUNC_ID or LF_MFUNC_ID refers to. */
uint32_t pdb_type_of_id(Pdb *pdb, uint32_t id);
uint32_t pdb_type_of_procedure(Pdb *pdb, uint32_t unit, uint32_t record);

typedef struct {
    bool is_compiler; /* and not an assembler or the linker */
    bool is_llvm;
    bool at_link_time; /* MSVC's /GL: the optimiser saw the whole module */
} PdbCompiler;

PdbCompiler pdb_unit_compiler(Pdb *pdb, uint32_t unit);

#endif
