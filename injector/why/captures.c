#include "injector/why/captures.h"

#include "probes/compile/container_shape.h"

/* Each capture costs every call some nanoseconds. */
enum { MOST_CAPTURES = 32, MOST_POINTERS_FOLLOWED = 3, MOST_PARTS = 256, LARGEST_RESULT = 64 };

/* Something that an expression reaches. */
typedef struct {
    const char *expression;
    TypeId type, owner; /* `owner` is the record that it is a field of */
    unsigned pointers;  /* followed to get there */
} Part;

typedef struct {
    Arena *arena;
    TypeTable *types;
    VECTOR(Part) parts; /* a queue */
    StringList captures;
} Derivation;

static bool is_named_like(Derivation *derivation, Type type, const char *pattern) {
    return wildcard_match(str_from(pattern), str_from(type_table_name(derivation->types, type.name)));
}

/* The insides of the C++ library's classes, and of Windows' and the C library's, mean nothing to a reader. */
static bool has_own_fields(Derivation *derivation, Type type) {
    return type.kind == TYPE_STRUCT && type.member_count && !is_named_like(derivation, type, "std::*") &&
           !is_named_like(derivation, type, "_RTL_*") && !is_named_like(derivation, type, "_iobuf") &&
           !is_named_like(derivation, type, "*__");
}

static void queue_fields(Derivation *derivation, Part record, const char *access, unsigned bases) {
    enum { DEEPEST_BASE = 4 };
    Type type = type_get(derivation->types, record.type);
    for (uint32_t i = 0; i < type.member_count && derivation->parts.count < MOST_PARTS; i++) {
        TypeMember member = type_member(derivation->types, record.type, i);
        const char *name = type_table_name(derivation->types, member.name);
        if (member.kind == MEMBER_BASE && bases < DEEPEST_BASE &&
            has_own_fields(derivation, type_get(derivation->types, member.type))) {
            queue_fields(derivation, (Part){record.expression, member.type, record.owner, record.pointers},
                         access, bases + 1);
        } else if (member.kind == MEMBER_FIELD && name[0]) {
            const char *expression =
                arena_printf(derivation->arena, "%s%s%s", record.expression, access, name);
            vector_push(&derivation->parts, (Part){expression, member.type, record.type, record.pointers});
        }
    }
}

static void capture(Derivation *derivation, const char *expression, const char *suffix) {
    vector_push(&derivation->captures, arena_printf(derivation->arena, "%s%s", expression, suffix));
}

static bool has_size(const Container *container) {
    return container->kind == CONTAINER_STRING || container->count.root || container->end.root;
}

static void visit_pointer(Derivation *derivation, Part part, TypeId target) {
    const Container *container = container_of(derivation->types, target);
    if (has_size(container)) {
        capture(derivation, part.expression, container->kind == CONTAINER_STRING ? "" : "->size");
    } else if (has_own_fields(derivation, type_get(derivation->types, target)) && target != part.owner &&
               part.pointers < MOST_POINTERS_FOLLOWED) {
        queue_fields(derivation, (Part){part.expression, target, part.owner, part.pointers + 1}, "->", 0);
    } else {
        capture(derivation, part.expression, "");
    }
}

static void visit(Derivation *derivation, Part part) {
    Type type = type_get(derivation->types, part.type);
    if (type.kind == TYPE_POINTER && type.flags & TYPE_REFERENCE) {
        part.type = type.target;
        type = type_get(derivation->types, part.type);
    }
    const Container *container = container_of(derivation->types, part.type);
    if (container->kind == CONTAINER_POINTER) {
        visit_pointer(derivation, part, type_get(derivation->types, container->first_field.type).target);
    } else if (has_size(container)) {
        if (container->kind == CONTAINER_STRING) {
            capture(derivation, part.expression, "");
        }
        capture(derivation, part.expression, ".size");
    } else if (type.kind == TYPE_POINTER) {
        visit_pointer(derivation, part, type.target);
    } else if (has_own_fields(derivation, type)) {
        queue_fields(derivation, part, ".", 0);
    } else if (type.kind == TYPE_ARRAY
                   ? type_get(derivation->types, type.target).kind == TYPE_CHAR
                   : type.kind == TYPE_ENUM || (type.kind >= TYPE_BOOL && type.kind <= TYPE_FLOAT)) {
        capture(derivation, part.expression, "");
    }
}

static const char *parameter_name(Arena *arena, const SymbolParameter *parameter, size_t position) {
    static const char *const reserved[] = {"args",       "stack", "ret",  "duration", "tid",
                                           "last_error", "out",   "text", "bytes"};
    return parameter->name && !wildcard_match_any(parameter->name, reserved, COUNT_OF(reserved))
               ? parameter->name
               : arena_printf(arena, "arg%zu", position);
}

const char *derive_probe(Arena *arena, SymbolModule *module, TypeTable *types,
                         const SymbolFunction *function) {
    SymbolSignature signature;
    if (!symbol_signature_as_called(module, types, function, &signature) || signature.approximate) {
        return NULL;
    }
    Derivation derivation = {.arena = arena, .types = types};
    Type result = type_get(types, signature.result);
    if (result.kind > TYPE_VOID && result.size <= LARGEST_RESULT &&
        signature.result_presence == VALUE_PRESENT) {
        capture(&derivation, "ret", "");
    }
    for (size_t i = 0; i < signature.parameter_count; i++) {
        const SymbolParameter *parameter = &signature.parameters[i];
        if (parameter->presence == VALUE_PRESENT) {
            vector_push(&derivation.parts,
                        (Part){parameter_name(arena, parameter, i), parameter->type, 0, 0});
        }
    }
    for (size_t i = 0; i < derivation.parts.count && derivation.captures.count < MOST_CAPTURES; i++) {
        visit(&derivation, derivation.parts.items[i]);
    }
    /* By address, since overloads and static functions share names but not parameters. */
    Text probe = {0};
    text_printf(&probe, "%s+0x%X", symbol_module_name(module), function->rva);
    for (size_t i = 0; i < derivation.captures.count; i++) {
        text_printf(&probe, "%s%s", i ? ", " : " { ", derivation.captures.items[i]);
    }
    text_add(&probe, derivation.captures.count ? " }" : "");
    const char *kept = arena_str(arena, text_str(&probe));
    text_free(&probe);
    vector_free(&derivation.parts);
    vector_free(&derivation.captures);
    return kept;
}
