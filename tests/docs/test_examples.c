/* Runs the examples of README.md and of each page in docs/: the lines "> sonde ..." of ```console blocks, in
 * order, in a folder that holds the programs of examples/. A block that opens with ```LANGUAGE FILE is saved
 * there first. An example must print what the page shows under it, and succeed unless that is an error. */
#include "base/file.h"
#include "base/path.h"
#include "cli/commands/commands.h"
#include "tests/docs/shell_line.h"
#include "tests/docs/shown_output.h"
#include "tests/support/support.h"

#include <stdio.h>

enum { MOST_PAGES = 64 };

static Arena arena;
static unsigned examples_run;

static const char *folder_with_programs(const char *page) {
    const char *folder = scratch_path(arena_str(&arena, path_stem(str_from(page))));
    assert_true(folder_create(folder, NULL));
    StringList built = {0};
    assert_true(folder_list(&arena, built_example("."), &built, NULL));
    for (size_t i = 0; i < built.count; i++) {
        Str path = str_from(built.items[i]);
        ByteSpan bytes;
        if (str_ends_with(path, STR(".exe")) || str_ends_with(path, STR(".pdb"))) {
            assert_true(file_map(built.items[i], &bytes, NULL));
            assert_true(file_write_all(path_join(&arena, str_from(folder), path_name(path)), bytes.data,
                                       bytes.size, NULL));
            file_unmap(&bytes);
        }
    }
    vector_free(&built);
    return folder;
}

static void run_example(const char *folder, Str line, Str shown) {
    StringList words = {0};
    const char *flaw = shell_line_split(line, &words);
    if (flaw || !words.count || strcmp(words.items[0], "sonde") != 0) {
        fail_msg("%.*s\n%s", STR_ARG(line), flaw ? flaw : "an example starts with `sonde`");
    }
    words.items[0] = sonde_path();
    vector_push(&words, NULL);
    Process *process = process_start(&(ProcessOptions){.arguments = words.items, .folder = folder}, NULL);
    assert_non_null(process);
    Run result = run_finish(process);
    vector_free(&words);
    examples_run++;
    if (result.exit_code != STATUS_DONE && result.exit_code != STATUS_REGRESSION &&
        !str_starts_with(shown, STR("sonde: "))) {
        print_message("%.*s\n", STR_ARG(line));
        expect_status(result, STATUS_DONE);
    }
    const char *printed = formatted("%s\n%s", result.out, result.err);
    Str missing = shown_line_missing(shown, str_from(printed));
    if (missing.size) {
        (void)fputs(printed, stderr);
        fail_msg("%.*s\ndid not print: %.*s", STR_ARG(line), STR_ARG(missing));
    }
}

/* The lines up to the next example. */
static Str output_shown(Str rest) {
    Str after = rest;
    while (after.size && !str_starts_with(after, STR("> "))) {
        str_next(&after, '\n');
    }
    return str_slice(rest, 0, rest.size - after.size);
}

static void take_block(const char *folder, Str heading, Str block) {
    Str language = str_next(&heading, ' ');
    if (heading.size) {
        assert_true(
            file_write_all(path_join(&arena, str_from(folder), heading), block.data, block.size, NULL));
    }
    for (Str rest = block; str_equal(language, STR("console")) && rest.size;) {
        Str line = str_trim(str_next(&rest, '\n'));
        if (str_starts_with(line, STR("> "))) {
            run_example(folder, str_slice(line, 2, line.size), output_shown(rest));
        } else if (str_starts_with(line, STR("$ sonde "))) {
            fail_msg("%.*s\nthe prompt of an example is `> `", STR_ARG(line));
        }
    }
}

static void run_page(void **state) {
    const char *folder = folder_with_programs(*state);
    Text page = {0};
    assert_true(file_read_text(*state, &page, NULL));
    Str heading = {0};
    const char *block = NULL;
    for (Str rest = text_str(&page); rest.size;) {
        Str line = str_trim(str_next(&rest, '\n'));
        if (!str_starts_with(line, STR("```"))) {
            continue;
        }
        if (block) {
            take_block(folder, heading, (Str){block, (size_t)(line.data - block)});
        }
        heading = str_slice(line, 3, line.size);
        block = block ? NULL : rest.data;
    }
    assert_null(block);
    text_free(&page);
}

static void the_pages_had_examples(void **state) {
    (void)state;
    assert_true(examples_run > 0);
}

int main(int count, char **arguments) {
    StringList paths = {0};
    struct CMUnitTest tests[MOST_PAGES + 1] = {[MOST_PAGES] = cmocka_unit_test(the_pages_had_examples)};
    vector_push(&paths, source_path("README.md"));
    if (!folder_list(&arena, source_path("docs"), &paths, NULL) || paths.count > MOST_PAGES) {
        return 1;
    }
    for (size_t i = 0; i < paths.count; i++) {
        Str name = path_name(str_from(paths.items[i]));
        if (str_ends_with(name, STR(".md"))) {
            tests[i] = (struct CMUnitTest){
                .name = name.data, .test_func = run_page, .initial_state = (void *)paths.items[i]};
        }
    }
    return RUN_TESTS(tests, count, arguments);
}
