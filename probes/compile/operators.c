/* C's operators, with its conversions, and the comparisons of text. */
#include "base/utf.h"
#include "probes/compile/compiler.h"

static bool is_comparison(Operator operation) {
    return operation >= OPERATOR_EQUAL && operation <= OPERATOR_GREATER_EQUAL;
}

static bool compile_number(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                           Operand *result) {
    return compile_expression(compiler, node, slot, hint, result) &&
           load_number(compiler, node, result, slot);
}

static Operand negate_test(Compiler *compiler, uint8_t slot, bool wanted) {
    if (wanted) {
        EMIT(compiler, OP_CONSTANT, .to = slot + 1);
        EMIT(compiler, OP_INTEGER, slot, slot + 1, 8, .count = OPERATOR_EQUAL);
    }
    return number_in(slot, TYPE_ID_BOOL);
}

/* An optional is true if it has a value, whatever that is. */
static Operand as_presence(Compiler *compiler, Operand operand) {
    const Container *container = operand_container(compiler, operand);
    if (container->kind != CONTAINER_VALUE || !container->parts->condition.root) {
        return operand;
    }
    load_container_number(compiler, operand, container->parts->condition, operand.slot + 1);
    return number_in(operand.slot + 1, TYPE_ID_U64);
}

bool compile_test(Compiler *compiler, const Expression *node, uint8_t slot) {
    Operand operand;
    if (!compile_expression(compiler, node, slot, (Hint){0}, &operand)) {
        return false;
    }
    operand = as_presence(compiler, operand);
    if (operand.kind == OPERAND_COUNTED) { /* as a pointer would be, it is true if it is there */
        operand = number_in(slot, TYPE_ID_U64);
    }
    if (!load_number(compiler, node, &operand, slot)) {
        return false;
    }
    convert_number(compiler, operand, TYPE_ID_BOOL);
    return true;
}

/* C's usual arithmetic conversions. A pointer counts as an unsigned 64-bit number. */
static TypeId common_type(Compiler *compiler, Operand left, Operand right) {
    Type sides[] = {operand_type(compiler, left), operand_type(compiler, right)};
    uint64_t size = 4;
    uint64_t real_size = 0;
    bool is_unsigned = false;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        real_size = sides[i].kind == TYPE_FLOAT ? MAX(real_size, sides[i].size) : real_size;
        size = MAX(size, sides[i].size);
    }
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        is_unsigned |= sides[i].size == size && !type_is_signed(compiler->types, sides[i]);
    }
    if (real_size) {
        return real_size == 4 ? TYPE_ID_FLOAT : TYPE_ID_DOUBLE;
    }
    return size == 4 ? (is_unsigned ? TYPE_ID_U32 : TYPE_ID_I32) : is_unsigned ? TYPE_ID_U64 : TYPE_ID_I64;
}

static Operand apply(Compiler *compiler, Operator operation, Operand left, Operand right, TypeId id) {
    Type type = type_get(compiler->types, id);
    convert_number(compiler, left, id);
    convert_number(compiler, right, id);
    EMIT(compiler, type.kind == TYPE_FLOAT ? OP_REAL : OP_INTEGER, left.slot, right.slot, (uint8_t)type.size,
         type_is_signed(compiler->types, type), .count = (uint16_t)operation);
    return number_in(left.slot, is_comparison(operation) ? TYPE_ID_BOOL : id);
}

/* As in GNU C, a void pointer steps by bytes. */
static Operand load_step(Compiler *compiler, Operand pointer, uint8_t slot) {
    uint64_t size = type_get(compiler->types, operand_type(compiler, pointer).target).size;
    return load_scalar(compiler, constant_of(MAX(size, 1), TYPE_ID_I64), slot);
}

static Operand pointer_arithmetic(Compiler *compiler, Operator operation, Operand left, Operand right) {
    bool left_points = operand_type(compiler, left).kind == TYPE_POINTER;
    bool right_points = operand_type(compiler, right).kind == TYPE_POINTER;
    Operand pointer = left_points ? left : right;
    Operand step = load_step(compiler, pointer, right.slot + 1);
    if (left_points && right_points) {
        Operand bytes = apply(compiler, operation, left, right, TYPE_ID_I64);
        return apply(compiler, OPERATOR_DIVIDE, bytes, step, TYPE_ID_I64);
    }
    apply(compiler, OPERATOR_MULTIPLY, left_points ? right : left, step, TYPE_ID_I64);
    EMIT(compiler, OP_INTEGER, left.slot, right.slot, 8, .count = (uint16_t)operation);
    return number_in(left.slot, pointer.type);
}

static bool arithmetic(Compiler *compiler, const Expression *node, Operand left, Operand right,
                       Operand *result) {
    Operator operation = node->operation;
    bool shift = operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT;
    TypeId type = common_type(compiler, left, shift ? left : right);
    if (type_get(compiler->types, type).kind == TYPE_FLOAT && operation > OPERATOR_DIVIDE &&
        !is_comparison(operation)) {
        return COMPILE_ERROR(compiler, node->text, "this operator needs whole numbers; cast with (int64_t)");
    }
    bool points = operand_type(compiler, left).kind == TYPE_POINTER ||
                  operand_type(compiler, right).kind == TYPE_POINTER;
    *result = points && operation <= OPERATOR_SUBTRACT ? pointer_arithmetic(compiler, operation, left, right)
                                                       : apply(compiler, operation, left, right, type);
    return true;
}

static void compare_with_literal(Compiler *compiler, Opcode opcode, Operand text, Str literal, uint8_t slot) {
    Instruction instruction = load_text(compiler, text, text.kind == OPERAND_CONSTANT ? slot : text.slot);
    size_t first = compiler->literals.count;
    if (instruction.size == 1) {
        for (size_t i = 0; i < literal.size; i++) {
            vector_push(&compiler->literals, (uint8_t)literal.data[i]);
        }
    } else {
        uint16_t *wide = utf16_from_utf8(literal);
        for (size_t i = 0; wide[i]; i++) {
            vector_push(&compiler->literals, wide[i]);
        }
        free(wide);
    }
    instruction.opcode = (uint8_t)opcode;
    instruction.to = slot;
    instruction.count = (uint16_t)(compiler->literals.count - first);
    instruction.literal = (uint32_t)(first * sizeof(uint16_t));
    emit(compiler, instruction);
}

static bool enumerator_from_literal(Compiler *compiler, const Expression *node, TypeId id, Operand *literal) {
    Suggestions near = suggest_for(literal->text);
    if (find_enumerator(compiler, id, literal->text, literal)) {
        return true;
    }
    Type type = type_get(compiler->types, id);
    for (uint32_t i = 0; i < type.member_count; i++) {
        suggest_offer(&near,
                      str_from(type_table_name(compiler->types, type_member(compiler->types, id, i).name)));
    }
    return COMPILE_ERROR(compiler, node->text, "no %.*s in `%s`%s", STR_ARG(node->text),
                         type_table_name(compiler->types, type.name),
                         near.count ? suggest_phrase(&near) : "; `sonde type` lists its values");
}

/* Whichever way round they were written, `node` is compared with the literal `other`. */
static bool compile_with_literal(Compiler *compiler, Operator operation, const Expression *node,
                                 const Expression *other, uint8_t slot, Operand *result) {
    Operand value;
    Operand literal = {.kind = OPERAND_LITERAL, .text = other->name};
    bool match = operation == OPERATOR_MATCH || operation == OPERATOR_NOT_MATCH;
    if (!compile_expression(compiler, node, slot, (Hint){.with_literal = true}, &value)) {
        return false;
    }
    if (value.as_hexadecimal) {
        return COMPILE_ERROR(
            compiler, node->text,
            "bytes() is for captures; compare text(POINTER, LENGTH), or one byte as ((uint8_t*)p)[0]");
    }
    value = unwrap_value(compiler, value);
    bool is_enum = operand_type(compiler, value).kind == TYPE_ENUM;
    if (value.kind == OPERAND_NULL) {
        *result = value;
    } else if (text_width(compiler, value)) {
        compare_with_literal(compiler, match ? OP_MATCH_LITERAL : OP_EQUAL_LITERAL, value, literal.text,
                             slot);
        *result =
            negate_test(compiler, slot, operation == OPERATOR_NOT_EQUAL || operation == OPERATOR_NOT_MATCH);
    } else if (match || (!is_enum && literal.text.size != 1) || value.untyped) {
        return type_error(compiler, node, value,
                          "so it does not read as text; cast it to (char*) or (wchar_t*)");
    } else if ((is_enum && !enumerator_from_literal(compiler, other, value.type, &literal)) ||
               !load_number(compiler, node, &value, slot) ||
               !load_number(compiler, other, &literal, slot + 1)) {
        return false;
    } else {
        *result = apply(compiler, operation, value, literal, common_type(compiler, value, literal));
    }
    return true;
}

/* The left side is text. The right is text too, or a pointer to compare it with. */
static bool compile_with_text(Compiler *compiler, const Expression *node, Operand left, uint8_t slot,
                              Operand *result) {
    Operand right;
    bool is_pointer = operand_type(compiler, left).kind == TYPE_POINTER;
    left = is_pointer ? load_scalar(compiler, left, slot) : left;
    if (!compile_expression(compiler, node->right, slot + 2, (Hint){.type = TYPE_ID_CHAR}, &right)) {
        return false;
    }
    right = unwrap_value(compiler, right);
    bool negated = node->operation == OPERATOR_NOT_EQUAL;
    if (right.kind == OPERAND_LITERAL) {
        compare_with_literal(compiler, OP_EQUAL_LITERAL, left, right.text, slot);
    } else if (right.kind == OPERAND_NULL) {
        *result = right;
        return true;
    } else if (!text_width(compiler, right)) {
        return load_number(compiler, node->left, &left, slot) &&
               load_number(compiler, node->right, &right, slot + 2) &&
               arithmetic(compiler, node, left, right, result);
    } else if (text_width(compiler, right) != text_width(compiler, left)) {
        return COMPILE_ERROR(compiler, node->text,
                             "narrow and wide text cannot be compared; capture both instead");
    } else {
        /* Loading the left side may use the next few slots for its own work, so the right goes past them. */
        Instruction second = load_text(compiler, right, slot + 5);
        if (second.from != slot + 5) {
            EMIT(compiler, OP_OFFSET, slot + 5, .from = second.from);
            EMIT(compiler, OP_OFFSET, slot + 6, .from = second.from + 1);
        }
        Instruction first = load_text(compiler, left, slot);
        if (!(first.flags & FLAG_COUNTED)) {
            EMIT(compiler, OP_CONSTANT, slot + 1, .value = first.limit);
            second.flags |= FLAG_TO_ENDS_AT_NUL;
        }
        EMIT(compiler, OP_EQUAL_TEXT, slot, slot + 5, second.size, second.flags, .limit = second.limit);
    }
    *result = negate_test(compiler, slot, negated);
    return true;
}

static bool compile_is_null(Compiler *compiler, const Expression *node, uint8_t slot) {
    Operand operand;
    if (!compile_expression(compiler, node, slot, (Hint){0}, &operand)) {
        return false;
    }
    operand = as_presence(compiler, operand);
    if (operand.kind != OPERAND_COUNTED && !load_number(compiler, node, &operand, slot)) {
        return false;
    }
    EMIT(compiler, OP_IS_NULL, slot, .from = slot);
    return true;
}

static bool compile_logic(Compiler *compiler, const Expression *node, uint8_t slot) {
    uint64_t deciding = node->operation == OPERATOR_OR;
    if (!compile_test(compiler, node->left, slot)) {
        return false;
    }
    size_t skip = compiler->code[compiler->half].count;
    EMIT(compiler, OP_SKIP_IF, 0, slot, .value = deciding);
    if (!compile_test(compiler, node->right, slot + 1)) {
        return false;
    }
    EMIT(compiler, OP_LOGIC, slot, slot + 1, .value = deciding);
    compiler->code[compiler->half].items[skip].count =
        (uint16_t)(compiler->code[compiler->half].count - skip - 1);
    return true;
}

bool compile_binary(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    Operator operation = node->operation;
    bool equality = operation == OPERATOR_EQUAL || operation == OPERATOR_NOT_EQUAL;
    bool match = operation == OPERATOR_MATCH || operation == OPERATOR_NOT_MATCH;
    bool swapped = equality && (node->left->kind == EXPRESSION_TEXT || node->left->kind == EXPRESSION_NULL);
    const Expression *first = swapped ? node->right : node->left;
    const Expression *second = swapped ? node->left : node->right;
    *result = number_in(slot, TYPE_ID_BOOL);
    if (operation == OPERATOR_AND || operation == OPERATOR_OR) {
        return compile_logic(compiler, node, slot);
    }
    if ((equality || match) && second->kind == EXPRESSION_TEXT) {
        return compile_with_literal(compiler, operation, first, second, slot, result);
    }
    if (match) {
        return COMPILE_ERROR(compiler, second->text, "expected a wildcard in quotes, as in path ~ '*.png'");
    }
    if (equality && second->kind == EXPRESSION_NULL) {
        bool ok = compile_is_null(compiler, first, slot);
        negate_test(compiler, slot, operation == OPERATOR_NOT_EQUAL);
        return ok;
    }
    Operand left;
    Operand right;
    if (!compile_expression(compiler, first, slot, (Hint){0}, &left)) {
        return false;
    }
    left = unwrap_value(compiler, left);
    if (equality && text_width(compiler, left)) {
        return compile_with_text(compiler, node, left, slot, result);
    }
    Hint hint = {.type = operand_type(compiler, left).kind == TYPE_ENUM ? left.type : TYPE_ID_NONE};
    return load_number(compiler, first, &left, slot) &&
           compile_number(compiler, second, slot + 1, hint, &right) &&
           arithmetic(compiler, node, left, right, result);
}

static bool dereference(Compiler *compiler, const Expression *node, uint8_t slot, Operand *operand) {
    Type type = operand_type(compiler, *operand);
    TypeKind target = type_get(compiler->types, type.target).kind;
    if (operand->kind == OPERAND_NULL) {
        return true;
    }
    if ((type.kind != TYPE_POINTER && type.kind != TYPE_ARRAY) || target == TYPE_VOID ||
        target == TYPE_FUNCTION) {
        return type_error(compiler, node, *operand, "so `*` cannot follow it; cast it, as in *(int*)arg0");
    }
    *operand = type.kind == TYPE_ARRAY ? operand_part(*operand, (TypeMember){.type = type.target})
                                       : operand_target(compiler, *operand, slot);
    return true;
}

static bool take_address(Compiler *compiler, const Expression *node, uint8_t slot, Operand *operand) {
    if (operand->kind == OPERAND_CONSTANT && operand->type == TYPE_ID_VOID_POINTER) { /* a function */
        return true;
    }
    if (operand->kind != OPERAND_MEMORY || operand->bit_size) {
        return COMPILE_ERROR(compiler, node->text,
                             "`%.*s` is not in memory, so it has no address; leave out the `&`",
                             STR_ARG(node->text));
    }
    EMIT(compiler, OP_OFFSET, slot, operand->slot, .value = operand->value);
    *operand = number_in(slot, operand->untyped ? TYPE_ID_VOID_POINTER
                                                : type_pointer_to(compiler->types, operand->type));
    return true;
}

bool compile_unary(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    if (node->operation == OPERATOR_NOT) {
        bool ok = compile_test(compiler, node->left, slot);
        *result = negate_test(compiler, slot, true);
        return ok;
    }
    if (!compile_expression(compiler, node->left, slot, (Hint){0}, result)) {
        return false;
    }
    if (node->operation == OPERATOR_DEREFERENCE) {
        const Container *container = operand_container(compiler, *result);
        if (container->kind == CONTAINER_VALUE && container->parts->condition.root) {
            *result = operand_move(compiler, load_part(compiler, *result, container->parts, slot + 1), slot);
            return true;
        }
        *result = unwrap_pointer(compiler, unwrap_value(compiler, *result));
        return dereference(compiler, node->left, slot, result);
    }
    if (node->operation == OPERATOR_ADDRESS) {
        return take_address(compiler, node->left, slot, result);
    }
    if (!load_number(compiler, node->left, result, slot)) {
        return false;
    }
    /* -x is x * -1, and ~x is x ^ -1. */
    Expression binary = *node;
    binary.operation = node->operation == OPERATOR_NEGATE ? OPERATOR_MULTIPLY : OPERATOR_BIT_XOR;
    Operand minus_one = load_scalar(compiler, constant_of(UINT64_MAX, TYPE_ID_I32), slot + 1);
    return arithmetic(compiler, &binary, *result, minus_one, result);
}

bool compile_selection(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    Operand left;
    Operand right;
    if (!compile_test(compiler, node->test, slot) ||
        !compile_number(compiler, node->left, slot + 1, (Hint){0}, &left) ||
        !compile_number(compiler, node->right, slot + 2, (Hint){0}, &right)) {
        return false;
    }
    TypeId type = common_type(compiler, left, right);
    if (left.type == right.type || operand_type(compiler, left).kind == TYPE_POINTER) {
        type = left.type;
    } else if (operand_type(compiler, right).kind == TYPE_POINTER) {
        type = right.type;
    }
    convert_number(compiler, left, type);
    convert_number(compiler, right, type);
    EMIT(compiler, OP_SELECT, slot, .from = slot + 1);
    *result = number_in(slot, type);
    return true;
}
