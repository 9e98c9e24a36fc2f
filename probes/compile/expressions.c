/* Fields, indexes and casts, and the carrying of values from a call's entry to its return. */
#include "probes/compile/formula.h"
#include "probes/run/arithmetic.h"
#include "symbols/classes.h"

/* The most slots that one step uses above its own: an aggregate of four vectors, or a string. */
enum { WORKING_SLOTS = 10, FIELDS_LISTED = 12 };

static bool no_such_field(Compiler *compiler, const Expression *node, TypeId record,
                          const FieldList *fields) {
    const char *type = type_table_name(compiler->types, type_get(compiler->types, record).name);
    Suggestions near = suggest_for(node->name);
    Text listed = {0};
    for (size_t i = 0; i < fields->count; i++) {
        const char *name = type_table_name(compiler->types, fields->items[i].name);
        suggest_offer(&near, str_from(name));
        if (i <= FIELDS_LISTED) {
            text_printf(&listed, "%s%s", i ? ", " : "; it has ", i < FIELDS_LISTED ? name : "...");
        }
    }
    if (type_get(compiler->types, record).flags & TYPE_OPAQUE) {
        COMPILE_ERROR(
            compiler, node->name,
            "`%s` is only declared in this PDB; cast to it in a module that defines it: (MODULE!%s*)", type,
            type);
    } else if (node->name.data[0] == '#') {
        COMPILE_ERROR(compiler, node->name, "no field `%.*s` in `%s`: it has %zu, counted from #0",
                      STR_ARG(node->name), type, fields->count);
    } else {
        COMPILE_ERROR(compiler, node->name, "no field `%.*s` in `%s`%s", STR_ARG(node->name), type,
                      near.count ? suggest_phrase(&near) : text_cstr(&listed));
    }
    text_free(&listed);
    return false;
}

static bool find_field(Compiler *compiler, const Expression *node, TypeId record, TypeMember *field) {
    if (type_find_field(compiler->types, record, node->name, field)) {
        return true;
    }
    FieldList fields = {0};
    list_fields(compiler->types, record, &fields);
    bool found = node->name.data[0] == '#' && node->integer < fields.count;
    if (found) {
        *field = fields.items[node->integer];
    } else {
        no_such_field(compiler, node, record, &fields);
    }
    vector_free(&fields);
    return found;
}

/* What a container has in place of fields: `size`, a variant's `index`, and parts by name or position. */
static bool find_container_part(Compiler *compiler, const Expression *node, Operand whole, Operand *result) {
    uint8_t slot = result->slot;
    const Container *container = operand_container(compiler, whole);
    const ContainerPart *part = container_part_named(container, node->name);
    bool is_size = str_equal(node->name, STR("size"));
    if (is_size && container->kind == CONTAINER_SEQUENCE) {
        load_sequence(compiler, whole, slot);
    } else if (is_size && container->kind == CONTAINER_STRING && container->count.root) {
        load_text(compiler, whole, slot);
    } else if (container->kind == CONTAINER_VARIANT && str_equal(node->name, STR("index"))) {
        load_container_number(compiler, whole, container->count, slot + 1);
        null_unless_below(compiler, slot + 1, container->part_count);
    } else {
        *result = part ? operand_move(compiler, load_part(compiler, whole, part, slot + 1), slot) : *result;
        return part;
    }
    *result = operand_move(compiler, number_in(slot + 1, TYPE_ID_U64), slot);
    return true;
}

/* The `size` of a pointer to characters, or of an array of them, is the length up to the NUL. */
static bool measure_c_string(Compiler *compiler, const Expression *node, Operand text, Operand *result) {
    Type type = operand_type(compiler, text);
    if (!str_equal(node->name, STR("size")) || (type.kind != TYPE_POINTER && type.kind != TYPE_ARRAY) ||
        type_get(compiler->types, type.target).kind != TYPE_CHAR || !text_width(compiler, text)) {
        return false;
    }
    Instruction measure = load_text(compiler, text, result->slot);
    measure.opcode = OP_TEXT_LENGTH;
    measure.to = result->slot;
    emit(compiler, measure);
    *result = number_in(result->slot, TYPE_ID_U64);
    return true;
}

/* `.` and `->` are one: each follows a pointer if there is one. */
static bool compile_field(Compiler *compiler, const Expression *node, Operand left, Operand *result) {
    enum { MOST_WRAPPERS = 4 };
    uint8_t slot = result->slot;
    if (measure_c_string(compiler, node, left, result)) {
        return true;
    }
    Operand record = left;
    TypeMember field;
    for (int i = 0; i < MOST_WRAPPERS; i++) {
        Type type = operand_type(compiler, record);
        if (type.kind == TYPE_POINTER) {
            record = operand_target(compiler, record, slot);
        } else if (type.kind == TYPE_ARRAY) {
            record = operand_part(record, (TypeMember){.type = type.target});
        }
        if (!type_is_record(operand_type(compiler, record))) {
            return type_error(compiler, node->left, left,
                              "so it has no fields; cast it, as in ((TYPE*)arg0)->field");
        }
        if (type_find_field(compiler->types, record.type, node->name, &field)) {
            break;
        }
        if (find_container_part(compiler, node, record, result)) {
            return true;
        }
        Operand inner = unwrap_pointer(compiler, unwrap_value(compiler, record));
        if (inner.type == record.type) {
            break;
        }
        record = inner;
    }
    if (!find_field(compiler, node, record.type, &field)) {
        return false;
    }
    *result = operand_field(compiler, record, field);
    return true;
}

static bool load_index(Compiler *compiler, const Expression *node, uint8_t slot) {
    Operand index;
    if (!compile_expression(compiler, node, slot, (Hint){0}, &index) ||
        !load_number(compiler, node, &index, slot)) {
        return false;
    }
    convert_number(compiler, index, TYPE_ID_I64);
    return true;
}

/* Tries a map's items in turn, since its comparison and its hash are code that a probe cannot call. The
 * loop ends at the first key that is equal or null, as one past the end is. */
static bool compile_lookup(Compiler *compiler, const Expression *node, Operand map, Operand *result) {
    uint8_t position = map.slot + SEQUENCE_SLOTS;
    uint8_t test = position + 2;
    TypeId pair = container_of(compiler->types, map.type)->item_type;
    TypeMember key;
    TypeMember value;
    if (!type_find_field(compiler->types, pair, STR("first"), &key) ||
        !type_find_field(compiler->types, pair, STR("second"), &value)) {
        return type_error(compiler, node->left, map, "whose items this PDB only declares");
    }
    EMIT(compiler, OP_CONSTANT, position, .value = UINT64_MAX);
    size_t loop = compiler->code[compiler->half].count;
    EMIT(compiler, OP_OFFSET, position, position, .value = 1);
    EMIT(compiler, OP_OFFSET, position + 1, .from = position);
    Operand item = load_item(compiler, map, position + 1);
    Expression key_node = {.kind = EXPRESSION_NAME, .text = node->left->text};
    Expression equal = {EXPRESSION_BINARY, OPERATOR_EQUAL, node->text, .left = &key_node,
                        .right = node->right};
    compiler->key_node = &key_node;
    compiler->key = operand_part(item, key);
    bool compared = compile_test(compiler, &equal, test);
    compiler->key_node = NULL;
    EMIT(compiler, OP_REPEAT_UNLESS, 0, test,
         .count = (uint16_t)(compiler->code[compiler->half].count + 1 - loop));
    EMIT(compiler, OP_NULL_UNLESS, item.slot, .from = test);
    *result = operand_move(compiler, operand_part(item, value), map.slot);
    return compared;
}

static bool index_container(Compiler *compiler, const Expression *node, Operand left, bool by_position,
                            Operand *result) {
    uint8_t slot = result->slot;
    const Container *container = operand_container(compiler, left);
    if (container->kind != CONTAINER_SEQUENCE) {
        if (node->right->kind != EXPRESSION_INTEGER || node->right->integer >= container->part_count) {
            return COMPILE_ERROR(compiler, node->right->text,
                                 "its parts differ in type, so the index must be a number below %zu",
                                 container->part_count);
        }
        *result = operand_move(
            compiler, load_part(compiler, left, &container->parts[node->right->integer], slot + 1), slot);
        return true;
    }
    Operand sequence = load_sequence(compiler, left, slot);
    if (container->rule->is_map && !by_position) {
        return compile_lookup(compiler, node, sequence, result);
    }
    if (!load_index(compiler, node->right, slot + SEQUENCE_SLOTS)) {
        return false;
    }
    *result = operand_move(compiler, load_item(compiler, sequence, slot + SEQUENCE_SLOTS), slot);
    return true;
}

/* Leaves the address of the first item in the slot. */
static bool load_items(Compiler *compiler, const Expression *node, Operand left, uint8_t slot, TypeId *item) {
    Type type = operand_type(compiler, left);
    if (type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY) {
        *item = type.target;
        load_scalar(compiler, left, slot);
    } else if (text_width(compiler, left)) {
        *item = load_text(compiler, left, slot).size == 1 ? TYPE_ID_CHAR : TYPE_ID_WCHAR;
    }
    return type_get(compiler->types, *item).size ||
           type_error(compiler, node, left, "so it has no items; cast it, as in ((int*)arg0)[1]");
}

static bool compile_index(Compiler *compiler, const Expression *node, Operand left, Operand *result) {
    uint8_t slot = result->slot;
    left = unwrap_pointer(compiler, unwrap_value(compiler, left));
    Type type = operand_type(compiler, left);
    bool fixed = node->right->kind == EXPRESSION_INTEGER;
    ContainerKind container = operand_container(compiler, left)->kind;
    if (container == CONTAINER_SEQUENCE || container == CONTAINER_TUPLE || container == CONTAINER_VARIANT) {
        return index_container(compiler, node, left, false, result);
    }
    if ((left.kind == OPERAND_BYTES || left.kind == OPERAND_PIECES) && type.kind == TYPE_ARRAY) {
        uint64_t offset = node->right->integer * type_get(compiler->types, type.target).size;
        *result = operand_part(left, (TypeMember){.type = type.target, .offset = (int64_t)offset});
        return (fixed && node->right->integer < type.count) ||
               COMPILE_ERROR(compiler, node->right->text,
                             "this array is in a register, so its index must be a number below %u",
                             type.count);
    }
    TypeId item = TYPE_ID_NONE;
    if (!load_items(compiler, node->left, left, slot, &item)) {
        return false;
    }
    uint64_t size = type_get(compiler->types, item).size;
    *result = (Operand){OPERAND_MEMORY, item, slot, .value = fixed ? node->right->integer * size : 0};
    if (fixed) {
        return true;
    }
    if (!load_index(compiler, node->right, slot + 1)) {
        return false;
    }
    apply_constant(compiler, slot + 1, OPERATOR_MULTIPLY, size);
    EMIT(compiler, OP_INTEGER, slot, slot + 1, 8, .count = OPERATOR_ADD);
    return true;
}

static bool compile_counted(Compiler *compiler, const Expression *node, Operand left, Operand *result) {
    uint8_t slot = result->slot;
    Operand length;
    if (!load_number(compiler, node->left, &left, slot) ||
        !compile_expression(compiler, node->right, slot + 1, (Hint){0}, &length) ||
        !load_number(compiler, node->right, &length, slot + 1)) {
        return false;
    }
    convert_number(compiler, length, TYPE_ID_U64);
    Type pointer = operand_type(compiler, left);
    bool is_raw = node->kind == EXPRESSION_BYTES;
    bool wide =
        !is_raw && pointer.kind == TYPE_POINTER && type_get(compiler->types, pointer.target).size == 2;
    *result = (Operand){.kind = OPERAND_COUNTED,
                        .type = wide ? TYPE_ID_WCHAR : TYPE_ID_CHAR,
                        .slot = slot,
                        .as_hexadecimal = is_raw};
    return true;
}

static bool find_scoped_type(Compiler *compiler, const Expression *cast, TypeId *id) {
    *id = formula_type(compiler->types, compiler->scope->container, cast->name);
    for (uint64_t i = 0; *id && i < cast->integer; i++) {
        *id = type_pointer_to(compiler->types, *id);
    }
    return *id || COMPILE_ERROR(compiler, cast->name, "no type `%.*s`", STR_ARG(cast->name));
}

/* As in C++, a cast between pointers to a class and to its base moves the address, unless that is null. */
static void move_to_class(Compiler *compiler, Operand pointer, TypeId wanted) {
    TypeId from = operand_type(compiler, pointer).target, to = type_get(compiler->types, wanted).target;
    int64_t up = 0, down = 0;
    if (!symbol_base_offset(compiler->types, from, to, &up)) {
        (void)symbol_base_offset(compiler->types, to, from, &down);
    }
    if (up != down) {
        EMIT(compiler, OP_TEST, pointer.slot + 1, .from = pointer.slot);
        apply_constant(compiler, pointer.slot + 1, OPERATOR_MULTIPLY, (uint64_t)(up - down));
        EMIT(compiler, OP_INTEGER, pointer.slot, pointer.slot + 1, 8, .count = OPERATOR_ADD);
    }
}

static bool compile_cast(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    TypeId id = TYPE_ID_NONE;
    if (!(compiler->scope ? find_scoped_type : find_cast_type)(compiler, node, &id) ||
        !compile_expression(compiler, node->left, slot, (Hint){.type = id}, result)) {
        return false;
    }
    Type type = type_get(compiler->types, id);
    if (result->untyped && type.kind != TYPE_VOID) {
        /* As the ABI passes it: in the register if it has a register's size, else by pointer. */
        uint64_t held = result->type == TYPE_ID_DOUBLE ? 16 : 8;
        bool in_register = type.size && type.size <= held && !(type.size & (type.size - 1));
        result->kind = in_register ? result->kind : OPERAND_MEMORY;
        result->type = id;
        result->untyped = false;
        return true;
    }
    if (!type_is_scalar(type)) {
        return result->type == id || COMPILE_ERROR(compiler, node->name,
                                                   "cannot convert to `%.*s`; to read one through a pointer, "
                                                   "write *(%.*s*)",
                                                   STR_ARG(node->name), STR_ARG(node->name));
    }
    if (!load_number(compiler, node->left, result, slot)) {
        return false;
    }
    /* A container's formula may mean reinterpret_cast. */
    if (!compiler->scope && type.kind == TYPE_POINTER &&
        operand_type(compiler, *result).kind == TYPE_POINTER) {
        move_to_class(compiler, *result, id);
    }
    *result = convert_number(compiler, *result, id);
    return true;
}

static bool compile_out(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                        Operand *result) {
    bool was_inside = compiler->inside_out;
    compiler->inside_out = true;
    bool ok = compile_expression(compiler, node->left, slot, hint, result);
    compiler->inside_out = was_inside;
    EMIT(compiler, OP_NULL_IF_UNWOUND, .to = slot);
    return ok;
}

static Operand literal_operand(const Expression *node) {
    switch (node->kind) {
    case EXPRESSION_INTEGER:
        return constant_of(node->integer, node->size == 4 ? (node->is_signed ? TYPE_ID_I32 : TYPE_ID_U32)
                                                          : (node->is_signed ? TYPE_ID_I64 : TYPE_ID_U64));
    case EXPRESSION_FLOAT: {
        RealBits value = {.real = node->size == 4 ? (double)(float)node->real : node->real};
        return constant_of(value.bits, node->size == 4 ? TYPE_ID_FLOAT : TYPE_ID_DOUBLE);
    }
    case EXPRESSION_TEXT:
        return (Operand){.kind = OPERAND_LITERAL, .text = node->name};
    default:
        return (Operand){.kind = OPERAND_NULL};
    }
}

/* X.items[i] goes by position, as in the JSON, even in a map; unless X has a field of that name. */
static bool compile_items(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    Operand whole;
    TypeMember field;
    if (!compile_expression(compiler, node->left->left, slot, (Hint){0}, &whole)) {
        return false;
    }
    if (operand_type(compiler, whole).kind == TYPE_POINTER) {
        whole = operand_target(compiler, whole, slot);
    }
    if (operand_container(compiler, whole)->kind == CONTAINER_SEQUENCE &&
        !type_find_field(compiler->types, whole.type, STR("items"), &field)) {
        return index_container(compiler, node, whole, true, result);
    }
    Operand items = {.slot = slot};
    return whole.kind == OPERAND_NULL || (compile_field(compiler, node->left, whole, &items) &&
                                          compile_index(compiler, node, items, result));
}

/* A field, an item or counted text. Of null, such as the result of a void function, each is null. */
static bool compile_part(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    Operand left;
    *result = (Operand){.kind = OPERAND_NULL, .slot = slot};
    if (node->kind == EXPRESSION_INDEX && node->left->kind == EXPRESSION_FIELD && !compiler->find_stored &&
        str_equal(node->left->name, STR("items"))) {
        return compile_items(compiler, node, slot, result);
    }
    if (!compile_expression(compiler, node->left, slot, (Hint){0}, &left)) {
        return false;
    }
    if (left.kind == OPERAND_NULL) {
        return true;
    }
    return node->kind == EXPRESSION_FIELD   ? compile_field(compiler, node, left, result)
           : node->kind == EXPRESSION_INDEX ? compile_index(compiler, node, left, result)
                                            : compile_counted(compiler, node, left, result);
}

bool compile_here(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result) {
    switch (node->kind) {
    case EXPRESSION_NAME:
        return compile_name(compiler, node, slot, hint, result);
    case EXPRESSION_FIELD:
    case EXPRESSION_INDEX:
    case EXPRESSION_COUNTED:
    case EXPRESSION_BYTES:
        return compile_part(compiler, node, slot, result);
    case EXPRESSION_UNDER:
        return compile_under(compiler, node, slot, result);
    case EXPRESSION_SIZEOF:
        return COMPILE_ERROR(
            compiler, node->text,
            "the size of `%.*s` is not known here; write the number, which `sonde type` gives",
            STR_ARG(node->name));
    case EXPRESSION_CAST:
        return compile_cast(compiler, node, slot, result);
    case EXPRESSION_OUT:
        return compile_out(compiler, node, slot, hint, result);
    case EXPRESSION_UNARY:
        return compile_unary(compiler, node, slot, result);
    case EXPRESSION_BINARY:
        return compile_binary(compiler, node, slot, result);
    case EXPRESSION_SELECTION:
        return compile_selection(compiler, node, slot, result);
    default:
        *result = literal_operand(node);
        return true;
    }
}

static uint16_t slots_held(Compiler *compiler, Operand operand) {
    switch (operand.kind) {
    case OPERAND_BYTES:
        return (uint16_t)MIN((operand.value + operand_type(compiler, operand).size + 7) / 8, WORKING_SLOTS);
    case OPERAND_COUNTED:
        return 2;
    default:
        return operand.kind == OPERAND_NUMBER || operand.kind == OPERAND_MEMORY;
    }
}

/* Computes the value in the enter half and stores it. Inside out(), memory is left to be read later. */
static bool carry(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint) {
    CarriedValue value = {node, .inside_out = compiler->inside_out, .hinted = hint.type,
                          .first = (uint16_t)(compiler->carried_slots + 1)};
    compiler->half = HALF_ENTER;
    bool ok = compile_here(compiler, node, slot, hint, &value.operand);
    if (ok && !compiler->inside_out && value.operand.kind == OPERAND_MEMORY && !value.operand.untyped &&
        type_is_scalar(operand_type(compiler, value.operand))) {
        value.operand = load_scalar(compiler, value.operand, slot);
    }
    if (ok && value.operand.kind == OPERAND_PIECES) { /* its registers will have changed */
        value.operand = type_is_scalar(operand_type(compiler, value.operand))
                            ? load_scalar(compiler, value.operand, slot)
                            : load_absent(compiler, value.operand.type, slot);
    }
    for (uint16_t i = 0; ok && i < slots_held(compiler, value.operand); i++) {
        EMIT(compiler, OP_CARRY, 0, (uint8_t)(slot + i), .count = (uint16_t)++compiler->carried_slots);
    }
    compiler->half = HALF_LEAVE;
    vector_push(&compiler->carried, value);
    return ok &&
           (compiler->carried_slots < PROBE_MOST_CARRIED ||
            COMPILE_ERROR(compiler, node->text,
                          "a probe can keep at most %d values from a call's entry until its return; use "
                          "fewer in out() and beside `ret` or `duration`",
                          PROBE_MOST_CARRIED - 1));
}

static bool compile_carried(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                            Operand *result) {
    size_t index = 0;
    for (; index < compiler->carried.count; index++) {
        const CarriedValue *earlier = &compiler->carried.items[index];
        if (str_equal(earlier->expression->text, node->text) && earlier->inside_out == compiler->inside_out &&
            earlier->hinted == hint.type) {
            break;
        }
    }
    if (index == compiler->carried.count && !carry(compiler, node, slot, hint)) {
        return false;
    }
    const CarriedValue *value = &compiler->carried.items[index];
    *result = value->operand;
    result->slot = slot;
    for (uint16_t i = 0; i < slots_held(compiler, *result); i++) {
        EMIT(compiler, OP_RESTORE, (uint8_t)(slot + i), .count = value->first + i);
    }
    return true;
}

bool compile_expression(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                        Operand *result) {
    if (slot + WORKING_SLOTS > MACHINE_SLOTS) {
        return COMPILE_ERROR(compiler, node->text,
                             "this expression is nested too deeply; split it into several");
    }
    if (node == compiler->key_node) {
        *result = operand_move(compiler, compiler->key, slot);
        return true;
    }
    if (compiler->scope) {
        return compile_in_scope(compiler, node, slot, hint, result);
    }
    if (compiler->find_stored && compiler->find_stored(compiler, node, slot, hint, result)) {
        return true;
    }
    bool from_entry =
        compiler->half == HALF_LEAVE && node->needs_entry && !node->needs_leave &&
        (!compiler->inside_out || name_is_argument(compiler, node) || node->kind == EXPRESSION_UNDER);
    return from_entry ? compile_carried(compiler, node, slot, hint, result)
                      : compile_here(compiler, node, slot, hint, result);
}

bool compile_condition(Compiler *compiler, const Expression *condition) {
    if (condition->kind == EXPRESSION_BINARY && condition->operation == OPERATOR_AND) {
        return compile_condition(compiler, condition->left) && compile_condition(compiler, condition->right);
    }
    compiler->half = condition->needs_leave && !compiler->find_stored ? HALF_LEAVE : HALF_ENTER;
    if (!compile_test(compiler, condition, 0)) {
        return false;
    }
    EMIT(compiler, .opcode = OP_REQUIRE);
    return true;
}
