/* inputs.h: laying out files for a test of symbols. Relative paths are in the scratch folder. */
#ifndef TESTS_SYMBOLS_INPUTS_H
#define TESTS_SYMBOLS_INPUTS_H

#include "base/file.h"
#include "symbols/pe/identity.h"
#include "tests/support/support.h"
#include "tests/symbols/packed.h"

/* Clears what the environment says of symbols and proxies, and puts the default cache in "temp". */
void isolate_from_machine(void);
void set_variable(const char *name, const char *value);

/* It lasts until the program ends. */
ByteSpan bytes_of(const char *path);
/* These make any missing folders, and return the full path. */
const char *put_bytes(const char *relative, ByteSpan bytes);
const char *put_text(const char *relative, const char *text);
const char *put_target(const char *relative, const char *target);
const char *put_packed(const char *relative, const char *target, Packing packing);

ModuleIdentity identity_of(const char *target);
/* "NAME.pdb/GUIDAGE", where a store keeps the target's PDB. */
const char *store_entry(const char *target);
/* Has Sonde look for the PDB of shapes_msvc.dll. Returns FOUND, or what it said. */
#define FOUND "found"
const char *search_for_pdb(const char *symbol_path);
uint32_t rva_of(const char *image, const char *function);
/* Of the line of targets/shapes.cpp that ends in a comment with this word. */
int shapes_line(const char *word);

#endif
