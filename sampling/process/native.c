#include "sampling/process/native.h"

static BOOL CALLBACK look_up(INIT_ONCE *once, void *parameter, void **context) {
    (void)once;
    (void)context;
    Native *calls = parameter;
    calls->ntdll = GetModuleHandleW(L"ntdll.dll");
    calls->query_process = native_function(calls->ntdll, "NtQueryInformationProcess");
    calls->query_thread = native_function(calls->ntdll, "NtQueryInformationThread");
    calls->next_thread = native_function(calls->ntdll, "NtGetNextThread");
    calls->wait_for_alert = native_function(calls->ntdll, "NtWaitForAlertByThreadId");
    calls->create_state_change = native_function(calls->ntdll, "NtCreateThreadStateChange");
    calls->change_state = native_function(calls->ntdll, "NtChangeThreadState");
    calls->wine_version = native_function(calls->ntdll, "wine_get_version");
    return TRUE;
}

const Native *native(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static Native calls;
    InitOnceExecuteOnce(&once, look_up, &calls, NULL);
    return &calls;
}
