/* Captures of values whose form shows only while the program runs: containers, and objects of a derived
 * class. */
#include "probes/compile/captures.h"
#include "symbols/classes.h"

enum { MOST_CASES = 255, MOST_FUNCTION_NAMES = 4096, LARGEST_LAYOUT_WITH_NAMES = 256 << 10 };

/* Code of which one case runs, chosen by a slot. A record needs room only for the largest. */
typedef struct {
    uint8_t slot;
    size_t cases, last_case;
    CompilerMark before;
    size_t most_bytes, most_values;
} Choice;

static Choice begin_choice(Compiler *compiler, uint8_t slot, size_t count) {
    null_unless_below(compiler, slot, count);
    EMIT(compiler, OP_EMIT_SLOTS, 0, slot, .count = 1);
    compiler->block_bytes += 2;
    put_kind(compiler, LAYOUT_CHOICE);
    put_u16(compiler, count);
    return (Choice){.slot = slot, .before = compiler_mark(compiler)};
}

static void begin_case(Compiler *compiler, Choice *choice) {
    compiler->block_bytes = choice->before.block_bytes;
    compiler->layout_values = choice->before.layout_values;
    choice->last_case = compiler->code[compiler->half].count;
    EMIT(compiler, OP_CASE, 0, choice->slot, .value = choice->cases++);
}

static void end_case(Compiler *compiler, Choice *choice) {
    compiler->code[compiler->half].items[choice->last_case].count =
        (uint16_t)(compiler->code[compiler->half].count - choice->last_case - 1);
    compiler->block_bytes = choice->most_bytes = MAX(choice->most_bytes, compiler->block_bytes);
    compiler->layout_values = choice->most_values = MAX(choice->most_values, compiler->layout_values);
}

/* For a value that is in `slot`, and may have its length in the next. */
static Walk walk_into(Walk outer, uint8_t slot) {
    return (Walk){.free_slot = slot + 2,
                  .depth = outer.depth + 1,
                  .sequences = outer.sequences,
                  .follows_pointers = outer.follows_pointers};
}

static void capture_sequence(Compiler *compiler, Operand whole, Walk walk) {
    uint8_t position = walk.free_slot + SEQUENCE_SLOTS;
    size_t count = walk.sequences > 1 ? 0 : compiler->limits.vector_items / (walk.depth ? 2u : 1u);
    Operand sequence = load_sequence(compiler, whole, walk.free_slot);
    EMIT(compiler, OP_EMIT_SLOTS, 0, sequence.slot + SEQUENCE_COUNT, .count = 8);
    compiler->block_bytes += 9;
    put_kind(compiler, LAYOUT_VECTOR);
    put_u16(compiler, count);
    if (!count) {
        put_kind(compiler, LAYOUT_NULL);
    }
    Walk inner = walk_into(walk, position);
    inner.sequences++;
    size_t described = 0;
    for (size_t i = 0; i < count && !is_overfull(compiler); i++) {
        EMIT(compiler, OP_CONSTANT, position, .value = i);
        capture_whole(compiler, load_item(compiler, sequence, position), inner);
        described = i ? described : compiler->layout.size;
        text_truncate(&compiler->layout, described);
    }
}

static void capture_part(Compiler *compiler, Operand whole, const ContainerPart *part, Walk walk) {
    Walk inner = walk_into(walk, walk.free_slot);
    inner.in_display = walk.in_display;
    capture_whole(compiler, load_part(compiler, whole, part, walk.free_slot), inner);
}

static void capture_optional(Compiler *compiler, Operand whole, const ContainerPart *part, Walk walk) {
    uint8_t slot = walk.free_slot++;
    load_container_number(compiler, whole, part->condition, slot);
    EMIT(compiler, OP_IS_NULL, slot, .from = slot);
    Choice choice = begin_choice(compiler, slot, 1);
    begin_case(compiler, &choice);
    capture_part(compiler, whole, part, walk);
    end_case(compiler, &choice);
}

static void capture_named_part(Compiler *compiler, Operand whole, const ContainerPart *part, Walk walk) {
    (part->condition.root ? capture_optional : capture_part)(compiler, whole, part, walk);
}

static void begin_object(Compiler *compiler, size_t members) {
    put_kind(compiler, LAYOUT_OBJECT);
    put_u16(compiler, members);
    put_u8(compiler, false);
}

static void capture_variant(Compiler *compiler, Operand whole, const Container *variant, Walk walk) {
    uint8_t slot = walk.free_slot++;
    load_container_number(compiler, whole, variant->count, slot);
    Choice choice = begin_choice(compiler, slot, variant->part_count);
    for (size_t i = 0; i < variant->part_count; i++) {
        begin_case(compiler, &choice);
        begin_object(compiler, 2);
        put_name(compiler, STR("index"));
        capture_whole(compiler, number_in(slot, TYPE_ID_U8), walk);
        put_name(compiler, STR("value"));
        capture_part(compiler, whole, &variant->parts[i], walk);
        end_case(compiler, &choice);
    }
}

static void capture_display(Compiler *compiler, Operand whole, Walk walk) {
    const Container *container = container_of(compiler->types, whole.type);
    uint8_t slot = walk.free_slot++;
    size_t count = MIN(container->display_count, MOST_CASES);
    walk.in_display = true;
    load_container_number(compiler, whole, container->chosen_display, slot);
    Choice choice = begin_choice(compiler, slot, count);
    for (const ContainerDisplay *display = container->displays; display < container->displays + count;
         display++) {
        begin_case(compiler, &choice);
        put_kind(compiler, LAYOUT_DISPLAY);
        put_u16(compiler, display->piece_count - 1);
        for (size_t i = 0; i < display->piece_count; i++) {
            put_name(compiler, str_from(display->pieces[i].name));
            if (i + 1 < display->piece_count) {
                capture_part(compiler, whole, &display->pieces[i], walk);
            }
        }
        end_case(compiler, &choice);
    }
}

static void write_display(Compiler *compiler, Operand record, Walk walk) {
    put_name(compiler, STR("$display"));
    capture_display(compiler, record, walk);
}

static void capture_record(Compiler *compiler, Operand whole, const Container *record, Walk walk) {
    if (walk.in_display && record->display_count) {
        capture_display(compiler, whole, walk);
    } else if (!record->part_count) {
        walk.heading = &(Heading){.write = write_display};
        capture_whole(compiler, whole, walk);
    } else {
        begin_object(compiler, record->part_count + (record->display_count > 0));
        if (record->display_count) {
            write_display(compiler, whole, walk);
        }
        for (size_t i = 0; i < record->part_count; i++) {
            put_name(compiler, str_from(record->parts[i].name));
            capture_named_part(compiler, whole, &record->parts[i], walk);
        }
    }
}

static bool capture_pointee(Compiler *compiler, Operand smart, const Container *container, Walk walk) {
    if (!walk.follows_pointers || !type_get(compiler->types, container->item_type).size) {
        return false;
    }
    Operand pointer = unwrap_pointer(compiler, smart);
    Walk inner = walk_into(walk, walk.free_slot);
    inner.depth = walk.depth;
    inner.follows_pointers = false;
    capture_whole(compiler, operand_target(compiler, pointer, walk.free_slot), inner);
    return true;
}

bool capture_by_rule(Compiler *compiler, Operand operand, Walk walk) {
    const Container *container = operand_container(compiler, operand);
    switch (container->kind) {
    case CONTAINER_POINTER:
        return capture_pointee(compiler, operand, container, walk);
    case CONTAINER_SEQUENCE:
        capture_sequence(compiler, operand, walk);
        return true;
    case CONTAINER_VALUE:
        capture_named_part(compiler, operand, container->parts, walk);
        return true;
    case CONTAINER_VARIANT:
        capture_variant(compiler, operand, container, walk);
        return true;
    case CONTAINER_TUPLE:
        put_kind(compiler, LAYOUT_TUPLE);
        put_u16(compiler, container->part_count);
        for (size_t i = 0; i < container->part_count; i++) {
            capture_part(compiler, operand, &container->parts[i], walk);
        }
        return true;
    case CONTAINER_RECORD:
        capture_record(compiler, operand, container, walk);
        return true;
    default:
        return false;
    }
}

static void begin_named_addresses(Compiler *compiler, LayoutKind kind, uint64_t offset, size_t count) {
    put_kind(compiler, kind);
    put_u16(compiler, offset);
    text_bytes(&compiler->layout, (const uint8_t[]){8, 0, 64, false}, 4); /* size, first bit, bits, signed */
    put_u16(compiler, count);
}

static void put_named_address(Compiler *compiler, uint64_t address, const char *name) {
    text_bytes(&compiler->layout, &address, sizeof address);
    put_name(compiler, str_from(name));
}

/* The layout lists the functions that the pointer's type allows, so that naming costs the target nothing. */
bool describe_function_pointer(Compiler *compiler, Operand operand, const Walk *walk) {
    Type type = operand_type(compiler, operand);
    if (type.kind != TYPE_POINTER || type.size != 8 ||
        type_get(compiler->types, type.target).kind != TYPE_FUNCTION || !compiler->target || walk->overlaid ||
        compiler->layout.size > LARGEST_LAYOUT_WITH_NAMES) {
        return false;
    }
    const ProbeModule *module = &compiler->target->module;
    const NamedAddress *first = symbol_functions_of_type(module->symbols, compiler->types, type.target);
    size_t count = 0;
    for (const NamedAddress *function = first; function && count < MOST_FUNCTION_NAMES;
         function = function->next) {
        count++;
    }
    begin_named_addresses(compiler, LAYOUT_FUNCTION, operand.value - walk->origin, count);
    for (const NamedAddress *function = first; function && count--; function = function->next) {
        put_named_address(compiler, module->base + function->rva, function->name);
    }
    return true;
}

static void write_known_type(Compiler *compiler, Operand record, Walk walk) {
    (void)walk;
    put_name(compiler, STR("$type"));
    put_kind(compiler, LAYOUT_DISPLAY);
    put_u16(compiler, 0);
    put_name(compiler, str_from(type_table_name(compiler->types, operand_type(compiler, record).name)));
}

static void write_looked_up_type(Compiler *compiler, Operand record, Walk walk) {
    const ClassFamily *family = walk.heading->context;
    size_t count = MIN(family->count, UINT16_MAX);
    put_name(compiler, STR("$type"));
    begin_named_addresses(compiler, LAYOUT_NAME,
                          record.value + (uint64_t)family->pointer_offset - walk.origin, count);
    for (size_t i = 0; i < count; i++) {
        put_named_address(compiler, compiler->target->module.base + family->classes[i].vtable,
                          family->classes[i].name);
    }
}

/* One case for each class, and a last for a class that is not among them. */
static void capture_by_class(Compiler *compiler, Operand object, const ClassFamily *family, Walk walk) {
    uint8_t slot = walk.free_slot++;
    size_t count = family->count <= compiler->limits.classes ? family->count : 0;
    AddressRange vtables[MOST_CASES];
    for (size_t i = 0; i < count; i++) {
        uint64_t address = compiler->target->module.base + family->classes[i].vtable;
        vtables[i] = (AddressRange){address, address + 1};
    }
    EMIT(compiler, OP_LOAD, slot, object.slot, 8, .value = object.value + (uint64_t)family->pointer_offset);
    emit_with_ranges(compiler, (Instruction){OP_FIND_RANGE, slot, .from = slot}, vtables, count);
    Choice choice = begin_choice(compiler, slot, count + 1);
    for (size_t i = 0; i < count; i++) {
        const DerivedClass *real = &family->classes[i];
        TypeId type =
            symbol_find_type(compiler->target->module.symbols, compiler->types, str_from(real->name));
        walk.heading = &(Heading){.write = write_known_type};
        begin_case(compiler, &choice);
        capture_whole(compiler,
                      operand_part(object, (TypeMember){.type = type, .offset = -real->base_offset}), walk);
        end_case(compiler, &choice);
    }
    walk.heading = &(Heading){write_looked_up_type, family, .is_incomplete = true};
    begin_case(compiler, &choice);
    capture_whole(compiler, object, walk);
    end_case(compiler, &choice);
}

static const ClassFamily *family_of(Compiler *compiler, TypeId type) {
    return compiler->target ? symbol_class_family(compiler->target->module.symbols, compiler->types, type)
                            : NULL;
}

bool capture_real_class(Compiler *compiler, Operand operand, Walk walk) {
    const ClassFamily *family =
        walk.heading || operand.kind != OPERAND_MEMORY ? NULL : family_of(compiler, operand.type);
    if (family) {
        capture_by_class(compiler, operand, family, walk);
    }
    return family;
}

bool points_to_base(Compiler *compiler, Operand operand) {
    Type type = operand_type(compiler, operand);
    const ClassFamily *family = type.kind == TYPE_POINTER ? family_of(compiler, type.target) : NULL;
    return family && family->has_derived;
}
