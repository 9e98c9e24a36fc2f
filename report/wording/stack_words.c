#include "report/wording/stack_words.h"

#include "base/units.h"
#include "report/analysis/stacks/blame.h"

void append_callers(Text *out, const CatalogStack *stack, const char *callee, size_t most) {
    Callers callers = blamed_callers(stack, callee, most);
    for (size_t i = 0; i < callers.count; i++) {
        text_add(out, i ? " < " : "");
        text_add(out, callers.functions[i]->label);
    }
}

void append_stack(Text *out, const CatalogStack *stack) {
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        text_add(out, depth ? " < " : "");
        text_add(out, stack->frames[depth]->function->label);
    }
    text_add(out, stack->truncated ? " < ..." : "");
}

void table_group_caller(Table *table, Catalog *catalog, const CallGroup *group) {
    Text caller = {0};
    if (group->stack_id) {
        append_callers(&caller, catalog_stack(catalog, group->stack_id), group->probe->function,
                       CALL_GROUP_CALLERS);
    }
    if (group->stack_id && group->stack_calls < group->calls) {
        text_printf(&caller, " (%s of them)", format_count((uint64_t)group->stack_calls).text);
    }
    table_text(table, caller.data);
    text_free(&caller);
}

void table_inlined_columns(Table *table) {
    table_column(table, "inlined", NULL, COLUMN_JSON);
    table_column(table, "", NULL, COLUMN_PLAIN);
}

void table_inlined(Table *table, unsigned frame_kinds) {
    bool is_inlined = frame_kinds & FRAMES_INLINED;
    table_json(table, str_from(is_inlined ? "true" : "false"));
    table_text(table, !is_inlined ? "" : frame_kinds & FRAMES_CALLED ? "partly inlined" : "inlined");
    if (is_inlined) {
        table_heading(table, "", "Note");
    }
}
