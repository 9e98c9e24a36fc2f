/* A server that is idle between requests. One path is slow, and so are long headers, which are measured
 * again for each of their characters. */
#include "planted.h"

typedef struct {
    const char *path, *header;
    uint32_t id;
} Request;

static Request request;
static HANDLE asked, answered;
static LONG64 searching, scanning;
static uint32_t sum;

SEPARATE size_t measure(const char *text) {
    const volatile char *end = text;
    while (*end) {
        end++;
    }
    return (size_t)(end - text);
}

SEPARATE uint32_t hash_header(const char *header) {
    uint32_t hash = 0;
    for (size_t i = 0; i < measure(header); i++) {
        hash = hash * 31 + (uint32_t)header[i];
        __asm__ volatile("" ::: "memory");
    }
    return hash;
}

SEPARATE uint32_t query(uint32_t key, int rows) {
    return churn(key, rows * 10);
}

SEPARATE uint32_t dispatch(const Request *next) {
    return query(next->id, strcmp(next->path, "/search") == 0 ? 300000 : 3000) + 1;
}

static DWORD WINAPI serve(void *unused) {
    while (WaitForSingleObject(asked, INFINITE) == WAIT_OBJECT_0 && request.path) {
        TIMED(scanning, 1, sum += hash_header(request.header));
        TIMED(searching, strcmp(request.path, "/search") == 0, sum += dispatch(&request));
        SetEvent(answered);
    }
    return unused != NULL;
}

static DWORD WINAPI browse(void *unused) {
    static const char *const paths[] = {"/", "/cart", "/login", "/about", "/item", "/help", "/logo"};
    static char header[3001];
    for (uint32_t id = 0; id < 400; id++) {
        size_t length = 50 + (size_t)pick(id + 9, 2950);
        for (size_t i = 0; i <= length; i++) {
            header[i] = (char)(i < length ? 'a' + pick(id + (uint32_t)i * 999, 26) : 0);
        }
        request = (Request){pick(id, 7) ? paths[pick(id + 1, 7)] : "/search", header, id};
        SignalObjectAndWait(asked, answered, INFINITE, FALSE);
    }
    request.path = NULL;
    SetEvent(asked);
    return unused != NULL;
}

int main(void) {
    asked = CreateEventW(NULL, FALSE, FALSE, NULL);
    answered = CreateEventW(NULL, FALSE, FALSE, NULL);
    run_threads(browse, serve, 2);
    printf("%u\n", sum);
    planted("value", "/search", searching);
    planted("growth", "hash_header", scanning);
    return 0;
}
