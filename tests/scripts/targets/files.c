/* Opens, reads and writes known amounts in each way that Windows has, for the `files` script. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include <winternl.h>

#define SEPARATE __attribute__((noinline, disable_tail_calls))

enum { FILE_SIZE = 50000, MESSAGE_SIZE = 300 };

static char buffer[1 << 20];

static HANDLE open_file(const wchar_t *path, DWORD access, DWORD how, DWORD flags) {
    return CreateFileW(path, access, FILE_SHARE_READ, NULL, how, flags, NULL);
}

static void write_bytes(HANDLE file, DWORD size) {
    DWORD written = 0;
    if (!WriteFile(file, buffer, size, &written, NULL)) {
        exit(1);
    }
}

SEPARATE static void read_with_the_runtime(void) {
    FILE *file = _wfopen(L"k\u00e9y.bin", L"rb");
    while (fread(buffer, 1, 1000, file) == 1000) {
    }
    (void)fclose(file);
}

static void read_overlapped(void) {
    HANDLE file = open_file(L"k\u00e9y.bin", GENERIC_READ, OPEN_EXISTING, FILE_FLAG_OVERLAPPED);
    OVERLAPPED overlapped = {0};
    DWORD size = 0;
    ReadFile(file, buffer, sizeof buffer, NULL, &overlapped);
    GetOverlappedResult(file, &overlapped, &size, TRUE);
    CloseHandle(file);
}

/* As Windows does it: the relative path goes to the kernel as it is, with the current folder's handle. */
SEPARATE static HANDLE open_relative(const wchar_t *path) {
    UNICODE_STRING name;
    RtlInitUnicodeString(&name, path);
    const char *parameters = (const char *)NtCurrentTeb()->ProcessEnvironmentBlock->ProcessParameters;
    OBJECT_ATTRIBUTES attributes;
    InitializeObjectAttributes(&attributes, &name, OBJ_CASE_INSENSITIVE, *(const HANDLE *)(parameters + 0x48),
                               NULL);
    IO_STATUS_BLOCK block;
    HANDLE file = NULL;
    NtCreateFile(&file, GENERIC_READ | SYNCHRONIZE, &attributes, &block, NULL, 0, FILE_SHARE_READ, FILE_OPEN,
                 0, NULL, 0);
    return file;
}

/* Stands for the system call of Windows 11, which moves bytes with no NtReadFile or NtWriteFile. */
__declspec(dllexport) SEPARATE NTSTATUS NtCopyFileChunk(HANDLE from, HANDLE to, HANDLE event,
                                                        IO_STATUS_BLOCK *block, ULONG size) {
    block->Status = from && to && !event ? 0 : (NTSTATUS)STATUS_INVALID_HANDLE;
    block->Information = min(size, 1234);
    return block->Status;
}

/* Its code is one jump through an import, but of another name. */
__declspec(dllexport) __attribute__((noinline)) BOOL close_file(HANDLE file) {
    return CloseHandle(file);
}

static void copy_in_the_kernel(void) {
    CloseHandle(open_file(L"Original.bin", GENERIC_WRITE, CREATE_ALWAYS, 0));
    IO_STATUS_BLOCK block;
    NTSTATUS (*volatile copy)(HANDLE, HANDLE, HANDLE, IO_STATUS_BLOCK *, ULONG) = NtCopyFileChunk;
    copy(open_relative(L"ORIGINAL.BIN"), open_file(L"copy.bin", GENERIC_WRITE, CREATE_ALWAYS, 0), NULL,
         &block, sizeof buffer);
}

static void write_through_a_duplicate(void) {
    HANDLE self = GetCurrentProcess(), duplicate = NULL;
    DuplicateHandle(self, open_file(L"duplicate.bin", GENERIC_WRITE, CREATE_ALWAYS, 0), self, &duplicate, 0,
                    FALSE, DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE);
    write_bytes(duplicate, 700);
    close_file(duplicate);
}

typedef enum { BY_RESULT, BY_EVENT, BY_EVENTS, BY_PORT, BY_PORT_IN_BATCHES, CANCELLED, NEVER, WAY_COUNT } Way;

/* A read of an empty pipe is sure to be pending. The message comes after the call has returned. */
static void read_late(Way way) {
    static const wchar_t *const names[] = {L"result", L"event",     L"events", L"port",
                                           L"batch",  L"cancelled", L"never"};
    static OVERLAPPED all[WAY_COUNT];
    wchar_t path[80];
    swprintf(path, ARRAYSIZE(path), L"\\\\.\\pipe\\sonde-%lu-%ls", GetCurrentProcessId(), names[way]);
    HANDLE writer = CreateNamedPipeW(path, PIPE_ACCESS_OUTBOUND, 0, 1, 4096, 4096, 0, NULL);
    HANDLE reader = open_file(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_OVERLAPPED);
    HANDLE port =
        way == BY_PORT || way == BY_PORT_IN_BATCHES ? CreateIoCompletionPort(reader, NULL, 0, 0) : NULL;
    OVERLAPPED *overlapped = &all[way];
    overlapped->hEvent = way == BY_EVENT || way == BY_EVENTS ? CreateEventW(NULL, TRUE, FALSE, NULL) : NULL;
    ReadFile(reader, buffer, sizeof buffer, NULL, overlapped);
    if (way == CANCELLED) {
        CancelIo(reader);
    } else if (way != NEVER) {
        write_bytes(writer, MESSAGE_SIZE);
    }
    DWORD size = 0;
    ULONG_PTR key = 0;
    OVERLAPPED_ENTRY entries[4];
    HANDLE either[] = {GetCurrentProcess(), overlapped->hEvent};
    if (way == BY_RESULT || way == CANCELLED) {
        GetOverlappedResult(reader, overlapped, &size, TRUE);
    } else if (way == BY_EVENT) {
        WaitForSingleObject(overlapped->hEvent, INFINITE);
    } else if (way == BY_EVENTS) {
        WaitForMultipleObjects(ARRAYSIZE(either), either, FALSE, INFINITE);
    } else if (way == BY_PORT) {
        GetQueuedCompletionStatus(port, &size, &key, &overlapped, INFINITE);
    } else if (way == BY_PORT_IN_BATCHES) {
        GetQueuedCompletionStatusEx(port, entries, ARRAYSIZE(entries), &size, INFINITE, FALSE);
    }
}

int main(void) {
    HANDLE file = open_file(L"k\u00e9y.bin", GENERIC_WRITE, CREATE_ALWAYS, 0);
    for (int i = 0; i < FILE_SIZE / 1000; i++) {
        write_bytes(file, 1000);
    }
    CloseHandle(file);
    for (int i = 0; i < 3; i++) {
        read_with_the_runtime();
    }
    read_overlapped();
    CloseHandle(open_relative(L"k\u00e9y.bin"));
    CloseHandle(CreateFile2(L"k\u00e9y.bin", GENERIC_READ, 0, OPEN_EXISTING, NULL));
    for (int i = 0; i < 3; i++) {
        CreateFileA("absent.txt", GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    }
    copy_in_the_kernel();
    write_through_a_duplicate();
    for (Way way = 0; way < WAY_COUNT; way++) {
        read_late(way);
    }
    return 0;
}
