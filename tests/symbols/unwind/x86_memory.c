#include "tests/symbols/unwind/x86_memory.h"

static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    ByteReader reader = br_at(((X86Memory *)user)->bytes, address);
    br_copy(&reader, bytes, size);
    return br_ok(&reader);
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    *value = 0;
    return read_image(user, address, value, sizeof(uint32_t));
}

static bool is_described(const X86Memory *memory, uint64_t address) {
    return address >= memory->described && address < memory->described_end;
}

static bool find_frame_data(void *user, uint64_t address, FrameData *data) {
    *data = ((X86Memory *)user)->data;
    return data->program && is_described(user, address);
}

static uint64_t find_entry(void *user, uint64_t address) {
    return is_described(user, address) ? ((X86Memory *)user)->entry : 0;
}

static WayOut find_way(void *user, uint64_t entry, uint64_t rip, WayStart start) {
    UnwindSource source = x86_memory_source(user).memory;
    return entry ? way_out_from_entry(&source, entry, rip, start) : way_out_find(&source, rip, start);
}

static bool is_in_ntdll(void *user, uint64_t address) {
    (void)user;
    (void)address;
    return false;
}

X86Source x86_memory_source(X86Memory *memory) {
    return (X86Source){
        {memory, read_stack, read_image, NULL, true}, find_frame_data, find_entry, find_way, is_in_ntdll};
}
