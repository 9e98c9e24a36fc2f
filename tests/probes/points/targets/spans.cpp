// Each span is between two marked lines, and calls step() as often as its `steps` says. So the calls inside a
// row of the trace show whether it began and ended in the right places, with no need to compare times.
#include <cstdio>
#include <malloc.h>
#include <windows.h>

#define SEPARATE extern "C" __attribute__((noinline, disable_tail_calls))

volatile int seed = 1;
int kept[4];

SEPARATE int step(int value) {
    return value + seed;
}

// The compiler must keep a line with this, in its place.
SEPARATE void stay(int value) {
    kept[0] = value + seed;
}

SEPARATE void fail_if(bool fails) {
    if (fails) {
        throw 1;
    }
}

SEPARATE int plain(int steps) {
    int total = step(steps);
    stay(steps); // plain starts
    for (int i = 0; i < steps; i++) {
        total += step(i);
    }
    stay(total); // plain ends
    return step(total) + total + steps;
}

SEPARATE int loop_head(int steps) {
    int total = step(0), left = steps;
    while (left-- > 0) { // loop_head starts
        total += step(left);
    }
    for (int i = 0; i < seed + 1; i++) { // loop_head ends
        total += step(i);
    }
    return total + steps;
}

SEPARATE void each_turn(int turns) {
    for (int turn = 0; turn < turns; turn++) {
        stay(turn); // each_turn starts
        if (step(turn) % 2) {
            continue;
        }
        step(turn);
        stay(-turn); // each_turn ends
    }
}

SEPARATE int recursive(int depth) {
    int *scratch = (int *)_alloca((size_t)depth * 16 + 4); // so that the stack pointer is not the frame's
    stay(depth);                                           // recursive starts
    *scratch = depth ? recursive(depth - 1) : 0;
    kept[1] = step(*scratch);
    if (depth == 2) {
        return 0;
    }
    stay(*(volatile int *)scratch); // recursive ends
    return depth;
}

// A call that leaves early is followed by one that comes to the end alone.
SEPARATE int optional(bool starts, bool leaves, bool throws) {
    stay(0);
    if (starts) {
        stay(1); // optional starts
        fail_if(throws);
        if (step(leaves) == 2) {
            return 0;
        }
    }
    stay(2); // optional ends
    return 1;
}

// Only the exception leads past the start, so the function's branches do not show that way.
SEPARATE int caught(bool leaves, bool throws) {
    try {
        fail_if(throws);
        stay(1); // caught starts
        if (step(leaves) == 2) {
            return 0;
        }
    } catch (int) {
        kept[2]++;
    }
    stay(2); // caught ends
    return 1;
}

SEPARATE void overlapping() {
    stay(0);
    stay(1); // first starts
    step(1);
    stay(2); // second starts
    step(2);
    step(2);
    stay(3); // first ends, third starts
    step(3);
    stay(4); // second ends, third ends
}

static inline __attribute__((always_inline)) void inlined(bool starts, bool leaves) {
    stay(0);
    if (starts) {
        stay(1); // inlined starts
        if (step(leaves) == 2) {
            return;
        }
    }
    stay(2); // inlined ends
}

SEPARATE void with_copies() {
    for (int turn = 0; turn < seed * 3; turn++) {
        inlined(turn != 1, turn == 0);
    }
    inlined(seed == 0, seed == 0);
}

SEPARATE DWORD WINAPI on_a_thread(void *steps) {
    for (int i = 0; i < 100; i++) {
        plain((int)(size_t)steps);
    }
    return 0;
}

SEPARATE void never_ends() {
    stay(1); // never_ends starts
    if (seed) {
        std::puts("done");
        (void)std::fflush(stdout);
        ExitProcess(0);
    }
    stay(2); // never_ends ends
}

int main() {
    HANDLE threads[] = {CreateThread(nullptr, 0, on_a_thread, (void *)2, 0, nullptr),
                        CreateThread(nullptr, 0, on_a_thread, (void *)3, 0, nullptr)};
    WaitForMultipleObjects(2, threads, TRUE, INFINITE);
    loop_head(seed * 5);
    loop_head(seed - 1);
    each_turn(seed * 5);
    recursive(seed * 3);
    for (int i = 0; i < seed * 5; i++) {
        try {
            optional(i % 2 == 0, i == 0, i == 2);
        } catch (int) {
            kept[3]++;
        }
    }
    for (int i = 0; i < seed * 3; i++) {
        caught(i == 0, i == 1);
    }
    overlapping();
    with_copies();
    never_ends();
}
