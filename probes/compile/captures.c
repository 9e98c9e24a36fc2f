/* The instructions that write a captured value, and the layout (probes/shared/layout.h) that reads it back. A
 * value is copied as one block; the texts and containers in it follow as items of their own. */
#include "probes/compile/captures.h"

#include "probes/run/arithmetic.h"

enum { LONGEST_TEXT = 1024, LONGEST_INNER_TEXT = 128, VALUE_SLOTS = 8, CONTAINER_SLOTS = 28 };

static void describe_scalar(Compiler *compiler, Operand operand, uint64_t size, const Walk *walk) {
    Type type = operand_type(compiler, operand);
    bool is_signed = type_is_signed(compiler->types, type);
    put_kind(compiler, !type_is_scalar(type) || type.kind == TYPE_POINTER ? LAYOUT_POINTER
                       : type.kind == TYPE_ENUM                           ? LAYOUT_ENUM
                       : type.kind == TYPE_BOOL                           ? LAYOUT_BOOL
                       : type.kind == TYPE_FLOAT                          ? LAYOUT_REAL
                       : is_signed                                        ? LAYOUT_SIGNED
                                                                          : LAYOUT_UNSIGNED);
    bool bit_field = operand.bit_size && operand.bit_offset + operand.bit_size <= size * 8;
    put_u16(compiler, operand.value - walk->origin);
    put_u8(compiler, size);
    put_u8(compiler, bit_field ? operand.bit_offset : 0);
    put_u8(compiler, bit_field ? operand.bit_size : size * 8);
    if (type.kind != TYPE_ENUM || !type_is_scalar(type)) {
        return;
    }
    uint32_t count = MIN(type.member_count, UINT16_MAX);
    put_u8(compiler, is_signed);
    put_u16(compiler, count);
    for (uint32_t i = 0; i < count; i++) {
        TypeMember member = type_member(compiler->types, operand.type, i);
        uint64_t value = extend_bits((uint64_t)member.offset, (unsigned)size * 8, is_signed);
        text_bytes(&compiler->layout, &value, sizeof value);
        put_name(compiler, str_from(type_table_name(compiler->types, member.name)));
    }
}

static void capture_text(Compiler *compiler, Operand operand, const Walk *walk) {
    Instruction text = load_text(compiler, operand, walk->free_slot);
    text.opcode = OP_EMIT_TEXT;
    text.count = walk->depth ? LONGEST_INNER_TEXT : LONGEST_TEXT;
    text.count = text.flags & FLAG_COUNTED ? text.count : (uint16_t)MIN(text.count, text.limit);
    emit(compiler, text);
    compiler->block_bytes += 2;
    put_kind(compiler, operand.as_hexadecimal ? LAYOUT_BYTES : LAYOUT_TEXT);
    if (!operand.as_hexadecimal) {
        put_u8(compiler, text.size);
    }
}

static void describe(Compiler *compiler, Operand operand, Walk walk);

/* Also for what has a size but no parts that Sonde knows, such as a 128-bit number: it becomes words. */
static void describe_array(Compiler *compiler, Operand array, TypeId item, uint64_t length, Walk walk) {
    Type type = type_get(compiler->types, item);
    uint64_t fitting = type.size ? MIN(length, (walk.end - array.value) / type.size) : 0;
    bool characters = type.kind == TYPE_CHAR && (type.size == 1 || type.size == 2);
    uint64_t count = characters ? fitting : MIN(fitting, compiler->limits.array_items);
    put_kind(compiler, characters ? LAYOUT_CHARACTERS : LAYOUT_ARRAY);
    put_u16(compiler, array.value - walk.origin);
    put_u16(compiler, count);
    if (characters) {
        put_u8(compiler, type.size);
        put_u8(compiler, count < length);
        return;
    }
    put_u16(compiler, type.size);
    put_u8(compiler, count < length);
    if (!count) {
        put_kind(compiler, LAYOUT_NULL);
    }
    size_t described = 0;
    for (uint64_t i = 0; i < count && !is_overfull(compiler); i++) {
        Operand element = operand_part(array, (TypeMember){.type = item, .offset = (int64_t)(i * type.size)});
        walk.origin = element.value;
        walk.end = element.value + type.size;
        describe(compiler, element, walk);
        described = i ? described : compiler->layout.size;
        text_truncate(&compiler->layout, described);
    }
}

static bool fits_block(Compiler *compiler, Operand record, TypeMember field, const Walk *walk) {
    Type type = type_get(compiler->types, field.type);
    uint64_t room = walk->end - record.value;
    uint64_t needed = type_is_record(type) || type.kind == TYPE_ARRAY ? type.size != 0 : type.size;
    return (uint64_t)field.offset <= room && needed <= room - (uint64_t)field.offset;
}

/* A field that a derived class hides gets its position too, since a JSON object has each key once. */
static void put_field_name(Compiler *compiler, const FieldList *fields, size_t index) {
    Text name = {0};
    text_add(&name, type_table_name(compiler->types, fields->items[index].name));
    for (size_t later = index + 1; later < fields->count; later++) {
        if (str_equal(text_str(&name),
                      str_from(type_table_name(compiler->types, fields->items[later].name)))) {
            text_printf(&name, "#%zu", index);
        }
    }
    put_name(compiler, text_str(&name));
    text_free(&name);
}

static void describe_record(Compiler *compiler, Operand record, Walk walk) {
    FieldList fields = {0};
    list_fields(compiler->types, record.type, &fields);
    size_t count = 0;
    for (size_t i = 0; i < fields.count; i++) {
        count += fits_block(compiler, record, fields.items[i], &walk);
    }
    put_kind(compiler, LAYOUT_OBJECT);
    put_u16(compiler, count + (walk.heading != NULL));
    put_u8(compiler, count < fields.count || (walk.heading && walk.heading->is_incomplete));
    if (walk.heading) {
        walk.heading->write(compiler, record, walk);
        walk.heading = NULL;
    }
    for (size_t i = 0; i < fields.count && !is_overfull(compiler); i++) {
        TypeMember field = fields.items[i];
        if (!fits_block(compiler, record, field, &walk)) {
            continue;
        }
        Walk inner = walk;
        inner.overlaid |= (i && fields.items[i - 1].offset == field.offset) ||
                          (i + 1 < fields.count && fields.items[i + 1].offset == field.offset);
        put_field_name(compiler, &fields, i);
        describe(compiler, operand_part(record, field), inner);
    }
    vector_free(&fields);
}

/* What is read from where it points, or by a rule. Returns false for anything else. */
static bool capture_container(Compiler *compiler, Operand operand, Walk walk) {
    if (walk.overlaid || walk.heading || walk.free_slot + CONTAINER_SLOTS > MACHINE_SLOTS) {
        return false;
    }
    if (!text_width(compiler, operand)) {
        return capture_by_rule(compiler, operand, walk);
    }
    capture_text(compiler, operand, &walk);
    return true;
}

/* The layout of a value that is within the block just written. */
static void describe(Compiler *compiler, Operand operand, Walk walk) {
    walk.follows_pointers = false;
    Operand pointer = unwrap_pointer(compiler, operand);
    if (pointer.type != operand.type && pointer.value >= walk.origin && pointer.value < walk.end &&
        walk.end - pointer.value >= sizeof(uint64_t)) {
        operand = pointer;
    }
    Type type = operand_type(compiler, operand);
    if (++walk.depth > DEEPEST_CAPTURE || operand.kind == OPERAND_NULL) {
        put_kind(compiler, LAYOUT_NULL);
    } else if (type.kind == TYPE_ARRAY) {
        describe_array(compiler, operand, type.target, type.count, walk);
    } else if (capture_container(compiler, operand, walk) ||
               describe_function_pointer(compiler, operand, &walk)) {
        return;
    } else if (type_is_record(type)) {
        describe_record(compiler, operand, walk);
    } else if (type.size && type.size <= 8) {
        describe_scalar(compiler, operand, type.size, &walk);
    } else {
        describe_array(compiler, operand, TYPE_ID_VOID_POINTER, type.size / 8, walk);
    }
}

/* A computed number, as the bytes that its type would have in memory. */
static Operand number_as_bytes(Compiler *compiler, Operand operand, uint8_t slot) {
    operand = load_scalar(compiler, operand, slot);
    Type type = operand_type(compiler, operand);
    if (type.kind == TYPE_FLOAT && type.size == 4) {
        EMIT(compiler, OP_CONVERT, slot, slot, .count = CONVERT_DOUBLE_TO_FLOAT);
    }
    operand.kind = OPERAND_BYTES;
    return operand;
}

/* What lies in pieces has no block to copy, so each field is a value of its own. */
static void capture_pieces(Compiler *compiler, Operand whole, Walk walk) {
    Type type = operand_type(compiler, whole);
    FieldList fields = {0};
    if (type.kind == TYPE_ARRAY) {
        int64_t size = (int64_t)type_get(compiler->types, type.target).size;
        for (uint32_t i = 0; i < MIN(type.count, compiler->limits.array_items); i++) {
            vector_push(&fields, (TypeMember){.type = type.target, .offset = i * size});
        }
    } else {
        list_fields(compiler->types, whole.type, &fields);
    }
    put_kind(compiler, type.kind == TYPE_ARRAY ? LAYOUT_TUPLE : LAYOUT_OBJECT);
    put_u16(compiler, fields.count + (walk.heading != NULL));
    if (type.kind != TYPE_ARRAY) {
        put_u8(compiler, false);
    }
    if (walk.heading) {
        walk.heading->write(compiler, whole, walk);
    }
    whole.slot = walk.free_slot;
    Walk inner = {.free_slot = walk.free_slot + 2,
                  .depth = walk.depth + 1,
                  .sequences = walk.sequences,
                  .overlaid = walk.overlaid || type.kind == TYPE_UNION};
    for (size_t i = 0; i < fields.count; i++) {
        if (type.kind != TYPE_ARRAY) {
            put_field_name(compiler, &fields, i);
        }
        capture_whole(compiler, operand_part(whole, fields.items[i]), inner);
    }
    vector_free(&fields);
}

void capture_whole(Compiler *compiler, Operand operand, Walk walk) {
    if (operand.kind == OPERAND_NULL || !operand.type || walk.depth > DEEPEST_CAPTURE ||
        is_overfull(compiler)) {
        put_kind(compiler, LAYOUT_NULL);
        return;
    }
    if (capture_container(compiler, operand, walk) ||
        (walk.free_slot + CONTAINER_SLOTS <= MACHINE_SLOTS && capture_real_class(compiler, operand, walk))) {
        return;
    }
    if (operand.kind == OPERAND_PIECES) {
        operand = unwrap_pointer(compiler, operand);
        Type type = operand_type(compiler, operand);
        /* A container that cannot be read from its pieces is null, and does not show its insides. */
        bool is_plain = walk.heading || !container_of(compiler->types, operand.type)->kind;
        if (is_plain && (type_is_record(type) || type.kind == TYPE_ARRAY) &&
            walk.free_slot + CONTAINER_SLOTS <= MACHINE_SLOTS) {
            capture_pieces(compiler, operand, walk);
            return;
        }
        operand = load_scalar(compiler, operand, operand.slot);
    }
    if (operand.kind == OPERAND_MEMORY && !operand_type(compiler, operand).size) {
        /* Only declared, or an array of unknown length: its address is all there is to show. */
        EMIT(compiler, OP_OFFSET, operand.slot, operand.slot, .value = operand.value);
        operand = number_in(operand.slot, TYPE_ID_VOID_POINTER);
    }
    if (operand.kind == OPERAND_NUMBER || operand.kind == OPERAND_CONSTANT) {
        operand = number_as_bytes(compiler, operand, operand.slot);
    }
    Type type = operand_type(compiler, operand);
    uint64_t size = MIN(type.size, compiler->limits.block_bytes);
    if (operand.kind == OPERAND_BYTES) {
        size = MIN(size, (MACHINE_SLOTS - operand.slot) * 8u - operand.value);
    } else if (type.kind == TYPE_ARRAY) {
        size = MIN(size, MAX(type_get(compiler->types, type.target).size, 1) * compiler->limits.array_items);
    }
    EMIT(compiler, operand.kind == OPERAND_BYTES ? OP_EMIT_SLOTS : OP_EMIT_MEMORY, 0, operand.slot, 0, 0,
         (uint16_t)size, .value = operand.value);
    compiler->block_bytes += 1 + size;
    put_kind(compiler, LAYOUT_BLOCK);
    put_u16(compiler, size);
    walk.origin = operand.value;
    walk.end = operand.value + size;
    describe(compiler, operand, walk);
}

static void capture_named(Compiler *compiler, Str key, Operand operand, bool follows_pointers) {
    Type type = operand_type(compiler, operand);
    bool has_parts = type_is_record(type) || type.kind == TYPE_ARRAY;
    put_u8(compiler, compiler->half);
    put_name(compiler, key);
    capture_whole(compiler, operand,
                  (Walk){.free_slot = has_parts ? VALUE_SLOTS : 0, .follows_pointers = follows_pointers});
}

void capture_value(Compiler *compiler, Str key, Operand operand) {
    capture_named(compiler, key, operand, false);
}

void capture_argument(Compiler *compiler, Str key, Operand operand) {
    capture_named(compiler, key, operand, true);
}
