/* Flushes its log after every line, and allocates a block for every token. */
#include "planted.h"

typedef struct Token {
    struct Token *next;
    char *text;
} Token;

SEPARATE void log_line(FILE *log, uint32_t number) {
    fputs(number % 2 ? "accepted\n" : "rejected\n", log);
    fflush(log);
    __asm__ volatile("");
}

SEPARATE Token *tokenise(int count) {
    Token *first = NULL;
    for (int i = 0; i < count; i++) {
        Token *token = malloc(sizeof *token);
        if (!token) {
            exit(1);
        }
        *token = (Token){first, _strdup("word")};
        first = token;
    }
    return first;
}

SEPARATE uint32_t release(Token *token) {
    uint32_t count = 0;
    for (Token *next; token; token = next, count++) {
        next = token->next;
        free(token->text);
        free(token);
    }
    return count;
}

SEPARATE uint32_t judge(uint32_t record) {
    return churn(record, 2000);
}

int main(void) {
    FILE *log = fopen("planted_logger.log", "wD");
    LONG64 writing = 0, allocating = 0;
    uint32_t sum = 0;
    for (uint32_t record = 0; log && record < 50000; record++) {
        TIMED(allocating, 1, sum += release(tokenise(20 + pick(record, 40))));
        sum += judge(record);
        TIMED(writing, 1, log_line(log, sum));
    }
    printf("%u\n", sum);
    planted("io", "log_line", writing);
    planted("allocation", "tokenise", allocating);
    return 0;
}
