// Spends time in overloads and in inlined code. Given DLLs, it runs each one's `work` instead.
#include <windows.h>

#define CALLED __attribute__((noinline))

static volatile unsigned sink;
static volatile int rounds = 10000000;

static inline __attribute__((always_inline)) void spin(int count) {
    for (int i = 0; i < count; i++) {
        sink = sink * 3 + 1;
    }
}

CALLED void parse(int count) {
    spin(count);
}

CALLED void parse(double count) {
    spin(static_cast<int>(count));
}

CALLED void parse(char *text) {
    spin(*text ? rounds : 0);
}

CALLED void parse(const char *text) {
    spin(*text ? rounds + 1 : 0);
}

CALLED void single(const int &count) {
    spin(count + 2);
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        HMODULE plugin = LoadLibraryA(arguments[i]);
        FARPROC work = GetProcAddress(plugin, "work"), extra = GetProcAddress(plugin, "extra");
        reinterpret_cast<void (*)(int)>(reinterpret_cast<void *>(work))(2 * rounds);
        if (extra) {
            extra();
        }
    }
    for (int i = 0; count == 1 && i < 3; i++) {
        parse(rounds);
        parse(2.0 * rounds);
        parse(arguments[0]);
        parse(static_cast<const char *>(arguments[0]));
        single(+rounds);
    }
}
