/* choices.h: which probes `why` wants, from a program's symbols and from where its time has gone. */
#ifndef INJECTOR_WHY_CHOICES_H
#define INJECTOR_WHY_CHOICES_H

#include "sampling/user/sightings.h"
#include "symbols/symbols.h"

typedef struct {
    const char *text;     /* NULL if it cannot be probed */
    int64_t next_turn_ns; /* the earliest, should the budget remove it; 0 until it has had one */
    /* How much it was seen lately, in itself or below. */
    int64_t seen_ns;
    uint32_t stacks, last_stack; /* the second lets a recursion count once */
} Choice;

enum { FILE_PROBES = 5 };

typedef struct {
    VECTOR(Choice *) wanted; /* for the caller to place, and to empty */
    VECTOR(Choice *) seen;
    int64_t seen_since_ns;
    SymbolSearch *search;
    TypeTable *types;
    StrMap modules; /* by name */
    Choice files[FILE_PROBES];
    Arena arena;
} Choices;

/* Takes over `search`, and wants the probes on files. */
void choices_start(Choices *choices, SymbolSearch *search);
void choices_free(Choices *choices);
/* Wants what is worth probing in a program or an interpreter before any sample has fallen in it. */
void choices_add_module(Choices *choices, const char *path);
/* Wants the functions that some thread is in for a fair part of the time, running or waiting. Those that
 * matter to the critical path are among them. */
void choices_add_sightings(Choices *choices, const SightingList *sightings);
/* A probe whose captures were refused is wanted once more, with only the arguments themselves. */
void choices_note_refusal(Choices *choices, Choice *choice);

#endif
