/* Whether a class travels in a register or by a hidden pointer. Any whose size is not 1, 2, 4 or 8 goes
 * by pointer. For the rest it depends on what the class declares, which the PDB shows only through its
 * members. (Microsoft's "x64 calling convention"; the Itanium C++ ABI, "non-trivial for calls") */
#include "symbols/names/qualified.h"
#include "symbols/pdb/pdb.h"

typedef enum {
    TRAIT_COPY_CONSTRUCTOR = 1, /* or virtual functions or bases, which make copying non-trivial */
    TRAIT_DESTRUCTOR = 2,
    TRAIT_NOT_PLAIN = 4 /* any constructor, base, or field that is not public */
} Trait;

enum { ACCESS_PUBLIC = 3, POINTER_IS_REFERENCE = 1, POINTER_IS_RVALUE_REFERENCE = 4, MOST_CLASSES = 64 };

static CvRecord without_modifier(Pdb *pdb, uint32_t *index) {
    CvRecord record = pdb_record(pdb, &pdb->types, *index);
    if (record.kind != LF_MODIFIER) {
        return record;
    }
    *index = br_u32(&record.body);
    return pdb_record(pdb, &pdb->types, *index);
}

static bool takes_reference_to(Pdb *pdb, uint32_t method_type, Str class_name) {
    CvRecord method = pdb_record(pdb, &pdb->types, method_type);
    br_skip(&method.body, 16);
    CvRecord arguments = pdb_record(pdb, &pdb->types, br_u32(&method.body));
    bool single = br_u32(&arguments.body) == 1;
    CvRecord pointer = pdb_record(pdb, &pdb->types, br_u32(&arguments.body));
    uint32_t target = br_u32(&pointer.body);
    uint32_t mode = br_u32(&pointer.body) >> 5 & 7;
    PdbTag tag;
    return single && pointer.kind == LF_POINTER &&
           (mode == POINTER_IS_REFERENCE || mode == POINTER_IS_RVALUE_REFERENCE) &&
           pdb_read_tag(without_modifier(pdb, &target), &tag) && str_equal(tag.name, class_name);
}

static bool is_constructor(Str method, Str class_name) {
    Str own_name = qualified_split(class_name).own;
    return str_equal(str_next(&method, '<'), str_next(&own_name, '<'));
}

static unsigned method_traits(Pdb *pdb, const PdbTag *owner, PdbField method) {
    if (str_starts_with(method.name, STR("~"))) {
        return TRAIT_DESTRUCTOR | TRAIT_NOT_PLAIN;
    }
    if (!is_constructor(method.name, owner->name)) {
        return 0;
    }
    bool copies = method.kind == LF_ONEMETHOD && takes_reference_to(pdb, method.type, owner->name);
    CvRecord list = pdb_record(pdb, &pdb->types, method.type);
    while (!copies && list.kind == LF_METHODLIST && pdb_next_overload(&list.body, &method)) {
        copies = takes_reference_to(pdb, method.type, owner->name);
    }
    return TRAIT_NOT_PLAIN | (copies ? TRAIT_COPY_CONSTRUCTOR : 0);
}

/* A PDB does not say that a constructor is `= default`. The standard says so of these classes: they are as
 * trivial to copy as what they hold. The same goes for the library's inner classes that they are made of. */
static bool copies_as_its_fields(Str name, bool is_within_one) {
    static const char *const wrappers[] = {"optional<", "pair<", "span<", "variant<"};
    Str prefix = str_starts_with(name, STR("std::__1::")) ? STR("std::__1::") : STR("std::");
    Str own = str_starts_with(name, prefix) ? str_slice(name, prefix.size, name.size) : STR("");
    bool is_one = is_within_one && str_starts_with(own, STR("_"));
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        is_one |= str_starts_with(own, str_from(wrappers[i]));
    }
    return is_one;
}

static unsigned class_traits(Pdb *pdb, const PdbTag *tag, bool in_wrapper, int *budget);

static unsigned part_traits(Pdb *pdb, uint32_t index, bool in_wrapper, int *budget) {
    PdbTag tag;
    if (!pdb_read_tag(without_modifier(pdb, &index), &tag) || tag.kind == TYPE_ENUM || --*budget < 0) {
        return 0;
    }
    if ((tag.properties & CV_FORWARD) &&
        !pdb_read_tag(pdb_record(pdb, &pdb->types, pdb_resolve_forward(pdb, index, &tag)), &tag)) {
        return 0;
    }
    return class_traits(pdb, &tag, in_wrapper, budget);
}

static unsigned class_traits(Pdb *pdb, const PdbTag *tag, bool in_wrapper, int *budget) {
    in_wrapper = copies_as_its_fields(tag->name, in_wrapper);
    unsigned traits = tag->properties & CV_HAS_CONSTRUCTOR ? TRAIT_NOT_PLAIN : 0;
    PdbFields fields = pdb_fields(pdb, tag->field_list);
    for (PdbField field; pdb_next_field(&fields, &field);) {
        if (field.kind == LF_VFUNCTAB || field.kind == LF_VBCLASS) {
            traits |= TRAIT_COPY_CONSTRUCTOR | TRAIT_NOT_PLAIN;
        } else if (field.kind == LF_BCLASS || field.kind == LF_MEMBER) {
            traits |= part_traits(pdb, field.type, in_wrapper, budget);
            traits |=
                field.kind == LF_BCLASS || (field.attributes & 3) != ACCESS_PUBLIC ? TRAIT_NOT_PLAIN : 0;
        } else if ((field.kind == LF_METHOD || field.kind == LF_ONEMETHOD) &&
                   (tag->properties & CV_HAS_CONSTRUCTOR)) {
            traits |= in_wrapper ? 0 : method_traits(pdb, tag, field);
        }
    }
    return traits;
}

uint16_t pdb_passing_flags(Pdb *pdb, const PdbTag *tag) {
    const uint16_t both = TYPE_PASSED_BY_POINTER | TYPE_RETURNED_BY_POINTER;
    uint16_t itanium = str_starts_with(tag->unique_name, STR("_ZTS")) ? TYPE_ITANIUM : 0;
    if (tag->size > 8 || (tag->size & (tag->size - 1))) {
        return itanium | both;
    }
    int budget = MOST_CLASSES;
    unsigned traits = class_traits(pdb, tag, false, &budget);
    if (itanium) {
        return itanium | (traits & (TRAIT_COPY_CONSTRUCTOR | TRAIT_DESTRUCTOR) ? both : 0);
    }
    return traits & TRAIT_COPY_CONSTRUCTOR ? both : traits ? TYPE_RETURNED_BY_POINTER : 0;
}
