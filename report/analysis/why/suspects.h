/* suspects.h: possible findings, each with the moments that it would explain. The detectors below add them,
 * and why.c keeps one for each cause. */
#ifndef REPORT_ANALYSIS_WHY_SUSPECTS_H
#define REPORT_ANALYSIS_WHY_SUSPECTS_H

#include "report/analysis/why/call_table.h"
#include "report/analysis/why/moments.h"

/* Less than this share of all the time is not worth a finding. */
#define LEAST_SHARE 0.03
/* A pattern must be less likely than this to be luck, counting everything that was tried. */
#define MOST_CHANCE 0.001

typedef struct {
    size_t moment;
    float share;
} Claim;

typedef VECTOR(Claim) Claims;

typedef struct {
    Finding *finding;
    Claims claims; /* in order of moment */
    double
        distance; /* how many of the program's functions lie between its function and the time, on average */
    size_t order;
} Suspect;

typedef struct {
    Moments moments;
    const ProbeSet *probes;
    VECTOR(Suspect) suspects;
    Arena *arena; /* for the findings */
} Inquiry;

bool inquiry_is_worth(const Inquiry *inquiry, double cost_ns);
/* Takes over the claims. Fills in the finding's place and what follows from it, and its cost if that is 0.
 * Gives NULL if it costs too little. */
Finding *inquiry_add(Inquiry *inquiry, Finding finding, Claims claims);
/* Adds a finding that would save `saving` of its function's time, in the calls that are marked guilty. */
void inquiry_add_calls(Inquiry *inquiry, const CallTable *table, Finding finding, double saving);
/* The function that has most of the claimed time, at its heaviest line. `except` may be NULL. */
Place heaviest_place(const Moments *moments, const Claims *claims, const CatalogFunction *except);

/* Adds to a key's weight, and gives the key with the most. */
typedef struct {
    IntMap weights;
    const void *leader;
    uint64_t most;
} Ballot;
void ballot_add(Ballot *ballot, const void *key, double weight);

void suspect_values(Inquiry *inquiry, CallTable *table);
void suspect_repeats(Inquiry *inquiry, CallTable *table);
void suspect_growth(Inquiry *inquiry, CallTable *table);
/* Exceptions, allocation, locks and waits. */
void suspect_runtime(Inquiry *inquiry);
void suspect_files(Inquiry *inquiry);
/* Whether suspect_files() reads this probe's calls. */
bool probe_is_file_operation(const ProbeTimes *probe);
/* For the time that no finding has claimed. */
void suspect_hot_code(Inquiry *inquiry);

#endif
