/* Busy threads that checksum buffers of very different sizes, in linear time, and count them in a hash table
 * under a lock that is held for a moment. */
#include "planted.h"

#include <unordered_map>
#include <vector>

static CRITICAL_SECTION lock;
static std::unordered_map<uint32_t, int> counts;

SEPARATE uint32_t checksum(const uint32_t *words, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum = churn(sum + words[i], 2);
    }
    return sum;
}

SEPARATE void refill(std::vector<uint32_t> &words, uint32_t seed) {
    for (uint32_t &word : words) {
        word = seed = churn(seed, 1);
    }
}

SEPARATE void count(uint32_t sum) {
    EnterCriticalSection(&lock);
    counts[sum % 512]++;
    LeaveCriticalSection(&lock);
}

static DWORD WINAPI work(void *index) {
    static const size_t sizes[] = {1024, 1024, 1024, 4096, 4096, 4096, 16384, 131072};
    std::vector<uint32_t> words;
    for (uint32_t i = (uint32_t)(uintptr_t)index; i < 9000; i += 3) {
        words.resize(sizes[pick(i, 8)]);
        refill(words, i);
        count(checksum(words.data(), words.size()));
    }
    return 0;
}

int main() {
    InitializeCriticalSection(&lock);
    run_threads(work, work, 3);
    printf("%zu %d\n", counts.size(), counts[7]);
}
