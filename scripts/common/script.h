/* script.h: one loaded script, and what each language does for it in the recorder. */
#ifndef SCRIPTS_COMMON_SCRIPT_H
#define SCRIPTS_COMMON_SCRIPT_H

#include "base/byte_reader.h"
#include "probes/compile/resolve.h"
#include "scripts/common/tokens.h"

typedef struct {
    ScriptMoment moment;
    uint32_t line;
    StringList probes;

    /* Lua: the lines of its function and the name of its parameter. C: its place among the items. */
    uint32_t first_line, last_line;
    const char *parameter;
    uint64_t eager_fields;
    size_t item;
} Handler;

typedef struct COutline COutline;
typedef struct CRegion CRegion;

typedef struct {
    uint32_t index, first_handler; /* in the plan */
    ScriptLanguage language;
    const char *name, *file;
    Text source;
    WordList words;
    StrMap mentions; /* its names and strings */
    VECTOR(Handler) handlers;
    StringList settings; /* those it asks for */
    StringList modules;  /* those it probes, as far as known: types and globals are looked for there too */
    Arena *arena;

    Text bytecode;
    COutline *outline;
    CRegion *region;
} Script;

/* What a binding is made for. Without a target it serves the begin and end handlers. */
typedef struct {
    Script *script;
    int32_t enter, leave; /* among the script's handlers, or SCRIPT_NO_HANDLER */
    const ProbeTarget *target;
    const ModuleFinder *finder;
    TypeTable *types;
    bool has_signature;
    SymbolSignature signature;
} BindRequest;

static inline bool script_mentions(const Script *script, const char *name) {
    return str_map_find(&script->mentions, str_from(name)) != NULL;
}

/* Puts the file and line before the message, and that line of the source after it. Returns false. */
bool script_error(const Script *script, uint32_t line, Error *error, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Appends to a blob, a block of bytes that is copied into the target. Its header, filled in last, holds the
 * ranges that this returns. */
BlobRange blob_add(Text *blob, const void *bytes, size_t size);
#define BLOB_ADD_VECTOR(blob, vector)                                                                        \
    blob_add(blob, (vector)->items, (vector)->count * sizeof *(vector)->items)

static inline BlobRange blob_add_text(Text *blob, Str text) {
    return blob_add(blob, text.data, text.size);
}

/* Each fills in the script's handlers and settings. */
bool lua_script_load(Script *script, const ScriptSettings *settings, Error *error);
bool c_script_load(Script *script, const ScriptSettings *settings, Error *error);
/* Each fills in its language's part of the binding, whose blob is `blob`. */
bool lua_script_bind(BindRequest *request, ScriptBinding *binding, Text *blob, Error *error);
bool c_script_bind(BindRequest *request, ScriptBinding *binding, Text *blob, Error *error);
/* Finds the names in a handler that cannot be right. */
bool lua_script_check(BindRequest *request, const Handler *handler, Error *error);
void c_script_free(Script *script);

#endif
