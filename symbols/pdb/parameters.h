/* parameters.h: what a procedure's own records add to its type. Private to this folder. */
#ifndef SYMBOLS_PDB_PARAMETERS_H
#define SYMBOLS_PDB_PARAMETERS_H

#include "symbols/pdb/pdb.h"

/* Names the parameters, which the ABI has placed already, and moves any that the optimiser has moved. */
void parameters_describe(Pdb *pdb, TypeTable *types, const SymbolFunction *function,
                         const SymbolSignature *signature, SymbolParameter *parameters);

#endif
