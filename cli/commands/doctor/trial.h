/* trial.h: one test of `sonde doctor --self-test`: a command, and the known answer that its trace must hold.
 */
#ifndef CLI_COMMANDS_DOCTOR_TRIAL_H
#define CLI_COMMANDS_DOCTOR_TRIAL_H

#include "cli/commands/doctor/doctor.h"

enum { TRIAL_MOST_WORDS = 20 };

/* The command runs in a temporary folder, and so does the program that it records. */
typedef struct {
    const char *name;
    Need need;
    const char *file_name, *file_text;   /* written first, if there is one */
    const char *words[TRIAL_MOST_WORDS]; /* the command, which also gets `-o` */

    /* What to record, unless `words` say so themselves. */
    const char *workload; /* sonde.exe runs its function self_test_WORKLOAD: see workload.h */
    const char *example;  /* the file name of a program in examples/ */
    bool attaches;        /* the workload starts first, and sets to work once the probes are in */

    const char *question, *answer; /* SQL that gives one text, and what that must be */
    bool is_sampled;               /* a very busy machine can starve a sampler, so it gets several attempts */
    const char *protection;        /* it proves nothing unless Windows turns this on, as `meta` names it */
} Trial;

/* Each list ends with a trial that has no name. */
extern const Trial probe_trials[], script_trials[], sampling_trials[];

#endif
