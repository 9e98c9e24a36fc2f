#include "report/analysis/interpreter/folding.h"

#include "symbols/interpreter/find.h"
#include "trace/store/interpreted.h"

typedef enum { ROLE_OTHER = 1, ROLE_INTERPRETED, ROLE_FOLDED, ROLE_PROBED, ROLE_ASKED_FOR } Role;

static bool is_probed(InterpreterFolding *folding, const CatalogFunction *function) {
    if (!folding->knows_probes) {
        folding->knows_probes = true;
        for (Cursor row = trace_select(folding->scope->trace, "SELECT module, function FROM t_probe");
             cursor_next(&row);) {
            if (interpreter_owns_module(cursor_text(&row, 0))) {
                str_map_slot(&folding->probed, cursor_str(&row, 1));
            }
        }
    }
    return str_map_find(&folding->probed, str_from(function->probed_as)) != NULL;
}

static Role find_role(InterpreterFolding *folding, const CatalogFunction *function) {
    const Filters *filters = folding->scope->filters;
    if (!function->module || !interpreter_owns_module(function->module->name)) {
        return function->module && strcmp(function->module->symbols, TRACE_INTERPRETED_SYMBOLS) == 0
                   ? ROLE_INTERPRETED
                   : ROLE_OTHER;
    }
    if ((filters->functions.count || filters->modules.count) &&
        scope_keeps_function(folding->scope, function)) {
        return ROLE_ASKED_FOR;
    }
    return is_probed(folding, function) ? ROLE_PROBED : ROLE_FOLDED;
}

static Role role_of(InterpreterFolding *folding, const CatalogFrame *frame) {
    uint64_t *role = int_map_slot(&folding->roles, frame->function->index);
    *role = *role ? *role : find_role(folding, frame->function);
    return (Role)*role;
}

uint32_t interpreter_frames_fold(void *folding, const CatalogFrame **frames, uint32_t depth) {
    unsigned roles = 0;
    for (uint32_t i = 0; i < depth; i++) {
        roles |= 1u << role_of(folding, frames[i]);
    }
    if (!(roles & 1u << ROLE_INTERPRETED) || roles & 1u << ROLE_ASKED_FOR) {
        return depth;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < depth; i++) {
        if (role_of(folding, frames[i]) != ROLE_FOLDED) {
            frames[kept++] = frames[i];
        }
    }
    return kept;
}

void interpreter_folding_free(InterpreterFolding *folding) {
    int_map_free(&folding->roles);
    str_map_free(&folding->probed);
}
