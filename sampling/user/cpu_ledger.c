#include "sampling/user/cpu_ledger.h"

#include "base/units.h"

#define SETTLE_AFTER_NS (250 * NS_PER_MS)
/* Until a coarse clock has made this many steps, any guess that agrees with it is the better figure. */
enum { FEWEST_STEPS = 3 };

static int64_t middle_of(ThreadCpu clock) {
    return (clock.least_ns + clock.most_ns) / 2;
}

void ledger_start(CpuLedger *ledger, ThreadCpu clock, int64_t now_ns) {
    ledger_read_clock(ledger, clock, now_ns);
    ledger->started_ns = ledger->accounted_ns = middle_of(clock);
    ledger->own_given_ns = clock.own_ns;
}

void ledger_read_clock(CpuLedger *ledger, ThreadCpu clock, int64_t now_ns) {
    ledger->clock = clock;
    ledger->read_ns = now_ns;
    ledger_cover_all(ledger);
}

void ledger_cover_all(CpuLedger *ledger) {
    ledger->covered = ledger->samples.count;
}

void ledger_add_sample(CpuLedger *ledger, PendingSample sample, const uint64_t *addresses) {
    sample.first_address = ledger->addresses.count;
    sample.runnable_ns += ledger->unsampled_ns;
    ledger->unsampled_ns = 0;
    ledger->samples_taken++;
    vector_push(&ledger->samples, sample);
    for (uint32_t i = 0; i < sample.row.depth; i++) {
        vector_push(&ledger->addresses, addresses[i]);
    }
}

void ledger_lengthen_last(CpuLedger *ledger, int64_t more_ns) {
    if (ledger->samples.count > 0) {
        vector_last(&ledger->samples)->row.duration_ns += more_ns;
        vector_last(&ledger->samples)->runnable_ns += more_ns;
    }
}

void ledger_add_standstill(CpuLedger *ledger, int64_t runnable_ns, int64_t paused_ns) {
    if (ledger->samples.count == 0) {
        ledger->unsampled_ns += MAX(runnable_ns - paused_ns, 0);
        return;
    }
    vector_last(&ledger->samples)->runnable_ns += runnable_ns;
    vector_last(&ledger->samples)->row.paused_ns += paused_ns;
}

/* It ended halfway to its next sample, on average. */
void ledger_guess_end(CpuLedger *ledger) {
    if (ledger->samples_taken > 0) {
        int64_t rest_ns =
            (middle_of(ledger->clock) - ledger->started_ns) / (int64_t)ledger->samples_taken / 2;
        ledger->clock.least_ns += ledger->clock.least_ns ? rest_ns : 0;
        ledger->clock.most_ns += rest_ns;
    }
}

bool ledger_is_due(const CpuLedger *ledger, int64_t now_ns) {
    return ledger->samples.count > 0 && now_ns - ledger->samples.items->row.time_ns >= SETTLE_AFTER_NS;
}

static int64_t sum_of_guesses(const CpuLedger *ledger, size_t count) {
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += ledger->samples.items[i].row.duration_ns;
    }
    return sum;
}

/* How much CPU time samples get whose guesses come to `guess_ns`. */
static int64_t take_charge(CpuLedger *ledger, int64_t guess_ns, int64_t doubt_ns) {
    ThreadCpu clock = ledger->clock;
    int64_t guessed_reading_ns = ledger->accounted_ns + guess_ns;
    bool clock_is_rough = doubt_ns > 0 || clock.least_ns < FEWEST_STEPS * clock.step_ns;
    if (clock_is_rough && guessed_reading_ns >= clock.least_ns - doubt_ns &&
        guessed_reading_ns <= clock.most_ns) {
        ledger->accounted_ns = MAX(guessed_reading_ns, clock.least_ns - clock.step_ns);
        return guess_ns;
    }
    int64_t charged_ns = MAX(middle_of(clock) - ledger->accounted_ns, 0);
    ledger->accounted_ns += charged_ns;
    return MIN(MAX(guess_ns, charged_ns - doubt_ns), charged_ns);
}

/* On a busy machine the sampler may get no core while a thread runs, and so miss most of its bursts. The
 * doubt about its clock is then large too, but does not reach the part that cannot be the cost of holds. */
static int64_t own_time_unseen(const CpuLedger *ledger) {
    return ledger->clock.step_ns ? ledger->clock.own_ns - ledger->clock.step_ns - ledger->own_given_ns : 0;
}

static int64_t time_left_over(const PendingSample *sample) {
    return sample->runnable_ns - sample->row.duration_ns - sample->row.paused_ns;
}

/* Scaling leaves some samples with more time than they were runnable for, and that comes off the others. */
static void write_first(CpuLedger *ledger, Spool *spool, size_t count, double scale) {
    PendingSample *samples = ledger->samples.items;
    int64_t ready_ns = 0, surplus_ns = 0;
    for (size_t i = 0; i < count; i++) {
        samples[i].row.duration_ns = (int64_t)((double)samples[i].row.duration_ns * scale);
        ready_ns += time_left_over(&samples[i]);
        surplus_ns += MAX(time_left_over(&samples[i]), 0);
    }
    double ready_part = ready_ns > 0 ? (double)ready_ns / (double)surplus_ns : 0;
    for (size_t i = 0; i < count; i++) {
        samples[i].row.ready_ns = (int64_t)((double)MAX(time_left_over(&samples[i]), 0) * ready_part);
        spool_sample(spool, &samples[i].row, ledger->addresses.items + samples[i].first_address);
    }
    ledger->samples.count -= count;
    memmove(samples, samples + count, ledger->samples.count * sizeof *samples);
    ledger->addresses.count = ledger->samples.count ? ledger->addresses.count : 0;
    ledger->covered = 0;
}

void ledger_settle(CpuLedger *ledger, Spool *spool, int64_t doubt_ns) {
    int64_t guess_ns = sum_of_guesses(ledger, ledger->covered);
    if (guess_ns > 0) {
        int64_t charge_ns = take_charge(ledger, guess_ns, doubt_ns);
        charge_ns = MAX(charge_ns, own_time_unseen(ledger));
        ledger->own_given_ns += charge_ns;
        double scale = (double)charge_ns / (double)guess_ns;
        ledger->last_shortfall = MAX(1 - scale, 0);
        write_first(ledger, spool, ledger->covered, scale);
    }
}

void ledger_close(CpuLedger *ledger, Spool *spool, int64_t doubt_ns, SpoolSample stackless) {
    int64_t unseen_ns = ledger->clock.least_ns - ledger->accounted_ns - doubt_ns;
    if (ledger->samples.count == 0 && unseen_ns >= stackless.duration_ns) {
        stackless.duration_ns = unseen_ns;
        stackless.ready_ns = MAX(ledger->unsampled_ns - unseen_ns, 0);
        spool_sample(spool, &stackless, NULL);
    }
    ledger_settle(ledger, spool, doubt_ns);
    /* Wine forgets a thread's clock when it ends, so its last samples are taken to be like those before. */
    if (ledger->samples.count > 0) {
        write_first(ledger, spool, ledger->samples.count, 1 - ledger->last_shortfall);
    }
    ledger_free(ledger);
}

void ledger_free(CpuLedger *ledger) {
    vector_free(&ledger->samples);
    vector_free(&ledger->addresses);
    *ledger = (CpuLedger){0};
}
