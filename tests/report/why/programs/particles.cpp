/* Builds and drops a list of small objects in every frame. */
#include "planted.h"

#include <list>

SEPARATE size_t gather_particles(int frame) {
    std::list<int> particles;
    for (int i = 0; i < 3000 + frame; i++) {
        particles.push_back(i);
    }
    return particles.size() + (size_t)particles.back();
}

int main() {
    LONG64 allocating = 0;
    uint32_t sum = 0;
    for (int frame = 0; frame < 2000; frame++) {
        TIMED(allocating, true, sum += (uint32_t)gather_particles(frame));
        sum = churn(sum, 150000);
    }
    printf("%u\n", sum);
    planted("allocation", "gather_particles", allocating);
}
