#include "tests/support/source_lines.h"

#include "base/file.h"
#include "tests/support/support.h"

const char *source_text(const char *file) {
    Text text = {0};
    assert_true(file_read_text(source_path(file), &text, NULL));
    const char *kept = formatted("%s", text_cstr(&text));
    text_free(&text);
    return kept;
}

int line_in(const char *file, const char *part) {
    const char *source = source_text(file), *at = strstr(source, part);
    assert_non_null(at);
    int line = 1;
    while (at-- > source) {
        line += *at == '\n';
    }
    return line;
}

const char *lines_of(const char *functions, const char *image) {
    return strchr(SONDE_OK("locals", functions, "--in", image, "--csv", "--limit", "0").out, '\n') + 1;
}

/* No name in these columns has a quote in it. */
static Str next_cell(Str *row) {
    bool is_quoted = str_starts_with(*row, STR("\""));
    if (is_quoted) {
        (void)str_next(row, '"');
    }
    Str cell = str_next(row, is_quoted ? '"' : ',');
    if (is_quoted) {
        (void)str_next(row, ',');
    }
    return cell;
}

bool next_listed_line(Str *rest, ListedLine *line) {
    Str row = str_next(rest, '\n');
    if (!row.size) {
        return false;
    }
    line->file = next_cell(&row);
    line->number = (int)strtol(next_cell(&row).data, NULL, 10);
    line->function = next_cell(&row);
    (void)next_cell(&row);
    line->is_active = str_equal(next_cell(&row), STR("active"));
    line->variables = next_cell(&row);
    return true;
}

void add_line_probes(Text *probes, const char *lines, const char *file, const char *module,
                     const char *captures) {
    Str rest = str_from(lines);
    for (ListedLine line; next_listed_line(&rest, &line);) {
        if (str_ends_with(line.file, str_from(file))) {
            text_printf(probes, "%s%.*s:%d %s\n", module, STR_ARG(line.file), line.number, captures);
        }
    }
}

const char *probe_file(Text *probes) {
    const char *argument = formatted("@%s", scratch_write("probes", text_cstr(probes)));
    text_free(probes);
    return argument;
}
