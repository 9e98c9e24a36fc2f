/* Sorts batches of many sizes, as fast as sorting goes. */
#include "planted.h"

#include <algorithm>
#include <vector>

SEPARATE uint32_t median_of(std::vector<uint32_t> &items) {
    std::sort(items.begin(), items.end());
    return items[items.size() / 2];
}

int main() {
    std::vector<uint32_t> items;
    uint32_t sum = 0;
    for (uint32_t batch = 0; batch < 1200; batch++) {
        items.resize(100 + pick(batch, 20000));
        for (uint32_t &item : items) {
            item = sum = churn(sum, 2);
        }
        sum += median_of(items);
    }
    printf("%u\n", sum);
}
