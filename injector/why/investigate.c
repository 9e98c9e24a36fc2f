#include "injector/why/investigate.h"

#include "base/file.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "injector/process/launch.h"
#include "injector/why/budget.h"
#include "injector/why/choices.h"
#include "report/wording/open_scope.h"
#include "symbols/interpreter/find.h"

enum {
    SHORTEST_REST_MS = 30,
    LONGEST_REST_MS = 500,
    ELAPSED_PER_REST = 8, /* the longer it has run, the rarer the looks */
    REST_PER_LOOK = 10,   /* a look needs a core, which the program may want */
    SHORTEST_TURN_GAP_MS = 150,
    MAX_CALLS = 10000 /* unless --max-calls is given */
};

struct Investigation {
    RecordOptions *options;
    Budget budget;
    Choices choices;
    const char *snapshot_path;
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

static void read_snapshot(Investigation *investigation, Scope *scope) {
    for (Cursor row =
             trace_select(scope->trace, "SELECT path, name LIKE '%%.exe' FROM t_module WHERE path NOT NULL");
         cursor_next(&row);) {
        if (cursor_integer(&row, 1) || interpreter_is_module(cursor_text(&row, 0))) {
            choices_add_module(&investigation->choices, cursor_text(&row, 0));
        }
    }
    Moments moments = moments_load(scope, NULL);
    choices_add_hot_functions(&investigation->choices, &moments);
    moments_free(&moments);
}

/* At the time since the last look. One that fails is only a look lost: the recording goes on. */
static void look(Investigation *investigation) {
    Error error;
    Filters filters = {0};
    Scope *scope = steering_snapshot(investigation->budget.steering, investigation->snapshot_path,
                                     investigation->choices.search, &error)
                       ? scope_open(investigation->snapshot_path, &filters, &error)
                       : NULL;
    if (scope) {
        read_snapshot(investigation, scope);
    }
    scope_close(scope);
    file_remove(investigation->snapshot_path);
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
    options->max_calls = options->max_calls == MAX_CALLS_NOT_GIVEN ? MAX_CALLS : options->max_calls;
    /* The kernel's samples cannot be read until the recording ends, and have no interpreted frames. */
    options->observer.sample = options->observer.sample ? options->observer.sample : "user";
    options->observer.most_held_share = options->observer.rate_hz ? 0 : budget * BUDGET_SAMPLERS_PART;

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
        free(investigation);
    }
}

void investigate(Steering *steering, void *context) {
    Investigation *investigation = context;
    Budget *budget = &investigation->budget;
    budget->steering = steering;
    budget->start_ns = system_now_ns();
    investigation->snapshot_path =
        arena_printf(&investigation->choices.arena, "%s.%u.look", investigation->options->observer.trace_path,
                     system_process_id());
    Thread *enforcer = thread_start(budget_enforce, budget);
    add_wanted(investigation);
    for (int64_t rest_ms = 0; steering_wait(steering, (unsigned)rest_ms);) {
        int64_t before_ns = system_now_ns();
        look(investigation);
        int64_t now_ns = system_now_ns(), elapsed_ns = now_ns - budget->start_ns;
        int64_t earned_ns = MIN((now_ns - before_ns) * REST_PER_LOOK, elapsed_ns / 2);
        rest_ms = MAX(MIN(elapsed_ns / ELAPSED_PER_REST / NS_PER_MS, LONGEST_REST_MS),
                      MAX(earned_ns / NS_PER_MS, SHORTEST_REST_MS));
    }
    thread_join(enforcer);
}
