/* A run's figures from its samples and waits. */
#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "report/analysis/runs/run_facts.h"
#include "report/analysis/stacks/tally.h"

const char *run_thread_name(const CatalogThread *thread) {
    return thread->name ? thread->name : thread->is_first ? "(first thread)" : "(unnamed threads)";
}

const char *run_file_name(const CatalogFrame *frame) {
    return frame->file ? path_name(str_from(frame->file)).data : NULL;
}

/* A wait's length depends on the scheduler, so waiting time is trusted as if sampled at this interval. */
#define WAIT_GRAIN_NS (4.0 * NS_PER_MS)
/* A function that takes all the time has no sampling error, yet a short run still varies from one time to the
 * next. */
#define LEAST_VARIANCE_PART 0.25
/* One stall, such as a page fault or a slow system call, puts a run of samples into a small function. */
#define STALL_NS (15.0 * NS_PER_MS)
/* The time that Windows takes to load a program depends on caches and on other processes. */
#define LOADING_SCATTER 0.4

typedef struct {
    size_t last_entry; /* recursion counts once */
    double squares;    /* of the samples' weights */
    double loading;    /* the part of the figure that is Windows loading the program */
} Counted;

typedef struct {
    RunFacts *run;
    const char *no_symbols;
    GroupKeys keys;
    Tally tagger;
    IntMap places;           /* from a kind and the keys to its figure, counted from 1 */
    VECTOR(Counted) counted; /* for each figure */
} FigureSums;

static uint64_t mix_name(uint64_t hash, const char *name) {
    return name ? hash_mix(hash, hash_bytes(name, strlen(name))) : hash;
}

static const char *kept_name(FigureSums *sums, const char *name) {
    return name ? arena_cstr(&sums->run->arena, name) : NULL;
}

/* All but the file, which is a frame's. */
static FigurePart part_of(FigureSums *sums, const ProfileEntry *entry) {
    const GroupKeys *keys = &sums->keys;
    const Tag *tag = group_keys_have(keys, BY_TAG) ? tally_best_tag(&sums->tagger, entry->stack) : NULL;
    return (FigurePart){.program = run_keys_name_program(keys) ? entry->thread->process->name : NULL,
                        .thread = group_keys_have(keys, BY_THREAD) ? run_thread_name(entry->thread) : NULL,
                        .tag = tag ? tag->name : NULL,
                        .cpu = group_keys_have(keys, BY_CPU) ? (uint32_t)(entry->cpu - CPU_UNKNOWN) : 0};
}

/* `key` stands for the kind and the part. Addresses move from build to build, so all of a module's nameless
 * ones count as one function. */
static size_t figure_for(FigureSums *sums, FigureKind kind, const FigurePart *part, uint64_t key,
                         const CatalogFrame *frame) {
    const CatalogFunction *function = frame->function;
    bool by_function = group_keys_have(&sums->keys, BY_FUNCTION);
    bool by_module = by_function || group_keys_have(&sums->keys, BY_MODULE);
    const char *file = group_keys_have(&sums->keys, BY_FILE) ? run_file_name(frame) : NULL;
    uint64_t code = by_function && function->name   ? (uint64_t)function->index << 1 | 1
                    : by_module && function->module ? ((uint64_t)function->module->index + 1) << 1
                                                    : 0;
    uint64_t *place = int_map_slot(&sums->places, mix_name(hash_mix(key, code), file));
    if (!*place) {
        vector_push(&sums->run->figures,
                    (Figure){.kind = kind,
                             .module = by_module ? arena_str(&sums->run->arena,
                                                             str_from(catalog_module_name(function)))
                                                 : "",
                             .function = !by_function     ? ""
                                         : function->name ? kept_name(sums, function->label)
                                                          : sums->no_symbols,
                             .depth = UINT32_MAX,
                             .part = {kept_name(sums, part->program), kept_name(sums, part->thread),
                                      kept_name(sums, part->tag), kept_name(sums, file), part->cpu}});
        vector_push(&sums->counted, (Counted){.last_entry = SIZE_MAX});
        *place = sums->run->figures.count;
    }
    return *place - 1;
}

static bool is_loading(const CatalogStack *folded) {
    const CatalogStack *stack = folded->unfolded;
    bool in_loader = false;
    for (uint32_t at = stack->depth; at-- > 0;) {
        const CatalogFunction *function = stack->frames[at]->function;
        if (!function->module || !function->module->is_system) {
            return false;
        }
        in_loader |= str_starts_with(str_from(function->name), STR("Ldr"));
    }
    return in_loader;
}

static void count_entry(Counted *counted, const ProfileEntry *entry, bool loading) {
    counted->squares += entry->squares;
    counted->loading += loading ? (double)entry->weight : 0;
}

static void add_whole(FigureSums *sums, const Profile *cpu) {
    Counted whole = {0};
    for (size_t i = 0; i < cpu->entries.count; i++) {
        count_entry(&whole, &cpu->entries.items[i], is_loading(cpu->entries.items[i].stack));
    }
    vector_push(&sums->run->figures,
                (Figure){FIGURE_CPU, "", "", {.value = (double)cpu->weight}, .count = cpu->count});
    vector_push(&sums->counted, whole);
}

static void add_profile(FigureSums *sums, const Profile *profile, FigureKind kind) {
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        uint32_t frames = entry->idle ? 0 : kind == FIGURE_SELF ? 1 : entry->stack->depth;
        bool loading = is_loading(entry->stack);
        FigurePart part = part_of(sums, entry);
        uint64_t key =
            mix_name(mix_name(mix_name(hash_mix(kind, part.cpu), part.program), part.thread), part.tag);
        for (uint32_t at = 0; at < frames; at++) {
            size_t place = figure_for(sums, kind, &part, key, entry->stack->frames[at]);
            Figure *figure = &sums->run->figures.items[place];
            figure->depth = MIN(figure->depth, entry->stack->depth - 1 - at);
            Counted *counted = &sums->counted.items[place];
            if (counted->last_entry != i) {
                counted->last_entry = i;
                count_entry(counted, entry, loading);
                figure->ns.value += (double)entry->weight;
                figure->count += entry->count;
            }
        }
    }
}

/* A function's count of samples is binomial, unless a filter hides what it is a share of. A few heavy
 * samples, as a busy machine gives, say less than many light ones. */
static void estimate_variances(const FigureSums *sums, const Profile *cpu, const Filters *filters) {
    RunFacts *run = sums->run;
    bool is_part = filters->functions.count || filters->modules.count || filters->excluded.count ||
                   filters->during || filters->call;
    for (size_t i = 0; i < run->figures.count; i++) {
        Figure *figure = &run->figures.items[i];
        double value = figure->ns.value;
        if (figure->kind == FIGURE_WAIT) {
            figure->ns.variance = value * WAIT_GRAIN_NS;
        } else if (figure->count) {
            double elsewhere = is_part ? 1 : 1 - (double)figure->count / (double)cpu->count;
            double stall = MIN(value / 2, STALL_NS) * elsewhere;
            figure->ns.variance =
                sums->counted.items[i].squares * MAX(elsewhere, LEAST_VARIANCE_PART) + stall * stall;
        }
        double scatter = LOADING_SCATTER * sums->counted.items[i].loading;
        figure->ns.variance += scatter * scatter;
    }
}

void run_add_function_figures(RunFacts *run, Scope *scope, const Profile *cpu, const RunQuestion *question) {
    if (!run->has_samples) {
        return;
    }
    FigureSums sums = {.run = run,
                       .no_symbols = catalog_placeholders(scope->catalog)->no_symbols,
                       .keys = question->keys,
                       .tagger.tags = question->tags};
    if (!sums.keys.count) {
        group_keys_add(&sums.keys, BY_FUNCTION);
    }
    add_whole(&sums, cpu);
    if (question->by_function) {
        add_profile(&sums, cpu, FIGURE_SELF);
        add_profile(&sums, cpu, FIGURE_INCLUSIVE);
    }
    if (question->by_function && run->has_waits) {
        Profile waits = profile_load(scope, PROFILE_WAITS, NULL);
        add_profile(&sums, &waits, FIGURE_WAIT);
        profile_free(&waits);
    }
    if (cpu->kind == PROFILE_CPU) {
        estimate_variances(&sums, cpu, scope->filters);
    }
    tally_free(&sums.tagger);
    int_map_free(&sums.places);
    vector_free(&sums.counted);
}
