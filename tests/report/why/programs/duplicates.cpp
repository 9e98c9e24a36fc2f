/* A batch job that compares every pair of a batch's items. */
#include "planted.h"

#include <vector>

struct Batch {
    int id;
    std::vector<uint32_t> items;
};

SEPARATE uint32_t count_duplicates(const Batch &batch) {
    uint32_t found = 0;
    for (uint32_t a : batch.items) {
        for (uint32_t b : batch.items) {
            found = found * 31 + (a == b);
        }
    }
    return found;
}

int main() {
    LONG64 pairs = 0;
    uint32_t sum = 0;
    for (int id = 0; id < 700; id++) {
        Batch batch{id, {}};
        for (int i = 20 + pick(id, 2500); i > 0; i--) {
            batch.items.push_back(churn(id + i, 30) % 5000);
        }
        TIMED(pairs, true, sum += count_duplicates(batch));
    }
    printf("%u\n", sum);
    planted("growth", "count_duplicates", pairs);
}
