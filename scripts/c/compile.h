/* compile.h: libtcc, which is loaded from libtcc.dll beside the program when it is first needed. */
#ifndef SCRIPTS_C_COMPILE_H
#define SCRIPTS_C_COMPILE_H

#include "base/error.h"
#include "base/text.h"

typedef enum { C_COMPILED, C_REJECTED, C_NO_COMPILER } CompileOutcome;

/* Appends an ELF object file with stabs to `object`. After C_REJECTED the error is libtcc's own first one,
 * "FILE:LINE: error: MESSAGE". */
CompileOutcome c_compile(const char *source, Text *object, Error *error);

#endif
