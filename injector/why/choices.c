#include "injector/why/choices.h"

#include "base/path.h"
#include "base/system.h"
#include "base/utf.h"
#include "injector/why/captures.h"
#include "report/analysis/stacks/blame.h"
#include "symbols/interpreter/find.h"

enum { MOST_PER_LOOK = 24, SMALL_MODULE = 200 /* functions */ };
#define LEAST_SHARE 0.02
#define LEAST_SHARE_AGAIN 0.05

/* Every way of using a file ends in these. */
static const char *const file_probes[FILE_PROBES] = {
    "ntdll!NtCreateFile { path=((OBJECT_ATTRIBUTES*)arg2)->ObjectName, stack }",
    "ntdll!NtReadFile { size=(DWORD)arg6, stack }",
    "ntdll!NtWriteFile { size=(DWORD)arg6, stack }",
};

/* A pattern is bytes, or a str, whose characters follow one of two headers. */
#define STR_OBJECT "((PyASCIIObject*)arg1[0])"
#define AFTER_LONG_HEADER "((PyCompactUnicodeObject*)arg1[0] + 1)"
static const char pattern_captures[] =
    "pattern=arg1[0]->ob_type == &PyBytes_Type ? (char*)((PyBytesObject*)arg1[0])->ob_sval"
    " : " STR_OBJECT "->state.ascii ? (char*)(" STR_OBJECT " + 1)"
    " : " STR_OBJECT "->state.kind == 1 ? (char*)" AFTER_LONG_HEADER " : (char*)0,"
    " wide=" STR_OBJECT "->state.kind == 2 ? (wchar_t*)" AFTER_LONG_HEADER " : (wchar_t*)0, stack";

typedef struct {
    SymbolModule *symbols; /* NULL without a PDB */
    IntMap by_rva;         /* the Choice for each function */
} OwnModule;

static void want(Choices *choices, Choice *choice, double share) {
    for (size_t i = 0; i < choices->wanted.count; i++) {
        if (choices->wanted.items[i] == choice) {
            return;
        }
    }
    if (choice->text &&
        (!choice->next_turn_ns || (system_now_ns() >= choice->next_turn_ns && share >= LEAST_SHARE_AGAIN))) {
        vector_push(&choices->wanted, choice);
    }
}

static Choice *choice_of(Choices *choices, OwnModule *module, const SymbolFunction *function) {
    uint64_t *known = int_map_slot(&module->by_rva, function->rva);
    if (!*known) {
        Choice *choice = ARENA_NEW(&choices->arena, Choice);
        choice->text = derive_probe(&choices->arena, module->symbols, choices->types, function);
        *known = (uintptr_t)choice;
    }
    return (Choice *)(uintptr_t)*known;
}

static bool is_own(SymbolModule *symbols, const SymbolFunction *function) {
    static const char *const of_runtime[] = {"std::*", "__*", "operator new*", "operator delete*"};
    if (function->kind != SYMBOL_FUNCTION || function->origin != SYMBOL_FROM_PDB ||
        wildcard_match_any(function->name, of_runtime, COUNT_OF(of_runtime))) {
        return false;
    }
    CatalogModule module = {.name = "", .symbols = "pdb"};
    CatalogFunction named = {.name = function->name};
    return frame_is_own(&(CatalogFrame){
        .function = &named, .module = &module, .file = symbol_function_source(symbols, function).file});
}

/* A small module is probed whole, so that a short phase or one slow call is not over before it is sampled. */
static void want_all_if_small(Choices *choices, OwnModule *module) {
    const SymbolFunctionList *all = symbol_all_functions(module->symbols);
    VECTOR(const SymbolFunction *) own = {0};
    for (size_t i = 0; i < all->count && own.count <= SMALL_MODULE; i++) {
        if (is_own(module->symbols, &all->items[i])) {
            vector_push(&own, &all->items[i]);
        }
    }
    for (size_t i = 0; i < own.count && own.count <= SMALL_MODULE; i++) {
        want(choices, choice_of(choices, module, own.items[i]), 0);
    }
    vector_free(&own);
}

/* An interpreter's own functions say nothing of the scripts that it runs, but for what they are given. */
static OwnModule *open_module(Choices *choices, const char *path) {
    Text name = {0};
    utf8_lower(&name, path_name(str_from(path)));
    StrMapEntry *entry = str_map_slot(&choices->modules, text_str(&name));
    text_free(&name);
    if (entry->value) {
        return (OwnModule *)(uintptr_t)entry->value;
    }
    OwnModule *module = ARENA_NEW(&choices->arena, OwnModule);
    entry->value = (uintptr_t)module;
    Error error;
    if (path && interpreter_is_module(path)) {
        Choice *choice = ARENA_NEW(&choices->arena, Choice);
        choice->text = arena_printf(&choices->arena, "%.*s!" PATTERN_COMPILER " { %s }",
                                    STR_ARG(path_name(str_from(path))), pattern_captures);
        want(choices, choice, 0);
    } else if (path && !interpreter_owns_module(path)) {
        module->symbols = symbol_module_open(choices->search, path, &error);
    }
    if (module->symbols && symbol_module_status(module->symbols) == PDB_LOADED) {
        want_all_if_small(choices, module);
    }
    return module;
}

/* A function of the program's own, and the time in and below it. */
typedef struct {
    const CatalogFrame *frame;
    double ns, critical_ns;
    double share;       /* of all the time or of the critical path, whichever is more */
    size_t last_moment; /* from 1, so that recursion counts once */
} Heat;

typedef VECTOR(Heat) Heats;

static int by_share(const void *left, const void *right) {
    return COMPARE(((const Heat *)right)->share, ((const Heat *)left)->share);
}

static Heats find_hot_functions(const Moments *moments) {
    Heats heats = {0};
    IntMap places = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        for (uint32_t depth = 0; moment->weight_ns && depth < moment->at->stack->depth; depth++) {
            const CatalogFrame *frame = moment->at->stack->frames[depth];
            uint64_t *place = int_map_slot(&places, frame->function->index);
            if (!*place && !frame->inlined && frame->module && strcmp(frame->module->symbols, "pdb") == 0 &&
                frame_is_own(frame)) {
                vector_push(&heats, (Heat){.frame = frame});
                *place = heats.count;
            }
            Heat *heat = *place && !frame->inlined ? &heats.items[*place - 1] : NULL;
            if (heat && heat->last_moment != i + 1) {
                heat->ns += (double)moment->weight_ns;
                heat->critical_ns += (double)moment->weight_ns * moment->critical;
                heat->share = MAX(heat->ns / (double)moments->total_ns,
                                  moments->path_ns ? heat->critical_ns / (double)moments->path_ns : 0);
                heat->last_moment = i + 1;
            }
        }
    }
    int_map_free(&places);
    vector_sort(&heats, by_share);
    return heats;
}

void choices_add_hot_functions(Choices *choices, const Moments *moments) {
    Heats heats = find_hot_functions(moments);
    for (size_t i = 0, fresh = 0;
         i < heats.count && heats.items[i].share >= LEAST_SHARE && fresh < MOST_PER_LOOK; i++) {
        const CatalogFrame *frame = heats.items[i].frame;
        OwnModule *module = open_module(choices, frame->module->path);
        SymbolFunction function;
        if (module->symbols &&
            symbol_function_at(module->symbols, (uint32_t)frame->rva - frame->is_return, &function) &&
            symbol_function_at(module->symbols, function.entry_rva, &function) &&
            is_own(module->symbols, &function)) {
            Choice *choice = choice_of(choices, module, &function);
            fresh += choice->text && !choice->next_turn_ns;
            want(choices, choice, heats.items[i].share);
        }
    }
    vector_free(&heats);
    double file_ns = 0;
    for (size_t i = 0; i < moments->list.count; i++) {
        file_ns += moments->list.items[i].doing == DOING_FILE ? (double)moments->list.items[i].weight_ns : 0;
    }
    for (size_t i = 0; i < COUNT_OF(file_probes); i++) {
        want(choices, &choices->files[i], file_ns / (double)MAX(moments->total_ns, 1));
    }
}

void choices_add_module(Choices *choices, const char *path) {
    open_module(choices, path);
}

void choices_note_refusal(Choices *choices, Choice *choice) {
    const char *captures = strstr(choice->text, " {");
    bool is_derived = !strchr(choice->text, '!');
    choice->text =
        is_derived && captures && strcmp(captures, " { args }") != 0
            ? arena_printf(&choices->arena, "%.*s { args }", (int)(captures - choice->text), choice->text)
            : NULL;
    choice->next_turn_ns = 0;
    want(choices, choice, 0);
}

void choices_start(Choices *choices, SymbolSearch *search) {
    *choices = (Choices){.search = search, .types = type_table_new()};
    for (size_t i = 0; i < FILE_PROBES; i++) {
        choices->files[i].text = file_probes[i];
        want(choices, &choices->files[i], 0);
    }
}

void choices_free(Choices *choices) {
    type_table_free(choices->types);
    for (size_t i = 0; i < choices->modules.capacity; i++) {
        OwnModule *module = (OwnModule *)(uintptr_t)choices->modules.entries[i].value;
        if (module && module->symbols) {
            symbol_module_close(module->symbols);
            int_map_free(&module->by_rva);
        }
    }
    symbol_search_free(choices->search);
    str_map_free(&choices->modules);
    vector_free(&choices->wanted);
    arena_free(&choices->arena);
}
