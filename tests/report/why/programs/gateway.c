/* All the work is done by one helper, which is told how much. One account of fifty is slow, a lookup that
 * sleeps is made again for the same few hosts, and the rest is plain work. */
#include "planted.h"

typedef struct {
    int id, account;
} Call;

SEPARATE uint32_t labour(int steps) {
    return churn(1, steps);
}

SEPARATE uint32_t charge(const Call *call) {
    return labour(call->account == 31 ? 2000000 : 10000) + (uint32_t)call->id;
}

SEPARATE uint32_t address_of(int host) {
    Sleep(2);
    return 0x0A000000u + (uint32_t)host;
}

SEPARATE uint32_t sign(const Call *call) {
    return labour(25000) ^ (uint32_t)call->id;
}

int main(void) {
    LONG64 charging = 0, resolving = 0;
    uint32_t sum = 0;
    for (int id = 0; id < 4000; id++) {
        Call call = {id, pick((uint32_t)id, 50)};
        TIMED(charging, call.account == 31, sum += charge(&call));
        if (id % 40 == 0) {
            TIMED(resolving, 1, sum += address_of(pick((uint32_t)id + 1, 4)));
        }
        sum += sign(&call);
    }
    printf("%u\n", sum);
    planted("value", "call->account", charging);
    planted("repeated", "address_of", resolving);
    return 0;
}
