#include "report/analysis/why/occupancy.h"

#include "base/memory.h"

#include <math.h>

Occupancy *occupancy_new(int64_t end_ns) {
    Occupancy *occupancy = NEW(Occupancy);
    occupancy->slice_ns = ((double)end_ns + 1) / (double)TIME_SLICES;
    return occupancy;
}

/* In slices. */
static double position_of(const Occupancy *occupancy, double time_ns) {
    return MIN(MAX(time_ns / occupancy->slice_ns, 0), (double)TIME_SLICES - 1e-6);
}

void occupancy_add(Occupancy *occupancy, int64_t start_ns, int64_t duration_ns) {
    const double ends[] = {(double)start_ns, (double)start_ns + (double)duration_ns};
    for (int i = 0, sign = 1; i < 2; i++, sign = -1) {
        double position = position_of(occupancy, ends[i]);
        occupancy->thread_ns[(size_t)position] +=
            sign * (floor(position) + 1 - position) * occupancy->slice_ns;
        occupancy->changes[(size_t)position + 1] += sign;
    }
}

void occupancy_finish(Occupancy *occupancy, double most) {
    double sum_ns = 0, threads = 0;
    for (size_t slice = 0; slice <= TIME_SLICES; slice++) {
        threads += (double)occupancy->changes[slice];
        double own_ns = occupancy->thread_ns[slice] + threads * occupancy->slice_ns;
        occupancy->thread_ns[slice] = sum_ns;
        sum_ns += MIN(own_ns, most * occupancy->slice_ns);
    }
}

static double thread_ns_before(const Occupancy *occupancy, double time_ns) {
    double position = position_of(occupancy, time_ns);
    const double *sums = &occupancy->thread_ns[(size_t)position];
    return sums[0] + (sums[1] - sums[0]) * (position - floor(position));
}

double occupancy_during(const Occupancy *occupancy, int64_t start_ns, int64_t duration_ns) {
    double length_ns = (double)MAX(duration_ns, 1);
    return (thread_ns_before(occupancy, (double)start_ns + length_ns) -
            thread_ns_before(occupancy, (double)start_ns)) /
           length_ns;
}
