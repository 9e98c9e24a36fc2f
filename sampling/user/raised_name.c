#include "sampling/user/raised_name.h"

#include "base/memory.h"
#include "base/utf.h"
#include "probes/shared/protocol.h"
#include "sampling/process/calls.h"
#include "sampling/process/native.h"

enum { LONGEST_NAME = 255, PAGE_SIZE = 4096, MOST_STACK_BYTES = 4 * PAGE_SIZE };

bool raised_name_read(HANDLE process, uint64_t address, Text *name) {
    char bytes[LONGEST_NAME + 1] = {0};
    wchar_t wide[LONGEST_NAME + 1];
    /* The next page may not be there. */
    size_t on_first_page = MIN(PAGE_SIZE - address % PAGE_SIZE, (size_t)LONGEST_NAME);
    if (!native_read(process, address, bytes, LONGEST_NAME) &&
        !native_read(process, address, bytes, on_first_page)) {
        return false;
    }
    int length = MultiByteToWideChar(CP_ACP, 0, bytes, (int)strlen(bytes), wide, LONGEST_NAME);
    utf8_from_utf16(name, span_of(wide, (size_t)length * sizeof *wide));
    return length > 0;
}

static bool is_constant(HANDLE process, uint64_t address) {
    MEMORY_BASIC_INFORMATION memory;
    return process_query_memory(process, address, &memory) && memory.Type == MEM_IMAGE &&
           (memory.Protect == PAGE_READONLY || memory.Protect == PAGE_EXECUTE_READ);
}

static EXCEPTION_RECORD record_at(const uint8_t *bytes, bool is_32_bit) {
    EXCEPTION_RECORD record;
    EXCEPTION_RECORD32 narrow;
    memcpy(&record, bytes, sizeof record);
    memcpy(&narrow, bytes, sizeof narrow);
    const DWORD *values = narrow.ExceptionInformation;
    return is_32_bit ? (EXCEPTION_RECORD){.ExceptionCode = narrow.ExceptionCode,
                                          .NumberParameters = narrow.NumberParameters,
                                          .ExceptionInformation = {values[0], values[1], values[2]}}
                     : record;
}

bool raised_name_find(HANDLE process, const HeldThread *thread, Text *name) {
    uint64_t stack[MOST_STACK_BYTES / sizeof(uint64_t)], found = 0;
    size_t size = MIN(thread->stack_base - thread->stack_limit, sizeof stack);
    if (!native_read(process, thread->stack_base - size, stack, size)) {
        return false;
    }
    for (size_t at = 0; at + sizeof(EXCEPTION_RECORD) <= size; at += thread->is_wow64 ? 4 : 8) {
        EXCEPTION_RECORD record = record_at((const uint8_t *)stack + at, thread->is_wow64);
        if (exception_named_thread(&record, thread->tid) != thread->tid) {
            continue;
        }
        if (found && found != record.ExceptionInformation[1]) {
            return false; /* nothing tells which is the later */
        }
        found = record.ExceptionInformation[1];
    }
    return found && is_constant(process, found) && raised_name_read(process, found, name);
}
