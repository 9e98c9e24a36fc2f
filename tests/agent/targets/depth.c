/* Threads that use 90% of their stack. */
#include "scenario.h"

#include <malloc.h>

enum { STACK_SIZE = 1 << 20, USED = STACK_SIZE / 10 * 9, PAGE = 4096 };

/* Takes what is left of the 90%, however much of the stack the calls above have taken in a plain run. */
PROBED int at_bottom(size_t bytes) {
    volatile char *room = alloca(bytes);
    for (size_t at = bytes; at >= PAGE; at -= PAGE) {
        room[at - 1] = 1;
    }
    return 1;
}

static uintptr_t plain_frame_size;
static int deepest;

PROBED int odd(int depth);

PROBED int even(int depth) {
    int below = depth < deepest ? odd(depth + 1) : at_bottom(USED - (size_t)depth * plain_frame_size);
    SIDE_EFFECT();
    return below + 1;
}

PROBED int odd(int depth) {
    int below = even(depth + 1);
    SIDE_EFFECT();
    return below + 1;
}

/* The unwind data tells a frame's size whether or not the function has a probe. */
static uintptr_t frame_size_of(int (*function)(int)) {
    DWORD64 stack[64] = {0}, base = 0, establisher = 0;
    void *handler_data = NULL;
    RUNTIME_FUNCTION *entry = RtlLookupFunctionEntry((uintptr_t)function, &base, NULL);
    uint8_t prolog_size = ((const uint8_t *)base + entry->UnwindData)[1];
    CONTEXT context = {.Rsp = (uintptr_t)stack};
    RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, (uintptr_t)function + prolog_size, entry, &context,
                     &handler_data, &establisher, NULL);
    return context.Rsp - (uintptr_t)stack;
}

static DWORD WINAPI descend(void *unused) {
    (void)unused;
    return (DWORD)even(0);
}

int main(int count, char **arguments) {
    deepest = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
    plain_frame_size = (frame_size_of(even) + frame_size_of(odd)) / 2;
    HANDLE thread = CreateThread(NULL, STACK_SIZE, descend, NULL, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    printf("%lu\n", join_thread(thread));
    return SCENARIO_DONE;
}
