/* grouping.h: --group-by with several keys: reading it, and the columns that say who ran. */
#ifndef REPORT_VIEWS_GROUPING_H
#define REPORT_VIEWS_GROUPING_H

#include "report/analysis/stacks/group_keys.h"
#include "report/views/view.h"

/* `list` is "A,B", and `choices` ends with NULL. */
bool group_keys_parse(const char *list, const char *const *choices, GroupKeys *keys, Error *error);
/* The same for a report's --group-by, whose default is the first choice. */
bool report_group_keys(Report *report, const char *const *choices, GroupKeys *keys);
/* A key that is none of a view's own may be a field of its events. `fields.NAME` is always a field. */
typedef struct {
    const char *key;    /* as it was typed */
    const char *column; /* its name, after `fields.` if the view may have such a column of its own */
    const char *path;   /* for fields_find() */
} FieldKey;

typedef struct {
    FieldKey items[MOST_GROUP_KEYS / 2];
    size_t count;
} FieldKeys;

typedef bool FieldTest(const void *context, const char *path);
/* Adds to `choices`, which has room, the keys that name a field that `exists`. Gives those. */
FieldKeys report_field_keys(Report *report, const char **choices, FieldTest *exists, const void *context);
/* After report_group_keys() has failed, adds that fields are keys too. Gives false. */
bool report_offer_fields(Report *report, const char *listing);

/* "thread, module and tag". */
const char *group_keys_in_words(Arena *arena, const GroupKeys *keys, const char *const *choices);

/* Those that have the name of a TallyGroup, as such. */
GroupKeys group_keys_among(const GroupKeys *keys, const char *const *choices);

/* The rest is for keys that are TallyGroups. */

/* Refuses keys that such a profile cannot be divided by. */
bool group_keys_check(const GroupKeys *keys, ProfileKind kind, Error *error);
/* `samples` says which, or how many. */
void warn_about_unknown_cpu(Table *table, const char *samples);
void warn_about_cpus(Table *table, const GroupKeys *keys, const Profile *profile);
/* `thread_name` and `heading` are those of the column for a thread's name. */
void table_owner_columns(Table *table, const GroupKeys *keys, const char *thread_name, const char *heading);
void table_owner(Table *table, const GroupKeys *keys, const CatalogThread *thread, int32_t cpu);

#endif
