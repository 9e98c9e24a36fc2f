/* Containers and exception tables as Microsoft's compiler really makes them, in node-pty's binaries. */
#include "probes/x64/handlers.h"
#include "symbols/locals.h"
#include "tests/agent/harm.h"
#include "tests/support/source_lines.h"

static SymbolModule *open_module(const char *name) {
    static SymbolSearch *search;
    search = search ? search : symbol_search_new(NULL, NULL);
    SymbolModule *module = symbol_module_open(search, outside_path(formatted("node-pty/%s", name)), NULL);
    assert_non_null(module);
    return module;
}

static Run record_host(const char *const *options) {
    SymbolModule *pty = open_module("pty.node");
    TypeTable *types = type_table_new();
    SymbolGlobal map;
    assert_true(symbol_find_global(pty, types, STR("createdHandles"), &map));
    type_table_free(types);
    symbol_module_close(pty);
    const char *json =
        SONDE_OK("functions", "std::map<*>::operator[]", "--in", outside_path("node-pty/pty.node"), "--json")
            .out;
    Run result = record_unharmed(options, WORDS(built_target("pty_host.exe"), outside_path("node-pty"),
                                                json_at(json, "$.rows[0].rva"), formatted("%u", map.rva)));
    assert_contains(result.out, "agent executable does not exist");
    return result;
}

#define MAP_ITEM "pty.node!std::map<*>::operator[]"

static const char probes[] = MAP_ITEM
    " { all=createdHandles, one=createdHandles[40], none=ptyHandles } if createdHandles.size == 5\n"
    "winpty!winpty_spawn_config_free { *cfg } if cfg->cmdline ~ '*inline' && cfg->env.size == 5\n"
    "winpty!winpty_error_free { is_missing=**err->msgDynamic ~ 'agent executable does not exist*' }\n"
    "winpty!utf8FromWide { input, ret } if input ~ 'agent*'\n"
    "winpty!finishSecurityDescriptor { "
    "access=(*(std::array<_EXPLICIT_ACCESS_W,3>*)daclEntries)[2].grfAccessMode }\n";

static const char in_lua[] = "on_enter('winpty!winpty_spawn_config_free', function(call)\n"
                             "  print('lua', call.args.cfg.appname, call.args.cfg.cmdline) end)\n"
                             "on_enter('" MAP_ITEM "', function(call) local map = globals.createdHandles\n"
                             "  if #map == 5 then print('lua', map[3].first) end end)\n";

static const char in_c[] =
    "ON_ENTER(\"winpty!winpty_spawn_config_free\") {\n"
    "  print(\"c %s %s\", text_of(&call->args.cfg->appname), text_of(&call->args.cfg->cmdline)); }\n"
    "ON_ENTER(\"" MAP_ITEM "\") { if (container_size(&globals.createdHandles) == 5)\n"
    "  print(\"c %d\", container_item(&globals.createdHandles, 3)->first); }\n";

static const char *fields_of(const char *function) {
    return query_text(TRACE, formatted("SELECT DISTINCT replace(fields, '\"', '''') FROM calls WHERE fields "
                                       "!= '{}' AND function LIKE '%s'",
                                       function));
}

static void containers_read_the_same_everywhere(void **state) {
    (void)state;
    record_host(WORDS("--sample", "off", "-p", probes, "-s", scratch_write("pty.lua", in_lua), "-s",
                      scratch_write("pty.c", in_c)));
    assert_string_equal(
        fields_of("std::map%"),
        "{'all':{'size':5,'items':[{'first':10,'second':'0xa0'},{'first':20,'second':'0x140'},"
        "{'first':30,'second':'0x1e0'},{'first':40,'second':'0x280'},{'first':50,'second':'0x320'}]},"
        "'one':'0x280','none':{'size':0,'items':[]}}");
    assert_contains(fields_of("winpty_spawn_config_free"),
                    "'appname':'app.exe','cmdline':'a line too long to be inline','cwd':''");
    assert_string_equal(fields_of("winpty_error_free"), "{'is_missing':true}");
    assert_query("SELECT fields ->> 'input' = fields ->> 'ret' FROM calls WHERE function = 'utf8FromWide'",
                 "1");
    assert_string_equal(fields_of("finishSecurityDescriptor"), "{'access':'SET_ACCESS'}");
    assert_query(
        "SELECT fields ->> 'text' FROM events WHERE name = 'print' ORDER BY 1",
        "c 40\nc app.exe a line too long to be inline\nlua 40\nlua app.exe a line too long to be inline");
}

static void exceptions_pass_through_probed_lines(void **state) {
    (void)state;
    Text lines = {0};
    add_line_probes(&lines, lines_of("*", outside_path("node-pty/winpty.dll")), ".cc", "winpty!",
                    "{ locals, stack }");
    record_host(WORDS("--sample", "off", "-p", probe_file(&lines)));
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE calls > 0") > 150);
    assert_query("SELECT count(*) FROM calls LEFT JOIN stacks USING (stack_id) WHERE truncated IS NOT 0",
                 "0");
    assert_query(
        "SELECT fields ->> 'progDir' LIKE '%node-pty' FROM calls WHERE function = 'AgentLocation.cc:70'",
        "1");
}

/* The compiler starts a line where a `catch` block goes on, which is evidence apart from the tables. */
static void the_tables_give_the_places_where_handlers_resume(void **state) {
    (void)state;
    CodeImage image;
    SymbolModule *module = open_module("winpty.dll");
    const SymbolFunctionList *all = symbol_all_functions(module);
    size_t places = 0, line_starts = 0;
    image_open(&image, module, (ByteSpan){0}, 0);
    for (const SymbolFunction *function = all->items; function < all->items + all->count; function++) {
        FrameState frame;
        SymbolLineList lines = {0};
        frame_at(&image, function->rva, &frame);
        symbol_function_lines(module, function, &lines);
        HandlerKind kind = lines.count ? handler_kind(&image, &frame) : HANDLER_NONE;
        assert_int_not_equal(kind, HANDLER_UNKNOWN);
        for (uint32_t rva = function->rva; kind == HANDLER_CXX_4 && rva < function->rva + function->size;
             rva++) {
            bool resumes = handler_resumes_at(&image, &frame, kind, rva), starts_line = false;
            for (size_t i = 0; resumes && i < lines.count; i++) {
                starts_line |= lines.items[i].begin == rva;
            }
            places += resumes;
            line_starts += starts_line;
        }
        vector_free(&lines);
    }
    assert_int_equal(places, 11);
    assert_int_equal(line_starts, places);
    image_close(&image);
    symbol_module_close(module);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(containers_read_the_same_everywhere),
        cmocka_unit_test(exceptions_pass_through_probed_lines),
        cmocka_unit_test(the_tables_give_the_places_where_handlers_resume),
    };
    return RUN_TESTS(tests, count, arguments);
}
