/* Two stages that hand blocks on through semaphores, a heartbeat thread, and a thread with nothing to do. */
#include "planted.h"

enum { BLOCKS = 1500, ROOM = 8 };
static uint32_t blocks[ROOM], sum;
static HANDLE filled, emptied, never;

SEPARATE uint32_t compress(uint32_t block, int level) {
    return churn(block, 40000 * level);
}

SEPARATE uint32_t encrypt(uint32_t block, const char *cipher) {
    return churn(block + (uint32_t)cipher[0], 120000);
}

SEPARATE void rest(void) {
    Sleep(20);
    __asm__ volatile("");
}

static DWORD WINAPI beat(void *unused) {
    while (!unused) {
        rest();
    }
    return 0;
}

static DWORD WINAPI stand_by(void *unused) {
    return WaitForSingleObject(never, INFINITE) + (unused != NULL);
}

static DWORD WINAPI produce(void *unused) {
    for (uint32_t i = 0; i < BLOCKS; i++) {
        uint32_t block = compress(i, 6);
        WaitForSingleObject(emptied, INFINITE);
        blocks[i % ROOM] = block;
        ReleaseSemaphore(filled, 1, NULL);
    }
    return unused != NULL;
}

static DWORD WINAPI consume(void *unused) {
    for (uint32_t i = 0; i < BLOCKS; i++) {
        WaitForSingleObject(filled, INFINITE);
        sum += encrypt(blocks[i % ROOM], "aes");
        ReleaseSemaphore(emptied, 1, NULL);
    }
    return unused != NULL;
}

int main(void) {
    filled = CreateSemaphoreW(NULL, 0, ROOM, NULL);
    emptied = CreateSemaphoreW(NULL, ROOM, ROOM, NULL);
    never = CreateEventW(NULL, TRUE, FALSE, NULL);
    CreateThread(NULL, 0, beat, NULL, 0, NULL);
    CreateThread(NULL, 0, stand_by, NULL, 0, NULL);
    run_threads(produce, consume, 2);
    printf("%u\n", sum);
    return 0;
}
