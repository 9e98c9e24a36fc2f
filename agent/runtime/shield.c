#include "agent/runtime/shield.h"

#include "agent/runtime/direction.h"
#include "agent/runtime/recording.h"

#include <cpuid.h>

/* State components, as XGETBV and XSAVE number them. */
enum { UPPER_YMM = 1 << 2, OPMASKS = 1 << 5, UPPER_ZMM = 1 << 6, HIGH_ZMM = 1 << 7 };
enum { XSAVE_HEADER = 512, XSAVE_HEADER_SIZE = 64, XSAVE_SIZE = 2688 };
enum { MXCSR_DEFAULT = 0x1F80, MXCSR_FLAGS = 0x3F };

static uint32_t wide_components;
static bool tells_what_is_in_use;

static uint32_t read_xcr(uint32_t index) {
    uint32_t low = 0;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(index) : "rdx");
    return low;
}

void shield_prepare(void) {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSXSAVE)) {
        wide_components = read_xcr(0) & (UPPER_YMM | OPMASKS | UPPER_ZMM | HIGH_ZMM);
        tells_what_is_in_use = __get_cpuid_count(0xD, 1, &eax, &ebx, &ecx, &edx) && (eax & 4);
    }
}

/* XGETBV can tell, but takes 20 ns on some processors, far longer than testing the registers. With AVX-512
 * it is used all the same, since one 512-bit instruction can lower the clock speed. */
static ALWAYS_INLINE bool upper_halves_are_zero(void) {
    if (wide_components & UPPER_ZMM) {
        return tells_what_is_in_use && !(read_xcr(1) & (UPPER_YMM | UPPER_ZMM));
    }
    _Alignas(16) uint8_t kept[32];
    bool zero = false;
    __asm__ volatile("vmovups %%ymm0, %[kept]\n"
                     ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "vorps %%ymm\\n, %%ymm0, %%ymm0\n"
                     ".endr\n"
                     "vextractf128 $1, %%ymm0, %%xmm0\n"
                     "vptest %%xmm0, %%xmm0\n"
                     "jnz 1f\n"
                     "vzeroupper\n"
                     "jmp 2f\n"
                     "1: vmovups %[kept], %%ymm0\n"
                     "2:"
                     : [kept] "=m"(kept), "=@ccz"(zero)
                     :
                     : "xmm0");
    return zero;
}

static NOINLINE void call_saving_wide_registers(ScriptUpcall *handler, const void *binding,
                                                const ScriptCall *call) {
    _Alignas(64) uint8_t area[XSAVE_SIZE];
    __builtin_memset(area + XSAVE_HEADER, 0, XSAVE_HEADER_SIZE);
    __asm__ volatile("xsave64 %0" : "+m"(area) : "a"(wide_components), "d"(0));
    handler(binding, call);
    __asm__ volatile("xrstor64 %0" : : "m"(area), "a"(wide_components), "d"(0));
}

void shield_call_script(ScriptUpcall *handler, const void *binding, const ScriptCall *call) {
    uint32_t last_error = TEB_FIELD(uint32_t, TEB_LAST_ERROR);
    uint32_t last_status = TEB_FIELD(uint32_t, TEB_LAST_STATUS);
    bool was_backwards = direction_clear();
    uint32_t mxcsr = 0; /* stays in memory, where the builtins would copy it to a register and back */
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
    if (UNLIKELY((mxcsr & ~(uint32_t)MXCSR_FLAGS) != MXCSR_DEFAULT)) {
        __builtin_ia32_ldmxcsr(MXCSR_DEFAULT);
    }
    if (UNLIKELY(!wide_components)) {
        handler(binding, call);
    } else if (LIKELY(upper_halves_are_zero())) {
        handler(binding, call); /* the upper halves were zero, so clearing them restores them */
        __asm__ volatile("vzeroupper");
    } else {
        call_saving_wide_registers(handler, binding, call);
    }
    direction_restore(was_backwards);
    __asm__ volatile("ldmxcsr %0" : : "m"(mxcsr));
    TEB_FIELD(uint32_t, TEB_LAST_ERROR) = last_error;
    TEB_FIELD(uint32_t, TEB_LAST_STATUS) = last_status;
}

typedef struct {
    void (*function)(void *context);
    void *context;
} Closure;

static void call_closure(const void *closure, const ScriptCall *unused) {
    (void)unused;
    const Closure *called = closure;
    called->function(called->context);
}

void shield_call(void (*function)(void *context), void *context) {
    shield_call_script(call_closure, &(Closure){function, context}, NULL);
}

static void read_counter(void *counter) {
    QueryPerformanceCounter(counter);
}

uint64_t clock_from_counter(void) {
    LARGE_INTEGER counter;
    shield_call(read_counter, &counter);
    return (uint64_t)counter.QuadPart;
}
