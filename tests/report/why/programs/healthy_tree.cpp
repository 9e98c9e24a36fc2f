/* A search tree that grows, a merge sort, and a matrix product on new data each time. */
#include "planted.h"

#include <vector>

struct Tree {
    struct Node {
        uint32_t key;
        int children[2];
    };
    std::vector<Node> nodes;
    int insert(uint32_t key);
};

SEPARATE int Tree::insert(uint32_t key) {
    int depth = 0, fresh = (int)nodes.size();
    nodes.push_back({key, {0, 0}});
    for (int at = 0; fresh; depth++) {
        int &child = nodes[at].children[key > nodes[at].key];
        at = child;
        if (!child) {
            child = fresh;
            break;
        }
    }
    return depth;
}

SEPARATE void merge_sort(uint32_t *items, uint32_t *spare, int count) {
    if (count < 2) {
        return;
    }
    int half = count / 2;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, count - half);
    for (int i = 0, left = 0, right = half; i < count; i++) {
        spare[i] =
            right == count || (left < half && items[left] <= items[right]) ? items[left++] : items[right++];
    }
    memcpy(items, spare, count * sizeof *items);
}

SEPARATE void multiply(const uint32_t *a, const uint32_t *b, uint32_t *product, int side) {
    for (int i = 0; i < side * side; i++) {
        product[i] = 0;
        for (int k = 0; k < side; k++) {
            product[i] += a[i / side * side + k] * b[k * side + i % side];
        }
    }
}

int main(int count, char **) {
    Tree tree;
    uint32_t sum = 0, random = 1;
    for (int i = 0; i < 500000; i++) {
        sum += tree.insert(random = churn(random, 1));
    }
    std::vector<uint32_t> items(100000), spare(100000);
    for (int round = 0; round < 400; round++) {
        int size = 100 + pick(round, 15000);
        for (int i = 0; i < 16000; i++) {
            items[i] = random = churn(random, 1);
        }
        multiply(&items[0], &items[8000], &spare[0], 79 + count);
        sum += spare[77];
        merge_sort(items.data(), spare.data(), size);
        sum += items[size / 2];
    }
    printf("%u\n", sum);
}
