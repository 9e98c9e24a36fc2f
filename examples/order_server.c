/* Serves a shop's orders, and is slower than it should be, for three reasons that `sonde why` finds. */
#include <stdint.h>
#include <stdio.h>

/* In a real program these functions would be too large, or too far apart, to be inlined. */
#define SEPARATE __attribute__((noinline))

enum { ORDER_COUNT = 4000, CUSTOMER_COUNT = 50, MOST_ITEMS = 500, RATE_STEPS = 15000 };

typedef struct {
    char name[16];
} Customer;

typedef struct {
    int id;
    const Customer *customer;
    const char *country;
    int item_count;
    uint32_t items[MOST_ITEMS];
} Order;

static Customer customers[CUSTOMER_COUNT];
static int history_lengths[CUSTOMER_COUNT];

static uint32_t mix(uint32_t state) {
    return (state ^ state >> 13) * 2654435761u + 1;
}

/* Goes through all that the customer ever bought. */
SEPARATE static uint32_t check_credit(const Order *order) {
    uint32_t score = (uint32_t)order->id;
    for (int i = history_lengths[order->customer - customers]; i > 0; i--) {
        score = mix(score);
    }
    return score;
}

/* Compares each item with every other. */
SEPARATE static uint32_t merge_items(const Order *order) {
    uint32_t merged = 0;
    for (int i = 0; i < order->item_count; i++) {
        for (int k = 0; k < order->item_count; k++) {
            merged = merged * 31 + (order->items[i] == order->items[k]);
        }
    }
    return merged;
}

/* Works the rate out from the rules, each time. */
SEPARATE static uint32_t tax_rate(const char *country) {
    uint32_t rate = (uint32_t)(country[0] + country[1]);
    for (int i = 0; i < RATE_STEPS; i++) {
        rate = mix(rate);
    }
    return 5 + rate % 20;
}

SEPARATE static uint32_t serve(const Order *order) {
    return check_credit(order) + merge_items(order) * tax_rate(order->country);
}

int main(void) {
    static const char *const countries[] = {"DE", "DE", "DE", "FR", "US"};
    for (int i = 0; i < CUSTOMER_COUNT; i++) {
        snprintf(customers[i].name, sizeof customers[i].name, i == 7 ? "wholesale" : "shop%d", i);
        history_lengths[i] = i == 7 ? 4000000 : 2000;
    }
    uint32_t random = 1, checksum = 0;
    for (int id = 0; id < ORDER_COUNT; id++) {
        random = mix(random);
        Order order = {id,
                       &customers[(random >> 8) % CUSTOMER_COUNT],
                       countries[id % 5],
                       1 + (int)(random >> 16) % MOST_ITEMS,
                       {0}};
        for (int i = 0; i < order.item_count; i++) {
            order.items[i] = (random = mix(random)) >> 22;
        }
        checksum += serve(&order);
    }
    printf("Served %d orders; checksum %08X.\n", ORDER_COUNT, checksum);
    return 0;
}
