// C++ by Microsoft's rules. Its library is not at hand, so the containers below have only the names and the
// layout that debuggers know them by.
#define PROBED __attribute__((noinline, optnone))

extern "C" {
int _fltused;
int exported_data = 12;
}

using Size = unsigned long long;

namespace std {

template <typename Value> struct _Compressed_pair {
    Value _Myval2;
};

template <typename Char> struct _String_val {
    union {
        Char _Buf[16 / sizeof(Char)];
        const Char *_Ptr;
    } _Bx;
    Size _Mysize, _Myres;
};

template <typename Char> struct basic_string {
    _Compressed_pair<_String_val<Char>> _Mypair;
};

template <typename Char> struct basic_string_view {
    const Char *_Mydata;
    Size _Mysize;
};

template <typename Item> struct _Vector_val {
    void *_Myproxy; // as in a debug build
    Item *_Myfirst, *_Mylast, *_Myend;
};

template <typename Item> struct vector {
    _Compressed_pair<_Vector_val<Item>> _Mypair;
};

template <typename Item> struct unique_ptr {
    _Compressed_pair<Item *> _Mypair;
};

template <typename Item> struct _Ptr_base {
    Item *_Ptr;
    void *_Rep;
};

template <typename Item> struct shared_ptr : _Ptr_base<Item> {};

} // namespace std

struct _UNICODE_STRING {
    unsigned short Length, MaximumLength;
    const wchar_t *Buffer;
};

namespace ms {

using String = std::basic_string<char>;
using Vector4 = float __attribute__((vector_size(16)));

enum class Mode : unsigned char { Read = 1, Write = 200 };

struct Pair {
    int left, right;
};

struct Floats {
    float x, y, z;
};

struct Asset {
    String name;
    Mode mode;
    std::vector<int> sizes;
};

struct Shape {
    int sides;
    Pair measure(int scale, double stretch) const;
};

PROBED Pair Shape::measure(int scale, double stretch) const {
    return {sides * scale, static_cast<int>(stretch)};
}

PROBED Size strings(const String &brief, const String *lengthy, const std::basic_string<wchar_t> &wide,
                    std::basic_string_view<char> view, const _UNICODE_STRING *unicode) {
    return brief._Mypair._Myval2._Mysize + lengthy->_Mypair._Myval2._Mysize + wide._Mypair._Myval2._Mysize +
           view._Mysize + unicode->Length;
}

PROBED Mode vectors(const std::vector<int> &numbers, const std::vector<String> &names, const Asset &asset) {
    return numbers._Mypair._Myval2._Myfirst && names._Mypair._Myval2._Myfirst ? asset.mode : Mode::Read;
}

PROBED Floats __vectorcall spread(int count, Floats floats, double factor, Vector4 lanes, int extra,
                                  float last) {
    return {floats.x * static_cast<float>(count), floats.z * static_cast<float>(factor),
            lanes[3] + static_cast<float>(extra) + last};
}

PROBED int owners(const std::unique_ptr<Pair> &only, const std::shared_ptr<Pair> &shared) {
    return only._Mypair._Myval2->left + shared._Ptr->right;
}

struct Handle {
    int id;
    Handle(int number) : id(number) {}
    Handle(const Handle &other) : id(other.id) {}
    static Pair split(int whole);
};

struct Rgb {
    unsigned char r, g, b;
};

struct Halves {
    float low, high;
};

PROBED Pair Handle::split(int whole) {
    return {whole / 10, whole % 10};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): passing it by value is what is tested
PROBED Handle reopen(Handle handle, Rgb rgb, Halves halves, Vector4 lanes) {
    return handle.id + rgb.b + static_cast<int>(halves.high + lanes[1]);
}

PROBED Vector4 twice(Vector4 lanes) {
    return lanes + lanes;
}

} // namespace ms

static int numbers[20] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19};
static ms::String names[2] = {{{{{"one"}, 3, 15}}}, {{{{"t\0o"}, 3, 15}}}};
static ms::String lengthy = {{{{}, 22, 31}}};
static std::basic_string<wchar_t> wide = {{{{L"wide"}, 4, 7}}};
static ms::Asset asset = {
    {{{{"rock"}, 4, 15}}}, ms::Mode::Write, {{{nullptr, numbers + 1, numbers + 3, nullptr}}}};

extern "C" void run_msvc() {
    ms::Shape{4}.measure(3, 9.5);
    lengthy._Mypair._Myval2._Bx._Ptr = "this one is on the heap";
    _UNICODE_STRING unicode = {6, 12, L"abcdef"};
    ms::strings(names[0], &lengthy, wide, {"viewed", 4}, &unicode);
    ms::vectors({{{nullptr, numbers, numbers + 20, nullptr}}}, {{{nullptr, names, names + 2, nullptr}}},
                asset);
    ms::Pair pair = {8, 9};
    std::shared_ptr<ms::Pair> shared;
    shared._Ptr = &pair;
    ms::owners({{&pair}}, shared);
    ms::Handle::split(42);
    ms::reopen(5, {1, 2, 3}, {0.5f, 10}, ms::twice(ms::Vector4{1, 2, 3, 4}));
    ms::spread(2, {1, 2, 3}, 0.5, ms::Vector4{4, 5, 6, 7}, 8, 0.25f);
}
