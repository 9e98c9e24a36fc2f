#include "report/views/regrouping.h"

#include "report/analysis/runs/run_facts.h"
#include "report/analysis/stacks/tally.h"

struct Regrouping {
    Catalog *catalog;
    GroupKeys keys;
    Tags *tags;
    Tally tagger;
    IntMap stacks;    /* those made so far */
    IntMap stand_ins; /* from a frame to that of its module or file */
    StrMap labelled;  /* frames by their labels */
    VECTOR(const CatalogFrame *) frames;
    Text label;
    bool pairs_runs;
    const char *renamed_from, *renamed_to;
};

Regrouping *regrouping_new(Catalog *catalog, const GroupKeys *keys, const StringList *tag_files,
                           Error *error) {
    Tags *tags = group_keys_have(keys, BY_TAG) ? tags_load(tag_files, error) : NULL;
    if (group_keys_have(keys, BY_TAG) && !tags) {
        return NULL;
    }
    Regrouping *regrouping = NEW(Regrouping);
    *regrouping = (Regrouping){.catalog = catalog, .keys = *keys, .tags = tags, .tagger.tags = tags};
    return regrouping;
}

void regrouping_free(Regrouping *regrouping) {
    if (!regrouping) {
        return;
    }
    tally_free(&regrouping->tagger);
    tags_free(regrouping->tags);
    int_map_free(&regrouping->stacks);
    int_map_free(&regrouping->stand_ins);
    str_map_free(&regrouping->labelled);
    vector_free(&regrouping->frames);
    text_free(&regrouping->label);
    free(regrouping);
}

void regrouping_pair_runs(Regrouping *regrouping, const char *renamed_from, const char *renamed_to) {
    regrouping->pairs_runs = true;
    regrouping->renamed_from = renamed_from;
    regrouping->renamed_to = renamed_to;
}

uint32_t regrouping_levels(const Regrouping *regrouping) {
    unsigned of_frames = 1u << BY_FUNCTION | 1u << BY_MODULE | 1u << BY_FILE;
    return (uint32_t)__builtin_popcount(regrouping->keys.set & ~of_frames);
}

static const char *paired_name(const Regrouping *regrouping, const char *name) {
    return regrouping->pairs_runs && strcmp(name, regrouping->renamed_from) == 0 ? regrouping->renamed_to
                                                                                 : name;
}

static PRINTF_LIKE(3, 4) const CatalogFrame *labelled(Regrouping *regrouping, const CatalogModule *module,
                                                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_truncate(&regrouping->label, 0);
    text_vprintf(&regrouping->label, format, arguments);
    va_end(arguments);
    StrMapEntry *entry = str_map_slot(&regrouping->labelled, text_str(&regrouping->label));
    if (!entry->value) {
        entry->value = (uintptr_t)catalog_label_frame(regrouping->catalog, entry->key.data,
                                                      module && module->is_system ? module : NULL);
    }
    return (const CatalogFrame *)entry->value;
}

static const CatalogFrame *stand_in_for(Regrouping *regrouping, const CatalogFrame *frame) {
    uint64_t *known = int_map_slot(&regrouping->stand_ins, (uintptr_t)frame);
    if (!*known) {
        const CatalogModule *module = frame->function->module;
        const char *name = module ? paired_name(regrouping, module->label) : "(no module)";
        const char *file = !frame->file             ? "(no source file)"
                           : regrouping->pairs_runs ? run_file_name(frame)
                                                    : frame->file;
        *known = (uintptr_t)(!group_keys_have(&regrouping->keys, BY_FILE)
                                 ? labelled(regrouping, module, "%s", name)
                             : group_keys_have(&regrouping->keys, BY_MODULE)
                                 ? labelled(regrouping, module, "%s: %s", name, file)
                                 : labelled(regrouping, module, "%s", file));
    }
    return (const CatalogFrame *)*known;
}

/* NULL for a key that adds no frame. */
static const CatalogFrame *root_frame(Regrouping *regrouping, TallyGroup key, const CatalogStack *stack,
                                      const CatalogThread *thread, int32_t cpu) {
    const CatalogProcess *process = thread->process;
    const Tag *tag = key == BY_TAG ? tally_best_tag(&regrouping->tagger, stack) : NULL;
    const char *program = paired_name(regrouping, process->name);
    if (regrouping->pairs_runs && key == BY_THREAD) {
        return labelled(regrouping, NULL, "%s: %s", program, run_thread_name(thread));
    }
    switch (regrouping->pairs_runs && key == BY_PROCESS ? BY_PROGRAM : key) {
    case BY_PROGRAM:
        return labelled(regrouping, NULL, "%s", program);
    case BY_PROCESS:
        return labelled(regrouping, NULL, "%s (process %lld)", process->name, (long long)process->pid);
    case BY_THREAD:
        return labelled(regrouping, NULL, "%s (thread %lld)", thread->name ? thread->name : process->name,
                        (long long)thread->tid);
    case BY_CPU:
        return cpu == CPU_UNKNOWN ? labelled(regrouping, NULL, "(no known CPU)")
                                  : labelled(regrouping, NULL, "CPU %d", cpu);
    case BY_TAG:
        return labelled(regrouping, NULL, "%s", tag ? tag->name : "(no tag)");
    default:
        return NULL;
    }
}

/* Takes `depth` frames from the leaf or, if `from_root`, from the root. */
static const CatalogStack *regroup(Regrouping *regrouping, const CatalogStack *stack, uint32_t depth,
                                   bool from_root, const CatalogThread *thread, int32_t cpu) {
    const GroupKeys *keys = &regrouping->keys;
    uint64_t *made =
        int_map_slot(&regrouping->stacks, hash_mix((uint64_t)stack->index << 32 | depth << 1 | from_root,
                                                   group_keys_owner(keys, thread, cpu)));
    if (*made) {
        return (const CatalogStack *)*made;
    }
    bool merges = !group_keys_have(keys, BY_FUNCTION) &&
                  (group_keys_have(keys, BY_MODULE) || group_keys_have(keys, BY_FILE));
    regrouping->frames.count = 0;
    for (uint32_t i = 0; i < depth; i++) {
        const CatalogFrame *frame = stack->frames[from_root ? stack->depth - 1 - i : i];
        frame = merges ? stand_in_for(regrouping, frame) : frame;
        if (!merges || i == 0 || frame != *vector_last(&regrouping->frames)) {
            vector_push(&regrouping->frames, frame);
        }
    }
    for (size_t i = keys->count; i-- > 0;) {
        const CatalogFrame *frame = root_frame(regrouping, keys->items[i], stack, thread, cpu);
        if (frame) {
            vector_push(&regrouping->frames, frame);
        }
    }
    *made = (uintptr_t)catalog_derive_stack(regrouping->catalog, stack, regrouping->frames.items,
                                            (uint32_t)regrouping->frames.count);
    return (const CatalogStack *)*made;
}

const CatalogStack *regroup_stack(Regrouping *regrouping, const CatalogStack *stack, uint32_t depth,
                                  const CatalogThread *thread, int32_t cpu) {
    return regrouping->keys.count ? regroup(regrouping, stack, depth, false, thread, cpu) : stack;
}

const CatalogStack *regroup_callers(Regrouping *regrouping, const CatalogStack *stack, uint32_t first,
                                    const CatalogThread *thread, int32_t cpu) {
    return regroup(regrouping, stack, stack->depth - first, true, thread, cpu);
}

void regroup_profile(Regrouping *regrouping, Profile *profile) {
    for (size_t i = 0; i < profile->entries.count; i++) {
        ProfileEntry *entry = &profile->entries.items[i];
        entry->stack =
            regroup_stack(regrouping, entry->stack, entry->stack->depth, entry->thread, entry->cpu);
    }
}
