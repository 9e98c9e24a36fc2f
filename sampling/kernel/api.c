#include "sampling/kernel/api.h"

#include "sampling/process/native.h"
#include "sampling/process/privileges.h"

static ULONG enable_profile_privilege(void) {
    return privilege_enable(L"SeSystemProfilePrivilege");
}

static ULONG create_mutex(const wchar_t *name, HANDLE *mutex) {
    SetLastError(ERROR_SUCCESS);
    *mutex = CreateMutexExW(NULL, name, 0, SYNCHRONIZE);
    ULONG result = GetLastError();
    if (result != ERROR_SUCCESS) {
        native_close(*mutex);
        *mutex = NULL;
    }
    return result == ERROR_ACCESS_DENIED ? ERROR_ALREADY_EXISTS : result; /* another user's */
}

static ULONG set(TRACEHANDLE session, int kind, void *data, ULONG size) {
    return TraceSetInformation(session, (TRACE_INFO_CLASS)kind, data, size);
}

/* Wine's advapi32 lacks it, and its sechost has a placeholder that raises an exception. */
static ULONG query(TRACEHANDLE session, int kind, void *data, ULONG size, ULONG *needed) {
    ULONG (*call)(TRACEHANDLE, int, void *, ULONG, ULONG *) =
        native_function(GetModuleHandleW(L"advapi32.dll"), "TraceQueryInformation");
    return call ? call(session, kind, data, size, needed) : ERROR_CALL_NOT_IMPLEMENTED;
}

/* Wine's are placeholders too, so they are called only once a session has been proved. */
static void *tdh_function(const char *name) {
    return native_function(LoadLibraryExW(L"tdh.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32), name);
}

static ULONG list_providers(void *data, ULONG *size) {
    __typeof__(list_providers) *call = tdh_function("TdhEnumerateProviders");
    return call ? call(data, size) : ERROR_CALL_NOT_IMPLEMENTED;
}

static ULONG list_events(GUID *provider, void *data, ULONG *size) {
    __typeof__(list_events) *call = tdh_function("TdhEnumerateManifestProviderEvents");
    return call ? call(provider, data, size) : ERROR_CALL_NOT_IMPLEMENTED;
}

static ULONG describe_event(GUID *provider, EVENT_DESCRIPTOR *event, void *data, ULONG *size) {
    __typeof__(describe_event) *call = tdh_function("TdhGetManifestEventInformation");
    return call ? call(provider, event, data, size) : ERROR_CALL_NOT_IMPLEMENTED;
}

static ULONG describe_map(EVENT_RECORD *record, wchar_t *name, void *data, ULONG *size) {
    __typeof__(describe_map) *call = tdh_function("TdhGetEventMapInformation");
    return call ? call(record, name, data, size) : ERROR_CALL_NOT_IMPLEMENTED;
}

const EtwApi *etw_api(void) {
    static const EtwApi api = {
        enable_profile_privilege, create_mutex,   StartTraceW, ControlTraceW,  set,         query,
        EnableTraceEx2,           list_providers, list_events, describe_event, describe_map};
    return &api;
}
