/* under('FUNCTION'): the code of the functions that it names, as ranges that the agent looks return addresses
 * up in. A function's code is its own, its fragments, and its copies that were inlined into others. */
#include "base/map.h"
#include "probes/compile/compiler.h"
#include "probes/language/function_name.h"
#include "symbols/classes.h"

typedef struct {
    Str pattern;
    VECTOR(AddressRange) ranges;
} Search;

static bool matches(const Search *search, const char *name) {
    return name && name_matches(search->pattern, str_from(name));
}

static void add_range(Search *search, uint32_t rva, uint32_t size) {
    vector_push(&search->ranges, (AddressRange){rva, (uint64_t)rva + size});
}

/* Whether a call could end with this byte. A wrong yes only costs a look-up. */
static bool may_end_call(const PeImage *image, uint32_t rva) {
    enum { LONGEST_CALL = 7, DIRECT_CALL = 5 };
    ByteSpan before = image ? pe_bytes(image, rva + 1 - LONGEST_CALL, LONGEST_CALL) : (ByteSpan){0};
    for (size_t i = 0; i + 1 < before.size; i++) {
        if (before.data[i] == 0xFF && (before.data[i + 1] >> 3 & 7) == 2) {
            return true;
        }
    }
    return !before.size || before.data[LONGEST_CALL - DIRECT_CALL] == 0xE8;
}

static void add_inlined_calls(Search *search, const ProbeModule *module, uint32_t start, uint32_t size) {
    SymbolFrame frames[SYMBOL_MOST_FRAMES];
    for (uint32_t rva = start; rva - start < size; rva++) {
        size_t count = may_end_call(symbol_module_image(module->symbols), rva)
                           ? symbol_frames_at(module->symbols, rva, frames)
                           : 0;
        for (size_t i = 0; i + 1 < count; i++) {
            if (matches(search, frames[i].function)) {
                add_range(search, rva, 1);
            }
        }
    }
}

enum { IS_NAMED = 1, IS_HOST };

/* Notes the starts of the functions that have the name, or a copy of one that has. */
static void find_functions(const Search *search, SymbolModule *symbols, IntMap *roles) {
    SymbolFunctionList hosts = {0};
    StringList inlined = {0};
    StrMap seen = {0};
    symbol_inlined_names(symbols, &inlined);
    for (size_t i = 0; i < inlined.count; i++) {
        if (matches(search, inlined.items[i]) && !str_map_slot(&seen, str_from(inlined.items[i]))->value++) {
            symbol_inlined_sites(symbols, str_from(inlined.items[i]), &hosts);
        }
    }
    for (size_t i = 0; i < hosts.count; i++) {
        *int_map_slot(roles, hosts.items[i].entry_rva) = IS_HOST;
    }
    const SymbolFunctionList *all = symbol_all_functions(symbols);
    for (size_t i = 0; i < all->count; i++) {
        if (matches(search, all->items[i].name)) {
            *int_map_slot(roles, all->items[i].rva) = IS_NAMED;
        }
    }
    vector_free(&hosts);
    vector_free(&inlined);
    str_map_free(&seen);
}

/* Code that calls has unwind data, so that table lists every piece that can be on a stack. */
static void find_ranges(Search *search, const ProbeModule *module) {
    IntMap roles = {0};
    find_functions(search, module->symbols, &roles);
    if (roles.count) {
        add_range(search, 0, 0); /* it was found, even if it calls nothing */
    }
    const PeImage *image = symbol_module_image(module->symbols);
    for (size_t i = 0; roles.count && image && i < pe_runtime_function_count(image); i++) {
        PeRuntimeFunction piece = pe_runtime_function(image, i);
        SymbolFunction function;
        uint64_t role = int_map_get(&roles, pe_runtime_function_root(image, piece).begin);
        if (!role && symbol_function_at(module->symbols, piece.begin, &function)) {
            role = int_map_get(&roles, function.entry_rva);
        }
        uint32_t size =
            role && piece.begin < piece.end && pe_is_code(image, piece.end - 1) ? piece.end - piece.begin : 0;
        if (size && role == IS_NAMED) {
            add_range(search, piece.begin, size);
        } else {
            add_inlined_calls(search, module, piece.begin, size);
        }
    }
    int_map_free(&roles);
}

/* A wildcard probe is compiled for each of its functions, so a module is searched only once. */
static void search_module(Search *search, const ProbeModule *module) {
    ByteSpan known;
    if (!symbol_module_recall(module->symbols, search->pattern, &known)) {
        Search fresh = {.pattern = search->pattern};
        find_ranges(&fresh, module);
        symbol_module_remember(module->symbols, search->pattern,
                               span_of(fresh.ranges.items, fresh.ranges.count * sizeof(AddressRange)));
        symbol_module_recall(module->symbols, search->pattern, &known);
        vector_free(&fresh.ranges);
    }
    for (ByteReader ranges = br_from(known); br_left(&ranges);) {
        uint64_t begin = module->base + br_u64(&ranges);
        vector_push(&search->ranges, (AddressRange){begin, module->base + br_u64(&ranges)});
    }
}

static bool search_modules(Compiler *compiler, Str module_name, Search *search) {
    const ModuleFinder *finder = compiler->finder;
    ProbeModule module = compiler->target->module;
    if (module_name.size && !probe_module_matches(module_name, str_from(module.name)) &&
        !(finder && finder->find(finder->context, module_name, &module))) {
        return false;
    }
    search_module(search, &module);
    for (size_t cursor = 0; !module_name.size && finder && finder->next_own &&
                            finder->next_own(finder->context, &cursor, &module);) {
        if (module.symbols != compiler->target->module.symbols) {
            search_module(search, &module);
        }
    }
    return search->ranges.count;
}

static int compare_ranges(const void *a, const void *b) {
    return COMPARE(((const AddressRange *)a)->begin, ((const AddressRange *)b)->begin);
}

bool compile_under(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    if (!compiler->target) {
        return COMPILE_ERROR(compiler, node->text,
                             "under() works only while recording; put it in the probe's condition");
    }
    Str function = node->left->name;
    const char *mark = function.size ? memchr(function.data, '!', function.size) : NULL;
    bool has_module = mark && !str_ends_with(str_between(function.data, mark), STR("operator"));
    Str module = has_module ? str_next(&function, '!') : STR("");
    Arena arena = {0};
    Search search = {.pattern = name_without_spaces(&arena, function)};
    bool found = node->left->kind == EXPRESSION_TEXT && search_modules(compiler, module, &search);
    vector_sort(&search.ranges, compare_ranges);
    emit_with_ranges(compiler, (Instruction){OP_UNDER, .to = slot}, search.ranges.items, search.ranges.count);
    compiler->reads_stack = true;
    *result = number_in(slot, TYPE_ID_BOOL);
    vector_free(&search.ranges);
    arena_free(&arena);
    return found || COMPILE_ERROR(
                        compiler, node->left->text,
                        "no function %.*s in the modules that are loaded when this probe is placed; "
                        "`sonde functions` lists a module's names, and one of Windows' own needs its MODULE!",
                        STR_ARG(node->left->text));
}
