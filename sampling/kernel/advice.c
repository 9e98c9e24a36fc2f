#include "sampling/kernel/advice.h"

#include "base/memory.h"
#include "base/system.h"
#include "sampling/process/native.h"

#define ELEVATE "Run Sonde from a prompt started with \"Run as administrator\"."
#define OUR_FAULT "Windows rejects the request as malformed, which is a fault in Sonde. Please report it."
#define UNSUPPORTED "this Windows or this CPU does not offer it. See: sonde doctor"
#define MEMORY "too little memory is free for the kernel's buffers. Close some programs."

static const struct {
    uint32_t code;
    const char *advice;
} known[] = {
    {ERROR_NOT_ALL_ASSIGNED, "it takes an administrator. " ELEVATE},
    {ERROR_ACCESS_DENIED,
     "access is denied. " ELEVATE " If it is, write the trace to another folder with -o."},
    {ERROR_PRIVILEGE_NOT_HELD, "this account lacks the right \"Profile system performance\". " ELEVATE},
    {ERROR_BAD_LENGTH, OUR_FAULT},
    {ERROR_INVALID_PARAMETER,
     "Windows rejects a parameter. Try with fewer --events and --pmc, and report it."},
    {ERROR_DISK_FULL, "the disk is too full. Free some space, or name another drive with -o."},
    {ERROR_BAD_PATHNAME, "another session writes to the same file. Choose another name with -o."},
    {ERROR_ALREADY_EXISTS, "a session named Sonde will not end. Stop it with: logman stop Sonde -ets"},
    {ERROR_NO_SYSTEM_RESOURCES,
     "all the kernel's loggers are in use. List them with `logman query -ets`, and close other profilers."},
    {ERROR_PATH_NOT_FOUND, "the kernel cannot reach the trace's folder. Name a local one with -o."},
    {ERROR_SHARING_VIOLATION, "another program has the .etl open. Close it, or choose another name with -o."},
    {ERROR_NOT_ENOUGH_MEMORY, MEMORY},
    {ERROR_OUTOFMEMORY, MEMORY},
    {ERROR_BUSY, "another profiler, or an antivirus's real-time protection, holds the CPU's timer or "
                 "counters. Close other profilers and try again."},
    {ERROR_WMI_ALREADY_ENABLED, "another session has it already. Close other profilers and try again."},
    {ERROR_WMI_INSTANCE_NOT_FOUND,
     "something else has stopped the session. Close other profilers and try again."},
    {ERROR_TIMEOUT, "a program that provides those events did not answer. Try again."},
    {ERROR_NOT_SUPPORTED, UNSUPPORTED},
    {ERROR_CALL_NOT_IMPLEMENTED, UNSUPPORTED},
};

bool etw_fail(Error *error, const char *attempt, uint32_t code) {
    if (code == ERROR_CALL_NOT_IMPLEMENTED && native()->wine_version) {
        return error_set(error, "cannot %s: Wine has no kernel tracing. It takes real Windows.", attempt);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].code == code) {
            return error_set(error, "cannot %s (error %u): %s", attempt, code, known[i].advice);
        }
    }
    Text description = {0};
    system_describe_error(code, &description);
    error_set(error, "cannot %s: %s See: sonde doctor", attempt, text_cstr(&description));
    text_free(&description);
    return false;
}

bool etw_check(Error *error, const char *attempt, uint32_t code) {
    return code == ERROR_SUCCESS || etw_fail(error, attempt, code);
}
