#include "probes/x64/image.h"

enum {
    LARGEST_IMAGE = INT32_MAX,
    /* x64 decoding that starts mid-instruction falls into step within a few instructions. */
    RESYNC_DISTANCE = 192,
};

static ByteSpan directory_bytes(const CodeImage *image, PeDirectory directory) {
    PeRange range = image->pe.directories[directory];
    return pe_bytes(&image->pe, range.rva, range.size);
}

static void find_code(CodeImage *image) {
    for (size_t i = 0; i < image->pe.section_count; i++) {
        PeSection section = pe_section(&image->pe, i);
        uint64_t end = MIN((uint64_t)section.rva + section.size, image->bytes.size);
        bool in_order = !image->code.count || section.rva >= vector_last(&image->code)->end;
        if ((section.characteristics & PE_SECTION_EXECUTE) && section.rva && section.rva < end && in_order) {
            vector_push(&image->code, (RvaRange){section.rva, (uint32_t)end});
        }
    }
}

void image_open(CodeImage *image, SymbolModule *module, ByteSpan memory, uint64_t base) {
    const PeImage *file = symbol_module_image(module);
    *image = (CodeImage){.module = module, .bytes = memory, .base = base, .pointer_base = base};
    (void)ZydisDecoderInit(&image->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!memory.size && file) {
        image->bytes = pe_lay_out(file);
        image->owned = (void *)image->bytes.data;
        image->pointer_base = file->base;
        image->base = base ? base : file->base;
    }
    if (image->bytes.size > LARGEST_IMAGE || !pe_open(&image->pe, image->bytes, PE_LAYOUT_MEMORY, NULL) ||
        image->pe.machine != PE_MACHINE_X64 || pe_load_config(&image->pe).hybrid_metadata) {
        image->bytes = (ByteSpan){0};
        return;
    }
    image->function_table = directory_bytes(image, PE_DIRECTORY_EXCEPTION);
    image->relocations = directory_bytes(image, PE_DIRECTORY_RELOCATION);
    find_code(image);
}

void image_close(CodeImage *image) {
    vector_free(&image->code);
    free(image->owned);
}

RvaRange image_code_around(const CodeImage *image, uint32_t rva) {
    for (size_t i = 0; i < image->code.count; i++) {
        if (range_has(image->code.items[i], rva)) {
            return image->code.items[i];
        }
    }
    return (RvaRange){0};
}

bool image_is_code(const CodeImage *image, uint32_t rva) {
    return image_code_around(image, rva).end != 0;
}

static size_t table_count(const CodeImage *image) {
    return image->function_table.size / sizeof(UnwindFunction);
}

static UnwindFunction table_entry(const CodeImage *image, size_t index) {
    UnwindFunction function;
    memcpy(&function, image->function_table.data + index * sizeof function, sizeof function);
    return function;
}

static size_t entries_up_to(const CodeImage *image, uint32_t rva) {
    size_t low = 0, high = table_count(image);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table_entry(image, middle).begin <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool image_range_before(const CodeImage *image, uint32_t rva, UnwindFunction *function) {
    size_t count = entries_up_to(image, rva);
    *function = count ? table_entry(image, count - 1) : (UnwindFunction){0};
    return count > 0;
}

RvaRange image_symbol_extent(const CodeImage *image, uint32_t rva) {
    SymbolFunction symbol;
    if (!symbol_function_at(image->module, rva, &symbol) || rva - symbol.rva >= symbol.size) {
        return (RvaRange){0};
    }
    return (RvaRange){symbol.rva, (uint32_t)MIN((uint64_t)symbol.rva + symbol.size, image->bytes.size)};
}

bool image_symbol_starts(const CodeImage *image, uint32_t rva) {
    SymbolFunction symbol;
    return symbol_function_at(image->module, rva, &symbol) && symbol.rva == rva &&
           symbol.kind != SYMBOL_FRAGMENT;
}

uint32_t image_next_start(const CodeImage *image, uint32_t rva) {
    size_t count = entries_up_to(image, rva);
    if (count && table_entry(image, count - 1).end > rva) {
        return table_entry(image, count - 1).end;
    }
    uint32_t symbol_end = image_symbol_extent(image, rva).end;
    if (symbol_end) {
        return symbol_end;
    }
    return count < table_count(image) ? table_entry(image, count).begin : (uint32_t)image->bytes.size;
}

uint32_t image_declared_end_before(const CodeImage *image, uint32_t rva) {
    UnwindFunction function;
    (void)image_range_before(image, rva, &function);
    return function.end > rva ? function.end : MAX(function.end, image_symbol_extent(image, rva).end);
}

uint32_t image_boundary_before(const CodeImage *image, uint32_t rva) {
    UnwindFunction function;
    (void)image_range_before(image, rva, &function);
    uint32_t known =
        function.end > rva ? function.begin : MAX(function.end, image_symbol_extent(image, rva).begin);
    known = MAX(known, image_code_around(image, rva).begin);
    return MAX(known, rva - MIN(rva, RESYNC_DISTANCE));
}

bool image_decode(const CodeImage *image, uint32_t rva, Instruction *instruction) {
    uint32_t end = image_code_around(image, rva).end;
    instruction->rva = rva;
    return end && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&image->decoder, &instruction->context,
                                                             image->bytes.data + rva, end - rva,
                                                             &instruction->info));
}

size_t image_decode_operands(const CodeImage *image, const Instruction *instruction,
                             ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]) {
    uint8_t count = instruction->info.operand_count;
    ZyanStatus status = ZydisDecoderDecodeOperands(&image->decoder, &instruction->context, &instruction->info,
                                                   operands, count);
    return ZYAN_SUCCESS(status) ? count : 0;
}

bool instruction_branch_target(const Instruction *instruction, uint32_t *rva) {
    *rva = instruction->rva + instruction->info.length + (uint32_t)instruction->info.raw.imm[0].value.u;
    return instruction->info.raw.imm[0].is_relative;
}

bool instruction_memory_target(const Instruction *instruction, uint32_t *rva) {
    const ZydisDecodedInstruction *info = &instruction->info;
    *rva = instruction->rva + info->length + (uint32_t)info->raw.disp.value;
    return (info->attributes & ZYDIS_ATTRIB_HAS_MODRM) && info->raw.modrm.mod == 0 &&
           info->raw.modrm.rm == 5 && info->raw.disp.size == 32;
}

bool instruction_is_implausible(const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    bool zeros = info->length == 2 && info->opcode == 0 && info->raw.modrm.mod == 0 &&
                 info->raw.modrm.reg == 0 && info->raw.modrm.rm == 0;
    return zeros || info->meta.category == ZYDIS_CATEGORY_IO ||
           info->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
           info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

bool instruction_may_fault(const CodeImage *image, const Instruction *instruction) {
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    size_t count = image_decode_operands(image, instruction, operands);
    for (size_t i = 0; i < count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
            operands[i].mem.base != ZYDIS_REGISTER_RSP && instruction->info.mnemonic != ZYDIS_MNEMONIC_NOP) {
            return true;
        }
    }
    switch (instruction->info.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
        return instruction->info.mnemonic == ZYDIS_MNEMONIC_DIV ||
               instruction->info.mnemonic == ZYDIS_MNEMONIC_IDIV;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return false;
    default:
        return instruction->info.mnemonic != ZYDIS_MNEMONIC_LEA;
    }
}
