/* Reads files in large blocks and hashes them with one named method, while the main thread polls for the end.
 */
#include "planted.h"

#include <string>
#include <vector>

static volatile LONG running = 2, sum;

struct Hasher {
    std::string method;
    uint32_t state;
    bool feed(const std::vector<uint32_t> &block);
};

SEPARATE bool Hasher::feed(const std::vector<uint32_t> &block) {
    for (uint32_t word : block) {
        state = churn(state + word, 12);
    }
    return true;
}

SEPARATE void show_progress() {
    Sleep(15);
    __asm__ volatile("");
}

static DWORD WINAPI work(void *index) {
    Hasher hasher{"murmur", (uint32_t)(uintptr_t)index};
    std::vector<uint32_t> block(65536);
    for (int number = 0; number < 20; number++) {
        std::string path = "planted_" + std::to_string((uintptr_t)index * 100 + number) + ".bin";
        FILE *file = fopen(path.c_str(), "w+bD");
        for (int i = 0; file && i < 12; i++) {
            block[i] = hasher.state;
            fwrite(block.data(), sizeof block[0], block.size(), file);
            hasher.feed(block);
        }
        if (file) {
            fclose(file);
        }
    }
    InterlockedAdd(&sum, (LONG)(hasher.state & 0xFFFF));
    return InterlockedDecrement(&running);
}

int main() {
    CreateThread(nullptr, 0, work, nullptr, 0, nullptr);
    CreateThread(nullptr, 0, work, (void *)1, 0, nullptr);
    while (running) {
        show_progress();
    }
    printf("%ld\n", sum);
}
