/* A look at a thread stands for the time since the look before, which makes the totals of running and waiting
 * time right on average.
 *
 * That would favour the running time after a long wait, in which looks grow rare: a thread that is found
 * running has been so for half the gap on average, not for all of it. Yet a burst of work that is shorter
 * than the gap needs all of it, to make up for the bursts that no look found. So the first sample after a
 * wait takes the whole gap, and gives up the excess as the thread is seen to run on. */
#include "sampling/user/thread_history.h"

#include "base/units.h"

enum { FEWEST_SHARERS = 4, MOST_SHARERS = 16 };
/* The CPU time of a system call that does little but give up the core. */
#define YIELDING_CALL_NS (50 * NS_PER_US)

/* A wait begins and ends somewhere between two looks at its thread, and gets half of those two gaps. */
static int64_t share_of_gaps(const ThreadHistory *history, int64_t gap_ns) {
    return (history->wait.lead_ns + gap_ns) / 2;
}

static void close_wait(ThreadHistory *history, Spool *waits, int64_t unseen_ns) {
    OpenWait *wait = &history->wait;
    wait->row.seen_ns = history->seen_ns - wait->row.time_ns;
    wait->row.lead_ns = MIN(wait->lead_ns, unseen_ns) / 2;
    wait->row.duration_ns = wait->row.seen_ns + unseen_ns;
    if (wait->reason && waits) {
        spool_wait(waits, &wait->row, wait->addresses, wait->reason);
    }
    free(wait->addresses);
    *wait = (OpenWait){0};
}

void history_close_wait(ThreadHistory *history, Spool *waits, int64_t now_ns, bool ended) {
    int64_t gap_ns = now_ns - history->seen_ns;
    close_wait(history, waits, ended ? MIN(share_of_gaps(history, gap_ns), gap_ns) : gap_ns);
}

static void give_up_excess(ThreadHistory *history, int64_t gap_ns) {
    CpuLedger *ledger = &history->ledger;
    if (history->wake_excess_ns && history->wake_sample < ledger->samples.count) {
        PendingSample *first = &ledger->samples.items[history->wake_sample];
        int64_t part_ns = MIN(MIN(history->wake_excess_ns, gap_ns), first->row.duration_ns / 2);
        first->row.duration_ns -= part_ns;
        first->runnable_ns -= part_ns;
        history->wake_excess_ns -= part_ns;
    }
}

/* Leaves the sample `limit_ns`, and gives the rest to those before it, if the run has at least `fewest`. */
static void share_out(ThreadHistory *history, SpoolSample *late, int64_t limit_ns, size_t fewest) {
    CpuLedger *ledger = &history->ledger;
    size_t sharers = MIN(MIN(history->running_looks, ledger->samples.count), (size_t)MOST_SHARERS);
    if (sharers < fewest || late->duration_ns <= limit_ns) {
        return;
    }
    int64_t sharers_ns = 1;
    for (size_t i = ledger->samples.count - sharers; i < ledger->samples.count; i++) {
        sharers_ns += ledger->samples.items[i].row.duration_ns;
    }
    for (size_t i = ledger->samples.count - sharers; i < ledger->samples.count; i++) {
        SpoolSample *row = &ledger->samples.items[i].row;
        row->duration_ns +=
            (int64_t)((double)(late->duration_ns - limit_ns) * (double)row->duration_ns / (double)sharers_ns);
    }
    late->duration_ns = limit_ns;
}

void history_saw_running(ThreadHistory *history, Spool *waits, const Look *look) {
    PendingSample sample = {.row = look->row, .runnable_ns = look->fair_gap_ns};
    sample.row.duration_ns = MAX((int64_t)((double)look->fair_gap_ns * look->running_share), 1);
    if (history->wait.reason) {
        history->wake_sample = history->ledger.samples.count;
        history->wake_excess_ns = sample.row.duration_ns - share_of_gaps(history, sample.row.duration_ns);
        close_wait(history, waits, share_of_gaps(history, look->gap_ns));
    } else {
        give_up_excess(history, look->gap_ns);
    }
    if (look->is_misleading && history->was_misled) { /* it has only gone from one such call to the next */
        sample.row.duration_ns = MIN(sample.row.duration_ns, YIELDING_CALL_NS);
    } else if (look->is_misleading) {
        share_out(history, &sample.row, YIELDING_CALL_NS, 0);
    } else if (look->late_limit_ns) {
        /* It came when the scheduler allowed it, which is not at random: it may be on one of the kernel's
         * ticks. */
        share_out(history, &sample.row, look->late_limit_ns, FEWEST_SHARERS);
    }
    ledger_add_sample(&history->ledger, sample, look->addresses);
    history->was_misled = look->is_misleading;
    history->running_looks++;
    history->ran_ns = look->row.time_ns;
    history->run_length_ns += look->gap_ns;
}

void history_saw_ready(ThreadHistory *history, Spool *waits, const Look *look) {
    if (history->wait.reason) {
        history->ledger.unsampled_ns += share_of_gaps(history, look->gap_ns);
        history->wake_excess_ns = 0;
        close_wait(history, waits, share_of_gaps(history, look->gap_ns));
    } else {
        ledger_add_standstill(&history->ledger, look->fair_gap_ns, look->row.paused_ns);
    }
}

void history_end_run(ThreadHistory *history) {
    ledger_lengthen_last(&history->ledger, history->unseen_end_ns);
    history->unseen_end_ns = 0;
    history->running_looks = 0;
}

void history_saw_new_wait(ThreadHistory *history, Spool *waits, const Look *look, const char *reason,
                          uint64_t fingerprint) {
    OpenWait wait = {.reason = reason,
                     .row = look->row,
                     .addresses = memory_copy(look->addresses, look->row.depth * sizeof *look->addresses),
                     .fingerprint = fingerprint,
                     .lead_ns = look->gap_ns};
    if (history->wait.reason) {
        history->has_woken = true;
        wait.lead_ns = history->wait.lead_ns; /* this gap goes to the wait before, whole */
        close_wait(history, waits, look->gap_ns);
    }
    history->wait = wait;
    history->has_waited = true;
    history_end_run(history);
}
