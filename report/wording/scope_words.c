#include "report/wording/scope_words.h"

#include "base/units.h"
#include "report/table/quote.h"

#include <inttypes.h>

static void describe_list(Text *out, const char *what, const StringList *list) {
    for (size_t i = 0; i < list->count; i++) {
        text_printf(out, "%s %s", i ? " or" : what, list->items[i]);
    }
}

void scope_describe(const Scope *scope, Text *out) {
    const Filters *filters = scope->filters;
    describe_list(out, ", process", &filters->processes);
    describe_list(out, ", thread", &filters->threads);
    describe_list(out, ", module", &filters->modules);
    describe_list(out, ", function", &filters->functions);
    describe_list(out, ", without", &filters->excluded);
    describe_list(out, ", folding", &filters->folded);
    if (filters->from_ns) {
        text_printf(out, ", from %s", format_duration(filters->from_ns).text);
    }
    if (filters->to_ns) {
        text_printf(out, ", to %s", format_duration(filters->to_ns).text);
    }
    if (filters->during) {
        text_printf(out, ", during %s of %s %s (%.*s)", format_count((uint64_t)scope->matching_calls).text,
                    format_count((uint64_t)scope->counted_calls).text,
                    scope->during_activities ? "activities" : "calls",
                    STR_ARG(str_trim(str_from(filters->during))));
    } else if (filters->call) {
        text_printf(out, ", during call %" PRIu64, filters->call);
    }
    text_add(out, filters->all_threads ? " on all threads" : "");
}

static void append_flags(Text *out, const char *flag, const char *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_printf(out, " %s ", flag);
        quote_for_shell(out, str_trim(str_from(values[i])));
    }
}

/* A repeated flag widens a filter, so a group's flag takes the place of the user's. */
static void append_owner_flags(const Scope *scope, Text *out) {
    const Filters *filters = scope->filters;
    const CatalogThread *member = scope->group ? scope->group->member : NULL;
    GroupExtent extent = member && member->process->id ? scope->group->extent : GROUP_EVERYONE;
    if (extent >= GROUP_PROCESS) {
        text_printf(out, " --process %" PRId64, member->process->pid);
    } else if (extent == GROUP_PROGRAM && !filters->processes.count) {
        append_flags(out, "--process", &member->process->name, 1);
    } else {
        append_flags(out, "--process", filters->processes.items, filters->processes.count);
    }
    if (extent == GROUP_THREAD) {
        text_printf(out, " --thread %" PRId64, member->tid);
    } else {
        append_flags(out, "--thread", filters->threads.items, filters->threads.count);
    }
}

void scope_append_flags(const Scope *scope, Text *out) {
    const Filters *filters = scope->filters;
    append_owner_flags(scope, out);
    append_flags(out, "--exclude", filters->excluded.items, filters->excluded.count);
    append_flags(out, "--fold", filters->folded.items, filters->folded.count);
    if (filters->from_ns) {
        text_printf(out, " --from %.12gs", (double)filters->from_ns / NS_PER_SECOND);
    }
    if (filters->to_ns) {
        text_printf(out, " --to %.12gs", (double)filters->to_ns / NS_PER_SECOND);
    }
    append_flags(out, "--during", &filters->during, filters->during != NULL);
    if (filters->call) {
        text_printf(out, " --call %" PRIu64, filters->call);
    }
    text_add(out, filters->all_threads ? " --all-threads" : "");
    text_add(out, filters->native ? " --native" : "");
}
