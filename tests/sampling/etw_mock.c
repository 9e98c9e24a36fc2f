#include "tests/sampling/etw_mock.h"

#include "base/memory.h"

#include <stdio.h>
#include <tdh.h>

enum { SESSION_HANDLE = 0x17, COUNTERS = 4, MOST_SYSTEM_LOGGERS = 8, COUNTER_SAMPLE_BIT = 0x400 };
enum { LEAST_TIMER_INTERVAL = 1221, MOST_TIMER_INTERVAL = 1000000, LEAST_INTERVAL = 4096 };
enum { INJECTED_ERROR = ERROR_NO_SYSTEM_RESOURCES };

EtwMachine *etw_mock_machine;
const GUID registered_provider = {0x11223344, 0x5566, 0x7788, {1, 2, 3, 4, 5, 6, 7, 8}};

static const char *const source_names[SOURCE_LIMIT] = {
    [ETW_TIMER_SOURCE] = "Timer",          [SOURCE_BRANCHES] = "BranchInstructions",
    [SOURCE_CACHE_MISSES] = "CacheMisses", [SOURCE_BRANCH_MISSES] = "BranchMispredictions",
    [SOURCE_CYCLES] = "TotalCycles",       [SOURCE_INSTRUCTIONS] = "InstructionRetired",
    [SOURCE_LLC_MISSES] = "LLCMisses"};

const char *etw_mock_source_name(uint32_t source) {
    return source < SOURCE_LIMIT && (source == ETW_TIMER_SOURCE || !etw_machine.no_counters)
               ? source_names[source]
               : NULL;
}

void etw_mock_reset(void) {
    mock_log_stop();
    etw_machine = (EtwMachine){0};
    for (size_t i = 0; i < SOURCE_LIMIT; i++) {
        etw_machine.intervals[i] = i == ETW_TIMER_SOURCE ? 20000 : 65536;
    }
}

__attribute__((constructor)) static void find_machine(void) {
    static EtwMachine own;
    const char *name = getenv(ETW_MOCK_VARIABLE);
    etw_mock_machine =
        name ? MapViewOfFile(OpenFileMappingA(FILE_MAP_WRITE, FALSE, name), FILE_MAP_WRITE, 0, 0, 0) : &own;
    if (!name) {
        etw_mock_reset();
    }
}

bool etw_mock_has_stack(uint32_t group_start, uint8_t type) {
    const MockSession *session = &etw_machine.session;
    for (size_t i = 0; i < session->stack_count; i++) {
        if (session->stacks[i].group.Data1 == group_start && session->stacks[i].type == type) {
            return true;
        }
    }
    return false;
}

static bool is_injected(void) {
    return ++etw_machine.calls == etw_machine.failing_call;
}

static ULONG refuse(ULONG code, const char *fault) {
    etw_machine.fault = fault;
    fprintf(stderr, "the ETW mock objects: %s\n", fault);
    return code;
}

static ULONG enable_profile_privilege(void) {
    if (is_injected() || etw_machine.not_administrator) {
        return ERROR_NOT_ALL_ASSIGNED;
    }
    etw_machine.privilege_enabled = true;
    return ERROR_SUCCESS;
}

/* Each test process is a machine of its own. */
static ULONG create_mutex(const wchar_t *name, HANDLE *mutex) {
    if (is_injected()) {
        return INJECTED_ERROR;
    }
    if (wcsncmp(name, L"Global\\", 7) != 0) {
        return refuse(ERROR_INVALID_NAME, "the mutex is not seen from other logon sessions");
    }
    char own_name[64];
    snprintf(own_name, sizeof own_name, "sonde-etw-mock-%lu", GetCurrentProcessId());
    *mutex = CreateMutexA(NULL, FALSE, own_name);
    if (GetLastError() == ERROR_ALREADY_EXISTS) {
        CloseHandle(*mutex);
        *mutex = NULL;
        return ERROR_ALREADY_EXISTS;
    }
    return ERROR_SUCCESS;
}

static ULONG check_block(const wchar_t *name, const EVENT_TRACE_PROPERTIES *block) {
    const ULONG room = ETW_NAME_CAPACITY * sizeof(wchar_t);
    if (!name || _wcsicmp(name, L"Sonde") != 0) {
        return refuse(ERROR_ACCESS_DENIED, "another tool's session was named");
    }
    if (block->LoggerNameOffset < sizeof *block ||
        block->LogFileNameOffset < block->LoggerNameOffset + room ||
        block->Wnode.BufferSize < block->LogFileNameOffset + room) {
        return refuse(ERROR_BAD_LENGTH, "no room for both names, in order");
    }
    if (!(block->Wnode.Flags & WNODE_FLAG_TRACED_GUID) || block->NumberOfBuffers != 0 ||
        block->Wnode.HistoricalContext != 0) {
        return refuse(ERROR_INVALID_PARAMETER, "the block lacks its flag, or was used before");
    }
    return ERROR_SUCCESS;
}

static void overwrite_block(EVENT_TRACE_PROPERTIES *block) {
    memset(block + 1, 0xCC, block->Wnode.BufferSize - sizeof *block);
    block->Wnode.HistoricalContext = SESSION_HANDLE;
    block->BufferSize = 1024;
    block->NumberOfBuffers = 64;
    block->EventsLost = etw_machine.lost_events;
}

static ULONG check_settings(const EVENT_TRACE_PROPERTIES *block, const wchar_t *path) {
    const ULONG file_modes = EVENT_TRACE_FILE_MODE_SEQUENTIAL | EVENT_TRACE_FILE_MODE_CIRCULAR;
    ULONG file_mode = block->LogFileMode & file_modes;
    if ((block->LogFileMode & ~file_modes) != EVENT_TRACE_SYSTEM_LOGGER_MODE || file_mode == 0 ||
        file_mode == file_modes || block->Wnode.Guid.Data1 == 0x9e814aad) {
        return refuse(ERROR_INVALID_PARAMETER, "not a named system logger with one file mode");
    }
    if (block->BufferSize < 4 || block->BufferSize > 16384 || block->MaximumBuffers < block->MinimumBuffers ||
        block->MaximumFileSize == 0) {
        return refuse(ERROR_INVALID_PARAMETER, "sizes out of range, or a file without a limit");
    }
    if (block->Wnode.ClientContext != 1 ||
        (block->EnableFlags & ~(ULONG)EVENT_TRACE_FLAG_NO_SYSCONFIG) != 0) {
        return refuse(ERROR_INVALID_PARAMETER,
                      "not the performance counter, or events before their stack hooks");
    }
    if (wcslen(path) >= ETW_NAME_CAPACITY || (path[1] != L':' && path[1] != L'\\')) {
        return refuse(ERROR_BAD_PATHNAME, "the path is too long or relative");
    }
    return ERROR_SUCCESS;
}

static ULONG start(TRACEHANDLE *handle, const wchar_t *name, EVENT_TRACE_PROPERTIES *block) {
    const wchar_t *path = (const wchar_t *)((const char *)block + block->LogFileNameOffset);
    *handle = etw_machine.pretends ? 0xCAFE4242 : 0;
    if (is_injected() || etw_machine.pretends) {
        return etw_machine.pretends ? ERROR_SUCCESS : INJECTED_ERROR;
    }
    ULONG result = check_block(name, block);
    result = result ? result : check_settings(block, path);
    result = result                                             ? result
             : etw_machine.not_administrator                    ? ERROR_ACCESS_DENIED
             : etw_machine.session.running                      ? ERROR_ALREADY_EXISTS
             : etw_machine.other_loggers >= MOST_SYSTEM_LOGGERS ? ERROR_NO_SYSTEM_RESOURCES
                                                                : ERROR_SUCCESS;
    if (result != ERROR_SUCCESS) {
        return result;
    }
    etw_machine.session = (MockSession){.mask = {block->EnableFlags}, .log_mode = block->LogFileMode};
    if (!mock_log_start(path)) {
        return ERROR_PATH_NOT_FOUND;
    }
    etw_machine.session.running = true;
    *handle = SESSION_HANDLE;
    overwrite_block(block);
    return ERROR_SUCCESS;
}

static ULONG control(TRACEHANDLE handle, const wchar_t *name, EVENT_TRACE_PROPERTIES *block, ULONG code) {
    (void)handle; /* a name overrides it */
    if (is_injected() || etw_machine.pretends) {
        return etw_machine.pretends ? ERROR_SUCCESS : INJECTED_ERROR;
    }
    ULONG result = check_block(name, block);
    if (result != ERROR_SUCCESS || !etw_machine.session.running) {
        return result ? result : ERROR_WMI_INSTANCE_NOT_FOUND;
    }
    overwrite_block(block);
    if (code != EVENT_TRACE_CONTROL_STOP) {
        return ERROR_SUCCESS;
    }
    mock_log_stop();
    etw_machine.session.running = false;
    etw_machine.session.file_rundowns += (etw_machine.session.mask[0] & EVENT_TRACE_FLAG_DISK_FILE_IO) != 0;
    etw_machine.inventories += !(etw_machine.session.mask[0] & EVENT_TRACE_FLAG_NO_SYSCONFIG);
    etw_machine.timer_at_stop = etw_machine.intervals[ETW_TIMER_SOURCE];
    return ERROR_MORE_DATA; /* which means that it did stop */
}

static ULONG check_sources(const uint32_t *ids, ULONG size, size_t in_use) {
    for (size_t i = 0; i < size / sizeof *ids; i++) {
        if (ids[i] == ETW_TIMER_SOURCE || !etw_mock_source_name(ids[i])) {
            return refuse(ERROR_INVALID_PARAMETER, "no such source");
        }
    }
    in_use += etw_machine.taken_counters;
    return size > 0 && size % sizeof *ids == 0 && in_use + size / sizeof *ids <= COUNTERS
               ? ERROR_SUCCESS
               : refuse(ERROR_INVALID_PARAMETER, "no counters, or more than are free");
}

static ULONG set_for_machine(int kind, const void *data, ULONG size) {
    if (!etw_machine.privilege_enabled) {
        return refuse(ERROR_PRIVILEGE_NOT_HELD, "the profile privilege is not enabled");
    }
    if (kind == ETW_SAMPLED_SOURCES && etw_machine.other_samples_counters) {
        return ERROR_WMI_ALREADY_ENABLED;
    }
    if (kind == ETW_SAMPLED_SOURCES) {
        ULONG result = check_sources(data, size, 0);
        for (size_t i = 0; result == ERROR_SUCCESS && i < size / sizeof(uint32_t); i++) {
            etw_machine.sampled_sources[i] = ((const uint32_t *)data)[i];
        }
        etw_machine.sampled_source_count =
            result ? etw_machine.sampled_source_count : size / sizeof(uint32_t);
        return result;
    }
    const EtwInterval *interval = data;
    if (kind != ETW_INTERVAL || size != sizeof *interval || !etw_mock_source_name(interval->source)) {
        return refuse(ERROR_INVALID_PARAMETER, "not an interval, and so not for handle 0");
    }
    if (interval->source != ETW_TIMER_SOURCE && etw_machine.other_samples_counters) {
        return refuse(ERROR_SUCCESS, "another tool's counter was given a new interval");
    }
    etw_machine.intervals[interval->source] =
        interval->source == ETW_TIMER_SOURCE
            ? MIN(MAX(interval->interval, LEAST_TIMER_INTERVAL), MOST_TIMER_INTERVAL)
            : MAX(interval->interval, LEAST_INTERVAL);
    return ERROR_SUCCESS;
}

static ULONG set_mask(MockSession *session, const uint32_t *mask, ULONG size) {
    const uint32_t always = EVENT_TRACE_FLAG_PROCESS | EVENT_TRACE_FLAG_THREAD;
    if (size != sizeof session->mask) {
        return refuse(ERROR_BAD_LENGTH, "a group mask has eight words");
    }
    bool timer = mask[0] & EVENT_TRACE_FLAG_PROFILE, counters = mask[1] & COUNTER_SAMPLE_BIT;
    if ((timer || counters) && !etw_machine.privilege_enabled) {
        return refuse(ERROR_PRIVILEGE_NOT_HELD, "the profile privilege is not enabled");
    }
    if ((mask[0] & always) != always ||
        (mask[0] & EVENT_TRACE_FLAG_DISK_FILE_IO && !(mask[0] & EVENT_TRACE_FLAG_DISK_IO))) {
        return refuse(ERROR_INVALID_PARAMETER, "flags lack those that they need");
    }
    if ((timer && !etw_mock_has_stack(0xce1dbfb4, 46)) ||
        (counters && etw_machine.sampled_source_count == 0)) {
        return refuse(ERROR_INVALID_PARAMETER, "samples before their stack hook or their sources");
    }
    if (timer && etw_machine.timer_is_busy) {
        return ERROR_BUSY;
    }
    mock_log_interrupt();
    session->file_rundowns += (session->mask[0] & ~mask[0] & EVENT_TRACE_FLAG_DISK_FILE_IO) != 0;
    session->flags_ever |= mask[0];
    memcpy(session->mask, mask, size);
    return ERROR_SUCCESS;
}

static ULONG set_stacks(MockSession *session, const EtwEventId *events, ULONG size) {
    static const uint8_t zeros[sizeof events->reserved];
    if (size % 24 != 0 || size > sizeof session->stacks) {
        return refuse(ERROR_BAD_LENGTH, "up to 256 events of 24 bytes");
    }
    session->stack_count = size / 24;
    for (size_t i = 0; i < session->stack_count; i++) {
        session->stacks[i] = events[i];
        if (memcmp(events[i].reserved, zeros, sizeof zeros) != 0) {
            return refuse(ERROR_INVALID_PARAMETER, "reserved bytes are not zero");
        }
    }
    return ERROR_SUCCESS;
}

static ULONG set_counting(MockSession *session, int kind, const void *data, ULONG size) {
    if (kind == ETW_COUNTED_SOURCES) {
        ULONG result = session->counted_source_count
                           ? refuse(ERROR_WMI_ALREADY_ENABLED, "counters are set once")
                           : check_sources(data, size, etw_machine.sampled_source_count);
        if (result == ERROR_SUCCESS) {
            memcpy(session->counted_sources, data, size);
            session->counted_source_count = size / sizeof(uint32_t);
        }
        return result;
    }
    if (session->counted_event_count || !session->counted_source_count || size == 0 || size % 24 != 0 ||
        size > 4 * 24) {
        return refuse(ERROR_INVALID_PARAMETER, "up to 4 events, once, after their counters");
    }
    session->counted_event_count = size / 24;
    return ERROR_SUCCESS;
}

static ULONG set_branches(MockSession *session, int kind, const uint32_t *data, ULONG size) {
    if (etw_machine.no_branch_records) {
        return ERROR_NOT_SUPPORTED;
    }
    if (kind == ETW_BRANCH_FILTER && size == sizeof *data && *data < 1 << 10) {
        session->has_branch_filter = true;
        session->branch_filter = *data;
        return ERROR_SUCCESS;
    }
    if (kind == ETW_BRANCH_EVENTS && session->has_branch_filter && size == sizeof *data &&
        *data >> 1 == 0x0F2E >> 1) {
        session->branch_hook = *data;
        return ERROR_SUCCESS;
    }
    return refuse(ERROR_INVALID_PARAMETER, "a filter, and then the hook id of a sample");
}

static ULONG set_caching(MockSession *session, const uint8_t *data, ULONG size) {
    if (etw_machine.no_stack_caching) {
        return ERROR_NOT_SUPPORTED;
    }
    session->caches_stacks = size == 12 && data[0];
    return size == 12 ? ERROR_SUCCESS : refuse(ERROR_BAD_LENGTH, "a flag, a size and a number of buckets");
}

static ULONG set(TRACEHANDLE handle, int kind, void *data, ULONG size) {
    MockSession *session = &etw_machine.session;
    if (is_injected()) {
        return INJECTED_ERROR;
    }
    if (handle == 0) {
        return set_for_machine(kind, data, size);
    }
    if (handle != SESSION_HANDLE || !session->running) {
        return ERROR_WMI_INSTANCE_NOT_FOUND;
    }
    switch (kind) {
    case ETW_STACK_EVENTS:
        return set_stacks(session, data, size);
    case ETW_GROUP_MASK:
        return set_mask(session, data, size);
    case ETW_STACK_CACHING:
        return set_caching(session, data, size);
    case ETW_COUNTED_SOURCES:
    case ETW_COUNTED_EVENTS:
        return set_counting(session, kind, data, size);
    case ETW_BRANCH_FILTER:
    case ETW_BRANCH_EVENTS:
        return set_branches(session, kind, data, size);
    default:
        return refuse(ERROR_INVALID_PARAMETER, "that class is not for a session's handle");
    }
}

static ULONG give(const void *answer, size_t answer_size, void *data, ULONG size, ULONG *needed,
                  ULONG too_small) {
    *needed = (ULONG)answer_size;
    if (size < answer_size) {
        return too_small;
    }
    memcpy(data, answer, answer_size);
    return ERROR_SUCCESS;
}

static ULONG list_sources(void *data, ULONG size, ULONG *needed) {
    struct {
        uint32_t next, source, least, most;
        uint64_t reserved;
        wchar_t name[24];
    } list[SOURCE_LIMIT] = {0};
    size_t count = 0;
    for (uint32_t source = 0; source < SOURCE_LIMIT; source++) {
        if (etw_mock_source_name(source)) {
            list[count].next = sizeof *list;
            list[count].source = source;
            list[count].least = source ? LEAST_INTERVAL : LEAST_TIMER_INTERVAL;
            list[count].most = source ? INT32_MAX : MOST_TIMER_INTERVAL;
            mbstowcs(list[count++].name, source_names[source], COUNT_OF(list->name));
        }
    }
    list[count - 1].next = 0;
    return give(list, count * sizeof *list, data, size, needed, ERROR_BAD_LENGTH);
}

static ULONG list_owners(void *data, ULONG size, ULONG *needed) {
    uint32_t status[2 + 3 * COUNTERS] = {0, COUNTERS};
    for (size_t i = 0; i < etw_machine.taken_counters; i++) {
        status[2 + 3 * i] = 1;
    }
    return give(status, sizeof status, data, size, needed, ERROR_BAD_LENGTH);
}

static ULONG query(TRACEHANDLE handle, int kind, void *data, ULONG size, ULONG *needed) {
    EtwInterval *interval = data;
    if (is_injected()) {
        return INJECTED_ERROR;
    }
    if (handle == 0 && kind == ETW_SOURCE_LIST) {
        return list_sources(data, size, needed);
    }
    if (handle == 0 && kind == ETW_COUNTER_OWNERS) {
        return list_owners(data, size, needed);
    }
    if (kind == ETW_COUNTER_COUNT) {
        return give(&(uint32_t){etw_machine.no_counters ? 0 : COUNTERS}, 4, data, size, needed,
                    ERROR_BAD_LENGTH);
    }
    if (handle != 0 || kind != ETW_INTERVAL || size != sizeof *interval ||
        !etw_mock_source_name(interval->source)) {
        return refuse(ERROR_INVALID_PARAMETER, "no such query");
    }
    interval->interval = etw_machine.intervals[interval->source];
    return ERROR_SUCCESS;
}

static ULONG enable(TRACEHANDLE handle, const GUID *provider, ULONG code, UCHAR level, ULONGLONG any_keyword,
                    ULONGLONG all_keywords, ULONG timeout_ms, ENABLE_TRACE_PARAMETERS *parameters) {
    MockSession *session = &etw_machine.session;
    if (is_injected()) {
        return INJECTED_ERROR;
    }
    if (handle != SESSION_HANDLE || !session->running) {
        return ERROR_WMI_INSTANCE_NOT_FOUND;
    }
    if (code != EVENT_CONTROL_CODE_ENABLE_PROVIDER || all_keywords != 0 || timeout_ms == INFINITE ||
        parameters->Version != ENABLE_TRACE_PARAMETERS_VERSION_2) {
        return refuse(ERROR_INVALID_PARAMETER, "a provider is enabled wrongly, or may block for ever");
    }
    session->providers[session->provider_count++] = (EnabledProvider){*provider, any_keyword, level};
    return ERROR_SUCCESS;
}

/* As tdh.dll answers: with the size that is needed, if `size` is less. */
static ULONG answer_as_tdh(const void *answer, size_t answer_size, void *data, ULONG *size) {
    return is_injected() ? INJECTED_ERROR
                         : give(answer, answer_size, data, *size, size, ERROR_INSUFFICIENT_BUFFER);
}

static ULONG list_providers(void *data, ULONG *size) {
    const struct {
        uint32_t count, reserved;
        GUID guid;
        uint32_t schema_source, name_offset;
        wchar_t name[20];
    } list = {1, 0, registered_provider, 0, 32, L"Example-Registered"};
    return answer_as_tdh(&list, sizeof list, data, size);
}

/* tdh.dll's manifests. The registered provider has one event, in the structures of MinGW's header. */
enum { IN_UINT16 = 6, IN_UINT32 = 8, IN_TEXT = 1 };

typedef struct {
    TRACE_EVENT_INFO head;
    EVENT_PROPERTY_INFO more_fields[4];
    wchar_t provider[20], task[8], map[8], names[5][8];
} OrderInfo;

typedef struct {
    EVENT_MAP_INFO head;
    wchar_t name[8], value[8];
} StatesInfo;

static const EVENT_DESCRIPTOR order = {.Id = MOCK_EVENT_ID, .Version = 1, .Opcode = 1, .Task = 1};

static bool is_order(const GUID *provider, const EVENT_DESCRIPTOR *event) {
    return IsEqualGUID(provider, &registered_provider) && event->Id == order.Id &&
           event->Version == order.Version;
}

static ULONG list_events(GUID *provider, void *data, ULONG *size) {
    const struct {
        uint32_t count, reserved;
        EVENT_DESCRIPTOR event;
    } list = {1, 0, order};
    return is_order(provider, &order) ? answer_as_tdh(&list, sizeof list, data, size) : ERROR_NOT_FOUND;
}

/* Windows gives every number a length and a count, and lists a struct's members after all other fields. */
static ULONG describe_event(GUID *provider, EVENT_DESCRIPTOR *event, void *data, ULONG *size) {
#define NAME(index) .NameOffset = offsetof(OrderInfo, names[index])
    const OrderInfo info = {
        .head = {.ProviderGuid = registered_provider,
                 .EventDescriptor = order,
                 .ProviderNameOffset = offsetof(OrderInfo, provider),
                 .TaskNameOffset = offsetof(OrderInfo, task),
                 .PropertyCount = 5,
                 .TopLevelPropertyCount = 4,
                 .EventPropertyInfoArray = {{NAME(0), .nonStructType = {IN_TEXT, 1, 0}, .count = 1}}},
        .more_fields = {{NAME(1), .nonStructType = {IN_UINT32, 8, offsetof(OrderInfo, map)}, .count = 1,
                         .length = 4},
                        {NAME(2), .nonStructType = {IN_UINT16, 6, 0}, .count = 1, .length = 2},
                        {PropertyStruct | PropertyParamCount, NAME(3), .structType = {4, 1, 0},
                         .countPropertyIndex = 2},
                        {NAME(4), .nonStructType = {IN_UINT32, 8, 0}, .count = 1, .length = 4}},
        .provider = L"Example-Registered",
        .task = L"Order ",
        .map = L"States",
        .names = {L"Buyer", L"State", L"Count", L"Items", L"Price"}};
#undef NAME
    return is_order(provider, event) ? answer_as_tdh(&info, sizeof info, data, size) : ERROR_NOT_FOUND;
}

static ULONG describe_map(EVENT_RECORD *record, wchar_t *name, void *data, ULONG *size) {
    const StatesInfo info = {.head = {.NameOffset = offsetof(StatesInfo, name),
                                      .Flag = EVENTMAP_INFO_FLAG_MANIFEST_VALUEMAP,
                                      .EntryCount = 1,
                                      .MapEntryArray = {{offsetof(StatesInfo, value), .Value = 2}}},
                             .name = L"States",
                             .value = L"Paid "}; /* Windows ends such texts with a space */
    const EVENT_HEADER *header = &record->EventHeader;
    return is_order(&header->ProviderId, &header->EventDescriptor) && wcscmp(name, info.name) == 0
               ? answer_as_tdh(&info, sizeof info, data, size)
               : ERROR_NOT_FOUND;
}

const EtwApi *etw_api(void) {
    static const EtwApi api = {
        enable_profile_privilege, create_mutex, start,          control,     set, query, enable,
        list_providers,           list_events,  describe_event, describe_map};
    return &api;
}
