/* Finds the rule for a type. A rule applies if its name matches and its formulas compile, so each is compiled
 * once on trial, which also tells the types of the items and parts. */
#include "probes/compile/formula.h"
#include "probes/compile/natvis.h"
#include "symbols/types/notes.h"

enum { MOST_VISITS = 256, DEEPEST_BINDING = 32 };

typedef struct {
    Compiler trial;
    Error error;
    Arena *arena;
    Container *container;
    Text problem;
} Binding;

static const Container no_container;

static bool parse(Binding *binding, const char *text, Formula *formula) {
    return formula_parse(binding->arena, text, formula, &binding->error);
}

/* Leaves only this formula's code in the trial compiler. */
static bool try_formula(Binding *binding, Formula formula, TypeId self, Operand *result) {
    compiler_rewind(&binding->trial, (CompilerMark){0});
    FormulaScope scope = {binding->container, {OPERAND_MEMORY, .type = self}, .index_slot = 1};
    return compile_formula(&binding->trial, scope, formula, 2, result);
}

/* The field that the formula just tried names, if it takes no more than an offset to find it. */
static TypeMember plain_field(const Binding *binding, Operand result) {
    bool is_plain = result.kind == OPERAND_MEMORY && binding->trial.code[HALF_ENTER].count == 1;
    return is_plain && !result.bit_size ? (TypeMember){.type = result.type, .offset = (int64_t)result.value}
                                        : (TypeMember){0};
}

static bool bind_formula(Binding *binding, const char *text, TypeId self, Formula *formula, Operand *result) {
    if (!text) {
        return error_set(&binding->error, "an element that it needs is missing");
    }
    return parse(binding, text, formula) && try_formula(binding, *formula, self, result);
}

/* `field` may be NULL. */
static bool bind_number(Binding *binding, const char *text, Formula *formula, TypeMember *field, Type *type) {
    Operand result = {0};
    if (!bind_formula(binding, text, binding->container->self.type, formula, &result)) {
        return false;
    }
    if (field) {
        *field = plain_field(binding, result);
    }
    bool is_number = formula_number(&binding->trial, *formula, &result, 2);
    *type = operand_type(&binding->trial, result);
    return is_number;
}

static bool bind_optional_number(Binding *binding, const char *text, Formula *formula, TypeMember *field) {
    Type ignored;
    return !text || bind_number(binding, text, formula, field, &ignored);
}

static bool bind_first(Binding *binding, TypeId *target) {
    Container *container = binding->container;
    Type type = {0};
    if (!bind_number(binding, container->rule->first, &container->first, &container->first_field, &type)) {
        return false;
    }
    *target = type.target;
    return type.kind == TYPE_POINTER ||
           error_set(&binding->error, "`%s` is no pointer", container->first.text);
}

static bool bind_link(Binding *binding, const char *text, uint32_t *offset) {
    Formula formula;
    Operand result = {0};
    if (!bind_formula(binding, text, binding->container->node_type, &formula, &result)) {
        return false;
    }
    TypeMember field = plain_field(binding, result);
    *offset = (uint32_t)field.offset;
    return type_get(binding->trial.types, field.type).kind == TYPE_POINTER ||
           error_set(&binding->error, "`%s` is not simply a pointer in a node", text);
}

static bool is_computed(Operand value) {
    return value.kind != OPERAND_MEMORY || value.bit_size;
}

static bool bind_item(Binding *binding, TypeId self) {
    Container *container = binding->container;
    Operand item = {0};
    bool bound = bind_formula(binding, container->rule->item, self, &container->item, &item);
    container->item_type = item.type;
    container->item_is_computed = is_computed(item);
    return bound;
}

static bool bind_sequence(Binding *binding) {
    Container *container = binding->container;
    const ContainerRule *rule = container->rule;
    container->walk = rule->left   ? WALK_TREE
                      : rule->next ? WALK_LIST
                      : rule->item ? WALK_INDEXED
                                   : WALK_ARRAY;
    if (container->walk == WALK_INDEXED) {
        return bind_item(binding, container->self.type);
    }
    if (container->walk == WALK_ARRAY) {
        return bind_first(binding, &container->item_type) &&
               (type_get(binding->trial.types, container->item_type).size ||
                error_set(&binding->error, "the size of what `%s` points to is not known", rule->first));
    }
    return bind_first(binding, &container->node_type) &&
           bind_link(binding, rule->next, &container->next_offset) &&
           (!rule->left || bind_link(binding, rule->left, &container->left_offset)) &&
           bind_item(binding, container->node_type);
}

static bool bind_string(Binding *binding) {
    Container *container = binding->container;
    if (!bind_first(binding, &container->item_type)) {
        return false;
    }
    uint64_t width = type_get(binding->trial.types, container->item_type).size;
    return width == 1 || width == 2 || error_set(&binding->error, "its characters are not of 8 or 16 bits");
}

typedef struct {
    TypeTable *types;
    const char *name;
    unsigned visits;
    FieldList found;
} FieldSearch;

static void collect_fields(FieldSearch *search, TypeMember record) {
    Type type = type_get(search->types, record.type);
    for (uint32_t i = 0; type_is_record(type) && i < type.member_count && ++search->visits <= MOST_VISITS;
         i++) {
        TypeMember member = type_member(search->types, record.type, i);
        member.offset += record.offset;
        if (member.kind == MEMBER_FIELD &&
            !strcmp(type_table_name(search->types, member.name), search->name)) {
            vector_push(&search->found, member);
        } else if (member.kind <= MEMBER_BASE) {
            collect_fields(search, member);
        }
    }
}

/* A unique_ptr's deleter can have the same name as its pointer, and be a function's address. */
static bool bind_library_pointer(Binding *binding) {
    Container *container = binding->container;
    FieldSearch search = {binding->trial.types, .name = container->rule->first};
    collect_fields(&search, container->self);
    for (size_t i = 0; i < search.found.count; i++) {
        TypeMember field = compressed_first(search.types, search.found.items[i]);
        Type type = type_get(search.types, field.type);
        if (type.kind == TYPE_POINTER && type_get(search.types, type.target).kind != TYPE_FUNCTION) {
            container->first_field = field;
            container->item_type = type.target;
        }
    }
    vector_free(&search.found);
    return container->first_field.type;
}

static bool bind_pointer(Binding *binding) {
    Container *container = binding->container;
    if (!container->rule->origin) {
        return bind_library_pointer(binding);
    }
    return bind_first(binding, &container->item_type) &&
           (type_get(binding->trial.types, container->first_field.type).kind == TYPE_POINTER ||
            error_set(&binding->error, "`%s` is not simply a field", container->first.text));
}

static ContainerPart *new_numbered_parts(Binding *binding) {
    Container *container = binding->container;
    ContainerPart *parts = ARENA_ARRAY(binding->arena, ContainerPart, container->argument_count);
    for (size_t i = 0; i < container->argument_count; i++) {
        parts[i].name = arena_printf(binding->arena, "%zu", i);
    }
    container->parts = parts;
    container->part_count = container->argument_count;
    return parts;
}

/* A part of an empty class may have no field. Positions would then be wrong, so the rule does not apply. */
static bool bind_tuple(Binding *binding) {
    const ContainerRule *rule = binding->container->rule;
    FieldSearch search = {binding->trial.types, .name = rule->item};
    collect_fields(&search, binding->container->self);
    ContainerPart *parts = new_numbered_parts(binding);
    size_t count = search.found.count;
    bool is_whole = count == binding->container->part_count;
    for (size_t i = 0; is_whole && i < count; i++) {
        parts[i].member = search.found.items[rule->last_part_first ? count - 1 - i : i];
        Type type = type_get(search.types, parts[i].member.type);
        parts[i].type = type.flags & TYPE_REFERENCE ? type.target : parts[i].member.type;
    }
    vector_free(&search.found);
    return is_whole;
}

static bool bind_variant(Binding *binding) {
    Container *container = binding->container;
    Operand storage = {0};
    if (!bind_formula(binding, container->rule->first, container->self.type, &container->first, &storage)) {
        return false;
    }
    ContainerPart *parts = new_numbered_parts(binding);
    for (size_t i = 0; i < container->part_count; i++) {
        parts[i].type = parts[i].member.type =
            formula_type(binding->trial.types, container, container->arguments[i]);
        parts[i].member.offset = (int64_t)storage.value;
        parse(binding, arena_printf(binding->arena, "%s == %zu", container->rule->count, i),
              &parts[i].condition);
    }
    return true;
}

static bool bind_part(Binding *binding, RulePart rule, ContainerPart *part) {
    Operand value = {0};
    *part = (ContainerPart){.name = rule.name};
    if (!bind_optional_number(binding, rule.condition, &part->condition, NULL) ||
        !bind_formula(binding, rule.value, binding->container->self.type, &part->value, &value)) {
        return false;
    }
    part->member = plain_field(binding, value);
    part->value = part->member.type ? (Formula){0} : part->value;
    part->type = value.kind == OPERAND_COUNTED ? TYPE_ID_NONE : value.type;
    part->is_computed = is_computed(value);
    return value.kind != OPERAND_LITERAL || error_set(&binding->error, "`%s` is only text", rule.value);
}

static void note_problem(Binding *binding, const char *what) {
    Str message = str_from(binding->error.message);
    text_printf(&binding->problem, "%s%s (", binding->problem.size ? ", " : "", what);
    text_append(&binding->problem, str_next(&message, '\n'));
    text_char(&binding->problem, ')');
}

static void bind_parts(Binding *binding) {
    Container *container = binding->container;
    const ContainerRule *rule = container->rule;
    ContainerPart *parts = ARENA_ARRAY(binding->arena, ContainerPart, rule->part_count);
    container->parts = parts;
    for (size_t i = 0; i < rule->part_count; i++) {
        if (bind_part(binding, rule->parts[i], &parts[container->part_count])) {
            container->part_count++;
        } else {
            note_problem(binding, arena_printf(binding->arena, "the item `%s`", rule->parts[i].name));
        }
    }
}

static bool bind_display(Binding *binding, const char *text, ContainerDisplay *display) {
    VECTOR(ContainerPart) pieces = {0};
    bool bound = true;
    for (RulePart piece = {.value = ""}; bound && piece.value;) {
        bound = natvis_next_piece(binding->arena, &text, &piece, &binding->error);
        vector_push(&pieces, (ContainerPart){.name = piece.name});
        bound = bound && (!piece.value || bind_part(binding, piece, vector_last(&pieces)));
    }
    *display = (ContainerDisplay){
        arena_copy(binding->arena, pieces.items, pieces.count * sizeof *pieces.items), pieces.count};
    vector_free(&pieces);
    return bound;
}

static void bind_displays(Binding *binding) {
    Container *container = binding->container;
    const ContainerRule *rule = container->rule;
    ContainerDisplay *displays = ARENA_ARRAY(binding->arena, ContainerDisplay, rule->display_count);
    const char *choice = NULL;
    bool bound = true;
    for (size_t i = rule->display_count; bound && i-- > 0;) {
        bound = bind_display(binding, rule->displays[i].value, &displays[i]);
        choice = natvis_choose(binding->arena, rule->displays[i].condition,
                               arena_printf(binding->arena, "%zu", i), choice);
    }
    if (bound && bind_optional_number(binding, choice, &container->chosen_display, NULL)) {
        container->displays = displays;
        container->display_count = rule->display_count;
    } else {
        note_problem(binding, "DisplayString");
    }
}

static bool bind_rule(Binding *binding) {
    Container *container = binding->container;
    const ContainerRule *rule = container->rule;
    bind_parts(binding);
    bind_displays(binding);
    if (!bind_optional_number(binding, rule->count, &container->count, NULL) ||
        !bind_optional_number(binding, rule->end, &container->end, &container->end_field)) {
        return false;
    }
    switch (rule->kind) {
    case CONTAINER_STRING:
        return bind_string(binding);
    case CONTAINER_POINTER:
        return bind_pointer(binding);
    case CONTAINER_SEQUENCE:
        return bind_sequence(binding);
    case CONTAINER_VARIANT:
        return bind_variant(binding);
    case CONTAINER_TUPLE:
        return bind_tuple(binding);
    default:
        container->kind = container->part_count || container->display_count ? rule->kind : CONTAINER_NONE;
        return container->kind || rule->origin;
    }
}

/* A type that only wraps a container, as a path does its string, is that container. */
static void unwrap(TypeTable *types, Container *container) {
    if (container->kind != CONTAINER_VALUE || container->parts->value.root ||
        container->parts->condition.root) {
        return;
    }
    TypeMember member = container->parts->member;
    const Container *inner = container_of(types, member.type);
    if (inner->kind) {
        *container = *inner;
        container->self.offset += member.offset;
        container->first_field.offset += member.offset;
        container->end_field.offset += member.offset;
    }
}

/* `container` keeps the problem of a .natvis rule that matches but does not apply. */
static bool apply_rule(TypeTable *types, TypeId id, const ContainerRule *rule, Container *container) {
    const char *name = type_table_name(types, type_get(types, id).name);
    Str arguments[MOST_TEMPLATE_ARGUMENTS];
    size_t count = 0;
    if (!rule->type) {
        container->problem = rule->problem;
        return false;
    }
    if (!template_matches(rule->type, name, arguments, &count) ||
        (rule->if_only_declared && !(type_get(types, id).flags & TYPE_OPAQUE))) {
        return false;
    }
    Arena *arena = type_table_arena(types);
    Container bound = {rule->kind,
                       rule,
                       {.type = id},
                       arena_copy(arena, arguments, count * sizeof(Str)),
                       .argument_count = count};
    Binding *binding = NEW(Binding);
    *binding = (Binding){{.types = types, .error = &binding->error}, .arena = arena, .container = &bound};
    text_add(&binding->problem, rule->problem ? rule->problem : "");
    bool applies = bind_rule(binding);
    if (applies) {
        unwrap(types, &bound);
        *container = bound;
    } else {
        note_problem(binding, "the rule");
    }
    if (rule->origin && binding->problem.size) {
        container->problem = arena_printf(arena, "%s: for `%s`, Sonde leaves out %s", rule->origin, name,
                                          binding->problem.data);
    }
    binding->trial.types = NULL;
    compiler_free(&binding->trial);
    text_free(&binding->problem);
    free(binding);
    return applies;
}

static bool apply_first(TypeTable *types, TypeId id, const ContainerRule *rules, size_t count,
                        Container *found) {
    for (size_t i = 0; i < count; i++) {
        if (apply_rule(types, id, &rules[i], found)) {
            return true;
        }
    }
    return false;
}

static Container find_container(TypeTable *types, TypeId id) {
    Container found = {0};
    size_t count = 0;
    const ContainerRule *library = library_rules(&count);
    if (apply_first(types, id, library, count, &found)) {
        return found;
    }
    ContainerRuleList embedded = natvis_embedded(types, id);
    if (!apply_first(types, id, natvis_given()->items, natvis_given()->count, &found)) {
        apply_first(types, id, embedded.items, embedded.count, &found);
    }
    return found;
}

const Container *container_of(TypeTable *types, TypeId type) {
    static _Thread_local unsigned depth; /* a damaged PDB can chain any number of wrappers */
    if (!type_is_record(type_get(types, type)) || depth == DEEPEST_BINDING) {
        return &no_container;
    }
    const void **known = type_table_note(types, &no_container, type);
    if (!*known) {
        *known = &no_container; /* what its own formulas see */
        depth++;
        Container found = find_container(types, type);
        depth--;
        *known =
            found.kind || found.problem ? arena_copy(type_table_arena(types), &found, sizeof found) : *known;
    }
    return *known;
}

const ContainerPart *container_part_named(const Container *container, Str name) {
    for (size_t i = 0; i < container->part_count; i++) {
        if (str_equal(str_from(container->parts[i].name), name)) {
            return &container->parts[i];
        }
    }
    return NULL;
}
