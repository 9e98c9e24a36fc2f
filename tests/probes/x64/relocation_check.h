/* relocation_check.h: an independent judge of relocated code, for any function that has a plan. */
#ifndef TESTS_PROBES_X64_RELOCATION_CHECK_H
#define TESTS_PROBES_X64_RELOCATION_CHECK_H

#include "probes/x64/prologue.h"
#include "symbols/symbols.h"

#include <Zydis/Zydis.h>

typedef struct {
    SymbolSearch *search;
    SymbolModule *module;
    ByteSpan bytes; /* by RVA; a test may change them before its first plan */
    uint64_t base;
    PrologueSurvey *survey;
} Subject;

Subject subject_open(const char *path);
void subject_close(Subject *subject);
uint32_t subject_rva(const Subject *subject, const char *function);

typedef struct {
    uint64_t address;
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

bool decode_at(ByteSpan code, uint64_t code_address, uint64_t address, Decoded *decoded);
/* 0 unless it is a relative jump or call. */
uint64_t branch_target(const Decoded *decoded);

/* Relocates the prologue to `address`, and fails the test unless every instruction means what it did, and
 * unwinds as it did. Returns how many were compared. */
size_t check_relocation(const Subject *subject, const ProloguePlan *plan, uint64_t address);

#endif
