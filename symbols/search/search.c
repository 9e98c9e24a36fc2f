/* Reads a symbol path, in the syntax of Microsoft's debuggers: elements between semicolons, each a
 * folder, cache*FOLDER, or srv*STORE*STORE... */
#include "symbols/search/search.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/system.h"
#include "base/units.h"
#include "base/url.h"

#define MICROSOFT_SERVER "https://msdl.microsoft.com/download/symbols"

enum { DEFAULT_TIMEOUT_MS = 15000, LONGEST_TIMEOUT_MS = 3600000, PARALLEL_DOWNLOADS = 8 };

bool search_is_url(Str path) {
    return str_starts_with_nocase(path, STR("http://")) || str_starts_with_nocase(path, STR("https://"));
}

static Str unquoted(Str text) {
    text = str_trim(text);
    bool quoted = text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return quoted ? str_slice(text, 1, text.size - 1) : text;
}

static const char *store_path(SymbolSearch *search, Str store) {
    store = unquoted(store);
    if (str_equal_nocase(store, STR("microsoft"))) {
        store = STR(MICROSOFT_SERVER);
    }
    if (search_is_url(store)) {
        search->has_server = true;
        while (str_ends_with(store, STR("/"))) {
            store.size--;
        }
    } else {
        /* A mistyped address would become the name of a folder. */
        store = str_from(url_without_credentials(&search->arena, store));
    }
    return store.size ? arena_str(&search->arena, store) : search->default_cache;
}

/* A character that ends an address, if it stands in a password, leaves USER:PART where HOST:PORT belongs.
 * The message cannot quote it. */
static bool check_address(const char *address, const char *where, Error *error) {
    Str port = url_split(str_from(address)).port;
    return !port.size || parse_u64(port, &(uint64_t){0}) ||
           error_usage(error,
                       "an address in %s has a port that is not a number. In a user name or password, write "
                       "; as %%3B, * as %%2A, / as %%2F, ? as %%3F and # as %%23.",
                       where);
}

static bool add_stores(SymbolSearch *search, Str stores, Error *error) {
    Place place = {.kind = PLACE_STORES};
    Str rest = stores;
    do {
        if (place.count == SEARCH_MOST_STORES) {
            return error_usage(error, "`%.*s` has more than %d stores. Split it with semicolons.",
                               STR_ARG(stores), SEARCH_MOST_STORES);
        }
        const char *store = store_path(search, str_next(&rest, '*'));
        if (search_is_url(str_from(store)) && !check_address(store, "the symbol path", error)) {
            return false;
        }
        place.paths[place.count++] = store;
    } while (rest.size);
    vector_push(&search->places, place);
    return true;
}

/* A missing folder is an error in a flag, but the environment may well name one that has gone. */
static bool add_local(SymbolSearch *search, Str element, bool must_exist, Error *error) {
    const char *path = local_path_find(&search->arena, arena_str(&search->arena, element));
    if (path) {
        PlaceKind kind = file_info(path).is_folder ? PLACE_FOLDER : PLACE_FILE;
        vector_push(&search->places, (Place){kind, {path}, 1});
    }
    return path || !must_exist ||
           error_set(
               error,
               "--symbols %.*s: there is no such folder or file.\nName a folder that holds PDBs, a PDB, "
               "srv*CACHE*URL, or `microsoft`.",
               STR_ARG(element));
}

static bool add_element(SymbolSearch *search, Str element, bool from_flag, Error *error) {
    if (search_is_url(element) || str_equal_nocase(element, STR("microsoft"))) {
        return add_stores(search, element, error);
    }
    if (!str_contains(element, STR("*"))) {
        return element.size == 0 || add_local(search, element, from_flag, error);
    }
    Str rest = element;
    Str prefix = str_next(&rest, '*');
    if (str_equal_nocase(prefix, STR("symsrv"))) {
        str_next(&rest, '*'); /* the DLL that a debugger would load */
        return add_stores(search, rest, error);
    }
    if (str_equal_nocase(prefix, STR("srv"))) {
        return add_stores(search, rest, error);
    }
    if (str_equal_nocase(prefix, STR("cache")) && !search_is_url(rest)) {
        vector_push(&search->places, (Place){PLACE_CACHE, {store_path(search, rest)}, 1});
        return true;
    }
    return !from_flag || error_usage(error,
                                     "--symbols %.*s: an element with `*` is srv*CACHE*URL, srv*STORE or "
                                     "cache*FOLDER. See `sonde help symbols`.",
                                     STR_ARG(element));
}

static bool add_path(SymbolSearch *search, const char *path, bool from_flag, Error *error) {
    for (Str rest = unquoted(str_from(path)); rest.size;) {
        if (!add_element(search, unquoted(str_next(&rest, ';')), from_flag, error)) {
            return false;
        }
    }
    return true;
}

static bool read_timeout(SymbolSearch *search, Error *error) {
    const char *setting = system_variable(&search->arena, "SONDE_SYMBOL_TIMEOUT");
    int64_t ns = DEFAULT_TIMEOUT_MS * NS_PER_MS;
    if (setting && *setting && (!parse_duration(str_from(setting), &ns) || ns < NS_PER_MS)) {
        return error_set(error, "SONDE_SYMBOL_TIMEOUT is `%s`. Set it to a duration such as 30s.", setting);
    }
    search->timeout_ms = (unsigned)MIN(ns / NS_PER_MS, LONGEST_TIMEOUT_MS);
    return true;
}

SymbolSearch *symbol_search_new(const StringList *paths, Error *error) {
    SymbolSearch *search = NEW(SymbolSearch);
    /* On Windows, the one that Visual Studio and PerfView use. */
    search->default_cache = cache_folder(&search->arena, "SymbolCache");
    search->proxy = system_variable(&search->arena, "_NT_SYMBOL_PROXY");
    bool ok = read_timeout(search, error) &&
              (!search->proxy || check_address(search->proxy, "_NT_SYMBOL_PROXY", error));
    for (size_t i = 0; ok && paths && i < paths->count; i++) {
        ok = add_path(search, paths->items[i], true, error);
    }
    if (!ok || !add_path(search, system_variable(&search->arena, "_NT_SYMBOL_PATH"), false, error) ||
        !add_path(search, system_variable(&search->arena, "_NT_ALT_SYMBOL_PATH"), false, error)) {
        /* Messages quote the element at fault. */
        if (error) {
            bool is_usage = error->usage;
            error_set(error, "%s", url_without_credentials(&search->arena, str_from(error->message)));
            error->usage = is_usage;
        }
        symbol_search_free(search);
        return NULL;
    }
    return search;
}

void symbol_search_free(SymbolSearch *search) {
    if (search) {
        vector_free(&search->places);
        vector_free(&search->dead_servers);
        arena_free(&search->arena);
        free(search);
    }
}

unsigned symbol_search_workers(const SymbolSearch *search) {
    unsigned workers = parallel_workers();
    return search && search->has_server ? MAX(workers, PARALLEL_DOWNLOADS) : workers;
}
