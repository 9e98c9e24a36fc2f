#include "base/file.h"
#include "report/tags/tags.h"
#include "tests/support/support.h"

static Tags *tags_from(const char *text, Error *error) {
    const char *path = scratch_write("my.stacktags", text);
    return tags_load(&(StringList){.items = &path, .count = 1}, error);
}

static const char *name_of(const Tag *tag) {
    return tag ? tag->name : "none";
}

static void built_in_tags_see_the_cost_behind_a_call(void **state) {
    (void)state;
    Tags *tags = tags_load(NULL, NULL);
    const Tag *heap = tags_match(tags, "ntdll.dll", "RtlAllocateHeap");
    const Tag *file = tags_match(tags, "kernelbase.dll", "CreateFileW");
    const Tag *scanner = tags_match(tags, "WdFilter.sys", NULL);
    assert_string_equal(name_of(tag_prefer(heap, file)), "allocator");
    assert_string_equal(name_of(tag_prefer(heap, scanner)), "antivirus");
    assert_null(tags_match(tags, "app.exe", "main"));
    assert_null(tags_match(tags, NULL, NULL));
    tags_free(tags);
}

static void a_file_nests_ranks_and_outranks_the_built_in_set(void **state) {
    (void)state;
    Tags *tags =
        tags_from("\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<!-- <Tag Name=\"old\"> -->\r\n<Tag Name=\"\">\r\n"
                  "<Tag Name='A &amp; B' Priority=\"-1\"><Tag Name=\"Maps\">\r\n"
                  "<Entrypoint Module = \"APP\" Method=\"std::map&lt;*>::*\" HintTag=\"x\"/></Tag></Tag>\r\n"
                  "<Tag Name=\"Net\"><Entrypoint Module=\"net?.dll\"></Entrypoint></Tag></Tag>",
                  NULL);
    const Tag *maps = tags_match(tags, "app.exe", "std::map<int,int>::find");
    assert_string_equal(name_of(maps), "A & B\\Maps");
    assert_string_equal(name_of(tag_prefer(maps, tags_match(tags, "net2.dll", "send"))), "Net");
    assert_ptr_equal(tag_prefer(tags_match(tags, "wdfilter.sys", "scan"), maps), maps);
    tags_free(tags);
}

static void an_unnamed_group_passes_on_its_priority_but_tags_nothing(void **state) {
    (void)state;
    Tags *tags = tags_from("<Tag Name=''><Tag Name='' Priority='5'><Entrypoint Method='main'/>"
                           "<Tag Name='Loading'><Entrypoint Method='load'/></Tag></Tag>"
                           "<Tag Name='Reading' Priority='4'><Entrypoint Method='read'/></Tag></Tag>",
                           NULL);
    assert_non_null(tags);
    assert_null(tags_match(tags, "app.exe", "main"));
    const Tag *read = tags_match(tags, "app.exe", "read");
    assert_string_equal(name_of(tag_prefer(read, tags_match(tags, "app.exe", "load"))), "Loading");
    tags_free(tags);
}

static void a_file_in_utf16_is_read(void **state) {
    (void)state;
    static const uint16_t saved[] = u"\uFEFF<?xml version='1.0' encoding='utf-16'?>\r\n"
                                    u"<tag name='Caf\u00E9'><entrypoint module='app'/></tag>";
    const char *path = scratch_path("wide.stacktags");
    assert_true(file_write_all(path, saved, sizeof saved - sizeof *saved, NULL));
    Tags *tags = tags_load(&(StringList){.items = &path, .count = 1}, NULL);
    assert_non_null(tags);
    assert_string_equal(name_of(tags_match(tags, "app.exe", "main")), "Caf\u00E9");
    tags_free(tags);
}

static void a_flawed_file_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"<Tag Name=\"a\">\n<Entrypoint Method=\"map<*>\"/>\n</Tag>", "line 2: this is not XML"},
        {"<Tag Name=\"a\"><Entrypoint/>", "a <Tag> is not closed"},
        {"<Tag>\n\n</Tags>", "line 3: mismatched tag"},
        {"<Tag/>\n<Tag/>", "line 2: there is more after"},
        {"<Entrypoint/>", "outside any <Tag>"},
        {"<Tag Name=\"a\" Priority=\"high\"/>", "Priority"},
        {"<Other/>", "no <Tag>"},
        {"<!-- for ever", "unclosed token"},
        {"<!DOCTYPE Tag [<!ENTITY a \"b\">]><Tag Name=\"&a;\"/>", "<!DOCTYPE>"},
        {"<Tag>\n<Tag Name=\"caf\xE9\"/></Tag>", "my.stacktags, line 2: this is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(tags_from(cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_in_tags_see_the_cost_behind_a_call),
        cmocka_unit_test(a_file_nests_ranks_and_outranks_the_built_in_set),
        cmocka_unit_test(an_unnamed_group_passes_on_its_priority_but_tags_nothing),
        cmocka_unit_test(a_file_in_utf16_is_read),
        cmocka_unit_test(a_flawed_file_is_refused_with_its_line),
    };
    return RUN_TESTS(tests, count, arguments);
}
