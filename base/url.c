#include "base/url.h"

#include "base/text.h"
#include "base/units.h"

#define AFTER_SCHEME "://"

/* The place of the first of these characters, or the size. */
static size_t find_any(Str text, const char *characters) {
    size_t at = 0;
    while (at < text.size && !strchr(characters, text.data[at])) {
        at++;
    }
    return at;
}

/* The place just after the last such character, or 0. */
static size_t after_last(Str text, char c) {
    size_t at = text.size;
    while (at && text.data[at - 1] != c) {
        at--;
    }
    return at;
}

Url url_split(Str text) {
    Url url = {0};
    size_t colon = find_any(text, ":/?#");
    if (str_starts_with(str_slice(text, colon, text.size), STR(AFTER_SCHEME))) {
        url.scheme = str_slice(text, 0, colon);
        text = str_slice(text, colon + strlen(AFTER_SCHEME), text.size);
    }
    Str authority = str_slice(text, 0, find_any(text, "/?#"));
    url.rest = str_slice(text, authority.size, text.size);
    size_t host_at = after_last(authority, '@');
    url.credentials = str_slice(authority, 0, host_at ? host_at - 1 : 0);
    url.host = str_slice(authority, host_at, authority.size);
    size_t port_at = after_last(url.host, ':');
    if (port_at > after_last(url.host, ']')) { /* an IPv6 address has colons too, in brackets */
        url.port = str_slice(url.host, port_at, url.host.size);
        url.host.size = port_at - 1;
    }
    return url;
}

const char *url_resolve(Arena *arena, Str base, Str reference) {
    Url parts = url_split(base);
    Str path = str_slice(parts.rest, 0, find_any(parts.rest, "?#"));
    size_t path_at = base.size - parts.rest.size;
    reference.size = find_any(reference, "#");
    size_t kept = url_split(reference).scheme.size        ? 0
                  : str_starts_with(reference, STR("//")) ? parts.scheme.size + 1
                  : str_starts_with(reference, STR("/"))  ? path_at
                  : str_starts_with(reference, STR("?"))  ? path_at + path.size
                                                          : path_at + after_last(path, '/');
    bool needs_slash = kept == path_at && !str_starts_with(reference, STR("/"));
    return arena_printf(arena, "%.*s%s%.*s", (int)kept, base.data, needs_slash ? "/" : "",
                        STR_ARG(reference));
}

const char *url_decode(Arena *arena, Str text) {
    char *decoded = arena_alloc(arena, text.size + 1, 1);
    for (size_t from = 0, to = 0; from < text.size; to++) {
        uint64_t byte = 0;
        bool is_escape = text.data[from] == '%' && from + 3 <= text.size &&
                         parse_hex(str_slice(text, from + 1, from + 3), &byte);
        decoded[to] = (char)(is_escape ? (char)byte : text.data[from]);
        from += is_escape ? 3 : 1;
    }
    return decoded;
}

const char *url_without_credentials(Arena *arena, Str text) {
    Text shown = {0};
    for (size_t at = 0; at < text.size; at++) {
        text_char(&shown, text.data[at]);
        if (str_ends_with(text_str(&shown), STR(AFTER_SCHEME))) {
            Str rest = str_slice(text, at + 1, text.size);
            at += after_last(str_slice(rest, 0, find_any(rest, "/")), '@');
        }
    }
    const char *kept = arena_str(arena, text_str(&shown));
    text_free(&shown);
    return kept;
}
