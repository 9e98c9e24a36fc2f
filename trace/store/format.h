/* format.h: what marks an SQLite file as a trace. */
#ifndef TRACE_STORE_FORMAT_H
#define TRACE_STORE_FORMAT_H

enum {
    TRACE_APPLICATION_ID = 0x536F6E64, /* PRAGMA application_id: "Sond" */
    TRACE_FORMAT_VERSION = 2           /* PRAGMA user_version, and `format_version` in meta */
};

/* A stack's leaf at this address, where no code can be, becomes a frame of this function, with no module. */
#define TRACE_OVERHEAD_ADDRESS 0xFFFFFFFFFFFFFF00u
#define TRACE_OVERHEAD_FUNCTION "[probe overhead]"
/* The same for the middle of a stack that was too deep to keep whole. */
#define TRACE_GAP_FUNCTION "[frames left out]"

/* A probe's times are swamped when the overhead in them is this many times what is left. */
enum { TRACE_SWAMPING_RATIO = 4 };
/* The `source` of notes that bear only on single calls, and not on a probe's totals. */
#define TRACE_KEPT_CALLS_SOURCE "kept_calls"

#endif
