/* protections.h: what Windows allows to be done to a process. Sonde asks, reports and obeys; it never
 * relaxes a policy or uses an opt-out. */
#ifndef INJECTOR_PROCESS_PROTECTIONS_H
#define INJECTOR_PROCESS_PROTECTIONS_H

#include <stdbool.h>
#include <windows.h>

/* Windows' own functions, or a test's. One that this Windows lacks is NULL. */
typedef struct {
    BOOL(WINAPI *mitigation_policy)(HANDLE process, int policy, void *out, SIZE_T size);
    BOOL(WINAPI *machines)(HANDLE process, USHORT *process_machine, USHORT *host_machine);
    BOOL(WINAPI *information)(HANDLE process, int kind, void *out, DWORD size);
    bool (*is_app_container)(HANDLE process);
} ProtectionQueries;

ProtectionQueries protection_queries(void);

/* Each text continues a sentence that begins with the program's name. */
typedef struct {
    const char *no_recording; /* why it cannot be recorded at all, or NULL */
    const char *no_probes;    /* why it can only be sampled, or NULL */
    const char *remark;       /* a protection that probes work with */
    bool is_32_bit, uses_cfg, uses_shadow_stacks;
} Protections;

#define NO_PROBES_IN_32_BIT "is a 32-bit program, and probes, scripts and --locks need a 64-bit (x64) build."

Protections protections_of(const ProtectionQueries *queries, HANDLE process);
/* Why a program for this processor cannot be recorded; NULL for x64 and x86. */
const char *machine_refusal(USHORT machine);

#endif
