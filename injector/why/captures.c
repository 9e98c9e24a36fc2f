#include "injector/why/captures.h"

#include "base/map.h"
#include "probes/compile/container_shape.h"
#include "symbols/classes.h"

/* Each capture costs every call some nanoseconds. */
enum {
    MOST_CAPTURES = 48,
    MOST_OUTPUTS = 3,
    MOST_POINTERS_FOLLOWED = 4,
    MOST_PARTS = 512,
    MOST_WHOLES = 2,
    MOST_TEXT_ITEMS = 3,
    FEW_NUMBERS = 4,
    LARGEST_RESULT = 128
};
/* What makes a capture less likely to tell something, and so to get a place. */
enum { FOR_A_POINTER = 6, FOR_AN_ITEM = 12, FOR_A_NUMBER = 10, FOR_AN_ADDRESS = 16 };

/* Something that an expression reaches. */
typedef struct {
    const char *expression;
    TypeId type, owner; /* `owner` is the record that it is a field of */
    unsigned pointers;  /* followed to get there */
    unsigned distance;  /* 0 for a parameter itself */
    bool is_writable;   /* by the function, for its caller to see */
} Part;

typedef struct {
    const char *expression;
    unsigned distance;
    size_t order;
    bool is_writable;
} Candidate;

typedef struct {
    Arena *arena;
    SymbolModule *module;
    TypeTable *types;
    unsigned wholes;    /* objects and maps that are captured whole, which is dear */
    VECTOR(Part) parts; /* a queue */
    VECTOR(Candidate) captures;
} Derivation;

static bool is_named_like(Derivation *derivation, Type type, const char *pattern) {
    return wildcard_match(str_from(pattern), str_from(type_table_name(derivation->types, type.name)));
}

/* The insides of the C++ library's classes, and of Windows' and the C library's, mean nothing to a reader. */
static bool has_own_fields(Derivation *derivation, Type type) {
    return type.kind == TYPE_STRUCT && type.member_count &&
           (!is_named_like(derivation, type, "std::*") || is_named_like(derivation, type, "std::pair<*")) &&
           !is_named_like(derivation, type, "_RTL_*") && !is_named_like(derivation, type, "_iobuf") &&
           !is_named_like(derivation, type, "*__");
}

static bool is_number(Type type) {
    return type.kind == TYPE_ENUM || (type.kind >= TYPE_BOOL && type.kind <= TYPE_FLOAT);
}

static void queue_fields(Derivation *derivation, Part record, const char *access, unsigned bases) {
    enum { DEEPEST_BASE = 4 };
    Type type = type_get(derivation->types, record.type);
    for (uint32_t i = 0; i < type.member_count && derivation->parts.count < MOST_PARTS; i++) {
        TypeMember member = type_member(derivation->types, record.type, i);
        const char *name = type_table_name(derivation->types, member.name);
        Part part = record;
        part.type = member.type;
        if (member.kind == MEMBER_BASE && bases < DEEPEST_BASE &&
            has_own_fields(derivation, type_get(derivation->types, member.type))) {
            queue_fields(derivation, part, access, bases + 1);
        } else if (member.kind == MEMBER_FIELD && name[0]) {
            part.expression = arena_printf(derivation->arena, "%s%s%s", record.expression, access, name);
            part.owner = record.type;
            part.distance++;
            vector_push(&derivation->parts, part);
        }
    }
}

static void capture(Derivation *derivation, Part part, const char *suffix, unsigned penalty) {
    vector_push(&derivation->captures,
                (Candidate){arena_printf(derivation->arena, "%s%s", part.expression, suffix),
                            part.distance ? part.distance + penalty : 0, derivation->captures.count,
                            part.is_writable});
}

static bool has_size(const Container *container) {
    return container->kind == CONTAINER_STRING || container->count.root || container->end.root;
}

static bool is_text(Derivation *derivation, TypeId id) {
    Type type = type_get(derivation->types, id);
    return container_of(derivation->types, id)->kind == CONTAINER_STRING ||
           (type.kind == TYPE_POINTER && type_get(derivation->types, type.target).kind == TYPE_CHAR);
}

/* The first item stands for the others, unless they are texts, such as the words of a command, or only a few
 * numbers. */
static void queue_items(Derivation *derivation, Part part, TypeId item, uint64_t most) {
    bool are_few = most <= FEW_NUMBERS && is_number(type_get(derivation->types, item));
    uint64_t count = are_few ? most : MIN(most, is_text(derivation, item) ? MOST_TEXT_ITEMS : 1);
    for (unsigned i = 0;
         i < count && part.pointers < MOST_POINTERS_FOLLOWED && derivation->parts.count < MOST_PARTS; i++) {
        vector_push(&derivation->parts,
                    (Part){arena_printf(derivation->arena, "%s[%u]", part.expression, i), item, part.owner,
                           part.pointers + 2, part.distance + FOR_AN_ITEM + i, part.is_writable});
    }
}

static void capture_whole(Derivation *derivation, Part part, bool is_pointed_to) {
    if (derivation->wholes++ < MOST_WHOLES) {
        part.expression = arena_printf(derivation->arena, "%s%s", is_pointed_to ? "*" : "", part.expression);
        part.is_writable = false;
        capture(derivation, part, "", 0);
    }
}

/* Such as a request's headers or options. A map that the function's own object keeps is more often a large
 * table. */
static bool is_map_of_settings(Derivation *derivation, Part part, const Container *container) {
    Type pair = type_get(derivation->types, container->item_type);
    TypeId key = 0, value = 0;
    for (uint32_t i = 0; is_named_like(derivation, pair, "std::pair<*") && i < pair.member_count; i++) {
        TypeMember member = type_member(derivation->types, container->item_type, i);
        const char *name = type_table_name(derivation->types, member.name);
        key = strcmp(name, "first") == 0 ? member.type : key;
        value = strcmp(name, "second") == 0 ? member.type : value;
    }
    return key && value && is_text(derivation, key) && is_text(derivation, value) &&
           !str_starts_with(str_from(part.expression), STR("this->"));
}

/* Its real class may be what matters, or that class's fields. */
static void visit_real_class(Derivation *derivation, Part object, bool is_pointed_to) {
    const ClassFamily *family = symbol_class_family(derivation->module, derivation->types, object.type);
    if (family && family->has_derived && type_get(derivation->types, object.type).size <= LARGEST_RESULT &&
        strcmp(object.expression, "this") != 0) {
        capture_whole(derivation, object, is_pointed_to);
    }
}

static void visit_container(Derivation *derivation, Part part, const Container *container,
                            bool is_pointed_to) {
    if (container->kind == CONTAINER_STRING) {
        capture(derivation, part, "", 0);
    }
    if (container->count.root || container->end.root) {
        capture(derivation, part, is_pointed_to ? "->size" : ".size", 0);
    }
    if (container->kind == CONTAINER_SEQUENCE && container->walk == WALK_ARRAY && !is_pointed_to) {
        queue_items(derivation, part, container->item_type, UINT64_MAX);
    } else if (container->kind == CONTAINER_SEQUENCE && is_map_of_settings(derivation, part, container)) {
        capture_whole(derivation, part, is_pointed_to);
    }
}

/* Of the links between objects of one type, only this one says something about the first. */
static bool leads_up(Part part) {
    static const char *const names[] = {"*parent*", "*owner*"};
    return part.pointers <= 1 && wildcard_match_any(part.expression, names, COUNT_OF(names));
}

static void visit_pointer(Derivation *derivation, Part part, Type pointer) {
    Type target = type_get(derivation->types, pointer.target);
    const Container *container = container_of(derivation->types, pointer.target);
    Part behind = {part.expression,
                   pointer.target,
                   part.owner,
                   part.pointers + 1,
                   part.distance + (part.distance ? FOR_A_POINTER : 1),
                   !part.distance && !(pointer.flags & TYPE_TO_CONST)};
    visit_real_class(derivation, behind, true);
    if (has_size(container)) {
        visit_container(derivation, behind, container, true);
    } else if (has_own_fields(derivation, target) && (pointer.target != part.owner || leads_up(part)) &&
               part.pointers < MOST_POINTERS_FOLLOWED) {
        queue_fields(derivation, behind, "->", 0);
    } else if (target.kind == TYPE_CHAR) {
        part.is_writable = behind.is_writable;
        capture(derivation, part, "", 0);
        /* A long text is cut, but its length may be what matters. */
        if (target.size <= sizeof(uint16_t)) {
            part.is_writable = false;
            capture(derivation, part, ".size", FOR_A_NUMBER);
        }
    } else {
        part.is_writable = false;
        capture(derivation, part, "", FOR_AN_ADDRESS);
        if (behind.is_writable && is_number(target)) {
            capture(derivation, behind, "[0]", FOR_A_NUMBER);
        }
    }
}

static void visit(Derivation *derivation, Part part) {
    Type type = type_get(derivation->types, part.type);
    if (type.kind == TYPE_POINTER && type.flags & TYPE_REFERENCE) {
        part.is_writable = !part.distance && !(type.flags & TYPE_TO_CONST);
        part.type = type.target;
        type = type_get(derivation->types, part.type);
        visit_real_class(derivation, part, false);
    }
    const Container *container = container_of(derivation->types, part.type);
    if (container->kind == CONTAINER_POINTER) {
        visit_pointer(derivation, part, type_get(derivation->types, container->first_field.type));
    } else if (has_size(container)) {
        visit_container(derivation, part, container, false);
    } else if (container->kind == CONTAINER_VALUE) { /* such as an optional */
        TypeId held = container->parts[0].type;
        if (is_number(type_get(derivation->types, held)) || is_text(derivation, held)) {
            capture(derivation, part, "", 0);
        }
    } else if (type.kind == TYPE_POINTER) {
        visit_pointer(derivation, part, type);
    } else if (has_own_fields(derivation, type)) {
        queue_fields(derivation, part, ".", 0);
    } else if (type.kind == TYPE_ARRAY && type_get(derivation->types, type.target).kind != TYPE_CHAR) {
        queue_items(derivation, part, type.target,
                    type.size / MAX(type_get(derivation->types, type.target).size, 1));
    } else if (type.kind == TYPE_ARRAY || is_number(type)) {
        capture(derivation, part, "",
                type.kind == TYPE_INTEGER || type.kind == TYPE_FLOAT ? FOR_A_NUMBER : 0);
    }
}

static const char *parameter_name(Arena *arena, const SymbolSignature *signature, size_t position) {
    static const char *const reserved[] = {"args", "stack", "ret", "duration", "tid", "last_error"};
    const char *name = signature->parameters[position].name;
    return name && !wildcard_match_any(name, reserved, COUNT_OF(reserved))
               ? name
               : arena_printf(arena, "arg%zu", position);
}

/* Two bounds in a row make a size. */
static void capture_range(Derivation *derivation, const SymbolSignature *signature, size_t last) {
    static const char *const ends[] = {"*end", "*last", "hi", "high", "right", "to", "stop", "limit"};
    const SymbolParameter *from = &signature->parameters[last - 1], *to = from + 1;
    Type first = type_get(derivation->types, from->type), second = type_get(derivation->types, to->type);
    bool are_pointers = first.kind == TYPE_POINTER && second.kind == TYPE_POINTER &&
                        first.target == second.target && !((first.flags | second.flags) & TYPE_REFERENCE) &&
                        type_get(derivation->types, first.target).size;
    if (from->presence == VALUE_PRESENT && wildcard_match_any(to->name, ends, COUNT_OF(ends)) &&
        (are_pointers || (first.kind == TYPE_INTEGER && from->type == to->type))) {
        const char *size =
            arena_printf(derivation->arena, "%s - %s", parameter_name(derivation->arena, signature, last),
                         parameter_name(derivation->arena, signature, last - 1));
        capture(derivation, (Part){.expression = size}, "", 0);
    }
}

/* A new object has another address each time, but may hold the same. */
static void capture_result(Derivation *derivation, const SymbolSignature *signature) {
    Type result = type_get(derivation->types, signature->result);
    if (result.kind <= TYPE_VOID || result.size > LARGEST_RESULT ||
        signature->result_presence != VALUE_PRESENT) {
        return;
    }
    const Container *container = container_of(derivation->types, signature->result);
    Type pointer = container->kind == CONTAINER_POINTER
                       ? type_get(derivation->types, container->first_field.type)
                       : result;
    Type target = pointer.kind == TYPE_POINTER && !(pointer.flags & TYPE_REFERENCE)
                      ? type_get(derivation->types, pointer.target)
                      : (Type){0};
    bool is_followed = (has_own_fields(derivation, target) && target.size <= LARGEST_RESULT) ||
                       (is_number(target) && target.kind != TYPE_CHAR);
    capture(derivation, (Part){.expression = is_followed ? "*ret" : "ret"}, "", 0);
}

static int by_distance(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->distance != b->distance ? COMPARE(a->distance, b->distance) : COMPARE(a->order, b->order);
}

static int by_order(const void *left, const void *right) {
    return COMPARE(((const Candidate *)left)->order, ((const Candidate *)right)->order);
}

static Str parameter_of(const Candidate *candidate) {
    return (Str){candidate->expression, strcspn(candidate->expression, ".-[")};
}

/* The parameters take turns, each with its nearest, so that one large object leaves room for the others. */
static void keep_the_nearest(Derivation *derivation) {
    StrMap taken = {0};
    vector_sort(&derivation->captures, by_distance);
    for (size_t i = 0; i < derivation->captures.count; i++) {
        Candidate *candidate = &derivation->captures.items[i];
        candidate->distance = (unsigned)str_map_slot(&taken, parameter_of(candidate))->value++;
    }
    str_map_free(&taken);
    vector_sort(&derivation->captures, by_distance);
    derivation->captures.count = MIN(derivation->captures.count, (size_t)MOST_CAPTURES);
    vector_sort(&derivation->captures, by_order);
}

/* A result that goes through a parameter usually goes through the last. */
static void append_outputs(const Derivation *derivation, const char *parameter, Text *probe) {
    size_t outputs = 0;
    for (size_t i = 0; i < derivation->captures.count && outputs < MOST_OUTPUTS; i++) {
        const Candidate *captured = &derivation->captures.items[i];
        if (captured->is_writable && str_equal(parameter_of(captured), str_from(parameter))) {
            text_printf(probe, ", out(%s)", captured->expression);
            outputs++;
        }
    }
}

const char *derive_probe(Arena *arena, SymbolModule *module, TypeTable *types,
                         const SymbolFunction *function) {
    SymbolSignature signature;
    if (!symbol_signature_as_called(module, types, function, &signature) || signature.approximate) {
        return NULL;
    }
    Derivation derivation = {.arena = arena, .module = module, .types = types};
    capture_result(&derivation, &signature);
    const char *output = NULL;
    for (size_t i = 0; i < signature.parameter_count; i++) {
        const SymbolParameter *parameter = &signature.parameters[i];
        if (parameter->presence != VALUE_PRESENT) {
            continue;
        }
        const char *name = parameter_name(arena, &signature, i);
        Type type = type_get(types, parameter->type);
        output = type.kind == TYPE_POINTER && !(type.flags & TYPE_TO_CONST) && strcmp(name, "this") != 0
                     ? name
                     : output;
        vector_push(&derivation.parts, (Part){.expression = name, .type = parameter->type});
        if (i > 0) {
            capture_range(&derivation, &signature, i);
        }
    }
    for (size_t i = 0; i < derivation.parts.count; i++) {
        visit(&derivation, derivation.parts.items[i]);
    }
    keep_the_nearest(&derivation);
    /* By address, since overloads and static functions share names but not parameters. */
    Text probe = {0};
    text_printf(&probe, "%s+0x%X", symbol_module_name(module), function->rva);
    for (size_t i = 0; i < derivation.captures.count; i++) {
        text_printf(&probe, "%s%s", i ? ", " : " { ", derivation.captures.items[i].expression);
    }
    append_outputs(&derivation, output, &probe);
    text_add(&probe, derivation.captures.count ? " }" : "");
    const char *kept = arena_str(arena, text_str(&probe));
    text_free(&probe);
    vector_free(&derivation.parts);
    vector_free(&derivation.captures);
    return kept;
}
