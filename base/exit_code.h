/* exit_code.h: the status codes with which Windows itself ends a program. */
#ifndef BASE_EXIT_CODE_H
#define BASE_EXIT_CODE_H

#include <stdint.h>

/* A few words, such as "stack overflow". NULL for a code that is not one of these. */
const char *exit_code_meaning(uint32_t code);
/* What to do about it, if the code is the loader's way of saying that the program could not start. Else
 * NULL. */
const char *exit_code_start_advice(uint32_t code);

#endif
