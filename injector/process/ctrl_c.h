/* ctrl_c.h: a started program is in a process group of its own, so that the Ctrl+C which ends the recording
 * does not end it too. Windows does that by a mark that says "ignore Ctrl+C", which the program's children
 * inherit, and which would outlast the recording. */
#ifndef INJECTOR_PROCESS_CTRL_C_H
#define INJECTOR_PROCESS_CTRL_C_H

#include <stdint.h>
#include <windows.h>

/* Takes the mark off the program, and off those of its descendants in `job` that have it from Sonde. */
void ctrl_c_restore(HANDLE job, uint32_t program_pid);

#endif
