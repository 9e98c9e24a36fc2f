/* workload.h: the programs that the self-test records are functions of sonde.exe itself.
 * `sonde --self-test-workload NAME` runs `void self_test_NAME(void)`. */
#ifndef CLI_COMMANDS_DOCTOR_WORKLOAD_H
#define CLI_COMMANDS_DOCTOR_WORKLOAD_H

/* For a workload and the functions that it calls. They are exported, so they have names without a PDB. */
#define PROBED __declspec(dllexport) __attribute__((noinline, disable_tail_calls))

#define WORKLOAD_FLAG "--self-test-workload"
/* A workload that is attached to prints this, and then waits for a file of this name to be removed. */
#define WORKLOAD_GATE "waiting"

/* Returns the exit status. */
int run_workload(const char *name);

#endif
