/* shapes.h: the types of the test program. Tests build the same values in their own memory. */
#ifndef TESTS_PROBES_LANGUAGE_TARGETS_SHAPES_H
#define TESTS_PROBES_LANGUAGE_TARGETS_SHAPES_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Colour { RED, GREEN = 5, BLUE = -2, LAST = INT32_MAX } Colour;

typedef struct Point {
    int x, y;
} Point;

typedef struct Triple {
    double a, b, c;
} Triple;

typedef struct Item {
    int id;
    const char *name;
    Colour colour;
    unsigned small : 3;
    int negative : 5;
    int : 24; /* so that every compiler starts the next field in the same place */
    bool ready;
    char code[4];
    Point corners[2];
    float weight;
    struct Item *next;
} Item;

typedef struct Huge {
    int first;
    const char *names[40];
    char padding[5000];
    int last;
} Huge;

#endif
