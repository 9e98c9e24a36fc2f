/* Interns names in a global linked list, and builds a report by appending to a C string. */
#include "planted.h"

typedef struct Symbol {
    struct Symbol *next;
    uint32_t hash;
} Symbol;

static Symbol pool[16000], *symbols;
static int used;

SEPARATE int intern(uint32_t hash) {
    for (const Symbol *symbol = symbols; symbol; symbol = symbol->next) {
        if (symbol->hash == hash) {
            return 0;
        }
    }
    pool[used] = (Symbol){symbols, hash};
    symbols = &pool[used++];
    return 1;
}

SEPARATE void append_line(char *report, uint32_t number) {
    volatile char *end = report;
    while (*end) {
        end++;
    }
    for (int i = 0; i < 40; i++) {
        *end++ = (char)('a' + (number + (uint32_t)i) % 26);
    }
}

SEPARATE uint32_t scan(uint32_t line) {
    return churn(line, 6000);
}

int main(void) {
    static char report[300000];
    LONG64 searching = 0, appending = 0;
    uint32_t sum = 0;
    for (uint32_t line = 0; line < 16000; line++) {
        uint32_t hash = scan(line);
        TIMED(searching, 1, sum += (uint32_t)intern(hash));
        if (line % 3 == 0) {
            TIMED(appending, 1, append_line(report, hash));
        }
    }
    printf("%u %zu\n", sum, strlen(report));
    planted("growth", "intern", searching);
    planted("growth", "append_line", appending);
    return 0;
}
