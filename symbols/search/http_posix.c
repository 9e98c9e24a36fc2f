/* libcurl brings some thirty libraries with it, which would take longer to load than most commands take. */
#include "symbols/search/http.h"

#include "base/thread.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

static struct {
    Lock lock;
    bool tried;
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
} curl;

static bool load_curl(void) {
    lock_acquire(&curl.lock);
    void *library = curl.tried ? NULL : dlopen("libcurl.so.4", RTLD_NOW);
    curl.tried = true;
    if (library) {
        ((__typeof__(curl_global_init) *)dlsym(library, "curl_global_init"))(CURL_GLOBAL_DEFAULT);
        curl.init = dlsym(library, "curl_easy_init");
        curl.set = dlsym(library, "curl_easy_setopt");
        curl.perform = dlsym(library, "curl_easy_perform");
        curl.get = dlsym(library, "curl_easy_getinfo");
        curl.cleanup = dlsym(library, "curl_easy_cleanup");
        curl.describe = dlsym(library, "curl_easy_strerror");
    }
    lock_release(&curl.lock);
    return curl.init != NULL;
}

typedef struct {
    Download *download;
    CURL *handle;
} Transfer;

static size_t on_data(char *bytes, size_t item_size, size_t count, void *context) {
    Transfer *transfer = context;
    curl_off_t length = 0;
    curl.get(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    transfer->download->expected = length > 0 ? (uint64_t)length : 0;
    return download_append(transfer->download, bytes, item_size * count) ? item_size * count : 0;
}

HttpResult http_get(Download *download) {
    CURL *handle = load_curl() ? curl.init() : NULL;
    if (!handle) {
        error_set(&download->error, "libcurl is not installed (on Debian, the package libcurl4)");
        return HTTP_UNREACHABLE;
    }
    Transfer transfer = {download, handle};
    bool is_secure = str_starts_with_nocase(str_from(download->from.url), STR("https:"));
    curl.set(handle, CURLOPT_URL, download->from.url);
    /* libcurl keeps these from any other host, port or scheme that a redirect leads to. */
    curl.set(handle, CURLOPT_USERNAME, download->from.user);
    curl.set(handle, CURLOPT_PASSWORD, download->from.password);
    curl.set(handle, CURLOPT_PROXY, download->proxy.url);
    curl.set(handle, CURLOPT_PROXYUSERNAME, download->proxy.user);
    curl.set(handle, CURLOPT_PROXYPASSWORD, download->proxy.password);
    curl.set(handle, CURLOPT_USERAGENT, HTTP_USER_AGENT);
    curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(handle, CURLOPT_MAXREDIRS, (long)HTTP_MOST_REDIRECTS);
    curl.set(handle, CURLOPT_REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https");
    curl.set(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl.set(handle, CURLOPT_FAILONERROR, 1L);
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)download->timeout_ms);
    curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle, CURLOPT_LOW_SPEED_TIME, (long)(download->timeout_ms + 999) / 1000);
    curl.set(handle, CURLOPT_WRITEFUNCTION, on_data);
    curl.set(handle, CURLOPT_WRITEDATA, &transfer);
    CURLcode code = curl.perform(handle);
    long status = 0;
    curl.get(handle, CURLINFO_RESPONSE_CODE, &status);
    long tunnel_status = 0;
    curl.get(handle, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    curl.cleanup(handle);
    if (tunnel_status == 407) {
        return download_result(download, (unsigned long)tunnel_status);
    }
    if (code == CURLE_OK || code == CURLE_HTTP_RETURNED_ERROR) {
        return download_result(download, (unsigned long)status);
    }
    if (code != CURLE_WRITE_ERROR) {
        error_set(&download->error, "%s",
                  code == CURLE_OPERATION_TIMEDOUT ? "it timed out" : curl.describe(code));
    }
    return status == 0 || code == CURLE_OPERATION_TIMEDOUT ? HTTP_UNREACHABLE : HTTP_FAILED;
}
