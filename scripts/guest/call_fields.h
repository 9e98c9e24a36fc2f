/* call_fields.h: the members of `call`, which are the same in Lua and in C. */
#ifndef SCRIPTS_GUEST_CALL_FIELDS_H
#define SCRIPTS_GUEST_CALL_FIELDS_H

#include "probes/shared/call_state.h"
#include "scripts/guest/plan.h"

typedef enum {
    FIELD_I64,
    FIELD_U32,
    FIELD_BOOL,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_SAVED,
    FIELD_ARGS,
    FIELD_RESULT
} CallFieldForm;

typedef struct {
    const char *name;
    CallFieldForm form;
    bool only_at_leave;
    Place place;
} CallField;

#define IN_CALL_STATE(member) {PLACE_STATE, false, offsetof(CallState, member), 0}
#define IN_STACK_SLOT(slot) {PLACE_STACK, false, 8 + 8 * (slot), 0}

static const CallField call_fields[] = {
    {"arg0", FIELD_I64, false, IN_CALL_STATE(registers[0])},
    {"arg1", FIELD_I64, false, IN_CALL_STATE(registers[1])},
    {"arg2", FIELD_I64, false, IN_CALL_STATE(registers[2])},
    {"arg3", FIELD_I64, false, IN_CALL_STATE(registers[3])},
    {"arg4", FIELD_I64, false, IN_STACK_SLOT(4)},
    {"arg5", FIELD_I64, false, IN_STACK_SLOT(5)},
    {"arg6", FIELD_I64, false, IN_STACK_SLOT(6)},
    {"arg7", FIELD_I64, false, IN_STACK_SLOT(7)},
    {"arg8", FIELD_I64, false, IN_STACK_SLOT(8)},
    {"arg9", FIELD_I64, false, IN_STACK_SLOT(9)},
    {"arg10", FIELD_I64, false, IN_STACK_SLOT(10)},
    {"arg11", FIELD_I64, false, IN_STACK_SLOT(11)},
    {"arg12", FIELD_I64, false, IN_STACK_SLOT(12)},
    {"arg13", FIELD_I64, false, IN_STACK_SLOT(13)},
    {"arg14", FIELD_I64, false, IN_STACK_SLOT(14)},
    {"arg15", FIELD_I64, false, IN_STACK_SLOT(15)},
    {"return_address", FIELD_I64, false, {PLACE_STACK, false, 0, 0}},
    {"xmm0", FIELD_REAL, false, IN_CALL_STATE(vectors[0])},
    {"xmm1", FIELD_REAL, false, IN_CALL_STATE(vectors[1])},
    {"xmm2", FIELD_REAL, false, IN_CALL_STATE(vectors[2])},
    {"xmm3", FIELD_REAL, false, IN_CALL_STATE(vectors[3])},
    {"args", FIELD_ARGS, false, {PLACE_NOWHERE, false, 0, 0}},
    {"has_types", FIELD_BOOL, false, {PLACE_BINDING, false, offsetof(ScriptBinding, has_signature), 0}},
    {"result", FIELD_RESULT, true, IN_CALL_STATE(result)},
    {"raw_result", FIELD_I64, true, IN_CALL_STATE(result)},
    {"duration", FIELD_I64, true, IN_CALL_STATE(duration_ns)},
    {"unwound", FIELD_BOOL, true, IN_CALL_STATE(unwound)},
    {"last_error", FIELD_U32, false, IN_CALL_STATE(last_error)},
    {"tid", FIELD_U32, false, IN_CALL_STATE(tid)},
    {"name", FIELD_TEXT, false, {PLACE_NAME, false, 0, 0}},
    {"module", FIELD_TEXT, false, {PLACE_MODULE, false, 0, 0}},
    {"saved", FIELD_SAVED, false, {PLACE_SAVED, false, 0, 0}},
};

enum { CALL_FIELD_COUNT = COUNT_OF(call_fields) };

/* Whether it has a meaning only at a function's entry. */
static inline bool call_field_needs_entry(const CallField *field) {
    return field->place.kind == PLACE_STACK ||
           (field->place.kind == PLACE_STATE && field->place.offset < offsetof(CallState, entry_sp));
}

#endif
