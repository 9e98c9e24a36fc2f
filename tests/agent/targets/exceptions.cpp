// C++ exceptions through probed functions.
#include "scenario.h"

static int destroyed;

struct Guard {
    ~Guard() {
        destroyed++;
    }
};

PROBED void thrower(int value) {
    Guard guard;
    throw value;
}

PROBED void passer(int value) {
    Guard guard;
    thrower(value);
}

PROBED void afterwards() {
    SIDE_EFFECT();
}

PROBED int catcher(int value) {
    int caught = 0;
    try {
        passer(value);
    } catch (int thrown) {
        caught = thrown;
    }
    afterwards();
    return caught;
}

int main() {
    int sum = 0;
    for (int round = 0; round < 1000; round++) {
        sum += catcher(round);
    }
    printf("sum %d, destroyed %d\n", sum, destroyed);
    return SCENARIO_DONE;
}
