/* log.h: the .etl that a kernel session writes. */
#ifndef SAMPLING_KERNEL_LOG_H
#define SAMPLING_KERNEL_LOG_H

#include "base/arena.h"
#include "sampling/kernel/control.h"

/* Its size is limited, since a session outlives a killed recorder. With `last_ns` it is a ring. */
EtwLogFile etw_log_plan(Arena *arena, const char *folder, int64_t last_ns);
/* Leaves it under a second name, as private as the first. */
bool etw_log_keep(const EtwLogFile *file, const char *kept_path, Error *error);
/* If not, the error has the likely causes. */
bool etw_log_has_samples(const EtwLogFile *file, Error *error);

#endif
