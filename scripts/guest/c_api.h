/* c_api.h: the functions that a C script is linked to, in the order of their jumps at the start of the
 * region. scripts/c/prelude.h declares them for the script, and the agent defines each of OWN as
 * script_c_NAME. */
#ifndef SCRIPTS_GUEST_C_API_H
#define SCRIPTS_GUEST_C_API_H

/* clang-format off */
#define C_API_OWN(X)                                                                                         \
    X(sonde_poll) X(sonde_aggregate) X(sonde_emit)                                                           \
    X(sonde_put) X(sonde_put_bytes) X(sonde_get) X(sonde_get_real) X(sonde_get_text) X(sonde_get_bytes)      \
    X(sonde_has) X(sonde_add) X(sonde_forget)                                                                \
    X(sonde_stack) X(sonde_caller) X(sonde_now) X(sonde_teb) X(sonde_read) X(sonde_text) X(sonde_format)     \
    X(sonde_setting_text) X(sonde_setting_number) X(sonde_compare_nocase) X(sonde_query)                              \
    X(__chkstk) X(__floatundidf) X(__floatundisf) X(__fixunsdfdi) X(__fixunssfdi)

/* These of the C runtime neither lock nor allocate. */
#define C_API_RUNTIME(X)                                                                                     \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(memchr) X(strlen) X(strcpy) X(strncpy) X(strcat) X(strcmp)    \
    X(strncmp) X(strchr) X(strrchr) X(strstr) X(wcslen) X(wcscmp)
/* clang-format on */

/* How a variadic function of the API is told its arguments: four bits each, the first lowest.
 * scripts/c/prelude.h has the same numbers. */
typedef enum {
    C_TYPE_END,
    C_TYPE_I32,
    C_TYPE_U32,
    C_TYPE_I64,
    C_TYPE_U64,
    C_TYPE_REAL,
    C_TYPE_TEXT,
    C_TYPE_WIDE,
    C_TYPE_STACK,
    C_TYPE_POINTER,
    C_TYPE_BOOL
} CType;

/* Added to the AggregateKind that sonde_aggregate() gets. */
typedef enum { C_KIND_MASK = 7, C_TAKES_BACK = 8, C_NAME_IS_LITERAL = 16 } CAggregateFlag;

#endif
