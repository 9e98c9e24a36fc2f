#include "report/table/many.h"

#include "base/console.h"
#include "base/thread.h"

typedef struct {
    Table *table; /* NULL until the trace is done */
    Error *failure;
} Answer;

typedef struct {
    const StringList *paths;
    TraceQuestion *ask;
    const void *context;
    Lock lock; /* guards what follows */
    Answer *answers;
    size_t merged, failed;
    Table *table;
    Error *first_failure;
} Survey;

/* Answers are merged as soon as all before them are, so that few are held at a time. */
static void merge_ready(Survey *survey) {
    for (; survey->merged < survey->paths->count && survey->answers[survey->merged].table; survey->merged++) {
        Answer *answer = &survey->answers[survey->merged];
        const char *path = survey->paths->items[survey->merged];
        if (!answer->failure) {
            table_merge(survey->table, answer->table, path);
        } else {
            Str message = str_from(answer->failure->message);
            Str cause = str_next(&message, '\n');
            table_warn(survey->table, "%s is left out: %.*s", path, STR_ARG(cause));
            if (survey->failed++ == 0) {
                *survey->first_failure = *answer->failure;
            }
        }
        table_free(answer->table);
        free(answer->failure);
    }
}

static void ask_one(void *context, size_t index) {
    Survey *survey = context;
    Answer answer = {table_new(), NULL};
    Error error = {0};
    if (!survey->ask(survey->context, survey->paths->items[index], answer.table, &error)) {
        answer.failure = memory_copy(&error, sizeof error);
    }
    lock_acquire(&survey->lock);
    survey->answers[index] = answer;
    merge_ready(survey);
    console_progress("Read %zu of %zu traces", survey->merged, survey->paths->count);
    lock_release(&survey->lock);
}

bool ask_many_traces(const StringList *paths, TraceQuestion *ask, const void *context, Table *table,
                     Error *error) {
    Error first_failure = {0};
    Survey survey = {.paths = paths,
                     .ask = ask,
                     .context = context,
                     .answers = NEW_ARRAY(Answer, paths->count),
                     .table = table,
                     .first_failure = &first_failure};
    parallel_for(paths->count, parallel_workers(), ask_one, &survey);
    free(survey.answers);
    if (survey.failed == paths->count) {
        *error = first_failure;
        return false;
    }
    return true;
}
