/* What the agent's assembly files share. */
#include "probes/shared/teb.h"

.intel_syntax noprefix
.text

.macro begin name
    .globl \name
    .p2align 5
    .seh_proc \name
\name:
.endm
