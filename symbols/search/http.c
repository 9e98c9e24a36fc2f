#include "symbols/search/http.h"

#include "base/console.h"
#include "base/units.h"
#include "base/url.h"

HttpAddress http_address(Arena *arena, const char *written) {
    if (!written || !*written) {
        return (HttpAddress){0};
    }
    Url parts = url_split(str_from(written));
    const char *url = parts.scheme.size ? written : arena_printf(arena, "http://%s", written);
    HttpAddress address = {.url = url_without_credentials(arena, str_from(url))};
    if (parts.credentials.size) {
        address.user = url_decode(arena, str_next(&parts.credentials, ':'));
        address.password = url_decode(arena, parts.credentials);
    }
    return address;
}

static HttpResult refuse_login(Download *download, bool by_proxy) {
    if (by_proxy) {
        error_set(&download->error,
                  "the proxy %s (HTTP status 407). Set _NT_SYMBOL_PROXY to USER:PASSWORD@HOST:PORT",
                  download->proxy.user ? "refused the user name and password" : "wants a login");
    } else {
        error_set(&download->error,
                  "it %s (HTTP status 401). Write its address as https://USER:PASSWORD@HOST/PATH",
                  download->from.user
                      ? "refused the user name and password, or led to another host, which is not given them"
                      : "wants a login");
    }
    return HTTP_LOGIN_REFUSED;
}

bool download_append(Download *download, const void *bytes, size_t size) {
    download->received += size;
    if (download->received > download->most_bytes) {
        return error_set(&download->error, "it is larger than %s", format_size(download->most_bytes).text);
    }
    if (download->expected >= download->received) {
        console_progress("downloading %s: %s of %s", download->label, format_size(download->received).text,
                         format_size(download->expected).text);
    } else {
        console_progress("downloading %s: %s", download->label, format_size(download->received).text);
    }
    return file_write(download->file, bytes, size, &download->error);
}

HttpResult download_result(Download *download, unsigned long status) {
    if (status == 200) {
        return HTTP_DONE;
    }
    if (status == 401 || status == 407) {
        return refuse_login(download, status == 407);
    }
    error_set(&download->error, "HTTP status %lu", status);
    return status == 404 || status == 410 ? HTTP_NOT_THERE : status == 403 ? HTTP_FORBIDDEN : HTTP_FAILED;
}
