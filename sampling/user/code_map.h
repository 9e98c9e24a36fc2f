/* code_map.h: the code in one watched process: its modules, which go to the spool as they come and go, and
 * generated code. Keeps a copy of the pages that unwinding has needed. */
#ifndef SAMPLING_USER_CODE_MAP_H
#define SAMPLING_USER_CODE_MAP_H

#include "base/map.h"
#include "base/vector.h"
#include "sampling/process/live_image.h"
#include "trace/spool/spool.h"

typedef struct {
    uint64_t base, end, table;
    uint32_t function_count;
    bool is_module, may_unload, listed;
    int64_t checked_ns;
    LiveImage image;
    IntMap pages; /* address to a copy of the page */
} CodeRegion;

typedef struct {
    HANDLE process; /* borrowed */
    uint32_t pid;
    Spool *spool;
    Arena strings;
    VECTOR(CodeRegion) regions; /* by address */
    size_t page_count;
    IntMap foreign_pages; /* seen in a stack, and in no image */
    uint64_t loader_list, newest_entry;
    int64_t scanned_ns; /* a module found now was loaded after this */
    int64_t walked_ns;
} CodeMap;

void code_map_open(CodeMap *map, HANDLE process, Spool *spool);
void code_map_close(CodeMap *map);

/* Catches up with the loader. Costs one read of the process when nothing has been loaded. */
void code_map_scan(CodeMap *map, int64_t now_ns);
void code_map_load(CodeMap *map, uint64_t base, int64_t now_ns);
void code_map_unload(CodeMap *map, uint64_t base, int64_t now_ns);
void code_map_add_generated(CodeMap *map, uint64_t base, uint32_t size, uint64_t table, uint32_t count);

/* The code that held `address` in a stack taken at `time_ns`, or NULL. By then its module is in the spool.
 * The pointer holds until the next call. */
CodeRegion *code_map_find(CodeMap *map, uint64_t address, int64_t time_ns);
/* Generated code may keep its tables outside itself; their copy lasts as long as the code at `owner`. */
bool code_map_read(CodeMap *map, uint64_t owner, uint64_t address, void *bytes, size_t size);

#endif
