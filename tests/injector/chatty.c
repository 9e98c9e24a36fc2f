/* Very many very short calls. `chatter` makes two million of them, and its time is printed in ms. With an
 * argument, `lookup` is called instead, with 20,000 different keys in turn and one key that comes only once,
 * near the end. */
#include <stdio.h>
#include <windows.h>

#define PROBED __attribute__((noinline, disable_tail_calls))

enum { CHATTER = 2000000, LOOKUPS = 400000, KEYS = 20000 };

typedef struct {
    int size;
    const char *name;
} Thing;

static volatile int sink;

PROBED void tiny(void) {
    __asm__ volatile("nop; nop; nop; nop; nop");
}

PROBED void chatter(void) {
    for (int i = 0; i < CHATTER; i++) {
        tiny();
    }
}

PROBED void lookup(int id, int key, const Thing *thing, int fourth, int fifth) {
    sink += id ^ key ^ fourth ^ fifth ^ (thing != NULL);
}

int main(int count, char **arguments) {
    (void)arguments;
    const Thing named = {5, "named"}, *unreadable = VirtualAlloc(NULL, 1, MEM_RESERVE, PAGE_NOACCESS);
    if (count == 1) {
        LARGE_INTEGER start, end, frequency;
        QueryPerformanceFrequency(&frequency);
        QueryPerformanceCounter(&start);
        chatter();
        QueryPerformanceCounter(&end);
        printf("%f\n", (double)(end.QuadPart - start.QuadPart) * 1e3 / (double)frequency.QuadPart);
    }
    for (int id = 0; count > 1 && id < LOOKUPS; id++) {
        SetLastError((DWORD)id + 1);
        lookup(id, id == LOOKUPS - 77 ? -1 : id % KEYS, id % 3 ? &named : id % 2 ? unreadable : NULL, 0, -id);
    }
    return 0;
}
