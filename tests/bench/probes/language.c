/* The probe language's three costs: running a program, formatting what it wrote, and resolving a wildcard. */
#include "base/system.h"
#include "probes/compile/compile.h"
#include "probes/run/evaluate.h"
#include "probes/run/format.h"
#include "tests/bench/bench.h"
#include "tests/probes/language/targets/shapes.h"

#include <stdio.h>

enum { ROUNDS = 15, CALLS = 200000 };

static Arena arena;
static SymbolSearch *search;
static Item item = {.id = 7, .name = "a_short_name", .colour = GREEN, .corners = {{1, 2}}};
static uint8_t captured[PROBE_MOST_BYTES];

/* Plain copies: both sides pay for them alike, so the difference is the interpreter's. */
__attribute__((noinline)) bool target_read(void *out, uint64_t address, size_t size) {
    if (size == 4) {
        memcpy(out, (const void *)address, 4);
    } else if (size == 8) {
        memcpy(out, (const void *)address, 8);
    } else {
        memcpy(out, (const void *)address, size);
    }
    return true;
}

__attribute__((noinline)) ptrdiff_t target_read_text(void *out, uint64_t address, size_t most, size_t width) {
    const char *text = (const char *)address;
    size_t count = 0;
    for (; count < most * width && text[count]; count++) {
        ((char *)out)[count] = text[count];
    }
    return (ptrdiff_t)count;
}

/* No probe here asks for a stack. */
size_t target_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    (void)call, (void)addresses, (void)most;
    *truncated = true;
    return 0;
}

__attribute__((noinline)) static void capture_by_hand(uint64_t address) {
    uint64_t name = 0;
    target_read(captured, address + offsetof(Item, id), 4);
    target_read(captured + 4, address + offsetof(Item, colour), 4);
    target_read(captured + 8, address + offsetof(Item, corners), 4);
    target_read(&name, address + offsetof(Item, name), 8);
    target_read_text(captured + 12, name, 1024, 1);
}

static ProbeTargetList resolve(const char *path, const ProbeSpec *spec) {
    Error error;
    ProbeTargetList targets = {0};
    ProbeModule module = {symbol_module_open(search, path, &error), 0, path};
    assert_int_equal(probe_resolve(spec, &module, NULL, &arena, &targets, NULL, &error), PROBE_RESOLVED);
    return targets;
}

static double ns_since(int64_t start, size_t count) {
    return (double)(system_now_ns() - start) / (double)count;
}

static void bench_capture(const CompiledProbe *probe, const CallState *call) {
    Rounds ours = {0};
    Rounds floor = {0};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = system_now_ns();
        for (int i = 0; i < CALLS; i++) {
            probe_enter((const void *)probe->program.data, call, NULL, captured);
        }
        rounds_add(&ours, ns_since(start, CALLS));
        start = system_now_ns();
        for (int i = 0; i < CALLS; i++) {
            capture_by_hand(call->registers[0]);
        }
        rounds_add(&floor, ns_since(start, CALLS));
    }
    bench_row("capture three fields and a short string", &ours, "the same reads in C", &floor, "ns",
              "at most 40 ns");
}

static void bench_format(const CompiledProbe *probe, const CallState *call) {
    ByteSpan bytes =
        span_of(captured, probe_enter((const void *)probe->program.data, call, NULL, captured).size);
    CaptureLayout *layout = capture_layout_open(probe->layout);
    Text json = {0};
    Rounds ours = {0};
    Rounds peer = {0};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = system_now_ns();
        for (int i = 0; i < CALLS / 10; i++) {
            text_truncate(&json, 0);
            capture_format(layout, bytes, (ByteSpan){0}, &json);
        }
        rounds_add(&ours, ns_since(start, CALLS / 10));
        start = system_now_ns();
        for (int i = 0; i < CALLS / 10; i++) {
            char line[128];
            snprintf(line, sizeof line, "\"a\":%d,\"b\":\"%s\",\"c\":%d,\"d\":\"%s\"", item.id, "GREEN", i,
                     item.name);
        }
        rounds_add(&peer, ns_since(start, CALLS / 10));
    }
    bench_row("format them as JSON", &ours, "one snprintf", &peer, "ns", "millions of calls a second");
    capture_layout_close(layout);
    text_free(&json);
}

static void bench_wildcard(const char *path) {
    const ProbeSpec *spec = probe_parse(&arena, STR("*"), NULL);
    Rounds ours = {0};
    Rounds floor = {0};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = system_now_ns();
        ProbeTargetList targets = resolve(path, spec);
        rounds_add(&ours, ns_since(start, 1000000));
        symbol_module_close(targets.items[0].module.symbols);
        vector_free(&targets);
        start = system_now_ns();
        SymbolModule *module = symbol_module_open(search, path, NULL);
        symbol_all_functions(module);
        symbol_inlined_sites(module, STR("Py_INCREF"), NULL);
        rounds_add(&floor, ns_since(start, 1000000));
        symbol_module_close(module);
    }
    bench_row("resolve python311!*", &ours, "reading its functions and inlined sites", &floor, "ms",
              "a few tens of ms");
}

int main(void) {
    const char *text = "use_item { a=item->id, b=item->colour, c=item->corners[0].x, d=item->name }";
    search = symbol_search_new(NULL, NULL);
    const ProbeSpec *spec = probe_parse(&arena, str_from(text), NULL);
    CompiledProbe probe;
    assert_true(
        probe_compile(spec, resolve(built_target("language.exe"), spec).items, NULL, &arena, &probe, NULL));
    CallState call = {.registers = {(uintptr_t)&item}};
    bench_section("The probe language");
    bench_capture(&probe, &call);
    bench_format(&probe, &call);
    bench_wildcard(outside_path("cpython/python311.dll"));
    return 0;
}
