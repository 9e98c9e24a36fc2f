/* outside.h: runs the scripts of this folder, which put Sonde before independent programs. Linux only. */
#ifndef TESTS_SUPPORT_OUTSIDE_OUTSIDE_H
#define TESTS_SUPPORT_OUTSIDE_OUTSIDE_H

#include "tests/support/support.h"

/* These skip the test when what they need is not installed. */
const char *outside_program(const char *name);
const char *windows_sonde_path(void);
/* In the scratch folder; fails the test if one of the script's own checks fails. `arguments` ends with NULL.
 */
Run outside_script(const char *script, const char *const *arguments);

#endif
