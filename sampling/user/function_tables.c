/* ntdll keeps the tables in a list for debuggers. It lies at the same address in every process, so the head
 * of our own list is at the address of the target's. */
#include "sampling/user/function_tables.h"

#include "base/system.h"
#include "sampling/process/native.h"

enum { MOST_TABLES = 65536, TYPE_CALLBACK = 2 };
/* Each table takes one read of the process. A longer list is left alone for a time that grows with it. */
enum { SHORT_LIST = 16, REST_PER_TABLE_NS = 200000 };

typedef union {
    struct { /* DYNAMIC_FUNCTION_TABLE */
        uint64_t next, previous, entries, time, begin, end, base, callback, context, callback_dll;
        uint32_t type, count;
    } windows;
    struct {
        uint64_t next, previous, base, end, entries;
        uint32_t count;
    } wine;
} ListEntry;

/* Wine 8 does not tell where its list is, but a new table is put last, and so links to the head. */
static uint64_t head_after_new_table(HMODULE ntdll) {
    DWORD (*add)(void **, RUNTIME_FUNCTION *, DWORD, DWORD, ULONG_PTR, ULONG_PTR) =
        native_function(ntdll, "RtlAddGrowableFunctionTable");
    void (*remove)(void *) = native_function(ntdll, "RtlDeleteGrowableFunctionTable");
    RUNTIME_FUNCTION none = {0};
    void *table = NULL;
    if (!add || !remove || add(&table, &none, 0, 1, (ULONG_PTR)&none, (ULONG_PTR)(&none + 1)) != 0) {
        return 0;
    }
    uint64_t head = ((const ListEntry *)table)->wine.next;
    remove(table);
    return head;
}

static uint64_t list_head(void) {
    static _Atomic uint64_t head;
    if (!head) {
        uint64_t (*ask)(void) = native_function(native()->ntdll, "RtlGetFunctionTableListHead");
        head = ask ? ask() : native()->wine_version ? head_after_new_table(native()->ntdll) : 0;
    }
    return head;
}

/* Returns the address of the next entry, or 0. */
static uint64_t read_entry(HANDLE process, uint64_t address, FunctionTable *table) {
    ListEntry entry = {0};
    bool is_wine = native()->wine_version != NULL;
    if (!native_read(process, address, &entry, is_wine ? sizeof entry.wine : sizeof entry.windows)) {
        return 0;
    }
    *table = is_wine ? (FunctionTable){entry.wine.base, entry.wine.end, entry.wine.base, entry.wine.entries,
                                       entry.wine.count}
                     : (FunctionTable){entry.windows.begin, entry.windows.end, entry.windows.base,
                                       entry.windows.entries,
                                       entry.windows.type == TYPE_CALLBACK ? 0 : entry.windows.count};
    return entry.windows.next;
}

void function_tables_refresh(FunctionTables *tables, HANDLE process) {
    int64_t now_ns = system_now_ns();
    uint64_t head = list_head(), link = 0;
    if (!head || now_ns < tables->rest_until_ns || !native_read(process, head, &link, sizeof link)) {
        return;
    }
    tables->tables.count = 0;
    uint64_t count = 1;
    /* The list can change meanwhile, and lead into a circle, which comes back to one of these marks. */
    for (uint64_t mark = 0; link && link != head && link != mark && count <= MOST_TABLES; count++) {
        FunctionTable table = {0};
        mark = count & (count - 1) ? mark : link;
        link = read_entry(process, link, &table);
        if (table.count) {
            vector_push(&tables->tables, table);
        }
    }
    tables->rest_until_ns = now_ns + ((int64_t)count - SHORT_LIST) * REST_PER_TABLE_NS;
}

bool function_tables_find(const FunctionTables *tables, const UnwindSource *source, uint64_t address,
                          uint64_t *base, UnwindFunction *function) {
    for (size_t i = 0; i < tables->tables.count; i++) {
        const FunctionTable *table = &tables->tables.items[i];
        if (address >= table->begin && address < table->end && address - table->base <= UINT32_MAX &&
            unwind_search_table(source, table->entries, table->count, (uint32_t)(address - table->base),
                                function)) {
            *base = table->base;
            return true;
        }
    }
    return false;
}
