#include "report/table/quote.h"

void quote_for_shell(Text *out, Str word) {
    bool plain = word.size > 0;
    for (size_t i = 0; i < word.size && plain; i++) {
        char c = ascii_lower(word.data[i]);
        plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c && strchr("_-+./:", c));
    }
    text_add(out, plain ? "" : "\"");
    for (size_t i = 0; i < word.size; i++) {
        text_bytes(out, strchr("\"`$%", word.data[i]) ? "?" : &word.data[i], 1);
    }
    text_add(out, plain ? "" : "\"");
}
