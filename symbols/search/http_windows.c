/* WinHTTP is loaded by hand, since MinGW's import libraries cannot be delay-loaded. It ignores credentials in
 * an address, and leaves a 401 or 407 to its caller. Redirects are followed here too, each as a request of
 * its own, so that no credentials are carried to another host. */
#include "symbols/search/http.h"

#include "base/thread.h"
#include "base/units.h"
#include "base/url.h"
#include "base/utf.h"

#include <windows.h>

#include <winhttp.h>

// clang-format off
#define WINHTTP_FUNCTIONS(X) \
    X(WinHttpOpen) X(WinHttpCrackUrl) X(WinHttpConnect) X(WinHttpOpenRequest) \
    X(WinHttpSetOption) X(WinHttpSetTimeouts) X(WinHttpSendRequest) X(WinHttpReceiveResponse) \
    X(WinHttpQueryHeaders) X(WinHttpReadData) X(WinHttpCloseHandle) \
    X(WinHttpQueryAuthSchemes) X(WinHttpSetCredentials)
// clang-format on
#define DECLARE(name) __typeof__(name) *(name);
#define RESOLVE(name) api.name = (__typeof__(name) *)(void *)GetProcAddress(library, #name);

enum { BUFFER_SIZE = 1 << 16, LONGEST_LOCATION = 1 << 13 };
/* WINHTTP_AUTOLOGON_SECURITY_LEVEL_PROXY_ONLY, which MinGW's header lacks. */
enum { AUTOLOGON_TO_PROXY_ONLY = 3 };

static struct {
    Lock lock;
    bool tried;
    HINTERNET session; /* shared, so that connections are kept between files */
    WINHTTP_FUNCTIONS(DECLARE)
} api;

static HINTERNET open_session(const HttpAddress *proxy) {
    lock_acquire(&api.lock);
    HMODULE library = api.tried ? NULL : LoadLibraryExW(L"winhttp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    api.tried = true;
    if (library) {
        WINHTTP_FUNCTIONS(RESOLVE)
        Str host_and_port = str_from(proxy->url ? strstr(proxy->url, "://") + strlen("://") : "");
        wchar_t *name = utf16_from_utf8(str_next(&host_and_port, '/'));
        /* A proxy that was named is used for every server, this machine included. */
        api.session = proxy->url ? api.WinHttpOpen(L"" HTTP_USER_AGENT, WINHTTP_ACCESS_TYPE_NAMED_PROXY, name,
                                                   L"<-loopback>", 0)
                                 : api.WinHttpOpen(L"" HTTP_USER_AGENT, WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY,
                                                   NULL, NULL, 0);
        free(name);
    }
    lock_release(&api.lock);
    return api.session;
}

/* WinHTTP's messages are not in the system's table. */
static HttpResult fail(Download *download, HttpResult result) {
    DWORD code = GetLastError();
    switch (code) {
    case ERROR_WINHTTP_TIMEOUT:
    case WSAETIMEDOUT:
        error_set(&download->error, "it timed out");
        return HTTP_UNREACHABLE;
    case ERROR_WINHTTP_NAME_NOT_RESOLVED:
        error_set(&download->error, "its name could not be resolved");
        break;
    case ERROR_WINHTTP_CANNOT_CONNECT:
        error_set(&download->error, "could not connect");
        break;
    case ERROR_WINHTTP_SECURE_FAILURE:
        error_set(&download->error, "its certificate is not trusted");
        break;
    default:
        error_set(&download->error, "WinHTTP error %lu", code);
    }
    return result;
}

/* 0 if the header is absent. */
static uint64_t header_number(HINTERNET request, DWORD header) {
    wchar_t text[32];
    DWORD size = sizeof text;
    return api.WinHttpQueryHeaders(request, header, NULL, text, &size, NULL) ? _wcstoui64(text, NULL, 10) : 0;
}

static HttpResult read_body(Download *download, HINTERNET request) {
    download->expected = header_number(request, WINHTTP_QUERY_CONTENT_LENGTH);
    char *buffer = NEW_ARRAY(char, BUFFER_SIZE);
    HttpResult result = HTTP_DONE;
    for (DWORD size = 1; size && result == HTTP_DONE;) {
        if (!api.WinHttpReadData(request, buffer, BUFFER_SIZE, &size)) {
            result = fail(download, HTTP_FAILED);
        } else if (size && !download_append(download, buffer, size)) {
            result = HTTP_FAILED;
        }
    }
    free(buffer);
    if (result == HTTP_DONE && download->received < download->expected) {
        error_set(&download->error, "the transfer broke off after %s", format_size(download->received).text);
        return HTTP_FAILED;
    }
    return result;
}

static bool set_option(HINTERNET request, DWORD option, DWORD value) {
    return api.WinHttpSetOption(request, option, &value, sizeof value);
}

/* One request, of the one or more that a download takes. */
typedef struct {
    const char *url;
    bool is_named_host;   /* and so may have the credentials */
    const char *location; /* out: where it redirects to, or NULL */
    Arena *arena;
} Hop;

static bool is_secure(const char *url) {
    return str_starts_with_nocase(str_from(url), STR("https:"));
}

/* A step up from http to https, on their usual ports, stays with the host. */
static bool is_same_host(const char *named, const char *other) {
    Url a = url_split(str_from(named));
    Url b = url_split(str_from(other));
    return str_equal_nocase(a.host, b.host) && str_equal(a.port, b.port);
}

/* With no user name, Negotiate and NTLM log in as the user who is running Sonde. */
static void set_credentials(HINTERNET request, DWORD target, DWORD scheme, const HttpAddress *address) {
    wchar_t *user = address->user ? utf16_from_utf8(str_from(address->user)) : NULL;
    wchar_t *password = address->user ? utf16_from_utf8(str_from(address->password)) : NULL;
    api.WinHttpSetCredentials(request, target, scheme, user, password, NULL);
    free(user);
    free(password);
}

/* The safest way to log in that the last response offers and `address` allows; 0 if there is none. */
static DWORD choose_scheme(HINTERNET request, const HttpAddress *address) {
    static const DWORD schemes[] = {WINHTTP_AUTH_SCHEME_NEGOTIATE, WINHTTP_AUTH_SCHEME_NTLM,
                                    WINHTTP_AUTH_SCHEME_DIGEST, WINHTTP_AUTH_SCHEME_BASIC};
    DWORD offered = 0;
    DWORD first = 0;
    DWORD target = 0;
    api.WinHttpQueryAuthSchemes(request, &offered, &first, &target);
    offered &= address->user ? ~0U : WINHTTP_AUTH_SCHEME_NEGOTIATE | WINHTTP_AUTH_SCHEME_NTLM;
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (offered & schemes[i]) {
            return schemes[i];
        }
    }
    return 0;
}

/* Sends the request, and once more after a challenge from the proxy and one from the server. Returns the
 * last status, or 0 if there was no answer. */
static DWORD exchange(const Download *download, const Hop *hop, HINTERNET request) {
    DWORD server_scheme = 0;
    DWORD proxy_scheme = 0;
    /* Some servers send no challenge, but a login page or a 404. Unasked, a password goes only over https. */
    if (hop->is_named_host && download->from.user && is_secure(hop->url)) {
        set_credentials(request, WINHTTP_AUTH_TARGET_SERVER, WINHTTP_AUTH_SCHEME_BASIC, &download->from);
    }
    for (;;) {
        /* WinHTTP forgets the proxy's credentials when the server sends a challenge. */
        if (proxy_scheme) {
            set_credentials(request, WINHTTP_AUTH_TARGET_PROXY, proxy_scheme, &download->proxy);
        }
        if (server_scheme) {
            set_credentials(request, WINHTTP_AUTH_TARGET_SERVER, server_scheme, &download->from);
        }
        if (!api.WinHttpSendRequest(request, NULL, 0, NULL, 0, 0, 0) ||
            !api.WinHttpReceiveResponse(request, NULL)) {
            return 0;
        }
        DWORD status = (DWORD)header_number(request, WINHTTP_QUERY_STATUS_CODE);
        bool tries_again = false;
        if (status == HTTP_STATUS_PROXY_AUTH_REQ && !proxy_scheme) {
            proxy_scheme = choose_scheme(request, &download->proxy);
            tries_again = proxy_scheme;
        } else if (status == HTTP_STATUS_DENIED && !server_scheme && hop->is_named_host) {
            server_scheme = choose_scheme(request, &download->from);
            tries_again = server_scheme;
        }
        if (!tries_again) {
            return status;
        }
    }
}

/* NULL if the response names none. */
static const char *read_location(const Hop *hop, HINTERNET request) {
    wchar_t *wide = ARENA_ARRAY(hop->arena, wchar_t, LONGEST_LOCATION);
    DWORD size = LONGEST_LOCATION * sizeof *wide;
    if (!api.WinHttpQueryHeaders(request, WINHTTP_QUERY_LOCATION, NULL, wide, &size, NULL)) {
        return NULL;
    }
    Text reference = {0};
    utf8_from_wide(&reference, wide);
    const char *location = url_resolve(hop->arena, str_from(hop->url), text_str(&reference));
    text_free(&reference);
    return location;
}

static HttpResult send_request(Download *download, Hop *hop, HINTERNET request) {
    int timeout = (int)download->timeout_ms;
    api.WinHttpSetTimeouts(request, timeout, timeout, timeout, timeout);
    set_option(request, WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, download->timeout_ms);
    set_option(request, WINHTTP_OPTION_REDIRECT_POLICY, WINHTTP_OPTION_REDIRECT_POLICY_NEVER);
    /* WinHTTP may log in to an intranet host by itself. Older Windows can only forbid all such logins. */
    if (!hop->is_named_host &&
        !set_option(request, WINHTTP_OPTION_AUTOLOGON_POLICY, AUTOLOGON_TO_PROXY_ONLY)) {
        set_option(request, WINHTTP_OPTION_AUTOLOGON_POLICY, WINHTTP_AUTOLOGON_SECURITY_LEVEL_HIGH);
    }
    DWORD status = exchange(download, hop, request);
    if (!status) {
        return fail(download, HTTP_UNREACHABLE);
    }
    hop->location = status / 100 == 3 ? read_location(hop, request) : NULL;
    HttpResult result = download_result(download, status);
    return result == HTTP_DONE ? read_body(download, request) : result;
}

static HttpResult get_once(Download *download, Hop *hop) {
    wchar_t *url = utf16_from_utf8(str_from(hop->url));
    wchar_t host[256];
    URL_COMPONENTS parts = {.dwStructSize = sizeof parts,
                            .lpszHostName = host,
                            .dwHostNameLength = COUNT_OF(host),
                            .dwUrlPathLength = (DWORD)-1};
    HINTERNET connection =
        api.WinHttpCrackUrl(url, 0, 0, &parts) ? api.WinHttpConnect(api.session, host, parts.nPort, 0) : NULL;
    DWORD flags = WINHTTP_FLAG_ESCAPE_DISABLE | WINHTTP_FLAG_ESCAPE_DISABLE_QUERY |
                  (parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0);
    HINTERNET request =
        connection ? api.WinHttpOpenRequest(connection, L"GET", parts.lpszUrlPath, NULL, NULL, NULL, flags)
                   : NULL;
    HttpResult result = request ? send_request(download, hop, request) : fail(download, HTTP_UNREACHABLE);
    if (request) {
        api.WinHttpCloseHandle(request);
    }
    if (connection) {
        api.WinHttpCloseHandle(connection);
    }
    free(url);
    return result;
}

HttpResult http_get(Download *download) {
    if (!open_session(&download->proxy)) {
        error_set(&download->error, "WinHTTP is not available");
        return HTTP_UNREACHABLE;
    }
    Arena arena = {0};
    Hop hop = {download->from.url, true, NULL, &arena};
    HttpResult result = get_once(download, &hop);
    for (int redirects = 0; hop.location; redirects++) {
        if (redirects == HTTP_MOST_REDIRECTS || (is_secure(hop.url) && !is_secure(hop.location))) {
            error_set(&download->error, "it redirects too often, or from https to http");
            break;
        }
        hop = (Hop){hop.location, is_same_host(download->from.url, hop.location), NULL, &arena};
        result = get_once(download, &hop);
    }
    arena_free(&arena);
    return result;
}
