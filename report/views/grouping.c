#include "report/views/grouping.h"

#include "base/json.h"
#include "base/suggest.h"
#include "base/units.h"

static bool add_key(Str wanted, const char *const *choices, GroupKeys *keys, Error *error) {
    Suggestions near = suggest_for(wanted);
    for (unsigned i = 0; choices[i]; i++) {
        if (str_equal_nocase(wanted, str_from(choices[i]))) {
            group_keys_add(keys, i);
            return true;
        }
        suggest_offer(&near, str_from(choices[i]));
    }
    error_usage(error, "this cannot be grouped by `%.*s`%s\n--group-by takes:", STR_ARG(wanted),
                suggest_phrase(&near));
    for (int i = 0; choices[i]; i++) {
        error_append(error, "%s %s", i ? "," : "", choices[i]);
    }
    return false;
}

bool group_keys_parse(const char *list, const char *const *choices, GroupKeys *keys, Error *error) {
    *keys = (GroupKeys){0};
    Str rest = str_from(list);
    do {
        if (!add_key(str_trim(str_next(&rest, ',')), choices, keys, error)) {
            return false;
        }
    } while (rest.size);
    return true;
}

bool report_group_keys(Report *report, const char *const *choices, GroupKeys *keys) {
    const char *list = report->request->group_by;
    return group_keys_parse(list ? list : choices[0], choices, keys, report->error);
}

static FieldKey field_key(Arena *arena, Str key) {
    static const char *const taken[] = {"count", "*_ns", "unfinished", "pid", "tid", "trace"};
    const Str prefix = STR("fields.");
    Str name = str_slice(key, str_starts_with(key, prefix) ? prefix.size : 0, key.size);
    Text quoted = {0};
    json_string(&quoted, name);
    FieldKey field = {arena_str(arena, key), NULL,
                      arena_str(arena, str_slice(text_str(&quoted), 1, quoted.size - 1))};
    field.column = wildcard_match_any(field.key, taken, COUNT_OF(taken))
                       ? arena_printf(arena, "fields.%.*s", STR_ARG(name))
                       : field.key;
    text_free(&quoted);
    return field;
}

FieldKeys report_field_keys(Report *report, const char **choices, FieldTest *exists, const void *context) {
    FieldKeys fields = {0};
    for (Str rest = str_from(report->request->group_by);
         rest.size && fields.count < COUNT_OF(fields.items);) {
        Str key = str_trim(str_next(&rest, ','));
        size_t place = 0;
        while (choices[place] && !str_equal_nocase(key, str_from(choices[place]))) {
            place++;
        }
        FieldKey field = field_key(&report->arena, key);
        if (!choices[place] && place < MOST_GROUP_KEYS && exists(context, field.path)) {
            choices[place] = field.key;
            fields.items[fields.count++] = field;
        }
    }
    return fields;
}

bool report_offer_fields(Report *report, const char *listing) {
    return error_append(
        report->error,
        "\nIt also takes up to %d of the fields that `sonde report %s` shows, spelled as there.",
        MOST_GROUP_KEYS / 2, listing);
}

const char *group_keys_in_words(Arena *arena, const GroupKeys *keys, const char *const *choices) {
    const char *words = choices[keys->items[0]];
    for (size_t i = 1; i < keys->count; i++) {
        words =
            arena_printf(arena, i + 1 < keys->count ? "%s, %s" : "%s and %s", words, choices[keys->items[i]]);
    }
    return words;
}

GroupKeys group_keys_among(const GroupKeys *keys, const char *const *choices) {
    GroupKeys found = {0};
    for (size_t i = 0; i < keys->count; i++) {
        for (unsigned group = 0; tally_groups[group]; group++) {
            if (strcmp(choices[keys->items[i]], tally_groups[group]) == 0) {
                group_keys_add(&found, group);
            }
        }
    }
    return found;
}

bool group_keys_check(const GroupKeys *keys, ProfileKind kind, Error *error) {
    if (kind == PROFILE_VALUES && group_keys_have_owner(keys)) {
        return error_usage(error, "An aggregate is summed over all threads and processes, so --weight "
                                  "cannot be grouped by them. Group by function, module, file or tag.");
    }
    return kind == PROFILE_CPU || !group_keys_have(keys, BY_CPU) ||
           error_usage(error, "Only samples of CPU time say which processor they were on. Leave `cpu` out of "
                              "--group-by, or drop --waits, --idle and --counter.");
}

void warn_about_unknown_cpu(Table *table, const char *samples) {
    table_warn(table,
               "The processor of %s is not known. Only the kernel's sampler tells it: record as "
               "administrator, or import the .etl file again.",
               samples);
}

void warn_about_cpus(Table *table, const GroupKeys *keys, const Profile *profile) {
    int64_t unknown = 0;
    for (size_t i = 0; group_keys_have(keys, BY_CPU) && i < profile->entries.count; i++) {
        unknown += profile->entries.items[i].cpu == CPU_UNKNOWN ? profile->entries.items[i].count : 0;
    }
    if (unknown) {
        warn_about_unknown_cpu(table, format_counted((uint64_t)unknown, "sample").text);
    }
}

static bool shows_process(const GroupKeys *keys) {
    return group_keys_have(keys, BY_PROCESS) || group_keys_have(keys, BY_THREAD);
}

void table_owner_columns(Table *table, const GroupKeys *keys, const char *thread_name, const char *heading) {
    if (group_keys_have(keys, BY_CPU)) {
        table_column(table, "cpu", "Processor", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_PROGRAM)) {
        table_column(table, "program", shows_process(keys) ? NULL : "Program", COLUMN_PLAIN);
    }
    if (shows_process(keys)) {
        table_column(table, "process", "Process", COLUMN_PLAIN);
        table_column(table, "pid", "PID", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_THREAD)) {
        table_column(table, "tid", "TID", COLUMN_PLAIN);
        table_column(table, thread_name, heading, COLUMN_PLAIN);
    }
}

void table_owner(Table *table, const GroupKeys *keys, const CatalogThread *thread, int32_t cpu) {
    if (group_keys_have(keys, BY_CPU)) {
        table_known(table, cpu != CPU_UNKNOWN, cpu);
    }
    if (group_keys_have(keys, BY_PROGRAM)) {
        table_text(table, thread->process->name);
    }
    if (shows_process(keys)) {
        table_text(table, thread->process->name);
        table_known(table, thread->process->id, thread->process->pid);
    }
    if (group_keys_have(keys, BY_THREAD)) {
        table_known(table, thread->id, thread->tid);
        table_text(table, thread->name);
    }
}
