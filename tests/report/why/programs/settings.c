/* Opens its settings for every job. */
#include "planted.h"

SEPARATE HANDLE open_settings(DWORD access, DWORD creation) {
    HANDLE file = CreateFileW(L"planted_settings.ini", access, 0, NULL, creation, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        exit(1);
    }
    return file;
}

SEPARATE uint32_t read_limit(void) {
    char text[4096] = {0};
    DWORD size;
    HANDLE file = open_settings(GENERIC_READ, OPEN_EXISTING);
    ReadFile(file, text, sizeof text - 1, &size, NULL);
    CloseHandle(file);
    return size;
}

int main(void) {
    CloseHandle(open_settings(GENERIC_WRITE, CREATE_ALWAYS));
    LONG64 opening = 0;
    uint32_t sum = 0;
    for (int job = 0; job < 5000; job++) {
        TIMED(opening, 1, sum += read_limit());
        sum = churn(sum, 50000);
    }
    DeleteFileW(L"planted_settings.ini");
    printf("%u\n", sum);
    planted("io", "planted_settings.ini", opening);
    return 0;
}
