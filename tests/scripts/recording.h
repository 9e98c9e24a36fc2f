/* recording.h: records a program of targets/ with a script, and reads the answers. */
#ifndef TESTS_SCRIPTS_RECORDING_H
#define TESTS_SCRIPTS_RECORDING_H

#include "tests/support/support.h"

#define TRACE "script.sonde"

/* Saves `source` as `file` and records with it into TRACE, whether or not that works. */
Run try_script(const char *file, const char *source, const char *scene);
/* The recording must succeed, and no handler may fail. */
Run record_script(const char *file, const char *source, const char *scene);
/* What the scene prints when it runs alone. */
const char *plain_output(const char *scene);

/* Records with one script, bundled or from a file. No handler may fail, no probe be refused, and the program
 * must succeed. `setting` and `scene` may be NULL. */
Run record_cleanly(const char *script, const char *setting, const char *program, const char *scene);
/* A copy of a bundled script that probes the program's own stand-in for a function of ntdll. */
const char *script_with_stand_in(const char *name, const char *function);

/* The columns of an aggregate's rows whose key is LIKE the pattern, or whose stack has the function. */
const char *by_key(const char *name, const char *pattern, const char *columns);
const char *by_function(const char *name, const char *function, const char *columns);
/* A line "KEY|COLUMNS" for each key of the aggregate, in order of key. */
const char *aggregate(const char *name, const char *columns);
/* The fields of the events of this name, a line each. */
const char *events(const char *name);
/* The scripts' faults and losses, a line each. */
const char *script_notes(void);

#endif
