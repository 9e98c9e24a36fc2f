/* A recursion that solves the same subproblems again and again, in calls of a few nanoseconds. */
#include "planted.h"

SEPARATE uint64_t count_paths(int across, int down) {
    if (!across || !down) {
        return 1;
    }
    return (count_paths(across - 1, down) + count_paths(across, down - 1)) % 1000000007;
}

int main(int count, char **arguments) {
    (void)arguments;
    LONG64 counting = 0;
    uint64_t sum = churn(1, 100000000);
    TIMED(counting, 1, sum += count_paths(14 + count, 14));
    printf("%llu\n", (unsigned long long)sum);
    planted("repeated", "count_paths", counting);
    return 0;
}
