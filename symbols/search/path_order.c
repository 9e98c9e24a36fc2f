/* The order in which the places of a symbol path are searched. */
#include "base/path.h"
#include "symbols/search/search.h"

static const char *search_folder(Lookup *lookup, SymbolSearch *search, const char *folder,
                                 const StringList *caches) {
    static const char *const parents[] = {"", "symbols/"};
    const char *found = lookup_in_folder(lookup, str_from(folder), str_from(lookup->name));
    for (size_t i = 0; !found && i < COUNT_OF(parents) && lookup->kind_subfolder.size; i++) {
        const char *relative = arena_printf(lookup->arena, "%s%.*s/%s", parents[i],
                                            STR_ARG(lookup->kind_subfolder), lookup->name);
        found = lookup_in_folder(lookup, str_from(folder), str_from(relative));
    }
    if (found) {
        store_keep_copies(lookup, found, caches, 0);
    }
    const char *packed = path_join(lookup->arena, str_from(folder), str_from(store_packed_name(lookup)));
    packed = found ? NULL : local_path_find(lookup->arena, packed);
    if (packed) {
        found = store_unpack(lookup, search, packed, caches);
    }
    return found ? found : store_find(lookup, search, folder, caches);
}

static const char *search_stores(Lookup *lookup, SymbolSearch *search, const Place *place,
                                 StringList *caches) {
    size_t earlier_caches = caches->count;
    const char *found = NULL;
    for (size_t i = 0; !found && i < place->count; i++) {
        if (search_is_url(str_from(place->paths[i]))) {
            found = server_find(lookup, search, place->paths[i], caches);
        } else {
            found = store_find(lookup, search, place->paths[i], caches);
            vector_push(caches, place->paths[i]);
        }
    }
    caches->count = place->kind == PLACE_CACHE ? caches->count : earlier_caches;
    return found;
}

const char *lookup_along_path(Lookup *lookup, SymbolSearch *search) {
    const char *found = NULL;
    StringList caches = {0};
    /* The name comes from an image or a trace, and becomes part of paths that are written to. */
    bool is_file_name = lookup->name[strspn(lookup->name, ". ")] && !strchr(lookup->name, ':');
    for (size_t i = 0; search && is_file_name && !found && i < search->places.count; i++) {
        const Place *place = &search->places.items[i];
        if (place->kind == PLACE_FILE) {
            found = lookup_file(lookup, place->paths[0]);
        } else if (place->kind == PLACE_FOLDER) {
            found = search_folder(lookup, search, place->paths[0], &caches);
        } else {
            found = search_stores(lookup, search, place, &caches);
        }
    }
    vector_free(&caches);
    return found;
}
