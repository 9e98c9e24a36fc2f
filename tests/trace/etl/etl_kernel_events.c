/* The kernel's events, in the layouts of Windows 10 and 11. */
#include "tests/trace/etl/etl_builder.h"

enum {
    GROUP_PROCESS = 0x03,
    GROUP_THREAD = 0x05,
    GROUP_PERFINFO = 0x0F,
    GROUP_IMAGE = 0x14,
    GROUP_STACK = 0x18
};

void build_process(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint32_t parent, const char *name,
                   const char *command_line, uint32_t exit_code) {
    BUILD_PUT(etl, "p4444p4", 0x1000, pid, parent, 1, phase == BUILD_END ? exit_code : 259, 0, 0);
    BUILD_PUT(etl, "pp11244", 0x2000, 0, 1, 1, 0, 0x05000000, 18); /* the local system's SID */
    BUILD_PUT(etl, "swww", BUILD_TEXT(name), BUILD_TEXT(command_line), BUILD_TEXT(""), BUILD_TEXT(""));
    build_kernel(etl, BUILD_SYSTEM, GROUP_PROCESS, phase, 4);
}

void build_thread(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint32_t tid, const char *name) {
    uint64_t user = pid > 4 ? 0x100000 : 0;
    BUILD_PUT(etl, "44ppppppp44w", pid, tid, 0, 0, user, user, 1, 0, user, 0, 8, BUILD_TEXT(name));
    build_kernel(etl, BUILD_SYSTEM, GROUP_THREAD, phase, 3);
}

void build_image(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint64_t base,
                 const ModuleIdentity *image) {
    static const char identity[] = "b3e675d7-2554-4f18-830b-2762732560de";
    if (image->pdb_path) {
        BUILD_PUT(etl, "pp44w", base, image->size, pid, image->timestamp, BUILD_TEXT(""));
        build_classic(etl, identity, 0, 2, false);
        BUILD_PUT(etl, "p4", base, pid);
        build_bytes(etl, image->pdb_guid, sizeof image->pdb_guid);
        BUILD_PUT(etl, "4s", image->pdb_age, BUILD_TEXT(image->pdb_path));
        build_classic(etl, identity, 36, 2, false);
    }
    BUILD_PUT(etl, "pp4444p88w", base, image->size, pid, image->checksum, image->timestamp, 0, base, 0, 0,
              BUILD_TEXT(image->path));
    bool loads = phase == BUILD_START;
    build_kernel(etl, BUILD_SYSTEM, loads ? GROUP_PROCESS : GROUP_IMAGE, loads ? 10 : phase, 3);
}

void build_volume(EtlBuilder *etl, const char *device, const char *drive) {
    BUILD_PUT(etl, "ww", BUILD_TEXT(device), BUILD_TEXT(drive));
    build_classic(etl, "9b79ee91-b5fd-41c0-a243-4248e266e9d0", 35, 0, false);
}

void build_interval(EtlBuilder *etl, uint32_t source, uint32_t interval, const char *name) {
    BUILD_PUT(etl, "444w", source, interval, interval, BUILD_TEXT(name));
    build_kernel(etl, BUILD_PERFINFO, GROUP_PERFINFO, 73, 3);
}

void build_sample(EtlBuilder *etl, uint32_t tid, uint64_t address, unsigned flags) {
    BUILD_PUT(etl, "p4211", address, tid, 1, flags | 8 << 3, 0);
    build_kernel(etl, BUILD_PERFINFO, GROUP_PERFINFO, 46, 2);
}

void build_counter_sample(EtlBuilder *etl, uint32_t tid, uint64_t address, uint16_t source) {
    BUILD_PUT(etl, "p422", address, tid, source, 0);
    build_kernel(etl, BUILD_PERFINFO, GROUP_PERFINFO, 47, 2);
}

static void put_addresses(EtlBuilder *etl, const uint64_t *addresses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        build_put(etl, "p", &addresses[i]);
    }
}

void build_stack(EtlBuilder *etl, uint64_t owner_time, uint32_t pid, uint32_t tid, const uint64_t *addresses,
                 size_t count) {
    BUILD_PUT(etl, "844", owner_time, pid, tid);
    put_addresses(etl, addresses, count);
    build_kernel(etl, BUILD_PERFINFO, GROUP_STACK, 32, 2);
}

void build_stack_key(EtlBuilder *etl, uint64_t owner_time, uint32_t pid, uint32_t tid, uint64_t key,
                     bool kernel) {
    BUILD_PUT(etl, "844p", owner_time, pid, tid, key);
    build_kernel(etl, BUILD_PERFINFO, GROUP_STACK, kernel ? 37 : 38, 2);
}

void build_stack_definition(EtlBuilder *etl, uint64_t key, const uint64_t *addresses, size_t count) {
    BUILD_PUT(etl, "p", key);
    put_addresses(etl, addresses, count);
    build_kernel(etl, BUILD_PERFINFO, GROUP_STACK, 35, 2);
}

void build_switch(EtlBuilder *etl, uint32_t new_tid, uint32_t old_tid, unsigned old_state,
                  unsigned wait_reason, const uint64_t *counters, size_t counter_count) {
    build_bytes(etl, counters, counter_count * sizeof *counters);
    build_mark_counters(etl, counter_count);
    BUILD_PUT(etl, "444111144", new_tid, old_tid, 0x0808, wait_reason, 1, old_state, 0, 0, 0);
    build_kernel(etl, BUILD_PERFINFO, GROUP_THREAD, 36, 4);
}

void build_counter_names(EtlBuilder *etl, const char *const *names, size_t count) {
    BUILD_PUT(etl, "4", count);
    for (size_t i = 0; i < count; i++) {
        BUILD_PUT(etl, "w", BUILD_TEXT(names[i]));
    }
    build_kernel(etl, BUILD_PERFINFO, GROUP_PERFINFO, 48, 2);
}

void build_ready(EtlBuilder *etl, uint32_t tid, unsigned flags) {
    BUILD_PUT(etl, "41111", tid, 1, 0, flags, 0);
    build_kernel(etl, BUILD_SYSTEM, GROUP_THREAD, 50, 2);
}

void build_last_branches(EtlBuilder *etl, uint32_t pid, uint32_t tid, const uint64_t *pairs,
                         size_t branch_count) {
    enum { WITHOUT_JUMPS_OR_RETURNS = 0x1E4 };
    BUILD_PUT(etl, "844p", build_time(etl), pid, tid, WITHOUT_JUMPS_OR_RETURNS);
    for (size_t i = 0; i < branch_count; i++) {
        BUILD_PUT(etl, "ppp", pairs[2 * i], pairs[2 * i + 1], 0);
    }
    build_kernel(etl, BUILD_PERFINFO, 0x0C, 32, 2);
}
