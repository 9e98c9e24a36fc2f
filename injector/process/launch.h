/* launch.h: finding a program and starting it suspended, with its arguments, streams and folder intact. */
#ifndef INJECTOR_PROCESS_LAUNCH_H
#define INJECTOR_PROCESS_LAUNCH_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <windows.h>

/* As a shell would find it. NULL if there is none, or it is not a program that Sonde can record. */
const char *launch_find_program(Arena *arena, const char *name, Error *error);
bool launch_is_batch_file(const char *path);
bool launch_is_32_bit(const char *path);

/* `words` are the last ones of Sonde's own command line, which is passed on as it was typed. */
const char *launch_command_line(Arena *arena, const StringList *words);
/* From an elevated prompt it gets ordinary rights, unless it `keeps_elevation`. Says which it got. */
bool launch_suspended(const char *path, const char *command_line, bool keeps_elevation,
                      PROCESS_INFORMATION *process, Error *error);

#endif
