#include "probes/x64/go.h"

/* `cmp rsp, [g + 16]`, or with r12 for a large frame. The runtime's own functions have their limit at 24. */
static bool compares_with_stack_limit(const CodeImage *image, const Instruction *instruction) {
    const uint8_t *bytes = image->bytes.data + instruction->rva;
    return instruction->info.length == 4 && (bytes[0] & 0xF8) == 0x48 && bytes[1] == 0x3B &&
           (bytes[2] & 0xF8) == 0x60 && (bytes[3] == 16 || bytes[3] == 24) &&
           (!(bytes[0] & 4) || (bytes[0] == 0x4D && bytes[2] == 0x66));
}

/* A function begins by checking for room on its stack, and starts over after growing it or being preempted.
 * Only what comes after that check runs once in each call. */
static uint32_t past_stack_check(const CodeImage *image, uint32_t entry) {
    enum { LONGEST_CHECK = 7 };
    Instruction instruction;
    bool has_compared = false;
    uint32_t rva = entry;
    for (int i = 0; i < LONGEST_CHECK && image_decode(image, rva, &instruction); i++) {
        rva += instruction.info.length;
        if (has_compared && instruction.info.mnemonic == ZYDIS_MNEMONIC_JBE) {
            return rva;
        }
        if (instruction.info.meta.category == ZYDIS_CATEGORY_RET ||
            instruction.info.meta.category == ZYDIS_CATEGORY_UNCOND_BR) {
            break;
        }
        has_compared = compares_with_stack_limit(image, &instruction);
    }
    return entry;
}

static bool may_start_over(const Walk *walk) {
    bool jumps_to_entry = false;
    for (size_t i = 0; i < walk->branches.count; i++) {
        jumps_to_entry |= walk->branches.items[i].target == walk->entry;
    }
    for (size_t i = 0; i < walk->tail_calls.count; i++) {
        jumps_to_entry |= walk->tail_calls.items[i] == walk->entry;
    }
    return jumps_to_entry && walk->calls.count;
}

const char *go_site_choose(SiteChooser *chooser, const CodeImage *image, Walk *walk, uint32_t entry,
                           PatchSite *site, uint32_t *skipped) {
    *skipped = past_stack_check(image, entry) - entry;
    walk_function(walk, image, entry + *skipped);
    if (!*skipped && may_start_over(walk)) {
        return "it is Go code that can start over within one call, which would then count twice";
    }
    const char *reason = site_choose(chooser, image, walk, site);
    for (size_t i = 0; !reason && i < site->step_count; i++) {
        if (site->steps[i].flags & STEP_CALLS) {
            reason = "it is Go code that begins with a call, which cannot be moved";
        }
    }
    return reason;
}
