#include "scripts/c/containers.h"

#include "probes/compile/container_shape.h"
#include "scripts/c/outline.h"
#include "symbols/classes.h"

#include <inttypes.h>

static void write_literal(CTypes *types, Str bytes) {
    text_char(types->out, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        text_printf(types->out, "\\%o", (uint8_t)bytes.data[i]);
    }
    text_char(types->out, '"');
}

/* As a string literal, since the linker shares a static variable among all the units that have its name. */
static void write_program(CTypes *types, const char *name, TypeId id, size_t query) {
    Text program = {0};
    container_write_program(types->table, id, query, &program);
    text_printf(types->out, " const char *%s = ", name);
    write_literal(types, text_str(&program));
    text_add(types->out, ";\n");
    text_free(&program);
}

/* Each of these writes the function `sonde_READER_ID`, or returns false if the container has no such thing.
 */
static bool write_text(CTypes *types, TypeId id, const Container *container, const char *reader) {
    if (container->kind != CONTAINER_STRING) {
        return false;
    }
    text_printf(types->out, "static const char *sonde_%s_%u(const void *string) {\n", reader, id);
    write_program(types, "sonde_count", id, QUERY_COUNT);
    write_program(types, "sonde_start", id, QUERY_ITEM);
    text_printf(
        types->out,
        " uint64_t size, start;\n"
        " return sonde_query(sonde_count, string, 0, &size) && sonde_query(sonde_start, string, 0, &start)"
        " ? sonde_text(%" PRIu64 ", start, size) : NULL;\n}\n",
        type_get(types->table, container->item_type).size);
    return true;
}

static bool write_size(CTypes *types, TypeId id, const Container *container, const char *reader) {
    if (container->kind != CONTAINER_SEQUENCE) {
        return false;
    }
    text_printf(types->out, "static int64_t sonde_%s_%u(const void *container) {\n", reader, id);
    write_program(types, "sonde_count", id, QUERY_COUNT);
    text_add(types->out,
             " int64_t size;\n return sonde_query(sonde_count, container, 0, &size) ? size : -1;\n}\n");
    return true;
}

static void write_finder(CTypes *types, TypeId id, size_t query, TypeId result, const char *reader) {
    text_printf(types->out, "static " C_TYPE_NAME " *sonde_%s_%u(const void *container, uint64_t index) {\n",
                result, reader, id);
    write_program(types, "sonde_place", id, query);
    text_add(
        types->out,
        " void *place;\n return sonde_query(sonde_place, container, index, &place) ? place : NULL;\n}\n");
}

static bool write_item(CTypes *types, TypeId id, const Container *container, const char *reader) {
    bool has_items = container->kind == CONTAINER_SEQUENCE && !container->item_is_computed;
    if (has_items) {
        write_finder(types, id, QUERY_ITEM, container->item_type, reader);
    }
    return has_items;
}

static bool write_class(CTypes *types, TypeId id, const Container *container, const char *reader) {
    (void)container;
    const ClassFamily *family = lookup_family(types->request, id);
    if (!family) {
        return false;
    }
    text_printf(types->out,
                "static const char *sonde_%s_%u(const void *object) {\n uint64_t vtable;\n"
                " if (!sonde_read(&vtable, (uint64_t)object + %" PRId64 ", 8)) return NULL;\n",
                reader, id, family->pointer_offset);
    for (size_t i = 0; i < family->count; i++) {
        text_printf(types->out, " if (vtable == %" PRIu64 "ull) return ",
                    types->request->target->module.base + family->classes[i].vtable);
        write_literal(types, str_from(family->classes[i].name));
        text_add(types->out, ";\n");
    }
    text_add(types->out, " return NULL;\n}\n");
    return true;
}

#define PART_PREFIX "part_"

static bool write_part(CTypes *types, TypeId id, const Container *container, const char *reader) {
    const ContainerPart *part = container_part_named(container, str_from(reader + strlen(PART_PREFIX)));
    if (part && !part->is_computed) {
        write_finder(types, id, QUERY_FIRST_PART + (size_t)(part - container->parts), part->type, reader);
    }
    return part && !part->is_computed;
}

/* Also the macro `sonde_READER(pointer)`, which gives the function for the pointer's type. */
static void write_readers(CTypes *types, const char *reader,
                          bool (*write)(CTypes *types, TypeId id, const Container *container,
                                        const char *reader)) {
    Text branches = {0};
    for (size_t i = 0; i < types->structs.count; i++) {
        TypeId id = types->structs.items[i];
        if (write(types, id, container_of(types->table, id), reader)) {
            text_printf(&branches, ", " C_TYPE_NAME " *: sonde_%s_%u, const " C_TYPE_NAME " *: sonde_%s_%u",
                        id, reader, id, id, reader, id);
        }
    }
    text_printf(types->out, "#define sonde_%s(pointer) _Generic((pointer), SondeEnd: 0%s)\n", reader,
                text_cstr(&branches));
    text_free(&branches);
}

/* A part's name comes from a PDB, which must not be able to put code into a script. So it is used only if it
 * is a number, or a name that the script has itself. */
static void write_part_readers(CTypes *types) {
    StrMap written = {0};
    Text reader = {0};
    for (size_t i = 0; i < types->structs.count; i++) {
        const Container *container = container_of(types->table, types->structs.items[i]);
        for (size_t k = 0; k < container->part_count; k++) {
            const char *name = container->parts[k].name;
            bool is_safe = !name[strspn(name, "0123456789")] || str_map_find(types->names, str_from(name));
            if (is_safe && !str_map_slot(&written, str_from(name))->value++) {
                text_truncate(&reader, 0);
                text_printf(&reader, PART_PREFIX "%s", name);
                write_readers(types, text_cstr(&reader), write_part);
            }
        }
    }
    text_free(&reader);
    str_map_free(&written);
}

void c_containers_write(CTypes *types) {
    if (str_map_find(types->names, STR("class_of")) &&
        !str_map_find(&types->request->script->outline->declared, STR("class_of"))) {
        write_readers(types, "class_of", write_class);
        text_add(types->out, "#define class_of(pointer) sonde_class_of(pointer)(pointer)\n");
    }
    if (str_map_find(types->names, STR("text_of"))) {
        write_readers(types, "text_of", write_text);
        text_add(types->out, "#define text_of(string) sonde_text_of(string)(string)\n");
    }
    if (str_map_find(types->names, STR("container_size"))) {
        write_readers(types, "size_of", write_size);
        text_add(types->out, "#define container_size(pointer) sonde_size_of(pointer)(pointer)\n");
    }
    if (str_map_find(types->names, STR("container_item"))) {
        write_readers(types, "item", write_item);
        text_add(types->out, "#define container_item(pointer, index) sonde_item(pointer)(pointer, index)\n");
    }
    if (str_map_find(types->names, STR("container_part"))) {
        write_part_readers(types);
        text_add(types->out,
                 "#define container_part(pointer, name) sonde_" PART_PREFIX "##name(pointer)(pointer, 0)\n");
    }
}
