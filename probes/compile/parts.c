/* The parts of a value: its fields, its items, and text of a given length. */
#include "probes/compile/compiler.h"

enum { FIELDS_LISTED = 12 };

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

bool compile_part_of(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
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
