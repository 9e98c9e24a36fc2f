#include "report/analysis/stacks/tally.h"

/* The entry that is being added. */
typedef struct {
    const ProfileEntry *entry;
    bool is_wait;
    uint64_t serial; /* from 1, over all profiles */
    const char *tag;
    uint64_t part; /* what the keys other than those of a frame make of it */
} Counted;

static uint64_t key_of_text(const char *text) {
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static TallyRow *keyed_row(Tally *tally, const Counted *counted, uint64_t key) {
    uint64_t *place = int_map_slot(&tally->keyed_rows, hash_mix(counted->part, key));
    if (!*place) {
        vector_push(&tally->rows, (TallyRow){.thread = counted->entry->thread,
                                             .tag = counted->tag,
                                             .cpu = counted->entry->cpu,
                                             .first_ns = INT64_MAX,
                                             .depth = UINT32_MAX,
                                             .order = (uint32_t)tally->rows.count});
        *place = tally->rows.count;
    }
    return &tally->rows.items[*place - 1];
}

static TallyRow *find_row_of_frame(Tally *tally, const Counted *counted, const CatalogFrame *frame) {
    const CatalogFunction *function = frame->function;
    bool by_function = tally->group == BY_FUNCTION, by_module = group_keys_have(&tally->keys, BY_MODULE);
    const char *file = group_keys_have(&tally->keys, BY_FILE) ? frame->file : NULL;
    uint64_t code = by_function ? function->index
                    : by_module ? key_of_text(catalog_module_name(function))
                                : 0;
    TallyRow *row = keyed_row(tally, counted, hash_mix(code, (uintptr_t)file));
    if (!row->last_counted) {
        row->function = by_function ? function : NULL;
        row->frame = by_function ? frame : NULL;
        row->module = by_function || by_module ? function->module : NULL;
        row->file = file;
    }
    return row;
}

static TallyRow *row_of_frame(Tally *tally, const Counted *counted, const CatalogFrame *frame) {
    if (tally->keys.count > 1 || tally->group == BY_FILE) {
        return find_row_of_frame(tally, counted, frame);
    }
    uint32_t index = frame->function->index;
    while (tally->function_rows.count <= index) {
        vector_push(&tally->function_rows, 0);
    }
    uint32_t *place = &tally->function_rows.items[index];
    *place = *place ? *place : find_row_of_frame(tally, counted, frame)->order + 1;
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

const Tag *tally_best_tag(Tally *tally, const CatalogStack *stack) {
    const Tag *best = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        best = tag_prefer(best, tag_of_frame(tally, stack->frames[i]));
    }
    return best;
}

static TallyRow *row_of_tag(Tally *tally, const Counted *counted, const Tag *tag) {
    TallyRow *row = keyed_row(tally, counted, key_of_text(tag ? tag->name : NULL));
    row->tag = tag ? tag->name : NULL;
    return row;
}

static void count_threads(Tally *tally, TallyRow *row, const ProfileEntry *entry) {
    uint64_t word = (uint64_t)entry->thread->id / 64;
    uint64_t *seen =
        word ? int_map_slot(&tally->later_threads, word << 32 | row->order) : &row->early_threads;
    for (uint64_t fresh = entry->thread_bits & ~*seen; fresh; fresh &= fresh - 1) {
        row->threads++;
    }
    *seen |= entry->thread_bits;
}

/* False if the entry was counted for this row already. */
static inline bool count_inclusive(Tally *tally, TallyRow *row, const Counted *counted, uint32_t depth) {
    const ProfileEntry *entry = counted->entry;
    row->depth = MIN(row->depth, depth);
    if (row->last_counted == counted->serial) {
        return false;
    }
    row->last_counted = counted->serial;
    *(!counted->is_wait ? &row->inclusive : entry->idle ? &row->idle_ns : &row->wait_ns) += entry->weight;
    row->first_ns = MIN(row->first_ns, entry->first_ns);
    row->last_ns = MAX(row->last_ns, entry->last_ns);
    count_threads(tally, row, entry);
    return true;
}

static void count_exclusive(TallyRow *row, const Counted *counted) {
    if (!counted->is_wait) {
        row->exclusive += counted->entry->weight;
        row->samples += counted->entry->count;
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
    const ProfileEntry *entry = counted->entry;
    const CatalogStack *stack = entry->stack;
    for (uint32_t i = 0; i < stack->depth; i++) {
        TallyRow *row = row_of_frame(tally, counted, stack->frames[i]);
        row->frame_kinds |= catalog_frame_kind(stack->frames[i]);
        bool is_innermost = count_inclusive(tally, row, counted, stack->depth - 1 - i);
        if (i == 0) {
            count_exclusive(row, counted);
        } else if (is_innermost && !entry->idle) {
            vote_for_callee(row, stack->frames[i - 1]->function, entry->weight);
        }
    }
}

/* A stack belongs to its one best tag, and is included in every tag that it touches. */
static void count_tags(Tally *tally, const Counted *counted) {
    const CatalogStack *stack = counted->entry->stack;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Tag *tag = tag_of_frame(tally, stack->frames[i]);
        if (tag) {
            count_inclusive(tally, row_of_tag(tally, counted, tag), counted, stack->depth - 1 - i);
        }
    }
    TallyRow *best = row_of_tag(tally, counted, tally_best_tag(tally, stack));
    count_inclusive(tally, best, counted, stack->depth - 1);
    count_exclusive(best, counted);
}

void tally_add(Tally *tally, const Profile *profile) {
    TallyGroup group = tally->group;
    group_keys_add(&tally->keys, group);
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        Counted counted = {entry, profile->kind == PROFILE_WAITS, ++tally->counted,
                           .part = group_keys_owner(&tally->keys, entry->thread, entry->cpu)};
        if (group != BY_TAG && group_keys_have(&tally->keys, BY_TAG)) {
            const Tag *best = tally_best_tag(tally, entry->stack);
            counted.tag = best ? best->name : NULL;
            counted.part = hash_mix(counted.part, key_of_text(counted.tag));
        }
        if (group == BY_FUNCTION || group == BY_MODULE || group == BY_FILE) {
            count_frames(tally, &counted);
        } else if (group == BY_TAG) {
            count_tags(tally, &counted);
        } else {
            TallyRow *row = keyed_row(tally, &counted, 0);
            count_inclusive(tally, row, &counted, 0);
            count_exclusive(row, &counted);
        }
    }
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
    int_map_free(&tally->later_threads);
    int_map_free(&tally->function_tags);
}

bool tally_row_dispatches(const TallyRow *row) {
    int64_t total = row->inclusive + row->wait_ns;
    return row->main_callee && row->exclusive < total / 2 && row->main_callee_lead < total - total / 20;
}
