/* Every insertion searches a list that keeps growing. */
#include "planted.h"

typedef struct {
    uint32_t *keys;
    int count;
} Registry;

SEPARATE uint32_t register_key(Registry *registry, uint32_t key) {
    uint32_t seen = 0;
    for (int i = 0; i < registry->count; i++) {
        seen = seen * 31 + (registry->keys[i] == key);
    }
    registry->keys[registry->count++] = key;
    return seen;
}

int main(void) {
    static uint32_t keys[50000];
    Registry registry = {keys, 0};
    LONG64 searching = 0;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 50000; i++) {
        uint32_t key = churn(i, 3000) % 90000;
        TIMED(searching, 1, sum += register_key(&registry, key));
    }
    printf("%u\n", sum);
    planted("growth", "register_key", searching);
    return 0;
}
