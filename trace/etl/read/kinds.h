/* kinds.h: what a record is, whichever provider and header it came with. */
#ifndef TRACE_ETL_READ_KINDS_H
#define TRACE_ETL_READ_KINDS_H

#include "trace/etl/read/record.h"

typedef enum {
    ETL_OTHER,
    /* Those with a phase: see etl_phase(). */
    ETL_PROCESS,
    ETL_THREAD,
    ETL_IMAGE,
    ETL_METHOD,
    ETL_FILE_NAME,

    ETL_THREAD_NAME,
    ETL_IMAGE_STAMP,
    ETL_IMAGE_PDB,
    ETL_IMAGE_VERSION,
    ETL_ASSEMBLY_MODULE,

    ETL_MACHINE_CPU,
    ETL_MACHINE_MODEL,
    ETL_MACHINE_BUILD,
    ETL_SYSTEM_PATHS,
    ETL_VOLUME,

    ETL_SAMPLE,
    ETL_COUNTER_SAMPLE,
    ETL_INTERVAL,
    ETL_COUNTER_NAMES,
    ETL_COUNTER_CORRUPTION,
    ETL_LAST_BRANCHES,

    ETL_STACK,
    ETL_STACK_KEY,
    ETL_STACK_DEFINITION,
    ETL_MANAGED_STACK,

    ETL_SWITCH,
    ETL_SWITCH_BATCH,
    ETL_READY,

    ETL_FILE_OPERATION,
    ETL_FILE_OPERATION_END,
    ETL_DISK_START,
    ETL_DISK_END,

    ETL_HARD_FAULT,
    ETL_VIRTUAL_MEMORY,
    ETL_PROCESS_MEMORY,
    ETL_WORKING_SETS,
    ETL_MACHINE_MEMORY,

    ETL_EXCEPTION,
    ETL_TRACE_LOGGING,
    ETL_NETWORK,
    ETL_MARK,
    ETL_METHOD_DETAIL, /* which is only counted */
    ETL_EVENT_DESCRIPTION,
    ETL_MAP_DESCRIPTION,
    ETL_MANIFEST,
    ETL_KIND_COUNT
} EtlKind;

typedef enum {
    ETL_BEGINS,
    ETL_ENDS,
    ETL_LISTED /* by a rundown: it exists, since some time before */
} EtlPhase;

EtlKind etl_kind(const EtlRecord *record);
EtlPhase etl_phase(const EtlRecord *record, EtlKind kind);

static inline unsigned etl_opcode(const EtlRecord *record) {
    return record->id & 0xFFu;
}

/* Within its provider, or its kernel class. */
static inline uint16_t etl_event_id(const EtlRecord *record) {
    return record->form == ETL_FORM_KERNEL ? (uint16_t)etl_opcode(record) : record->id;
}

/* For what Sonde knows by heart; else NULL. */
const char *etl_provider_name(const EtlRecord *record);
const char *etl_event_name(const EtlRecord *record);
/* A kernel record's is that of its class. */
const EtlGuid *etl_provider_guid(const EtlRecord *record);
bool etl_is_dotnet_runtime(const EtlRecord *record);

#endif
