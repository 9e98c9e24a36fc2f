/* `processes`: which there were, each under the one that started it; or summed by program. */
#include "report/analysis/process_tree.h"
#include "report/views/grouping.h"
#include "report/views/inventory/usage.h"

enum { DEEPEST_INDENT = 60 };

/* Nodes are named by their place. Node 0 is above all processes, so 0 also stands for "none". */
typedef struct {
    uint64_t id;
    uint32_t parent, first_child, next_sibling;
    int64_t cpu_ns, family_ns; /* the second with all of its descendants that pass the filters */
    bool is_listed, is_shown;
} Node;

typedef VECTOR(Node) Nodes;

static Nodes load_nodes(Report *report, const Usage *usage) {
    Nodes nodes = {0};
    IntMap kept = inventory_processes(report), places = {0}, parents = process_parents(report->trace);
    vector_push(&nodes, (Node){0});
    for (Cursor row = trace_select(report->trace, "SELECT id, %s FROM t_process",
                                   lives_in_range(report, "start_ns", "end_ns"));
         cursor_next(&row);) {
        uint64_t id = (uint64_t)cursor_integer(&row, 0);
        bool is_listed =
            cursor_integer(&row, 1) && int_map_find(&kept, id) && inventory_lists(report, usage, id);
        int64_t cpu_ns = is_listed ? (int64_t)int_map_get(&usage->cpu_ns, id) : 0;
        *int_map_slot(&places, id) = nodes.count;
        vector_push(&nodes, (Node){.id = id, .cpu_ns = cpu_ns, .family_ns = cpu_ns, .is_listed = is_listed});
    }
    for (size_t i = 1; i < nodes.count; i++) {
        const uint64_t *parent = int_map_find(&parents, nodes.items[i].id);
        nodes.items[i].parent = parent ? (uint32_t)int_map_get(&places, *parent) : 0;
    }
    int_map_free(&kept);
    int_map_free(&places);
    int_map_free(&parents);
    return nodes;
}

static int compare_own_time(const void *left, const void *right) {
    const Node *a = *(const Node *const *)left, *b = *(const Node *const *)right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a, b);
}

static int compare_family_time(const void *left, const void *right) {
    const Node *a = *(const Node *const *)left, *b = *(const Node *const *)right;
    return a->family_ns != b->family_ns ? COMPARE(b->family_ns, a->family_ns) : COMPARE(a, b);
}

/* Each node after its parent. */
static Node **parents_first(Report *report, const Nodes *nodes) {
    Node **order = ARENA_ARRAY(&report->arena, Node *, nodes->count);
    bool *is_placed = ARENA_ARRAY(&report->arena, bool, nodes->count);
    size_t count = 0;
    for (uint32_t i = 1; i < nodes->count; i++) {
        size_t first = count;
        for (uint32_t at = i; at && !is_placed[at]; at = nodes->items[at].parent) {
            count++;
        }
        for (size_t place = count, at = i; place > first; at = nodes->items[at].parent) {
            is_placed[at] = true;
            order[--place] = &nodes->items[at];
        }
    }
    return order;
}

/* The limit keeps the busiest, wherever they are in the tree. Each then hangs from its nearest ancestor that
 * is shown, with the busiest family first. Gives how many pass the filters. */
static size_t link_shown(Report *report, Nodes *nodes) {
    Node **order = parents_first(report, nodes);
    size_t count = nodes->count - 1, listed = 0;
    for (size_t i = count; i-- > 0;) {
        nodes->items[order[i]->parent].family_ns += order[i]->family_ns;
    }
    Node **ranked = arena_copy(&report->arena, (void *)order, nodes->count * sizeof *order);
    qsort((void *)ranked, count, sizeof *ranked, compare_own_time);
    for (size_t i = 0; i < count; i++) {
        ranked[i]->is_shown = ranked[i]->is_listed && (!report->limit || listed < report->limit);
        listed += ranked[i]->is_listed;
    }
    for (size_t i = 0; i < count; i++) {
        const Node *parent = &nodes->items[order[i]->parent];
        order[i]->parent = parent->is_shown ? order[i]->parent : parent->parent;
    }
    qsort((void *)ranked, count, sizeof *ranked, compare_family_time);
    for (size_t i = count; i-- > 0;) {
        if (ranked[i]->is_shown) {
            Node *parent = &nodes->items[ranked[i]->parent];
            ranked[i]->next_sibling = parent->first_child;
            parent->first_child = (uint32_t)(ranked[i] - nodes->items);
        }
    }
    return listed;
}

static void add_columns(Table *table) {
    table_column(table, "family_cpu_ns", NULL, COLUMN_NS);
    table_column(table, "pid", "PID", COLUMN_PLAIN);
    table_column(table, "parent_pid", "Parent", COLUMN_PLAIN);
    table_column(table, "start_ns", "Start", COLUMN_NS);
    table_column(table, "end_ns", "End", COLUMN_NS);
    table_column(table, "exit_code", "Exit", COLUMN_PLAIN);
    table_column(table, "process", NULL, COLUMN_PLAIN);
    table_column(table, "path", NULL, COLUMN_PLAIN);
    table_column(table, "", "Process", COLUMN_PLAIN);
    table_column(table, "command_line", "Command line", COLUMN_PLAIN);
    table_column(table, "depth", NULL, COLUMN_COUNT);
}

static void add_row(Report *report, const Usage *usage, const Node *node, const Cursor *row, Str lines,
                    int64_t depth) {
    enum { NAME = 5, PATH, COMMAND_LINE };
    Table *table = report->table;
    table_usage(table, usage, node->id);
    table_known(table, usage->has_samples, node->family_ns);
    for (int column = 0; column <= PATH; column++) {
        table_cursor_cell(table, row, column);
    }
    const char *name = cursor_text(row, NAME);
    table_text(table, arena_printf(&report->arena, "%.*s%s%s", STR_ARG(lines), depth ? "+-" : "",
                                   name ? name : "-"));
    table_cursor_cell(table, row, COMMAND_LINE);
    table_integer(table, depth);
    if (node->family_ns > node->cpu_ns) {
        table_heading(table, "family_cpu_ns", "With children");
    }
}

/* Rows that will be sorted or filtered are not indented. */
static void add_rows(Report *report, const Usage *usage, const Nodes *tree, bool is_tree) {
    const Node *nodes = tree->items;
    Cursor row =
        trace_select(report->trace, "SELECT pid, parent_pid, start_ns, end_ns, exit_code, name, path, "
                                    "command_line FROM t_process WHERE id = ?");
    Text lines = {0};
    size_t depth = 0;
    for (uint32_t at = nodes->first_child; at && cursor_find(&row, (int64_t)nodes[at].id);) {
        text_truncate(&lines, MIN(lines.size, depth ? 2 * (depth - 1) : 0));
        add_row(report, usage, &nodes[at], &row, is_tree ? text_str(&lines) : STR(""),
                is_tree ? (int64_t)depth : 0);
        text_add(&lines, !depth || lines.size >= DEEPEST_INDENT ? "" : nodes[at].next_sibling ? "| " : "  ");
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            depth++;
            continue;
        }
        for (; depth && !nodes[at].next_sibling; depth--) {
            at = nodes[at].parent;
        }
        at = nodes[at].next_sibling;
    }
    cursor_close(&row);
    text_free(&lines);
}

static void show_tree(Report *report, Usage *usage, Nodes *nodes) {
    bool is_tree = !report->request->sort && !report->request->where.count && !report->scope->group;
    size_t listed = link_shown(report, nodes);
    add_columns(report->table);
    add_rows(report, usage, nodes, is_tree);
    table_omit(report->table, listed - table_row_count(report->table));
    report_title(report, "Processes (%zu)%s", listed, is_tree ? ", each under the one that started it" : "");
    if (table_row_count(report->table) < listed && usage->has_samples) {
        table_title(report->table, "These are the busiest, so a parent may be missing; --limit 0 shows all.");
    }
    usage_free(usage);
}

/* A program's times are summed under the id of its first process. */
static bool show_programs(Report *report, Usage *usage, const Nodes *nodes) {
    StrMap firsts = {0};
    IntMap counts = {0};
    for (const Node *node = nodes->items + 1; node < nodes->items + nodes->count; node++) {
        if (node->is_listed) {
            StrMapEntry *first = str_map_slot(
                &firsts, str_from(catalog_process(report->scope->catalog, (int64_t)node->id)->name));
            if (first->value) {
                usage_add(usage, first->value, node->id);
            }
            first->value = first->value ? first->value : node->id;
            ++*int_map_slot(&counts, first->value);
        }
    }
    table_column(report->table, "processes", "Processes", COLUMN_COUNT);
    table_column(report->table, "program", "Program", COLUMN_PLAIN);
    for (const Node *node = nodes->items + 1; node < nodes->items + nodes->count; node++) {
        if (int_map_find(&counts, node->id)) {
            table_usage(report->table, usage, node->id);
            table_integer(report->table, (int64_t)int_map_get(&counts, node->id));
            table_text(report->table, catalog_process(report->scope->catalog, (int64_t)node->id)->name);
        }
    }
    str_map_free(&firsts);
    int_map_free(&counts);
    return inventory_finish(report, usage, "Programs");
}

bool view_processes(Report *report) {
    enum { PROCESS, PROGRAM };
    GroupKeys keys;
    if (!report_group_keys(report, (const char *const[]){"process", "program", NULL}, &keys)) {
        return false;
    }
    Usage usage = inventory_start(report, OF_PROCESS);
    Nodes nodes = load_nodes(report, &usage);
    bool done = true;
    if (group_keys_have(&keys, PROCESS)) {
        show_tree(report, &usage, &nodes);
    } else {
        done = show_programs(report, &usage, &nodes);
    }
    vector_free(&nodes);
    report_next_in_scope(report, "threads", NO_FLAGS);
    return done;
}
