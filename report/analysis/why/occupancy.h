/* occupancy.h: how many threads were in some state, on average, in each of the equal slices of a recording.
 */
#ifndef REPORT_ANALYSIS_WHY_OCCUPANCY_H
#define REPORT_ANALYSIS_WHY_OCCUPANCY_H

#include <stdint.h>

enum { TIME_SLICES = 16384 };
typedef struct {
    double slice_ns;
    double thread_ns[TIME_SLICES + 1]; /* while adding, each slice's own; then the sum of those before it */
    int64_t changes[TIME_SLICES + 1];  /* in the number of threads that fill whole slices */
} Occupancy;

/* Add all, then finish, then ask. Release with free(). */
Occupancy *occupancy_new(int64_t end_ns);
void occupancy_add(Occupancy *occupancy, int64_t start_ns, int64_t duration_ns);
/* Counts at most `most` threads at a time. */
void occupancy_finish(Occupancy *occupancy, double most);
double occupancy_during(const Occupancy *occupancy, int64_t start_ns, int64_t duration_ns);

#endif
