#include "tests/symbols/ask_everything.h"

#include "base/path.h"
#include "symbols/frames.h"
#include "symbols/locals.h"
#include "symbols/lock_fields.h"
#include "symbols/module.h"

enum { MOST_ASKED = 48, ADDRESSES_EACH = 3 };

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    Text answers; /* each string is copied here, so that the sanitizer sees it read */
} Asker;

static void take(Asker *asker, const char *text) {
    text_truncate(&asker->answers, 0);
    text_append(&asker->answers, str_from(text));
}

static void ask_about_address(Asker *asker, uint32_t rva) {
    SymbolFrame frames[SYMBOL_MOST_FRAMES];
    for (size_t i = 0, count = symbol_frames_at(asker->module, rva, frames); i < count; i++) {
        take(asker, frames[i].function);
        take(asker, frames[i].file);
        if (frames[i].function) {
            symbol_frame_parameters(asker->module, asker->types, rva, &frames[i], &asker->answers);
        }
    }
    SymbolFunction function;
    if (symbol_function_at(asker->module, rva, &function)) {
        take(asker, function.name);
    }
    FrameData data;
    if (symbol_frame_data(asker->module, rva, &data)) {
        take(asker, data.program);
    }
    symbol_entry_of(asker->module, rva);
}

static void ask_about_lines(Asker *asker, const SymbolFunction *function) {
    SymbolLineList lines = {0};
    symbol_function_lines(asker->module, function, &lines);
    for (size_t i = 0; i < lines.count; i += 1 + lines.count / ADDRESSES_EACH) {
        SymbolLine line = lines.items[i];
        SymbolPlace place = {*function, line.copy, line.inlinee, line.begin};
        SymbolVariableList variables = {0};
        SymbolSignature signature;
        symbol_lock_field(asker->module, asker->types, &(SymbolGlobalList){0},
                          (LockWaitSite){(LockFieldKind)(i % 3), &line.end, 1}, &asker->answers);
        symbol_variables_at(asker->module, &place, &variables);
        (void)symbol_signature_at(asker->module, asker->types, &place, &variables, &signature);
        (void)symbol_file_lines(asker->module, path_name(str_from(line.file)));
        vector_free(&variables);
    }
    vector_free(&lines);
}

static void ask_about_function(Asker *asker, const SymbolFunction *function) {
    SymbolFunctionList found = {0};
    StringList names = {0};
    SymbolSignature signature;
    symbol_find_functions(asker->module, str_from(function->name), &found);
    symbol_names_at(asker->module, function->rva, &names);
    symbol_inlined_sites(asker->module, str_from(function->name), NULL);
    if (symbol_signature_as_called(asker->module, asker->types, function, &signature)) {
        symbol_format_signature(asker->types, function->name, &signature, &asker->answers);
        for (size_t i = 0; i < MIN(signature.parameter_count, MOST_ASKED); i++) {
            type_get(asker->types, type_get(asker->types, signature.parameters[i].type).target);
        }
    }
    for (uint32_t i = 0; i < ADDRESSES_EACH; i++) {
        ask_about_address(asker, function->rva + function->size / 2 * i);
    }
    ask_about_lines(asker, function);
    vector_free(&found);
    vector_free(&names);
}

static void ask_about_name(Asker *asker, Str name) {
    SymbolClassMemberList members = {0};
    SymbolFunctionList hosts = {0};
    SymbolGlobal global;
    TypeMember field;
    int64_t value = 0;
    TypeId id = symbol_find_type(asker->module, asker->types, name);
    for (uint32_t i = 0; i < MIN(type_get(asker->types, id).member_count, MOST_ASKED); i++) {
        type_format(asker->types, type_member(asker->types, id, i).type, name, &asker->answers);
    }
    type_find_field(asker->types, id, STR("references"), &field);
    symbol_class_members(asker->module, asker->types, name, &members);
    symbol_find_global(asker->module, asker->types, name, &global);
    symbol_find_constant(asker->module, asker->types, name, &value, &id);
    symbol_inlined_sites(asker->module, name, &hosts);
    vector_free(&members);
    vector_free(&hosts);
}

void ask_everything(ByteSpan image_file, ByteSpan pdb_file) {
    Asker asker = {symbol_module_from_bytes(image_file, pdb_file), type_table_new(), {0}};
    const SymbolFunctionList *functions = symbol_all_functions(asker.module);
    for (size_t i = 0; i < MIN(functions->count, MOST_ASKED); i++) {
        ask_about_function(&asker, &functions->items[i]);
    }
    for (uint32_t i = 0; i < MOST_ASKED; i++) {
        ask_about_address(&asker, 0xFF0 + 23 * i);
    }
    StringList names = {0};
    vector_push(&names, "geo::Facing::South");
    symbol_inlined_names(asker.module, &names);
    symbol_global_names(asker.module, &names);
    symbol_type_names(asker.module, &names);
    for (size_t i = 0; i < MIN(names.count, MOST_ASKED); i++) {
        ask_about_name(&asker, str_from(names.items[i]));
    }
    take(&asker, symbol_module_problem(asker.module));
    vector_free(&names);
    text_free(&asker.answers);
    type_table_free(asker.types);
    symbol_module_close(asker.module);
}
