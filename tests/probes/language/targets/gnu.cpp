// C++ by the Itanium rules, with GNU's library.
#include "shapes.h"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#define PROBED __attribute__((noinline, optnone))

namespace gnu {

struct Base {
    int id;
};

struct Mesh : Base {
    int count;
    Triple bounds(int scale) const;
    Point corner(int scale) const;
    int operator*(int factor) const;
    int operator*=(int factor);
};

PROBED Triple Mesh::bounds(int scale) const {
    return {1.0 * id, 1.0 * count, 1.0 * scale};
}

PROBED Point Mesh::corner(int scale) const {
    return {count, scale};
}

PROBED int Mesh::operator*(int factor) const {
    return count * factor + id;
}

PROBED int Mesh::operator*=(int factor) {
    return count *= factor;
}

PROBED int scale(int value) {
    return value * 1001;
}

PROBED double scale(double value, const char *unit) {
    return value * unit[0];
}

template <typename A, typename B> PROBED A pick(A a, B b) {
    return a + b * 1001;
}

PROBED size_t containers(const std::string &name, std::wstring wide, std::string_view view,
                         const std::vector<int> &numbers, const std::vector<Point> &points) {
    wide += L'!';
    return name.size() + wide.size() + view.size() + numbers.size() + points.size();
}

struct Guard {
    int id;
    ~Guard() {
        id = 0;
    }
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): passing it by value is what is tested
PROBED Guard renew(Guard guard, int step) {
    return {guard.id + step};
}

PROBED std::string greet(const std::vector<std::string> &names) {
    return "hello " + names[0];
}

PROBED void increment(int &counter) {
    counter += 1001;
}

enum class Level : unsigned char { Low, High };
int owners_seen = 12;

struct Owner {
    std::string name;
    std::unique_ptr<Point> only, none;
    std::shared_ptr<Mesh> shared;
    std::vector<Point> path;
    PROBED int own(Level level, const int &bonus) const;
};

int Owner::own(Level level, const int &bonus) const {
    return only->x + shared->count + static_cast<int>(level) + bonus + owners_seen++;
}

} // namespace gnu

extern "C" void run_gnu() {
    gnu::Mesh mesh{{7}, 3};
    mesh.bounds(2);
    mesh.corner(5);
    mesh *= mesh * 2;
    gnu::scale(4);
    gnu::scale(1.5, "m");
    gnu::pick<int, unsigned char>(1, 2);
    gnu::containers("a name that is too long to be inline", L"wide", std::string_view("viewed", 4), {1, 2, 3},
                    {{1, 2}});
    gnu::renew({3}, 4);
    gnu::greet({"you", "all"});
    int counter = 1;
    gnu::increment(counter);
    gnu::Owner owner{"owner",
                     std::make_unique<Point>(Point{5, 6}),
                     {},
                     std::make_shared<gnu::Mesh>(mesh),
                     {{1, 2}, {3, 4}}};
    owner.own(gnu::Level::High, counter);
}
