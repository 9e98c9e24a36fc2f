/* Calls whose number is easy to get wrong. */
#include "scenario.h"

volatile unsigned total;

void folded_rare(unsigned amount);
void folded_common(unsigned amount);

void sometimes_inlined(unsigned amount) {
    total += amount * 5;
}

static inline __attribute__((always_inline)) void only_inlined(unsigned amount) {
    total ^= amount * 3;
}

PROBED void first_host(unsigned amount) {
    sometimes_inlined(amount);
    only_inlined(amount);
}

PROBED void second_host(unsigned amount) {
    total += 1;
    sometimes_inlined(amount + 1);
}

static void optimised(void) {
    void (*volatile out_of_line)(unsigned) = sometimes_inlined;
    folded_rare(1);
    for (unsigned i = 0; i < 1000; i++) {
        folded_common(i);
        first_host(i);
        second_host(i);
    }
    out_of_line(1);
    printf("%u\n", total);
}

PROBED unsigned flood(unsigned number) {
    SIDE_EFFECT();
    return number * 2654435761U;
}

static DWORD WINAPI flood_often(void *unused) {
    (void)unused;
    DWORD sum = 0;
    for (unsigned i = 0; i < 125000; i++) {
        sum += flood(i);
    }
    return sum;
}

static void million(void) {
    HANDLE threads[8];
    for (size_t i = 0; i < 8; i++) {
        threads[i] = start_thread(flood_often, NULL);
    }
    for (size_t i = 0; i < 8; i++) {
        printf("%lu\n", join_thread(threads[i]));
    }
}

PROBED size_t take_text(const wchar_t *text) {
    SIDE_EFFECT();
    return wcslen(text);
}

static void odd_text(void) {
    const wchar_t lone_surrogate[] = {L'a', 0xD83D, L'"', 0x4E16, 0};
    printf("%zu\n", take_text(lone_surrogate));
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"optimised", optimised}, {"million", million}, {"odd-text", odd_text}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
