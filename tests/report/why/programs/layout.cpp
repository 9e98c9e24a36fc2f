/* A recursive layout measures each subtree twice, and a few documents are sorted out by pairs. */
#include "planted.h"

#include <functional>
#include <vector>

struct Box {
    int id;
    std::vector<Box> children;
};

SEPARATE uint32_t measure(const Box &box, int width) {
    uint32_t height = churn((uint32_t)(box.id + width), 150) % 50 + 2;
    for (const Box &child : box.children) {
        height += measure(child, width) / 2;
        height += measure(child, width) / 2;
    }
    return height;
}

SEPARATE uint32_t count_overlaps(const std::vector<uint32_t> &edges) {
    uint32_t found = 0;
    for (size_t a = 0; a < edges.size(); a++) {
        for (size_t b = 0; b < a; b++) {
            found = found * 31 + (edges[a] < edges[b]);
        }
    }
    return found;
}

static Box nest(int depth, int &id) {
    Box box{id++, {}};
    for (int i = 0; depth && i < 1 + depth % 2; i++) {
        box.children.push_back(nest(depth - 1, id));
    }
    return box;
}

int main() {
    int id = 0;
    Box page = nest(11, id);
    LONG64 measuring = 0, pairing = 0;
    uint32_t sum = churn(1, 60000000);
    for (int width = 600; width < 608; width++) {
        TIMED(measuring, true, sum += measure(page, width));
    }
    for (size_t size = 750; size <= 24000; size *= 2) {
        std::vector<uint32_t> edges(size);
        for (uint32_t &edge : edges) {
            edge = sum = churn(sum, 1);
        }
        TIMED(pairing, true, sum += count_overlaps(edges));
    }
    printf("%u\n", sum);
    planted("repeated", "measure", measuring);
    planted("growth", "count_overlaps", pairing);
}
