// The containers of a real C++ library: GNU's, or the headers of LLVM's.
#include <array>
#include <deque>
#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "holders.h"

#ifdef ONLY_HEADERS
// What its compiled part would supply.
template class std::basic_string<char>;
template class std::basic_string<wchar_t>;

size_t std::__next_prime(size_t __n) {
    return __n | 1;
}

void std::__libcpp_verbose_abort(const char *, ...) {
    abort();
}
#endif

int main() {
    int numbers[] = {4, 5};
    Sequences s{{1, 2, 3}, {{1, 2}, {3, 4}}, {}, {7, 8, 9}, numbers};
    for (int i = 0; i < 1500; i++) {
        s.deque.push_back(1500 + i);
        s.deque.push_front(1499 - i);
    }
    sequences(s);
    maps({{{"b", 2}, {"a key that is too long to be inline", 1}, {"c", 3}},
          {30, 10, 20},
          {{5, 0.5}},
          {"only"}});
    values({0, {}, "text", {1, 2.5}, {1, "two", {3, 4}}, std::wstring(L"dir/file")});
    small(6);
    flags({true, false, false, false, false, false, false, false, true}, {numbers[1], 'a'});
    apply(halve, nullptr);
    measure(Circle());
    measure(Box());
    Circle circle;
    std::unique_ptr<Shape> owner(&circle);
    own(owner);
    return owner.release() != &circle;
}
