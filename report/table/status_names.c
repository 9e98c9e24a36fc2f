#include "report/table/status_names.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>

typedef struct {
    uint32_t code;
    const char *name;
} Status;

/* The failures that programs commonly meet. Their top bit is set, so hardly any other number is one by
 * chance. */
static const Status statuses[] = {
    {0x80000005, "STATUS_BUFFER_OVERFLOW"},
    {0x80000006, "STATUS_NO_MORE_FILES"},
    {0x8000001A, "STATUS_NO_MORE_ENTRIES"},
    {0x80004001, "E_NOTIMPL"},
    {0x80004002, "E_NOINTERFACE"},
    {0x80004003, "E_POINTER"},
    {0x80004004, "E_ABORT"},
    {0x80004005, "E_FAIL"},
    {0x8000FFFF, "E_UNEXPECTED"},
    {0x80010106, "RPC_E_CHANGED_MODE"},
    {0x80040154, "REGDB_E_CLASSNOTREG"},
    {0x800401F0, "CO_E_NOTINITIALIZED"},
    {0xC0000001, "STATUS_UNSUCCESSFUL"},
    {0xC0000002, "STATUS_NOT_IMPLEMENTED"},
    {0xC0000004, "STATUS_INFO_LENGTH_MISMATCH"},
    {0xC0000005, "STATUS_ACCESS_VIOLATION"},
    {0xC0000008, "STATUS_INVALID_HANDLE"},
    {0xC000000D, "STATUS_INVALID_PARAMETER"},
    {0xC000000F, "STATUS_NO_SUCH_FILE"},
    {0xC0000010, "STATUS_INVALID_DEVICE_REQUEST"},
    {0xC0000011, "STATUS_END_OF_FILE"},
    {0xC0000017, "STATUS_NO_MEMORY"},
    {0xC0000018, "STATUS_CONFLICTING_ADDRESSES"},
    {0xC0000022, "STATUS_ACCESS_DENIED"},
    {0xC0000023, "STATUS_BUFFER_TOO_SMALL"},
    {0xC0000024, "STATUS_OBJECT_TYPE_MISMATCH"},
    {0xC0000033, "STATUS_OBJECT_NAME_INVALID"},
    {0xC0000034, "STATUS_OBJECT_NAME_NOT_FOUND"},
    {0xC0000035, "STATUS_OBJECT_NAME_COLLISION"},
    {0xC000003A, "STATUS_OBJECT_PATH_NOT_FOUND"},
    {0xC000003B, "STATUS_OBJECT_PATH_SYNTAX_BAD"},
    {0xC0000043, "STATUS_SHARING_VIOLATION"},
    {0xC0000054, "STATUS_FILE_LOCK_CONFLICT"},
    {0xC0000055, "STATUS_LOCK_NOT_GRANTED"},
    {0xC0000056, "STATUS_DELETE_PENDING"},
    {0xC0000061, "STATUS_PRIVILEGE_NOT_HELD"},
    {0xC000007A, "STATUS_PROCEDURE_NOT_FOUND"},
    {0xC000007B, "STATUS_INVALID_IMAGE_FORMAT"},
    {0xC000007F, "STATUS_DISK_FULL"},
    {0xC000009A, "STATUS_INSUFFICIENT_RESOURCES"},
    {0xC00000AE, "STATUS_PIPE_BUSY"},
    {0xC00000B5, "STATUS_IO_TIMEOUT"},
    {0xC00000BA, "STATUS_FILE_IS_A_DIRECTORY"},
    {0xC00000BB, "STATUS_NOT_SUPPORTED"},
    {0xC00000BE, "STATUS_BAD_NETWORK_PATH"},
    {0xC00000FD, "STATUS_STACK_OVERFLOW"},
    {0xC0000101, "STATUS_DIRECTORY_NOT_EMPTY"},
    {0xC0000103, "STATUS_NOT_A_DIRECTORY"},
    {0xC0000106, "STATUS_NAME_TOO_LONG"},
    {0xC0000120, "STATUS_CANCELLED"},
    {0xC0000121, "STATUS_CANNOT_DELETE"},
    {0xC0000135, "STATUS_DLL_NOT_FOUND"},
    {0xC0000139, "STATUS_ENTRYPOINT_NOT_FOUND"},
    {0xC0000142, "STATUS_DLL_INIT_FAILED"},
    {0xC000014B, "STATUS_PIPE_BROKEN"},
    {0xC000020D, "STATUS_CONNECTION_RESET"},
    {0xC0000225, "STATUS_NOT_FOUND"},
    {0xC0000236, "STATUS_CONNECTION_REFUSED"},
    {0xC0000275, "STATUS_NOT_A_REPARSE_POINT"},
};

static const Status win32_errors[] = {
    {2, "ERROR_FILE_NOT_FOUND"},
    {3, "ERROR_PATH_NOT_FOUND"},
    {5, "ERROR_ACCESS_DENIED"},
    {6, "ERROR_INVALID_HANDLE"},
    {8, "ERROR_NOT_ENOUGH_MEMORY"},
    {14, "ERROR_OUTOFMEMORY"},
    {18, "ERROR_NO_MORE_FILES"},
    {32, "ERROR_SHARING_VIOLATION"},
    {33, "ERROR_LOCK_VIOLATION"},
    {38, "ERROR_HANDLE_EOF"},
    {50, "ERROR_NOT_SUPPORTED"},
    {80, "ERROR_FILE_EXISTS"},
    {87, "ERROR_INVALID_PARAMETER"},
    {109, "ERROR_BROKEN_PIPE"},
    {112, "ERROR_DISK_FULL"},
    {122, "ERROR_INSUFFICIENT_BUFFER"},
    {123, "ERROR_INVALID_NAME"},
    {126, "ERROR_MOD_NOT_FOUND"},
    {127, "ERROR_PROC_NOT_FOUND"},
    {183, "ERROR_ALREADY_EXISTS"},
    {193, "ERROR_BAD_EXE_FORMAT"},
    {203, "ERROR_ENVVAR_NOT_FOUND"},
    {231, "ERROR_PIPE_BUSY"},
    {234, "ERROR_MORE_DATA"},
    {259, "ERROR_NO_MORE_ITEMS"},
    {267, "ERROR_DIRECTORY"},
    {995, "ERROR_OPERATION_ABORTED"},
    {997, "ERROR_IO_PENDING"},
    {1460, "ERROR_TIMEOUT"},
    {10004, "WSAEINTR"},
    {10013, "WSAEACCES"},
    {10022, "WSAEINVAL"},
    {10035, "WSAEWOULDBLOCK"},
    {10038, "WSAENOTSOCK"},
    {10040, "WSAEMSGSIZE"},
    {10048, "WSAEADDRINUSE"},
    {10049, "WSAEADDRNOTAVAIL"},
    {10051, "WSAENETUNREACH"},
    {10053, "WSAECONNABORTED"},
    {10054, "WSAECONNRESET"},
    {10055, "WSAENOBUFS"},
    {10057, "WSAENOTCONN"},
    {10060, "WSAETIMEDOUT"},
    {10061, "WSAECONNREFUSED"},
    {10065, "WSAEHOSTUNREACH"},
    {11001, "WSAHOST_NOT_FOUND"},
};

static const char *name_in(const Status *table, size_t count, uint64_t code) {
    for (size_t i = 0; i < count; i++) {
        if (table[i].code == code) {
            return table[i].name;
        }
    }
    return NULL;
}

static const char *name_of(Str before, Str word) {
    enum { HRESULT_OF_WIN32 = 0x8007 };
    uint64_t code;
    if (!parse_u64(word, &code) || code > UINT32_MAX) {
        return NULL;
    }
    code = str_ends_with(before, STR("-")) ? (uint32_t)(0 - code) : code;
    if (code >> 16 == HRESULT_OF_WIN32) {
        return name_in(win32_errors, COUNT_OF(win32_errors), code & UINT16_MAX);
    }
    bool is_win32 = str_ends_with(before, STR(", error ")) || str_ends_with(before, STR("last_error="));
    return is_win32 ? name_in(win32_errors, COUNT_OF(win32_errors), code)
                    : name_in(statuses, COUNT_OF(statuses), code);
}

const char *with_status_names(Arena *arena, const char *text) {
    Text named = {0};
    for (const char *word = text, *end = text; *word; word = end) {
        while (isalnum((unsigned char)*end)) {
            end++;
        }
        end += end == word;
        Str found = {word, (size_t)(end - word)};
        const char *name =
            isdigit((unsigned char)*word) ? name_of((Str){text, (size_t)(word - text)}, found) : NULL;
        text_append(&named, found);
        if (name) {
            text_printf(&named, " (%s)", name);
        }
    }
    const char *kept = arena_str(arena, text_str(&named));
    text_free(&named);
    return kept;
}
