#include "injector/why/choices.h"

#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "base/utf.h"
#include "injector/why/captures.h"
#include "probes/shared/protocol.h"
#include "report/analysis/names/system_modules.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/why/why.h"
#include "symbols/interpreter/find.h"

enum { MOST_PER_LOOK = 24, FEWEST_STACKS = 3, LATELY_MS = 500, SMALL_MODULE = 200 /* functions */ };
#define LEAST_SHARE 0.02
#define LEAST_SHARE_AGAIN 0.05

/* Every way of using a file ends in these. */
static const char *const file_probes[FILE_PROBES] = {
    "ntdll!NtCreateFile { path=((OBJECT_ATTRIBUTES*)arg2)->ObjectName, stack }",
    "ntdll!NtQueryAttributesFile { path=((OBJECT_ATTRIBUTES*)arg0)->ObjectName, stack }",
    "ntdll!NtQueryFullAttributesFile { path=((OBJECT_ATTRIBUTES*)arg0)->ObjectName, stack }",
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
    SymbolModule *symbols; /* NULL unless it is the program's own */
    bool has_pdb, is_system;
    IntMap by_rva, by_sighting; /* the Choice for each function, and for each address that was seen */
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
    if (interpreter_is_module(path)) {
        Choice *choice = ARENA_NEW(&choices->arena, Choice);
        choice->text = arena_printf(&choices->arena, "%.*s!" PATTERN_COMPILER " { %s }",
                                    STR_ARG(path_name(str_from(path))), pattern_captures);
        want(choices, choice, 0);
    } else if (module_is_system(path_name(str_from(path)).data, path)) {
        module->is_system = true;
    } else if (!interpreter_owns_module(path) && !str_equal(entry->key, STR(AGENT_FILE_NAME))) {
        module->symbols = symbol_module_open(choices->search, path, &error);
    }
    module->has_pdb = module->symbols && symbol_module_status(module->symbols) == PDB_LOADED;
    if (module->has_pdb) {
        want_all_if_small(choices, module);
    }
    return module;
}

/* NULL if it is in no function of the program's own. */
static Choice *choice_at(Choices *choices, OwnModule *module, uint32_t rva) {
    const uint64_t *known = int_map_find(&module->by_sighting, rva);
    if (known || !module->has_pdb) {
        return known ? (Choice *)(uintptr_t)*known : NULL;
    }
    SymbolFunction function;
    bool is_found = symbol_function_at(module->symbols, rva, &function) &&
                    symbol_function_at(module->symbols, function.entry_rva, &function) &&
                    is_own(module->symbols, &function);
    Choice *choice = is_found ? choice_of(choices, module, &function) : NULL;
    *int_map_slot(&module->by_sighting, rva) = (uintptr_t)choice;
    return choice;
}

static void note_seen(Choices *choices, Choice *choice, const Sighting *sighting) {
    if (choice && choice->last_stack != sighting->stack) {
        if (!choice->stacks++) {
            vector_push(&choices->seen, choice);
        }
        choice->last_stack = sighting->stack;
        choice->seen_ns += sighting->weight_ns;
    }
}

static int by_time_seen(const void *left, const void *right) {
    return COMPARE((*(const Choice *const *)right)->seen_ns, (*(const Choice *const *)left)->seen_ns);
}

static void want_the_hot(Choices *choices, int64_t elapsed_ns) {
    vector_sort(&choices->seen, by_time_seen);
    for (size_t i = 0, fresh = 0; i < choices->seen.count && fresh < MOST_PER_LOOK; i++) {
        Choice *choice = choices->seen.items[i];
        double share = (double)choice->seen_ns / (double)MAX(elapsed_ns, 1);
        if (choice->stacks >= FEWEST_STACKS && share >= LEAST_SHARE) {
            fresh += choice->text && !choice->next_turn_ns;
            want(choices, choice, share);
        }
    }
}

void choices_add_sightings(Choices *choices, const SightingList *sightings) {
    OwnModule *module = NULL;
    for (size_t i = 0; i < sightings->count; i++) {
        const Sighting *sighting = &sightings->items[i];
        module = i && sighting->path == sighting[-1].path ? module : open_module(choices, sighting->path);
        note_seen(choices, choice_at(choices, module, sighting->rva), sighting);
        /* Time in Windows may be time on files. */
        bool is_innermost = !i || sighting->stack != sighting[-1].stack;
        for (size_t k = 0; is_innermost && module->is_system && k < FILE_PROBES; k++) {
            note_seen(choices, &choices->files[k], sighting);
        }
    }
    int64_t now_ns = system_now_ns();
    want_the_hot(choices, now_ns - choices->seen_since_ns);
    if (now_ns - choices->seen_since_ns >= LATELY_MS * NS_PER_MS) {
        for (size_t i = 0; i < choices->seen.count; i++) {
            choices->seen.items[i]->seen_ns = choices->seen.items[i]->stacks = 0;
        }
        choices->seen.count = 0;
        choices->seen_since_ns = now_ns;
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
    *choices = (Choices){.search = search, .types = type_table_new(), .seen_since_ns = system_now_ns()};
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
            int_map_free(&module->by_sighting);
        }
    }
    symbol_search_free(choices->search);
    str_map_free(&choices->modules);
    vector_free(&choices->wanted);
    vector_free(&choices->seen);
    arena_free(&choices->arena);
}
