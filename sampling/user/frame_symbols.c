#include "sampling/user/frame_symbols.h"

#include "base/map.h"
#include "base/thread.h"
#include "symbols/frames.h"
#include "symbols/interpreter/find.h"

typedef struct {
    SymbolSearch *search;
    ModuleIdentity identity;
    Thread *opener;
    SymbolModule *_Atomic module;
} Entry;

struct FrameSymbols {
    Spool *spool;
    SymbolSearch *search;
    IntMap entries; /* a hash of a module's identity to its Entry */
};

FrameSymbols *frame_symbols_open(Spool *spool) {
    FrameSymbols *symbols = NEW(FrameSymbols);
    symbols->spool = spool;
    return symbols;
}

void frame_symbols_set_search(FrameSymbols *symbols, SymbolSearch *search) {
    symbols->search = search;
}

static void open_module(void *context) {
    enum { FIRST_CODE = 0x1000 };
    Entry *entry = context;
    SymbolModule *module = symbol_module_find(entry->search, &entry->identity);
    /* The first question reads the tables, which must not hold up a tick. */
    FrameData unused;
    symbol_frame_data(module, FIRST_CODE, &unused);
    symbol_entry_of(module, FIRST_CODE);
    entry->module = module;
}

SymbolModule *frame_symbols_of(FrameSymbols *symbols, const ModuleIdentity *identity, bool waits) {
    uint64_t build = hash_mix(hash_bytes(identity->pdb_guid, sizeof identity->pdb_guid), identity->timestamp);
    uint64_t *slot =
        int_map_slot(&symbols->entries, hash_mix(build, hash_bytes(identity->path, strlen(identity->path))));
    Entry *entry = (Entry *)*slot;
    if (!entry) {
        entry = NEW(Entry);
        *slot = (uintptr_t)entry;
        entry->search = symbols->search;
        entry->identity = *identity;
        entry->opener = thread_start(open_module, entry);
        if (interpreter_is_module(identity->path)) {
            spool_note(
                symbols->spool, "all",
                "%s is 32-bit, so stacks show the interpreter's own frames and no Python functions. Use a "
                "64-bit Python for those.",
                identity->path);
        }
    }
    if (waits) {
        thread_join(entry->opener);
        entry->opener = NULL;
    }
    return entry->module;
}

void frame_symbols_close(FrameSymbols *symbols) {
    if (!symbols) {
        return;
    }
    for (size_t i = 0; i < symbols->entries.capacity; i++) {
        if (symbols->entries.entries[i].used) {
            Entry *entry = (Entry *)symbols->entries.entries[i].value;
            thread_join(entry->opener);
            symbol_module_close(entry->module);
            free(entry);
        }
    }
    int_map_free(&symbols->entries);
    free(symbols);
}
