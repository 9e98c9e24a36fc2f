#include "symbols/search/http.h"

#include "base/console.h"
#include "base/units.h"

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
    error_set(&download->error, "HTTP status %lu", status);
    return status == 404 || status == 410 ? HTTP_NOT_THERE : status == 403 ? HTTP_FORBIDDEN : HTTP_FAILED;
}
