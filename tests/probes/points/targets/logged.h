/* logged.h: how logged.c tells the truth about its variables. */
#ifndef TESTS_PROBES_POINTS_LOGGED_H
#define TESTS_PROBES_POINTS_LOGGED_H

#include <stdbool.h>

/* Prints a JSON array of its arguments, unless `is_quiet`. */
void note(int line, double a, double b, double c);
extern bool is_quiet;
#define NOTE(a, b, c) note(__LINE__, (double)(a), (double)(b), (double)(c))

/* Runs `work` an instruction at a time, and prints at how many of them the stack did not unwind to here. */
void step_through(void (*work)(void));

#endif
