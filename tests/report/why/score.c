#include "tests/report/why/score.h"

#include "base/json_reader.h"

#include <stdlib.h>

enum { FIRST_FINDINGS = 5, MOST_CAUSES = 4 };
#define COST_TOLERANCE 0.25

typedef struct {
    Str kind, word;
    double ns;
    bool is_found;
} Cause;

static int read_causes(const char *said, Cause causes[MOST_CAUSES]) {
    int count = 0;
    for (Str rest = str_from(said); rest.size && count < MOST_CAUSES;) {
        Str line = str_next(&rest, '\n');
        if (str_equal(str_next(&line, ' '), STR("planted"))) {
            causes[count].kind = str_next(&line, ' ');
            causes[count].word = str_next(&line, ' ');
            causes[count++].ns = strtod(line.data, NULL);
        }
    }
    return count;
}

static Cause *cause_of(Cause *causes, int count, Str kind, Str sentence) {
    for (Cause *cause = causes; cause < causes + count; cause++) {
        if (!cause->is_found && str_equal(kind, cause->kind) && str_contains(sentence, cause->word)) {
            return cause;
        }
    }
    return NULL;
}

static double number_after(const char *text, const char *words) {
    assert_contains(text, words);
    return strtod(strstr(text, words) + strlen(words), NULL);
}

Score score_program(const char *name) {
    const char *program = built_target(formatted("planted_%s.exe", name)),
               *trace = formatted("%s.sonde", name);
    Run plain = expect_status(run(WORDS(program)), 0);
    Run asked = SONDE_OK("why", "-o", trace, "--", program);
    Cause causes[MOST_CAUSES] = {0};
    Score score = {.planted = read_causes(asked.err, causes),
                   .has_same_output = strcmp(plain.out, asked.out) == 0,
                   .slowdown = number_after(asked.err, "elapsed ") / number_after(plain.err, "elapsed "),
                   .stated_slowdown = 1 + number_after(asked.err, "Sonde added ") / 100,
                   .answer = ""};
    Str rows = json_member(str_from(SONDE_OK("report", "why", trace, "--json", "--limit", "0").out), "rows"),
        row;
    for (int place = 0; json_next_item(&rows, &row); place++) {
        Str kind = json_member(row, "kind"), sentence = json_member(row, "finding");
        kind = str_slice(kind, 1, kind.size - 1);
        double cost_ns = strtod(json_member(row, "cost_ns").data, NULL);
        Cause *cause = cause_of(causes, score.planted, kind, sentence);
        if (cause && place < FIRST_FINDINGS) {
            cause->is_found = true;
            score.found++;
            score.costed +=
                cost_ns >= (1 - COST_TOLERANCE) * cause->ns && cost_ns <= (1 + COST_TOLERANCE) * cause->ns;
        }
        score.invented += !cause && !str_equal(kind, STR("hot"));
        score.answer = formatted("%s  %.0f ms (planted: %.0f) %.*s: %.*s\n", score.answer, cost_ns / 1e6,
                                 cause ? cause->ns / 1e6 : 0, STR_ARG(kind), STR_ARG(sentence));
    }
    return score;
}
