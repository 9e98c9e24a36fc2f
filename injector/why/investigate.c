#include "injector/why/investigate.h"

#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "injector/process/launch.h"
#include "injector/why/budget.h"
#include "injector/why/choices.h"

enum {
    SHORTEST_REST_MS = 20,
    LONGEST_REST_MS = 100,
    ELAPSED_PER_REST = 16, /* the longer it has run, the rarer the looks */
    SHORTEST_TURN_GAP_MS = 150,
    MAX_CALLS = 10000 /* unless --max-calls is given */
};

struct Investigation {
    RecordOptions *options;
    Budget budget;
    Choices choices;
    Sightings sightings;
};

/* Turns come ever more rarely, so that they are spread over a run of any length. */
static int64_t next_turn_ns(const Budget *budget) {
    int64_t now_ns = system_now_ns();
    return now_ns + MAX((now_ns - budget->start_ns) / 2, SHORTEST_TURN_GAP_MS * NS_PER_MS);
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

static void add_wanted(Investigation *investigation) {
    Choices *choices = &investigation->choices;
    if (!choices->wanted.count || !budget_allows_more(&investigation->budget)) {
        return;
    }
    Arena arena = {0};
    Error error;
    LiveProbes live = {0};
    ProbeChange change = {0};
    steering_probes(investigation->budget.steering, &arena, &live, &error);
    Choice **added = ARENA_ARRAY(&arena, Choice *, choices->wanted.count);
    for (size_t i = 0; i < choices->wanted.count; i++) {
        Choice *choice = choices->wanted.items[i];
        choice->next_turn_ns = next_turn_ns(&investigation->budget);
        if (!is_in_place(&live, choice->text)) {
            added[change.add.count] = choice;
            vector_push(&change.add, choice->text);
        }
    }
    choices->wanted.count = 0;
    bool is_done = change.add.count && budget_change(&investigation->budget, &change, &arena);
    for (size_t i = 0; is_done && i < change.add.count; i++) {
        if (change.add_errors[i]) {
            choices_note_refusal(choices, added[i]);
        }
    }
    vector_free(&change.add);
    arena_free(&arena);
}

static void look(Investigation *investigation) {
    SightingList sightings = sightings_take(&investigation->sightings);
    choices_add_sightings(&investigation->choices, &sightings);
    vector_free(&sightings);
    add_wanted(investigation);
    add_wanted(investigation); /* for those that were refused */
}

Investigation *investigation_open(RecordOptions *options, const StringList *symbol_paths, double budget,
                                  Error *error) {
    SymbolSearch *search = symbol_search_new(symbol_paths, error);
    if (!search) {
        return NULL;
    }
    Investigation *investigation = NEW(Investigation);
    investigation->options = options;
    investigation->budget =
        (Budget){.share = budget, .own_probes = &options->probes, .keeps_locks = options->locks};
    options->locks = true;
    options->budget = budget;
    options->max_calls = options->max_calls == MAX_CALLS_NOT_GIVEN ? MAX_CALLS : options->max_calls;
    /* The kernel's samples cannot be read until the recording ends, and have no interpreted frames. */
    options->observer.sample = options->observer.sample ? options->observer.sample : "user";
    options->observer.most_held_share = options->observer.rate_hz ? 0 : budget * BUDGET_SAMPLERS_PART;
    options->observer.sightings = &investigation->sightings;

    Choices *choices = &investigation->choices;
    choices_start(choices, search);
    Error ignored; /* the recorder says so if there is no such program */
    const char *program = options->program.count
                              ? launch_find_program(&choices->arena, options->program.items[0], &ignored)
                              : NULL;
    if (program) {
        choices_add_module(choices, program);
    }
    /* They stay wanted, so that any which is left out is tried again in a plainer form. */
    for (size_t i = 0; i < choices->wanted.count; i++) {
        vector_push(&options->tentative, choices->wanted.items[i]->text);
    }
    return investigation;
}

void investigation_close(Investigation *investigation) {
    if (investigation) {
        vector_free(&investigation->options->tentative);
        choices_free(&investigation->choices);
        sightings_free(&investigation->sightings);
        free(investigation);
    }
}

void investigate(Steering *steering, void *context) {
    Investigation *investigation = context;
    Budget *budget = &investigation->budget;
    budget->steering = steering;
    budget->start_ns = system_now_ns();
    Thread *enforcer = thread_start(budget_enforce, budget);
    add_wanted(investigation);
    for (int64_t rest_ms = SHORTEST_REST_MS; steering_wait(steering, (unsigned)rest_ms);) {
        look(investigation);
        int64_t elapsed_ms = (system_now_ns() - budget->start_ns) / NS_PER_MS;
        rest_ms = MAX(MIN(elapsed_ms / ELAPSED_PER_REST, LONGEST_REST_MS), SHORTEST_REST_MS);
    }
    thread_join(enforcer);
}
