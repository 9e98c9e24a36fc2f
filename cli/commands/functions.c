/* sonde functions PATTERN --in IMAGE | --pid N */
#include "cli/commands/commands.h"
#include "cli/commands/function_list.h"
#include "probes/language/function_name.h"
#include "probes/language/spec.h"

static bool add_image(FunctionList *list, Error *error) {
    SymbolModule *module = symbol_module_open(list->options->search, list->options->image, error);
    if (!module) {
        return false;
    }
    bool is_meant =
        list->module.size == 0 || probe_module_matches(list->module, str_from(symbol_module_name(module)));
    if (is_meant) {
        function_list_add_module(list, module, (ByteSpan){0}, 0);
    } else {
        error_usage(error, "the pattern names the module `%.*s`, but --in names %s. Leave the module out.",
                    STR_ARG(list->module), symbol_module_name(module));
    }
    symbol_module_close(module);
    return is_meant;
}

static bool add_process(FunctionList *list, Error *error) {
#ifdef _WIN32
    return function_list_add_process(list, (uint32_t)MIN(list->options->pid, UINT32_MAX), error);
#else
    (void)list;
    return error_set(error, "--pid needs Windows, and this is Sonde for Linux. Name the file with --in.");
#endif
}

/* A `!` or a single `:` ends the module, unless it is part of `operator!` or `::`. */
static void split_pattern(FunctionList *list, const char *text) {
    size_t end = strcspn(text, "!:");
    bool has_module = text[end] && text[end + 1] != ':' && !str_contains((Str){text, end}, STR("operator"));
    list->module = (Str){text, has_module ? end : 0};
    list->name = str_trim(str_from(has_module ? text + end + 1 : text));
}

static bool explain_no_match(FunctionList *list, Error *error) {
    error_set(error, "no function matches `%.*s`%s", STR_ARG(list->name), suggest_phrase(&list->near));
    if (!wildcard_present(list->name)) {
        error_append(error, "\nFor names that contain it, use \"*%.*s*\".", STR_ARG(list->name));
    } else if (!str_equal(list->pattern, STR("*"))) {
        error_append(error, "\nCase counts. \"*\" lists every function.");
    }
    return error_append(error, "%s", text_cstr(&list->notes));
}

static bool list_functions(Invocation *invocation, SymbolOptions *options, Table *table) {
    Error *error = &invocation->error;
    if (invocation->operands.count != 1 || !options->image == !options->pid) {
        return error_usage(error, "`functions` takes one pattern, in quotes, and either --in or --pid:\n"
                                  "  sonde functions \"*load*\" --in app.exe");
    }
    FunctionList list = {.options = options, .table = table};
    split_pattern(&list, invocation->operands.items[0]);
    list.pattern = name_without_spaces(&invocation->arena, list.name);
    list.near = suggest_for(list.name);
    function_list_add_columns(&list);
    bool done = (options->image ? add_image(&list, error) : add_process(&list, error)) &&
                (list.matches || explain_no_match(&list, error));
    text_free(&list.notes);
    return done;
}

int command_functions(Invocation *invocation) {
    SymbolOptions options = {0};
    const Option flags[] = {{"pid", 0, OPTION_NUMBER, &options.pid},
                            {"brief", 0, OPTION_FLAG, &options.brief}};
    options_add(invocation, flags, COUNT_OF(flags));
    return run_symbol_command(invocation, &options, OUTPUT_SHORT, list_functions);
}
