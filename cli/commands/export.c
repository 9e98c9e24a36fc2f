/* sonde export TRACE --as FORMAT -o FILE */
#include "report/export/export.h"
#include "base/console.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/common/destination.h"
#include "cli/common/filters.h"
#include "cli/common/inputs.h"
#include "report/views/grouping.h"
#include "report/wording/open_scope.h"
#include "trace/store/stand_in.h"

typedef struct {
    const char *trace, *format_name;
    const ExportFormat *format;
    Destination destination;
    Filters filters;
    uint64_t limit;
    bool waits;
} ExportCommand;

static bool choose_format(Invocation *invocation, ExportCommand *command) {
    Str name = str_from(command->format_name);
    Suggestions near = suggest_for(name);
    for (const ExportFormat *format = export_formats; format->name; format++) {
        if (name.size
                ? str_equal_nocase(name, str_from(format->name))
                : str_ends_with_nocase(str_from(command->destination.path), str_from(format->extension))) {
            command->format = format;
            return true;
        }
        suggest_offer(&near, str_from(format->name));
    }
    if (name.size) {
        error_usage(&invocation->error, "no format `%s`%s", name.data, suggest_phrase(&near));
    } else {
        error_usage(&invocation->error, "`export` needs a format: sonde export TRACE --as html");
    }
    error_append(&invocation->error, "\nThe formats are:");
    for (const ExportFormat *format = export_formats; format->name; format++) {
        error_append(&invocation->error, "%s %s", format == export_formats ? "" : ",", format->name);
    }
    return false;
}

static bool choose_trace(Invocation *invocation, ExportCommand *command) {
    Inputs inputs;
    if (!inputs_find(invocation, invocation->operands.items, invocation->operands.count, &inputs)) {
        return false;
    }
    command->trace = inputs.paths.items[0];
    if (!command->destination.path) {
        command->destination.path =
            arena_printf(&invocation->arena, "%.*s%s", STR_ARG(path_stem(str_from(command->trace))),
                         command->format->extension);
    }
    return inputs.paths.count == 1 ||
           error_usage(&invocation->error,
                       "`export` takes one trace, and this names %zu. Export each in turn.",
                       inputs.paths.count);
}

static bool parse(Invocation *invocation, ExportCommand *command, Export *export) {
    const char *weight = NULL, *group_by = NULL;
    const Option options[] = {
        {"as", 0, OPTION_TEXT, (void *)&command->format_name},
        {"waits", 0, OPTION_FLAG, &command->waits},
        {"idle", 0, OPTION_FLAG, &export->idle},
        {"counter", 0, OPTION_TEXT, (void *)&export->counter},
        {"weight", 0, OPTION_TEXT, (void *)&weight},
        {"group-by", 0, OPTION_TEXT, (void *)&group_by},
        {"tags", 0, OPTION_LIST, &export->tag_files},
        {"limit", 0, OPTION_NUMBER, &command->limit},
    };
    options_add(invocation, options, COUNT_OF(options));
    destination_add_options(invocation, &command->destination);
    filters_add_options(invocation, &command->filters);
    if (!options_parse(invocation) || !filters_check(invocation, &command->filters) ||
        !choose_format(invocation, command)) {
        return false;
    }
    export->measure = weight                           ? PROFILE_VALUES
                      : export->counter                ? PROFILE_COUNTER
                      : command->waits || export->idle ? PROFILE_WAITS
                                                       : PROFILE_CPU;
    export->limit = command->limit == UINT64_MAX ? command->format->usual_limit : command->limit;
    if (!!weight + !!export->counter + (command->waits || export->idle) > 1) {
        return error_usage(&invocation->error,
                           "--weight, --counter and --waits each choose what is measured. Use one of them.");
    }
    export->counter = weight ? weight : export->counter;
    if (export->measure == PROFILE_WAITS && !command->format->one_measure) {
        return error_usage(
            &invocation->error,
            "--waits and --idle are for svg and folded; %s always has both CPU time and waits.",
            command->format->name);
    }
    group_by = export->tag_files.count && !group_by ? tally_groups[BY_TAG] : group_by;
    if (group_by && (!group_keys_parse(group_by, tally_groups, &export->keys, &invocation->error) ||
                     !group_keys_check(&export->keys, export->measure, &invocation->error))) {
        return false;
    }
    return choose_trace(invocation, command) && destination_check(invocation, &command->destination);
}

static bool write_export(Invocation *invocation, ExportCommand *command, Export *export) {
    const char *source = trace_file_for(command->trace);
    export->sink = destination_add;
    export->sink_context = &command->destination;
    if (!destination_open(invocation, &command->destination)) {
        return false;
    }
    if (!export_run(command->format, export, &invocation->error)) {
        destination_discard(&command->destination);
        return false;
    }
    return destination_keep(invocation, &command->destination, &(StringList){.items = &source, .count = 1});
}

int command_export(Invocation *invocation) {
    ExportCommand command = {.limit = UINT64_MAX};
    Export export = {0};
    if (!parse(invocation, &command, &export)) {
        return command_failed(invocation);
    }
    console_progress("Exporting %s", command.trace);
    export.scope = scope_open(command.trace, &command.filters, &invocation->error);
    export.remarks = table_new();
    bool done = export.scope && write_export(invocation, &command, &export);
    const StringList *warnings = table_warnings(export.remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        console_say("warning: %s", warnings->items[i]);
    }
    if (done && !destination_is_output(&command.destination)) {
        console_say("wrote %s (%s): %s. %s", command.destination.path, format_size(export.size).text,
                    export.holds.data, command.format->viewer);
    }
    text_free(&export.out);
    text_free(&export.holds);
    table_free(export.remarks);
    scope_close(export.scope);
    return done ? STATUS_DONE : command_failed(invocation);
}
