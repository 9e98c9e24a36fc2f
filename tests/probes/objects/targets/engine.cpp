// An engine's own containers, which engine.natvis describes; and calls beneath others.
#define PROBED __attribute__((noinline, optnone))

namespace engine {

template <typename T> struct Array {
    void *data;
    int count, capacity;
};

struct Text {
    const char *letters;
    int length;
};

struct Ring {
    int slots[4];
    int head, count;
};

struct Link {
    int value;
    Link *next;
};

struct List {
    Link *first;
};

struct CountedList {
    Link *first;
    int count;
};

struct Node {
    Node *low, *high;
    int key;
};

struct Tree {
    Node *root;
    int count;
};

struct Vec2 {
    float x, y;
};

struct Range {
    int from, to;
};

template <typename T> struct Ref {
    int generation;
    T *object;
};

struct Odd {
    int plain;
};

} // namespace engine

using namespace engine;

struct World {
    Array<Text> names;
    Ring ring;
    List list;
    Tree tree;
    Vec2 place;
    Range range, empty;
};

struct Torn {
    List loop;
    CountedList wild;
    Tree knot;
    Array<Text> negative;
};

PROBED void simulate(const World &world, const Ref<Vec2> &target) {
    (void)world, (void)target;
}

PROBED void tear(const Torn &torn) {
    (void)torn;
}

PROBED void odd(const Odd &value) {
    (void)value;
}

PROBED void send(const unsigned char *buffer, int from) {
    (void)buffer, (void)from;
}

static const unsigned char packet[] = {0xDE, 0, 0xAD, 0x7F};

PROBED void relay(int from) {
    send(packet, from);
}

PROBED void load_level() {
    relay(1);
}

__attribute__((always_inline)) inline void load_inlined() {
    relay(2);
}

int main() {
    Text names[] = {{"oak tree", 3}, {"elm", 3}};
    Link second = {2, nullptr};
    Link first = {1, &second};
    Node low = {nullptr, nullptr, 10};
    Node root = {&low, nullptr, 20};
    Vec2 target = {3, 4};
    simulate({{names, 2, 2}, {{5, 6, 7, 8}, 3, 2}, {&first}, {&root, 2}, {1.5f, 2}, {2, 9}, {4, 4}},
             {1, &target});

    Link stray = {9, reinterpret_cast<Link *>(16)};
    second.next = &second;
    low.low = &root;
    tear({{&first}, {&stray, 3}, {&root, 2}, {names, -1, 0}});
    odd({5});

    load_level();
    load_inlined();
    relay(3);
    return 0;
}
