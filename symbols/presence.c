/* Settles from the code what a function's records leave open: whether each parameter and the result is really
 * passed. A function cannot use what it was not given, nor a caller what was not returned. An optimiser only
 * drops values from direct calls, so a function without any follows its declaration. */
#include "symbols/flow/flow.h"
#include "symbols/module.h"
#include "symbols/types/source.h"

enum { MOST_CALLERS_ASKED = 64 };

static bool has_code(const SymbolModule *module) {
    return module->has_image && module->image.machine == PE_MACHINE_X64;
}

static PeRange range_of(const SymbolFunction *function) {
    return (PeRange){function->rva, MAX(function->size, 1)};
}

static bool is_called_directly(SymbolModule *module, const SymbolFunction *function) {
    const DirectBranch *first = NULL;
    return caller_index_find(&module->callers, &module->image, function->rva, &first) > 0;
}

static bool is_in(Places places, const SymbolParameter *parameter) {
    return places & flow_argument(parameter->slot, parameter->in_xmm);
}

static void settle_parameters(SymbolModule *module, const SymbolFunction *function,
                              SymbolSignature *signature) {
    size_t count = signature->parameter_count;
    SymbolParameter *parameters =
        arena_copy(&module->arena, signature->parameters, count * sizeof *parameters);
    signature->parameters = parameters;
    /* __vectorcall spreads its structs over whatever registers are free, so its slots say too little. */
    FlowUse use = {.handed_on = ~(Places)0};
    if (has_code(module) && signature->convention != CALL_VECTORCALL) {
        use = flow_of_arguments(&module->image, range_of(function));
    }
    bool guesses_hold = true;
    for (size_t i = 0; i < count; i++) {
        guesses_hold &= parameters[i].presence != VALUE_IF_ALL_USED || is_in(use.read, &parameters[i]);
    }
    for (SymbolParameter *parameter = parameters; parameter < parameters + count; parameter++) {
        ValuePresence claim = parameter->presence;
        bool is_present = claim == VALUE_PRESENT || (claim == VALUE_IF_ALL_USED && guesses_hold);
        if (claim == VALUE_IF_USED || claim == VALUE_IF_HANDED_ON) {
            is_present = is_in(use.read | (claim == VALUE_IF_HANDED_ON ? use.handed_on : 0), parameter) ||
                         (has_code(module) && !is_called_directly(module, function));
        }
        parameter->presence = is_present ? VALUE_PRESENT : VALUE_ABSENT;
    }
}

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    Places result;
    unsigned callers_asked;
} ResultSearch;

static Places result_register(const SymbolSignature *signature) {
    return signature->result_in_xmm ? flow_vector(0) : FLOW_RAX;
}

static bool caller_takes_result(ResultSearch *search, const SymbolFunction *function);

static bool has_result(ResultSearch *search, const SymbolFunction *function,
                       const SymbolSignature *signature) {
    if (signature->result_presence != VALUE_IF_USED) {
        return signature->result_presence == VALUE_PRESENT;
    }
    const PeImage *image = &search->module->image;
    bool gives =
        signature->result_by_pointer
            ? flow_returns_argument(image, range_of(function), flow_argument(signature->result_slot, false))
            : flow_computes_result(image, range_of(function), search->result);
    return gives || !is_called_directly(search->module, function) || caller_takes_result(search, function);
}

/* For a caller that returns with the register as the callee left it. */
static bool passes_result_on(ResultSearch *search, uint32_t rva) {
    SymbolFunction caller;
    SymbolSignature signature;
    if (!symbol_function_at(search->module, rva, &caller)) {
        return false;
    }
    if (caller.kind == SYMBOL_THUNK) {
        return caller_takes_result(search, &caller);
    }
    return caller.kind == SYMBOL_FUNCTION &&
           symbol_signature(search->module, search->types, &caller, &signature) &&
           signature.result != TYPE_ID_VOID && signature.result != TYPE_ID_NONE &&
           result_register(&signature) == search->result && has_result(search, &caller, &signature);
}

static bool caller_takes_result(ResultSearch *search, const SymbolFunction *function) {
    SymbolModule *module = search->module;
    const DirectBranch *branches = NULL;
    size_t count = caller_index_find(&module->callers, &module->image, function->rva, &branches);
    for (size_t i = 0; i < count && search->callers_asked++ < MOST_CALLERS_ASKED; i++) {
        FlowUse use = {.returned = search->result};
        if (branches[i].is_call) {
            use = flow_from(&module->image, branches[i].next, search->result);
        }
        uint32_t site = branches[i].next - 1;
        bool is_recursive = site - function->rva < function->size;
        if (use.read || (use.returned && !is_recursive && passes_result_on(search, site))) {
            return true;
        }
    }
    return false;
}

bool symbol_signature_as_called(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                                SymbolSignature *signature) {
    if (!symbol_signature(module, types, function, signature)) {
        return false;
    }
    bool is_settled = true;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        ValuePresence claim = signature->parameters[i].presence;
        is_settled &= claim == VALUE_PRESENT || claim == VALUE_ABSENT;
    }
    if (!is_settled) {
        settle_parameters(module, function, signature);
    }
    if (signature->result_presence == VALUE_IF_USED) {
        ResultSearch search = {module, types, result_register(signature), 0};
        bool is_present = signature->result == TYPE_ID_VOID ||
                          (has_code(module) && has_result(&search, function, signature));
        signature->result_presence = is_present ? VALUE_PRESENT : VALUE_ABSENT;
    }
    return true;
}
