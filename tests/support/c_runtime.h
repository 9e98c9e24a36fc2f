/* c_runtime.h: programs on Microsoft's own ucrtbase.dll, which comes with CPython. Wine uses the copy beside
 * a program only if WINEDLLOVERRIDES says so, which sonde_test_on_microsofts_runtime() arranges. */
#ifndef TESTS_SUPPORT_C_RUNTIME_H
#define TESTS_SUPPORT_C_RUNTIME_H

#include "tests/support/support.h"

/* Copies a target and its PDB to a folder that has Microsoft's runtime, and gives the copy's path. */
const char *beside_microsofts_runtime(const char *target);
/* Fails unless the ucrtbase.dll in the trace is Microsoft's. */
void assert_microsofts_runtime(const char *trace);

#endif
