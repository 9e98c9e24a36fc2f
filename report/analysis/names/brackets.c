#include "report/analysis/names/brackets.h"

int bracket_at(Str name, size_t at) {
    char c = name.data[at];
    if (c == '(' || c == ')') {
        return c == '(' ? 1 : -1;
    }
    size_t start = at;
    while (start > 0 && at - start < 2 && strchr("<>=-", name.data[start - 1])) {
        start--;
    }
    if ((c != '<' && c != '>') || str_ends_with(str_slice(name, 0, start), STR("operator"))) {
        return 0;
    }
    return c == '>' ? -1 : at + 1 < name.size && name.data[at + 1] != ' ';
}

void brackets_drop_templates(Text *out, Str name) {
    unsigned depth = 0;
    for (size_t i = 0; i < name.size; i++) {
        int bracket = strchr("<>", name.data[i]) ? bracket_at(name, i) : 0;
        depth += bracket > 0;
        text_bytes(out, &name.data[i], depth == 0);
        depth -= depth && bracket < 0;
    }
}
