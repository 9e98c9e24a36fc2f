/* api.h: every call by which Sonde controls ETW, as a table that tests replace. Each returns a Win32
 * error code. Also the layouts and numbers that MinGW's headers lack. */
#ifndef SAMPLING_KERNEL_API_H
#define SAMPLING_KERNEL_API_H

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

#include <wmistr.h>

#include <evntrace.h>

#include <evntcons.h>

typedef struct {
    ULONG (*enable_profile_privilege)(void);
    /* ERROR_ALREADY_EXISTS, and no handle, if some process has one open. */
    ULONG (*create_mutex)(const wchar_t *name, HANDLE *mutex);
    ULONG (*start)(TRACEHANDLE *session, const wchar_t *name, EVENT_TRACE_PROPERTIES *properties);
    ULONG (*control)(TRACEHANDLE session, const wchar_t *name, EVENT_TRACE_PROPERTIES *properties,
                     ULONG code);
    ULONG (*set)(TRACEHANDLE session, int kind, void *data, ULONG size);
    ULONG (*query)(TRACEHANDLE session, int kind, void *data, ULONG size, ULONG *needed);
    ULONG (*enable)(TRACEHANDLE session, const GUID *provider, ULONG code, UCHAR level, ULONGLONG any_keyword,
                    ULONGLONG all_keywords, ULONG timeout_ms, ENABLE_TRACE_PARAMETERS *parameters);
    ULONG (*list_providers)(void *data, ULONG *size);
    /* These give an EtwEventList, a TRACE_EVENT_INFO and an EVENT_MAP_INFO. */
    ULONG (*list_events)(GUID *provider, void *data, ULONG *size);
    ULONG (*describe_event)(GUID *provider, EVENT_DESCRIPTOR *event, void *data, ULONG *size);
    ULONG (*describe_map)(EVENT_RECORD *record, wchar_t *name, void *data, ULONG *size);
} EtwApi;

/* This is alone in its file, so that a test build can link a mock in its place. */
const EtwApi *etw_api(void);

/* TRACE_QUERY_INFO_CLASS */
enum {
    ETW_STACK_EVENTS = 3,
    ETW_GROUP_MASK = 4,
    ETW_INTERVAL = 5,
    ETW_SAMPLED_SOURCES = 6,
    ETW_SOURCE_LIST = 7,
    ETW_COUNTED_EVENTS = 8,
    ETW_COUNTED_SOURCES = 9,
    ETW_BRANCH_FILTER = 20,
    ETW_BRANCH_EVENTS = 21,
    ETW_COUNTER_COUNT = 22,
    ETW_STACK_CACHING = 24,
    ETW_COUNTER_OWNERS = 25,
};

enum { ETW_TIMER_SOURCE = 0, ETW_NAME_CAPACITY = 1024, ETW_GROUP_MASK_WORDS = 8 };

/* The timer's interval is in units of 100 ns; another source's is a number of events. */
typedef struct {
    uint32_t source, interval;
} EtwInterval;

/* TRACE_STACK_CACHING_INFO. Sizes of 0 leave the choice to Windows. */
typedef struct {
    uint8_t enabled, padding[3];
    uint32_t cache_size, bucket_count;
} EtwStackCaching;

/* PROVIDER_EVENT_INFO */
typedef struct {
    uint32_t count, reserved;
    EVENT_DESCRIPTOR events[];
} EtwEventList;

/* CLASSIC_EVENT_ID */
typedef struct {
    GUID group;
    uint8_t type, reserved[7];
} EtwEventId;

#endif
