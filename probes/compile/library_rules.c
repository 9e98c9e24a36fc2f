/* Windows' counted strings, and the containers of Microsoft's, GNU's and LLVM's C++ libraries.
 *
 * In these rules a field is found at any depth, since versions and debug builds wrap the same fields in
 * other structs. $V is the type that the container's allocator is for, which is that of its items. */
#include "base/memory.h"
#include "probes/compile/container_rule.h"

#define STRING(name, begin, length) {name, CONTAINER_STRING, .first = (begin), .count = (length)}
#define POINTER(name, field) {name, CONTAINER_POINTER, .first = (field)}
#define ARRAY(name, begin, length) {name, CONTAINER_SEQUENCE, .first = (begin), .count = (length)}
#define RANGE(name, begin, past) {name, CONTAINER_SEQUENCE, .first = (begin), .end = (past)}
#define BITS(name, words, length)                                                                            \
    {name, CONTAINER_SEQUENCE, .count = (length),                                                            \
     .item = "(bool)(((uint8_t *)" words ")[$i >> 3] >> ($i & 7) & 1)"}
#define VALUE(name, field, test)                                                                             \
    {name, CONTAINER_VALUE, .parts = &(const RulePart){"value", field, test}, .part_count = 1}
#define SETS_AND_MAPS(prefix, SET, MAP)                                                                      \
    {prefix "set<*>", CONTAINER_SEQUENCE, SET}, {prefix "multiset<*>", CONTAINER_SEQUENCE, SET},             \
        {prefix "map<*>", CONTAINER_SEQUENCE, MAP, .is_map = true}, {                                        \
        prefix "multimap<*>", CONTAINER_SEQUENCE, MAP, .is_map = true                                        \
    }

/* Clang leaves out the fields of a string class that its library instantiates, but their places are fixed.
 * Microsoft's debug iterators put a pointer before them, so those are counted from the end. */
#define MS_WORDS "((uint64_t *)(this + 1))"
#define MS_TREE                                                                                              \
    .first = "_Myhead->_Parent", .count = "_Mysize", .end = "_Myhead", .left = "_Left", .next = "_Right",    \
    .item = "_Myval"
#define MS_LIST .first = "_Myhead->_Next", .count = "_Mysize", .next = "_Next", .item = "_Myval"
#define MS_BLOCK                                                                                             \
    "(sizeof($T1) <= 1 ? 16 : sizeof($T1) <= 2 ? 8 : sizeof($T1) <= 4 ? 4 : sizeof($T1) <= 8 ? 2 : 1)"

#define GNU_ITEM .item = "*($V *)&_M_storage"
#define GNU_TREE                                                                                             \
    .first = "(std::_Rb_tree_node<$V> *)_M_header._M_parent", .count = "_M_node_count", .left = "_M_left",   \
    .next = "_M_right", GNU_ITEM
/* The second argument of a node says whether it keeps its hash. */
#define GNU_HASH(keeps)                                                                                      \
    .first = "(std::__detail::_Hash_node<$V," keeps "> *)_M_before_begin._M_nxt",                            \
    .count = "_M_element_count", .next = "_M_nxt", GNU_ITEM
#define GNU_BLOCK "(sizeof($T1) < 512 ? 512 / sizeof($T1) : 1)"
#define GNU_SKIPPED "(_M_start._M_cur - _M_start._M_first)"

#define LLVM_ITEM .item = "*($V *)&__value_"
#define LLVM_TREE(value)                                                                                     \
    .first = "(std::__1::__tree_node<" value ",void *> *)__end_node_.__left_", .count = "__size_",           \
    .left = "__left_", .next = "__right_", LLVM_ITEM
#define LLVM_HASH(value)                                                                                     \
    .first = "(std::__1::__hash_node<" value ",void *> *)__first_node_.__next_", .count = "__size_",         \
    .next = "__next_", LLVM_ITEM
#define LLVM_BLOCK "(sizeof($T1) < 256 ? 4096 / sizeof($T1) : 16)"
#define LLVM_IS_LONG "*(uint8_t *)this & 1"

static const ContainerRule rules[] = {
    STRING("_UNICODE_STRING", "Buffer", "Length >> 1"),
    STRING("UNICODE_STRING", "Buffer", "Length >> 1"),
    STRING("_LSA_UNICODE_STRING", "Buffer", "Length >> 1"),
    STRING("_STRING", "Buffer", "Length"),
    STRING("ANSI_STRING", "Buffer", "Length"),

    STRING("std::basic_string<*>", "_Myres >= 16 / sizeof($T1) ? _Ptr : _Buf", "_Mysize"),
    {"std::basic_string<*>", CONTAINER_STRING, .count = MS_WORDS "[-2]", .if_only_declared = true,
     .first = MS_WORDS "[-1] >= 16 / sizeof($T1) ? ($T1 *)" MS_WORDS "[-4] : ($T1 *)(" MS_WORDS " - 4)"},
    STRING("std::basic_string_view<*>", "_Mydata", "_Mysize"),
    POINTER("std::unique_ptr<*>", "_Myval2"),
    POINTER("std::shared_ptr<*>", "_Ptr"),
    BITS("std::vector<bool,*>", "_Myfirst", "_Mysize"),
    RANGE("std::vector<*>", "_Myfirst", "_Mylast"),
    ARRAY("std::array<*>", "_Elems", "$T2"),
    ARRAY("std::span<*>", "_Mydata", "_Mysize"),
    ARRAY("std::span<*>", "_Mydata", "$T2"),
    {"std::list<*>", CONTAINER_SEQUENCE, MS_LIST},
    {"std::deque<*>", CONTAINER_SEQUENCE, .count = "_Mysize",
     .item = "_Map[(_Myoff + $i) / " MS_BLOCK " % _Mapsize][(_Myoff + $i) % " MS_BLOCK "]"},
    SETS_AND_MAPS("std::", MS_TREE, MS_TREE),
    SETS_AND_MAPS("std::unordered_", MS_LIST, MS_LIST),
    VALUE("std::optional<*>", "_Value", "_Has_value"),
    {"std::variant<*>", CONTAINER_VARIANT, .first = "_Head", .count = "_Which"},
    {"std::tuple<*>", CONTAINER_TUPLE, .item = "_Val", .last_part_first = true},
    VALUE("std::filesystem::path", "_Text", NULL),

    STRING("std::__cxx11::basic_string<*>", "*($T1 **)this", "((uint64_t *)this)[1]"),
    STRING("std::basic_string_view<*>", "_M_str", "_M_len"),
    POINTER("std::unique_ptr<*>", "_M_head_impl"),
    POINTER("std::shared_ptr<*>", "_M_ptr"),
    BITS("std::vector<bool,*>", "_M_start._M_p",
         "((char *)_M_finish._M_p - (char *)_M_start._M_p) * 8 + _M_finish._M_offset"),
    RANGE("std::vector<*>", "_M_start", "_M_finish"),
    ARRAY("std::array<*>", "_M_elems", "$T2"),
    ARRAY("std::span<*>", "_M_ptr", "_M_extent_value"),
    ARRAY("std::span<*>", "_M_ptr", "$T2"),
    {"std::__cxx11::list<*>", CONTAINER_SEQUENCE, .first = "(std::_List_node<$V> *)_M_node._M_next",
     .count = "_M_size", .next = "_M_next", GNU_ITEM},
    {"std::deque<*>", CONTAINER_SEQUENCE,
     .count = "(_M_finish._M_node - _M_start._M_node) * " GNU_BLOCK
              " + (_M_finish._M_cur - _M_finish._M_first) - " GNU_SKIPPED,
     .item =
         "_M_start._M_node[(" GNU_SKIPPED " + $i) / " GNU_BLOCK "][(" GNU_SKIPPED " + $i) % " GNU_BLOCK "]"},
    SETS_AND_MAPS("std::", GNU_TREE, GNU_TREE),
    SETS_AND_MAPS("std::unordered_", GNU_HASH("0"), GNU_HASH("0")),
    SETS_AND_MAPS("std::unordered_", GNU_HASH("1"), GNU_HASH("1")),
    VALUE("std::optional<*>", "_M_value", "_M_engaged"),
    {"std::variant<*>", CONTAINER_VARIANT, .first = "_M_u", .count = "_M_index"},
    {"std::tuple<*>", CONTAINER_TUPLE, .item = "_M_head_impl", .last_part_first = true},
    VALUE("std::filesystem::__cxx11::path", "_M_pathname", NULL),

    STRING("std::__1::basic_string<*>", LLVM_IS_LONG " ? (($T1 **)this)[2] : ($T1 *)this + 1",
           LLVM_IS_LONG " ? ((uint64_t *)this)[1] : *(uint8_t *)this >> 1"),
    STRING("std::__1::basic_string_view<*>", "__data_", "__size_"),
    POINTER("std::__1::unique_ptr<*>", "__ptr_"),
    POINTER("std::__1::shared_ptr<*>", "__ptr_"),
    BITS("std::__1::vector<bool,*>", "__begin_", "__size_"),
    RANGE("std::__1::vector<*>", "__begin_", "__end_"),
    ARRAY("std::__1::array<*>", "__elems_", "$T2"),
    ARRAY("std::__1::span<*>", "__data_", "__size_"),
    ARRAY("std::__1::span<*>", "__data_", "$T2"),
    {"std::__1::list<*>", CONTAINER_SEQUENCE, .first = "(std::__1::__list_node<$V,void *> *)__end_.__next_",
     .count = "__size_", .next = "__next_", LLVM_ITEM},
    {"std::__1::deque<*>", CONTAINER_SEQUENCE, .count = "__size_",
     .item = "__map_.__begin_[(__start_ + $i) / " LLVM_BLOCK "][(__start_ + $i) % " LLVM_BLOCK "]"},
    SETS_AND_MAPS("std::__1::", LLVM_TREE("$V"), LLVM_TREE("std::__1::__value_type<$T1,$T2>")),
    SETS_AND_MAPS("std::__1::unordered_", LLVM_HASH("$V"), LLVM_HASH("std::__1::__hash_value_type<$T1,$T2>")),
    VALUE("std::__1::optional<*>", "__val_", "__engaged_"),
    {"std::__1::variant<*>", CONTAINER_VARIANT, .first = "__data", .count = "__index"},
    {"std::__1::tuple<*>", CONTAINER_TUPLE, .item = "__value_"},
    VALUE("std::__1::__fs::filesystem::path", "__pn_", NULL)};

const ContainerRule *library_rules(size_t *count) {
    *count = COUNT_OF(rules);
    return rules;
}
