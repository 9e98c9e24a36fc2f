#include "injector/why/investigate.h"

#include "base/console.h"
#include "base/file.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "injector/why/budget.h"
#include "injector/why/captures.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/why/moments.h"
#include "report/wording/open_scope.h"

enum {
    FIRST_LOOK_MS = 30,

    ELAPSED_PER_REST = 4, /* the longer it has run, the rarer the looks */
    MOST_PER_LOOK = 24,
    MOST_TRIES = 4,     /* of a function that the budget removes */
    SMALL_MODULE = 200, /* functions */
};
#define LEAST_SHARE 0.02
#define LEAST_SHARE_AGAIN 0.1

/* Every way of using a file ends in these. */
static const char *const file_probes[] = {
    "ntdll!NtCreateFile { path=((OBJECT_ATTRIBUTES*)arg2)->ObjectName, stack }",
    "ntdll!NtReadFile { size=(DWORD)arg6, stack }",
    "ntdll!NtWriteFile { size=(DWORD)arg6, stack }",
};

typedef struct {
    const char *text; /* NULL if it cannot be probed */
    unsigned tries;
} Choice;

typedef struct {
    SymbolModule *symbols; /* NULL without a PDB */
    IntMap choices;        /* by RVA */
} OwnModule;

typedef struct {
    Steering *steering;
    SymbolSearch *search;
    TypeTable *types;
    const char *snapshot_path;
    StrMap modules; /* by path */
    Choice files[COUNT_OF(file_probes)];
    VECTOR(Choice *) wanted;
    int64_t seen_ns; /* of the recording */
    Arena arena;
} Investigation;

static void want(Investigation *investigation, Choice *choice, double share) {
    for (size_t i = 0; i < investigation->wanted.count; i++) {
        if (investigation->wanted.items[i] == choice) {
            return;
        }
    }
    if (choice->text && (!choice->tries || (choice->tries < MOST_TRIES && share >= LEAST_SHARE_AGAIN))) {
        vector_push(&investigation->wanted, choice);
    }
}

static Choice *choice_of(Investigation *investigation, OwnModule *module, const SymbolFunction *function) {
    uint64_t *known = int_map_slot(&module->choices, function->rva);
    if (!*known) {
        Choice *choice = ARENA_NEW(&investigation->arena, Choice);
        choice->text = derive_probe(&investigation->arena, module->symbols, investigation->types, function);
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
static void want_all_if_small(Investigation *investigation, OwnModule *module) {
    const SymbolFunctionList *all = symbol_all_functions(module->symbols);
    VECTOR(const SymbolFunction *) own = {0};
    for (size_t i = 0; i < all->count && own.count <= SMALL_MODULE; i++) {
        if (is_own(module->symbols, &all->items[i])) {
            vector_push(&own, &all->items[i]);
        }
    }
    for (size_t i = 0; i < own.count && own.count <= SMALL_MODULE; i++) {
        want(investigation, choice_of(investigation, module, own.items[i]), 0);
    }
    vector_free(&own);
}

static OwnModule *open_module(Investigation *investigation, const CatalogModule *sampled) {
    StrMapEntry *entry = str_map_slot(&investigation->modules, str_from(sampled->path));
    if (!entry->value) {
        OwnModule *module = ARENA_NEW(&investigation->arena, OwnModule);
        entry->value = (uintptr_t)module;
        Error error;
        if (sampled->path && strcmp(sampled->symbols, "pdb") == 0) {
            module->symbols = symbol_module_open(investigation->search, sampled->path, &error);
        }
        if (module->symbols) {
            want_all_if_small(investigation, module);
        }
    }
    return (OwnModule *)(uintptr_t)entry->value;
}

/* A function of the program's own, and the time in and below it. */
typedef struct {
    const CatalogFrame *frame;
    int64_t ns;
    size_t last_moment; /* from 1, so that recursion counts once */
} Heat;

static int by_heat(const void *left, const void *right) {
    return COMPARE(((const Heat *)right)->ns, ((const Heat *)left)->ns);
}

static void want_hot_functions(Investigation *investigation, const Moments *moments) {
    VECTOR(Heat) heats = {0};
    IntMap places = {0};
    int64_t file_ns = 0;
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        file_ns += moment->at->doing == DOING_FILE ? moment->weight_ns : 0;
        for (uint32_t depth = 0; depth < moment->at->stack->depth; depth++) {
            const CatalogFrame *frame = moment->at->stack->frames[depth];
            uint64_t *place = int_map_slot(&places, frame->function->index);
            if (!*place && !frame->inlined && frame->module && frame_is_own(frame)) {
                vector_push(&heats, (Heat){.frame = frame});
                *place = heats.count;
            }
            if (*place && !frame->inlined && heats.items[*place - 1].last_moment != i + 1) {
                heats.items[*place - 1].ns += moment->weight_ns;
                heats.items[*place - 1].last_moment = i + 1;
            }
        }
    }
    vector_sort(&heats, by_heat);
    double total_ns = (double)MAX(moments->total_ns, 1);
    for (size_t i = 0, fresh = 0; i < heats.count && fresh < MOST_PER_LOOK; i++) {
        const CatalogFrame *frame = heats.items[i].frame;
        OwnModule *module = open_module(investigation, frame->module);
        double share = (double)heats.items[i].ns / total_ns;
        SymbolFunction function;
        if (share >= LEAST_SHARE && module->symbols &&
            symbol_function_at(module->symbols, (uint32_t)frame->rva - frame->is_return, &function) &&
            symbol_function_at(module->symbols, function.entry_rva, &function) &&
            is_own(module->symbols, &function)) {
            Choice *choice = choice_of(investigation, module, &function);
            fresh += choice->text && !choice->tries;
            want(investigation, choice, share);
        }
    }
    for (size_t i = 0; i < COUNT_OF(file_probes); i++) {
        want(investigation, &investigation->files[i], (double)file_ns / total_ns);
    }
    int_map_free(&places);
    vector_free(&heats);
}

static bool is_in_place(const LiveProbes *live, const char *text) {
    for (size_t i = 0; i < live->count; i++) {
        for (size_t k = 0; k < live->items[i].probes.count; k++) {
            if (strcmp(live->items[i].probes.items[k], text) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* A probe whose captures are refused is tried once more, with only the arguments themselves. */
static void add_wanted(Investigation *investigation) {
    Arena arena = {0};
    Error error;
    LiveProbes live = {0};
    ProbeChange change = {0};
    steering_probes(investigation->steering, &arena, &live, &error);
    Choice **choices = investigation->wanted.items;
    for (size_t i = 0; i < investigation->wanted.count; i++) {
        if (!is_in_place(&live, choices[i]->text)) {
            choices[i]->tries++;
            choices[change.add.count] = choices[i];
            vector_push(&change.add, choices[i]->text);
        }
    }
    investigation->wanted.count = 0;
    bool is_done = change.add.count && steering_change(investigation->steering, &change, &arena, &error);
    for (size_t i = 0; is_done && i < change.add.count; i++) {
        Choice *choice = choices[i];
        if (change.add_errors[i]) {
            const char *captures = strstr(choice->text, " {");
            choice->text = captures && strcmp(captures, " { args }") != 0
                               ? arena_printf(&investigation->arena, "%.*s { args }",
                                              (int)(captures - choice->text), choice->text)
                               : NULL;
            choice->tries = 0;
            want(investigation, choice, 0);
        }
    }
    vector_free(&change.add);
    arena_free(&arena);
}

/* At the time since the last look. One that fails is only a look lost: the recording goes on. */
static void look(Investigation *investigation) {
    Error error;
    Filters filters = {.from_ns = investigation->seen_ns};
    Scope *scope = steering_snapshot(investigation->steering, investigation->snapshot_path,
                                     investigation->search, &error)
                       ? scope_open(investigation->snapshot_path, &filters, &error)
                       : NULL;
    if (scope) {
        Moments moments = moments_load(scope);
        want_hot_functions(investigation, &moments);
        investigation->seen_ns = trace_select_integer(scope->trace, "SELECT max(time_ns) FROM t_sample");
        moments_free(&moments);
    }
    scope_close(scope);
    file_remove(investigation->snapshot_path);
    add_wanted(investigation);
    if (investigation->wanted.count) {
        add_wanted(investigation);
    }
}

static void release(Investigation *investigation) {
    type_table_free(investigation->types);
    for (size_t i = 0; i < investigation->modules.capacity; i++) {
        OwnModule *module = (OwnModule *)(uintptr_t)investigation->modules.entries[i].value;
        if (module && module->symbols) {
            symbol_module_close(module->symbols);
            int_map_free(&module->choices);
        }
    }
    symbol_search_free(investigation->search);
    str_map_free(&investigation->modules);
    vector_free(&investigation->wanted);
    arena_free(&investigation->arena);
}

void investigate(Steering *steering, void *options) {
    const InvestigationOptions *given = options;
    Error error;
    Investigation investigation = {.steering = steering,
                                   .search = symbol_search_new(given->symbol_paths, &error)};
    if (!investigation.search) {
        console_say("%s", error.message);
        return;
    }
    investigation.types = type_table_new();
    investigation.snapshot_path = arena_printf(&investigation.arena, "%s.%u.look",
                                               given->options->observer.trace_path, system_process_id());
    for (size_t i = 0; i < COUNT_OF(file_probes); i++) {
        investigation.files[i].text = file_probes[i];
        want(&investigation, &investigation.files[i], 0);
    }
    Budget budget = {steering, given->budget, &given->options->probes};
    Thread *enforcer = thread_start(budget_enforce, &budget);
    add_wanted(&investigation);
    int64_t start_ns = system_now_ns();
    for (int64_t rest_ms = FIRST_LOOK_MS; steering_wait(steering, (unsigned)rest_ms);) {
        int64_t before_ns = system_now_ns();
        look(&investigation);
        int64_t now_ns = system_now_ns();
        rest_ms = MAX(now_ns - before_ns, (now_ns - start_ns) / ELAPSED_PER_REST) / NS_PER_MS;
        /* Until some code of the program's has been seen, there is nothing to wait for. */
        rest_ms = investigation.modules.count || now_ns - start_ns > NS_PER_SECOND ? rest_ms : FIRST_LOOK_MS;
    }
    thread_join(enforcer);
    release(&investigation);
}
