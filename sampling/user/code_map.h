/* code_map.h: the code in one watched process: its modules, which go to the spool as they come and go, and
 * generated code. Keeps a copy of the pages that unwinding has needed. */
#ifndef SAMPLING_USER_CODE_MAP_H
#define SAMPLING_USER_CODE_MAP_H

#include "base/map.h"
#include "base/units.h"
#include "base/vector.h"
#include "sampling/process/live_image.h"
#include "sampling/process/modules.h"
#include "sampling/user/frame_symbols.h"
#include "sampling/user/function_tables.h"
#include "symbols/unwind/way_out.h"
#include "trace/spool/spool.h"

/* No notice comes when a program changes code that it generated, so a copy is used for only this long. */
#define GENERATED_CODE_LASTS_NS (10 * NS_PER_MS)

typedef struct {
    uint64_t base, end, table;
    uint32_t function_count;
    bool is_module, may_unload, listed;
    int64_t checked_ns;
    LiveImage image;
    IntMap pages;    /* address to a copy of the page */
    IntMap ways_out; /* a hash of the question to a WayOut */
} CodeRegion;

typedef struct {
    HANDLE process; /* borrowed */
    uint32_t pid;
    Spool *spool;
    Arena strings;
    VECTOR(CodeRegion) regions; /* by address */
    size_t page_count;          /* ways out count too */
    IntMap foreign_pages;       /* seen in a stack, and in no image; to whether they are executable */
    CodeRegion elsewhere;       /* has the copies of what the program generated */
    int64_t elsewhere_since_ns;
    FunctionTables tables;
    bool are_tables_read;        /* since then */
    FrameSymbols *frame_symbols; /* NULL unless the process is 32-bit */
    LoaderLists loader_lists;
    uint64_t newest_entry;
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
/* Whether `address` is in a module or in executable memory. */
bool code_map_holds_code(CodeMap *map, uint64_t address, int64_t time_ns);
/* Generated code may keep its tables outside itself; their copy lasts as long as the code at `owner`. */
bool code_map_read(CodeMap *map, uint64_t owner, uint64_t address, void *bytes, size_t size);
/* way_out_find(), or way_out_from_entry() unless `entry` is 0, remembered for as long as the copy of the
 * code. */
WayOut code_map_way_out(CodeMap *map, const UnwindSource *source, uint64_t entry, uint64_t rip,
                        WayStart start);

/* The unwind data that the program has registered for code that it generated. */
const FunctionTables *code_map_tables(CodeMap *map);
/* Drops what is known of that code if it is at least this old, and returns whether it did. */
bool code_map_forget_generated(CodeMap *map, int64_t now_ns, int64_t age_ns);

#endif
