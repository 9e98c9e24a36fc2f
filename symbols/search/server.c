/* A symbol store behind HTTP. What it has goes into a cache; what it lacks is noted there, so that it is
 * not asked again for a day. A server that does not answer is left alone for the rest of the run, and so is
 * one that refuses the login, lest it lock the account. Notes end up in traces, so they hold no credentials.
 */
#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "base/url.h"
#include "symbols/search/http.h"
#include "symbols/search/search.h"
#include "symbols/search/unpack.h"

#include <time.h>

enum { MISS_LIFETIME_SECONDS = 24 * 60 * 60 };

typedef struct {
    Lookup *lookup;
    SymbolSearch *search;
    const char *server, *cache;
    const StringList *caches;
    const char *found;
} Request;

static bool is_dead(SymbolSearch *search, const char *server, bool has_just_died) {
    lock_acquire(&search->lock);
    bool dead = false;
    for (size_t i = 0; i < search->dead_servers.count; i++) {
        dead |= strcmp(search->dead_servers.items[i], server) == 0;
    }
    if (has_just_died && !dead) {
        vector_push(&search->dead_servers, server);
    }
    lock_release(&search->lock);
    return dead;
}

static void append_url_part(Text *url, const char *part) {
    text_char(url, '/');
    for (; *part; part++) {
        char lower = ascii_lower(*part);
        if ((lower >= 'a' && lower <= 'z') || strchr("0123456789-._~", lower)) {
            text_char(url, *part);
        } else {
            text_printf(url, "%%%02X", (uint8_t)*part);
        }
    }
}

static const char *keep_download(Request *request, const char *temporary, Error *error) {
    ByteSpan bytes = {0};
    bool is_packed = file_map(temporary, &bytes, NULL) && unpack_applies(bytes);
    file_unmap(&bytes);
    const char *path = is_packed ? store_add(request->lookup, request->cache, temporary, error)
                                 : store_commit_file(request->lookup, request->cache, temporary, error);
    if (path) {
        store_keep_copies(request->lookup, path, request->caches, 1);
    }
    return path;
}

static HttpResult fetch(Request *request, const char *file_name) {
    Lookup *lookup = request->lookup;
    bool is_pointer = strcmp(file_name, "file.ptr") == 0;
    Text url = {0};
    text_add(&url, request->server);
    append_url_part(&url, lookup->name);
    append_url_part(&url, lookup->key);
    append_url_part(&url, file_name);
    Download download = {.from = http_address(lookup->arena, url.data),
                         .proxy = http_address(lookup->arena, request->search->proxy),
                         .label = lookup->name,
                         .timeout_ms = request->search->timeout_ms,
                         .most_bytes = is_pointer ? STORE_LARGEST_POINTER : STORE_LARGEST_FILE};
    const char *temporary = NULL;
    download.file = store_begin_file(lookup, request->cache, &temporary, &download.error);
    HttpResult result = download.file ? http_get(&download) : HTTP_FAILED;
    if (download.file) {
        file_close(download.file);
    }
    if (result == HTTP_DONE && is_pointer) {
        request->found = store_follow_pointer(lookup, request->search, temporary, request->caches);
    } else if (result == HTTP_DONE) {
        request->found = keep_download(request, temporary, &download.error);
        result = request->found ? HTTP_DONE : HTTP_FAILED;
    }
    if (result == HTTP_FAILED || result == HTTP_LOGIN_REFUSED || result == HTTP_UNREACHABLE) {
        text_printf(&lookup->notes, " Downloading it from %s failed: %s.",
                    url_without_credentials(lookup->arena, str_from(request->server)),
                    download.error.message);
    }
    file_remove(temporary);
    text_free(&url);
    return result;
}

static bool is_recent(const char *miss) {
    FileInfo info = file_info(miss);
    return info.exists && time(NULL) - info.modified_ns / NS_PER_SECOND < MISS_LIFETIME_SECONDS;
}

const char *server_find(Lookup *lookup, SymbolSearch *search, const char *server, const StringList *caches) {
    Request request = {lookup, search, server, store_first_cache(search, caches), caches, NULL};
    if (caches->count == 0) {
        request.found = store_find(lookup, search, request.cache, caches);
    }
    if (request.found || !lookup->may_download) {
        return request.found;
    }
    const char *shown = url_without_credentials(lookup->arena, str_from(server));
    const char *folder = store_folder(lookup, request.cache);
    /* A server may hide from a stranger what it shows after a login. */
    const char *miss_name =
        arena_printf(lookup->arena, "not-on-%08x%s.txt", (uint32_t)hash_bytes(shown, strlen(shown)),
                     strcmp(shown, server) == 0 ? "" : "-logged-in");
    const char *miss = path_join(lookup->arena, str_from(folder), str_from(miss_name));
    if (is_recent(miss)) {
        text_printf(&lookup->notes, " %s did not have it within the last day; to ask again, delete %s.",
                    shown, miss);
        return NULL;
    }
    if (is_dead(search, server, false)) {
        text_printf(&lookup->notes, " %s did not answer, or refused the login.", shown);
        return NULL;
    }
    const char *forms[] = {lookup->name, store_packed_name(lookup), "file.ptr"};
    HttpResult result = HTTP_NOT_THERE;
    for (size_t i = 0; i < COUNT_OF(forms) && (result == HTTP_NOT_THERE || result == HTTP_FORBIDDEN); i++) {
        result = fetch(&request, forms[i]);
    }
    is_dead(search, server, result == HTTP_UNREACHABLE || result == HTTP_LOGIN_REFUSED);
    if (result == HTTP_FORBIDDEN) {
        text_printf(&lookup->notes, " %s does not have it, or forbids it (HTTP status 403).", shown);
    } else if (result == HTTP_NOT_THERE) {
        text_printf(&lookup->notes, " %s does not have it.", shown);
        if (folder_create(folder, NULL)) {
            file_write_all(miss, shown, strlen(shown), NULL);
        }
    }
    return request.found;
}
