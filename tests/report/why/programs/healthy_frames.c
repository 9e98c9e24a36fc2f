/* Fixed work in each frame, through one inlined helper that spins on the clock. */
#include "planted.h"

ALWAYS_INLINE void spin(double ns) {
    for (LONG64 start = now_ticks(); to_ns(now_ticks() - start) < ns;) {
    }
}

SEPARATE void simulate(float seconds) {
    spin(seconds * 6e7);
}

SEPARATE void draw_layer(const char *name) {
    spin(name[0] == 'w' ? 3e5 : 2e5);
}

int main(void) {
    for (int frame = 0; frame < 400; frame++) {
        simulate(0.016f);
        draw_layer("world");
        draw_layer("menu");
    }
    printf("done\n");
    return 0;
}
