/* plan.h: the blobs that the controller gives the script engines: one plan for the recording, and one
 * binding for each probed function. They hold no pointers: a BlobRange counts from the start of its blob. */
#ifndef SCRIPTS_GUEST_PLAN_H
#define SCRIPTS_GUEST_PLAN_H

#include "base/memory.h"
#include "probes/shared/container.h"
#include "symbols/types/view.h"

enum { SCRIPT_MOST_SCRIPTS = 32, SCRIPT_NO_HANDLER = -1 };

typedef struct {
    uint32_t offset, size; /* 16-aligned, with a NUL after it */
} BlobRange;

static inline const void *blob_at(const void *blob, BlobRange range) {
    return (const uint8_t *)blob + range.offset;
}

static inline const char *blob_text(const void *blob, BlobRange range) {
    return blob_at(blob, range);
}

#define BLOB_COUNT(range, type) ((range).size / sizeof(type))

typedef struct {
    BlobRange name, text;
    bool is_number; /* true and false are 1 and 0 */
    double number;
    int64_t integer;
} ScriptSetting;

/* A blob of its own. */
typedef struct {
    BlobRange settings;
} ScriptSettings;

static inline const ScriptSetting *script_setting_find(const ScriptSettings *blob, const char *name) {
    const ScriptSetting *settings = blob_at(blob, blob->settings);
    for (size_t i = BLOB_COUNT(blob->settings, ScriptSetting); i-- > 0;) {
        if (strcmp(blob_text(blob, settings[i].name), name) == 0) {
            return &settings[i];
        }
    }
    return NULL;
}

typedef enum { LANGUAGE_LUA, LANGUAGE_C } ScriptLanguage;
typedef enum {
    MOMENT_BEGIN,
    MOMENT_ENTER,
    MOMENT_LEAVE,
    MOMENT_EXCEPTION,
    MOMENT_END,
    MOMENT_COUNT
} ScriptMoment;

static inline const char *script_moment_name(ScriptMoment moment) {
    static const char *const names[MOMENT_COUNT] = {"on_begin", "on_enter", "on_leave", "on_exception",
                                                    "on_end"};
    return names[moment];
}

typedef struct {
    uint32_t script, line;
    ScriptMoment moment;
    uint64_t
        eager_fields; /* Lua: a bit for each of call_fields.h that is filled in before the handler runs */
} PlanHandler;

typedef struct {
    ScriptLanguage language;
    BlobRange name, file;
    BlobRange strings;  /* for its ScriptRecord */
    BlobRange bytecode; /* Lua's */
    BlobRange binding;  /* to no function: for the handlers that have no probe */
    uint32_t first_handler, handler_count;
} PlanScript;

typedef struct {
    BlobRange scripts, handlers, settings;
} ScriptPlan;

typedef enum {
    PLACE_NOWHERE,
    PLACE_STATE,   /* at `offset` in the CallState */
    PLACE_STACK,   /* at `offset` from the stack pointer at entry */
    PLACE_BINDING, /* at `offset` in the ScriptBinding */
    PLACE_MEMORY,  /* at the address `offset` */
    PLACE_NAME,    /* a pointer to the function's name, and so on */
    PLACE_MODULE,
    PLACE_SAVED
} PlaceKind;

/* Where a value is during a call. */
typedef struct {
    PlaceKind kind;
    bool indirect; /* what is there is the value's address */
    uint64_t offset;
    int64_t displacement; /* from that address */
} Place;

typedef enum { NAMED_PARAMETER, NAMED_RESULT, NAMED_GLOBAL, NAMED_TYPE } NamedKind;

/* Something of the target's that a Lua script can reach. Parameters come first, in their order. */
typedef struct {
    NamedKind kind;
    TypeId type;
    BlobRange name;
    Place place;
    bool position_unsure; /* a parameter that is known by its name only */
} NamedValue;

/* Something in a container, and the program for probe_query() that finds it. */
typedef struct {
    BlobRange name, program;
    TypeId type;
    bool is_computed; /* the program gives its value, not its address */
} ScriptQuery;

typedef struct {
    ContainerKind kind;
    BlobRange count;  /* a program; UINT64_MAX is the count of a text that ends at a NUL */
    ScriptQuery item; /* also a string's text, and the pointer in a smart one */
    BlobRange parts;  /* of ScriptQuery */
} ScriptContainer;

#define SCRIPT_CLASS_KEY "$type"

/* An object that is declared as `base` is of this class if its pointer at `pointer_offset` is `vtable`. */
typedef struct {
    TypeId base, real; /* the second is TYPE_ID_NONE if the script names none of the fields that it adds */
    int64_t pointer_offset, base_offset;
    uint64_t vtable;
    BlobRange name;
} ScriptClass;

/* C scripts are linked by the controller into one region of address space: a page of jumps to the
 * functions of c_api.h, then each unit's code, then data. Offsets count from the region's start. */
enum {
    REGION_PAGE = 4096,
    REGION_STUB_SIZE = 16,
    REGION_DATA_START = 64 << 20,
    REGION_SIZE = 320 << 20,
    REGION_MOST_UNITS = REGION_DATA_START / REGION_PAGE,
    LARGEST_C_CALL = 2048,
    LARGEST_C_FRAME = 32 << 10,
    C_SAVED_SLOTS = 8
};

/* A unit's first piece is its code. A variable is a piece of every unit that uses it, with a byte in
 * front that tells whether one of them has put it in place. */
typedef struct {
    uint32_t offset, size;
    bool is_variable;
    BlobRange bytes;    /* may be shorter than `size`: the rest is zero */
    BlobRange pointers; /* uint32_t offsets in the piece, of 64-bit values that lack the region's address */
} UnitPiece;

typedef struct {
    uint32_t offset, line; /* in order of offset */
} UnitLine;

typedef struct {
    int32_t handler;
    uint32_t offset;
} UnitEntry;

/* A blob of its own: the handlers of one probe, compiled for the types of one function. */
typedef struct {
    uint32_t code_offset;
    BlobRange pieces, lines, entries;
} ScriptUnit;

/* One member of the `Call` that a C handler gets. */
typedef struct {
    Place place;
    uint32_t offset, size;
} CallMember;

typedef struct {
    uint32_t script;
    int32_t enter, leave; /* among the plan's handlers, or SCRIPT_NO_HANDLER */
    BlobRange name, module;
    bool uses_saved, has_signature;

    BlobRange types; /* Lua: a PackedTypes and what follows it */
    BlobRange values;
    BlobRange containers; /* the `count` of a struct among the types is 0, or its place here plus one */
    BlobRange classes;    /* of ScriptClass */
    uint32_t parameter_count;

    BlobRange unit; /* C */
    BlobRange members;
    bool is_hit; /* inside a function, where no register or stack slot is an argument */
} ScriptBinding;

#endif
