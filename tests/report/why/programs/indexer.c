/* Phases that are each one long call: reading byte by byte, sorting groups by insertion, and ranking, in
 * which documents over a size take a slow path. */
#include "planted.h"

typedef struct {
    uint32_t id;
    int pages;
} Document;

SEPARATE int next_byte(HANDLE file) {
    unsigned char byte;
    DWORD size = 0;
    return ReadFile(file, &byte, 1, &size, NULL) && size ? byte : -1;
}

SEPARATE uint32_t load(HANDLE file) {
    uint32_t sum = 0;
    for (int byte; (byte = next_byte(file)) >= 0;) {
        sum += (uint32_t)byte;
    }
    return sum;
}

SEPARATE void sort_range(uint32_t *begin, const uint32_t *end) {
    for (uint32_t *next = begin; next < end; next++) {
        uint32_t key = *next, *place = next;
        for (; place > begin && place[-1] > key; place--) {
            *place = place[-1];
        }
        *place = key;
    }
}

SEPARATE uint32_t sort_groups(void) {
    static uint32_t keys[12000];
    uint32_t sum = 0;
    for (uint32_t group = 0; group < 60; group++) {
        int count = 200 + pick(group, 11000);
        for (int i = 0; i < count; i++) {
            keys[i] = sum = churn(sum, 1);
        }
        sort_range(keys, keys + count);
        sum += keys[count / 2];
    }
    return sum;
}

SEPARATE uint32_t rank(const Document *document) {
    return churn(document->id, document->pages > 950 ? 400000 : 6000);
}

int main(void) {
    static const char bytes[120000] = "text";
    DWORD size;
    HANDLE file = CreateFileW(L"planted_index.bin", GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS,
                              FILE_FLAG_DELETE_ON_CLOSE, NULL);
    WriteFile(file, bytes, sizeof bytes, &size, NULL);
    SetFilePointer(file, 0, NULL, FILE_BEGIN);
    LONG64 reading = 0, sorting = 0, ranking = 0;
    uint32_t sum = 0;
    TIMED(reading, 1, sum += load(file));
    TIMED(sorting, 1, sum += sort_groups());
    for (uint32_t id = 0; id < 9000; id++) {
        Document document = {id, pick(id, 1000)};
        TIMED(ranking, document.pages > 950, sum += rank(&document));
    }
    printf("%u\n", sum);
    planted("io", "next_byte", reading);
    planted("growth", "sort_range", sorting);
    planted("value", "pages", ranking);
    return 0;
}
