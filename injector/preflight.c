#include "injector/preflight.h"

#include "base/console.h"
#include "base/path.h"
#include "injector/plan/hit_planning.h"
#include "injector/process/launch.h"
#include "injector/process/processes.h"
#include "injector/recorder.h"
#include "sampling/process/native.h"

/* Looking for every import on disk is slow, and needless when each requested probe names a module that is
 * there. */
static void add_wanted_modules(ModuleSet *set, const RequestedProbes *requested_probes) {
    bool has_all = true;
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        Str name = requested_probes->list.items[i].spec->module;
        has_all = has_all && name.size && module_set_add_named(set, name);
    }
    if (!has_all) {
        module_set_add_imports(set);
    }
}

static bool open_modules(ModuleSet *set, const RequestedProbes *requested_probes, SymbolCache *symbols,
                         const char *program, HANDLE process, Error *error) {
    if (!process) {
        module_set_from_disk(set, symbols, program);
        add_wanted_modules(set, requested_probes);
        return true;
    }
    module_set_of_process(set, symbols, process);
    return module_set_refresh(set, error);
}

/* NULL if the requested probe names no module, or one that is there. A wrong name looks just like a
 * plug-in's. */
static const char *describe_absent_module(const RequestedProbe *requested, ModuleSet *set) {
    Str wanted = requested->spec->module;
    Suggestions nearest = suggest_for(wanted);
    for (size_t i = 0; i < set->modules.count; i++) {
        if (probe_module_matches(wanted, str_from(set->modules.items[i]->path))) {
            return NULL;
        }
        suggest_offer(&nearest, path_stem(str_from(set->modules.items[i]->name)));
    }
    return !wanted.size || requested->is_optional
               ? NULL
               : arena_printf(
                     &set->arena,
                     "`%.*s` is not among the program's modules yet, and will be probed if it is loaded%s",
                     STR_ARG(wanted), nearest.count ? suggest_phrase(&nearest) : ".");
}

static unsigned strict_flags(const RecordOptions *options) {
    return PLAN_STRICT | (options->children ? PLAN_EXPECT_CHILDREN : 0);
}

bool preflight_check(RequestedProbes *requested_probes, SymbolCache *symbols, const RecordOptions *options,
                     const char *program, HANDLE process, Error *error) {
    if (!requested_probes->has_probes) {
        return true;
    }
    ModuleSet set;
    Planning planning = {0};
    bool is_sound =
        open_modules(&set, requested_probes, symbols, program, process, error) &&
        plan_modules(requested_probes, &set, PLAN_CHECK | strict_flags(options), &planning, error);
    const char *said = "";
    for (size_t i = 0; is_sound && !options->children && i < requested_probes->list.count; i++) {
        const char *absent = describe_absent_module(&requested_probes->list.items[i], &set);
        if (absent && strcmp(absent, said) != 0) {
            console_say("%s", said = absent);
        }
    }
    planning_free(&planning);
    module_set_free(&set);
    return is_sound;
}

static void list_sites(const Planning *planning, Table *table) {
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "rva", "RVA", COLUMN_HEX);
    table_column(table, "status", "Status", COLUMN_PLAIN);
    table_column(table, "inlined_sites", "Inlined", COLUMN_COUNT);
    table_column(table, "reason", "Reason", COLUMN_PLAIN);
    size_t counts[PROLOGUE_REFUSED + 1] = {0}, hits = 0;
    for (size_t i = 0; i < planning->sites.count; i++) {
        const PlannedSite *site = planning->sites.items[i];
        if (site->is_shown) {
            ++*(site->hit_plan ? &hits : &counts[site->prologue.status]);
            table_text(table, site->module->name);
            table_text(table, site->target.name);
            table_integer(table, site->prologue.rva);
            table_text(table, prologue_status_name(site->prologue.status));
            table_integer(table, site->target.inlined_sites);
            table_text(table, site->prologue.reason);
        }
    }
    table_title(table, "Dry run: %zu functions would be timed, %zu counted at entry only, and %zu refused",
                counts[PROLOGUE_ACTIVE], counts[PROLOGUE_ENTRY_ONLY], counts[PROLOGUE_REFUSED]);
    if (hits) {
        table_title(table, "Hits would be counted at %zu places inside functions", hits);
    }
    for (size_t i = 0; i < planning->warnings.count; i++) {
        table_warn(table, "%s", planning->warnings.items[i]);
    }
}

static bool list_plan(RequestedProbes *requested_probes, SymbolCache *symbols, const RecordOptions *options,
                      const char *program, HANDLE process, Table *table, Error *error) {
    ModuleSet set;
    Planning planning = {0};
    bool planned = open_modules(&set, requested_probes, symbols, program, process, error) &&
                   plan_modules(requested_probes, &set, strict_flags(options), &planning, error);
    if (planned) {
        hit_sites_place(&planning, &set);
        list_sites(&planning, table);
    }
    planning_free(&planning);
    module_set_free(&set);
    return planned;
}

bool recorder_dry_run(const RecordOptions *options, SymbolSearch *search, Table *table, Error *error) {
    RequestedProbes requested_probes;
    SymbolCache symbols = {.search = search};
    const char *program = NULL;
    HANDLE process = NULL;
    bool listed = requested_probes_read(&requested_probes, options, error);
    if (listed && options->program.count) {
        program = launch_find_program(&requested_probes.arena, options->program.items[0], error);
    } else if (listed) {
        bool is_limited = false;
        uint32_t pid = options->name ? process_find(options->name, NULL, error) : (uint32_t)options->pid;
        process = pid ? process_open(pid, &is_limited, error) : NULL;
    }
    listed = (program || process) &&
             preflight_check(&requested_probes, &symbols, options, program, process, error) &&
             list_plan(&requested_probes, &symbols, options, program, process, table, error);
    native_close(process);
    requested_probes_free(&requested_probes);
    symbol_cache_free(&symbols);
    return listed;
}
