// holders.h: the same containers for every C++ library, and the functions that the tests probe.
#ifndef TESTS_PROBES_OBJECTS_TARGETS_HOLDERS_H
#define TESTS_PROBES_OBJECTS_TARGETS_HOLDERS_H

#define PROBED __attribute__((noinline, optnone))

struct Point {
    int x, y;
};

struct Sequences {
    std::vector<int> vector;
    std::list<Point> list;
    std::deque<int> deque; // 0 to 2999, over several blocks
    std::array<short, 3> array;
    std::span<int> span;
};

struct Maps {
    std::map<std::string, int> map;
    std::set<int> set;
    std::unordered_map<int, double> unordered_map;
    std::unordered_set<std::string> unordered_set;
};

struct Values {
    std::optional<int> some, none;
    std::variant<int, std::string> variant;
    std::pair<int, double> pair;
    std::tuple<int, std::string, Point> tuple;
    std::filesystem::path path;
};

struct Shape {
    int id = 1;
    virtual ~Shape() = default;
    virtual int corners() const {
        return 0;
    }
};

struct Named {
    const char *name = "box";
    virtual int letters() const {
        return 3;
    }
};

struct Circle : Shape {
    double radius = 2.5;
    int corners() const override {
        return -1;
    }
};

struct Box : Named, Shape {
    int width = 7;
    int corners() const override {
        return 4;
    }
};

// NOLINTBEGIN(misc-definitions-in-headers): each program includes this once
PROBED void sequences(const Sequences &all) {
    (void)all;
}

PROBED void maps(const Maps &all) {
    (void)all;
}

PROBED void values(const Values &all) {
    (void)all;
}

PROBED void small(std::optional<int> number) {
    (void)number;
}

PROBED void flags(const std::vector<bool> &bits, std::tuple<const int &, char> tied) {
    (void)bits, (void)tied;
}

PROBED int halve(int number) {
    return number / 2;
}

PROBED int apply(int (*function)(int), int (*other)(int)) {
    return other ? other(4) : function(1);
}

PROBED int point_at(const Shape *shape) {
    return shape ? shape->corners() : 0;
}

PROBED int measure(const Shape &shape) {
    return point_at(&shape) + point_at(nullptr);
}

PROBED void own(const std::unique_ptr<Shape> &owner) {
    (void)owner;
}
// NOLINTEND(misc-definitions-in-headers)

#endif
