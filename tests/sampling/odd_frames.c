/* Spins beneath one kind of frame after another that its module's unwind data does not describe. Each kind
 * has a caller of its own, and a leaf that shows in samples and can be probed. Writes a perf map of what it
 * generates. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

#define NOINLINE __attribute__((noinline))

typedef void Work(void);
typedef void Through(Work *work);

/* odd_frames.S */
Through pushes_registers, aligns_stack, never_returns;
void on_goroutine(Work *work, void *top);

static volatile unsigned turns;

static void spin(void) {
    enum { SPIN_100NS = 1200000 };
    FILETIME unused, user;
    GetThreadTimes(GetCurrentThread(), &unused, &unused, &unused, &user);
    for (DWORD start = user.dwLowDateTime; user.dwLowDateTime - start < SPIN_100NS;) {
        for (int i = 0; i < 1000000; i++) {
            turns = turns + 1;
        }
        GetThreadTimes(GetCurrentThread(), &unused, &unused, &unused, &user);
    }
}

#define KIND(name)                                                                                           \
    NOINLINE void name##_leaf(void) {                                                                        \
        spin();                                                                                              \
        turns = __LINE__;                                                                                    \
    }                                                                                                        \
    NOINLINE void name##_caller(Through *through) {                                                          \
        through(name##_leaf);                                                                                \
        turns = __LINE__;                                                                                    \
    }
KIND(table)
KIND(growable)
KIND(chained)
KIND(resumed)
KIND(pushed)
KIND(aligned)
KIND(unknown)
KIND(deep)
KIND(switched)

NOINLINE void recurse(int depth, Work *work) { /* NOLINT(misc-no-recursion) */
    if (depth) {
        recurse(depth - 1, work);
    } else {
        work();
    }
    turns = 0;
}

static void go_deep(Work *work) {
    recurse(3000, work);
}

static void go_and_switch_back(Work *work) {
    enum { SIZE = 65536 };
    char *stack = VirtualAlloc((void *)0xC000000000, SIZE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    on_goroutine(work, stack + SIZE);
}

/* These leave by an indirect jump, so that following the code shows nothing. */
static const uint8_t framed[] = {0x48, 0x83, 0xEC, 0x28,    /* sub rsp, 40 */
                                 0xFF, 0xD1,                /* call rcx */
                                 0x48, 0x83, 0xC4, 0x28,    /* add rsp, 40 */
                                 0x59, 0xFF, 0xE1};         /* pop rcx; jmp rcx */
static const uint8_t with_rbp[] = {0x55, 0x48, 0x89, 0xE5,  /* push rbp; mov rbp, rsp */
                                   0x48, 0x83, 0xEC, 0x20,  /* sub rsp, 32 */
                                   0xFF, 0xD1,              /* call rcx */
                                   0xC9, 0x59, 0xFF, 0xE1}; /* leave; pop rcx; jmp rcx */

static const uint8_t far_from_prolog[] = {0x55, 0x48, 0x89, 0xE5,  /* push rbp; mov rbp, rsp */
                                          0x48, 0x83, 0xEC, 0x30,  /* sub rsp, 48 */
                                          0xEB, 0x02, 0xCC, 0xCC,  /* jmp over the padding */
                                          0x48, 0x89, 0x4D, 0xF8,  /* mov [rbp - 8], rcx */
                                          0xFF, 0xD1,              /* call rcx */
                                          0xC9, 0x59, 0xFF, 0xE1}; /* leave; pop rcx; jmp rcx */

typedef struct {
    uint8_t code[32], unwind_info[8];
    RUNTIME_FUNCTION entry;
} Generated;

static Generated *generate(const uint8_t *code, size_t size, FILE *map, const char *name) {
    Generated *made = VirtualAlloc(NULL, sizeof *made, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE);
    *made = (Generated){.unwind_info = {1, 4, 1, 0, 4, 0x42},
                        .entry = {0, (DWORD)size, offsetof(Generated, unwind_info)}};
    memcpy(made->code, code, size);
    fprintf(map, "%llx %x %s\n", (unsigned long long)made, (unsigned)size, name);
    return made;
}

int main(void) {
    DWORD (*add_growable)(void **, RUNTIME_FUNCTION *, DWORD, DWORD, ULONG_PTR, ULONG_PTR) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "RtlAddGrowableFunctionTable");
    FILE *map = fopen("odd.map", "w");
    Generated *table = generate(framed, sizeof framed, map, "JS:*with table app.js:1");
    Generated *growable = generate(framed, sizeof framed, map, "with_growable");
    Generated *chained = generate(with_rbp, sizeof with_rbp, map, "with_rbp");
    Generated *resumed = generate(far_from_prolog, sizeof far_from_prolog, map, "with_rbp");
    fclose(map);
    void *handle;
    RtlAddFunctionTable(&table->entry, 1, (DWORD64)table);
    table_caller((Through *)table);
    add_growable(&handle, &growable->entry, 1, 1, (ULONG_PTR)growable, (ULONG_PTR)(growable + 1));
    growable_caller((Through *)growable);
    chained_caller((Through *)chained);
    resumed_caller((Through *)resumed);
    pushed_caller(pushes_registers);
    aligned_caller(aligns_stack);
    unknown_caller(never_returns);
    deep_caller(go_deep);
    switched_caller(go_and_switch_back);
    return 0;
}
