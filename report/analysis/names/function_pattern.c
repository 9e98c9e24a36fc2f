#include "report/analysis/names/function_pattern.h"

#include "base/path.h"
#include "probes/language/function_name.h"
#include "report/analysis/names/brackets.h"

static bool matches_any_instance(Str pattern, Str name) {
    bool matches = wildcard_match_nocase(pattern, name);
    if (!matches && str_contains(name, STR("<"))) {
        Text bare = {0};
        brackets_drop_templates(&bare, name);
        matches = wildcard_match_nocase(pattern, text_str(&bare));
        text_free(&bare);
    }
    return matches;
}

static bool has_exact_overload(Trace *trace, Str name, Str types) {
    bool found = false;
    for (Cursor row = trace_select(
             trace, "SELECT function FROM t_probe UNION ALL SELECT name || parameters "
                    "FROM t_parameters p JOIN t_function f ON f.id = p.function_id WHERE overloaded");
         cursor_next(&row);) {
        OverloadName other = overload_name_split(cursor_str(&row, 0));
        found |= str_equal(other.name, name) && overload_types_match(types, other.types, true);
    }
    return found;
}

/* A star among types is a pointer, unless it stands for all that is in some brackets. */
static bool matches_types(Trace *trace, Str wanted, OverloadName function) {
    if (str_contains(wanted, STR("<*>")) || str_equal(wanted, STR("(*)"))) {
        return wildcard_match_nocase(wanted, function.types);
    }
    return overload_types_match(wanted, function.types, true) ||
           (overload_types_match(wanted, function.types, false) &&
            !has_exact_overload(trace, function.name, wanted));
}

static bool matches_name(Trace *trace, Str pattern, FunctionName function) {
    Str name = str_from(function.name);
    if (matches_any_instance(pattern, name)) {
        return true;
    }
    OverloadName wanted = overload_name_split(pattern);
    OverloadName own =
        function.parameters ? (OverloadName){name, str_from(function.parameters)} : overload_name_split(name);
    return own.types.size && matches_any_instance(wanted.name, own.name) &&
           (!wanted.types.size || matches_types(trace, wanted.types, own));
}

bool function_pattern_matches(Trace *trace, const char *pattern, FunctionName function) {
    const char *mark = strchr(pattern, '!');
    if (!function.name) {
        return false;
    }
    return matches_name(trace, str_from(pattern), function) ||
           (mark && function.module &&
            path_name_matches((Str){pattern, (size_t)(mark - pattern)}, str_from(function.module)) &&
            matches_name(trace, str_from(mark + 1), function));
}
