#include "symbols/flow/callers.h"

#include "base/memory.h"

enum {
    CALL = 0xE8,
    JUMP = 0xE9,
    TWO_BYTE_OPCODE = 0x0F,
    JUMP_IF = 0x80,
    BRANCH_SIZE = 5,
    MOST_SECTIONS = 96
};

static void scan_section(CallerIndex *index, const PeImage *image, PeSection section) {
    ByteSpan code = pe_bytes_from(image, section.rva);
    size_t size = MIN(code.size, section.size);
    for (size_t at = 0; at + BRANCH_SIZE <= size; at++) {
        uint8_t opcode = code.data[at];
        if (opcode != CALL && opcode != JUMP &&
            !((opcode & 0xF0) == JUMP_IF && at && code.data[at - 1] == TWO_BYTE_OPCODE)) {
            continue;
        }
        ByteReader distance = br_at(code, at + 1);
        uint32_t next = section.rva + (uint32_t)at + BRANCH_SIZE;
        uint32_t target = next + br_u32(&distance);
        if (target < image->size) {
            vector_push(&index->branches, (DirectBranch){target, next, opcode == CALL});
        }
    }
}

static int compare_branches(const void *left, const void *right) {
    const DirectBranch *a = left, *b = right;
    return a->target != b->target ? COMPARE(a->target, b->target) : COMPARE(a->next, b->next);
}

static void read_index(CallerIndex *index, const PeImage *image) {
    for (size_t i = 0; i < MIN(image->section_count, MOST_SECTIONS); i++) {
        PeSection section = pe_section(image, i);
        if (section.characteristics & PE_SECTION_EXECUTE) {
            scan_section(index, image, section);
        }
    }
    vector_sort(&index->branches, compare_branches);
    index->is_read = true;
}

size_t caller_index_find(CallerIndex *index, const PeImage *image, uint32_t target,
                         const DirectBranch **first) {
    if (!index->is_read) {
        read_index(index, image);
    }
    size_t low = 0;
    for (size_t high = index->branches.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->branches.items[middle].target < target) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t end = low;
    while (end < index->branches.count && index->branches.items[end].target == target) {
        end++;
    }
    *first = end > low ? &index->branches.items[low] : NULL;
    return end - low;
}

void caller_index_free(CallerIndex *index) {
    vector_free(&index->branches);
}
