/* WinHTTP is loaded by hand, since MinGW's import libraries cannot be delay-loaded. */
#include "symbols/search/http.h"

#include "base/thread.h"
#include "base/units.h"
#include "base/utf.h"

#include <windows.h>

#include <winhttp.h>

// clang-format off
#define WINHTTP_FUNCTIONS(X) \
    X(WinHttpOpen) X(WinHttpCrackUrl) X(WinHttpConnect) X(WinHttpOpenRequest) \
    X(WinHttpSetOption) X(WinHttpSetTimeouts) X(WinHttpSendRequest) X(WinHttpReceiveResponse) \
    X(WinHttpQueryHeaders) X(WinHttpReadData) X(WinHttpCloseHandle)
// clang-format on
#define DECLARE(name) __typeof__(name) *(name);
#define RESOLVE(name) api.name = (__typeof__(name) *)(void *)GetProcAddress(library, #name);

enum { BUFFER_SIZE = 1 << 16 };

static struct {
    Lock lock;
    bool tried;
    HINTERNET session; /* shared, so that connections are kept between files */
    WINHTTP_FUNCTIONS(DECLARE)
} api;

static HINTERNET open_session(void) {
    lock_acquire(&api.lock);
    HMODULE library = api.tried ? NULL : LoadLibraryExW(L"winhttp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    api.tried = true;
    if (library) {
        WINHTTP_FUNCTIONS(RESOLVE)
        api.session =
            api.WinHttpOpen(L"" HTTP_USER_AGENT, WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY, NULL, NULL, 0);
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
    case ERROR_WINHTTP_REDIRECT_FAILED:
        error_set(&download->error, "it redirects too often, or from https to http");
        return HTTP_FAILED;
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

static void set_option(HINTERNET request, DWORD option, DWORD value) {
    api.WinHttpSetOption(request, option, &value, sizeof value);
}

static HttpResult send_request(Download *download, HINTERNET request) {
    int timeout = (int)download->timeout_ms;
    api.WinHttpSetTimeouts(request, timeout, timeout, timeout, timeout);
    set_option(request, WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, download->timeout_ms);
    set_option(request, WINHTTP_OPTION_REDIRECT_POLICY,
               WINHTTP_OPTION_REDIRECT_POLICY_DISALLOW_HTTPS_TO_HTTP);
    set_option(request, WINHTTP_OPTION_MAX_HTTP_AUTOMATIC_REDIRECTS, HTTP_MOST_REDIRECTS);
    if (!api.WinHttpSendRequest(request, NULL, 0, NULL, 0, 0, 0) ||
        !api.WinHttpReceiveResponse(request, NULL)) {
        return fail(download, HTTP_UNREACHABLE);
    }
    HttpResult result =
        download_result(download, (unsigned long)header_number(request, WINHTTP_QUERY_STATUS_CODE));
    return result == HTTP_DONE ? read_body(download, request) : result;
}

HttpResult http_get(Download *download) {
    if (!open_session()) {
        error_set(&download->error, "WinHTTP is not available");
        return HTTP_UNREACHABLE;
    }
    wchar_t *url = utf16_from_utf8(str_from(download->url));
    wchar_t host[256];
    URL_COMPONENTS parts = {.dwStructSize = sizeof parts,
                            .lpszHostName = host,
                            .dwHostNameLength = COUNT_OF(host),
                            .dwUrlPathLength = (DWORD)-1};
    HINTERNET connection =
        api.WinHttpCrackUrl(url, 0, 0, &parts) ? api.WinHttpConnect(api.session, host, parts.nPort, 0) : NULL;
    DWORD flags =
        WINHTTP_FLAG_ESCAPE_DISABLE | (parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0);
    HINTERNET request =
        connection ? api.WinHttpOpenRequest(connection, L"GET", parts.lpszUrlPath, NULL, NULL, NULL, flags)
                   : NULL;
    HttpResult result = request ? send_request(download, request) : fail(download, HTTP_UNREACHABLE);
    if (request) {
        api.WinHttpCloseHandle(request);
    }
    if (connection) {
        api.WinHttpCloseHandle(connection);
    }
    free(url);
    return result;
}
