/* Linked with Sonde's own objects, this makes a sonde.exe whose disk fails as disk_faults.h describes. It
 * redirects the program's imports, so SQLite's calls fail too, and the product needs no hook for tests.
 * Its kernel session is the ETW mock's. */
#include "tests/injector/disk_faults.h"

#include "trace/spool/format.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

extern void *imported_write_file __asm__("__imp_WriteFile");
extern void *imported_move_file __asm__("__imp_MoveFileExW");
extern void *imported_delete_file __asm__("__imp_DeleteFileW");

static __typeof__(WriteFile) *real_write_file;
static __typeof__(MoveFileExW) *real_move_file;
static __typeof__(DeleteFileW) *real_delete_file;

static char fault[64];
static long number;
static volatile long seen;
static bool is_full;

static bool is_fault(const char *kind) {
    return strncmp(fault, kind, strlen(kind)) == 0;
}

static bool strike(void) {
    DWORD written = 0;
    real_write_file(GetStdHandle(STD_ERROR_HANDLE), FAULT_STRUCK "\n", sizeof FAULT_STRUCK, &written, NULL);
    return true;
}

static bool is_due(const char *kind) {
    return is_fault(kind) && InterlockedIncrement(&seen) == number && strike();
}

static bool has_extension(HANDLE file, const char *extension) {
    char path[1024];
    DWORD size =
        GetFileType(file) == FILE_TYPE_DISK ? GetFinalPathNameByHandleA(file, path, sizeof path, 0) : 0;
    return size > strlen(extension) && size < sizeof path &&
           strcmp(path + size - strlen(extension), extension) == 0;
}

static bool holds_block(const char *bytes, size_t size, long kind) {
    size_t at =
        size >= SPOOL_MAGIC_SIZE && memcmp(bytes, SPOOL_MAGIC, SPOOL_MAGIC_SIZE) == 0 ? SPOOL_MAGIC_SIZE : 0;
    for (SpoolHeader header; at + sizeof header <= size; at += sizeof header + header.size) {
        memcpy(&header, bytes + at, sizeof header);
        if (header.kind == (uint32_t)kind) {
            return true;
        }
    }
    return false;
}

static bool write_fails(HANDLE file, const void *bytes, DWORD size) {
    if (has_extension(file, ".tmp")) {
        return is_full || is_due("trace");
    }
    if (!has_extension(file, ".spool")) {
        return false;
    }
    bool is_struck = (is_fault("block") || is_fault("full")) && holds_block(bytes, size, number) && strike();
    is_full = is_full || (is_struck && is_fault("full"));
    return is_full || is_struck || is_due("spool");
}

/* As on a disk that fills, a write that fails may have been done in part. */
static BOOL WINAPI faulty_write_file(HANDLE file, const void *bytes, DWORD size, DWORD *written,
                                     OVERLAPPED *at) {
    if (!write_fails(file, bytes, size)) {
        return real_write_file(file, bytes, size, written, at);
    }
    real_write_file(file, bytes, size / 2, written, at);
    SetLastError(ERROR_DISK_FULL);
    return FALSE;
}

/* Sets the error of a rename or delete that is to fail. */
static bool change_fails(const char *kind) {
    if (is_fault("scanner") && InterlockedIncrement(&seen) % (number + 1) != 0 && strike()) {
        SetLastError(seen % 2 ? ERROR_ACCESS_DENIED : ERROR_SHARING_VIOLATION);
        return true;
    }
    bool fails = is_due(kind);
    SetLastError(ERROR_IO_DEVICE);
    return fails;
}

static BOOL WINAPI faulty_move_file(const wchar_t *from, const wchar_t *to, DWORD flags) {
    return !change_fails("rename") && real_move_file(from, to, flags);
}

static BOOL WINAPI faulty_delete_file(const wchar_t *path) {
    return !change_fails("delete") && real_delete_file(path);
}

static void *redirect(void **import, void *replacement) {
    DWORD protection = 0;
    if (!VirtualProtect((void *)import, sizeof *import, PAGE_READWRITE, &protection)) {
        abort();
    }
    void *real = InterlockedExchangePointer(import, replacement);
    VirtualProtect((void *)import, sizeof *import, protection, &protection);
    return real;
}

__attribute__((constructor)) static void install_faults(void) {
    GetEnvironmentVariableA(FAULT_VARIABLE, fault, sizeof fault);
    number = strtol(fault + strcspn(fault, " "), NULL, 10);
    real_write_file = redirect(&imported_write_file, faulty_write_file);
    real_move_file = redirect(&imported_move_file, faulty_move_file);
    real_delete_file = redirect(&imported_delete_file, faulty_delete_file);
}
