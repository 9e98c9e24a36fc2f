#include "report/analysis/calls/fields.h"

#include "base/json_reader.h"

bool fields_find(Str object, Str path, Str *found) {
    for (Str key, value; json_next_member(&object, &key, &value);) {
        key = str_slice(key, 1, key.size - 1);
        if (str_equal(key, path)) {
            *found = value;
            return true;
        }
        if (str_starts_with(path, key) && path.data[key.size] == '.' &&
            fields_find(value, str_slice(path, key.size + 1, path.size), found)) {
            return true;
        }
    }
    return false;
}
