#include "sampling/user/held_memory.h"

#include "base/byte_reader.h"
#include "base/memory.h"
#include "sampling/process/native.h"

enum { PIECE_SIZE = HELD_GRANULE_SIZE / 64, NEIGHBOURS = 16, HOLDS_REMEMBERED = 64 };

void held_memory_begin(HeldMemory *memory, HANDLE process, const Snapshot *snapshot) {
    memory->process = process;
    memory->snapshot = snapshot;
    memory->blocks_read = 0;
    if (++memory->holds % HOLDS_REMEMBERED == 0) {
        int_map_free(&memory->needed);
    }
}

void held_memory_free(HeldMemory *memory) {
    if (memory) {
        int_map_free(&memory->needed);
        free(memory);
    }
}

/* Reads from `first`, and returns what there is from `address` on. */
static ByteSpan read_block(HeldMemory *memory, uint64_t first, uint64_t size, uint64_t address) {
    size_t slot = memory->blocks_read % HELD_MOST_BLOCKS, offset = address - first;
    bool is_read = native_read(memory->process, first, memory->bytes[slot], size);
    memory->blocks[slot].address = first;
    memory->blocks[slot].size = is_read ? size : 0;
    memory->blocks_read += is_read;
    return span_of(memory->bytes[slot] + offset, is_read ? size - offset : 0);
}

static ByteSpan read_around(HeldMemory *memory, uint64_t address, uint64_t pieces) {
    uint64_t granule = address - address % HELD_GRANULE_SIZE;
    uint64_t first = granule + (uint64_t)__builtin_ctzll(pieces) * PIECE_SIZE;
    uint64_t end = granule + (uint64_t)(64 - __builtin_clzll(pieces)) * PIECE_SIZE;
    ByteSpan block = read_block(memory, first, end - first, address);
    return block.size ? block : read_block(memory, address - address % PIECE_SIZE, PIECE_SIZE, address);
}

/* Empty if the address cannot be read. */
static ByteSpan bytes_from(HeldMemory *memory, uint64_t address) {
    const Snapshot *snapshot = memory->snapshot;
    uint64_t offset = address - snapshot->frame.registers[UNWIND_RSP];
    if (offset < snapshot->stack_size) {
        return span_of(snapshot->stack + offset, snapshot->stack_size - offset);
    }
    unsigned piece = address % HELD_GRANULE_SIZE / PIECE_SIZE;
    uint64_t *needed = int_map_slot(&memory->needed, address / HELD_GRANULE_SIZE);
    bool was_needed = *needed >> piece & 1;
    *needed |= UINT64_C(1) << piece;
    for (size_t i = 0; i < MIN(memory->blocks_read, HELD_MOST_BLOCKS); i++) {
        offset = address - memory->blocks[i].address;
        if (offset < memory->blocks[i].size) {
            return span_of(memory->bytes[i] + offset, memory->blocks[i].size - offset);
        }
    }
    /* What is new may be the first of several objects, such as a chain of frames. */
    uint64_t neighbours = ((UINT64_C(1) << NEIGHBOURS) - 1) << (piece - piece % NEIGHBOURS);
    return read_around(memory, address, was_needed ? *needed : neighbours);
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
