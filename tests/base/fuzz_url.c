/* Any text, as an address or as the place that a server redirects to. */
#include "base/url.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Str text = str_from(arena_str(&arena, (Str){(const char *)data, size}));
    url_decode(&arena, text);
    url_resolve(&arena, text, STR("file"));
    const char *resolved = url_resolve(&arena, STR("https://host/folder/file?query"), text);
    Url shown = url_split(str_from(url_without_credentials(&arena, str_from(resolved))));
    if (!shown.scheme.size || shown.credentials.size) {
        abort();
    }
    arena_free(&arena);
    return 0;
}
