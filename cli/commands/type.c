/* sonde type NAME --in IMAGE */
#include "cli/commands/commands.h"
#include "cli/commands/symbol_options.h"
#include "probes/compile/compiler.h"
#include "symbols/names/demangle.h"

enum { DEFAULT_ROWS = 200 };

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    Table *table;
    Text text;
} TypeListing;

static const char *declaration(TypeListing *listing, TypeId id, const char *name) {
    text_truncate(&listing->text, 0);
    type_format(listing->types, id, str_from(name), &listing->text);
    return text_cstr(&listing->text);
}

static const char *keyword(Type type) {
    return type.kind == TYPE_ENUM    ? "enum"
           : type.kind == TYPE_UNION ? "union"
           : type.flags & TYPE_CLASS ? "class"
                                     : "struct";
}

static void list_enumerators(TypeListing *listing, TypeId id, Type type) {
    table_column(listing->table, "name", "Name", COLUMN_PLAIN);
    table_column(listing->table, "value", "Value", COLUMN_PLAIN);
    for (uint32_t i = 0; i < type.member_count; i++) {
        TypeMember member = type_member(listing->types, id, i);
        table_text(listing->table, type_table_name(listing->types, member.name));
        table_integer(listing->table, member.offset);
    }
}

/* As probes count them for `#N`. */
static uint32_t field_count(TypeListing *listing, TypeId id) {
    FieldList fields = {0};
    list_fields(listing->types, id, &fields);
    uint32_t count = (uint32_t)fields.count;
    vector_free(&fields);
    return count;
}

static void list_layout(TypeListing *listing, TypeId id, Type type) {
    static const char *const kinds[] = {"field", "base", "virtual base", "vtable"};
    Table *table = listing->table;
    table_column(table, "position", "#", COLUMN_PLAIN);
    table_column(table, "offset", "Offset", COLUMN_PLAIN);
    table_column(table, "size", "Size", COLUMN_PLAIN);
    table_column(table, "name", "Name", COLUMN_PLAIN);
    table_column(table, "type", "Type", declaration_column());
    table_column(table, "kind", NULL, COLUMN_PLAIN);
    table_column(table, "bit_offset", NULL, COLUMN_PLAIN);
    table_column(table, "bit_size", NULL, COLUMN_PLAIN);
    for (uint32_t i = 0, position = 0; i < type.member_count; i++) {
        TypeMember member = type_member(listing->types, id, i);
        table_known(table, member.kind == MEMBER_FIELD, position);
        position +=
            member.kind == MEMBER_BASE ? field_count(listing, member.type) : member.kind == MEMBER_FIELD;
        table_known(table, member.kind != MEMBER_VIRTUAL_BASE, member.offset);
        table_integer(table, (int64_t)type_get(listing->types, member.type).size);
        table_text(table, type_table_name(listing->types, member.name));
        table_text(table, declaration(listing, member.type, NULL));
        table_text(table, member.kind < COUNT_OF(kinds) ? kinds[member.kind] : NULL);
        table_known(table, member.bit_size != 0, member.bit_offset);
        table_known(table, member.bit_size != 0, member.bit_size);
        if (member.kind != MEMBER_FIELD) {
            table_heading(table, "kind", "Kind");
        }
        if (member.bit_size) {
            table_heading(table, "bit_offset", "Bit");
            table_heading(table, "bit_size", "Bits");
        }
    }
}

/* A constructor, a destructor and a conversion are declared without a result. */
static const char *member_declaration(TypeListing *listing, const char *class_name,
                                      SymbolClassMember member) {
    Text qualified = {0};
    text_printf(&qualified, "%s::%s", class_name, member.name);
    bool has_no_result = !member.is_static && demangle_has_no_result(text_str(&qualified));
    text_free(&qualified);
    const char *whole = declaration(listing, member.type, member.name);
    const char *from_name = has_no_result ? strstr(whole, member.name) : NULL;
    return from_name ? from_name : whole;
}

static void list_class_members(TypeListing *listing, Type type, size_t limit) {
    SymbolClassMemberList members = {0};
    const char *class_name = type_table_name(listing->types, type.name);
    symbol_class_members(listing->module, listing->types, str_from(class_name), &members);
    Table *section = members.count ? table_section(listing->table, "members") : NULL;
    if (section) {
        table_column(section, "name", NULL, COLUMN_PLAIN);
        table_column(section, "kind", "Member", COLUMN_PLAIN);
        table_column(section, "declaration", "Declaration", declaration_column());
    }
    for (size_t i = 0; i < members.count; i++) {
        SymbolClassMember member = members.items[i];
        bool is_method = type_get(listing->types, member.type).kind == TYPE_FUNCTION;
        table_text(section, member.name);
        table_text(section, !is_method          ? "static field"
                            : member.is_static  ? "static method"
                            : member.is_virtual ? "virtual method"
                                                : "method");
        table_text(section, member_declaration(listing, class_name, member));
    }
    if (section) {
        table_keep(section, limit);
    }
    vector_free(&members);
}

static void describe(TypeListing *listing, const char *name, TypeId id, size_t limit) {
    Type type = type_get(listing->types, id);
    unsigned long long size = type.size;
    if (type.kind != TYPE_STRUCT && type.kind != TYPE_UNION && type.kind != TYPE_ENUM) {
        table_column(listing->table, "name", "Name", COLUMN_PLAIN);
        table_column(listing->table, "type", "Type", declaration_column());
        table_column(listing->table, "size", "Size", COLUMN_PLAIN);
        table_text(listing->table, name);
        table_text(listing->table, declaration(listing, id, NULL));
        table_integer(listing->table, (int64_t)size);
        return;
    }
    if (type.flags & TYPE_OPAQUE) {
        table_warn(listing->table,
                   "%s only declares %s. Look in the module that defines it; with Clang, build with "
                   "-fstandalone-debug.",
                   symbol_module_name(listing->module), declaration(listing, id, NULL));
    } else {
        table_title(listing->table, "%s %s: %llu bytes", keyword(type), declaration(listing, id, NULL), size);
    }
    if (type.kind == TYPE_ENUM) {
        list_enumerators(listing, id, type);
    } else {
        list_layout(listing, id, type);
        list_class_members(listing, type, limit);
    }
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Lists the names that match a wildcard; without any, says which are nearest. */
static bool list_names(TypeListing *listing, Str pattern, Error *error) {
    StringList names = {0};
    symbol_type_names(listing->module, &names);
    vector_sort(&names, compare_strings);
    Suggestions near = suggest_for(pattern);
    table_column(listing->table, "name", "Type", declaration_column());
    for (size_t i = 0; i < names.count; i++) {
        suggest_offer(&near, str_from(names.items[i]));
        if (wildcard_match(pattern, str_from(names.items[i])) &&
            (i == 0 || strcmp(names.items[i], names.items[i - 1]) != 0)) {
            table_text(listing->table, names.items[i]);
        }
    }
    vector_free(&names);
    const char *problem = symbol_module_problem(listing->module);
    return table_row_count(listing->table) ||
           error_set(error, "%s has no type `%.*s`%s\n%s", symbol_module_name(listing->module),
                     STR_ARG(pattern), suggest_phrase(&near),
                     problem ? problem : "A pattern with `*` lists the names that match.");
}

static TypeId find_named(TypeListing *listing, Str name) {
    static const char *const keywords[] = {"struct ", "class ", "union ", "enum "};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        name = str_slice(name, str_starts_with(name, str_from(keywords[i])) ? strlen(keywords[i]) : 0,
                         name.size);
    }
    TypeId id = symbol_find_type(listing->module, listing->types, name);
    return id ? id : type_built_in(listing->types, name);
}

/* TYPE.FIELD is the way to a field's type when that has no name. */
static bool find_and_describe(TypeListing *listing, const char *name, size_t limit, Error *error) {
    Str path = str_trim(str_from(name));
    Str first = str_next(&path, '.');
    TypeId id = find_named(listing, first);
    if (!id) {
        return list_names(listing, first, error);
    }
    while (path.size) {
        Str field_name = str_next(&path, '.');
        TypeMember field;
        if (!type_find_field(listing->types, id, field_name, &field)) {
            return error_set(error, "%s has no field `%.*s`. Leave it out to see those that it has.",
                             declaration(listing, id, NULL), STR_ARG(field_name));
        }
        id = field.type;
    }
    describe(listing, name, id, limit);
    return true;
}

static bool show_type(Invocation *invocation, SymbolOptions *options, Table *table) {
    Error *error = &invocation->error;
    if (invocation->operands.count != 1 || !options->image) {
        return error_usage(error, "`type` takes one name and --in:\n  sonde type Mesh --in app.exe");
    }
    TypeListing listing = {
        symbol_module_open(options->search, options->image, error), type_table_new(), table, {0}};
    bool done = listing.module &&
                find_and_describe(&listing, invocation->operands.items[0], options->output.limit, error);
    if (done) {
        warn_of_missing_symbols(table, listing.module);
    }
    text_free(&listing.text);
    type_table_free(listing.types);
    symbol_module_close(listing.module);
    return done;
}

int command_type(Invocation *invocation) {
    SymbolOptions options = {0};
    return run_symbol_command(invocation, &options, DEFAULT_ROWS, show_type);
}
