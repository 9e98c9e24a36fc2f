/* search.h: the symbol path, and finding one file along it. Private to symbols/. */
#ifndef SYMBOLS_SEARCH_SEARCH_H
#define SYMBOLS_SEARCH_SEARCH_H

#include "base/file.h"
#include "base/thread.h"
#include "symbols/search/symbol_search.h"

enum { SEARCH_MOST_STORES = 12 };

typedef enum {
    PLACE_FILE,
    PLACE_FOLDER,
    PLACE_CACHE, /* a store that also keeps whatever later places yield */
    PLACE_STORES /* tried from the left; a hit is copied to those on its left */
} PlaceKind;

typedef struct {
    PlaceKind kind;
    const char *paths[SEARCH_MOST_STORES]; /* several only for PLACE_STORES, where one may be a URL */
    size_t count;
} Place;

struct SymbolSearch {
    Arena arena;
    VECTOR(Place) places;
    const char *default_cache;
    const char *proxy; /* as written, or NULL */
    bool has_server;
    unsigned timeout_ms;
    Lock lock;               /* for what follows */
    StringList dead_servers; /* not asked again in this run */
};

bool search_is_url(Str path);

/* One search for one PDB or image. */
typedef struct {
    const char *name;   /* without a folder */
    const char *key;    /* its folder in a store */
    Str kind_subfolder; /* "dll" or "exe", which a plain folder may have */
    bool may_download;
    /* Whether the file is the very build that is wanted. */
    bool (*is_wanted)(void *context, const char *path);
    void *context;
    Arena *arena;
    Text notes; /* what went wrong on the way, as sentences; the caller frees it */
} Lookup;

/* lookup.c. Each returns the path of the wanted file, or NULL. */
const char *lookup_file(Lookup *lookup, const char *path);
const char *lookup_in_folder(Lookup *lookup, Str folder, Str relative);
/* `recorded` was written by a linker or a tracer, perhaps on another machine. */
const char *lookup_recorded(Lookup *lookup, const char *recorded);

/* store.c. `caches` are stores that get a copy of what is found; the first of them, or else the default
 * cache, also takes what is downloaded or unpacked. */
#define STORE_LARGEST_FILE (UINT64_C(32) << 30)
enum { STORE_LARGEST_POINTER = 1 << 16 };

const char *store_find(Lookup *lookup, SymbolSearch *search, const char *store, const StringList *caches);
const char *store_unpack(Lookup *lookup, SymbolSearch *search, const char *packed, const StringList *caches);
const char *store_follow_pointer(Lookup *lookup, SymbolSearch *search, const char *pointer,
                                 const StringList *caches);
void store_keep_copies(Lookup *lookup, const char *path, const StringList *caches, size_t first);
const char *store_first_cache(const SymbolSearch *search, const StringList *caches);
const char *store_folder(Lookup *lookup, const char *store);
const char *store_packed_name(Lookup *lookup);
/* Copies or unpacks `source` into the store. */
const char *store_add(Lookup *lookup, const char *store, const char *source, Error *error);
/* The same in two steps, for a file that the caller writes and closes. */
File *store_begin_file(Lookup *lookup, const char *store, const char **temporary, Error *error);
const char *store_commit_file(Lookup *lookup, const char *store, const char *temporary, Error *error);

/* server.c */
const char *server_find(Lookup *lookup, SymbolSearch *search, const char *server, const StringList *caches);

/* path_order.c */
const char *lookup_along_path(Lookup *lookup, SymbolSearch *search);

/* local_path.c */
/* An existing file or folder, whatever the letter case of `path` and whichever its slashes; or NULL. */
const char *local_path_find(Arena *arena, const char *path);
/* The same for a path from a Windows machine, in any of the forms that its kernel and loader use. */
const char *local_path_from_windows(Arena *arena, const char *path);
/* Opening one makes Windows send the user's credentials to the machine that it names. */
bool path_is_remote(Str path);

#endif
