#include "report/analysis/catalog.h"

#include "base/text.h"
#include "report/analysis/lookup.h"
#include "report/analysis/names/namesakes.h"
#include "report/analysis/names/system_modules.h"
#include "report/analysis/waits/idle.h"
#include "trace/store/packed_sql.h"

#include <inttypes.h>

enum { DEEPEST_STACK = 8192 };

struct Catalog {
    Trace *trace;
    const Placeholders *placeholders;
    Arena arena;
    Lookup processes, threads, modules, functions, files, frames, stacks, bases, probe_modules;
    IntMap first_threads; /* from a process's id */
    StrMap functions_by_name;
    Namesakes namesakes;
    VECTOR(const CatalogFrame *) stack_being_read;
    const CatalogFrame *no_stack;
    CatalogStackFilter *tidy, *fold;
    void *filter_context;
    uint32_t module_count, function_count, stack_count;
};

static inline const void *look_up(Catalog *catalog, Lookup *lookup, const char *query, Maker *make,
                                  int64_t id) {
    const void *known = lookup_known(lookup, id);
    return known ? known : lookup_make(lookup, catalog->trace, query, make, catalog, id);
}

static const char *text_or(Catalog *catalog, const Cursor *row, int column, const char *absent) {
    return row && cursor_str(row, column).size ? arena_str(&catalog->arena, cursor_str(row, column)) : absent;
}

static const void *make_process(Catalog *catalog, int64_t id, const Cursor *row) {
    CatalogProcess *process = ARENA_NEW(&catalog->arena, CatalogProcess);
    *process = (CatalogProcess){row ? id : 0, row ? cursor_integer(row, 0) : 0,
                                text_or(catalog, row, 1, catalog->placeholders->unknown)};
    return process;
}

const CatalogProcess *catalog_process(Catalog *catalog, int64_t id) {
    return look_up(catalog, &catalog->processes, "SELECT pid, name FROM t_process", make_process, id);
}

static void find_first_threads(Catalog *catalog) {
    for (Cursor row =
             trace_select(catalog->trace, "SELECT process_id, id FROM t_thread ORDER BY "
                                          "start_ns > 0 IS TRUE DESC, max(start_ns, 0) DESC, id DESC");
         cursor_next(&row);) {
        *int_map_slot(&catalog->first_threads, (uint64_t)cursor_integer(&row, 0)) =
            (uint64_t)cursor_integer(&row, 1);
    }
}

static const void *make_thread(Catalog *catalog, int64_t id, const Cursor *row) {
    if (row && catalog->first_threads.count == 0) {
        find_first_threads(catalog);
    }
    CatalogThread *thread = ARENA_NEW(&catalog->arena, CatalogThread);
    thread->process = catalog_process(catalog, row ? cursor_integer(row, 0) : 0);
    if (row) {
        thread->id = id;
        thread->tid = cursor_integer(row, 1);
        thread->name = text_or(catalog, row, 2, NULL);
        thread->is_first =
            int_map_get(&catalog->first_threads, (uint64_t)thread->process->id) == (uint64_t)id;
    }
    return thread;
}

const CatalogThread *catalog_thread(Catalog *catalog, int64_t id) {
    return look_up(catalog, &catalog->threads, "SELECT process_id, tid, name FROM t_thread", make_thread, id);
}

/* A 32-bit process has two of some of Windows' own DLLs, which mean the same to a reader. */
const char *catalog_module_label(Catalog *catalog, const char *name, const char *path) {
    const char *label = path && !module_is_system(name, path)
                            ? namesakes_label(&catalog->namesakes, catalog->trace, path)
                            : NULL;
    return label ? label : name;
}

static const void *make_probe_module(Catalog *catalog, int64_t id, const Cursor *row) {
    (void)id;
    return catalog_module_label(catalog, text_or(catalog, row, 0, ""), row ? cursor_text(row, 1) : NULL);
}

const char *catalog_probe_module(Catalog *catalog, int64_t id) {
    return look_up(catalog, &catalog->probe_modules, "SELECT module, module_path FROM t_probe",
                   make_probe_module, id);
}

static const void *make_module(Catalog *catalog, int64_t id, const Cursor *row) {
    if (!row) {
        return NULL;
    }
    CatalogModule *module = ARENA_NEW(&catalog->arena, CatalogModule);
    *module = (CatalogModule){.index = catalog->module_count++,
                              .id = id,
                              .name = text_or(catalog, row, 0, catalog->placeholders->unknown),
                              .symbols = text_or(catalog, row, 1, "none"),
                              .path = text_or(catalog, row, 2, NULL),
                              .version = text_or(catalog, row, 3, NULL),
                              .symbols_note = text_or(catalog, row, 4, NULL),
                              .lacks_pdb = cursor_integer(row, 5)};
    module->is_system = module_is_system(module->name, module->path);
    module->label = catalog_module_label(catalog, module->name, module->path);
    return module;
}

static const CatalogModule *find_module(Catalog *catalog, int64_t id) {
    return look_up(catalog, &catalog->modules,
                   "SELECT name, symbols, path, version, note, note LIKE 'It was linked without a PDB%' "
                   "FROM (SELECT *, " SQL_SYMBOLS_NOTE " AS note FROM t_module)",
                   make_module, id);
}

/* `wanted` lacks its index and hints, and its strings need not last, but for `probed_as`. */
static const CatalogFunction *intern_function(Catalog *catalog, CatalogFunction wanted) {
    Text key = {0};
    text_add(&key, catalog_module_name(&wanted));
    text_char(&key, '\0');
    size_t label_at = key.size;
    text_add(&key, wanted.label);
    StrMapEntry *entry = str_map_slot(&catalog->functions_by_name, text_str(&key));
    if (!entry->value) {
        CatalogFunction *function = ARENA_NEW(&catalog->arena, CatalogFunction);
        *function = (CatalogFunction){
            .index = catalog->function_count++, .module = wanted.module, .label = entry->key.data + label_at};
        function->probed_as = wanted.probed_as;
        if (wanted.name) {
            function->name =
                wanted.name == wanted.label ? function->label : arena_cstr(&catalog->arena, wanted.name);
            function->parameters = wanted.parameters ? arena_cstr(&catalog->arena, wanted.parameters) : NULL;
            function->probed_as = function->name;
            function->wait_hints = wait_hints_of(function->name);
        }
        entry->value = (uintptr_t)function;
    }
    text_free(&key);
    return (const CatalogFunction *)entry->value;
}

static const void *make_function(Catalog *catalog, int64_t id, const Cursor *row) {
    (void)id;
    if (!row || cursor_is_null(row, 1)) {
        return NULL;
    }
    CatalogFunction function = {.module = find_module(catalog, cursor_integer(row, 0)),
                                .name = cursor_str(row, 1).data,
                                .parameters = cursor_text(row, 2)};
    function.label = function.parameters && cursor_integer(row, 3)
                         ? arena_printf(&catalog->arena, "%s%s", function.name, function.parameters)
                         : function.name;
    return intern_function(catalog, function);
}

bool catalog_function_is(const CatalogFunction *function, const char *probed) {
    Str name = str_from(function->probed_as), rest = str_from(probed);
    if (!name.size || !str_starts_with(rest, name)) {
        return false;
    }
    rest = str_slice(rest, name.size, rest.size);
    return !rest.size || str_equal(rest, str_from(function->parameters));
}

static const void *make_file(Catalog *catalog, int64_t id, const Cursor *row) {
    (void)id;
    return text_or(catalog, row, 0, NULL);
}

static const void *make_frame(Catalog *catalog, int64_t id, const Cursor *row) {
    (void)id;
    CatalogFrame *frame = ARENA_NEW(&catalog->arena, CatalogFrame);
    if (row) {
        frame->module = find_module(catalog, cursor_integer(row, 0));
        frame->rva = (uint64_t)cursor_integer(row, 1);
        frame->is_return = cursor_integer(row, 2);
        frame->inlined = cursor_integer(row, 3);
        frame->function = look_up(catalog, &catalog->functions,
                                  "SELECT module_id, name, parameters, overloaded FROM t_function "
                                  "LEFT JOIN t_parameters ON function_id = id",
                                  make_function, cursor_integer(row, 4));
        frame->file =
            look_up(catalog, &catalog->files, "SELECT path FROM t_file", make_file, cursor_integer(row, 5));
        frame->line = (uint32_t)cursor_integer(row, 6);
        frame->guessed = cursor_integer(row, 8);
    }
    if (!frame->function) {
        uint64_t start = row && !cursor_is_null(row, 7) ? (uint64_t)cursor_integer(row, 7) : frame->rva;
        const char *label =
            arena_printf(&catalog->arena, "%s%s0x%" PRIX64, frame->module ? frame->module->label : "",
                         frame->module ? "+" : "", start);
        frame->function = intern_function(
            catalog, (CatalogFunction){.module = frame->module,
                                       .label = label,
                                       .probed_as = arena_printf(&catalog->arena, "0x%" PRIx64, start)});
    }
    return frame;
}

static const CatalogFrame *no_stack_frame(Catalog *catalog) {
    if (!catalog->no_stack) {
        CatalogFrame *frame = ARENA_NEW(&catalog->arena, CatalogFrame);
        frame->function =
            intern_function(catalog, (CatalogFunction){.label = catalog->placeholders->no_stack});
        catalog->no_stack = frame;
    }
    return catalog->no_stack;
}

/* The list is a JSON array of ids, so every run of digits in it is one. False if it has more than `most`. */
static bool read_frames(Catalog *catalog, Str list, size_t most) {
    static const char query[] = "SELECT module_id, rva, is_return, inlined, function_id, file_id, line, "
                                "entry_rva, guessed FROM t_frame "
                                "LEFT JOIN t_unnamed_frame ON frame_id = id";
    for (size_t at = 0; at < list.size; at++) {
        uint64_t id = 0;
        size_t start = at;
        for (; at < list.size && list.data[at] >= '0' && list.data[at] <= '9'; at++) {
            id = id * 10 + (uint64_t)(list.data[at] - '0');
        }
        if (at > start) {
            if (catalog->stack_being_read.count == most) {
                return false;
            }
            vector_push(&catalog->stack_being_read,
                        look_up(catalog, &catalog->frames, query, make_frame, (int64_t)id));
        }
    }
    return true;
}

static CatalogStack *new_stack(Catalog *catalog, const CatalogFrame *const *frames, uint32_t depth) {
    CatalogStack *stack = ARENA_NEW(&catalog->arena, CatalogStack);
    *stack =
        (CatalogStack){.index = catalog->stack_count++,
                       .frames = arena_copy(&catalog->arena, (const void *)frames, depth * sizeof *frames),
                       .depth = depth,
                       .unfolded = stack};
    for (uint32_t i = 0; i < depth; i++) {
        stack->has_unnamed |= !frames[i]->function->name;
        stack->has_guessed |= frames[i]->guessed;
    }
    return stack;
}

const CatalogStack *catalog_derive_stack(Catalog *catalog, const CatalogStack *from,
                                         const CatalogFrame *const *frames, uint32_t depth) {
    CatalogStack *stack = new_stack(catalog, frames, depth);
    stack->id = from->id;
    stack->truncated = from->truncated;
    stack->has_guessed = from->has_guessed;
    stack->unfolded = from->unfolded;
    return stack;
}

const CatalogFrame *catalog_label_frame(Catalog *catalog, const char *label, const CatalogModule *module) {
    CatalogFrame *frame = ARENA_NEW(&catalog->arena, CatalogFrame);
    frame->function = intern_function(catalog, (CatalogFunction){.name = label, .label = label});
    frame->module = module;
    return frame;
}

/* A stack whose outer frames others share (schema.sql). Putting them together here, and not by
 * SQL_STACK_FRAMES, saves a third of the time of `top`. */
typedef struct {
    Str list;
    const CatalogFrame **frames;
    size_t count;
} BaseStack;

static const void *make_base(Catalog *catalog, int64_t id, const Cursor *row) {
    (void)id;
    Str list = row ? cursor_str(row, 0) : STR("");
    catalog->stack_being_read.count = 0;
    read_frames(catalog, list, SIZE_MAX);
    size_t count = catalog->stack_being_read.count;
    BaseStack *base = ARENA_NEW(&catalog->arena, BaseStack);
    *base = (BaseStack){{arena_str(&catalog->arena, list), list.size},
                        count ? arena_copy(&catalog->arena, (void *)catalog->stack_being_read.items,
                                           count * sizeof *base->frames)
                              : NULL,
                        count};
    return base;
}

/* Fills `stack_being_read`. False if the stack is too deep. */
static bool read_stack(Catalog *catalog, const Cursor *row) {
    enum { FRAMES, BASE = 2, SHARED };
    int64_t base_id = cursor_integer(row, BASE);
    const BaseStack *base =
        base_id ? look_up(catalog, &catalog->bases, "SELECT frames FROM t_stack", make_base, base_id) : NULL;
    catalog->stack_being_read.count = 0;
    bool fits = read_frames(catalog, cursor_str(row, FRAMES), DEEPEST_STACK);
    if (!base) {
        return fits;
    }
    size_t shared = 0; /* each shared frame has a comma before it */
    for (size_t at = base->list.size - MIN((size_t)cursor_amount(row, SHARED), base->list.size);
         at < base->list.size; at++) {
        shared += base->list.data[at] == ',';
    }
    for (size_t i = base->count - MIN(shared, base->count); fits && i < base->count; i++) {
        fits = catalog->stack_being_read.count < DEEPEST_STACK;
        if (fits) {
            vector_push(&catalog->stack_being_read, base->frames[i]);
        }
    }
    return fits;
}

static const void *make_stack(Catalog *catalog, int64_t id, const Cursor *row) {
    catalog->stack_being_read.count = 0;
    bool truncated = row && (!read_stack(catalog, row) || cursor_integer(row, 1));
    if (catalog->stack_being_read.count == 0) {
        vector_push(&catalog->stack_being_read, no_stack_frame(catalog));
    }
    const CatalogFrame **frames = catalog->stack_being_read.items;
    uint32_t depth =
        catalog->tidy(catalog->filter_context, frames, (uint32_t)catalog->stack_being_read.count);
    CatalogStack *stack = new_stack(catalog, frames, depth);
    stack->id = row ? id : 0;
    stack->truncated = truncated;
    depth = catalog->fold(catalog->filter_context, frames, depth);
    return depth < stack->depth ? catalog_derive_stack(catalog, stack, frames, depth) : stack;
}

const CatalogStack *catalog_stack(Catalog *catalog, int64_t id) {
    return look_up(catalog, &catalog->stacks, "SELECT frames, truncated, base_id, shared FROM t_stack",
                   make_stack, id);
}

Catalog *catalog_new(Trace *trace, const Placeholders *placeholders) {
    Catalog *catalog = NEW(Catalog);
    catalog->trace = trace;
    catalog->placeholders = placeholders;
    return catalog;
}

const Placeholders *catalog_placeholders(const Catalog *catalog) {
    return catalog->placeholders;
}

void catalog_filter_stacks(Catalog *catalog, CatalogStackFilter *tidy, CatalogStackFilter *fold,
                           void *context) {
    catalog->tidy = tidy;
    catalog->fold = fold;
    catalog->filter_context = context;
}

void catalog_free(Catalog *catalog) {
    if (!catalog) {
        return;
    }
    Lookup *lookups[] = {&catalog->processes, &catalog->threads,       &catalog->modules,
                         &catalog->functions, &catalog->files,         &catalog->frames,
                         &catalog->stacks,    &catalog->probe_modules, &catalog->bases};
    for (size_t i = 0; i < COUNT_OF(lookups); i++) {
        lookup_free(lookups[i]);
    }
    int_map_free(&catalog->first_threads);
    str_map_free(&catalog->functions_by_name);
    namesakes_free(&catalog->namesakes);
    vector_free(&catalog->stack_being_read);
    arena_free(&catalog->arena);
    free(catalog);
}
