#include "report/analysis/stacks/tally.h"

const char *const tally_groups[] = {"function", "module", "process", "thread",
                                    "file",     "tag",    "program", NULL};

static uint32_t new_row(Tally *tally, TallyRow row) {
    row.first_ns = INT64_MAX;
    row.depth = UINT32_MAX;
    row.order = (uint32_t)tally->rows.count;
    vector_push(&tally->rows, row);
    return (uint32_t)tally->rows.count;
}

static TallyRow *keyed_row(Tally *tally, uint64_t key, const CatalogModule *module, const char *name) {
    uint64_t *place = int_map_slot(&tally->keyed_rows, key);
    if (!*place) {
        *place = new_row(tally, (TallyRow){.module = module, .name = name});
    }
    return &tally->rows.items[*place - 1];
}

static uint64_t key_of_text(const char *text) {
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static TallyRow *row_of_frame(Tally *tally, const CatalogFrame *frame) {
    if (tally->group == BY_FILE) {
        return keyed_row(tally, (uintptr_t)frame->file, NULL, frame->file);
    }
    const CatalogFunction *function = frame->function;
    while (tally->function_rows.count <= function->index) {
        vector_push(&tally->function_rows, 0);
    }
    uint32_t *place = &tally->function_rows.items[function->index];
    if (!*place && tally->group == BY_FUNCTION) {
        *place = new_row(tally, (TallyRow){.function = function, .frame = frame, .module = function->module});
    } else if (!*place) {
        *place =
            keyed_row(tally, key_of_text(catalog_module_name(function)), function->module, NULL)->order + 1;
    }
    return &tally->rows.items[*place - 1];
}

static const Tag *tag_of_frame(Tally *tally, const CatalogFrame *frame) {
    const CatalogFunction *function = frame->function;
    if (!int_map_find(&tally->function_tags, function->index)) {
        const Tag *tag = tags_match(tally->tags, catalog_module_name(function), function->name);
        *int_map_slot(&tally->function_tags, function->index) = (uintptr_t)tag;
    }
    return (const Tag *)int_map_get(&tally->function_tags, function->index);
}

static TallyRow *row_of_tag(Tally *tally, const Tag *tag) {
    return keyed_row(tally, key_of_text(tag ? tag->name : NULL), NULL, tag ? tag->name : NULL);
}

/* The entries of one stack, summed over the threads that share a word of 64 bits. */
typedef struct {
    ProfileEntry entry;
    bool is_wait;
    uint64_t serial; /* from 1, over all profiles */
    uint64_t thread_word, thread_bits;
} Counted;

typedef VECTOR(Counted) CountedList;

static void count_threads(Tally *tally, TallyRow *row, const Counted *counted) {
    uint64_t *seen = counted->thread_word
                         ? int_map_slot(&tally->later_threads, counted->thread_word << 32 | row->order)
                         : &row->early_threads;
    for (uint64_t fresh = counted->thread_bits & ~*seen; fresh; fresh &= fresh - 1) {
        row->threads++;
    }
    *seen |= counted->thread_bits;
}

/* False if the entry was counted for this row already. */
static bool count_inclusive(Tally *tally, TallyRow *row, const Counted *counted, uint32_t depth) {
    const ProfileEntry *entry = &counted->entry;
    row->depth = MIN(row->depth, depth);
    if (row->last_counted == counted->serial) {
        return false;
    }
    row->last_counted = counted->serial;
    row->thread = row->thread ? row->thread : entry->thread;
    *(!counted->is_wait ? &row->inclusive : entry->idle ? &row->idle_ns : &row->wait_ns) += entry->weight;
    row->first_ns = MIN(row->first_ns, entry->first_ns);
    row->last_ns = MAX(row->last_ns, entry->last_ns);
    count_threads(tally, row, counted);
    return true;
}

static void count_exclusive(TallyRow *row, const Counted *counted) {
    if (!counted->is_wait) {
        row->exclusive += counted->entry.weight;
        row->samples += counted->entry.count;
    }
}

/* Boyer and Moore's majority vote, weighted: it finds a dominant callee without a table of them all. */
static void vote_for_callee(TallyRow *row, const CatalogFunction *callee, int64_t weight) {
    row->main_callee_lead += callee == row->main_callee ? weight : -weight;
    if (row->main_callee_lead < 0) {
        row->main_callee = callee;
        row->main_callee_lead = -row->main_callee_lead;
    }
}

static void count_frames(Tally *tally, const Counted *counted) {
    const CatalogStack *stack = counted->entry.stack;
    count_exclusive(row_of_frame(tally, stack->frames[0]), counted);
    for (uint32_t i = 0; i < stack->depth; i++) {
        TallyRow *row = row_of_frame(tally, stack->frames[i]);
        row->frame_kinds |= catalog_frame_kind(stack->frames[i]);
        if (count_inclusive(tally, row, counted, stack->depth - 1 - i) && i > 0 && !counted->entry.idle) {
            vote_for_callee(row, stack->frames[i - 1]->function, counted->entry.weight);
        }
    }
}

/* A stack belongs to its one best tag, and is included in every tag that it touches. */
static void count_tags(Tally *tally, const Counted *counted) {
    const CatalogStack *stack = counted->entry.stack;
    const Tag *best = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Tag *tag = tag_of_frame(tally, stack->frames[i]);
        if (tag) {
            count_inclusive(tally, row_of_tag(tally, tag), counted, stack->depth - 1 - i);
        }
        best = tag_prefer(best, tag);
    }
    count_inclusive(tally, row_of_tag(tally, best), counted, stack->depth - 1);
    count_exclusive(row_of_tag(tally, best), counted);
}

static void merge_entry(ProfileEntry *sum, const ProfileEntry *entry) {
    sum->weight += entry->weight;
    sum->count += entry->count;
    sum->first_ns = MIN(sum->first_ns, entry->first_ns);
    sum->last_ns = MAX(sum->last_ns, entry->last_ns);
}

/* So that a stack's frames are walked once, and not for each thread that had it. */
static CountedList merge_threads(Tally *tally, const Profile *profile, bool keeps_threads_apart) {
    CountedList list = {0};
    IntMap places = {0};
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        uint64_t *known = int_map_slot(&tally->thread_numbers, (uint64_t)entry->thread->id);
        *known = *known ? *known : tally->thread_numbers.count;
        uint64_t number = *known - 1;
        uint64_t key =
            keeps_threads_apart ? number << 33 : number / 64 << 33 | (uint64_t)entry->stack->index << 1;
        uint64_t *place = int_map_slot(&places, key | entry->idle);
        if (*place) {
            merge_entry(&list.items[*place - 1].entry, entry);
        } else {
            vector_push(&list,
                        (Counted){*entry, profile->kind == PROFILE_WAITS, ++tally->counted, number / 64, 0});
            *place = list.count;
        }
        list.items[*place - 1].thread_bits |= UINT64_C(1) << number % 64;
    }
    int_map_free(&places);
    return list;
}

static uint64_t key_of_task(TallyGroup task, const CatalogThread *thread) {
    return task == BY_PROGRAM ? key_of_text(thread->process->name)
                              : (uint64_t)(task == BY_THREAD ? thread->id : thread->process->id);
}

void tally_add(Tally *tally, const Profile *profile) {
    bool by_task = tally_group_is_task(tally->group);
    CountedList list = merge_threads(tally, profile, by_task);
    for (size_t i = 0; i < list.count; i++) {
        const Counted *counted = &list.items[i];
        if (by_task) {
            TallyRow *row = keyed_row(tally, key_of_task(tally->group, counted->entry.thread), NULL, NULL);
            count_inclusive(tally, row, counted, 0);
            count_exclusive(row, counted);
        } else if (tally->group == BY_TAG) {
            count_tags(tally, counted);
        } else {
            count_frames(tally, counted);
        }
    }
    vector_free(&list);
}

void tally_add_for_each(Tally *tally, TallyGroup task, const Profile *main, const Profile *waits) {
    const Profile *wholes[] = {main, waits};
    VECTOR(Profile) parts = {0}; /* a task's two in a row */
    IntMap places = {0};
    for (size_t kind = 0; kind < COUNT_OF(wholes); kind++) {
        for (size_t i = 0; i < wholes[kind]->entries.count; i++) {
            const ProfileEntry *entry = &wholes[kind]->entries.items[i];
            uint64_t *place = int_map_slot(&places, key_of_task(task, entry->thread));
            if (!*place) {
                *place = parts.count + 1;
                vector_push(&parts, (Profile){.kind = main->kind});
                vector_push(&parts, (Profile){.kind = waits->kind});
            }
            vector_push(&parts.items[*place - 1 + kind].entries, *entry);
        }
    }
    for (size_t i = 0; i < parts.count; i++) {
        if (i % COUNT_OF(wholes) == 0) {
            tally->function_rows.count = 0;
            int_map_free(&tally->keyed_rows);
        }
        tally_add(tally, &parts.items[i]);
        profile_free(&parts.items[i]);
    }
    vector_free(&parts);
    int_map_free(&places);
}

static int compare_exclusive(const void *left, const void *right) {
    const TallyRow *a = left, *b = right;
    if (a->exclusive != b->exclusive) {
        return COMPARE(b->exclusive, a->exclusive);
    }
    if (a->inclusive != b->inclusive) {
        return COMPARE(b->inclusive, a->inclusive);
    }
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->order, b->order);
}

void tally_sort(Tally *tally) {
    vector_sort(&tally->rows, compare_exclusive);
}

void tally_free(Tally *tally) {
    vector_free(&tally->rows);
    vector_free(&tally->function_rows);
    int_map_free(&tally->keyed_rows);
    int_map_free(&tally->thread_numbers);
    int_map_free(&tally->later_threads);
    int_map_free(&tally->function_tags);
}

bool tally_row_dispatches(const TallyRow *row) {
    int64_t total = row->inclusive + row->wait_ns;
    return row->main_callee && row->exclusive < total / 2 && row->main_callee_lead < total - total / 20;
}
