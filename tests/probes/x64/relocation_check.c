#include "tests/probes/x64/relocation_check.h"

#include "base/map.h"
#include "symbols/unwind/unwind.h"
#include "tests/support/support.h"

enum { UNWIND_DATA_OFFSET = 1 << 20, STACK_ADDRESS = 0x70000 };

Subject subject_open(const char *path) {
    Error error;
    Subject subject = {.search = symbol_search_new(NULL, &error)};
    subject.module = symbol_module_open(subject.search, path, &error);
    if (!subject.module) {
        fail_msg("%s", error.message);
    }
    subject.bytes = pe_lay_out(symbol_module_image(subject.module));
    subject.base = symbol_module_image(subject.module)->base;
    subject.survey = prologue_survey_open(subject.module, subject.bytes, subject.base);
    return subject;
}

void subject_close(Subject *subject) {
    prologue_survey_close(subject->survey);
    free((void *)subject->bytes.data);
    symbol_module_close(subject->module);
    symbol_search_free(subject->search);
}

uint32_t subject_rva(const Subject *subject, const char *function) {
    SymbolFunctionList found = {0};
    symbol_find_functions(subject->module, str_from(function), &found);
    uint32_t rva = found.count ? found.items[0].rva : 0;
    vector_free(&found);
    if (!rva) {
        fail_msg("there is no function %s", function);
    }
    return rva;
}

bool decode_at(ByteSpan code, uint64_t code_address, uint64_t address, Decoded *decoded) {
    ZydisDecoder decoder;
    uint64_t offset = address - code_address;
    decoded->address = address;
    (void)ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return offset < code.size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + offset, code.size - offset,
                                               &decoded->info, decoded->operands));
}

uint64_t branch_target(const Decoded *decoded) {
    ZyanU64 target = 0;
    if (decoded->info.raw.imm[0].is_relative) {
        (void)ZydisCalcAbsoluteAddress(&decoded->info, decoded->operands, decoded->address, &target);
    }
    return target;
}

static uint64_t after(const Decoded *decoded) {
    return decoded->address + decoded->info.length;
}

/* The formatter resolves RIP-relative operands, so equal text is equal meaning. */
static void format(const Decoded *decoded, char text[256]) {
    ZydisFormatter formatter;
    (void)ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    (void)ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    assert_true(ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded->info, decoded->operands,
                                                             decoded->info.operand_count_visible, text, 256,
                                                             decoded->address, NULL)));
}

typedef struct {
    const Subject *subject;
    const ProloguePlan *plan;
    RelocatedPrologue relocated;
    uint64_t address;
    IntMap compared; /* from an address in the copy to the original's */
} Check;

static bool copy_from(ByteSpan from, uint64_t offset, void *bytes, size_t size) {
    ByteReader reader = br_at(from, offset);
    br_copy(&reader, bytes, size);
    return br_ok(&reader);
}

static ByteSpan relocated_code(const Check *check) {
    return span_of(check->relocated.code.data, check->relocated.code.size);
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    (void)user;
    *value = hash_mix(address, 1);
    return true;
}

static bool read_original(void *user, uint64_t address, void *bytes, size_t size) {
    const Subject *subject = ((Check *)user)->subject;
    return copy_from(subject->bytes, address - subject->base, bytes, size);
}

static bool find_original(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    const Subject *subject = ((Check *)user)->subject;
    PeRuntimeFunction found = {0};
    bool exists = pe_runtime_function_at(symbol_module_image(subject->module),
                                         (uint32_t)(address - subject->base), &found);
    *base = subject->base;
    *function = (UnwindFunction){found.begin, found.end, found.unwind};
    return exists;
}

static bool read_copy(void *user, uint64_t address, void *bytes, size_t size) {
    const Check *check = user;
    uint64_t offset = address - check->address;
    return copy_from(relocated_code(check), offset, bytes, size) ||
           copy_from(span_of(check->relocated.unwind.data, check->relocated.unwind.size),
                     offset - UNWIND_DATA_OFFSET, bytes, size);
}

/* It knows nothing of the module, so any plain jump out of the copy passes for a tail call, as on Windows. */
static bool find_copy(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    const Check *check = user;
    uint64_t offset = address - check->address;
    for (size_t i = 0; i < check->relocated.part_count; i++) {
        if (offset >= check->relocated.parts[i].begin && offset < check->relocated.parts[i].end) {
            *base = check->address;
            *function = (UnwindFunction){check->relocated.parts[i].begin, check->relocated.parts[i].end,
                                         UNWIND_DATA_OFFSET + check->relocated.parts[i].info};
            return true;
        }
    }
    return false;
}

static UnwindFrame caller_of(const UnwindSource *source, uint64_t rip) {
    UnwindFrame frame = {.rip = rip};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        frame.registers[i] = STACK_ADDRESS;
    }
    assert_true(unwind_step(source, &frame));
    return frame;
}

static void check_unwinding(Check *check, const Decoded *original, uint64_t copy) {
    UnwindFrame expected =
        caller_of(&(UnwindSource){check, read_stack, read_original, find_original, false}, original->address);
    UnwindFrame actual = caller_of(&(UnwindSource){check, read_stack, read_copy, find_copy, false}, copy);
    /* Where an epilog begins, a register that has been reloaded may as well be read from its slot again. */
    bool begins_epilog = original->info.mnemonic == ZYDIS_MNEMONIC_ADD &&
                         original->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                         original->operands[0].reg.value == ZYDIS_REGISTER_RSP;
    if (expected.rip != actual.rip || expected.registers[UNWIND_RSP] != actual.registers[UNWIND_RSP] ||
        (!begins_epilog && memcmp(expected.registers, actual.registers, sizeof actual.registers) != 0)) {
        fail_msg("function 0x%X unwinds differently at +%u of its copy", check->plan->rva,
                 (unsigned)(copy - check->address));
    }
}

/* Follows the jumps that the copy has of its own. Returns the first other instruction, or 0 once back. */
static uint64_t skip_added_jumps(Check *check, const Decoded *original, uint64_t copy_address,
                                 Decoded *copy) {
    bool original_jumps = original->info.mnemonic == ZYDIS_MNEMONIC_JMP && branch_target(original);
    uint32_t offset = (uint32_t)(original->address - check->subject->base) - check->plan->rva;
    while (copy_address != original->address) {
        assert_true(decode_at(relocated_code(check), check->address, copy_address, copy));
        check_unwinding(check, original, copy_address);
        if (copy->info.mnemonic != ZYDIS_MNEMONIC_JMP || !branch_target(copy) ||
            (original_jumps && offset < check->plan->relocated_size &&
             branch_target(copy) != original->address)) {
            return copy_address;
        }
        copy_address = branch_target(copy);
    }
    if (offset > 0 && offset < check->plan->relocated_size) {
        fail_msg("the copy of function 0x%X goes back to +%u, which has moved", check->plan->rva, offset);
    }
    return 0;
}

static void check_pair(Check *check, uint64_t original_address, uint64_t copy_address) {
    Decoded original, copy;
    if (original_address == copy_address &&
        original_address - check->subject->base >= check->subject->bytes.size) {
        return;
    }
    assert_true(decode_at(check->subject->bytes, check->subject->base, original_address, &original));
    if (!skip_added_jumps(check, &original, copy_address, &copy)) {
        return;
    }
    uint64_t *earlier = int_map_slot(&check->compared, copy.address);
    if (*earlier) {
        assert_int_equal(*earlier, original_address);
        return;
    }
    *earlier = original_address;
    ZydisInstructionCategory category = original.info.meta.category;
    if (branch_target(&original) && category != ZYDIS_CATEGORY_CALL) {
        assert_int_equal(copy.info.mnemonic, original.info.mnemonic);
        check_pair(check, branch_target(&original), branch_target(&copy));
    } else {
        char expected[256], actual[256];
        format(&original, expected);
        format(&copy, actual);
        assert_string_equal(actual, expected);
    }
    if (category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_RET &&
        category != ZYDIS_CATEGORY_INTERRUPT && original.info.mnemonic != ZYDIS_MNEMONIC_UD2) {
        check_pair(check, after(&original), after(&copy));
    }
}

size_t check_relocation(const Subject *subject, const ProloguePlan *plan, uint64_t address) {
    Check check = {.subject = subject, .plan = plan, .address = address};
    const char *failure = prologue_relocate(subject->survey, plan, address, NULL, &check.relocated);
    if (failure) {
        fail_msg("function 0x%X did not move: %s", plan->rva, failure);
    }
    check_pair(&check, subject->base + plan->rva, address);
    size_t compared = check.compared.count;
    assert_true(compared > 0);
    int_map_free(&check.compared);
    text_free(&check.relocated.code);
    text_free(&check.relocated.unwind);
    vector_free(&check.relocated.origins);
    return compared;
}
