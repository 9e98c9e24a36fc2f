/* c_runtime.h: programs on Microsoft's own ucrtbase.dll, which comes with CPython. Wine uses the copy beside
 * a program only if WINEDLLOVERRIDES says so, which sonde_test_on_microsofts_runtime() arranges. */
#ifndef TESTS_SUPPORT_C_RUNTIME_H
#define TESTS_SUPPORT_C_RUNTIME_H

#include "tests/support/support.h"

/* In such a test, puts that DLL beside the targets. Call it before a target runs. */
void provide_c_runtime(void);
/* In such a test, fails unless the ucrtbase.dll in the trace is Microsoft's. */
void assert_c_runtime(const char *trace);

#endif
