#include "sampling/kernel/control.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/utf.h"
#include "sampling/kernel/advice.h"
#include "sampling/process/native.h"

#define SESSION_NAME L"Sonde"

/* ETW cannot add buffers while an interrupt is logging, so the session starts with many. */
enum { BUFFER_KILOBYTES = 1024, LEAST_BUFFERS = 64, BUFFERS_PER_CPU = 4 };
enum { CLOCK_PERFORMANCE_COUNTER = 1, START_ATTEMPTS = 5, STOP_ATTEMPTS = 3, RETRY_MS = 100 };

/* Windows overwrites the whole block, so each call gets a fresh one. */
typedef struct {
    EVENT_TRACE_PROPERTIES properties;
    wchar_t session_name[ETW_NAME_CAPACITY], file_name[ETW_NAME_CAPACITY];
} Block;

static EVENT_TRACE_PROPERTIES *fresh_block(Block *block) {
    memset(block, 0, sizeof *block);
    block->properties.Wnode.BufferSize = sizeof *block;
    block->properties.Wnode.Flags = WNODE_FLAG_TRACED_GUID;
    block->properties.LoggerNameOffset = offsetof(Block, session_name);
    block->properties.LogFileNameOffset = offsetof(Block, file_name);
    return &block->properties;
}

/* Wine answers "success" to everything and leaves the block as it was. */
static bool describes_session(const Block *block) {
    return block->properties.NumberOfBuffers > 0 && block->properties.BufferSize > 0;
}

bool etw_is_running(const EtwApi *api) {
    Block block;
    return api->control(0, SESSION_NAME, fresh_block(&block), EVENT_TRACE_CONTROL_QUERY) == ERROR_SUCCESS &&
           describes_session(&block);
}

bool etw_stop(const EtwApi *api, EtwEnding *ending, Error *error) {
    ULONG result = ERROR_SUCCESS;
    for (int attempt = 0; attempt < STOP_ATTEMPTS; attempt++) {
        Block block;
        result = api->control(0, SESSION_NAME, fresh_block(&block), EVENT_TRACE_CONTROL_STOP);
        *ending =
            (EtwEnding){result != ERROR_WMI_INSTANCE_NOT_FOUND, block.properties.EventsLost,
                        (uint64_t)block.properties.LogBuffersLost + block.properties.RealTimeBuffersLost};
        if (result == ERROR_SUCCESS || result == ERROR_MORE_DATA || result == ERROR_WMI_INSTANCE_NOT_FOUND) {
            return true;
        }
    }
    etw_fail(error, "stop the kernel session", result);
    return error_append(error, "\nIt is still running. Stop it with: logman stop Sonde -ets");
}

static ULONG try_start(const EtwApi *api, const EtwLogFile *file, const wchar_t *path, TRACEHANDLE *session) {
    Block block;
    EVENT_TRACE_PROPERTIES *properties = fresh_block(&block);
    properties->Wnode.ClientContext = CLOCK_PERFORMANCE_COUNTER;
    properties->EnableFlags = EVENT_TRACE_FLAG_NO_SYSCONFIG;
    properties->BufferSize = BUFFER_KILOBYTES;
    properties->MinimumBuffers = MAX(LEAST_BUFFERS, BUFFERS_PER_CPU * system_cpu_count());
    properties->MaximumBuffers = 2 * properties->MinimumBuffers;
    properties->MaximumFileSize = file->most_megabytes;
    properties->LogFileMode =
        EVENT_TRACE_SYSTEM_LOGGER_MODE |
        (file->circular ? EVENT_TRACE_FILE_MODE_CIRCULAR : EVENT_TRACE_FILE_MODE_SEQUENTIAL);
    wcscpy(block.file_name, path);
    return api->start(session, SESSION_NAME, properties);
}

bool etw_start(const EtwApi *api, const EtwLogFile *file, TRACEHANDLE *session, Error *error) {
    wchar_t *path = utf16_from_utf8(str_from(file->path));
    if (wcslen(path) >= ETW_NAME_CAPACITY) {
        free(path);
        return error_set(error, "the kernel cannot write to so long a path. Choose a shorter one with -o.");
    }
    /* An orphan that has just been stopped keeps its name for a moment. */
    ULONG result = try_start(api, file, path, session);
    EtwEnding ending;
    for (int attempt = 1; result == ERROR_ALREADY_EXISTS && attempt < START_ATTEMPTS; attempt++) {
        etw_stop(api, &ending, NULL);
        system_sleep_ms(RETRY_MS);
        result = try_start(api, file, path, session);
    }
    free(path);
    if (!etw_check(error, "start a kernel session", result)) {
        return false;
    }
    if (*session == 0 || !etw_is_running(api)) {
        etw_stop(api, &ending, NULL);
        return error_set(error, "the kernel session was said to start, and does not run. %s",
                         native()->wine_version ? "Wine only pretends; it takes real Windows."
                                                : "Security software may be blocking it.");
    }
    return true;
}

bool etw_claim(const EtwApi *api, HANDLE *claim, Error *error) {
    ULONG result = api->create_mutex(L"Global\\Sonde kernel session", claim);
    if (result == ERROR_ALREADY_EXISTS) {
        return error_set(error, "another Sonde recording is using the kernel session. Let it end first.");
    }
    return etw_check(error, "claim the kernel session", result);
}
