/* sonde diff BEFORE AFTER */
#include "cli/commands/commands.h"
#include "cli/common/destination.h"
#include "cli/common/filters.h"
#include "cli/common/inputs.h"
#include "cli/common/output.h"
#include "report/export/differential.h"
#include "report/views/grouping.h"

#include <math.h>

static bool parse_limit(Invocation *invocation, const char *text, double *share) {
    char *end = NULL;
    *share = text ? strtod(text, &end) / 100 : -1;
    return !text || (end != text && *share >= 0 && isfinite(*share) && (!*end || strcmp(end, "%") == 0)) ||
           error_usage(&invocation->error, "--fail-above takes a percentage such as 10%%, not `%s`.", text);
}

static bool parse_keys(Invocation *invocation, const char *list, DiffRequest *request) {
    list = request->tag_files.count && !list ? tally_groups[BY_TAG] : list;
    return !list || (group_keys_parse(list, tally_groups, &request->keys, &invocation->error) &&
                     group_keys_check(&request->keys, request->weight ? PROFILE_VALUES : PROFILE_CPU,
                                      &invocation->error));
}

static bool find_sides(Invocation *invocation, DiffRequest *request) {
    if (invocation->operands.count != SIDES) {
        return error_usage(&invocation->error,
                           "`diff` takes two traces or folders: sonde diff BEFORE AFTER\n"
                           "For several runs a side, give a folder, or a wildcard in quotes.");
    }
    for (int side = BEFORE; side < SIDES; side++) {
        Inputs inputs;
        request->words[side] = invocation->operands.items[side];
        if (!inputs_find(invocation, &request->words[side], 1, &inputs)) {
            return false;
        }
        request->paths[side] = inputs.paths;
    }
    return true;
}

static bool check_picture(Invocation *invocation, const char *format, Destination *picture) {
    if (format ? !str_equal_nocase(str_from(format), STR("svg"))
               : picture->path && !str_ends_with_nocase(str_from(picture->path), STR(".svg"))) {
        return error_usage(&invocation->error, "`diff` draws only a flame graph: --as svg -o FILE.svg\n"
                                               "For the table as data, use --json or --csv.");
    }
    picture->path = format && !picture->path ? "diff.svg" : picture->path;
    return !picture->path || destination_check(invocation, picture);
}

static bool parse(Invocation *invocation, DiffRequest *request, Output *output, Destination *picture) {
    const char *limit = NULL;
    const char *format = NULL;
    const char *group_by = NULL;
    const Option options[] = {
        {"fail-above", 0, OPTION_TEXT, (void *)&limit},       {"all", 0, OPTION_FLAG, &request->all},
        {"weight", 0, OPTION_TEXT, (void *)&request->weight}, {"group-by", 0, OPTION_TEXT, (void *)&group_by},
        {"tags", 0, OPTION_LIST, &request->tag_files},        {"as", 0, OPTION_TEXT, (void *)&format},
    };
    options_add(invocation, options, COUNT_OF(options));
    output_add_options(invocation, output, OUTPUT_SHORT);
    destination_add_options(invocation, picture);
    filters_add_options(invocation, &request->filters);
    return options_parse(invocation) && output_check(invocation, output) &&
           filters_check(invocation, &request->filters) &&
           parse_limit(invocation, limit, &request->fail_above) &&
           parse_keys(invocation, group_by, request) && find_sides(invocation, request) &&
           check_picture(invocation, format, picture);
}

int command_diff(Invocation *invocation) {
    DiffRequest request = {0};
    Destination picture = {0};
    Output output;
    DiffOutcome outcome;
    if (!parse(invocation, &request, &output, &picture)) {
        return command_failed(invocation);
    }
    request.limit = output.limit;
    Table *table = table_new();
    bool done = diff_run(&request, table, &outcome, &invocation->error);
    if (done && picture.path) {
        Text svg = {0};
        differential_write(&request, &outcome, table, &svg);
        StringList traces = {0};
        for (int side = BEFORE; side < SIDES; side++) {
            for (size_t i = 0; i < request.paths[side].count; i++) {
                vector_push(&traces, request.paths[side].items[i]);
            }
        }
        done = destination_open(invocation, &picture);
        if (done) {
            destination_add(&picture, text_str(&svg));
            done = destination_keep(invocation, &picture, &traces);
        }
        vector_free(&traces);
        text_free(&svg);
    }
    if (done && !(picture.path && destination_is_output(&picture))) {
        output_print(&output, table);
        if (picture.path) {
            console_say("wrote %s. Open it in a browser.", picture.path);
        }
    }
    table_free(table);
    if (done && outcome.regressions) {
        console_say("regression: %zu of the figures grew by more than noise and by more than %g%%.",
                    outcome.regressions, 100 * request.fail_above);
        return STATUS_REGRESSION;
    }
    return done ? STATUS_DONE : command_failed(invocation);
}
