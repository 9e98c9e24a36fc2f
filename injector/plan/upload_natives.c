/* The machine code of the sites' captures and conditions. Equal programs, as a wildcard makes, share theirs.
 */
#include "injector/plan/builder.h"
#include "probes/x64/native.h"

enum { NATIVE_ALIGNMENT = 16, UNWIND_ROOM = 32 };

size_t natives_room(PlannedSite *const *sites, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sites[i]->actions.count; j++) {
            const ProbeProgram *program = action_program(&sites[i]->actions.items[j]);
            size += program ? (size_t)program->size * NATIVE_GROWTH + NATIVE_ALIGNMENT + UNWIND_ROOM : 0;
        }
    }
    return size;
}

static void emit_native(Builder *builder, const PlannedAction *action) {
    Text *code = &builder->code;
    text_repeat(code, (char)BREAKPOINT, ALIGN_UP(code->size, NATIVE_ALIGNMENT) - code->size);
    size_t begin = code->size;
    StrMapEntry *entry = str_map_slot(&builder->natives, action_bytes(action));
    if (native_emit(code, action_program(action), &(NativeLinks){READ_POINTER, READ_TEXT_POINTER})) {
        entry->value = builder->code_address + begin;
        add_function(builder, begin, code->size, builder->unwind.size);
        native_emit_unwind(&builder->unwind);
    }
}

void emit_natives(Builder *builder, PlannedSite *const *sites, size_t count) {
    size_t begin = builder->code.size;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sites[i]->actions.count; j++) {
            const PlannedAction *action = &sites[i]->actions.items[j];
            if (action_program(action) && !str_map_find(&builder->natives, action_bytes(action))) {
                emit_native(builder, action);
            }
        }
    }
    builder->upload.plan.natives_begin = (uint32_t)begin;
    builder->upload.plan.natives_end = (uint32_t)builder->code.size;
    if (builder->code.size > begin) { /* to a stack it is part of the agent */
        vector_push(&builder->upload.own_code,
                    (SpoolOwnCode){builder->code_address + begin, builder->code_address + builder->code.size,
                                   .kind = OWN_THUNK});
    }
}
