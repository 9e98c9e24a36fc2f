/* Built as GCC builds by default: with a COFF symbol table, and no PDB. */
#include <stdio.h>

volatile int total;

static __attribute__((noinline)) int add_up(int count) {
    for (int i = 0; i < count; i++) {
        total = total + i;
    }
    return total;
}

/* As GCC names a copy that it has specialised. */
int add_up_to_ten(void) __asm__("add_up.constprop.7");
int add_up_to_ten(void) {
    return total + 45;
}

/* As Rust names <Mesh as fmt::Debug>::fmt. */
int show(int value) __asm__("_ZN35_$LT$Mesh$u20$as$u20$fmt..Debug$GT$3fmt17h0123456789abcdefE");
__attribute__((noinline)) int show(int value) {
    return printf("%d\n", value);
}

/* GCC knows which registers add_up leaves alone, and keeps `sum` in one that the ABI does not preserve. */
int main(int count, char **arguments) {
    (void)arguments;
    int sum = 0;
    for (int i = 0; i < 10; i++) {
        sum += add_up(count + i) * i;
    }
    show(sum);
    return 0;
}
