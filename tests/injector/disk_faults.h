/* disk_faults.h: how a test tells sonde_with_disk_faults.exe what is to fail. The variable holds one of:
 *
 *     spool N     the Nth write to the spool          trace N     the Nth write of SQLite to the trace
 *     rename N    the Nth rename                      delete N    the Nth delete
 *     block K     a write to the spool that holds a block of kind K
 *     full K      the same, and every write to the spool or the trace after that
 *     scanner N   each rename and delete, N times over, as while a virus scanner has the file open
 */
#ifndef TESTS_INJECTOR_DISK_FAULTS_H
#define TESTS_INJECTOR_DISK_FAULTS_H

#define FAULT_VARIABLE "DISK_FAULT"
/* On standard error, if the program came as far as the fault. */
#define FAULT_STRUCK "[fault]"

#endif
