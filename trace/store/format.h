/* format.h: what marks an SQLite file as a trace. */
#ifndef TRACE_STORE_FORMAT_H
#define TRACE_STORE_FORMAT_H

enum {
    TRACE_APPLICATION_ID = 0x536F6E64, /* PRAGMA application_id: "Sond" */
    TRACE_FORMAT_VERSION = 2           /* PRAGMA user_version, and `format_version` in meta */
};

#endif
