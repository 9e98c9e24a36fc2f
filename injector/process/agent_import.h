/* agent_import.h: makes the agent the first import of a program that has not run yet. The loader then
 * initialises it on the main thread, with the program's DLLs mapped and before any code of theirs has run.
 * Only the process's copy of the header changes, and only until the loader has read it. */
#ifndef INJECTOR_PROCESS_AGENT_IMPORT_H
#define INJECTOR_PROCESS_AGENT_IMPORT_H

#include "probes/shared/protocol.h"

typedef struct {
    uint64_t address; /* of the header's data directories in the target; 0 if there is nothing to undo */
    IMAGE_DATA_DIRECTORY original[IMAGE_NUMBEROF_DIRECTORY_ENTRIES];
} ImportEdit;

/* Returns where `start` lies in the target. Otherwise returns 0, with the program unchanged and the reason in
 * `obstacle`. That is NULL for a .NET program, which has no native code to run before its entry point. */
uint64_t agent_import_add(HANDLE process, const char *agent_path, const AgentStart *start, ImportEdit *edit,
                          const char **obstacle);
void agent_import_undo(HANDLE process, ImportEdit *edit);

#endif
