// A module of a debug build by Microsoft's rules, whose debug iterators put a pointer before a string's
// fields. It only takes strings by reference, so its PDB does not define them. WITH_HOLDER says how the PDB
// can tell: by the class that holds the fields, or by the debug runtime.
using Size = unsigned long long;

namespace std {

template <typename Char, typename Traits = void, typename Allocator = void> struct basic_string;
template <typename Char> struct _Simple_types;

struct _Container_base12 {
    void *_Myproxy;
};

template <typename Types> struct _String_val : _Container_base12 {
    union {
        char _Buf[16];
        const char *_Ptr;
    } _Bx;
    Size _Mysize, _Myres;
};

} // namespace std

#ifdef WITH_HOLDER
using Holder = std::_String_val<std::_Simple_types<char>>;
#else
using Holder = std::_String_val<void>;

extern "C" __declspec(dllexport) int _CrtDbgReportW() {
    return 0;
}
#endif

using String = std::basic_string<char>;

static const void *volatile sink;

__declspec(dllexport) __attribute__((noinline)) void greet(const String &brief, const String &lengthy) {
    sink = &brief;
    sink = &lengthy;
}

extern "C" int main() {
    static Holder brief = {{&brief}, {"short"}, 5, 15};
    static Holder lengthy = {{&lengthy}, {}, 23, 31};
    lengthy._Bx._Ptr = "this one is on the heap";
    greet(reinterpret_cast<const String &>(brief), reinterpret_cast<const String &>(lengthy));
    return 0;
}
