#include "base/system.h"

#include "base/units.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int64_t system_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void system_sleep_ms(unsigned milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * NS_PER_MS}, NULL);
}

unsigned system_cpu_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

uint32_t system_process_id(void) {
    return (uint32_t)getpid();
}

char *system_variable(Arena *arena, const char *name) {
    const char *value = getenv(name);
    return value ? arena_cstr(arena, value) : NULL;
}

char *system_program_path(Arena *arena) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return arena_copy(arena, path, length > 0 ? (size_t)length : 0);
}

char *system_temporary_folder(Arena *arena) {
    char *folder = system_variable(arena, "TMPDIR");
    return folder && *folder ? folder : arena_cstr(arena, "/tmp");
}

char **system_arguments(Arena *arena, int *count, char **given) {
    return arena_copy(arena, given, (size_t)(*count + 1) * sizeof *given);
}

uint32_t system_last_error(void) {
    return (uint32_t)errno;
}

void system_describe_error(uint32_t code, Text *out) {
    char buffer[256];
    text_printf(out, "%s.", strerror_r((int)code, buffer, sizeof buffer));
}
