/* generated_dll.h: a DLL with a PDB of any size, made in seconds by linking renamed copies of one object. */
#ifndef TESTS_BENCH_SYMBOLS_GENERATED_DLL_H
#define TESTS_BENCH_SYMBOLS_GENERATED_DLL_H

#include <stdint.h>

/* Every generated DLL has it. */
#define GENERATED_FUNCTION "unit_0001_function_77"

/* Returns the DLL's path. Its PDB has about `pdb_size` bytes. */
const char *generate_dll(const char *name, uint64_t pdb_size);

#endif
