#include "probes/compile/formula.h"

#include "base/units.h"
#include "probes/run/arithmetic.h"
#include "symbols/classes.h"

enum { DEEPEST_FIELD = 6, MOST_VISITS = 1024, MOST_INSTRUCTIONS_TRIED = 32768 };

/* To the comma or bracket that ends the template argument at `at`. */
static const char *argument_end(const char *at) {
    for (int depth = 0; *at && (depth || (*at != ',' && *at != '>')); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    }
    return at;
}

static bool take_arguments(const char **name, bool takes_all, Str *arguments, size_t *count) {
    for (; *count < MOST_TEMPLATE_ARGUMENTS; ++*name) {
        const char *end = argument_end(*name);
        Str argument = str_trim(str_between(*name, end));
        arguments[(*count)++] = argument;
        *name = end;
        if (!takes_all || *end != ',') {
            return argument.size;
        }
    }
    return false;
}

bool template_matches(const char *pattern, const char *name, Str arguments[MOST_TEMPLATE_ARGUMENTS],
                      size_t *count) {
    *count = 0;
    for (char before = 0; *(pattern = skip_blanks(pattern)); before = *pattern++) {
        name = skip_blanks(name);
        bool is_wildcard = *pattern == '*' && (before == '<' || before == ',');
        if (is_wildcard ? !take_arguments(&name, *skip_blanks(pattern + 1) == '>', arguments, count)
                        : *pattern != *name++) {
            return false;
        }
    }
    return !*name;
}

bool formula_parse(Arena *arena, const char *text, Formula *formula, Error *error) {
    ProbeSpec spec = {.text = text};
    Parser parser = {arena, &spec, error, skip_blanks(text), .taken_to = text};
    *formula = (Formula){text, expression_parse(&parser)};
    return formula->root && (!*parser.at || parser_expected(&parser, "the end of the expression"));
}

/* What $T1 or $V stands for; empty for any other word. */
static Str template_argument(const Container *container, Str word) {
    uint64_t number = 0;
    if (str_starts_with(word, STR("$T")) && parse_u64(str_slice(word, 2, word.size), &number) &&
        number - 1 < container->argument_count) {
        return container->arguments[number - 1];
    }
    if (!str_equal(word, STR("$V")) || !container->argument_count) {
        return STR("");
    }
    Str allocator = container->arguments[container->argument_count - 1];
    const char *open = memchr(allocator.data, '<', allocator.size);
    return open ? str_trim(str_between(open + 1, argument_end(open + 1))) : STR("");
}

/* With the space between two `>` that a PDB has, so that its hash table finds the name. */
static void substitute_arguments(const Container *container, Str name, Text *out) {
    for (size_t at = 0; at < name.size;) {
        Str word = str_slice(name, at, at + MAX(word_at(name.data + at).size, 1));
        Str argument = template_argument(container, word);
        text_add(out, *word.data == '>' && str_ends_with(text_str(out), STR(">")) ? " " : "");
        text_append(out, argument.size ? argument : word);
        at += word.size;
    }
}

static bool take_suffix(Str *name, Str suffix) {
    bool is_there = str_ends_with(*name, suffix);
    name->size -= is_there ? suffix.size : 0;
    *name = str_trim(*name);
    return is_there;
}

TypeId formula_type(TypeTable *types, const Container *container, Str name) {
    Text spelled = {0};
    substitute_arguments(container, name, &spelled);
    name = str_trim(text_str(&spelled));
    name = str_starts_with(name, STR("const ")) ? str_slice(name, strlen("const "), name.size) : name;
    size_t stars = 0;
    for (;; stars++) {
        take_suffix(&name, STR(" const"));
        if (!take_suffix(&name, STR("*")) && !take_suffix(&name, STR("*const"))) {
            break;
        }
    }
    TypeId id = type_built_in(types, name);
    if (!id || type_is_record(type_get(types, id))) {
        TypeId own = symbol_type_beside(types, container->self.type, name);
        id = own ? own : id;
    }
    for (; id && stars; stars--) {
        id = type_pointer_to(types, id);
    }
    text_free(&spelled);
    return id;
}

TypeMember compressed_first(TypeTable *types, TypeMember field) {
    Str type = str_from(type_table_name(types, type_get(types, field.type).name));
    TypeMember first;
    if (!str_starts_with(type, STR("std::__1::__compressed_pair<")) ||
        !type_find_field(types, field.type, STR("__value_"), &first)) {
        return field;
    }
    first.offset += field.offset;
    return first;
}

/* A field that lies within exactly `depth` others. */
static bool find_at_depth(TypeTable *types, TypeId record, Str name, unsigned depth, unsigned *visits,
                          TypeMember *found) {
    if (!type_is_record(type_get(types, record)) || ++*visits > MOST_VISITS) {
        return false;
    }
    if (!depth) {
        return type_find_field(types, record, name, found);
    }
    FieldList fields = {0};
    list_fields(types, record, &fields);
    bool is_found = false;
    for (size_t i = 0; i < fields.count && !is_found; i++) {
        is_found = find_at_depth(types, fields.items[i].type, name, depth - 1, visits, found);
        found->offset += is_found ? fields.items[i].offset : 0;
    }
    vector_free(&fields);
    return is_found;
}

/* The outermost field of the name, since an item that lies in the container may be a container too. */
static bool find_library_field(TypeTable *types, TypeId record, Str name, TypeMember *found) {
    static const char *const before_libcxx_20[][2] = {{"__size_", "__pair3_"},
                                                      {"__size_", "__size_alloc_"},
                                                      {"__size_", "__p2_"},
                                                      {"__end_node_", "__pair1_"},
                                                      {"__first_node_", "__p1_"}};
    unsigned visits = 0;
    for (unsigned depth = 0; depth <= DEEPEST_FIELD; depth++) {
        bool is_found = find_at_depth(types, record, name, depth, &visits, found);
        for (size_t i = 0; i < COUNT_OF(before_libcxx_20) && !is_found; i++) {
            is_found = str_equal(name, str_from(before_libcxx_20[i][0])) &&
                       find_at_depth(types, record, str_from(before_libcxx_20[i][1]), depth, &visits, found);
        }
        if (is_found) {
            *found = compressed_first(types, *found);
            return true;
        }
    }
    return false;
}

static bool select_field(Compiler *compiler, Str name, Operand *record) {
    TypeMember field = {0};
    bool found = compiler->scope->container->rule->origin
                     ? type_find_field(compiler->types, record->type, name, &field)
                     : find_library_field(compiler->types, record->type, name, &field);
    *record = found ? operand_field(compiler, *record, field) : *record;
    return found;
}

static bool compile_scoped_name(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint,
                                Operand *result) {
    const FormulaScope *scope = compiler->scope;
    if (str_equal(node->name, STR("$i"))) {
        *result = operand_move(compiler, number_in(scope->index_slot, TYPE_ID_U64), slot);
        return true;
    }
    *result = operand_move(compiler, scope->self, slot);
    if (str_equal(node->name, STR("this")) && result->kind == OPERAND_MEMORY) {
        result->kind = OPERAND_NUMBER;
        result->type = type_pointer_to(compiler->types, result->type);
        *result = load_scalar(compiler, *result, slot);
        return true;
    }
    if (select_field(compiler, node->name, result) ||
        find_enumerator(compiler, hint.type, node->name, result)) {
        return true;
    }
    int64_t value = 0;
    bool is_constant =
        scope->container->rule->origin &&
        symbol_constant_beside(compiler->types, scope->container->self.type, node->name, &value);
    *result = constant_of((uint64_t)value, TYPE_ID_I64);
    return is_constant || COMPILE_ERROR(compiler, node->name, "no field `%.*s`", STR_ARG(node->name));
}

static bool compile_library_field(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result) {
    if (!compile_expression(compiler, node->left, slot, (Hint){0}, result)) {
        return false;
    }
    if (operand_type(compiler, *result).kind == TYPE_POINTER) {
        *result = operand_target(compiler, *result, slot);
    }
    return select_field(compiler, node->name, result);
}

/* Works out what depends only on the container's type, so that the target need not. */
static bool fold(Compiler *compiler, const Expression *node, uint64_t *value) {
    const Container *container = compiler->scope->container;
    uint64_t other = 0;
    switch (node->kind) {
    case EXPRESSION_INTEGER:
        *value = node->integer;
        return true;
    case EXPRESSION_NAME:
        return parse_u64(template_argument(container, node->name), value);
    case EXPRESSION_SIZEOF:
        *value = type_get(compiler->types, formula_type(compiler->types, container, node->name)).size;
        return *value;
    case EXPRESSION_SELECTION:
        return fold(compiler, node->test, &other) && fold(compiler, other ? node->left : node->right, value);
    case EXPRESSION_BINARY:
        if (node->operation > OPERATOR_GREATER_EQUAL || !fold(compiler, node->left, value) ||
            !fold(compiler, node->right, &other) || !other) {
            return false;
        }
        *value = integer_result(node->operation, *value, other, true);
        return true;
    default:
        return false;
    }
}

bool compile_in_scope(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result) {
    uint64_t value = 0;
    if (compiler->code[compiler->half].count > MOST_INSTRUCTIONS_TRIED) {
        return COMPILE_ERROR(compiler, node->text, "its rules are nested too deeply");
    }
    if (node->kind != EXPRESSION_INTEGER && fold(compiler, node, &value)) {
        *result = constant_of(value, TYPE_ID_I64);
        return true;
    }
    if (node->kind == EXPRESSION_NAME) {
        return compile_scoped_name(compiler, node, slot, hint, result);
    }
    if (node->kind == EXPRESSION_FIELD && !compiler->scope->container->rule->origin) {
        return compile_library_field(compiler, node, slot, result);
    }
    return compile_here(compiler, node, slot, hint, result);
}

bool compile_formula(Compiler *compiler, FormulaScope scope, Formula formula, uint8_t slot, Operand *result) {
    const ProbeSpec *outer_spec = compiler->spec;
    const FormulaScope *outer_scope = compiler->scope;
    compiler->spec = &(ProbeSpec){.text = formula.text};
    compiler->scope = &scope;
    bool compiled = compile_expression(compiler, formula.root, slot, (Hint){0}, result);
    compiler->spec = outer_spec;
    compiler->scope = outer_scope;
    return compiled;
}

bool formula_number(Compiler *compiler, Formula formula, Operand *result, uint8_t slot) {
    const ProbeSpec *outer_spec = compiler->spec;
    compiler->spec = &(ProbeSpec){.text = formula.text};
    bool loaded = load_number(compiler, formula.root, result, slot);
    compiler->spec = outer_spec;
    return loaded;
}
