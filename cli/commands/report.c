/* sonde report VIEW TRACE... */
#include "base/console.h"
#include "base/file.h"
#include "base/suggest.h"
#include "cli/commands/commands.h"
#include "cli/common/filters.h"
#include "cli/common/inputs.h"
#include "cli/common/output.h"
#include "report/views/view.h"

static bool refuse_view(Invocation *invocation) {
    Error *error = &invocation->error;
    const char *name = invocation->operands.count ? invocation->operands.items[0] : NULL;
    Suggestions near = suggest_for(str_from(name));
    for (const View *view = report_views; view->name; view++) {
        suggest_offer(&near, str_from(view->name));
    }
    if (!name) {
        error_usage(error, "`report` needs a view and a trace: sonde report summary TRACE");
    } else if (file_exists(name)) {
        error_usage(error, "the view comes before the trace: sonde report summary \"%s\"", name);
    } else {
        error_usage(error, "no view `%s`%s", name, suggest_phrase(&near));
    }
    error_append(error, "\nThe views are:");
    for (const View *view = report_views; view->name; view++) {
        error_append(error, "%s %s", view == report_views ? "" : ",", view->name);
    }
    return error_append(error, "\nSee: sonde help report");
}

static bool view_takes(const View *view, const char *option) {
    for (Str names = str_from(view->options); names.size;) {
        if (str_equal(str_next(&names, ' '), str_from(option))) {
            return true;
        }
    }
    return false;
}

static bool is_given(const Option *option) {
    switch (option->kind) {
    case OPTION_FLAG:
        return *(const bool *)option->value;
    case OPTION_TEXT:
        return *(const char *const *)option->value != NULL;
    case OPTION_LIST:
        return ((const StringList *)option->value)->count > 0;
    default:
        return *(const uint64_t *)option->value != 0;
    }
}

static bool check_option(Invocation *invocation, const View *view, const Option *option) {
    if (!is_given(option) || view_takes(view, option->name)) {
        return true;
    }
    if (strcmp(option->name, "probe") == 0) {
        return error_usage(&invocation->error,
                           "`report %s` has no use for --probe. To choose a function, use --function NAME.",
                           view->name);
    }
    error_usage(&invocation->error, "`report %s` has no use for --%s. The views that do:", view->name,
                option->name);
    for (const View *other = report_views; other->name; other++) {
        if (view_takes(other, option->name)) {
            error_append(&invocation->error, " %s", other->name);
        }
    }
    return false;
}

/* NULL if the command line is wrong. */
static const View *parse(Invocation *invocation, ReportRequest *request, Output *output) {
    const Option for_all[] = {
        {"sort", 0, OPTION_TEXT, (void *)&request->sort},
        {"where", 0, OPTION_LIST, &request->where},
        {"show", 0, OPTION_LIST, &request->show},
    };
    const Option for_some[] = {
        {"group-by", 0, OPTION_TEXT, (void *)&request->group_by},
        {"tags", 0, OPTION_LIST, &request->tag_files},
        {"source", 0, OPTION_LIST, &request->source_folders},
        {"counter", 0, OPTION_TEXT, (void *)&request->counter},
        {"weight", 0, OPTION_TEXT, (void *)&request->weight},
        {"min", 0, OPTION_TEXT, (void *)&request->min_share},
        {"probe", 0, OPTION_TEXT, (void *)&request->probe},
        {"label", 0, OPTION_TEXT, (void *)&request->label},
        {"depth", 0, OPTION_NUMBER, &request->depth},
        {"calls", 0, OPTION_FLAG, &request->calls},
        {"waits", 0, OPTION_FLAG, &request->waits},
        {"idle", 0, OPTION_FLAG, &request->idle},
        {"disassemble", 0, OPTION_FLAG, &request->disassemble},
    };
    output_add_options(invocation, output, OUTPUT_NOT_GIVEN);
    filters_add_options(invocation, &request->filters);
    options_add(invocation, for_all, COUNT_OF(for_all));
    options_add(invocation, for_some, COUNT_OF(for_some));
    if (!options_parse(invocation) || !output_check(invocation, output) ||
        !filters_check(invocation, &request->filters)) {
        return NULL;
    }
    const View *view = invocation->operands.count ? view_named(invocation->operands.items[0]) : NULL;
    if (!view) {
        refuse_view(invocation);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(for_some); i++) {
        if (!check_option(invocation, view, &for_some[i])) {
            return NULL;
        }
    }
    if (request->weight && (request->counter || request->waits || request->idle)) {
        error_usage(&invocation->error,
                    "--weight, --counter and --waits each choose what is measured. Use one of them.");
        return NULL;
    }
    request->group_by = request->tag_files.count && !request->group_by ? "tag" : request->group_by;
    return view;
}

int command_report(Invocation *invocation) {
    ReportRequest request = {0};
    Output output;
    Inputs inputs;
    const View *view = parse(invocation, &request, &output);
    if (!view ||
        !inputs_find(invocation, invocation->operands.items + 1, invocation->operands.count - 1, &inputs)) {
        return command_failed(invocation);
    }
    request.has_limit = output.limit != OUTPUT_NOT_GIVEN;
    request.limit = output_limit_each_trace(&output, view->rows ? view->rows : OUTPUT_SHORT);
    console_progress("Reading %s", inputs.paths.items[0]);
    memory_will_grow();
    Table *table = table_new();
    bool done = view_run(view, &request, &inputs.paths, inputs.many, table, &invocation->error);
    if (done) {
        output_print(&output, table);
    }
    table_free(table);
    return done ? STATUS_DONE : command_failed(invocation);
}
