/* Microsoft's and Itanium's decorated names, as Clang writes them, and the signatures that they give. */
#include "symbols/module.h"
#include "symbols/names/qualified.h"
#include "tests/support/support.h"

static void check(const char *const (*cases)[2], size_t count) {
    SymbolModule *module = symbol_module_from_bytes((ByteSpan){0}, (ByteSpan){0});
    SymbolSource *exports = exports_source_open(&module->image);
    TypeTable *types = type_table_new();
    for (size_t i = 0; i < count; i++) {
        SymbolFunction function =
            labels_function(module, (SymbolLabel){.decorated = cases[i][0], .source = exports});
        SymbolSignature signature;
        Text text = {0};
        if (symbol_signature(module, types, &function, &signature)) {
            symbol_format_signature(types, function.name, &signature, &text);
        }
        assert_string_equal(text.size ? text.data : function.name, cases[i][1]);
        text_free(&text);
    }
    type_table_free(types);
    exports->operations->close(exports);
    symbol_module_close(module);
}

static void microsoft(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"??$f@N@?$B@J$02@a@@SAHNAEAY02J@Z", "int a::B<long,3>::f<double>(double, long (&)[3])"},
        {"??1?$B@J$02@a@@QEAA@XZ", "a::B<long,3>::~B<long,3>()"},
        {"??2?$B@J$02@a@@SAPEAX_K@Z", "void *a::B<long,3>::operator new(unsigned long long)"},
        {"??$?6UP@a@@@a@@YAHUS@0@UP@0@@Z", "int a::operator<<<a::P>(a::S, a::P)"},
        {"??__Ma@@YAHUS@0@0@Z", "int a::operator<=>(a::S, a::S)"},
        {"??$v@$MH0?4@a@@YAHXZ", "int a::v<-5>()"},
        {"?sort@@YAXPEAX_KP6AHPEBX2@Z@Z",
         "void sort(void *, unsigned long long, int (__cdecl*)(void const *,void const *))"},
        {"?h@L@?1??lam@a@@YAHXZ@SAHXZ", "int `a::lam'::`2'::L::h()"},
        {"?f@?A0x1234ABCD@@YAXW4Mode@@$$QEAH@Z", "void `anonymous namespace'::f(Mode, int &&)"},
        {"?vc@a@@YQHMN@Z", "int __vectorcall a::vc(float, double)"},
        {"??_GMesh@@UEAAPEAXI@Z", "void *Mesh::`scalar deleting destructor'(unsigned int)"},
        {"??__Etable@@YAXXZ", "void `dynamic initializer for 'table''()"},
        {"?instances@Mesh@geo@@2HA", "geo::Mesh::instances"},
    };
    check(cases, COUNT_OF(cases));
}

static void itanium(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN1a1BIlLi3EEC2Ev", "a::B<long, 3>::B()"},
        {"_ZN1a2ttINS_1BEJRiKNS_1SEEEEiDpOT0_", "int a::tt<a::B, int&, a::S const>(int &, const a::S &&)"},
        {"_ZN1altINS_1PEEEbT_NS_1SE", "bool a::operator< <a::P>(a::P, a::S)"},
        {"_ZNK4Mesh4nameB5cxx11Ev", "Mesh::name() const"},
        {"_Z4sortPvyPFiPKvS1_E", "sort(void *, unsigned long long, int (*)(void const*, void const*))"},
        {"_ZN12_GLOBAL__N_11fEi", "(anonymous namespace)::f(int)"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()(int) const"},
        {"_Z3logPKcz.cold", "log(const char *, ...)"},
    };
    check(cases, COUNT_OF(cases));
}

static void what_cannot_be_read_stays_as_it_is(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"?broken@@YA", "?broken@@YA"},
                                           {"_Znonsense", "_Znonsense"},
                                           {"plain", "plain"},
                                           {"_Call@8", "Call"}};
    check(cases, COUNT_OF(cases));
}

static void rust(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"_RNvCsi7GFBnvyxwE_1r11count_words", "r::count_words"},
        {"_RNvXNtCsi7GFBnvyxwE_1r6shapesINtB2_2SqhENtB2_4Area4areaB4_",
         "<r::shapes::Sq<u8> as r::shapes::Area>::area"},
        {"_RNCINvCsi7GFBnvyxwE_1r6sortedKj186a0_E0B4_.llvm.32599", "r::sorted<100000>::{closure#0}"},
        {"_RINvC1r1fTRShQAfj2_EFUKCPeEzDINtC1r1TbEp4ItemxEL_E",
         "r::f<(&[u8], &mut [f32; 2]), unsafe extern \"C\" fn(*const str) -> !, dyn r::T<bool, Item = i64>>"},
        {"_RNvB_1f", "_RNvB_1f"}, /* it refers to itself */
        {"_RNvC1r9f", "_RNvC1r9f"}};
    check(cases, COUNT_OF(cases));
}

static void names_split_at_their_last_scope(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"", "f"},
                                           {"a::B<c::D>", "f<e::F>"},
                                           {"(anonymous namespace)", "f"},
                                           {"a", "operator<"},
                                           {"a::B", "operator c::D"},
                                           {"", "operator c::D"},
                                           {"a::operators", "f"},
                                           {"a::operator()::Local", "f"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *scope = cases[i][0];
        QualifiedName parts =
            qualified_split(str_from(formatted("%s%s%s", scope, *scope ? "::" : "", cases[i][1])));
        assert_string_equal(formatted("%.*s", STR_ARG(parts.scope)), scope);
        assert_string_equal(formatted("%.*s", STR_ARG(parts.own)), cases[i][1]);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(microsoft), cmocka_unit_test(itanium),
                                       cmocka_unit_test(rust),
                                       cmocka_unit_test(names_split_at_their_last_scope),
                                       cmocka_unit_test(what_cannot_be_read_stays_as_it_is)};
    return RUN_TESTS(tests, count, arguments);
}
