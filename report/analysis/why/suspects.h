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
typedef VECTOR(Claims) ClaimsList;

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

double claims_ns(const Moments *moments, const Claims *claims);
/* The unclaimed time of the moments that pass, for each function. */
ClaimsList claims_by_function(const Moments *moments, bool (*passes)(const Moment *));

bool inquiry_is_worth(const Inquiry *inquiry, double cost_ns);
/* Takes over the claims. Fills in the finding's place and what follows from it, and its cost if that is 0.
 * Gives NULL if it costs too little. */
Finding *inquiry_add(Inquiry *inquiry, Finding finding, Claims claims);
/* The same, if the claims are that share of all the time, or of the critical path. */
Finding *inquiry_add_if_over(Inquiry *inquiry, Finding finding, Claims claims, double share);
/* Adds a finding that would save `saving` of its function's time, in the calls that are marked guilty. */
Finding *inquiry_add_calls(Inquiry *inquiry, const CallTable *table, Finding finding, double saving);
/* Whether no one caller has nearly all of the probed function's time. */
bool has_several_callers(const Moments *moments, const CallTable *table);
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
void suspect_locks(Inquiry *inquiry);
/* Exceptions, allocation, patterns and waits. */
void suspect_runtime(Inquiry *inquiry);
/* Takes another cause's time out of that finding, whose cost becomes 0 if too little is left. */
void allocation_give_way(Inquiry *inquiry, Suspect *allocation, const Claims *taken);
void suspect_operations(Inquiry *inquiry);
/* Whether suspect_operations() reads this probe's calls. */
bool probe_is_operation(const ProbeTimes *probe);
/* For the time that the `causes` found so far have not claimed. */
void suspect_hot_code(Inquiry *inquiry, size_t causes);

#endif
