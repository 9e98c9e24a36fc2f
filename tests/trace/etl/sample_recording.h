/* sample_recording.h: a small recording with every kind of event that Sonde decodes, in parts. Its clock
 * starts at 0 and ticks every 100 ns. */
#ifndef TESTS_TRACE_ETL_SAMPLE_RECORDING_H
#define TESTS_TRACE_ETL_SAMPLE_RECORDING_H

#include "tests/trace/etl/etl_builder.h"

enum { APP = 100, MAIN = 104, WORKER = 108, OTHER = 200, OTHER_MAIN = 204 };
/* These fit 32 bits, so that the recording can have either size of pointer. */
#define APP_BASE UINT64_C(0x400000)
#define JIT_BASE UINT64_C(0x900000)
uint64_t sample_kernel_base(const EtlBuilder *etl);

/* app.exe and other.exe with their threads and images, the kernel, and drive C:. At tick 0. */
void sample_machine(EtlBuilder *etl);
/* Each has a stretch of 1,000 ticks to itself, in this order. */
void sample_stacks(EtlBuilder *etl);
void sample_waits(EtlBuilder *etl);
void sample_switch_batches(EtlBuilder *etl);
void sample_files(EtlBuilder *etl);
void sample_disk_and_memory(EtlBuilder *etl);
void sample_counters(EtlBuilder *etl);
void sample_dotnet(EtlBuilder *etl);
void sample_trace_logging(EtlBuilder *etl);
/* The machine and all the parts, as a finished file. */
void sample_write(const char *path, const EtlSettings *settings);

/* A zip that stores the files: pairs of a name in the zip and a path, then NULL. */
void sample_zip(const char *path, const char *const *entries);

#endif
