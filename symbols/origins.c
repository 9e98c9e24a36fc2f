#include "symbols/origins.h"

#include "symbols/locals.h"
#include "symbols/module.h"

enum { STEPS_PER_QUESTION = 48, MOST_DEFINITIONS = 4 };

bool call_site_open(CallSite *site, uint32_t rva) {
    SymbolModule *module = site->module;
    if (!symbol_module_image(module) || !symbol_function_at(module, rva - 1, &site->function)) {
        return false;
    }
    symbol_function_lines(module, &site->function, &site->lines);
    site->code = pe_bytes(symbol_module_image(module), site->function.rva,
                          site->lines.count ? site->function.size : 0);
    site->listing = listing_read(site->code);
    site->call = listing_call_before(&site->listing, rva - site->function.rva);
    return site->call < site->listing.count;
}

void call_site_close(CallSite *site) {
    vector_free(&site->listing);
    vector_free(&site->lines);
}

static uint32_t rva_of(const CallSite *site, size_t index) {
    return site->function.rva + site->listing.items[index].offset;
}

static void decode_at(const CallSite *site, size_t index, Decoded *decoded) {
    uint32_t offset = site->listing.items[index].offset;
    (void)decode_x64(span_of(site->code.data + offset, site->code.size - offset), decoded);
}

/* A register, or with `is_slot` the memory at an offset from one. */
typedef struct {
    int number;
    bool is_slot;
    int64_t offset;
} Holder;

static bool is_slot(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
           (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RBP);
}

static bool defines(const CallSite *site, size_t index, Holder holder) {
    Decoded decoded;
    if (!holder.is_slot) {
        return site->listing.items[index].written >> holder.number & 1;
    }
    decode_at(site, index, &decoded);
    const ZydisDecodedOperand *to = &decoded.operands[0];
    return decoded.info.operand_count_visible && is_slot(to) &&
           (to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && integer_number(to->mem.base) == holder.number &&
           to->mem.disp.value == holder.offset;
}

/* The instructions that may have last written it, before the one at `index`. Returns how many; 0 if there are
 * too many. `from_entry` is set if it may also be as the function was entered. */
static size_t find_definitions(const CallSite *site, size_t index, Holder holder, size_t *found,
                               bool *from_entry) {
    const Listing *listing = &site->listing;
    bool *is_seen = NEW_ARRAY(bool, listing->count);
    VECTOR(size_t) open = {0};
    size_t count = 0;
    vector_push(&open, index);
    while (open.count && count <= MOST_DEFINITIONS) {
        size_t at = open.items[--open.count];
        bool is_target = listing->items[at].is_branched_to;
        *from_entry |= at == 0;
        for (size_t i = is_target || !at ? 0 : at - 1; i < (is_target ? listing->count : at); i++) {
            bool leads_here = listing->items[i].target == listing->items[at].offset ||
                              (i + 1 == at && listing->items[i].goes_on);
            if (!leads_here || is_seen[i]) {
                continue;
            }
            is_seen[i] = true;
            if (!defines(site, i, holder)) {
                vector_push(&open, i);
            } else if (count++ < MOST_DEFINITIONS) {
                found[count - 1] = i;
            }
        }
    }
    vector_free(&open);
    free(is_seen);
    return count <= MOST_DEFINITIONS ? count : 0;
}

static Origin variable_of_copy(CallSite *site, const SymbolPlace *place, Holder holder) {
    SymbolVariableList variables = {0};
    Origin origin = {0};
    symbol_variables_at(site->module, place, &variables);
    for (size_t i = 0; i < variables.count && !origin.type; i++) {
        SymbolLocation location = variables.items[i].location;
        if (location.kind == (holder.is_slot ? LOCATION_MEMORY : LOCATION_REGISTER) &&
            location.base == holder.number) {
            TypeId type = debug_info(site->module)
                              ->variable_type(site->module->debug, site->types, variables.items[i].type);
            int64_t offset = holder.is_slot ? holder.offset - location.offset : 0;
            origin =
                (uint64_t)offset < type_get(site->types, type).size ? (Origin){type, offset, true} : origin;
        }
    }
    vector_free(&variables);
    return origin;
}

/* What the holder has, if it is a variable's place there. The function's own come before those of inlined
 * ones, which see a smaller part of the object. */
static Origin variable_in(CallSite *site, size_t index, Holder holder) {
    SymbolPlace place = {site->function, .rva = rva_of(site, index)};
    Origin origin = variable_of_copy(site, &place, holder);
    for (const SymbolLine *line = site->lines.items;
         !origin.type && line < site->lines.items + site->lines.count; line++) {
        if (line->copy && line->begin <= place.rva && place.rva < line->end) {
            place.copy = line->copy;
            place.inlinee = line->inlinee;
            origin = variable_of_copy(site, &place, holder);
        }
    }
    return origin;
}

/* What the holder has as the function is entered. */
static Origin parameter_in(CallSite *site, Holder holder) {
    static const int registers[] = {REGISTER_RCX, REGISTER_RDX, REGISTER_R8, REGISTER_R8 + 1};
    SymbolSignature signature;
    if (holder.is_slot ||
        !symbol_signature_as_called(site->module, site->types, &site->function, &signature)) {
        return (Origin){0};
    }
    for (size_t i = 0; i < signature.parameter_count; i++) {
        const SymbolParameter *parameter = &signature.parameters[i];
        if (parameter->slot < COUNT_OF(registers) && registers[parameter->slot] == holder.number &&
            parameter->presence == VALUE_PRESENT && !parameter->in_xmm) {
            return (Origin){parameter->type, 0, !parameter->by_pointer};
        }
    }
    return (Origin){0};
}

/* The place that it points to, moved on by `offset`. */
static Origin target_of(const CallSite *site, Origin origin, int64_t offset) {
    if (origin.type && origin.is_loaded) {
        Type pointer =
            type_get(site->types, symbol_innermost_field(site->types, origin.type, (uint64_t)origin.offset));
        origin = (Origin){pointer.kind == TYPE_POINTER && pointer.target != TYPE_ID_VOID ? pointer.target
                                                                                         : TYPE_ID_NONE,
                          0, false};
    }
    origin.offset += offset;
    return origin;
}

static Origin origin_of(CallSite *site, size_t index, Holder holder);

static Origin origin_of_register(CallSite *site, size_t index, ZydisRegister name) {
    return integer_number(name) < 0 ? (Origin){0}
                                    : origin_of(site, index, (Holder){.number = integer_number(name)});
}

/* Either of the two may be the pointer, and the other an index. */
static Origin origin_of_sum(CallSite *site, size_t index, ZydisRegister first, ZydisRegister second) {
    Origin origin = origin_of_register(site, index, first);
    return target_of(site, origin, 0).type ? origin : origin_of_register(site, index, second);
}

static Origin place_of_operand(CallSite *site, size_t index, const Decoded *decoded) {
    const ZydisDecodedOperand *operand = &decoded->operands[1];
    int64_t offset = operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP) {
        uint32_t rva = rva_of(site, index) + decoded->info.length + (uint32_t)offset;
        const SymbolGlobal *global = symbol_global_holding(site->types, site->globals, rva);
        return global ? (Origin){global->type, rva - global->rva, false} : (Origin){0};
    }
    Origin local = is_slot(operand)
                       ? variable_in(site, index, (Holder){integer_number(operand->mem.base), true, offset})
                       : (Origin){0};
    if (local.type) {
        return (Origin){local.type, local.offset, false};
    }
    return target_of(site,
                     origin_of_sum(site, index, operand->mem.base,
                                   operand->mem.scale == 1 ? operand->mem.index : ZYDIS_REGISTER_NONE),
                     offset);
}

static Origin result_of(CallSite *site, size_t index) {
    Decoded decoded;
    decode_at(site, index, &decoded);
    const ZydisDecodedOperand *to = &decoded.operands[0], *from = &decoded.operands[1];
    ZydisMnemonic mnemonic =
        decoded.info.operand_width == 64 ? decoded.info.mnemonic : ZYDIS_MNEMONIC_INVALID;
    Origin origin = {0};
    if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        origin = origin_of_register(site, index, from->reg.value);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        origin = place_of_operand(site, index, &decoded);
        origin.is_loaded = true;
        if (!origin.type && is_slot(from)) { /* a temporary */
            origin =
                origin_of(site, index, (Holder){integer_number(from->mem.base), true, from->mem.disp.value});
        }
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        origin = place_of_operand(site, index, &decoded);
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD && to->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        origin = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                     ? target_of(site, origin_of_register(site, index, to->reg.value), from->imm.value.s)
                     : origin_of_sum(site, index, to->reg.value,
                                     from->type == ZYDIS_OPERAND_TYPE_REGISTER ? from->reg.value
                                                                               : ZYDIS_REGISTER_NONE);
    }
    return origin;
}

static bool points_to_a_whole(const CallSite *site, Origin origin) {
    Type type = type_get(site->types, target_of(site, origin, 0).type);
    return type.kind == TYPE_STRUCT && !site->is_mere_part(type_table_name(site->types, type.name));
}

static Origin origin_of(CallSite *site, size_t index, Holder holder) {
    if (site->budget-- <= 0) {
        return (Origin){0};
    }
    Origin variable = variable_in(site, index, holder), origin = {0};
    size_t definitions[MOST_DEFINITIONS];
    bool from_entry = false;
    size_t count = points_to_a_whole(site, variable)
                       ? 0
                       : find_definitions(site, index, holder, definitions, &from_entry);
    if (from_entry && !count && !variable.type) {
        return parameter_in(site, holder);
    }
    for (size_t i = 0; i < count && !from_entry && (!i || origin.type); i++) {
        Origin result = result_of(site, definitions[i]);
        bool agrees = !i || (result.type == origin.type && result.offset == origin.offset &&
                             result.is_loaded == origin.is_loaded);
        origin = agrees ? result : (Origin){0};
    }
    return origin.type ? origin : variable;
}

Origin call_site_origin(CallSite *site, int number) {
    site->budget = STEPS_PER_QUESTION;
    return origin_of(site, site->call, (Holder){.number = number});
}

Str call_site_import(CallSite *site) {
    const PeImage *image = symbol_module_image(site->module);
    Decoded decoded;
    size_t definitions[MOST_DEFINITIONS];
    bool from_entry = false;
    uint32_t rva = rva_of(site, site->call);
    decode_at(site, site->call, &decoded);
    const ZydisDecodedOperand *slot = &decoded.operands[0];
    if (slot->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        if (!find_definitions(site, site->call, (Holder){.number = integer_number(slot->reg.value)},
                              definitions, &from_entry)) {
            return (Str){0};
        }
        rva = rva_of(site, definitions[0]);
        decode_at(site, definitions[0], &decoded);
        slot = &decoded.operands[1];
    } else if (slot->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) { /* to a stub that jumps through the slot */
        rva += decoded.info.length + (uint32_t)slot->imm.value.u;
        if (!decode_x64(pe_bytes_from(image, rva), &decoded)) {
            return (Str){0};
        }
    }
    PeImport import;
    bool is_import = slot->type == ZYDIS_OPERAND_TYPE_MEMORY && slot->mem.base == ZYDIS_REGISTER_RIP &&
                     pe_import_at(image, rva + decoded.info.length + (uint32_t)slot->mem.disp.value, &import);
    return is_import ? import.name : (Str){0};
}
