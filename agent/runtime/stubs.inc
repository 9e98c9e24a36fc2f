/* What the agent's assembly files share. */
#include "agent/runtime/offsets.h"

.intel_syntax noprefix
.text

.macro begin name
    .globl \name
    .p2align 5
    .seh_proc \name
\name:
.endm
