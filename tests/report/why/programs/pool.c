/* A pool of workers behind a queue. Each writes an audit record under one lock, and sleeps while it holds
 * it; and the jobs of one type are slow. */
#include "planted.h"

typedef enum { JOB_RESIZE, JOB_CROP, JOB_ROTATE, JOB_DENOISE, JOB_FLIP, JOB_TINT } JobType;
typedef struct {
    uint32_t id;
    JobType type;
} Job;

enum { JOBS = 3000, ROOM = 16 };
static Job queue[ROOM];
static uint32_t queued, taken;
static SRWLOCK queue_lock, audit_lock;
static CONDITION_VARIABLE has_job, has_room;
static LONG64 waiting, denoising;
static volatile LONG sum;

SEPARATE void flush_audit(uint32_t id) {
    if (id % 60 == 0) {
        Sleep(6);
        __asm__ volatile("");
    }
}

SEPARATE void audit(const Job *job, uint32_t result) {
    TIMED(waiting, 1, AcquireSRWLockExclusive(&audit_lock));
    sum += (LONG)(result & 0xFF);
    flush_audit(job->id);
    ReleaseSRWLockExclusive(&audit_lock);
    __asm__ volatile("");
}

SEPARATE uint32_t run_job(const Job *job) {
    return churn(job->id, job->type == JOB_DENOISE ? 500000 : 20000);
}

SEPARATE int take_job(Job *job) {
    AcquireSRWLockExclusive(&queue_lock);
    while (taken == queued && taken < JOBS) {
        SleepConditionVariableSRW(&has_job, &queue_lock, INFINITE, 0);
    }
    int has_one = taken < JOBS;
    *job = queue[has_one ? taken++ % ROOM : 0];
    ReleaseSRWLockExclusive(&queue_lock);
    WakeConditionVariable(&has_room);
    if (!has_one) {
        WakeAllConditionVariable(&has_job);
    }
    return has_one;
}

static DWORD WINAPI work(void *unused) {
    for (Job job; take_job(&job);) {
        uint32_t result = 0;
        TIMED(denoising, job.type == JOB_DENOISE, result = run_job(&job));
        audit(&job, result);
    }
    return unused != NULL;
}

static DWORD WINAPI produce(void *unused) {
    for (uint32_t id = 0; id < JOBS; id++) {
        AcquireSRWLockExclusive(&queue_lock);
        while (queued - taken == ROOM) {
            SleepConditionVariableSRW(&has_room, &queue_lock, INFINITE, 0);
        }
        queue[queued++ % ROOM] = (Job){id, (JobType)pick(id, 6)};
        ReleaseSRWLockExclusive(&queue_lock);
        WakeConditionVariable(&has_job);
    }
    return unused != NULL;
}

int main(void) {
    run_threads(produce, work, 3);
    printf("%ld\n", sum);
    planted("lock", "flush_audit", waiting);
    planted("value", "JOB_DENOISE", denoising);
    return 0;
}
