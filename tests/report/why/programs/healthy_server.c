/* Requests of uneven cost, with many fields that have nothing to do with it. */
#include "planted.h"

typedef struct {
    const char *method;
    int id, user, region, flags, version, retries;
} Request;

SEPARATE uint32_t serve(const Request *request) {
    return churn((uint32_t)request->id, pick((uint32_t)request->id * 77, 20) ? 20000 : 300000);
}

int main(void) {
    static const char *const methods[] = {"GET", "PUT", "POST", "HEAD"};
    uint32_t sum = 0;
    for (uint32_t id = 0; id < 15000; id++) {
        Request request = {methods[pick(id + 1, 4)], (int)id,         pick(id + 2, 300), pick(id + 3, 12),
                           pick(id + 4, 64),         pick(id + 5, 5), pick(id + 6, 3)};
        sum += serve(&request);
    }
    printf("%u\n", sum);
    return 0;
}
