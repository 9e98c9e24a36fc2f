/* url.h: the parts of a web address, and keeping its credentials out of sight. */
#ifndef BASE_URL_H
#define BASE_URL_H

#include "base/arena.h"

/* SCHEME://CREDENTIALS@HOST:PORT/REST, as written. Any part may be empty. */
typedef struct {
    Str scheme, credentials, host, port;
    Str rest; /* with its "/" or "?" */
} Url;

Url url_split(Str text);
/* The address that `reference` stands for on the page at `base`. */
const char *url_resolve(Arena *arena, Str base, Str reference);
/* Turns each %XX into its byte. */
const char *url_decode(Arena *arena, Str text);
/* Any text, with "USER:PASSWORD@" taken out of every address in it. */
const char *url_without_credentials(Arena *arena, Str text);

#endif
