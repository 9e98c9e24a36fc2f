/* The parameter types of the function that a frame is in, and whether its name needs them. */
#include "symbols/module.h"

/* In `label_overloads`, for a name that has several spellings. Any other value is the one spelling. */
enum { SEVERAL_SPELLINGS = 1 };

static void append_parameters(SymbolModule *module, TypeTable *types, TypeId type, Text *out) {
    SymbolSignature signature;
    if (signature_of_type(module, types, type, &signature)) {
        symbol_format_parameter_types(types, &signature, out);
    }
}

static bool has_described_overload(SymbolModule *module, TypeTable *types, const char *name, Str parameters) {
    SymbolFunctionList namesakes = {0};
    Text other = {0};
    bool differs = false;
    debug_info(module)->find_functions(module->debug, str_from(name), &namesakes);
    for (size_t i = 0; i < namesakes.count && !differs; i++) {
        text_truncate(&other, 0);
        append_parameters(module, types,
                          debug_info(module)->function_type(module->debug, types, &namesakes.items[i]),
                          &other);
        differs = other.size && !str_equal(text_str(&other), parameters);
    }
    text_free(&other);
    vector_free(&namesakes);
    return differs;
}

/* The variants of a constructor are spelled differently, but have the same parameters. */
static void note_label(SymbolModule *module, TypeTable *types, SymbolLabel label) {
    uint64_t *known =
        &str_map_slot(&module->label_overloads, str_from(labels_plain_name(module, label)))->value;
    if (*known > SEVERAL_SPELLINGS) {
        const char *spellings[] = {(const char *)(uintptr_t)*known, label.decorated};
        Text parameters[COUNT_OF(spellings)] = {0};
        for (size_t i = 0; i < COUNT_OF(spellings); i++) {
            SymbolSignature signature;
            SymbolFunction function = {.decorated = spellings[i], .origin = label.source->label_origin};
            if (symbol_signature(module, types, &function, &signature)) {
                symbol_format_parameter_types(types, &signature, &parameters[i]);
            }
        }
        *known = str_equal(text_str(&parameters[0]), text_str(&parameters[1])) ? *known : SEVERAL_SPELLINGS;
        text_free(&parameters[0]);
        text_free(&parameters[1]);
    } else if (!*known) {
        *known = (uintptr_t)label.decorated;
    }
}

static bool has_labelled_overload(SymbolModule *module, TypeTable *types, const char *name) {
    for (size_t i = 0; !module->label_overloads_read && i < module->sources.count; i++) {
        SymbolLabelList labels = {0};
        module->sources.items[i]->operations->list_labels(module->sources.items[i], &labels);
        for (size_t j = 0; j < labels.count; j++) {
            if (demangle_applies(labels.items[j].decorated)) {
                note_label(module, types, labels.items[j]);
            }
        }
        vector_free(&labels);
    }
    module->label_overloads_read = true;
    const StrMapEntry *entry = str_map_find(&module->label_overloads, str_from(name));
    return entry && entry->value == SEVERAL_SPELLINGS;
}

/* The thunk of an incremental link goes by the name of the function that it leads to. */
static bool function_behind(SymbolModule *module, uint32_t rva, SymbolFunction *function) {
    return symbol_function_at(module, rva, function) &&
           (function->kind != SYMBOL_THUNK || symbol_function_at(module, function->entry_rva, function));
}

bool symbol_frame_parameters(SymbolModule *module, TypeTable *types, uint32_t rva, const SymbolFrame *frame,
                             Text *out) {
    size_t start = out->size;
    SymbolFunction function;
    SymbolSignature signature;
    if (frame->inlinee) {
        append_parameters(module, types,
                          debug_info(module)->inlinee_type(module->debug, types, frame->inlinee), out);
    } else if (!function_behind(module, rva, &function)) {
        return false;
    } else if (function.origin == SYMBOL_FROM_PDB) {
        append_parameters(module, types, debug_info(module)->function_type(module->debug, types, &function),
                          out);
    } else if (symbol_signature(module, types, &function, &signature)) {
        symbol_format_parameter_types(types, &signature, out);
        return has_labelled_overload(module, types, frame->function);
    }
    return out->size > start &&
           has_described_overload(module, types, frame->function, str_slice(text_str(out), start, out->size));
}
