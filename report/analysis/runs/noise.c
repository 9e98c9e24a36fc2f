#include "report/analysis/runs/noise.h"

#include "base/memory.h"

#include <math.h>

/* A few runs can agree by luck, so their scatter is pooled with this many imagined ones that scatter by a
 * quarter of the drift. However many runs there are, a difference must pass a quarter of the drift. */
#define IMAGINED_RUNS 2.0
#define DRIFT_PART 0.25

typedef struct {
    double mean, variance_of_mean, squares;
} Summary;

/* Scatter is taken from neighbouring runs, so that a step among them hardly adds to it. */
static Summary summarise(Side side) {
    Summary summary = {0};
    double count = (double)side.count;
    for (size_t i = 0; i < side.count; i++) {
        double step = i ? side.runs[i].value - side.runs[i - 1].value : 0;
        summary.mean += side.runs[i].value / count;
        summary.variance_of_mean += side.runs[i].variance / (count * count);
        summary.squares += step * step / 2;
    }
    return summary;
}

Judgement noise_judge(Side before, Side after, Tolerance tolerance) {
    Summary a = summarise(before);
    Summary b = summarise(after);
    /* About one false alarm in 200 comparisons of whole traces, shared out by weight. */
    double deviations = 3 + log(1 / MAX(MIN(tolerance.share, 1), 1e-4)) / 4;
    double noise = deviations * sqrt(a.variance_of_mean + b.variance_of_mean);
    double drift = tolerance.drift * MIN(a.mean, b.mean);
    double freedom = (double)(before.count + after.count - 2);
    if (freedom > 0) {
        drift *= DRIFT_PART;
        double variance = (a.squares + b.squares + IMAGINED_RUNS * drift * drift) / (freedom + IMAGINED_RUNS);
        double widening = 1 + 1.5 / (freedom + IMAGINED_RUNS); /* Student's tails */
        double error = sqrt(variance * (1 / (double)before.count + 1 / (double)after.count));
        noise = MAX(noise, deviations * widening * error);
    }
    noise = MAX(noise, MAX(drift, tolerance.least));
    return (Judgement){a.mean, b.mean, noise, fabs(b.mean - a.mean) > noise};
}
