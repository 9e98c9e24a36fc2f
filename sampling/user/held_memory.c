#include "sampling/user/held_memory.h"

#include "base/byte_reader.h"
#include "base/memory.h"
#include "sampling/process/native.h"

enum { PAGE_SIZE = 4096 };

void held_memory_begin(HeldMemory *memory, HANDLE process, const Snapshot *snapshot) {
    memory->process = process;
    memory->snapshot = snapshot;
    memory->blocks_read = 0;
}

static ByteSpan read_block(HeldMemory *memory, uint64_t address, uint64_t size) {
    size_t slot = memory->blocks_read % HELD_MOST_BLOCKS, offset = address % size;
    bool is_read = native_read(memory->process, address - offset, memory->bytes[slot], size);
    memory->blocks[slot].address = address - offset;
    memory->blocks[slot].size = is_read ? size : 0;
    memory->blocks_read += is_read;
    return span_of(memory->bytes[slot] + offset, is_read ? size - offset : 0);
}

/* Empty if the address cannot be read. */
static ByteSpan bytes_from(HeldMemory *memory, uint64_t address) {
    const Snapshot *snapshot = memory->snapshot;
    uint64_t offset = address - snapshot->frame.registers[UNWIND_RSP];
    if (offset < snapshot->stack_size) {
        return span_of(snapshot->stack + offset, snapshot->stack_size - offset);
    }
    for (size_t i = 0; i < MIN(memory->blocks_read, HELD_MOST_BLOCKS); i++) {
        offset = address - memory->blocks[i].address;
        if (offset < memory->blocks[i].size) {
            return span_of(memory->bytes[i] + offset, memory->blocks[i].size - offset);
        }
    }
    ByteSpan block = read_block(memory, address, HELD_BLOCK_SIZE);
    return block.size ? block : read_block(memory, address, PAGE_SIZE);
}

bool held_memory_read(HeldMemory *memory, uint64_t address, void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ByteSpan bytes = bytes_from(memory, address + done);
        size_t part = MIN(bytes.size, size - done);
        if (part == 0) {
            return false;
        }
        memcpy((uint8_t *)out + done, bytes.data, part);
        done += part;
    }
    return true;
}
