/* Sonde with the ETW mock stands for Sonde at an elevated prompt, so its programs get ordinary rights. */
#include "injector/process/processes.h"

__typeof__(process_own_rights) __wrap_process_own_rights;

Rights __wrap_process_own_rights(void) {
    return RIGHTS_ELEVATED;
}
