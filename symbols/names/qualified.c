#include "symbols/names/qualified.h"

#include <ctype.h>

/* An operator ends the name: its brackets need not pair (`operator<`), and the `::` of `operator a::B` is
 * its own. Only `operator()` is followed further, since a lambda's body is a scope for what it declares. */
static bool is_last_part(Str rest) {
    Str after = str_slice(rest, strlen("operator"), rest.size);
    return str_starts_with(rest, STR("operator")) && after.size && !isalnum((unsigned char)after.data[0]) &&
           after.data[0] != '_' && !str_starts_with(after, STR("()"));
}

QualifiedName qualified_split(Str name) {
    QualifiedName parts = {str_slice(name, 0, 0), name};
    int depth = 0;
    bool is_last = is_last_part(name);
    for (size_t i = 0; i + 1 < name.size && !is_last; i++) {
        char c = name.data[i];
        depth += (c == '<' || c == '(') - (c == '>' || c == ')');
        if (depth == 0 && c == ':' && name.data[i + 1] == ':') {
            parts = (QualifiedName){str_slice(name, 0, i), str_slice(name, i + 2, name.size)};
            is_last = is_last_part(parts.own);
        }
    }
    return parts;
}
