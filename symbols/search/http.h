/* http.h: downloading one file, through WinHTTP or libcurl. Neither is loaded until it is needed. */
#ifndef SYMBOLS_SEARCH_HTTP_H
#define SYMBOLS_SEARCH_HTTP_H

#include "base/file.h"

/* Some servers answer only to what calls itself Microsoft's client; the rest of the name says who it is. */
#define HTTP_USER_AGENT "Microsoft-Symbol-Server/10.0.0.0 (Sonde)"
enum { HTTP_MOST_REDIRECTS = 10 };

typedef enum {
    HTTP_DONE,
    HTTP_NOT_THERE,
    HTTP_FORBIDDEN,     /* which is also how a storage bucket says that a file is not there */
    HTTP_FAILED,        /* this request; the server may answer others */
    HTTP_LOGIN_REFUSED, /* by the server or the proxy */
    HTTP_UNREACHABLE    /* no answer at all, or none in time */
} HttpResult;

/* An address, with the credentials that were written in it kept apart. */
typedef struct {
    const char *url;
    const char *user, *password; /* NULL if it had none */
} HttpAddress;

HttpAddress http_address(Arena *arena, const char *written);

typedef struct {
    HttpAddress from;
    HttpAddress proxy; /* with no `url`, the system's is used; the same for all downloads */
    const char *label; /* for the progress line */
    File *file;
    unsigned timeout_ms; /* for each step, and for each silence during the transfer */
    uint64_t most_bytes;
    uint64_t received, expected;
    Error error;
} Download;

/* Follows redirects, but never from https down to http. Credentials go only to the host that they were
 * written for. */
HttpResult http_get(Download *download);

/* For the two implementations. */
bool download_append(Download *download, const void *bytes, size_t size);
HttpResult download_result(Download *download, unsigned long status);

#endif
