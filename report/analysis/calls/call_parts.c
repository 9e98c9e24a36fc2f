#include "report/analysis/calls/call_parts.h"

#include "report/analysis/stacks/blame.h"
#include "report/analysis/stacks/path_tree.h"

static uint64_t key_of(PartKind kind, const char *name) {
    return hash_mix(hash_bytes(name, strlen(name)), kind);
}

const CallPart *call_parts_find(const CallParts *parts, PartKind kind, const char *name) {
    uint64_t place = int_map_get(&parts->places, key_of(kind, name));
    return place ? &parts->parts.items[place - 1] : NULL;
}

static CallPart *add_part(CallParts *parts, PartKind kind, const char *name, int64_t time_ns, int64_t count) {
    uint64_t *place = int_map_slot(&parts->places, key_of(kind, name));
    if (!*place) {
        vector_push(&parts->parts, (CallPart){.kind = kind, .name = arena_cstr(&parts->arena, name)});
        *place = parts->parts.count;
    }
    CallPart *part = &parts->parts.items[*place - 1];
    amount_add(&part->time_ns, time_ns);
    amount_add(&part->count, count);
    return part;
}

static bool is_probed(const CallParts *parts, const CatalogFrame *frame) {
    return catalog_function_is(frame->function, parts->probe->function);
}

/* How many frames lie within the probed function. Where a stack does not show it, for want of symbols
 * or after a tail call, the blamed function stands in as the callee. */
static uint32_t frames_within(const CallParts *parts, const CatalogStack *stack) {
    uint32_t depth = stack->depth;
    while (depth > 0 && !is_probed(parts, stack->frames[depth - 1])) {
        depth--;
    }
    if (depth == 0) {
        return blamed_depth(stack) + 1;
    }
    while (depth > 0 && is_probed(parts, stack->frames[depth - 1])) {
        depth--;
    }
    return depth;
}

static CallChain heaviest_chain(const PathTree *tree, const PathNode *callee) {
    CallChain chain = {0};
    const PathNode *node = callee;
    while (node->first_child && !(node->function->module && node->function->module->is_system)) {
        const PathNode *caller = node;
        node = &tree->nodes.items[node->first_child];
        if (node->inclusive < callee->inclusive / 2 || chain.count == LONGEST_CHAIN) {
            break;
        }
        if (!frame_is_plumbing(caller->frame, node->frame)) {
            chain.is_partial |= chain.count == 0 && node->inclusive < callee->inclusive;
            chain.functions[chain.count++] = node->function;
        }
    }
    return chain;
}

/* A sample stands for a whole interval, which may reach outside a call: `room_ns` is what there is to share.
 */
static int64_t add_profile(CallParts *parts, Scope *scope, PartKind kind, int64_t room_ns) {
    Profile profile = profile_load(scope, kind == PART_CPU ? PROFILE_CPU : PROFILE_WAITS, NULL);
    int64_t weight = profile.weight;
    double scale = weight > room_ns ? (double)room_ns / (double)weight : 1;
    PathTree tree = {0};
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        if (entry->weight == 0) {
            continue;
        }
        uint32_t length = frames_within(parts, entry->stack);
        if (length) {
            path_tree_add(&tree, entry, length - 1, length, false);
        } else {
            add_part(parts, kind, parts->probe->function, (int64_t)((double)entry->weight * scale),
                     entry->count)
                ->is_self = true;
        }
    }
    path_tree_sort(&tree);
    for (uint32_t child = tree.nodes.items[0].first_child; child;
         child = tree.nodes.items[child].next_sibling) {
        const PathNode *callee = &tree.nodes.items[child];
        add_part(parts, kind, callee->function->label, (int64_t)((double)callee->inclusive * scale),
                 callee->count)
            ->chain = heaviest_chain(&tree, callee);
    }
    parts->samples += kind == PART_CPU ? profile.count : 0;
    int64_t used_ns = MIN(weight, room_ns);
    path_tree_free(&tree);
    profile_free(&profile);
    return used_ns;
}

static void add_io(CallParts *parts, Scope *scope, PartKind kind, const char *table) {
    for (Cursor row =
             trace_select(scope->trace,
                          "SELECT coalesce(f.path, '(unknown file)'), total(x.duration_ns), count(*), "
                          "group_concat(DISTINCT x.op) FROM %s x LEFT JOIN t_file f ON f.id = x.file_id "
                          "WHERE in_scope(x.thread_id, x.time_ns, 0) GROUP BY 1",
                          table);
         cursor_next(&row);) {
        const char *operations = arena_str(&parts->arena, cursor_str(&row, 3));
        add_part(parts, kind, cursor_str(&row, 0).data, cursor_amount(&row, 1), cursor_amount(&row, 2))
            ->operations = operations;
    }
}

static void add_children(CallParts *parts, Scope *scope, const ProbeSet *probes) {
    for (KeptCall call = kept_calls_where(scope, probes, "parent_id NOT NULL"); kept_call_next(&call);) {
        if (!int_map_find(&parts->ids, (uint64_t)kept_call_parent(&call))) {
            continue;
        }
        CallPart *part = add_part(parts, PART_CALL, call.probe->function,
                                  weighted(call.duration_ns, call.weight), call.weight);
        if (!part->longest_fields || call.duration_ns > part->longest_ns) {
            part->longest_ns = call.duration_ns;
            part->longest_id = call.id;
            part->longest_fields = arena_str(&parts->arena, kept_call_fields(&call));
        }
    }
}

void call_parts_measure(CallParts *parts, Scope *scope, const ProbeSet *probes) {
    scope_narrow(scope, &parts->spans, false);
    int64_t left_ns = parts->wall_ns - add_profile(parts, scope, PART_WAIT, parts->wall_ns);
    int64_t ready_ns = trace_select_integer(
        scope->trace, "SELECT total(ready_ns) FROM t_wait WHERE in_scope(thread_id, start_ns, 0)");
    ready_ns = amount_within_bounds(ready_ns);
    parts->is_estimated =
        trace_select_integer(scope->trace, "SELECT EXISTS(SELECT 1 FROM t_wait WHERE estimated)");
    if (parts->is_estimated &&
        ready_ns) { /* it comes with the samples, and reaches outside the call as they do */
        double cpu_ns = (double)trace_select_integer(
            scope->trace, "SELECT total(weight_ns) FROM t_sample WHERE in_scope(thread_id, time_ns, 0)");
        ready_ns = MIN(ready_ns,
                       (int64_t)((double)left_ns * (double)ready_ns / ((double)ready_ns + MAX(cpu_ns, 0))));
    }
    ready_ns = MIN(ready_ns, left_ns);
    if (ready_ns) {
        add_part(parts, PART_READY, "", ready_ns, 0);
    }
    left_ns -= ready_ns;
    left_ns -= add_profile(parts, scope, PART_CPU, left_ns);
    if (left_ns) {
        add_part(parts, PART_UNSEEN, "", left_ns, 0);
    }
    add_io(parts, scope, PART_FILE, "t_file_io");
    add_io(parts, scope, PART_DISK, "t_disk_io");
    add_children(parts, scope, probes);
}

void call_parts_free(CallParts *parts) {
    int_map_free(&parts->ids);
    int_map_free(&parts->places);
    vector_free(&parts->spans);
    vector_free(&parts->parts);
    arena_free(&parts->arena);
}
