#include "base/system.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/utf.h"

#include <windows.h>

enum { LONGEST_WINDOWS_STRING = 32768 };

static char *arena_wide(Arena *arena, const wchar_t *wide) {
    Text text = {0};
    utf8_from_wide(&text, wide);
    char *copy = arena_str(arena, text_str(&text));
    text_free(&text);
    return copy;
}

int64_t system_now_ns(void) {
    LARGE_INTEGER now;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return now.QuadPart / frequency.QuadPart * NS_PER_SECOND +
           now.QuadPart % frequency.QuadPart * NS_PER_SECOND / frequency.QuadPart;
}

void system_sleep_ms(unsigned milliseconds) {
    Sleep(milliseconds);
}

unsigned system_cpu_count(void) {
    DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return MAX(count, 1);
}

uint32_t system_process_id(void) {
    return GetCurrentProcessId();
}

char *system_variable(Arena *arena, const char *name) {
    wchar_t value[LONGEST_WINDOWS_STRING];
    wchar_t *wide_name = utf16_from_utf8(str_from(name));
    DWORD length = GetEnvironmentVariableW(wide_name, value, COUNT_OF(value));
    free(wide_name);
    return length && length < COUNT_OF(value) ? arena_wide(arena, value) : NULL;
}

char *system_program_path(Arena *arena) {
    wchar_t path[LONGEST_WINDOWS_STRING];
    return arena_wide(arena, GetModuleFileNameW(NULL, path, COUNT_OF(path)) ? path : L"");
}

char *system_temporary_folder(Arena *arena) {
    wchar_t path[LONGEST_WINDOWS_STRING];
    return arena_wide(arena, GetTempPathW(COUNT_OF(path), path) ? path : L".");
}

/* The C runtime's own splitter: CommandLineToArgvW would load the shell, which is slow to start. */
int __wgetmainargs(int *count, wchar_t ***arguments, wchar_t ***environment, int expand_wildcards,
                   int *start_info);

char **system_arguments(Arena *arena, int *count, char **given) {
    wchar_t **wide = NULL;
    wchar_t **environment = NULL;
    int start_info = 0;
    int wide_count = 0;
    if (__wgetmainargs(&wide_count, &wide, &environment, 0, &start_info) < 0) {
        return given;
    }
    char **arguments = ARENA_ARRAY(arena, char *, (size_t)wide_count + 1);
    for (int i = 0; i < wide_count; i++) {
        arguments[i] = arena_wide(arena, wide[i]);
    }
    *count = wide_count;
    return arguments;
}

uint32_t system_last_error(void) {
    return GetLastError();
}

void system_describe_error(uint32_t code, Text *out) {
    wchar_t message[512];
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, code, 0, message, COUNT_OF(message), NULL);
    while (length && (message[length - 1] <= L' ' || message[length - 1] == L'.')) {
        length--;
    }
    utf8_from_utf16(out, span_of(message, length * sizeof *message));
    text_printf(out, "%s(error %u).", length ? " " : "", code);
}
