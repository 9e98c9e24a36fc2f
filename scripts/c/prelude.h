/* prelude.h: what every C script starts with. docs/scripts.md describes it, and the agent's
 * agent/script/c/api.c has the functions. */
#ifndef SCRIPTS_C_PRELUDE_H
#define SCRIPTS_C_PRELUDE_H

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t, intptr_t, ptrdiff_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, wchar_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t, uintptr_t, size_t;
typedef _Bool bool;
#define true ((bool)1)
#define false ((bool)0)
#define NULL ((void *)0)
#define INT32_MAX 0x7FFFFFFF
#define UINT32_MAX 0xFFFFFFFFu
#define INT64_MAX 0x7FFFFFFFFFFFFFFFll
#define UINT64_MAX 0xFFFFFFFFFFFFFFFFull
#define offsetof(type, field) ((size_t)&((type *)0)->field)

typedef struct Call Call;
typedef const struct SondeStack *Stack;

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memchr(const void *bytes, int byte, size_t size);
size_t strlen(const char *a);
char *strcpy(char *to, const char *from);
char *strncpy(char *to, const char *from, size_t size);
char *strcat(char *to, const char *from);
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t size);
char *strchr(const char *a, int byte);
char *strrchr(const char *a, int byte);
char *strstr(const char *a, const char *b);
size_t wcslen(const wchar_t *a);
int wcscmp(const wchar_t *a, const wchar_t *b);

void sonde_poll(void);
void sonde_aggregate(int kind, const char *name, uint64_t types, ...);
void sonde_emit(const char *name, uint64_t types, ...);
void sonde_put(const char *name, uint64_t types, ...);
void sonde_put_bytes(const void *from, size_t size, const char *name, uint64_t types, ...);
int64_t sonde_get(const char *name, uint64_t types, ...);
double sonde_get_real(const char *name, uint64_t types, ...);
const char *sonde_get_text(const char *name, uint64_t types, ...);
int sonde_get_bytes(void *to, size_t size, int take, const char *name, uint64_t types, ...);
int sonde_has(const char *name, uint64_t types, ...);
int64_t sonde_add(int64_t amount, const char *name, uint64_t types, ...);
void sonde_forget(const char *name, uint64_t types, ...);
Stack sonde_stack(int64_t depth);
Stack sonde_caller(void);
int64_t sonde_now(void);
int64_t sonde_teb(void);
int sonde_read(void *to, uint64_t address, size_t size);
int sonde_query(const void *program, const void *container, uint64_t index, void *answer);
const char *sonde_text(size_t width, uint64_t address, int64_t size);
const char *sonde_format(const char *pattern, ...);
const char *sonde_setting_text(const char *name, const char *otherwise);
double sonde_setting_number(const char *name, double otherwise);
int sonde_compare_nocase(const char *a, const char *b);

/* The numbers of scripts/guest/c_api.h's CType. An enum or a bit-field may match no type, and is told by its
 * size. */
typedef struct SondeEnd *SondeEnd;
/* clang-format off */
#define SONDE_TYPE(x) ((uint64_t)_Generic((x), SondeEnd: 0,                                                 \
    char: 1, signed char: 1, unsigned char: 1, short: 1, unsigned short: 1, int: 1, long: 1,                 \
    unsigned: 2, unsigned long: 2, long long: 3, unsigned long long: 4, float: 5, double: 5,                 \
    char *: 6, const char *: 6, wchar_t *: 7, const wchar_t *: 7, Stack: 8, bool: 10,                        \
    default: sizeof(x) == 8 ? 9 : 1))
#define SONDE_4(a, b, c, d) (SONDE_TYPE(a) | SONDE_TYPE(b) << 4 | SONDE_TYPE(c) << 8 | SONDE_TYPE(d) << 12)
#define SONDE_16(first, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, extra, ...)                          \
    (SONDE_4(a, b, c, d) | SONDE_4(e, f, g, h) << 16 | SONDE_4(i, j, k, l) << 32 | SONDE_4(m, n, o, p) << 48 \
     | 0 * sizeof(char[SONDE_TYPE(extra) ? -1 : 1]))
#define SONDE_PADDED(end, ...)                                                                               \
    SONDE_16(__VA_ARGS__, end, end, end, end, end, end, end, end, end, end, end, end, end, end, end, end, end, end)
/* clang-format on */
/* The name, the types of up to 16 values, then the values. */
#define SONDE_VALUES(name, ...) name, SONDE_PADDED((SondeEnd)0, 0, ##__VA_ARGS__), ##__VA_ARGS__
#define SONDE_SECOND(first, second, ...) second

/* The numbers of scripts/guest/records.h's AggregateKind and of scripts/guest/c_api.h's CAggregateFlag. */
#define SONDE_KIND(kind, name, ...) (kind + 16 * (*#name == '"'))
#define SONDE_AGGREGATE(kind, ...)                                                                           \
    sonde_aggregate(SONDE_KIND(kind, __VA_ARGS__, 0), SONDE_VALUES(__VA_ARGS__))

#define count(...) SONDE_AGGREGATE(0, __VA_ARGS__)
#define sum(name, value, ...) SONDE_AGGREGATE(1, name, (double)(value), ##__VA_ARGS__)
#define min(name, value, ...) SONDE_AGGREGATE(2, name, (double)(value), ##__VA_ARGS__)
#define max(name, value, ...) SONDE_AGGREGATE(3, name, (double)(value), ##__VA_ARGS__)
#define histogram(name, value, ...) SONDE_AGGREGATE(4, name, (double)(value), ##__VA_ARGS__)
#define subtract(name, value, ...) SONDE_AGGREGATE(1 + 8, name, (double)(value), ##__VA_ARGS__)
#define emit(...) sonde_emit(SONDE_VALUES(__VA_ARGS__))
#define print(...) emit("print", "text", format(__VA_ARGS__))

#define put(map, key, value) sonde_put(SONDE_VALUES(map, key, value))
#define get(map, key) sonde_get(SONDE_VALUES(map, key))
#define get_real(map, key) sonde_get_real(SONDE_VALUES(map, key))
#define get_text(map, key) sonde_get_text(SONDE_VALUES(map, key))
#define get_stack(map, key) ((Stack)get(map, key))
#define put_struct(map, key, from) sonde_put_bytes(from, sizeof *(from), SONDE_VALUES(map, key))
#define get_struct(map, key, to) sonde_get_bytes(to, sizeof *(to), 0, SONDE_VALUES(map, key))
#define take_struct(map, key, to) sonde_get_bytes(to, sizeof *(to), 1, SONDE_VALUES(map, key))
#define has(map, key) sonde_has(SONDE_VALUES(map, key))
#define add(map, key, amount) sonde_add(amount, SONDE_VALUES(map, key))
#define forget(map, key) sonde_forget(SONDE_VALUES(map, key))

#define stack(...) sonde_stack(__VA_ARGS__ + 0)
#define caller() sonde_caller()
#define now() sonde_now()
#define teb() sonde_teb()
#define read(to, address, size) sonde_read(to, (uint64_t)(address), size)
#define text(address, ...) sonde_text(1, (uint64_t)(address), SONDE_SECOND(0, ##__VA_ARGS__, -1, 0))
#define wide(address, ...) sonde_text(2, (uint64_t)(address), SONDE_SECOND(0, ##__VA_ARGS__, -1, 0))
#define format(...) sonde_format(__VA_ARGS__)
#define setting_text(name, otherwise) sonde_setting_text(name, otherwise)
#define setting_number(name, otherwise) sonde_setting_number(name, otherwise)
#define stricmp(a, b) sonde_compare_nocase(a, b)

#ifdef __TINYC__
/* Every loop asks whether the handler has run for too long. */
#define while(...) while (sonde_poll(), (__VA_ARGS__))
#define for(...)                                                                                             \
    for (__VA_ARGS__)                                                                                        \
        if (sonde_poll(), 0) {                                                                               \
        } else
#define goto                                                                                                 \
    if (sonde_poll(), 0) {                                                                                   \
    } else                                                                                                   \
        goto
#endif

#endif
