/* etw_mock.h: a strict stand-in for Windows' side of ETW. Linked in, it is what etw_api() returns. It
 * refuses what Windows refuses, and notes as a `fault` what Windows allows but a good guest never does. */
#ifndef TESTS_SAMPLING_ETW_MOCK_H
#define TESTS_SAMPLING_ETW_MOCK_H

#include "sampling/kernel/api.h"

enum { SOURCE_CYCLES = 19, SOURCE_INSTRUCTIONS = 26, SOURCE_LLC_MISSES = 29, SOURCE_BRANCHES = 6 };
enum { SOURCE_CACHE_MISSES = 10, SOURCE_BRANCH_MISSES = 11, SOURCE_LIMIT = 32 };

typedef struct {
    GUID guid;
    uint64_t keywords;
    uint8_t level;
} EnabledProvider;

typedef struct {
    bool running;
    uint32_t mask[ETW_GROUP_MASK_WORDS], log_mode;
    uint32_t flags_ever;    /* the first word of every mask so far */
    unsigned file_rundowns; /* each takes seconds */
    EtwEventId stacks[256];
    uint32_t counted_sources[8];
    size_t stack_count, counted_source_count, counted_event_count;
    uint32_t branch_filter, branch_hook;
    bool has_branch_filter, caches_stacks;
    EnabledProvider providers[64];
    size_t provider_count;
} MockSession;

typedef struct {
    /* What kind of machine it is. */
    bool not_administrator, no_counters, no_branch_records, pretends;
    bool timer_is_dead, timer_is_busy; /* it fails to start with no error, or with ERROR_BUSY */
    bool no_stack_caching;
    bool other_samples_counters;
    unsigned other_loggers, taken_counters, lost_events;
    /* The call with this number, from 1, fails and does nothing. */
    unsigned failing_call;

    /* Its state. */
    unsigned calls;
    unsigned inventories; /* of the hardware, at a stop; each takes seconds */
    uint32_t timer_at_stop;
    bool privilege_enabled;
    uint32_t intervals[SOURCE_LIMIT], sampled_sources[8];
    size_t sampled_source_count;
    MockSession session;
    const char *fault;
} EtwMachine;

/* If this variable is set, it names a section that holds the machine, for several processes to share. */
#define ETW_MOCK_VARIABLE "SONDE_ETW_MOCK"
extern EtwMachine *etw_mock_machine;
#define etw_machine (*etw_mock_machine)
extern const GUID registered_provider; /* named Example-Registered */

/* A machine that has just started, but for a timer that someone has set to 2 ms. */
void etw_mock_reset(void);
bool etw_mock_has_stack(uint32_t group_start, uint8_t type);
const char *etw_mock_source_name(uint32_t source);

/* Every enabled provider logs this event with each sample. Only the registered one has a manifest. */
enum { MOCK_EVENT_ID = 7 };

/* etw_mock_log.c: the kernel's part, which writes the .etl. */
bool mock_log_start(const wchar_t *path);
/* A real timer fires however busy the machine is, while the mock's thread may get no CPU. */
void mock_log_interrupt(void);
void mock_log_stop(void);

#endif
