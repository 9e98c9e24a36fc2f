/* Whether one file is the wanted one. */
#include "base/file.h"
#include "base/path.h"
#include "symbols/search/search.h"

const char *lookup_file(Lookup *lookup, const char *path) {
    FileInfo info = path ? file_info(path) : (FileInfo){0};
    return info.exists && !info.is_folder && lookup->is_wanted(lookup->context, path) ? path : NULL;
}

const char *lookup_in_folder(Lookup *lookup, Str folder, Str relative) {
    return lookup_file(lookup, local_path_find(lookup->arena, path_join(lookup->arena, folder, relative)));
}

const char *lookup_recorded(Lookup *lookup, const char *recorded) {
    if (path_is_remote(str_from(recorded))) {
        text_printf(&lookup->notes, " %s is on the network: name its folder with --symbols to have it read.",
                    recorded);
    }
    return lookup_file(lookup, local_path_from_windows(lookup->arena, recorded));
}
