/* Writes a journal four bytes at a time. */
#include "planted.h"

SEPARATE DWORD append_entry(HANDLE file, uint32_t entry) {
    DWORD written = 0;
    WriteFile(file, &entry, sizeof entry, &written, NULL);
    return written;
}

int main(void) {
    HANDLE file = CreateFileW(L"planted_journal.bin", GENERIC_WRITE, 0, NULL, CREATE_ALWAYS,
                              FILE_FLAG_DELETE_ON_CLOSE, NULL);
    LONG64 writing = 0;
    uint32_t sum = 0;
    for (int i = 0; i < 150000; i++) {
        sum = churn(sum, 2000);
        TIMED(writing, 1, sum += append_entry(file, sum));
    }
    CloseHandle(file);
    printf("%u\n", sum);
    planted("io", "append_entry", writing);
    return 0;
}
