#include "probes/compile/compile.h"

#include "probes/compile/compiler.h"

#include <stdio.h>

enum { UNTYPED_ARGUMENTS = 4 };

/* Tried in turn, until the captures fit a record. An object's own fields are the last to go. */
static const CaptureLimits capture_limits[] = {
    {2048, 32, 16, 128, POINTEES_WHOLE},    {2048, 32, 16, 128, POINTEES_AS_DECLARED},
    {2048, 32, 16, 128, POINTEES_LEFT_OUT}, {2048, 32, 8, 128, POINTEES_LEFT_OUT},
    {2048, 32, 4, 128, POINTEES_LEFT_OUT},  {2048, 32, 4, 0, POINTEES_LEFT_OUT},
    {512, 16, 4, 0, POINTEES_LEFT_OUT},     {128, 4, 2, 0, POINTEES_LEFT_OUT},
    {16, 2, 0, 0, POINTEES_LEFT_OUT}};

/* The parts of a spec are its captures, then its condition. */
typedef struct {
    bool *misfits;    /* NULL if a part that does not fit is an error */
    size_t only_part; /* SIZE_MAX for all */
    Text warning;
} Leniency;

static bool has_key(const ProbeSpec *spec, Str key) {
    for (size_t i = 0; i < spec->capture_count; i++) {
        if (spec->captures[i].kind == CAPTURE_EXPRESSION && str_equal(spec->captures[i].key, key)) {
            return true;
        }
    }
    return false;
}

/* A pointer is recorded as an address. If it points to a base, the real object follows it, under `*KEY`. */
static bool wants_pointee(Compiler *compiler, Str key, Operand pointer, Text *starred) {
    if (!compiler->limits.pointees || str_equal(key, STR("this")) || !points_to_base(compiler, pointer)) {
        return false;
    }
    text_printf(starred, "*%.*s", STR_ARG(key));
    return !has_key(compiler->spec, text_str(starred));
}

static void capture_pointee(Compiler *compiler, Str key, Operand pointer) {
    uint16_t classes = compiler->limits.classes;
    compiler->limits.classes = compiler->limits.pointees == POINTEES_WHOLE ? classes : 0;
    capture_value(compiler, key, operand_target(compiler, pointer, 0));
    compiler->limits.classes = classes;
}

static void compile_argument(Compiler *compiler, Str name, size_t index) {
    Operand value = load_argument(compiler, index, 0, (Hint){0});
    Text starred = {0};
    capture_argument(compiler, name, value);
    if (wants_pointee(compiler, name, value, &starred)) {
        capture_pointee(compiler, text_str(&starred), load_argument(compiler, index, 0, (Hint){0}));
    }
    text_free(&starred);
}

static void compile_args(Compiler *compiler, CaptureKind kind) {
    size_t count = compiler->has_signature ? compiler->signature.parameter_count : UNTYPED_ARGUMENTS;
    for (size_t i = 0; i < count; i++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "arg%zu", i);
        Str name = str_from(compiler->has_signature ? compiler->signature.parameters[i].name : NULL);
        for (size_t earlier = 0; earlier < i && name.size; earlier++) { /* a parameter pack has one name */
            name.size =
                str_equal(name, str_from(compiler->signature.parameters[earlier].name)) ? 0 : name.size;
        }
        name = name.size ? name : str_from(numbered);
        if (!has_key(compiler->spec, name) &&
            (!compiler->target->point || point_captures(compiler, kind, i))) {
            compile_argument(compiler, name, i);
        }
    }
}

static bool compile_capture(Compiler *compiler, const Capture *capture) {
    compiler->half = capture->expression && capture->expression->needs_leave ? HALF_LEAVE : HALF_ENTER;
    if (capture->kind == CAPTURE_ARGS || capture->kind == CAPTURE_LOCALS) {
        compile_args(compiler, capture->kind);
    }
    if (capture->kind != CAPTURE_EXPRESSION) {
        return true;
    }
    Operand value;
    if (!compile_expression(compiler, capture->expression, 0, (Hint){0}, &value)) {
        return false;
    }
    if (value.kind == OPERAND_LITERAL) {
        return COMPILE_ERROR(compiler, capture->text,
                             "quoted text is for comparing; to capture a value, leave out the quotes");
    }
    capture_value(compiler, capture->key, value);
    Text starred = {0};
    if (wants_pointee(compiler, capture->key, value, &starred) &&
        compile_expression(compiler, capture->expression, 0, (Hint){0}, &value)) {
        capture_pointee(compiler, text_str(&starred), value);
    }
    text_free(&starred);
    return true;
}

static void note_misfit(Compiler *compiler, size_t part, Leniency *leniency) {
    const ProbeSpec *spec = compiler->spec;
    Str message = str_from(compiler->error->message);
    leniency->misfits[part] = true;
    if (leniency->warning.size) {
        text_add(&leniency->warning, "; ");
    } else {
        text_printf(&leniency->warning, "In %s, ", compiler->target->name);
    }
    if (part < spec->capture_count) {
        capture_value(compiler, spec->captures[part].key, (Operand){.kind = OPERAND_NULL});
        text_printf(&leniency->warning, "`%.*s` is null (", STR_ARG(spec->captures[part].key));
    } else {
        EMIT(compiler, .opcode = OP_NULL);
        EMIT(compiler, .opcode = OP_REQUIRE);
        text_add(&leniency->warning, "the condition keeps no call (");
    }
    Str first_line = str_next(&message, '\n');
    text_append(&leniency->warning, str_next(&first_line, ';'));
    text_char(&leniency->warning, ')');
}

static bool compile_part(Compiler *compiler, size_t part, Leniency *leniency) {
    const ProbeSpec *spec = compiler->spec;
    if (leniency->only_part != SIZE_MAX && leniency->only_part != part) {
        return true;
    }
    CompilerMark mark = compiler_mark(compiler);
    bool fits = part < spec->capture_count ? compile_capture(compiler, &spec->captures[part])
                                           : !spec->condition || compile_condition(compiler, spec->condition);
    if (!fits && leniency->misfits) {
        compiler_rewind(compiler, mark);
        note_misfit(compiler, part, leniency);
    }
    return fits || leniency->misfits;
}

static bool compile_parts(Compiler *compiler, Leniency *leniency) {
    const ProbeSpec *spec = compiler->spec;
    for (size_t level = 0; level < COUNT_OF(capture_limits); level++) {
        compiler_rewind(compiler, (CompilerMark){0});
        text_truncate(&leniency->warning, 0);
        compiler->limits = capture_limits[level];
        /* The condition comes first, so that a call which fails it costs no capture. */
        bool ok = compile_part(compiler, spec->capture_count, leniency);
        for (size_t i = 0; ok && i < spec->capture_count; i++) {
            ok = compile_part(compiler, i, leniency);
        }
        if (!ok || program_fit(compiler)) {
            return ok;
        }
    }
    return COMPILE_ERROR(
        compiler, spec->function,
        "the captures of `%s` do not fit the %d bytes that a call may record; name fewer values",
        compiler->target->name, PROBE_MOST_BYTES);
}

static Compiler compiler_for(const ProbeSpec *spec, const ProbeTarget *target, const ModuleFinder *finder,
                             Error *error) {
    Compiler compiler = {.spec = spec,
                         .target = target,
                         .point = target->point,
                         .finder = finder,
                         .types = type_table_new(),
                         .error = error};
    if (target->point) {
        compiler.declared_count =
            symbol_signature_at(target->module.symbols, compiler.types, &target->point->place,
                                &target->point->variables, &compiler.signature);
    }
    if (target->point && target->point->end) {
        const ProbePoint *end = target->point->end;
        (void)symbol_signature_at(target->module.symbols, compiler.types, &end->place, &end->variables,
                                  &compiler.end_signature);
    }
    compiler.has_signature = target->point || abi_signature(target, compiler.types, &compiler.signature);
    return compiler;
}

static ByteSpan keep_bytes(Arena *arena, const Text *bytes) {
    return bytes->size ? span_of(arena_copy(arena, bytes->data, bytes->size), bytes->size) : (ByteSpan){0};
}

bool probe_compile(const ProbeSpec *spec, const ProbeTarget *target, const ModuleFinder *finder, Arena *arena,
                   CompiledProbe *compiled, Error *error) {
    *compiled = (CompiledProbe){0};
    if ((!spec->capture_count && !spec->condition) || !point_is_evaluated(target->point)) {
        return true;
    }
    Error problem;
    bool misfits[PROBE_MOST_CAPTURES + 1] = {0};
    Leniency leniency = {target->one_of_many ? misfits : NULL, .only_part = SIZE_MAX};
    Compiler compiler = compiler_for(spec, target, finder, &problem);
    compiler.brief_errors = target->one_of_many;
    bool ok = compile_parts(&compiler, &leniency) || error_usage(error, "%s", problem.message);
    if (ok) {
        ProbeProgram head = {.has_condition = spec->condition};
        for (size_t i = 0; i < spec->capture_count; i++) {
            head.wants_stack |= spec->captures[i].kind == CAPTURE_STACK;
        }
        Text program = {0};
        program_write(&compiler, head, &program);
        compiled->program = keep_bytes(arena, &program);
        compiled->layout = keep_bytes(arena, &compiler.layout);
        compiled->warning = leniency.warning.size ? arena_str(arena, text_str(&leniency.warning)) : NULL;
        if (!compiled->warning && compiler.absent_name.size && target->point) {
            compiled->warning = arena_printf(arena,
                                             "At %s, `%.*s` is null: the PDB gives it no sure place there. "
                                             "`sonde locals` shows where it has one",
                                             target->name, STR_ARG(compiler.absent_name));
        } else if (!compiled->warning && compiler.absent_name.size) {
            compiled->warning = arena_printf(arena,
                                             "In %s, `%.*s` is null: it is unused or constant, and optimised "
                                             "code need not pass it",
                                             target->name, STR_ARG(compiler.absent_name));
        }
        if (!compiled->warning && compiler.rule_problem) {
            compiled->warning = arena_cstr(arena, compiler.rule_problem);
        }
        text_free(&program);
    }
    text_free(&leniency.warning);
    compiler_free(&compiler);
    return ok;
}

static bool try_target(const ProbeSpec *spec, const ProbeTarget *target, const ModuleFinder *finder,
                       Leniency leniency, Error *error) {
    Compiler compiler = compiler_for(spec, target, finder, error);
    compiler.brief_errors = leniency.misfits;
    bool ok = compile_parts(&compiler, &leniency);
    text_free(&leniency.warning);
    compiler_free(&compiler);
    return ok;
}

bool probe_check(const ProbeSpec *spec, const ProbeTarget *targets, size_t count, const ModuleFinder *finder,
                 Error *error) {
    Error problem;
    bool fits[PROBE_MOST_CAPTURES + 1] = {0};
    size_t unproven = 0; /* the first part that has fitted no target yet */
    if (!count || (!spec->capture_count && !spec->condition)) {
        return true;
    }
    for (size_t i = 0; i < count && unproven <= spec->capture_count; i++) {
        bool misfits[PROBE_MOST_CAPTURES + 1] = {0};
        if (!point_is_evaluated(targets[i].point)) {
            continue;
        }
        if (!try_target(spec, &targets[i], finder, (Leniency){misfits, .only_part = SIZE_MAX}, &problem)) {
            return error_usage(error, "%s", problem.message);
        }
        for (size_t part = 0; part <= spec->capture_count; part++) {
            fits[part] |= !misfits[part];
        }
        while (unproven <= spec->capture_count && fits[unproven]) {
            unproven++;
        }
    }
    if (unproven > spec->capture_count ||
        try_target(spec, targets, finder, (Leniency){.only_part = unproven}, &problem)) {
        return true;
    }
    return count == 1 || targets->point
               ? error_usage(error, "%s", problem.message)
               : error_usage(error, "this fits none of the %zu functions; in `%s`, %s", count, targets->name,
                             problem.message);
}
