/* Containers, real classes and .natvis rules: the same values through captures, conditions, Lua and C. */
#include "tests/support/support.h"

#define TRACE "objects.sonde"
#define RECORD(program, ...)                                                                                 \
    SONDE("record", "--sample", "off", "--force", "-o", TRACE, __VA_ARGS__, "--", built_target(program))
#define LONG_KEY "a key that is too long to be inline"

/* With ' for ", which is easier to read here. */
static const char *fields_of(const char *function) {
    return query_text(TRACE, formatted("SELECT replace(fields, '\"', '''') FROM calls WHERE function = '%s' "
                                       "ORDER BY start_ns",
                                       function));
}

static const char *printed(void) {
    return query_text(TRACE,
                      "SELECT group_concat(line, ' / ') FROM (SELECT fields ->> 'text' AS line FROM events "
                      "WHERE name = 'print' ORDER BY 1)");
}

static const char library_probes[] =
    "sequences { all, far=all.deque[2999], past=all.vector[3] } "
    "if all.list.size == 2 && all.list[1].y == 4 && all.span[1] == 5 && all.array[2] == 9\n"
    "maps { all, c=all.map['c'], absent=all.map['d'], second=all.map.items[1].first } "
    "if all.map['" LONG_KEY
    "'] == 1 && all.unordered_map[5] == 0.5 && all.set[2] == 30 && all.unordered_set.size == 1\n"
    "values { all, other=all.variant[0] } if all.some && *all.some == 0 && !all.none && all.none == null && "
    "all.variant.index == 1 && all.variant[1] == 'text' && all.tuple[2].y == 4 && all.path ~ '*/file'\n"
    "small { args } if number == 6\n"
    "flags { args }\n"
    "apply { args }\n"
    "measure { args }\n"
    "point_at { args, width=((Box*)shape)->width }\n"
    "own { args, id=owner->id }\n";

static const char library_lua[] =
    "on_enter('sequences', function(call) local a = call.args.all\n"
    "  print('lua 1', #a.vector, a.list[1].y, #a.deque, a.deque[2999], a.array[2], a.span[1], a.vector[3] == "
    "nil) end)\n"
    "on_enter('flags', function(call) print('own', call.args.bits[8], call.args.tied[0]) end)\n"
    "on_enter('point_at', function(call) local s = call.args.shape\n"
    "  if s then print('real lua', s['$type'], s.id, tostring(s.radius), tostring(s.width)) end end)\n"
    "on_enter('maps', function(call) local a = call.args.all\n"
    "  print('lua 2', #a.map, a.map[1].first, a.set[2], a.unordered_map[0].second, a.unordered_set[0]) end)\n"
    "on_enter('values', function(call) local a = call.args.all\n"
    "  print('lua 3', a.some, a.none == nil, a.variant.value, a.pair.second, a.tuple[1], a.path) end)\n";

static const char library_c[] =
    "#define A call->args.all\n"
    "ON_ENTER(\"sequences\") { print(\"c 1 %d %d %d %d %d %d %s\", (int)container_size(&A->vector),\n"
    "  container_item(&A->list, 1)->y, (int)container_size(&A->deque), *container_item(&A->deque, 2999),\n"
    "  *container_item(&A->array, 2), *container_item(&A->span, 1), container_item(&A->vector, 3) ? \"\" : "
    "\"true\"); }\n"
    "ON_ENTER(\"point_at\") { const char *name = class_of(call->args.shape);\n"
    "  if (name) print(\"real c %s\", name); }\n"
    "ON_ENTER(\"maps\") { print(\"c 2 %d %s %d %g %s\", (int)container_size(&A->map),\n"
    "  text_of(&container_item(&A->map, 1)->first), *container_item(&A->set, 2),\n"
    "  container_item(&A->unordered_map, 0)->second, text_of(container_item(&A->unordered_set, 0))); }\n"
    "ON_ENTER(\"values\") { print(\"c 3 %d %s %s %g %s %s\", *container_part(&A->some, value),\n"
    "  container_part(&A->none, value) ? \"\" : \"true\", text_of(container_part(&A->variant, 1)), "
    "A->pair.second,\n"
    "  text_of(container_part(&A->tuple, 1)), text_of(&A->path)); }\n";

static const char *expected_of(const char *language) {
    return formatted("%s 1 3 4 3000 2999 9 5 true / %s 2 3 b 30 0.5 only / %s 3 0 true text 2.5 two dir/file",
                     language, language, language);
}

static void check_library(const char *program) {
    expect_status(RECORD(program, "-p", formatted("@%s", scratch_write("probes", library_probes)), "-s",
                         scratch_write("library.lua", library_lua), "-s",
                         scratch_write("library.c", library_c)),
                  0);
    assert_string_equal(fields_of("sequences"),
                        "{'all':{'vector':{'size':3,'items':[1,2,3]},"
                        "'list':{'size':2,'items':[{'x':1,'y':2},{'x':3,'y':4}]},"
                        "'deque':{'size':3000,'items':[0,1,2,3,4,5,6,7]},'array':{'size':3,'items':[7,8,9]},"
                        "'span':{'size':2,'items':[4,5]}},'far':2999,'past':null}");
    assert_string_equal(
        fields_of("maps"),
        "{'all':{'map':{'size':3,'items':[{'first':'" LONG_KEY "','second':1},"
        "{'first':'b','second':2},{'first':'c','second':3}]},'set':{'size':3,'items':[10,20,30]},"
        "'unordered_map':{'size':1,'items':[{'first':5,'second':0.5}]},"
        "'unordered_set':{'size':1,'items':['only']}},'c':3,'absent':null,'second':'b'}");
    assert_string_equal(fields_of("values"),
                        "{'all':{'some':0,'none':null,'variant':{'index':1,'value':'text'},"
                        "'pair':{'first':1,'second':2.5},'tuple':[1,'two',{'x':3,'y':4}],'path':'dir/file'},"
                        "'other':null}");
    assert_string_equal(fields_of("small"), "{'number':6}");
    assert_string_equal(
        fields_of("flags"),
        "{'bits':{'size':9,'items':[true,false,false,false,false,false,false,false,true]},'tied':[5,97]}");
    assert_string_equal(fields_of("apply"), "{'function':'halve','other':'0x0'}");
    assert_string_equal(fields_of("measure"), "{'shape':{'$type':'Circle','id':1,'radius':2.5}}\n"
                                              "{'shape':{'$type':'Box','name':'box','id':1,'width':7}}");
    const char *pointed_at = fields_of("point_at");
    assert_contains(pointed_at, "','*shape':{'$type':'Circle','id':1,'radius':2.5},'width':");
    assert_contains(pointed_at, "{'shape':'0x0','*shape':null,'width':null}");
    assert_contains(pointed_at, "','*shape':{'$type':'Box','name':'box','id':1,'width':7},'width':7}");
    assert_string_equal(fields_of("own"), "{'owner':{'$type':'Circle','id':1,'radius':2.5},'id':1}");
    assert_string_equal(printed(), formatted("%s / %s / own true 5 / real c Box / real c Circle / real lua "
                                             "Box 1 nil 7 / real lua Circle 1 2.5 nil",
                                             expected_of("c"), expected_of("lua")));
}

static void gnus_library(void **state) {
    (void)state;
    check_library("objects_gnu.exe");
}

static void llvms_library(void **state) {
    (void)state;
    outside_path("libcxx");
    check_library("objects_llvm.exe");
}

static void microsofts_layouts(void **state) {
    (void)state;
    check_library("objects_microsoft.exe");
}

static const char engine_probes[] = "simulate { args } if world.names[1] == 'elm' && world.names.spare == 0 "
                                    "&& world.range.length == 7 && target->y == 4\n"
                                    "tear { args }\n"
                                    "odd { args }\n";

static const char engine_lua[] = "on_enter('simulate', function(call) local w = call.args.world\n"
                                 "  print('lua', w.names[0], w.ring[1], #w.list, w.tree[1], w.range.length, "
                                 "call.args.target.y == 4) end)\n";

static const char engine_c[] =
    "ON_ENTER(\"simulate\") { World *w = call->args.world;\n"
    "  print(\"c %s %d %d %d\", text_of(container_item(&w->names, 0)), *container_item(&w->ring, 1),\n"
    "        (int)container_size(&w->list), *container_item(&w->tree, 1)); }\n";

static void check_engine(const char *program, const char *flag, const char *value) {
    Run result = expect_status(
        RECORD(program, flag, value, "-p", formatted("@%s", scratch_write("probes", engine_probes)), "-s",
               scratch_write("engine.lua", engine_lua), "-s", scratch_write("engine.c", engine_c)),
        0);
    assert_string_equal(fields_of("simulate"),
                        "{'world':{'names':{'size':2,'items':['oak','elm']},'ring':{'size':2,'items':[8,5]},"
                        "'list':{'size':2,'items':[1,2]},'tree':{'size':2,'items':[10,20]},"
                        "'place':{'$display':'(1.5, 2)','x':1.5,'y':2},"
                        "'range':{'$display':'{2 to 9}','length':7,'last':8},"
                        "'empty':{'$display':'empty','length':0,'last':null}},"
                        "'target':{'$display':'(3, 4)','x':3,'y':4}}");
    assert_string_equal(fields_of("tear"), "{'torn':{'loop':null,'wild':{'size':3,'items':[9,null,null]},"
                                           "'knot':{'size':2,'items':[null,null]},'negative':null}}");
    assert_string_equal(fields_of("odd"), "{'value':{'twice':10}}");
    assert_contains(result.err, "leaves out <CustomListItems>, the item `gone` (no field `renamed`)");
    assert_string_equal(printed(), "c oak 5 2 20 / lua oak 5 2 20 7 true");
}

static void natvis_from_a_file(void **state) {
    (void)state;
    check_engine("objects_engine.exe", "--natvis", source_path("tests/probes/objects/seeds/engine.natvis"));
    const char *broken = scratch_write("broken.natvis", "<AutoVisualizer>\n<Type>\n</AutoVisualizer>");
    assert_contains(expect_status(RECORD("objects_engine.exe", "--natvis", broken, "-p", "odd"), 1).err,
                    "broken.natvis, line 3: mismatched tag");
}

static void natvis_from_the_pdb(void **state) {
    (void)state;
    check_engine("objects_embedded.exe", "-p", "main");
}

static void under_and_bytes(void **state) {
    (void)state;
    const char *at_return =
        "relay { from, own=under('relay') } if duration < 1min && (!under('objects_engine!load_*') || "
        "duration < 0)";
    expect_status(
        RECORD("objects_engine.exe", "-p", "load_level", "-p",
               "objects_engine!send { from, head=bytes(buffer, 4), lost=bytes(16, 2) } if under('load_*')",
               "-p", at_return),
        0);
    assert_string_equal(fields_of("send"),
                        "{'from':1,'head':'de00ad7f','lost':null}\n{'from':2,'head':'de00ad7f','lost':null}");
    assert_string_equal(fields_of("relay"), "{'from':3,'own':false}");
    assert_contains(expect_status(RECORD("objects_engine.exe", "-p", "relay if under('unload_*')"), 2).err,
                    "no function 'unload_*'");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gnus_library),        cmocka_unit_test(llvms_library),
        cmocka_unit_test(microsofts_layouts),  cmocka_unit_test(natvis_from_a_file),
        cmocka_unit_test(natvis_from_the_pdb), cmocka_unit_test(under_and_bytes),
    };
    return RUN_TESTS(tests, count, arguments);
}
