#include "probes/x64/thunk.h"

#include "base/memory.h"
#include "probes/x64/emit.h"

enum { HOME_SLOTS = 4, HOME_SIZE = 0x20, UNWIND_HANDLER_FLAG = 2, UNWIND_ALLOCATE_LARGE = 1 };
enum { PLAIN_PROLOG_SIZE = 7, CAREFUL_PROLOG_SIZE = 8 };

/* A careful thunk's frame, upwards: the home slots, the stack arguments or the rest of a Forwarding, the
 * saved rax, the saved flags, and for a leaf the red zone that System V code would expect. */
enum { KEPT_ALIGNMENT = 64, SAVED_SIZE = 16, RED_ZONE = 128 };

static uint32_t saved_rax_offset(const ThunkNeeds *needs) {
    return needs->forwards ? sizeof(Forwarding) : HOME_SIZE + needs->stack_slots * 8;
}

uint16_t thunk_frame_size(const ThunkNeeds *needs) {
    /* With the return address that the call adds, the frame must leave the stack aligned as it was. */
    if (!needs->is_careful) {
        return (uint16_t)(HOME_SIZE + (needs->stack_slots | 1) * 8);
    }
    uint32_t size = saved_rax_offset(needs) + SAVED_SIZE +
                    (needs->only_counts ? WATCH_SKIPPED_BYTES
                     : needs->is_leaf   ? RED_ZONE
                                        : 0);
    return (uint16_t)(ALIGN_UP(size + 8, KEPT_ALIGNMENT) - 8);
}

static void emit_agent_call(Text *block, uint32_t site, uint32_t pointer) {
    text_append(block, STR("\x48\x89\x04\x24"));     /* mov [rsp], rax */
    emit_relative(block, STR("\x48\x8D\x05"), site); /* lea rax, [site] */
    emit_relative(block, STR("\xFF\x15"), pointer);  /* call [pointer] */
}

static void emit_enter(Text *block, const ThunkLinks *links) {
    emit_agent_call(block, links->site, links->enter_pointer);
    text_append(block, STR("\x0F\xAE\xE8")); /* lfence */
}

static size_t emit_plain(Text *block, const ThunkLinks *links, uint16_t frame_size) {
    emit_with_number(block, STR("\x48\x81\xEC"), frame_size); /* sub rsp, FRAME */
    emit_enter(block, links);
    text_append(block, STR("\x74\x1E"));                       /* jz pass */
    size_t returned = emit_forward_branch(block, STR("\xE8")); /* call relocated */
    emit_agent_call(block, links->site, links->leave_pointer);
    emit_with_number(block, STR("\x48\x81\xC4"), frame_size); /* add rsp, FRAME */
    text_append(block, STR("\xC3"));                          /* ret */
    emit_with_number(block, STR("\x48\x81\xC4"), frame_size); /* pass: add rsp, FRAME */
    land(block, returned);
    return returned;
}

#define LOAD_RAX STR("\x48\x8B\x84\x24")  /* mov rax, [rsp + number] */
#define STORE_RAX STR("\x48\x89\x84\x24") /* mov [rsp + number], rax */
#define MOVE_RSP STR("\x48\x8D\xA4\x24")  /* lea rsp, [rsp + number] */

/* POPF would take several times as long as the whole thunk. */
static void emit_save(Text *block, uint32_t saved) {
    emit_with_number(block, STORE_RAX, saved);
    text_append(block, STR("\x9F\x0F\x90\xC0"));                 /* lahf; seto al */
    emit_with_number(block, STR("\x66\x89\x84\x24"), saved + 8); /* mov [rsp + number], ax */
}

static void emit_restore(Text *block, uint32_t saved) {
    emit_with_number(block, STR("\x0F\xB7\x84\x24"), saved + 8); /* movzx eax, word [rsp + number] */
    text_append(block, STR("\x04\x7F\x9E")); /* add al, 127, which overflows if al is 1; sahf */
    emit_with_number(block, LOAD_RAX, saved);
}

static void emit_home_copies(Text *block, unsigned slots, uint32_t from, uint32_t to) {
    for (unsigned i = 0; i < HOME_SLOTS; i++) {
        if (slots >> i & 1) {
            emit_with_number(block, LOAD_RAX, from + 8 * i);
            emit_with_number(block, STORE_RAX, to + 8 * i);
        }
    }
}

static size_t emit_careful(Text *block, const ThunkLinks *links, const ThunkNeeds *needs) {
    uint32_t frame_size = thunk_frame_size(needs), saved = saved_rax_offset(needs);
    emit_with_number(block, MOVE_RSP, -frame_size);
    emit_save(block, saved);
    emit_with_number(block, LOAD_RAX, saved);
    emit_enter(block, links);
    size_t passed = emit_forward_branch(block, STR("\x0F\x84")); /* jz pass */
    emit_home_copies(block, needs->forwards ? 0 : needs->home_used, frame_size + 8, 0);
    emit_restore(block, saved);
    if (needs->forwards) {
        emit_with_number(block, STR("\xFF\x94\x24"),
                         offsetof(Forwarding, forwarder)); /* call [rsp + number] */
    } else {
        emit_forward_branch(block, STR("\xE8")); /* call relocated */
    }
    size_t returned = block->size;
    emit_save(block, saved);
    emit_home_copies(block, needs->forwards ? 0 : needs->home_written, 0, frame_size + 8);
    emit_with_number(block, LOAD_RAX, saved);
    emit_agent_call(block, links->site, links->leave_pointer);
    emit_restore(block, saved);
    emit_with_number(block, MOVE_RSP, frame_size);
    text_append(block, STR("\xC3")); /* ret */
    land(block, passed);
    emit_restore(block, saved);
    emit_with_number(block, MOVE_RSP, frame_size);
    if (!needs->forwards) {
        land(block, returned);
    }
    return returned;
}

static void emit_counting(Text *block, const ThunkLinks *links, const ThunkNeeds *needs) {
    uint32_t frame_size = thunk_frame_size(needs), saved = saved_rax_offset(needs);
    if (!needs->is_careful) {
        emit_with_number(block, STR("\x48\x81\xEC"), frame_size); /* sub rsp, FRAME */
        emit_agent_call(block, links->site, links->count_pointer);
        emit_with_number(block, STR("\x48\x81\xC4"), frame_size); /* add rsp, FRAME */
        return;
    }
    emit_with_number(block, MOVE_RSP, -frame_size);
    emit_save(block, saved);
    emit_agent_call(block, links->site, links->count_pointer);
    emit_restore(block, saved);
    emit_with_number(block, MOVE_RSP, frame_size);
}

size_t thunk_emit(Text *block, const ThunkLinks *links, const ThunkNeeds *needs) {
    if (needs->only_counts) {
        emit_counting(block, links, needs);
        return 0;
    }
    return needs->is_careful ? emit_careful(block, links, needs)
                             : emit_plain(block, links, thunk_frame_size(needs));
}

void thunk_emit_unwind(Text *block, const ThunkLinks *links, const ThunkNeeds *needs) {
    uint8_t prolog_size = needs->is_careful ? CAREFUL_PROLOG_SIZE : PLAIN_PROLOG_SIZE;
    struct {
        uint8_t version_and_flags, prolog_size, slot_count, frame_register;
        uint8_t after_offset, operation;
        uint16_t frame_eighths;
        uint32_t handler;
    } info = {1 | UNWIND_HANDLER_FLAG << 3, prolog_size,          2, 0, prolog_size, UNWIND_ALLOCATE_LARGE,
              thunk_frame_size(needs) / 8,  links->unwind_handler};
    text_bytes(block, &info, sizeof info);
}

void thunk_emit_jump(Text *block, uint32_t pointer) {
    emit_relative(block, STR("\xFF\x25"), pointer);
}
