// Microsoft's library is not at hand, so these have only its names and nesting, with the extra pointer that a
// debug build puts in each container.
using Size = unsigned long long;

extern "C" {
int _fltused;
}

// A virtual destructor refers to it, though nothing here is deleted.
// NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp)
void operator delete(void *, Size) noexcept {}

namespace std {

struct _Container_base12 {
    void *_Myproxy;
};

template <typename T> struct _Compressed_pair {
    T _Myval2;
};

template <typename Char> struct _String_val : _Container_base12 {
    union {
        Char _Buf[16 / sizeof(Char)];
        const Char *_Ptr;
    } _Bx;
    Size _Mysize, _Myres;
};

template <typename Char> struct basic_string {
    _Compressed_pair<_String_val<Char>> _Mypair;
};

using string = basic_string<char>;

template <typename A, typename B> struct pair {
    A first;
    B second;
};

template <typename T> struct _Vector_val : _Container_base12 {
    T *_Myfirst, *_Mylast, *_Myend;
};

template <typename T, typename Allocator = void> struct vector {
    _Compressed_pair<_Vector_val<T>> _Mypair;
};

template <typename Allocator> struct vector<bool, Allocator> : _Container_base12 {
    vector<unsigned> _Myvec;
    Size _Mysize;
};

template <typename T> struct _List_node {
    _List_node *_Next, *_Prev;
    T _Myval;
};

template <typename T> struct _Tree_node {
    _Tree_node *_Left, *_Parent, *_Right;
    char _Color, _Isnil;
    T _Myval;
};

template <typename Node> struct _Head_val : _Container_base12 {
    Node *_Myhead;
    Size _Mysize;
};

template <typename T> struct list {
    _Compressed_pair<_Head_val<_List_node<T>>> _Mypair;
};

template <typename T> struct _Tree {
    _Compressed_pair<_Compressed_pair<_Head_val<_Tree_node<T>>>> _Mypair;
};

template <typename T> struct _Hash {
    float _Traitsobj;
    list<T> _List;
};

template <typename K, typename V> struct map : _Tree<pair<K, V>> {};
template <typename K> struct set : _Tree<K> {};
template <typename K, typename V> struct unordered_map : _Hash<pair<K, V>> {};
template <typename K> struct unordered_set : _Hash<K> {};

template <typename T> struct _Deque_val : _Container_base12 {
    T **_Map;
    Size _Mapsize, _Myoff, _Mysize;
};

template <typename T> struct deque {
    _Compressed_pair<_Deque_val<T>> _Mypair;
};

template <typename T, Size count> struct array {
    T _Elems[count];
};

template <typename T> struct span {
    T *_Mydata;
    Size _Mysize;
};

template <typename T> struct optional {
    union {
        char _Dummy;
        T _Value;
    };
    bool _Has_value;
};

template <typename... T> struct _Variant_storage_ {};
template <typename T, typename... Rest> struct _Variant_storage_<T, Rest...> {
    union {
        T _Head;
        _Variant_storage_<Rest...> _Tail;
    };
};

template <typename... T> struct variant : _Variant_storage_<T...> {
    signed char _Which;
};

template <typename T> struct _Tuple_val {
    T _Val;
};

template <typename... T> struct tuple {};
template <typename T, typename... Rest> struct tuple<T, Rest...> : tuple<Rest...> {
    _Tuple_val<T> _Myfirst;
};

template <typename T> struct unique_ptr {
    _Compressed_pair<T *> _Mypair;
};

namespace filesystem {
struct path {
    basic_string<wchar_t> _Text;
};
} // namespace filesystem

} // namespace std

#include "holders.h"

template <typename Char> static std::basic_string<Char> text(const Char *characters) {
    std::basic_string<Char> made{};
    std::_String_val<Char> &value = made._Mypair._Myval2;
    while (characters[value._Mysize]) {
        value._Mysize++;
    }
    value._Myres = 16 / sizeof(Char) - 1;
    if (value._Mysize > value._Myres) {
        value._Myres = value._Mysize;
        value._Bx._Ptr = characters;
        return made;
    }
    for (Size i = 0; i < value._Mysize; i++) {
        value._Bx._Buf[i] = characters[i];
    }
    return made;
}

template <typename T, typename... Items> static void fill(std::list<T> &list, Items... items) {
    static std::_List_node<T> nodes[3];
    Size count = 0;
    ((nodes[count]._Next = &nodes[count + 1], nodes[++count]._Myval = items), ...);
    nodes[count]._Next = nodes;
    list._Mypair._Myval2 = {{}, nodes, count};
}

template <typename T> static void fill(std::_Tree<T> &tree, T low, T middle, T high) {
    static std::_Tree_node<T> nodes[4];
    nodes[0] = {&nodes[1], &nodes[2], &nodes[3], 1, 1, {}};
    nodes[1] = {nodes, &nodes[2], nodes, 0, 0, low};
    nodes[2] = {&nodes[1], nodes, &nodes[3], 1, 0, middle};
    nodes[3] = {nodes, &nodes[2], nodes, 0, 0, high};
    tree._Mypair._Myval2._Myval2 = {{}, nodes, 3};
}

static void show_sequences() {
    constexpr int BLOCKS = 1024, BLOCK = 4, START = 4001;
    static int numbers[] = {1, 2, 3, 4, 5};
    static int ring[BLOCKS][BLOCK];
    static int *blocks[BLOCKS];
    static Sequences all = {{{{{}, numbers, numbers + 3, numbers + 5}}},
                            {},
                            {{{{}, blocks, BLOCKS, START, 3000}}},
                            {{7, 8, 9}},
                            {numbers + 3, 2}};
    for (int i = 0; i < BLOCKS * BLOCK; i++) {
        int block = (START + i) / BLOCK % BLOCKS;
        blocks[block] = ring[BLOCKS - 1 - block];
        blocks[block][(START + i) % BLOCK] = i;
    }
    fill(all.list, Point{1, 2}, Point{3, 4});
    sequences(all);
}

int main() {
    show_sequences();
    static Maps keyed;
    fill(keyed.map, {text("a key that is too long to be inline"), 1}, {text("b"), 2}, {text("c"), 3});
    fill(keyed.set, 10, 20, 30);
    fill(keyed.unordered_map._List, std::pair<int, double>{5, 0.5});
    fill(keyed.unordered_set._List, text("only"));
    maps(keyed);
    static Values held;
    held.some._Has_value = true;
    held.variant._Which = 1;
    held.variant._Tail._Head = text("text");
    held.pair = {1, 2.5};
    held.tuple = {{{{}, {{3, 4}}}, {text("two")}}, {1}};
    held.path._Text = text(L"dir/file");
    values(held);
    small({{._Value = 6}, true});
    unsigned word = 0x101;
    int five = 5;
    flags({{}, {{{{}, &word, &word + 1, &word + 1}}}, 9}, {{{}, {'a'}}, {five}});
    apply(halve, nullptr);
    Circle circle;
    measure(circle);
    measure(Box());
    own({{&circle}});
    return 0;
}
